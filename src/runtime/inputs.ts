import { arrayClassOf, type ElementArray, numberCount, spellTensorType, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import type { Parameter, Signature } from "./module-format.ts";
import { COUNT_LIMIT, SIZE_LIMIT } from "./size-limits.ts";
import { Tensor } from "./tensor.ts";

type Element = number | bigint | boolean;

/** Elements with a shape. The type is the function's own unless it is given. Plain arrays are converted. */
export interface PlainInput {
  readonly type?: string;
  readonly shape: readonly number[];
  readonly data: ElementArray | readonly Element[];
}

/** A lone number is a scalar, or a tensor of rank 0. */
export type ModelInput = Tensor | PlainInput | Element;
/** Inputs in order, or by name where the model names them. */
export type ModelInputs = readonly ModelInput[] | Readonly<Record<string, ModelInput>>;

const MAX_SIZE = SIZE_LIMIT - 1;

function convert(elements: readonly Element[], type: string, fail: (reason: string) => never): ElementArray {
  const data = new (arrayClassOf(type))(elements.length);
  if (data instanceof Float32Array || data instanceof Float64Array) {
    data.set(elements.map(Number));
    return data;
  }
  if (type.includes("f"))
    fail(`is of type ${type}, whose elements must be given as their bits in a ${data.constructor.name}`);
  const width = type === "index" ? 64 : Number(type.replace(/\D+/, ""));
  for (const [i, element] of elements.entries()) {
    const value = Number.isInteger(Number(element)) ? BigInt(element) : undefined;
    if (value === undefined || (value !== BigInt.asIntN(width, value) && value !== BigInt.asUintN(width, value)))
      fail(`holds ${element}, which is not a value of type ${type}`);
    data[i] = data.BYTES_PER_ELEMENT === 8 ? value : Number(value);
  }
  return data;
}

/** Signedness is a matter of reading, and `index` is stored as `i64`. */
const storedAs = (type: string): string => type.replace(/^[su]i/, "i").replace("index", "i64");

/** `input` as elements of `type` in a typed array. */
export function toTensorData(input: PlainInput | Element, type: string, fail: (reason: string) => never): TensorData {
  const { shape, data } = typeof input === "object" ? input : { shape: [], data: [input] };
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0 && size <= MAX_SIZE))
    fail(`needs a 'shape' of whole numbers from 0 to ${MAX_SIZE}`);
  if (shape.reduce((product, size) => product * Math.max(size, 1), 1) >= COUNT_LIMIT)
    fail(`has sizes that are too large together: [${shape.join(", ")}]`);
  const count = numberCount({ type, shape });
  if (data?.length !== count)
    fail(`has ${data?.length ?? "no"} elements, but its shape [${shape.join(", ")}] needs ${count}`);
  if (!ArrayBuffer.isView(data)) return { type, shape, data: convert(data, type, fail) };
  const { name } = arrayClassOf(type);
  const signless = (arrayName: string): string => arrayName.replace("Uint", "Int");
  if (data[Symbol.toStringTag] !== name && signless(data[Symbol.toStringTag]) !== signless(name))
    fail(`is of type ${type}, which needs a ${name} and not a ${data[Symbol.toStringTag]}`);
  // Any byte but 0 is true, and compiled code reads only the lowest bit.
  const hasOtherTruths = type === "i1" && (data as Uint8Array).some((byte) => byte !== 0 && byte !== 1);
  return {
    type,
    shape,
    data: hasOtherTruths ? Uint8Array.from(data as Uint8Array, (byte) => Number(byte !== 0)) : data,
  };
}

function checkInput(input: ModelInput, parameter: Parameter, label: string): Tensor | TensorData {
  const fail = (reason: string): never => {
    throw new RuntimeError(`${label} ${reason}`);
  };
  if (input === undefined || input === null) fail("is missing");
  const type = (typeof input === "object" && input.type) || parameter.type;
  const tensor = input instanceof Tensor ? input : toTensorData(input, type, fail);
  const fits =
    tensor.shape.length === parameter.shape.length &&
    parameter.shape.every((size, dim) => size === null || size === tensor.shape[dim]);
  return fits && (type === parameter.type || storedAs(type) === storedAs(parameter.type))
    ? tensor
    : fail(`must be ${spellTensorType(parameter)}, but is ${spellTensorType(tensor)}`);
}

function inOrder({ name, inputs: parameters }: Signature, named: Readonly<Record<string, ModelInput>>): ModelInput[] {
  const names = parameters.map((parameter) => parameter.name);
  const stray = Object.keys(named).find((key) => !names.includes(key));
  if (stray === undefined) return names.map((key) => named[key ?? ""]);
  const hint = names.includes(undefined)
    ? "its inputs have no names, so pass them as an array"
    : `its inputs are ${names.join(", ")}`;
  throw new RuntimeError(`'${name}' has no input named '${stray}': ${hint}`);
}

/** The inputs in order, each checked against the signature. */
export function checkInputs(signature: Signature, inputs: ModelInputs): (Tensor | TensorData)[] {
  const { name, inputs: parameters } = signature;
  const list: readonly ModelInput[] = Array.isArray(inputs)
    ? inputs
    : inOrder(signature, inputs as Record<string, ModelInput>);
  if (list.length !== parameters.length)
    throw new RuntimeError(
      `'${name}' takes ${parameters.length} input${parameters.length === 1 ? "" : "s"}, but got ${list.length}`,
    );
  return parameters.map((parameter, i) =>
    checkInput(list[i], parameter, `input ${parameter.name ? `'${parameter.name}'` : i} of '${name}'`),
  );
}
