import { BOOL, type ElementType } from "../../../builder/element-types.ts";
import { concerning, refuse } from "../../../builder/refusal.ts";
import {
  DenseElementsAttr,
  encodeNumbers,
  IntegerType,
  product,
  storageBytes,
  TensorType,
} from "../../../dialects/kit.ts";
import { elementTypeOf } from "./element-types.ts";
import { type ExternalData, type GraphProto, refuseLfsPointer, type TensorProto } from "./model.ts";

/** Gives the bytes of a file that a model names, by its path from the model's folder, or nothing if there is none. */
export type ExternalDataReader = (path: string) => Uint8Array | undefined | Promise<Uint8Array | undefined>;
export type ExternalFiles = ReadonlyMap<string, Uint8Array>;

const isExternal = (data: TensorProto["data"]): data is ExternalData => "location" in data;

function staysInFolder(path: string): boolean {
  return path !== "" && !/^[/\\]|[:\0]/.test(path) && !path.split(/[/\\]/).includes("..");
}

/** Reads, once each, the files that hold the weights of `graphs`. */
export async function readExternalFiles(
  graphs: readonly GraphProto[],
  read?: ExternalDataReader,
): Promise<ExternalFiles> {
  const tensors = graphs.flatMap(({ initializers, nodes }) => [
    ...initializers,
    ...nodes.flatMap(({ attributes }) => [...attributes.values()].flatMap(({ tensor }) => tensor ?? [])),
  ]);
  const parts = tensors.flatMap(({ data, sparse }) => (sparse ? [data, sparse.indices.data] : [data]));
  const files = new Map<string, Uint8Array>();
  for (const path of new Set(parts.flatMap((data) => (isExternal(data) ? data.location : [])))) {
    if (!staysInFolder(path)) refuse(`the external data '${path}' is outside the model's folder`);
    const hint = read ? "it belongs beside the model" : "give it with the option 'externalData'";
    const bytes = (await read?.(path)) ?? refuse(`the external data '${path}' is missing: ${hint}`);
    concerning(`the external data '${path}'`, () => refuseLfsPointer(bytes));
    files.set(path, bytes);
  }
  return files;
}

/** One element a byte, from bytes that hold several, the first in the lowest bits. */
function unpacked(packed: Uint8Array, width: number, count: number): Uint8Array {
  const [bytes, mask] = [new Uint8Array(count), (1 << width) - 1];
  for (let from = 0, to = 0; to < count; from++)
    for (let shift = 0; shift < 8 && to < count; shift += width) bytes[to++] = (packed[from] >> shift) & mask;
  return bytes;
}

function bytesOf(
  data: TensorProto["data"],
  { kind, mlir }: ElementType,
  size: number,
  files: ExternalFiles,
): Uint8Array {
  if (data instanceof Uint8Array) return data;
  if (!isExternal(data)) {
    // Lists hold narrow floats as their bits, and narrow integers as packed bytes.
    if (mlir.width <= 8) return Uint8Array.from(data, Number);
    const isFloatList = kind === "float" && mlir.width >= 32;
    if (!isFloatList && !data.every((number) => Number.isInteger(Number(number))))
      refuse("its data is not of its type");
    return encodeNumbers(isFloatList ? mlir : IntegerType.get(mlir.width), data);
  }
  const { location, offset, length = size } = data;
  const file = files.get(location) ?? refuse(`the external data '${location}' is missing`);
  if (!(offset >= 0 && length >= 0)) refuse(`its offset or length in '${location}' is not valid`);
  if (offset + length > file.length)
    refuse(`the external data '${location}' is truncated: it has ${file.length} bytes, but needs ${offset + length}`);
  return file.subarray(offset, offset + length);
}

function checkShape(shape: readonly number[]): void {
  if (shape.some((size) => size < 0)) refuse(`its shape [${shape.join(", ")}] has a negative size`);
}

const MAX_DENSE_BYTES = 2 ** 31;

/** `indices` has a position, or else a row of coordinates, for each of `values`. */
function densified(
  element: ElementType["mlir"],
  values: DenseElementsAttr,
  indices: DenseElementsAttr,
  shape: readonly number[],
): DenseElementsAttr {
  checkShape(shape);
  const width = storageBytes(element);
  if (product(shape) * width > MAX_DENSE_BYTES) refuse(`it is sparse, and would take over ${MAX_DENSE_BYTES} bytes`);
  const sizes = indices.type.shape.length === 2 ? shape : [product(shape)];
  const count = product(values.type.shape);
  if (product(indices.type.shape) !== count * sizes.length) refuse("its indices and its values differ in number");
  const bytes = new Uint8Array(product(shape) * width);
  for (let i = 0; i < count; i++) {
    const position = sizes.reduce((before, size, dim) => {
      const index = Number(indices.part(i * sizes.length + dim).value);
      return index >= 0 && index < size ? before * size + index : refuse(`its index ${index} is out of range`);
    }, 0);
    const from = values.isSplat ? 0 : i * width;
    bytes.set(values.bytes.subarray(from, from + width), position * width);
  }
  return DenseElementsAttr.fromBytes(TensorType.get(shape, element), bytes);
}

/** The elements of a tensor. Raw and external data of whole bytes are not copied. */
export function elementsOf(tensor: TensorProto, files: ExternalFiles): DenseElementsAttr {
  const { sparse } = tensor;
  const stored = storedElementsOf(tensor, files);
  return sparse
    ? densified(elementTypeOf(tensor.typeCode).mlir, stored, storedElementsOf(sparse.indices, files), sparse.shape)
    : stored;
}

function storedElementsOf({ typeCode, shape, data }: TensorProto, files: ExternalFiles): DenseElementsAttr {
  const type = elementTypeOf(typeCode);
  checkShape(shape);
  const [count, width] = [product(shape), type === BOOL ? 8 : type.mlir.width];
  const size = Math.ceil((count * width) / 8);
  const stored = bytesOf(data, type, size, files);
  if (stored.length !== size)
    refuse(`it has ${stored.length} bytes of data, but ${type.name}[${shape.join(", ")}] takes ${size}`);
  const bytes = width < 8 ? unpacked(stored, width, count) : type === BOOL ? stored.map(Math.sign) : stored;
  return DenseElementsAttr.fromBytes(TensorType.get(shape, type.mlir), bytes);
}
