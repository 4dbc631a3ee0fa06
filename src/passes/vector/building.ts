import { constant, Select } from "../../dialects/arith/ops.ts";
import {
  anyVector,
  type Builder,
  boolLike,
  forEachIndex,
  IntegerType,
  isNumberType,
  type OpDef,
  type Operation,
  type Results,
  type Rule,
  range,
  rule,
  type Slots,
  sameItems,
  type Type,
  typesOf,
  type Value,
  type VectorType,
  type View,
} from "../../dialects/kit.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import { Poison } from "../../dialects/ub/ops.ts";
import { isMasked, outsideMask, wrappingMask } from "../../dialects/vector/maskable.ts";
import { extract, insert, Mask, Transpose, type Vector, Yield } from "../../dialects/vector/ops.ts";
import { dimsOf, vectorType } from "../../dialects/vector/shapes.ts";

// What the rules of this folder build vectors with.

export const zeros = (count: number): number[] => new Array<number>(count).fill(0);
export const ones = (count: number): number[] => new Array<number>(count).fill(1);

export function poisonOf(b: Builder, type: VectorType): Vector {
  return b.create(Poison, { result: type }).as(anyVector);
}

/** Whether `arith.constant` makes values of this element type. */
export const hasConstants = (element: Type): boolean =>
  isNumberType(element) && !(element instanceof IntegerType && element.signedness !== "signless");

/** A vector to be overwritten whole: zeros where the type has constants. */
export function blank(b: Builder, type: VectorType): Vector {
  return hasConstants(type.element) ? constant(b, type, 0) : poisonOf(b, type);
}

/** `type` without its first `count` dimensions. */
export const innerType = (type: VectorType, count = 1): VectorType =>
  vectorType(dimsOf(type).slice(count), type.element);

/** The subvector at `position`, which leaves at least one dimension. */
export function subvector(b: Builder, source: Vector, position: readonly Mixed[]): Vector {
  return extract(b, source, position).as(anyVector);
}

export const isIdentityOrder = (order: readonly number[]): boolean => sameItems(order, range(order.length));

/** `vector` itself if no dimension moves. */
export function transposed(b: Builder, vector: Vector, permutation: readonly number[]): Vector {
  return isIdentityOrder(permutation) ? vector : b.create(Transpose, { vector, permutation });
}

/** Whether the positions in the first `count` dimensions can be listed, which those of a scalable one cannot. */
export const canUnroll = (type: VectorType, count = 1): boolean => !type.scalable.slice(0, count).includes(true);

/** `start` with the part at each position of its first `count` dimensions replaced, in row-major order. */
export function assemble(b: Builder, start: Vector, count: number, partAt: (at: readonly number[]) => Value): Vector {
  let result = start;
  forEachIndex(start.type.shape.slice(0, count), (at) => {
    result = insert(b, partAt(at), result, at);
  });
  return result;
}

/** `value` where there is no mask or it is on, and `otherwise` elsewhere. */
export function selectWhere(b: Builder, mask: Value | undefined, value: Value, otherwise: Value): Value {
  return mask ? b.create(Select, { condition: mask.as(boolLike), true_value: value, false_value: otherwise }) : value;
}

/** Builds one op, inside a `vector.mask` if there is a mask. Gives the outer of the two. */
export function masked(b: Builder, mask: Vector | undefined, build: (b: Builder) => { op: Operation }): Operation {
  if (!mask) return build(b).op;
  const maskRegion = b.region([], (inside) => inside.create(Yield, { operands: build(inside).op.results }));
  return b.createOp(Mask, { mask, maskRegion, results: typesOf(maskRegion.body.terminator.operands) }).op;
}

interface MaskableBody<S extends Slots, Match> {
  match(op: View<S>): Match | undefined | false;
  build(matched: Match, b: Builder, op: View<S>, mask: Vector | undefined): Results<S> | readonly Value[];
}

/** A rule for an op that a `vector.mask` may wrap. It builds outside that, and replaces both. */
export function maskableRule<S extends Slots, Match>(name: string, def: OpDef<S>, body: MaskableBody<S, Match>): Rule {
  return rule(name, def, {
    match: body.match,
    rewrite(matched, _, view) {
      const { op } = view;
      const built = body.build(matched, outsideMask(op).located(op.location), view, wrappingMask(op));
      ((isMasked(op) && op.parentOp) || op).replaceWith([built].flat() as Value[]);
    },
  });
}
