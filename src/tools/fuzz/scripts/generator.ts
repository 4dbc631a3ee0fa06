import * as builtin from "../../../dialects/builtin/ops.ts";
import {
  type Context,
  type Operation,
  Refusal,
  range,
  required,
  type Value,
  VectorType,
} from "../../../dialects/kit.ts";
import { Source } from "../../../ir/source.ts";
import { PassManager } from "../../../rewrite/pass-manager.ts";
import type { Pipeline } from "../../../rewrite/pipeline.ts";
import { readModule } from "../../../syntax/read.ts";
import { copyOf } from "../../reduce/search.ts";
import { Dice } from "../dice.ts";
import { Generator } from "../generate.ts";
import { type Profile, REWRITE_PROFILE, weighted } from "../palette.ts";
import { mainOf, type Program } from "../program.ts";
import { STEPS } from "./steps.ts";

export const INTERPRETER = "transform-interpreter";

const MAX_STEPS = 5;
const ATTEMPTS = 10;
/** Steps multiply the ops, and each one after costs more. */
const MAX_OPS = 400;
/** An op is one step of the interpreter whatever its size, so a loop over larger vectors may run for minutes. */
const MAX_LANES = 4096;

/** Mostly linalg on tensors, with sizes that small tiles both divide and do not. */
export const SCRIPT_PROFILE: Profile = {
  ...REWRITE_PROFILE,
  dialects: weighted({ linalg: 14, tensor: 3, scf: 1, vector: 1 }),
  containers: ["tensor", "tensor", "tensor", "tensor", "tensor", "memref"],
  sizes: [0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 6, 7],
  cornerRates: [0, 0.05, 0.3],
  poisonRate: 0,
};

/** The ops of `fn`, in the order in which `structured.match` gives them. */
function opsOf(fn: Operation): Operation[] {
  const ops: Operation[] = [];
  fn.walkPostOrder((op) => ops.push(op));
  return ops;
}

/** Lines that bind `name` to the op of `fn` that is `op`, or to nothing in a reduced program that lacks it. */
function linesFinding(name: string, op: Operation, fn: Operation): string[] {
  const alike = opsOf(fn).filter(({ def }) => def === op.def);
  const match = `transform.structured.match ops{["${op.name}"]} in %root : (OP) -> OP`;
  if (alike.length === 1) return [`${name} = ${match}`];
  const position = alike.indexOf(op);
  const parts = range(position + 2).map((i) => (i === position ? name : `${name}_${i}`));
  const options = `{fail_on_payload_too_small = false, overflow_result = ${position + 1}}`;
  return [
    `${name}_all = ${match}`,
    `${parts} = transform.split_handle ${name}_all ${options} : (OP) -> (${parts.map(() => "OP")})`,
  ];
}

/**
 * Makes programs that hold a transform script. Each step is written for the program as the earlier ones left it, and is
 * dropped if it is refused.
 */
export class ScriptGenerator {
  private readonly programs: Generator;
  private readonly patterns: readonly string[];

  /** `interpreter` is a pipeline that only runs a script. */
  constructor(
    private readonly context: Context,
    private readonly interpreter: Pipeline,
    profile: Profile,
    readonly seed: number,
  ) {
    this.programs = new Generator(context, profile, seed);
    const { ops } = required(context.dialect("transform"), "transform dialect");
    const needsNothing = ops.filter((def) => def.attributeKinds.every(({ presence }) => presence !== "required"));
    this.patterns = needsNothing.map(({ name }) => name).filter((name) => name.startsWith("transform.apply_patterns."));
  }

  /** A copy of `module`, with a script of these steps at its end. */
  private withScript(module: Operation, steps: readonly string[]): Operation {
    const text = `module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: OP {transform.readonly}) {
        ${steps.join("\n")}
        transform.yield
      }
    }`;
    const script = readModule(this.context, new Source("<script>", text.replace(/\bOP\b/g, "!transform.any_op")));
    const copy = copyOf(module);
    builtin.Module.view(copy).bodyRegion.body.insert(script);
    return copy;
  }

  private writeStep(random: Dice, fn: Operation, number: number): string {
    const ops = opsOf(fn);
    const possible = STEPS.filter((step) => this.context.op(`transform.${step.name}`) && ops.some(step.suits));
    const step = random.pick(possible.flatMap((each) => range(each.weight).map(() => each)));
    const lines: string[] = [];
    const handle = (op: Operation): string => {
      const name = `%h${number}_${lines.length}x`;
      lines.push(...linesFinding(name, op, fn));
      return name;
    };
    const rest = step.write({ random, target: random.pick(ops.filter(step.suits)), patterns: this.patterns, handle });
    return [...lines, `transform.${step.name} ${rest}`].join("\n");
  }

  /** `module` after `step`. A step that fails in any other way than by refusing is a finding, and ends the script. */
  private attempt(module: Operation, step: string): Operation | "refused" | "failed" {
    const copy = this.withScript(module, [step]);
    const script = builtin.Module.view(copy).bodyRegion.body.terminator;
    try {
      new PassManager(this.context).run(this.interpreter, copy);
    } catch (error) {
      return error instanceof Refusal ? "refused" : "failed";
    }
    script.erase();
    const isHuge = ({ type }: Value): boolean => type instanceof VectorType && type.elementCount > MAX_LANES;
    return opsOf(copy).some(({ results }) => results.some(isHuge)) ? "refused" : copy;
  }

  program(number: number): Program {
    const program = this.programs.program(number);
    const random = Dice.forProgram(~this.seed, number);
    const length = random.between(1, MAX_STEPS);
    const steps: string[] = [];
    let current = program.module;
    for (let attempts = 0; attempts < ATTEMPTS && steps.length < length; attempts++) {
      const fn = required(mainOf(current), "function");
      if (opsOf(fn).length > MAX_OPS) break;
      const step = this.writeStep(random, fn, steps.length);
      const next = this.attempt(current, step);
      if (next !== "refused") steps.push(step);
      if (next === "failed") break;
      if (next !== "refused") current = next;
    }
    return { ...program, module: this.withScript(program.module, steps) };
  }
}
