import * as arith from "../../dialects/arith/ops.ts";
import * as builtin from "../../dialects/builtin/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import type { AnyOpDef, Operation } from "../../dialects/kit.ts";
import { print } from "../../syntax/print.ts";
import { reduce } from "../reduce/reduce.ts";
import { type Program, withInputsAttached, withInputsDetached } from "./program.ts";
import type { Failure, Subject } from "./subject.ts";

/** One fault, as far as can be told. */
export interface Finding {
  /** How the reduced program fails. */
  readonly failure: Failure;
  /** The number of the first program that ran into it. */
  readonly number: number;
  /** Missing if an op's definition failed while the program was being written. */
  readonly module?: Operation;
  /** The kinds of op that the reduced program needs. */
  readonly ops: readonly string[];
  /** How many programs ran into it. */
  count: number;
}

const MAX_CANDIDATES = 400;
/** Each candidate that hangs takes the whole time-out. */
const MAX_HANGING_CANDIDATES = 40;
const SCAFFOLDING: readonly AnyOpDef[] = [
  builtin.Module,
  builtin.UnrealizedConversionCast,
  func.Func,
  func.Return,
  arith.Constant,
];

function opsOf(module: Operation): Set<string> {
  const names = new Set<string>();
  module.walk(({ def }) => SCAFFOLDING.includes(def) || names.add(def.name));
  return names;
}

/** The failures of a run, grouped by cause. Only the first of each group is reduced. */
export class Findings {
  readonly list: Finding[] = [];

  constructor(private readonly subject: Subject) {}

  /** The findings that `module` has all the ops for. */
  within(module: Operation): Finding[] {
    const present = this.list.length > 0 ? opsOf(module) : undefined;
    return this.list.filter(({ ops }) => ops.every((name) => present?.has(name)));
  }

  private explaining(module: Operation | undefined, { cause, isNamed }: Failure): Finding | undefined {
    return (isNamed || !module ? this.list : this.within(module)).find(({ failure }) => failure.cause === cause);
  }

  private async reduced(program: Program, failure: Failure, signal?: AbortSignal): Promise<[Program, Failure]> {
    let best: [Program, Failure] = [program, failure];
    const stillFails = async (candidate: Operation): Promise<boolean> => {
      const reduced = withInputsDetached(program.number, candidate);
      const [verdict] = await (failure.subject ?? this.subject).test([reduced]);
      const isSame = typeof verdict !== "string" && verdict.cause === failure.cause;
      if (isSame) best = [reduced, verdict];
      return isSame;
    };
    const maxCandidates = failure.kind === "hang" ? MAX_HANGING_CANDIDATES : MAX_CANDIDATES;
    await reduce(withInputsAttached(program.module, failure.inputs ?? program.inputs), stillFails, {
      signal,
      maxCandidates,
    });
    return best;
  }

  /** Counts a failure that needs no more reducing. Gives the finding, if it is a new one. */
  record(number: number, module: Operation | undefined, failure: Failure): Finding | undefined {
    const known = this.explaining(module, failure);
    if (known) known.count++;
    else this.list.push({ failure, number, module, ops: module ? [...opsOf(module)].sort() : [], count: 1 });
    return known ? undefined : this.list.at(-1);
  }

  /** As `record`, but it first reduces a failure that looks new. */
  async add(program: Program, failure: Failure, signal?: AbortSignal): Promise<Finding | undefined> {
    const isKnown = this.explaining(program.module, failure);
    const [{ module }, last] = isKnown ? [program, failure] : await this.reduced(program, failure, signal);
    return this.record(program.number, module, last);
  }
}

export function titleOf({ failure, ops }: Finding): string {
  return failure.isNamed || ops.length === 0 ? failure.cause : `${failure.cause} (${ops.join(", ")})`;
}

/** The reduced program, under comments that say what goes wrong and how to see it. */
export function reproducerOf(finding: Finding, path: string): string {
  const { detail, command } = finding.failure;
  const lines = [
    titleOf(finding),
    `Run: ${command}${finding.module ? ` ${path}` : ""}`,
    "",
    ...detail.trimEnd().split("\n"),
  ];
  return `${lines.map((line) => `// ${line}`.trimEnd()).join("\n")}\n${finding.module ? print(finding.module) : ""}`;
}
