// Products and reductions. Each is a nest of loops over lanes, which is unrolled along a piece of its result.
import * as arith from "../../../../dialects/arith/ops.ts";
import {
  type AffineMap,
  type AnyOpDef,
  elementOf,
  FloatType,
  f32,
  f64,
  type Operation,
  product,
  range,
  required,
  type Type,
  type Value,
} from "../../../../dialects/kit.ts";
import * as math from "../../../../dialects/math/ops.ts";
import { instantiateOn } from "../../../../dialects/shared/instantiate.ts";
import * as vector from "../../../../dialects/vector/ops.ts";
import { indicesAt, laneCount, linearIndex, shapeOf } from "../../../../dialects/vector/shapes.ts";
import { applied, hasInstruction, joined, Lanes, laneIn } from "./lanes.ts";
import type { Piece } from "./pieces.ts";
import type { Cookbook, Site } from "./site.ts";

/** A larger nest is better left as loops. */
const MAX_POINTS = 8192;

/** An operand, and the loop along each of its dimensions. */
interface Indexed {
  readonly value: Value;
  readonly loops: readonly number[];
}

interface Sum {
  readonly kind: vector.CombiningKind;
  /** One, or two to multiply. */
  readonly factors: readonly Indexed[];
  readonly start: Value | undefined;
  /** The loop along each dimension of the result. */
  readonly kept: readonly number[];
}

const along = (value: Value, loops: readonly number[] = range(shapeOf(value.type).length)): Indexed => ({
  value,
  loops,
});
const loopsOf = (map: AffineMap): readonly number[] => required(map.projectedDims, "loops");

function sumOf(op: Operation): Sum | undefined {
  const [first, second, third] = op.operands;
  const rank = shapeOf(first?.type).length;
  if (op.def === vector.FMA)
    return { kind: "add", factors: [along(first), along(second)], start: third, kept: range(rank) };
  const whole = vector.Reduction.match(op);
  if (whole) return { kind: whole.kind, factors: [along(first)], start: whole.acc, kept: [] };
  const partial = vector.MultiDimReduction.match(op);
  if (partial) {
    const kept = range(rank).filter((dim) => !partial.reduction_dims.includes(dim));
    return { kind: partial.kind, factors: [along(first)], start: partial.acc, kept };
  }
  const outer = vector.OuterProduct.match(op);
  if (outer) {
    const kept = range(outer.result.type.rank);
    return { kind: outer.kind, factors: [along(first), along(second, kept.slice(1))], start: outer.acc, kept };
  }
  const contraction = vector.Contraction.match(op);
  if (!contraction || op.operands.some(({ type }) => elementOf(type) !== elementOf(third.type))) return undefined;
  const [left, right, kept] = contraction.indexing_maps.map(loopsOf);
  return { kind: contraction.kind, factors: [along(first, left), along(second, right)], start: third, kept };
}

function loopSizes({ factors }: Sum): number[] {
  const sizes: number[] = [];
  for (const { value, loops } of factors)
    for (const [dim, loop] of loops.entries()) sizes[loop] = shapeOf(value.type)[dim];
  return sizes;
}

/** A position in all the loops. */
type Point = readonly number[];

class Summation {
  private readonly sizes: readonly number[];
  private readonly reduced: readonly number[];
  /** How many terms each lane of the result has. */
  private readonly termCount: number;
  private readonly element: Type;

  constructor(
    private readonly site: Site,
    private readonly op: Operation,
    private readonly sum: Sum,
    private readonly mask: Value | undefined,
  ) {
    this.sizes = loopSizes(sum);
    this.reduced = range(this.sizes.length).filter((loop) => !sum.kept.includes(loop));
    this.termCount = product(this.reduced.map((loop) => this.sizes[loop]));
    this.element = elementOf(op.result.type);
  }

  private pointOf(lane: number, term: number): Point {
    const point: number[] = [];
    for (const [loops, position] of [
      [this.sum.kept, lane],
      [this.reduced, term],
    ] as const)
      for (const [i, index] of indicesAt(
        loops.map((loop) => this.sizes[loop]),
        position,
      ).entries())
        point[loops[i]] = index;
    return point;
  }

