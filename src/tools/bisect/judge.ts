import type { Context } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import { findProblem } from "../../ir/verifier.ts";
import { parseSource } from "../../syntax/parse.ts";
import { isMishap, type Mishap, type Toolchain } from "../external/toolchain.ts";
import { checkCompiled, runsToCompile } from "../external/trial.ts";
import { generalized } from "../fuzz/subject.ts";
import { describeOutcome } from "../reduce/failure.ts";
import type { ValueOptions } from "../values/baseline.ts";
import { type Baselines, checkModule, firstCounterexample, recordModule } from "../values/compare.ts";
import { compareModules } from "../values/search.ts";
import type { Attempt, Resumption } from "./finishing.ts";
import type { Verdict } from "./search.ts";

/** Each costs a process. */
const COMPILED_RUNS = 3;
const RIGHT: Verdict = { kind: "right" };

export const untested = (reason: string): Verdict => ({ kind: "untested", reason });

/** A compiler that takes a dump the rest of the way, so that it can be run. */
export interface Finisher {
  readonly toolchain: Toolchain;
  readonly resumption: Resumption;
}

/** What a judge needs from outside. */
export interface Court {
  contextFor(source: Source): Promise<Context>;
  /** What the tool, if it is at hand, makes of `text` with a pipeline or with none. Nothing if it refuses it. */
  transform?(text: string, passes?: string): Promise<string | undefined>;
}

/** The module in `text`, which need not verify. */
export async function parseVersion(court: Court, text: string): Promise<Operation | DiagnosticError> {
  const source = new Source("<dump>", text);
  try {
    return parseSource(await court.contextFor(source), source, { verify: false });
  } catch (error) {
    if (error instanceof DiagnosticError) return error;
    throw error;
  }
}

const describeMishap = ({ step, outcome }: Mishap): string =>
  `the ${step} cannot finish it: ${outcome.message ? generalized(outcome.message) : describeOutcome(outcome)}`;

/** Says whether versions of a module still do what the original did. */
export class Judge {
  /** Whether to look further than the baselines' inputs. That is slow, and is done for the first version that runs. */
  private isSearching = true;

  constructor(
    private readonly court: Court,
    private baselines: Baselines,
    private readonly original?: { readonly module: Operation; readonly options: ValueOptions },
  ) {}

  /** A judge by `module`, or else why none of its functions ever ran to the end. */
  static of(court: Court, module: Operation, options: ValueOptions): Judge | string {
    const all = [...recordModule(module, options)];
    const runnable = all.filter(([, { runs }]) => runs.some(({ behavior }) => !behavior.stop));
    if (runnable.length > 0) return new Judge(court, new Map(runnable), { module, options });
    return all[0]?.[1].obstacle ?? all[0]?.[1].stops[0]?.message ?? "it has no public function";
  }

  /** Once one input has shown a fault, no other is needed. */
  private noting(verdict: Verdict): Verdict {
    if (verdict.kind !== "wrong") return verdict;
    this.baselines = new Map([[verdict.counterexample.function, verdict.counterexample.witness]]);
    this.isSearching = false;
    return verdict;
  }

  /** Tries inputs that both versions suggest, such as sizes past a tile. */
  private searched(module: Operation): Verdict {
    const { original, isSearching } = this;
    this.isSearching = false;
    const counterexample =
      isSearching && original && firstCounterexample(compareModules(original.module, module, original.options));
    return counterexample ? { kind: "wrong", counterexample, isCompiled: false } : RIGHT;
  }

  /** By the interpreter, and where that cannot say, by `finisher`. */
  async verdictOn(text: string, finisher?: Finisher): Promise<Verdict> {
    if (text.includes("dense_resource<__elided__>")) return untested("its constants are elided");
    const verdict = await this.interpreted(text);
    return verdict.kind === "untested" && finisher ? this.compiled(text, finisher) : this.noting(verdict);
  }

  private async interpreted(text: string): Promise<Verdict> {
    const module = await parseVersion(this.court, text);
    if (module instanceof DiagnosticError)
      return untested(`Tessera cannot read it: ${generalized(module.diagnostic.message)}`);
    const problem = findProblem(module);
    // The tool may be of a version of MLIR with other rules.
    if (problem && (await this.court.transform?.(text)) !== undefined)
      return untested(`Tessera refuses it: ${generalized(problem.message)}`);
    if (problem) return { kind: "invalid", message: problem.message };
    if (this.baselines.size === 0) return RIGHT;
    const comparisons = checkModule(this.baselines, module);
    const counterexample = firstCounterexample(comparisons);
    if (counterexample) return { kind: "wrong", counterexample, isCompiled: false };
    const open = comparisons.find((comparison) => comparison.outcome === "untested");
    return open ? untested(generalized(open.reason)) : this.searched(module);
  }

  /** Resuming at the wrong place can spoil a good dump, but hardly mend a bad one. So one right result settles it. */
  async compiled(text: string, { toolchain, resumption }: Finisher): Promise<Verdict> {
    let worst: Verdict | undefined;
    for (const attempt of resumption(text)) {
      const verdict = await this.runAll(toolchain, attempt);
      if (verdict.kind === "right") return verdict;
      if (!worst || (verdict.kind === "wrong" && worst.kind !== "wrong")) worst = verdict;
    }
    return this.noting(worst ?? untested("there is no way to finish it"));
  }

  private async runAll(toolchain: Toolchain, { text, passes, flags }: Attempt): Promise<Verdict> {
    const obstacle = [...this.baselines.values()].map(({ signature }) => toolchain.obstacleTo(signature)).find(Boolean);
    if (obstacle) return untested(obstacle);
    const prepared = passes === undefined ? text : await this.court.transform?.(text, passes);
    if (prepared === undefined) return untested("the tool cannot finish its phase");
    const executable = await toolchain.compile(prepared, flags);
    if (isMishap(executable)) return untested(describeMishap(executable));
    for (const [name, baseline] of this.baselines)
      for (const run of runsToCompile(baseline).slice(0, COMPILED_RUNS)) {
        const found = await checkCompiled(executable, name, baseline, run);
        if (found && isMishap(found)) return untested(describeMishap(found));
        if (found) return { kind: "wrong", counterexample: found, isCompiled: true };
      }
    return RIGHT;
  }
}
