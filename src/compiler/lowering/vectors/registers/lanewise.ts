// Ops each of whose lanes is a constant, a lane of an operand, or a function of the operands' lanes in its place.
import * as arith from "../../../../dialects/arith/ops.ts";
import { UnrealizedConversionCast } from "../../../../dialects/builtin/ops.ts";
import {
  constantAttribute,
  DenseElementsAttr,
  elementOf,
  type Operation,
  range,
  required,
  TensorType,
  type Value,
  VectorType,
} from "../../../../dialects/kit.ts";
import * as tensor from "../../../../dialects/tensor/ops.ts";
import * as ub from "../../../../dialects/ub/ops.ts";
import * as vector from "../../../../dialects/vector/ops.ts";
import { indicesAt, laneCount, shapeOf } from "../../../../dialects/vector/shapes.ts";
import { all, compare, extract, select } from "../../../single-ops.ts";
import { cornerOf, laneOrigins, REARRANGEMENTS, startOf } from "../moves.ts";
import { applied, hasInstruction, type Source } from "./lanes.ts";
import type { Cookbook, Replacement, Site } from "./site.ts";

/** A vector whose lanes can only be made one at a time. */
const laneByLane = (laneAt: (position: number) => Value): Replacement => [
  (piece): Value | undefined => (piece.length === 1 ? laneAt(piece[0]) : undefined),
];

const everywhere = (scalar: Value): Replacement => laneByLane(() => scalar);

const constant: Cookbook = (op) => {
  const { type } = op.results[0] ?? {};
  if (op.def === ub.Poison) return ({ b }): Replacement => everywhere(arith.constant(b, elementOf(type), 0));
  const dense = op.def === arith.Constant && constantAttribute(op.result);
  if (!(dense instanceof DenseElementsAttr)) return undefined;
  return ({ b }): Replacement => {
    const laneAt = (position: number): Value =>
      b.create(arith.Constant, { value: required(dense.at(position), "number") });
    return dense.isSplat ? everywhere(laneAt(0)) : laneByLane(laneAt);
  };
};

const step: Cookbook = (op) =>
  op.def === vector.Step ? ({ b }): Replacement => laneByLane((position) => arith.indexValue(b, position)) : undefined;

const cornerMask: Cookbook = (op) => {
  const sizes = cornerOf(op);
  if (!sizes) return undefined;
  return ({ b }): Replacement =>
    laneByLane((position) => {
      const at = indicesAt(shapeOf(op.result.type), position);
      return all(b, ...sizes.map((size, dim) => compare(b, "sgt", size, at[dim] ?? 0)));
    });
};

const MOVES = [...REARRANGEMENTS, vector.Broadcast, vector.ShapeCast, vector.FromElements, vector.ToElements];

const hasFixedPosition = (op: Operation): boolean =>
  (vector.Extract.match(op) ?? vector.Insert.match(op))?.dynamic_position.length === 0;

function moved({ lanesOf }: Site, op: Operation): Source[] {
  const places = op.operands.flatMap((value) => range(laneCount(value.type)).map((lane) => ({ value, lane })));
  return laneOrigins(op).map((origins) => (piece): Value | undefined => {
    const wanted = piece.map((position) => places[origins[position]]);
    const [{ value }] = wanted;
    return wanted.every((place) => place.value === value)
      ? lanesOf(value).at(wanted.map(({ lane }) => lane))
      : undefined;
  });
}

const move: Cookbook = (op) =>
  MOVES.includes(op.def) || hasFixedPosition(op) ? (site): Replacement => moved(site, op) : undefined;

/** At a position that is not known, each part is chosen or not. That is slower than memory for a longer vector. */
const MAX_CHOSEN_LANES = 64;

const chosen: Cookbook = (op) => {
  const view = vector.Extract.match(op) ?? vector.Insert.match(op);
  if (!view) return undefined;
  const isInsertion = op.def === vector.Insert;
  const whole = op.operand(isInsertion ? 1 : 0) as vector.Vector;
  const part = isInsertion ? op.operand(0) : op.result;
  const size = laneCount(part.type);
  if (whole.type.elementCount > MAX_CHOSEN_LANES) return undefined;
  return ({ b, lanesOf }): Replacement => {
    const start = startOf(b, whole.type, vector.positionOf(view));
    const ifChosen = (lane: number, value: Value, other: Value): Value =>
      select(b, compare(b, "eq", start, lane - (lane % size)), value, other);
    const laneAt = (lane: number): Value => lanesOf(whole).at([lane]);
    if (isInsertion) return laneByLane((lane) => ifChosen(lane, lanesOf(part).at([lane % size]), laneAt(lane)));
    return laneByLane((first) =>
      range(whole.type.elementCount / size)
        .map((i) => first + i * size)
        .reduce((other, lane) => ifChosen(lane, laneAt(lane), other), laneAt(first)),
    );
  };
};

function computed({ b, registers, lanesOf }: Site, op: Operation): Source[] {
  const isVectorized = hasInstruction(registers, op);
  return op.results.map((_, i) => (piece): Value | undefined => {
    if (piece.length > 1 && !isVectorized) return undefined;
    const operands = op.operands.map((value) =>
      lanesOf(value).at(value.type instanceof VectorType ? piece : piece.map(() => 0)),
    );
    return applied(b, op, operands, piece)[i];
  });
}

const elementwise: Cookbook = (op) =>
  op.def === arith.Select || (op.def.spec.evaluateElement && op.def !== vector.FMA)
    ? (site): Replacement => computed(site, op)
    : undefined;

/** The ops that have no recipe compute on tensors. These casts lead there and back. */
const cast: Cookbook = (op) => {
  if (op.def !== UnrealizedConversionCast || op.operandCount !== 1 || op.resultCount !== 1) return undefined;
  const source = op.operand(0);
  const { type } = op.result;
  if (source.type instanceof TensorType && type instanceof VectorType)
    return ({ b }): Replacement => laneByLane((position) => extract(b, source, indicesAt(type.shape, position)));
  if (!(source.type instanceof VectorType && type instanceof TensorType)) return undefined;
  return ({ b, lanesOf }): Replacement => {
    const elements = range(type.elementCount).map((lane) => lanesOf(source).at([lane]));
    return [b.create(tensor.FromElements, { elements, result: type })];
  };
};

export const LANEWISE: readonly Cookbook[] = [constant, step, cornerMask, move, chosen, elementwise, cast];
