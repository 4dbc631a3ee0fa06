import { dataOfTensor, elementsOfData, tensorOfData } from "../../interpreter/tensors.ts";
import { type Data, poison, ShapedData } from "../../ir/data.ts";
import { product, required } from "../../ir/lists.ts";
import {
  DYNAMIC,
  elementOf,
  type FunctionType,
  isNumberType,
  MemRefType,
  TensorType,
  type Type,
  VectorType,
} from "../../ir/types.ts";
import type { TensorData } from "../../runtime/elements.ts";
import { type Observed, observed } from "../values/observe.ts";

// Each stage calls a function in its own way: scalars become tensors of rank 0, and planning makes a tensor a flat
// buffer followed by its dynamic sizes. Values cross over as the runtime's bytes, which every stage agrees on.

/** A vector crosses over as a tensor. */
const isDense = (type: Type): type is TensorType | VectorType =>
  type instanceof TensorType || type instanceof VectorType;

export function isPassable(type: Type): boolean {
  return isNumberType(isDense(type) ? type.element : type);
}

const shapeOf = (type: Type): readonly number[] => (isDense(type) ? type.shape : []);

/** `args` of the `original` signature, as the function of the signature `staged` takes them. */
export function stagedArguments(args: readonly Data[], original: FunctionType, staged: FunctionType): Data[] {
  const passed: Data[] = [];
  for (const [i, type] of original.inputs.entries()) {
    const [tensor, parameter] = [tensorOfData(args[i], type), staged.inputs[passed.length]];
    if (parameter instanceof MemRefType) {
      const sizes = tensor.shape.filter((_, dim) => shapeOf(type)[dim] === DYNAMIC);
      passed.push(dataOfTensor({ ...tensor, shape: [tensor.data.length] }, parameter), ...sizes.map(BigInt));
    } else passed.push(dataOfTensor(tensor, parameter));
  }
  return passed;
}

/** The bytes hold no poison, so `stored` says where it is. */
function resultOf(tensor: TensorData, type: Type, position: number, stored?: ShapedData): Observed {
  const { elements } = elementsOfData(dataOfTensor(tensor, type));
  const kept = Array.from(elements, (element, i) => (stored?.elements[i] === poison ? poison : element));
  return observed(`result #${position}`, type, isDense(type) ? new ShapedData(tensor.shape, kept) : kept[0]);
}

export function compiledResults(tensors: readonly TensorData[], original: FunctionType): Observed[] {
  return original.results.map((type, i) => resultOf(tensors[i], type, i));
}

/** What a stage's function returned, as results of the `original` signature. */
export function stagedResults(values: readonly Observed[], original: FunctionType): Observed[] {
  const pending = values.values();
  const take = (): Observed => required(pending.next().value, "result");
  return original.results.map((type, i) => {
    const { type: held, value } = take();
    const isFlat = held instanceof MemRefType;
    const sizes = shapeOf(type).map((size) => (isFlat && size === DYNAMIC ? Number(take().value) : size));
    if (!(value instanceof ShapedData)) return observed(`result #${i}`, type, poison);
    const shape = isFlat ? sizes : value.shape;
    // A buffer may be longer than the tensor that it holds.
    const stored = new ShapedData(
      shape,
      Array.from({ length: product(shape) }, (_, at) => value.elements[at] ?? poison),
    );
    return resultOf(tensorOfData(stored, elementOf(held)), type, i, stored);
  });
}
