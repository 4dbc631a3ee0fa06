import {
  type Data,
  i8,
  type Machine,
  type Operation,
  poison,
  type Storage,
  type Type,
  UndefinedBehavior,
} from "../kit.ts";
import { AddressSpace, OFFSET_BITS, StorageView } from "../memref/memory.ts";
import { type Bytes, type Lifetime, RawBytes } from "./bytes.ts";
import { layoutOf } from "./layout.ts";
import { loweredType, lowerValue, raiseValue } from "./lowered.ts";

/** The storage of a memref, as the bytes that it would be once lowered. */
class ElementBytes implements Bytes {
  readonly size: number;
  private readonly lowered: Type;
  private readonly step: number;

  constructor(
    private readonly storage: Storage,
    private readonly element: Type,
    private readonly memory: Memory,
  ) {
    this.lowered = loweredType(element);
    this.step = layoutOf(this.lowered).size;
    this.size = storage.size * this.step;
  }

  private elementAt(position: number): Data {
    return lowerValue(this.storage.read(position), this.element, this.lowered, this.memory);
  }

  private setElement(position: number, data: Data): void {
    this.storage.write(position, raiseValue(data, this.lowered, this.element, this.memory));
  }

  /** A copy of the elements that an access touches. */
  private window(offset: number, size: number): RawBytes {
    const first = Math.floor(offset / this.step);
    const count = Math.ceil((offset + size) / this.step) - first;
    const bytes = new RawBytes(count * this.step);
    for (let i = 0; i < count; i++) bytes.store(i * this.step, this.lowered, this.elementAt(first + i));
    return bytes;
  }

  load(offset: number, type: Type): Data {
    if (type === this.lowered && offset % this.step === 0) return this.elementAt(offset / this.step);
    return this.window(offset, layoutOf(type).storedSize).load(offset % this.step, type);
  }

  store(offset: number, type: Type, data: Data): void {
    if (type === this.lowered && offset % this.step === 0) {
      this.setElement(offset / this.step, data);
      return;
    }
    const bytes = new RawBytes(layoutOf(type).storedSize);
    bytes.store(0, type, data);
    this.overwrite(offset, bytes);
  }

  slice(offset: number, size: number): RawBytes {
    return this.window(offset, size).slice(offset % this.step, size);
  }

  overwrite(offset: number, source: RawBytes): void {
    const bytes = this.window(offset, source.size);
    const first = Math.floor(offset / this.step);
    bytes.overwrite(offset % this.step, source);
    for (let at = 0; at < bytes.size; at += this.step)
      this.setElement(first + at / this.step, bytes.load(at, this.lowered));
  }
}

/** Any memory, as the storage of a memref. */
class ElementView extends StorageView implements Storage {
  readonly size: number;
  private readonly lowered: Type;
  private readonly step: number;

  constructor(
    private readonly place: Place,
    private readonly element: Type,
    private readonly memory: Memory,
  ) {
    super(place.storage, place.element, place.offset);
    this.lowered = loweredType(element);
    this.step = layoutOf(this.lowered).size;
    this.size = Math.floor((place.bytes.size - place.offset) / this.step);
  }

  read(position: number): Data {
    const data = this.place.bytes.load(this.start + position * this.step, this.lowered);
    return raiseValue(data, this.lowered, this.element, this.memory);
  }

  write(position: number, element: Data): void {
    const data = lowerValue(element, this.element, this.lowered, this.memory);
    this.place.bytes.store(this.start + position * this.step, this.lowered, data);
  }
}

/** Where an address points. */
interface Place {
  readonly storage: Storage;
  readonly element: Type;
  readonly bytes: Bytes;
  readonly offset: number;
}

const OFFSET_MASK = (1n << OFFSET_BITS) - 1n;

/** The memory of one run, by address. It holds the memrefs of that run too, so a program may be lowered in part. */
export class Memory {
  private static readonly byRun = new WeakMap<Machine["state"], Memory>();
  /** The addresses of globals and functions. */
  readonly symbols = new Map<Operation, bigint>();
  private readonly stack: RawBytes[] = [];
  private readonly bytesOfMemRefs = new Map<Storage, Bytes>();

