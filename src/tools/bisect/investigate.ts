import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { findProblem } from "../../ir/verifier.ts";
import type { ValueOptions } from "../values/baseline.ts";
import type { History, Step, Version } from "./history.ts";
import { type Court, type Finisher, Judge, parseVersion, untested } from "./judge.ts";
import { type Fault, locate, type Verdict } from "./search.ts";

/** The search for a version that can be interpreted gives up after this many. */
const MAX_ORIGINALS = 40;
const SPOILED = "Tessera cannot run it, and the tool adds the fault if it finishes it";

export interface InvestigationOptions {
  readonly court: Court;
  /** The first that compiles the original rightly is used. */
  readonly finishers: readonly Finisher[];
  /** Whether to test every version if the last is right. */
  readonly thorough: boolean;
  valueOptionsFor(original: Operation): ValueOptions;
  onProgress?(step: Step, testedCount: number): void;
}

export interface Findings {
  readonly judge: Judge;
  readonly finisher: Finisher | undefined;
  /** The first step after which a fault is known. */
  readonly guilty: { readonly step: Step; readonly fault: Fault } | undefined;
  /** The steps before `guilty`, or at the end, that may be to blame because none of them could be tested. */
  readonly suspects: readonly Step[];
  /** The verdict after each step that was looked at. */
  readonly verdicts: ReadonlyMap<Step, Verdict>;
  /** The steps before the version that the others were compared with. */
  readonly unjudged: readonly Step[];
  /** Why no values were compared, if none were. */
  readonly obstacle: string | undefined;
}

/** The earliest version that the interpreter can run. A front end's dialect may have to be lowered first. */
async function originalOf(
  versions: readonly Version[],
  { court, valueOptionsFor }: InvestigationOptions,
): Promise<{ position: number; judge: Judge; obstacle?: string }> {
  const judgeBy = (module: Operation | DiagnosticError): Judge | string =>
    module instanceof DiagnosticError
      ? module.diagnostic.message
      : (findProblem(module)?.message ?? Judge.of(court, module, valueOptionsFor(module)));
  let obstacle: string | undefined;
  for (const [position, version] of versions.slice(0, MAX_ORIGINALS).entries()) {
    const judge = judgeBy(await parseVersion(court, String(version)));
    if (judge instanceof Judge) return { position, judge };
    obstacle ??= judge;
  }
  return { position: 0, judge: new Judge(court, new Map()), obstacle };
}

/**
 * A compiler that has the fault would add it to every dump that it finished, and so put the blame too early. So each
 * is tried on the first version that suits it, and is a spoiler if the result is wrong.
 */
async function chooseFinisher(
  judge: Judge,
  finishers: readonly Finisher[],
  versions: readonly Version[],
): Promise<{ finisher?: Finisher; spoiler?: Finisher }> {
  let spoiler: Finisher | undefined;
  for (const finisher of finishers) {
    const first = versions.find((version) => finisher.resumption(String(version)).length > 0);
    const verdict = first && (await judge.compiled(String(first), finisher));
    if (verdict?.kind === "wrong") spoiler ??= finisher;
    else if (verdict && (verdict.kind === "right" || !spoiler)) return { finisher, spoiler };
  }
  return { spoiler };
}

/** Finds the first step of `history` after which the module is invalid or gives another result. */
export async function investigate(history: History, options: InvestigationOptions): Promise<Findings> {
  const versions = [history.first, ...history.steps.map(({ after }) => after)];
  const { position: start, judge, obstacle } = await originalOf(versions, options);
  const steps = history.steps.slice(start);
  const unjudged = history.steps.slice(0, start);
  const none = { judge, finisher: undefined, guilty: undefined, suspects: [], verdicts: new Map(), unjudged, obstacle };
  // A module that was put together from the dumps of functions may lack what they refer to.
  if (obstacle && (await judge.verdictOn(String(history.first))).kind === "invalid") return none;

  const { finisher, spoiler } = await chooseFinisher(judge, obstacle ? [] : options.finishers, versions.slice(start));
  const verdicts = new Map<Step, Verdict>();
  const verdictAt = async (position: number, isQuick: boolean): Promise<Verdict> => {
    const step = steps[position];
    options.onProgress?.(step, verdicts.size);
    const text = String(step.after);
    if (isQuick) {
      const verdict = await judge.verdictOn(text);
      if (verdict.kind !== "untested") verdicts.set(step, verdict);
      return verdict;
    }
    const suitable = finisher?.resumption(text).length ? finisher : undefined;
    // Nothing is left to spoil in the last dump.
    const verdict = await judge.verdictOn(text, position === steps.length - 1 ? (spoiler ?? finisher) : suitable);
    const isSpoiled = verdict.kind === "untested" && !suitable && spoiler !== undefined;
    verdicts.set(step, isSpoiled ? untested(SPOILED) : verdict);
    return verdict;
  };
  const { guilty, lastRight } = await locate(steps.length, verdictAt, options.thorough);
  return {
    ...none,
    finisher,
    guilty: guilty && { step: steps[guilty.position], fault: guilty.fault },
    suspects: steps.slice(lastRight + 1, guilty?.position),
    verdicts,
  };
}
