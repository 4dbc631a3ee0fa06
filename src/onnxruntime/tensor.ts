import { publicType } from "../builder/element-types.ts";
import { ELEMENT_TYPES } from "../frontends/onnx/format/element-types.ts";
import { arrayClassOf, type ElementArray, elementCount } from "../runtime/elements.ts";

const MLIR_TYPES = new Map([...ELEMENT_TYPES.values()].map((type) => [type.name, String(publicType(type))]));

/** The runtime's name for an ONNX type. */
export function mlirTypeOf(name: string): string {
  const type = MLIR_TYPES.get(name);
  if (!type) throw new TypeError(`'${name}' is not one of the tensor types ${[...MLIR_TYPES.keys()].join(", ")}`);
  return type;
}

export const onnxTypeOf = (type: string): string => [...MLIR_TYPES].find(([, each]) => each === type)?.[0] ?? type;

type Elements = ArrayBufferView | readonly (number | bigint | boolean)[];

function inferredType(data: Elements): string {
  if (!ArrayBuffer.isView(data)) {
    if (typeof data[0] === "boolean") return "bool";
    throw new TypeError("a tensor of plain numbers needs a type, such as 'float32'");
  }
  return data.constructor.name
    .replace(/Big|Clamped|Array/g, "")
    .toLowerCase()
    .replace("buffer", "uint8");
}

function storedElements(type: string, data: Elements): ElementArray {
  const arrayClass = arrayClassOf(mlirTypeOf(type));
  if (data instanceof arrayClass) return data;
  if (ArrayBuffer.isView(data)) {
    if (inferredType(data) !== type)
      throw new TypeError(`a ${type} tensor needs a ${arrayClass.name}, not a ${data.constructor.name}`);
    return new arrayClass(data.buffer as ArrayBuffer, data.byteOffset, data.byteLength / arrayClass.BYTES_PER_ELEMENT);
  }
  if (type.endsWith("float16")) throw new TypeError(`a ${type} tensor needs its elements' bits in a Uint16Array`);
  const elements = new arrayClass(data.length);
  for (const [i, element] of data.entries()) elements[i] = type.endsWith("int64") ? BigInt(element) : Number(element);
  return elements;
}

/** A tensor in JavaScript's memory, as onnxruntime-web has it. */
export class Tensor {
  /** ONNX's name for the element type, such as "float32" or "int64". */
  readonly type: string;
  readonly data: ElementArray;
  readonly dims: readonly number[];
  readonly location = "cpu";

  constructor(type: string, data: Elements, dims?: readonly number[]);
  constructor(data: Elements, dims?: readonly number[]);
  constructor(first: string | Elements, second?: Elements, third?: readonly number[]) {
    const [type, data = [], dims] =
      typeof first === "string" ? [first, second, third] : [inferredType(first), first, second as number[] | undefined];
    this.type = type;
    this.data = storedElements(type, data);
    this.dims = dims ?? [this.data.length];
    if (!this.dims.every((size) => Number.isInteger(size) && size >= 0) || elementCount(this.dims) !== this.size)
      throw new RangeError(`the dims [${this.dims.join(", ")}] do not fit ${this.size} elements`);
  }

  get size(): number {
    return this.data.length;
  }

  async getData(): Promise<ElementArray> {
    return this.data;
  }

  reshape(dims: readonly number[]): Tensor {
    return new Tensor(this.type, this.data, dims);
  }

  /** The garbage collector frees the elements, so there is nothing to do. */
  dispose(): void {}
}