  private constructor(readonly addresses: AddressSpace) {}

  static of(machine: Machine): Memory {
    let memory = Memory.byRun.get(machine.state);
    if (!memory) {
      memory = new Memory(AddressSpace.of(machine));
      Memory.byRun.set(machine.state, memory);
    }
    return memory;
  }

  allocate(size: number, lifetime: Lifetime): bigint {
    const bytes = new RawBytes(size, lifetime);
    if (lifetime === "stack") this.stack.push(bytes);
    return this.addresses.addressOf(bytes, i8);
  }

  free(address: bigint): undefined {
    if (address === 0n) return;
    const { storage, offset } = this.placeOf(address, 0);
    if (offset !== 0 || (storage instanceof RawBytes && storage.lifetime !== "heap"))
      throw new UndefinedBehavior("frees what was not allocated");
    storage.isFreed = true;
  }

  /** Runs a function, whose stack is freed when it returns. */
  withFrame<T>(run: () => T): T {
    const height = this.stack.length;
    try {
      return run();
    } finally {
      this.popStack(height);
    }
  }

  restoreStack(mark: bigint): undefined {
    const height = this.stack.lastIndexOf(this.placeOf(mark, 0).storage as RawBytes);
    if (height < 0) throw new UndefinedBehavior("restores what is not on the stack");
    this.popStack(height + 1);
  }

  private popStack(height: number): void {
    for (const bytes of this.stack.splice(height)) bytes.isFreed = true;
  }

  symbolAt(address: bigint): Operation | undefined {
    return [...this.symbols].find(([, at]) => at === address)?.[0];
  }

  /** What the allocation at `address` holds, if anything tells. */
  typeStoredAt(address: Data): Type | undefined {
    const place = typeof address === "bigint" ? this.locate(address) : undefined;
    return place?.storage instanceof RawBytes ? place.storage.storedType : place?.element;
  }

  private locate(address: bigint): Place | undefined {
    const allocation = this.addresses.allocations[Number(address >> OFFSET_BITS) - 1];
    if (!allocation) return undefined;
    const { storage, element } = allocation;
    const offset = Number(address & OFFSET_MASK);
    if (storage instanceof RawBytes) return { storage, element, bytes: storage, offset };
    const bytes = this.bytesOfMemRefs.get(storage) ?? new ElementBytes(storage, element, this);
    this.bytesOfMemRefs.set(storage, bytes);
    return { storage, element, bytes, offset };
  }

  private placeOf(address: bigint, size: number): Place {
    const place = this.locate(address);
    if (address === 0n) throw new UndefinedBehavior("access through a null pointer");
    if (place?.storage.isFreed) throw new UndefinedBehavior("access to freed memory");
    if (!place || place.offset + size > place.bytes.size) throw new UndefinedBehavior("access outside the allocation");
    return place;
  }

  load(address: bigint, type: Type): Data {
    const { bytes, offset } = this.placeOf(address, layoutOf(type).storedSize);
    return bytes.load(offset, type);
  }

  store(address: bigint, type: Type, data: Data): undefined {
    const { bytes, offset } = this.placeOf(address, layoutOf(type).storedSize);
    bytes.store(offset, type, data);
  }

  private overwrite(address: bigint, source: RawBytes): undefined {
    const { bytes, offset } = this.placeOf(address, source.size);
    bytes.overwrite(offset, source);
  }

  copy(to: bigint, from: bigint, size: number): undefined {
    if (size === 0) return;
    const { bytes, offset } = this.placeOf(from, size);
    this.overwrite(to, bytes.slice(offset, size));
  }

  fill(address: bigint, byte: bigint, size: number): undefined {
    if (size > 0) this.overwrite(address, new RawBytes(size).fill(Number(byte)));
  }

  /** The memory from `address` on, as the storage of a memref. An address of nothing has no elements. */
  storageAt(address: bigint | typeof poison, element: Type): Storage {
    const place = address === poison ? undefined : this.locate(address);
    if (!place) return new RawBytes(0);
    return place.element === element && place.offset === 0 ? place.storage : new ElementView(place, element, this);
  }
}
