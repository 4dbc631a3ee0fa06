import * as func from "../../dialects/func/ops.ts";
import {
  attributeOfData,
  type Data,
  DenseElementsAttr,
  DictionaryAttr,
  DYNAMIC,
  dataOfAttribute,
  elementOf,
  FloatType,
  NoSemantics,
  type NumberType,
  normalizer,
  type Operation,
  RankedType,
  ShapedData,
  ShapedType,
  TensorType,
  type Type,
} from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { copyOf } from "../reduce/search.ts";
import { entryPointsOf } from "../values/compare.ts";
import { signatureOf } from "../values/observe.ts";
import { valueHolding, valueOfType } from "../values/shapes.ts";

/** A module with one public function. */
export interface Program {
  /** Its place in the run, which decides how it is tested. */
  readonly number: number;
  readonly module: Operation;
  /** Arguments on which the function is likely to be well defined, if any can be made. */
  readonly inputs: readonly Data[] | undefined;
}

export const mainOf = (module: Operation): Operation | undefined => entryPointsOf(module)[0]?.[1];

const INPUT = "fuzz.input";

/** A copy of the module in which each argument carries its input, so that the two stay together while it is reduced. */
export function withInputsAttached(module: Operation, inputs: readonly Data[] = []): Operation {
  const copy = copyOf(module);
  const fn = mainOf(copy);
  const arg_attrs = fn?.regions[0].body.arguments.map(({ type }, i) => {
    const data = elementsOfData(inputs[i]);
    return DictionaryAttr.empty.with(INPUT, attributeOfData(data, TensorType.get(data.shape, elementOf(type))));
  });
  if (fn) func.Func.update(fn, { arg_attrs });
  return copy;
}

/** As near to `given` as `type` allows, which may have shrunk. Without it, the elements count up from 1. */
function inputFor(type: Type, given: ShapedData | undefined): Data {
  let next = 0;
  const number = (element: NumberType): number | bigint => {
    const count = ++next;
    const value = given?.elements[(count - 1) % given.elements.length];
    return normalizer(element)(value ?? (element instanceof FloatType ? count : BigInt(count))) as number | bigint;
  };
  if (!given || !(type instanceof ShapedType)) return valueOfType(type, { number, size: () => 2, padding: () => 0 });
  const stated = type instanceof RankedType ? type.shape : given.shape;
  const shape = stated.map((size, dim) => (size === DYNAMIC ? (given.shape[dim] ?? 1) : size));
  return valueHolding(
    type,
    ShapedData.generate(shape, () => number(type.element as NumberType)),
  );
}

/** The inverse of `withInputsAttached`. It changes `module`. */
export function withInputsDetached(number: number, module: Operation): Program {
  const fn = mainOf(module);
  const attached = func.Func.match(fn)?.arg_attrs;
  fn?.setAttribute("arg_attrs", undefined);
  try {
    const inputs = (fn && signatureOf(fn))?.inputs.map((type, i) => {
      const input = attached?.[i]?.get(INPUT);
      const fits = input instanceof DenseElementsAttr && input.type.element === elementOf(type);
      return inputFor(type, fits ? elementsOfData(dataOfAttribute(input)) : undefined);
    });
    return { number, module, inputs };
  } catch (error) {
    if (!(error instanceof NoSemantics)) throw error;
    return { number, module, inputs: undefined };
  }
}
