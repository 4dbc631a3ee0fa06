import { type Finding, Findings } from "./findings.ts";
import type { Program } from "./program.ts";
import { type Ending, failureOfError, reasonOf, type Subject } from "./subject.ts";

/** How many programs came to each end. One that is "avoided" would most likely have met a known crash or hang again. */
export type Tally = Record<Ending | "failed" | "avoided", number>;

export interface Outcome {
  readonly tested: number;
  readonly tally: Tally;
  /** For each reason why a program was refused, how many were. */
  readonly refusals: ReadonlyMap<string, number>;
  readonly findings: readonly Finding[];
}

/** Makes programs, each of which depends only on the seed and its number. */
export interface ProgramSource {
  readonly seed: number;
  program(number: number): Program;
}

export interface CampaignOptions {
  readonly count: number;
  /** Ends the run early, with what was found so far. */
  readonly signal?: AbortSignal;
  /** When to start no more programs, by `performance.now()`. A finding that is being reduced is finished. */
  readonly deadline?: number;
  /** Called, and waited for, after each batch. */
  onProgress?(outcome: Outcome): unknown;
  onFinding?(finding: Finding, position: number): void;
}

/** Tests generated programs on `subject`, and reduces and groups those that fail. */
export async function fuzz(generator: ProgramSource, subject: Subject, options: CampaignOptions): Promise<Outcome> {
  const { count, signal, deadline = Infinity } = options;
  const findings = new Findings(subject);
  const tally: Tally = { compared: 0, unchanged: 0, verified: 0, refused: 0, failed: 0, avoided: 0 };
  const refusals = new Map<string, number>();
  const outcome = { tested: 0, tally, refusals, findings: findings.list };
  const announce = (finding: Finding | undefined): void =>
    finding && options.onFinding?.(finding, findings.list.length);
  for (let number = 0; number < count && !signal?.aborted && performance.now() < deadline; ) {
    const programs: Program[] = [];
    while (programs.length < subject.batchSize && number < count) {
      try {
        const program = generator.program(number);
        if (findings.isWorthAvoiding(program.module)) tally.avoided++;
        else programs.push(program);
      } catch (error) {
        // Writing a program runs the verifier and the meaning of each op.
        const command = `tessera fuzz --seed=${generator.seed} --count=${number + 1}`;
        announce(findings.record(number, undefined, failureOfError(error, command)));
      }
      number++;
    }
    for (const [i, verdict] of (await subject.test(programs)).entries()) {
      const reason = typeof verdict === "string" ? reasonOf(verdict) : undefined;
      if (reason !== undefined) refusals.set(reason, (refusals.get(reason) ?? 0) + 1);
      tally[typeof verdict !== "string" ? "failed" : reason === undefined ? (verdict as Ending) : "refused"]++;
      if (typeof verdict !== "string") announce(await findings.add(programs[i], verdict, signal));
    }
    outcome.tested += programs.length;
    await options.onProgress?.(outcome);
  }
  return outcome;
}
