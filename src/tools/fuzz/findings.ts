import * as arith from "../../dialects/arith/ops.ts";
import * as builtin from "../../dialects/builtin/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import { type AnyOpDef, isNumberType, type Operation, RankedType, ShapedType, type Value } from "../../dialects/kit.ts";
import type { PrintOptions } from "../../syntax/op-printer.ts";
import { print } from "../../syntax/print.ts";
import { type ReduceOptions, reduce } from "../reduce/reduce.ts";
import { type Program, withInputsAttached, withInputsDetached } from "./program.ts";
import { type Failure, headingOf, type Subject } from "./subject.ts";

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
  /** The same, each with the kinds of type that it takes and gives. */
  readonly forms: readonly string[];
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

/** How many programs may run into a fault of another tool before those that look like it are left out. Each costs processes. */
const REPEATS_ALLOWED = { crash: 2, hang: 1, error: 5, "wrong-value": Infinity };

function kindOf({ type }: Value): string {
  if (type instanceof RankedType && type.rank === 0) return `${type.constructor.name}0`;
  return type instanceof ShapedType ? type.constructor.name : isNumberType(type) ? "number" : String(type);
}

const nameOf = ({ name }: Operation): string => name;
const formOf = (op: Operation): string =>
  `${op.name} ${op.operands.slice(0, 1).map(kindOf)} ${op.results.slice(0, 1).map(kindOf)}`;

function opsOf(module: Operation | undefined, describe: (op: Operation) => string): Set<string> {
  const names = new Set<string>();
  module?.walk((op) => SCAFFOLDING.includes(op.def) || names.add(describe(op)));
  return names;
}

/** A program, and how it fails. */
export interface Failing {
  readonly program: Program;
  readonly failure: Failure;
}

/** The smallest program found, with its inputs, on which `subject` fails for the same cause. */
export async function reduceFailing(
  subject: Subject,
  { program, failure }: Failing,
  options: ReduceOptions & { onBetter?(best: Failing): void },
): Promise<Failing> {
  let best: Failing = { program, failure };
  const stillFails = async (candidate: Operation): Promise<boolean> => {
    const reduced = withInputsDetached(program.number, candidate);
    const [verdict] = await (failure.subject ?? subject).test([reduced]);
    if (typeof verdict === "string" || verdict.cause !== failure.cause) return false;
    best = { program: reduced, failure: verdict };
    options.onBetter?.(best);
    return true;
  };
  await reduce(withInputsAttached(program.module, failure.inputs ?? program.inputs), stillFails, options);
  return best;
}

/** The failures of a run, grouped by cause. Only the first of each group is reduced. */
export class Findings {
  readonly list: Finding[] = [];

  constructor(private readonly subject: Subject) {}

  /** Whether `module` is likely to meet a costly fault that is known already. */
  isWorthAvoiding(module: Operation): boolean {
    const costly = this.list.filter(
      ({ failure, forms, count }) => !failure.isNamed && forms.length > 0 && count >= REPEATS_ALLOWED[failure.kind],
    );
    const present = opsOf(costly.length > 0 ? module : undefined, formOf);
    return costly.some(({ forms }) => forms.every((form) => present.has(form)));
  }

  private explaining(module: Operation | undefined, { cause, isNamed }: Failure): Finding | undefined {
    const present = opsOf(module, nameOf);
    return this.list.find(
      ({ failure, ops }) => failure.cause === cause && (isNamed || ops.every((name) => present.has(name))),
    );
  }

  /** Counts a failure that needs no more reducing. Gives the finding, if it is a new one. */
  record(number: number, module: Operation | undefined, failure: Failure): Finding | undefined {
    const known = this.explaining(module, failure);
    if (known) known.count++;
    else
      this.list.push({
        failure,
        number,
        module,
        ops: [...opsOf(module, nameOf)].sort(),
        forms: [...opsOf(module, formOf)],
        count: 1,
      });
    return known ? undefined : this.list.at(-1);
  }

  /** As `record`, but it first reduces a failure that looks new. */
  async add(program: Program, failure: Failure, signal?: AbortSignal): Promise<Finding | undefined> {
    const isKnown = this.explaining(program.module, failure);
    const maxCandidates = failure.kind === "hang" ? MAX_HANGING_CANDIDATES : MAX_CANDIDATES;
    const best = isKnown
      ? { program, failure }
      : await reduceFailing(this.subject, { program, failure }, { signal, maxCandidates });
    return this.record(program.number, best.program.module, best.failure);
  }
}

export function titleOf({ failure, ops }: Finding): string {
  return failure.isNamed || ops.length === 0 ? failure.cause : `${failure.cause} (${ops.join(", ")})`;
}

/** The reduced program, under comments that say what goes wrong and how to see it. */
export function reproducerOf(finding: Finding, path: string, options?: PrintOptions): string {
  const { failure, module } = finding;
  return headingOf(titleOf(finding), failure, module ? path : "") + (module ? print(module, options) : "");
}
