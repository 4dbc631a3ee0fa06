// A slice is the part of a source nest that one iteration of some outer loops of a target nest needs.
import type { Operation, Value } from "../../../dialects/kit.ts";
import { append } from "../../../ir/groups.ts";
import { type ConstraintSystem, Linear } from "../../analysis/constraints/index.ts";
import { type Keep, type Occurrence, spanOf } from "../dependences/boxes.ts";
import { meeting } from "../dependences/conflicts.ts";
import { domainOf, isDefinedIn, type Range, rangeOf, variableOf, within } from "../dependences/domain.ts";
import type { Touch } from "../dependences/touches.ts";

/** The loops of `nest` around `op`, outermost first. */
export function loopsAround(op: Operation, nest: Operation): Operation[] {
  const { parentOp } = op;
  return op === nest || !parentOp ? [] : [...loopsAround(parentOp, nest), parentOp];
}

/** The loops of `nest` around all of `touches`, outermost first. */
export function commonLoops(touches: readonly Touch[], nest: Operation): Operation[] {
  return loopsAround(touches[0].op, nest).filter((loop) => touches.every(({ op }) => loop.contains(op)));
}

/** Whether an unknown has one value throughout an iteration of `loop`. */
export const fixedWithin =
  (loop: Operation): Keep =>
  (unknown): boolean =>
    unknown === variableOf(loop) || !isDefinedIn(unknown, loop);

export class Slice {
  /** The ranges of the source's loops that run only in part, in terms of the variables of `hosts`. */
  readonly ranges: Map<Operation, Range> = new Map();

  constructor(
    readonly source: Operation,
    /** The outermost loops of the target. The slice runs in each iteration of the last. */
    readonly hosts: readonly Operation[],
  ) {}

  get target(): Operation {
    return this.hosts[0];
  }

  get host(): Operation {
    return this.hosts[this.hosts.length - 1];
  }

  rangeOf(loop: Operation): Range {
    return this.ranges.get(loop) ?? rangeOf(loop);
  }

  /** What holds of the variables of the hosts and of `loops`, which are the source's, when the slice runs those. */
  domainOf(loops: readonly Operation[]): ConstraintSystem {
    const system = domainOf(this.host.regions[0].body);
    for (const loop of loops) system.include(within(variableOf(loop), this.rangeOf(loop)));
    return system;
  }

  /** What holds when the slice runs an op of the source. */
  domainAt(op: Operation): ConstraintSystem {
    return this.domainOf(loopsAround(op, this.source));
  }

  /** Lets `loop` and the loops in it run in full. */
  widen(loop: Operation): void {
    for (const each of this.ranges.keys()) if (loop.contains(each)) this.ranges.delete(each);
  }
}

/** What is known of each loop's variable whenever the first touch of a pair meets the second. */
function demandsOf(source: Operation, pairs: readonly [Touch, Touch][], keep: Keep): Map<Operation, Occurrence[]> {
  const demands = new Map<Operation, Occurrence[]>();
  for (const [own, other] of pairs) {
    let system = meeting(own, other);
    if (!system || system.isEmpty()) continue;
    for (const loop of loopsAround(own.op, source)) {
      const variable: Value = variableOf(loop);
      const demand: Occurrence = { sum: Linear.of(variable), system };
      append(demands, loop, demand);
      // An inner variable may be a remainder, which only shows once the quotient is known.
      const span = spanOf([demand], keep);
      if (span?.first.equals(span.last))
        system = system.substitute((each) => (each === variable ? span.first : undefined));
    }
  }
  return demands;
}

const isBarrier = (loop: Operation): boolean => loop.resultCount > 0 || !!loop.attribute("slice_fusion_barrier");

/**
 * A slice with every iteration of `source` in which the first touch of a pair meets the second, which is in the last
 * of `hosts`. Nothing if they never meet.
 */
export function sliceOf(
  source: Operation,
  hosts: readonly Operation[],
  pairs: readonly [Touch, Touch][],
): Slice | undefined {
  const slice = new Slice(source, hosts);
  const isFixed = fixedWithin(slice.host);
  const isVariable = (unknown: object): boolean => hosts.some((loop) => variableOf(loop) === unknown);
  const keep: Keep = (unknown) =>
    isVariable(unknown) || (isFixed(unknown) && !isDefinedIn(unknown, source) && !isDefinedIn(unknown, slice.target));
  const demands = demandsOf(source, pairs, keep);
  for (const [loop, occurrences] of demands) {
    const span = spanOf(occurrences, keep);
    const { lower, upper, step } = rangeOf(loop);
    if (!span || (lower[0].equals(span.first) && upper[0].equals(span.last.plus(1)))) continue;
    slice.ranges.set(loop, { lower: [span.first], upper: [span.last.plus(1)], step });
  }
  for (const loop of demands.keys()) if (isBarrier(loop)) slice.widen(loop);
  return demands.size > 0 ? slice : undefined;
}
