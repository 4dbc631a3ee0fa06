import {
  type AffineMap,
  Block,
  type Builder,
  DYNAMIC,
  Operation,
  Region,
  TensorType,
  type Type,
  typesOf,
  Value,
} from "../kit.ts";
import { castTo } from "../tensor/ops.ts";
import { isTensor } from "./structured.ts";
import { verifyStructured } from "./verify-structured.ts";

// Giving a linalg op operands whose types know more sizes. Sizes that disagree are a fault only if the op runs, so they
// must not be written into types that the verifier would refuse.

/** `op` with other operands. Each result has the type of its init. */
export function withOperands(op: Operation, operands: readonly Value[], regions: readonly Region[]): Operation {
  const inits = op.ask("destinations") ?? [];
  const firstInit = op.def.spec.structured ? op.operandCount - inits.length : 1;
  const resultTypes = op.results.map((_, i) => operands[firstInit + i].type);
  return new Operation(op.def, op.location, operands, resultTypes, op.properties, op.attributes, regions);
}

/** Whether `op` would be valid with operands of these types. The IR is not touched. */
export function acceptsTypes(op: Operation, types: readonly Type[]): boolean {
  const standIns = types.map((type) => new Value(type, undefined, 0));
  const regions = op.regions.map(({ body }) => new Region(new Block(typesOf(body.arguments))));
  const probe = withOperands(op, standIns, regions);
  return !(op.def.spec.verify?.(op.def.view(probe)) || (op.def.spec.structured && verifyStructured(probe)));
}

/** `types`, where each dynamic size has the static size of another dimension that its loop indexes. */
export function withSharedSizes(maps: readonly AffineMap[], types: readonly Type[]): readonly Type[] {
  const loops = maps.map((map) => map.projectedDims);
  if (loops.includes(undefined)) return types;
  const extents = new Map<number | undefined, number>();
  for (const [i, type] of types.entries())
    if (type instanceof TensorType)
      for (const [dim, size] of type.shape.entries())
        if (size !== DYNAMIC && !extents.has(loops[i]?.[dim])) extents.set(loops[i]?.[dim], size);
  return types.map((type, i) =>
    type instanceof TensorType && !type.isStatic
      ? type.withShape(
          type.shape.map((size, dim) => (size === DYNAMIC ? (extents.get(loops[i]?.[dim]) ?? size) : size)),
        )
      : type,
  );
}

/** `types`, or else more static ones, that `op` accepts. Ops such as `transpose` need their shapes to be equal. */
export function acceptedTypes(op: Operation, types: readonly Type[]): readonly Type[] | undefined {
  if (acceptsTypes(op, types)) return types;
  const nest = op.ask("structured");
  const shared = nest && withSharedSizes(nest.indexingMaps, types);
  return shared && acceptsTypes(op, shared) ? shared : undefined;
}

function castIfTensor(b: Builder, value: Value, type: Type): Value {
  return isTensor(value) && type instanceof TensorType ? castTo(b, value, type) : value;
}

/** Replaces `op` with one that takes `operands` cast to `types`, and casts its results back. Gives the new op. */
export function retype(b: Builder, op: Operation, operands: readonly Value[], types: readonly Type[]): Operation {
  const cast = operands.map((operand, i) => castIfTensor(b, operand, types[i]));
  const retyped = b.insert(withOperands(op, cast, op.regions));
  op.replaceWith(retyped.results.map((result, i) => castIfTensor(b, result, op.resultAt(i).type)));
  return retyped;
}
