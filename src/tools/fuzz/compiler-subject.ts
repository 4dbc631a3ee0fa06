import { compileModule, compileTo } from "../../compiler/compile.ts";
import { KERNEL } from "../../compiler/kernel-functions.ts";
import type { Target } from "../../compiler/target.ts";
import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  type Context,
  type Data,
  elementOf,
  f64,
  i64,
  lookupSymbol,
  type Operation,
} from "../../dialects/kit.ts";
import { dataOfTensor, tensorOfData } from "../../interpreter/tensors.ts";
import { required } from "../../ir/lists.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import { loadImage } from "../../runtime/load.ts";
import type { Model } from "../../runtime/model.ts";
import { copyOf } from "../reduce/search.ts";
import { RewriteLimit } from "../trace/limit.ts";
import { refuseAffineOverflow } from "../values/affine-overflow.ts";
import { type Observed, Observer, observed, type Snapshot } from "../values/observe.ts";
import { differenceBeyondRounding } from "../values/rounding.ts";
import { Dice } from "./dice.ts";
import { mainOf, type Program } from "./program.ts";
import { type Failure, failureOfError, generalized, halves, inputFlag, type Subject, type Verdict } from "./subject.ts";
import { subnormalsUnknown } from "./subnormals.ts";

const MAX_STEPS = 4_000_000;
/** Where a launch states how much work it is, and enough work for the runtime to share it among all threads. */
const [WORK_OPERAND, SHARED_WORK] = [2, 3e7];

/** The kernels of small programs would never be worth a second thread. */
const overstateWork: Instrumentation = {
  afterPass(pass, module): void {
    if (pass.name !== "schedule") return;
    module.walk((op) => {
      const callee = func.Call.match(op)?.callee;
      if (callee && lookupSymbol(op, callee)?.attribute(KERNEL))
        op.setOperand(WORK_OPERAND, arith.constant(Builder.before(op), f64, SHARED_WORK));
    });
  },
};

/** A program, and what the interpreter gives for it. */
class Case {
  verdict: Verdict = "compared";

  private constructor(
    readonly program: Program,
    private readonly fn: Operation,
    private readonly inputs: readonly Data[],
    private readonly expected: readonly Observed[],
  ) {}

  static of(program: Program, isForGpu: boolean): Case | undefined {
    const probes = isForGpu ? [refuseAffineOverflow, subnormalsUnknown] : [refuseAffineOverflow];
    const [fn, { inputs }] = [mainOf(program.module), program];
    const behavior = fn && inputs && new Observer(fn, probes).observe(inputs, 0, MAX_STEPS);
    return behavior && !behavior.stop ? new Case(program, fn, inputs, behavior.values) : undefined;
  }

  command(flags: string): string {
    const types = func.Func.view(this.fn).function_type.inputs;
    return `tessera run${flags}${this.inputs.map((input, i) => inputFlag(observed("", types[i], input))).join("")}`;
  }

  private async resultsOf(model: Model): Promise<Snapshot[]> {
    const { sym_name, function_type } = func.Func.view(this.fn);
    const args = this.inputs.map((input, i) => tensorOfData(input, function_type.inputs[i]));
    const tensors = await model.run(args, { function: sym_name });
    const results = await Promise.all(tensors.map((tensor) => tensor.toData()));
    for (const tensor of tensors) tensor.dispose();
    return results.map(
      (result, i) => observed("", function_type.results[i], dataOfTensor(result, function_type.results[i])).value,
    );
  }

  async failureOn(model: Model, flags: string): Promise<Failure | undefined> {
    const failure = (kind: Failure["kind"], cause: string, detail: string): Failure => ({
      kind,
      cause,
      isNamed: false,
      detail,
      command: this.command(flags),
    });
    const { usedBytes } = model;
    try {
      const difference = differenceBeyondRounding(
        required(mainOf(this.program.module), "function"),
        this.inputs,
        this.expected,
        await this.resultsOf(model),
      );
      if (!difference)
        return model.usedBytes === usedBytes ? undefined : failure("error", "the compiled program leaks memory", "");
      const detail = `${difference.subject} differs\n  interpreted: ${difference.before}\n  compiled:    ${difference.after}`;
      return failure("wrong-value", "the compiled program gives another result", detail);
    } catch (error) {
      if (!(error instanceof RuntimeError)) return failureOfError(error, this.command(flags));
      // Demotion is right to refuse an input that it cannot hold.
      if (error.reason.includes("--iree-input-demote")) return undefined;
      return failure("error", `the compiled program stops: ${generalized(error.reason)}`, error.message);
    }
  }
}