  private read({ value, loops }: Indexed, points: readonly Point[]): Value {
    const laneAt = (point: Point): number =>
      linearIndex(
        shapeOf(value.type),
        loops.map((loop) => point[loop]),
      );
    return this.site.lanesOf(value).at(points.map(laneAt));
  }

  /** `def` on pieces, lane by lane if the target has no instruction for it. */
  private apply(def: AnyOpDef, operands: readonly Value[], fields: object = {}): Value {
    const { b, registers } = this.site;
    const { type } = operands[operands.length - 1];
    const piece = range(laneCount(type));
    const op = b.insert(instantiateOn(def, operands, type, fields, this.op));
    if (piece.length === 1 || hasInstruction(registers, op)) return op.result;
    const lanes = piece.map(
      (lane) =>
        applied(
          b,
          op,
          operands.map((each) => laneIn(b, each, lane)),
          [lane],
        )[0],
    );
    op.erase();
    return joined(b, lanes);
  }

  private combine(kind: vector.CombiningKind, a: Value, b: Value, fields?: object): Value {
    return this.apply(required(vector.combiningOp(kind, this.element), `'${kind}'`), [a, b], fields);
  }

  /** `total`, if there is one, combined with the terms at `points`. A machine may fuse a product with its sum. */
  private accumulated(total: Value | undefined, points: readonly Point[]): Value {
    const { element, op, sum } = this;
    const [x, y] = sum.factors.map((factor) => this.read(factor, points));
    const isFused = y && sum.kind === "add" && element instanceof FloatType;
    const isNarrow = element !== f32 && element !== f64;
    if (isFused && total && isNarrow && op.def !== vector.Contraction) return this.apply(math.Fma, [x, y, total]);
    const flags = isFused && total ? { fastmath: ["contract"] } : {};
    const term = y ? this.combine("mul", x, y, flags) : x;
    return total ? this.combine(sum.kind, total, term, flags) : term;
  }

  private step(total: Value | undefined, points: readonly Point[]): Value {
    const next = this.accumulated(total, points);
    return this.mask && total ? this.apply(arith.Select, [this.read(along(this.mask), points), next, total]) : next;
  }

  private neutral(piece: Piece): Value {
    const { b } = this.site;
    const scalar = arith.constant(
      b,
      this.element,
      vector.neutralElement(this.sum.kind, this.element) as number | bigint,
    );
    return joined(
      b,
      piece.map(() => scalar),
    );
  }

  /** One lane of the result, with vectors along its terms. */
  private across(lane: number, start: Value | undefined): Value {
    const { b, registers } = this.site;
    const totals = new Map<number, Value>();
    if (start) totals.set(1, start);
    for (const terms of registers.cut(this.termCount, this.element)) {
      const total = totals.get(terms.length) ?? (this.mask && this.neutral(terms));
      totals.set(
        terms.length,
        this.step(
          total,
          terms.map((term) => this.pointOf(lane, term)),
        ),
      );
    }
    return [...totals]
      .flatMap(([width, total]) => range(width).map((each) => laneIn(b, total, each)))
      .reduce((x, y) => this.combine(this.sum.kind, x, y));
  }

  pieceAt(piece: Piece): Value {
    const { start } = this.sum;
    const initial = start && this.site.lanesOf(start).at(piece);
    if (piece.length === 1) return this.across(piece[0], initial);
    const pointsOf = (term: number): Point[] => piece.map((lane) => this.pointOf(lane, term));
    return range(this.termCount).reduce<Value | undefined>(
      (total, term) => this.step(total, pointsOf(term)),
      initial,
    ) as Value;
  }
}

export const sum: Cookbook = (outer) => {
  const masking = vector.Mask.match(outer);
  const op = masking?.maskRegion.body.first ?? outer;
  const found = masking?.passthru ? undefined : sumOf(op);
  if (!found || product(loopSizes(found)) > MAX_POINTS) return undefined;
  return (site) => {
    const summation = new Summation(site, op, found, masking?.mask);
    const pieces = site.registers.piecesOf(op.result.type);
    // All at once, so that every user of a lane sees the same rounding.
    const lanes = Lanes.holding(
      site.b,
      pieces,
      pieces.map((piece) => summation.pieceAt(piece)),
    );
    return [(piece): Value => lanes.at(piece)];
  };
};
