import {
  asScalar,
  checkedShape,
  type Data,
  DYNAMIC,
  decodeNumbers,
  encodeNumbers,
  forEachIndex,
  IntegerType,
  i8,
  isNumberType,
  type Machine,
  MemRefData,
  MemRefType,
  NoSemantics,
  type NumberType,
  poison,
  type RankedType,
  range,
  rowMajorStrides,
  type Scalar,
  ShapedData,
  type Storage,
  sameItems,
  storageBytes,
  type Type,
  UndefinedBehavior,
  VectorType,
} from "../kit.ts";
import { hasIdentityLayout, layoutMap, layoutNumbers, type StridedLayout, stridesAndOffset } from "./layout.ts";

// How the interpreter holds buffers.

/** The sizes of `type` at run time, given its dynamic ones. */
export function runtimeShape({ shape }: RankedType, dynamicSizes: readonly bigint[]): number[] {
  let next = 0;
  return checkedShape(shape.map((size) => (size === DYNAMIC ? Number(dynamicSizes[next++]) : size)));
}

/** Picks the dynamic numbers of `layout` so that no two elements overlap. */
function packedLayout(layout: StridedLayout, shape: readonly number[]): StridedLayout {
  const strides = [...layout.strides];
  let span = 1;
  for (const [dim, stride] of strides.entries())
    if (stride !== DYNAMIC) span += Math.abs(stride) * Math.max(shape[dim] - 1, 0);
  for (let dim = shape.length - 1; dim >= 0; dim--)
    if (strides[dim] === DYNAMIC) [strides[dim], span] = [span, span * shape[dim]];
  return { strides, offset: layout.offset === DYNAMIC ? 0 : layout.offset };
}

function layoutAtSymbols(type: MemRefType, symbols: readonly bigint[]): StridedLayout {
  const positionOfUnit = (unitDim: number): number =>
    Number(layoutMap(type).evaluate([...type.shape.map((_, dim) => (dim === unitDim ? 1n : 0n)), ...symbols])?.[0]);
  const offset = positionOfUnit(-1);
  return { strides: range(type.rank).map((dim) => positionOfUnit(dim) - offset), offset };
}

/** A new buffer that has the layout of `type`. Where that is not strided, no op can tell it from the identity. */
export function allocateBuffer(type: Type, shape: readonly number[], symbols: readonly bigint[] = []): MemRefData {
  const layout = type instanceof MemRefType && type.layout && stridesAndOffset(type);
  if (!layout || shape.some((size) => size <= 0)) return MemRefData.allocate(shape);
  const { strides, offset } = symbols.length > 0 ? layoutAtSymbols(type, symbols) : packedLayout(layout, shape);
  const size = strides.reduce((end, stride, dim) => end + Math.max(stride, 0) * (shape[dim] - 1), offset + 1);
  return new MemRefData(MemRefData.allocate([size]).storage, offset, shape, strides);
}

/** Writes all of `source` to `target`. They may overlap. */
export function copyInto(target: MemRefData, source: MemRefData | ShapedData): MemRefData {
  if (!sameItems(source.shape, target.shape))
    throw new UndefinedBehavior(`copies shape [${source.shape.join(", ")}] to [${target.shape.join(", ")}]`);
  const elements: Data[] = [];
  forEachIndex(source.shape, (at) => elements.push(source instanceof MemRefData ? source.load(at) : source.at(at)));
  forEachIndex(target.shape, (at, position) => target.store(at, elements[position]));
  return target;
}

const stackStorage = new WeakSet<Storage>();

export function putOnStack(buffer: MemRefData): MemRefData {
  stackStorage.add(buffer.storage);
  return buffer;
}

/** The allocation that `storage` is, or is another reading of. */
export const wholeOf = (storage: Storage): Storage =>
  storage instanceof StorageView ? wholeOf(storage.base) : storage;

export const isOnStack = (data: Data): boolean => data instanceof MemRefData && stackStorage.has(wholeOf(data.storage));

export function freeBuffer(buffer: MemRefData): undefined {
  const { storage } = buffer;
  if (isOnStack(buffer)) throw new UndefinedBehavior("frees memory on the stack");
  if (storage.isFreed) throw new UndefinedBehavior("frees memory twice");
  storage.isFreed = true;
}

/** The identity layout promises this also of the strides that its type cannot state. */
const isRowMajor = ({ shape, strides }: MemRefData): boolean =>
  rowMajorStrides(shape).every((stride, dim) => shape[dim] === 1 || strides[dim] === stride);

/** `buffer`, which must have the strides and offset that `type` states. The interpreter checks the shape. */
export function conforming(buffer: MemRefData, type: Type): MemRefData {
  if (!(type instanceof MemRefType)) return buffer;
  const layout = type.rank === buffer.shape.length && stridesAndOffset(type);
  if (!layout || buffer.shape.includes(0)) return buffer;
  const actual = layoutNumbers(buffer);
  const isAsStated = layoutNumbers(layout).every((stated, i) => stated === DYNAMIC || stated === actual[i]);
  if (isAsStated && (!hasIdentityLayout(type) || isRowMajor(buffer))) return buffer;
  throw new UndefinedBehavior(
    `gives strides [${buffer.strides.join(", ")}] and offset ${buffer.offset} for the type '${type}'`,
  );
}

