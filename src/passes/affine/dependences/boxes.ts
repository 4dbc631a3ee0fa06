// Bounding boxes of the elements that accesses touch, and of the iterations that touch them.
import { allDefined, FloatType, IntegerType, type Operation, type Type, VectorType } from "../../../dialects/kit.ts";
import { type ConstraintSystem, Linear, type Unknown } from "../../analysis/constraints/index.ts";
import { domainOf, isDefinedIn } from "./domain.ts";
import { groupByMemory, type Touch, touchesIn } from "./touches.ts";

/** Both ends are included. */
export interface Span {
  readonly first: Linear;
  readonly last: Linear;
}

/** A sum, and what holds when it is computed. */
export interface Occurrence {
  readonly sum: Linear;
  readonly system: ConstraintSystem;
  /** How many values after the sum's own belong to it, as the further lanes of a vector do. */
  readonly reach?: number;
}

export type Keep = (unknown: Unknown) => boolean;

export const lengthOf = ({ first, last }: Span): bigint | undefined => last.minus(first).plus(1).value;

function shortest(spans: readonly Span[]): Span | undefined {
  const measured = spans.filter((span) => lengthOf(span) !== undefined);
  return measured.sort((a, b) => Number(lengthOf(a)) - Number(lengthOf(b)))[0] ?? spans[0];
}

function spansOf({ sum, system, reach = 0 }: Occurrence, keep: Keep): Span[] {
  const isFixed = !sum.some((unknown) => !keep(unknown));
  const { lower, upper } = isFixed ? { lower: [sum], upper: [sum] } : system.bounds(sum, keep);
  return lower.flatMap((first) => upper.map((last) => ({ first, last: last.plus(reach) })));
}

/** Nothing unless their ends are a constant apart. */
function hull(a: Span | undefined, b: Span | undefined): Span | undefined {
  const before = a && b?.first.minus(a.first).value;
  const after = a && b?.last.minus(a.last).value;
  if (!a || !b || before === undefined || after === undefined) return undefined;
  return { first: before < 0n ? b.first : a.first, last: after > 0n ? b.last : a.last };
}

/** A span whose ends are a constant away from `base`. */
function spanAround(base: Linear, occurrences: readonly Occurrence[]): Span | undefined {
  const offsets = occurrences
    .map((each): Span | undefined => spansOf({ ...each, sum: each.sum.minus(base) }, () => false)[0])
    .reduce(hull);
  return offsets && { first: base.plus(offsets.first), last: base.plus(offsets.last) };
}

/** A span that holds all `occurrences`, of which there is at least one, in terms of the unknowns that `keep` accepts. */
export function spanOf(occurrences: readonly Occurrence[], keep: Keep): Span | undefined {
  const exact = occurrences.map((each) => shortest(spansOf(each, keep))).reduce(hull);
  if (exact) return exact;
  // Ends that look unlike may still be close, such as `i mod 4` and `i` where i < 4.
  const bases = [Linear.from(0), ...spansOf(occurrences[0], keep).map(({ first }) => first)];
  return shortest(bases.flatMap((base) => spanAround(base, occurrences) ?? []));
}

/** A block of elements whose sizes are known. */
export interface Box {
  readonly corner: readonly Linear[];
  readonly sizes: readonly bigint[];
}

/** A box around what some affine accesses of one memref touch. `domain` says when each runs. */
export function boxOf(
  touches: readonly Touch[],
  keep: Keep,
  domain = ({ op }: Touch): ConstraintSystem => domainOf(op.block),
): Box | undefined {
  if (touches.some((touch) => !touch.isComparableTo(touches[0]))) return undefined;
  const systems = touches.map(domain);
  const occurrencesAt = (dim: number): Occurrence[] =>
    touches.map(({ subscripts, extents }, i) => ({
      sum: subscripts?.[dim] ?? Linear.of({}),
      system: systems[i],
      reach: extents[dim] - 1,
    }));
  const spans = allDefined(touches[0].extents.map((_, dim) => spanOf(occurrencesAt(dim), keep)));
  const sizes = spans && allDefined(spans.map(lengthOf));
  return sizes?.every((size) => size > 0n) && spans ? { corner: spans.map(({ first }) => first), sizes } : undefined;
}

export const volumeOf = ({ sizes }: Box): number => Number(sizes.reduce((a, b) => a * b, 1n));

const POINTER_BYTES = 8;

export function bytesOf(element: Type): number {
  if (element instanceof VectorType) return element.elementCount * bytesOf(element.element);
  return element instanceof IntegerType || element instanceof FloatType ? Math.ceil(element.width / 8) : POINTER_BYTES;
}

/** How many bytes the affine accesses touch in one run of `nest`, if that is known. */
export function footprintOf(nest: Operation): number | undefined {
  const groups = groupByMemory(touchesIn(nest).filter(({ access }) => access));
  const sizes = Array.from(groups.values(), (touches) => {
    const box = boxOf(touches, (unknown) => !isDefinedIn(unknown, nest));
    const element = touches[0].access?.memref.type.element;
    return box && element && volumeOf(box) * bytesOf(element);
  });
  return allDefined(sizes)?.reduce((a, b) => a + b, 0);
}