/** If not, demotion has nothing to change. */
function holdsI64(module: Operation): boolean {
  let found = false;
  module.walk((op) => {
    found ||= [...op.operands, ...op.results].some(({ type }) => elementOf(type) === i64);
  });
  return found;
}

/** One module with the functions of all, whose names differ. */
function joined([first, ...rest]: readonly Case[]): Operation {
  const module = copyOf(first.program.module);
  for (const { program } of rest)
    for (const op of copyOf(program.module).regions[0].body.ops) module.regions[0].body.insert(op);
  return module;
}

/** How one module is compiled and run. */
interface Variant {
  readonly demoteI64?: boolean;
  /** How many decisions the compiler may take. */
  readonly limit?: number;
  readonly threadCounts: readonly number[];
}

/** A limit needs a module for the program alone, so only one program in this many gets one. */
const LIMITED_EVERY = 4;

/** The compiler against the interpreter: with and without demotion, on one thread and two, and at random limits. */
export class CompilerSubject implements Subject {
  /** Programs share a module, and so its workers, which are slow to start. */
  readonly batchSize = 25;

  constructor(
    private readonly context: Context,
    /** What to build for, and the flags that say so in a reproducer's command. */
    private readonly build: { readonly target?: Target; readonly flags: string } = { flags: "" },
    /** The one variant to test, while a failure is reduced. */
    private readonly only?: Variant,
  ) {}

  async test(programs: readonly Program[]): Promise<Verdict[]> {
    const isForGpu = Boolean(this.build.target?.device);
    const threadCounts = isForGpu ? [1] : [1, 2];
    const cases = programs.map((program) => Case.of(program, isForGpu));
    const passing = (): Case[] => cases.filter((each): each is Case => each?.verdict === "compared");
    await this.check(passing(), this.only ?? { threadCounts });
    if (!this.only) {
      const withI64 = passing().filter(({ program }) => holdsI64(program.module));
      await this.check(withI64, { demoteI64: true, threadCounts });
      for (const each of passing().filter(({ program }) => program.number % LIMITED_EVERY === 0))
        await this.check([each], { limit: this.randomLimit(each.program), threadCounts: [1] });
    }
    return cases.map((each) => each?.verdict ?? "refused");
  }

  /** A limit that refuses at least one of the program's decisions, if it takes any. */
  private randomLimit({ number, module }: Program): number {
    const counter = new RewriteLimit(Infinity);
    compileTo(this.context, copyOf(module), "schedule", { target: this.build.target, instrumentations: [counter] });
    return new Dice(number).below(counter.count);
  }

  private async check(cases: readonly Case[], variant: Variant): Promise<void> {
    if (cases.length === 0) return;
    const { demoteI64, limit, threadCounts } = variant;
    const flags =
      this.build.flags +
      (demoteI64 ? " --iree-input-demote-i64-to-i32" : "") +
      (limit === undefined ? "" : ` --rewrite-limit=${limit}`);
    const only = (threads: number): Subject =>
      new CompilerSubject(this.context, this.build, { ...variant, threadCounts: [threads] });
    const models: Model[] = [];
    try {
      const instrumentations = limit === undefined ? [overstateWork] : [overstateWork, new RewriteLimit(limit)];
      const options = { target: this.build.target, demoteI64, instrumentations };
      const image = await compileModule(this.context, joined(cases), options, "here");
      for (const threads of threadCounts) models.push(await loadImage(image, { threads, allowNative: true }));
    } catch (error) {
      if (cases.length === 1)
        cases[0].verdict = { ...failureOfError(error, cases[0].command(flags)), subject: only(1) };
      else for (const half of halves(cases)) await this.check(half, variant);
      return;
    }
    for (const [i, threads] of threadCounts.entries()) {
      for (const each of cases.filter(({ verdict }) => verdict === "compared")) {
        const failure = await each.failureOn(models[i], `${flags} --threads=${threads}`);
        if (failure) each.verdict = { ...failure, subject: only(threads) };
      }
      models[i].dispose();
    }
  }
}
