import * as arith from "../../dialects/arith/ops.ts";
import {
  type Attribute,
  Builder,
  Cloner,
  DenseElementsAttr,
  FunctionType,
  IntegerAttr,
  indexType,
  type Operation,
  ShapedType,
  type Type,
  TypeAttr,
  VectorType,
} from "../../dialects/kit.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { copyBeside, findReachable, withCallees } from "./functions.ts";

// The interpreter's vscale is 1. A program is run at another as a copy whose scalable dimensions are that much longer.

export function dependsOnVscale(fn: Operation): boolean {
  const isScalable = ({ type }: { type: Type }): boolean => type instanceof VectorType && type.isScalable;
  const uses = (op: Operation): boolean =>
    op.def === vector.VectorScale || op.operands.some(isScalable) || op.results.some(isScalable);
  return findReachable(fn, uses) !== undefined;
}

const factorOf = (type: Type, dim: number, vscale: number): number =>
  type instanceof VectorType && type.scalable[dim] ? vscale : 1;

export function scaledType(type: Type, vscale: number): Type {
  const scaled = (inner: Type): Type => scaledType(inner, vscale);
  if (type instanceof FunctionType) return FunctionType.get(type.inputs.map(scaled), type.results.map(scaled));
  if (type instanceof VectorType)
    return type.withShape(type.shape.map((size, dim) => size * factorOf(type, dim, vscale)));
  return type instanceof ShapedType ? type.withElement(scaled(type.element)) : type;
}

function scaledAttribute(attribute: Attribute | undefined, vscale: number): Attribute | undefined {
  if (attribute instanceof TypeAttr) return TypeAttr.get(scaledType(attribute.value, vscale));
  const isScalable =
    attribute instanceof DenseElementsAttr && attribute.type instanceof VectorType && attribute.type.isScalable;
  return isScalable
    ? DenseElementsAttr.get(scaledType(attribute.type, vscale) as VectorType, [attribute.stored[0]])
    : attribute;
}

/** Positions and sizes along scalable dimensions count in units of vscale. */
function scaleAttributes(op: Operation, vscale: number): void {
  for (const [name, attribute] of op.namedProperties) {
    const scaled = scaledAttribute(attribute, vscale);
    if (scaled && scaled !== attribute) op.setAttribute(name, scaled);
  }
  const along = (type: Type, sizes: readonly number[]): number[] =>
    sizes.map((size, dim) => size * factorOf(type, dim, vscale));
  const mask = vector.ConstantMask.match(op);
  if (mask) vector.ConstantMask.update(op, { mask_dim_sizes: along(mask.result.type, mask.mask_dim_sizes) });
  const slice = vector.ExtractStridedSlice.match(op);
  if (slice) vector.ExtractStridedSlice.update(op, { sizes: along(slice.source.type, slice.sizes) });
  const position = op.name.startsWith("vector.scalable.") && op.attribute("pos");
  if (position instanceof IntegerAttr) {
    const part = op.name.endsWith("insert") ? op.operand(0) : op.result;
    op.setAttribute("pos", IntegerAttr.get(position.type, position.value * BigInt(factorOf(part.type, 0, vscale))));
  }
}

/** `fn` as it is on a machine with this `vscale`. */
export function atVscale(fn: Operation, vscale: number): Operation {
  if (vscale === 1) return fn;
  const copy = copyBeside(fn, new Cloner(({ type }) => scaledType(type, vscale)));
  for (const each of withCallees(copy))
    each.walkPostOrder((op) => {
      if (op.def === vector.VectorScale) op.replaceWith([arith.constant(Builder.before(op), indexType, vscale)]);
      else scaleAttributes(op, vscale);
    });
  return copy;
}
