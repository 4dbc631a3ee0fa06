// A lowered function as the entry of a program. Its type no longer says what its buffers hold, so that is worked out.
import {
  ComplexType,
  type Data,
  DialectType,
  DYNAMIC,
  elementOf,
  FloatType,
  IntegerType,
  i8,
  type Machine,
  MemRefType,
  type Operation,
  type TensorType,
  type Type,
  VectorType,
} from "../kit.ts";
import { raiseValue } from "./lowered.ts";
import { Memory } from "./memory.ts";
import { GEP } from "./memory-ops.ts";
import { ArrayType, descriptorType, PointerType, StructType } from "./types.ts";
import { membersOf } from "./values.ts";

/** The builtin types as which `given` tensors fit the lowered `parameters`: buffers where those are pointers. */
export function inputTypesFor(parameters: readonly Type[], given: readonly TensorType[]): Type[] {
  const hasDescriptors = parameters.length > given.length;
  let next = 0;
  return given.map(({ shape, element }) => {
    const parameter = parameters[next++];
    if (!(parameter instanceof PointerType)) return shape.length > 0 ? VectorType.get(shape, element) : element;
    if (hasDescriptors) next += 2 + 2 * shape.length;
    return MemRefType.get(shape, element);
  });
}

function rankOf(type: Type): number | undefined {
  const [pointer, , index, sizes] = type instanceof StructType ? type.members : [];
  const rank = sizes instanceof ArrayType ? sizes.length : 0;
  const isDescriptor = pointer instanceof PointerType && index instanceof IntegerType;
  return isDescriptor && type === descriptorType(rank, pointer, index) ? rank : undefined;
}

/** The number that lowering made `type` of, or that its arrays and vectors hold. */
function numberIn(type: Type): Type {
  if (type instanceof ArrayType) return numberIn(type.element);
  const [real, ...rest] = type instanceof StructType ? type.members : [];
  const isComplex = real instanceof FloatType && rest.length === 1 && rest[0] === real;
  return isComplex ? ComplexType.get(real) : elementOf(type);
}

const shapeOf = (type: Type): readonly number[] =>
  type instanceof ArrayType ? [type.length, ...shapeOf(type.element)] : type instanceof VectorType ? type.shape : [];

/** A guess at what the buffers of `fn` hold, for one in which nothing is stored. */
function likelyElement(fn: Operation): Type {
  let element: Type = i8;
  fn.walk((op) => {
    const pointee = GEP.match(op)?.elem_type;
    if (pointee && !(numberIn(pointee) instanceof DialectType)) element = numberIn(pointee);
  });
  return element;
}

/** Several results are packed into a struct. */
const resultsPackedIn = (type: Type): readonly Type[] =>
  type instanceof StructType && rankOf(type) === undefined ? type.members : [type];

function builtinType(lowered: Type, element: () => Type): Type {
  const rank = rankOf(lowered);
  if (rank !== undefined) return MemRefType.get(new Array(rank).fill(DYNAMIC), element());
  return shapeOf(lowered).length > 0 ? VectorType.get(shapeOf(lowered), numberIn(lowered)) : numberIn(lowered);
}

/** The results of `fn`, which returns `lowered`, as far as they can be told without running it. */
export const likelyResultTypes = (fn: Operation, lowered: Type): Type[] =>
  resultsPackedIn(lowered).map((type) => builtinType(type, () => likelyElement(fn)));

/** The results in what `fn` returned. A buffer holds what was last stored in it. */
export function resultsIn(
  fn: Operation,
  returned: Data,
  lowered: Type,
  machine: Machine,
): { data: Data; type: Type }[] {
  const memory = Memory.of(machine);
  const types = resultsPackedIn(lowered);
  const values: readonly Data[] = types[0] === lowered ? [returned] : membersOf(returned, lowered as StructType);
  return values.map((value, i) => {
    const type = builtinType(types[i], () => {
      const stored = memory.typeStoredAt(membersOf(value, types[i] as StructType)[1]);
      return stored ? numberIn(stored) : likelyElement(fn);
    });
    return { data: raiseValue(value, types[i], type, memory), type };
  });
}
