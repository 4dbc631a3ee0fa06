import { type Context, DiagnosticError, type Operation, Refusal } from "../../dialects/kit.ts";
import { UNFIT_SIZE } from "../../passes/linalg/vectorize/options.ts";
import { CycleError } from "../../rewrite/greedy.ts";
import { type Instrumentation, PassManager } from "../../rewrite/pass-manager.ts";
import { type Pipeline, spellPipeline } from "../../rewrite/pipeline.ts";
import { copyOf } from "../reduce/search.ts";
import type { Counterexample } from "../values/compare.ts";
import { describeCounterexample } from "../values/report.ts";
import { Expectation, failureOfValues } from "./expectation.ts";
import { leaksOf } from "./leaks.ts";
import { mainOf, type Program } from "./program.ts";
import { type Failure, failureOfError, refusedBecause, type Subject, type Verdict } from "./subject.ts";

/** A pass may say that an op "cannot" be handled or legalized, which is no fault. */
const isRefusal = (error: unknown): boolean =>
  error instanceof Refusal ||
  (error instanceof DiagnosticError && /^('[\w.]+' op cannot|failed to legalize) /.test(error.diagnostic.message));

const VECTOR_OVERRUN = /undefined: 'vector\.\w+' op .* is (out of bounds|poison)/;
const COPY_OVERRUN = /undefined: '(bufferization\.clone|memref\.copy)' op access outside the allocation/;
const SIZE_OF_POISON = /undefined: '(linalg|tensor|scf)\.\w+' op operand '\w+' is poison/;
const READS_SIZES = /-to-linalg|convert-shape-to-std/;
const FREES_BUFFERS = /buffer-deallocation-pipeline|ownership-based-buffer-deallocation/;

/** Only these make a view without checking it against the allocation, which may be empty. */
const UNCHECKED_VIEWS = ["memref.reinterpret_cast", "memref.extract_strided_metadata", "memref.view"];

/** A vector that is written outside a tensor makes all of that poison. */
const mayGivePoisonTensor = ({ name, resultCount }: Operation): boolean =>
  name === "ub.poison" || (["vector.transfer_write", "vector.scatter"].includes(name) && resultCount > 0);
const combinesRuleSets = ({ name, regions }: Operation): boolean =>
  name === "transform.apply_patterns" && (regions[0].entry?.ops.length ?? 0) > 1;
const isUncheckedView = ({ name }: Operation): boolean => UNCHECKED_VIEWS.includes(name);

function holds({ module }: Program, isWanted: (op: Operation) => boolean): boolean {
  let isFound = false;
  module.walk((op) => {
    isFound ||= isWanted(op);
  });
  return isFound;
}

function leakIn(module: Operation, { inputs }: Program, command: string): Failure | undefined {
  const fn = mainOf(module);
  const [leak] = (fn && inputs && leaksOf(fn, inputs)) ?? [];
  return (
    leak && {
      kind: "error",
      cause: `the buffer of a '${leak.name}' is never freed`,
      isNamed: true,
      detail: "",
      command,
    }
  );
}

/** Why a difference is no fault of the passes, if it is of a known kind. */
function excuseFor(found: Counterexample, program: Program, command: string): Verdict | undefined {
  const description = describeCounterexample(found);
  if (command.includes("one-shot-bufferize") && VECTOR_OVERRUN.test(description))
    return refusedBecause("a faulty vector access gives poison on a tensor, and is undefined on a buffer");
  if (description.includes(UNFIT_SIZE)) return refusedBecause("a script gave too small a vector size");
  if (READS_SIZES.test(command) && SIZE_OF_POISON.test(description) && holds(program, mayGivePoisonTensor))
    return refusedBecause("a poison tensor of a dynamic shape has no sizes");
  if (FREES_BUFFERS.test(command) && COPY_OVERRUN.test(description) && holds(program, isUncheckedView))
    return refusedBecause("a view that reaches outside its allocation cannot be copied");
  return undefined;
}

/** Tessera's own passes. Programs take the pipelines in turn. */
export class PassesSubject implements Subject {
  readonly batchSize = 50;

  constructor(
    private readonly context: Context,
    readonly pipelines: readonly Pipeline[],
  ) {}

  async test(programs: readonly Program[]): Promise<Verdict[]> {
    return programs.map((program) => {
      const pipeline = this.pipelines[program.number % this.pipelines.length];
      const command = `tessera opt --pass-pipeline='${spellPipeline(pipeline)}' --verify-values`;
      try {
        return this.judge(program, pipeline, command);
      } catch (error) {
        if (error instanceof CycleError && holds(program, combinesRuleSets))
          return refusedBecause("a script combined sets of rules that undo each other");
        return isRefusal(error) ? "refused" : failureOfError(error, command);
      }
    });
  }

  private judge(program: Program, pipeline: Pipeline, command: string): Verdict {
    const rewritten = (listen: (module: Operation) => Instrumentation): Operation => {
      const module = copyOf(program.module);
      new PassManager(this.context, { instrumentations: [listen(module)] }).run(pipeline, module);
      return module;
    };
    let isChanged = false;
    const result = rewritten(() => ({ afterPass: (_pass, _op, changed) => (isChanged ||= changed) }));
    if (!isChanged) return "unchanged";
    const expectation = new Expectation(program);
    const found = expectation.check(result);
    if (typeof found === "string") return (FREES_BUFFERS.test(command) && leakIn(result, program, command)) || found;
    const excuse = excuseFor(found, program, command);
    if (excuse) return excuse;
    // The programs are small enough to run after every rewrite.
    let culprit: { rule: string; found: Counterexample } | undefined;
    rewritten((module) => ({
      afterRewrite(rule): void {
        const outcome = culprit ? "" : expectation.check(module);
        if (typeof outcome !== "string") culprit = { rule, found: outcome };
      },
    }));
    // Later passes may have given a known fault another look.
    return (
      (culprit && excuseFor(culprit.found, program, command)) ?? failureOfValues(found, culprit?.rule ?? "?", command)
    );
  }
}