/** Another reading of some storage, from its byte `start` on. */
export class StorageView {
  constructor(
    readonly base: Storage,
    readonly baseElement: Type,
    readonly start: number,
  ) {}

  get isFreed(): boolean {
    return this.base.isFreed;
  }

  set isFreed(isFreed: boolean) {
    this.base.isFreed = isFreed;
  }
}

/** Elements of any type that are held, little-endian, in the storage of an `i8` buffer. */
class ByteView extends StorageView implements Storage {
  readonly size: number;
  private readonly scalar: NumberType;
  private readonly elementBytes: number;

  constructor(
    bytes: Storage,
    start: number,
    private readonly element: Type,
  ) {
    super(bytes, i8, start);
    const scalar = element instanceof VectorType ? element.element : element;
    if (!isNumberType(scalar)) throw new NoSemantics(`the interpreter cannot hold '${element}' as bytes`);
    this.scalar = scalar;
    this.elementBytes = storageBytes(scalar) * (element instanceof VectorType ? element.elementCount : 1);
    this.size = start < 0 ? 0 : Math.floor((bytes.size - start) / this.elementBytes);
  }

  private readScalar(first: number): Scalar {
    const bytes = new Uint8Array(storageBytes(this.scalar));
    for (let i = 0; i < bytes.length; i++) {
      const byte = this.base.read(first + i);
      if (byte === poison) return poison;
      bytes[i] = Number(byte);
    }
    const number = decodeNumbers(this.scalar, bytes)[0];
    // As in LLVM, the bits that fill up an `i1` or `i4` must be those that a store of it leaves.
    const hasPadding = this.scalar instanceof IntegerType && this.scalar.width < 8 * bytes.length;
    return !hasPadding || encodeNumbers(this.scalar, [number]).every((byte, i) => byte === bytes[i]) ? number : poison;
  }

  private writeScalar(first: number, scalar: Scalar): void {
    const bytes = scalar === poison ? undefined : encodeNumbers(this.scalar, [scalar]);
    for (let i = 0; i < storageBytes(this.scalar); i++)
      this.base.write(first + i, bytes ? SIGNED_BYTES[bytes[i]] : poison);
  }

  read(position: number): Data {
    const first = this.start + position * this.elementBytes;
    return this.element instanceof VectorType
      ? ShapedData.generate(this.element.shape, (_, lane) => this.readScalar(first + lane * storageBytes(this.scalar)))
      : this.readScalar(first);
  }

  write(position: number, element: Data): void {
    const first = this.start + position * this.elementBytes;
    const step = storageBytes(this.scalar);
    for (let lane = 0; lane * step < this.elementBytes; lane++)
      this.writeScalar(first + lane * step, element instanceof ShapedData ? element.elements[lane] : asScalar(element));
  }
}

const SIGNED_BYTES = range(256).map((byte) => BigInt.asIntN(8, BigInt(byte)));

/** The bytes of `buffer` from `byteShift` on, as a contiguous buffer of `element`. */
export function viewBytes(buffer: MemRefData, byteShift: number, element: Type, shape: readonly number[]): MemRefData {
  const storage = new ByteView(buffer.storage, buffer.offset + byteShift, element);
  return new MemRefData(storage, 0, shape, rowMajorStrides(shape));
}

/** An address is the number of an allocation, and then this many bits of offset. */
export const OFFSET_BITS = 40n;

/** The allocations of one run that have an address. Those are handed out when first asked for, so that each run sees the same ones. */
export class AddressSpace {
  private static readonly byRun = new WeakMap<Machine["state"], AddressSpace>();
  private readonly addresses = new Map<Storage, bigint>();
  /** The first has the number 1. */
  readonly allocations: { readonly storage: Storage; readonly element: Type }[] = [];

  static of({ state }: Machine): AddressSpace {
    const space = AddressSpace.byRun.get(state) ?? new AddressSpace();
    AddressSpace.byRun.set(state, space);
    return space;
  }

  /** The address of the allocation that `storage` is part of. */
  addressOfWhole(storage: Storage, element: Type): bigint {
    return (this.addressOf(storage, element) >> OFFSET_BITS) << OFFSET_BITS;
  }

  addressOf(storage: Storage, element: Type): bigint {
    if (storage instanceof StorageView)
      return this.addressOf(storage.base, storage.baseElement) + BigInt(storage.start);
    const address = this.addresses.get(storage) ?? BigInt(this.allocations.push({ storage, element })) << OFFSET_BITS;
    this.addresses.set(storage, address);
    return address;
  }
}
