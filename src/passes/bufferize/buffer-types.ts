import {
  type Attribute,
  DYNAMIC,
  MemRefType,
  type Operation,
  plainError,
  postOrder,
  RankedType,
  required,
  type ShapedType,
  StridedLayoutAttr,
  TensorType,
  type Type,
  targetsOf,
  UnrankedMemRefType,
  type Value,
} from "../../dialects/kit.ts";
import type { BufferType } from "../../dialects/memref/ops.ts";
import type { Facts } from "./analysis/facts.ts";
import { UNKNOWN } from "./ops/all.ts";
import type { Options } from "./options.ts";
import { entryOf, isTensor, ownerOf, refuseIf } from "./tensors.ts";

/** The buffer for a tensor of `type`, contiguous unless a layout is given. */
export function bufferFor(type: Type, memorySpace?: Attribute, layout?: Attribute): BufferType {
  return type instanceof RankedType
    ? MemRefType.get(type.shape, type.element, layout, memorySpace)
    : UnrankedMemRefType.get((type as ShapedType).element, memorySpace);
}

/** The type that any strided buffer for a tensor of `type` can be cast to. */
export function anyBufferFor(type: Type, memorySpace?: Attribute): BufferType {
  const strides = type instanceof RankedType ? type.shape.map(() => DYNAMIC) : [];
  return bufferFor(type, memorySpace, StridedLayoutAttr.get(strides, DYNAMIC));
}

/** The memory space of a tensor's buffer, where no other buffer decides it. */
export function defaultSpaceFor(type: Type, options: Options): Attribute | undefined {
  return options["use-encoding-for-memory-space"] && type instanceof TensorType ? type.encoding : undefined;
}

export function unknownBufferFor(type: Type, options: Options): BufferType {
  const build = options["unknown-type-conversion"] === "identity-layout-map" ? bufferFor : anyBufferFor;
  return build(type, defaultSpaceFor(type, options));
}

/** The buffer type of each tensor. Where control flow brings different layouts together, the layout is dynamic. */
export class BufferTypes {
  private readonly types = new Map<Value, BufferType>();
  private readonly incoming = new Map<Value, Value[]>();
  private readonly widened = new Set<Value>();
  private hasChanged = false;

  constructor(
    private readonly facts: Facts,
    readonly options: Options,
    /** For each copy, the tensor whose memory space it keeps. */
    private readonly originals: ReadonlyMap<Value, Value>,
    roots: readonly Operation[],
  ) {
    const flow = (source: Value, target: Value): void => {
      if (isTensor(source)) entryOf(this.incoming, target, () => []).push(source);
    };
    for (const op of facts.ops) {
      for (const { sources, targets } of op.ask("regionFlow") ?? [])
        for (const [i, { value }] of sources.entries()) flow(value, targets[i]);
      for (const { block, args } of targetsOf(op))
        for (const [i, value] of args.entries()) flow(value, block.arguments[i]);
    }
    do {
      this.hasChanged = false;
      for (const root of roots) this.visit(root);
    } while (this.hasChanged);
  }

  of(tensor: Value): BufferType {
    return this.types.get(tensor) ?? unknownBufferFor(tensor.type, this.options);
  }

  /** A contiguous buffer for a tensor that derives from no other. */
  fresh(value: Value): BufferType {
    const owner = required(ownerOf(value), "owner");
    const isRefused = this.options["must-infer-memory-space"] && value.isUsed;
    refuseIf(owner, isRefused && plainError(owner, "could not infer memory space"));
    return bufferFor(value.type, defaultSpaceFor(value.type, this.options));
  }

  /** The type that holds the buffers of all `sources`. Those further on, behind a back edge, count from the next sweep. */
  private joined(value: Value, sources: readonly Value[]): BufferType {
    const known = sources.flatMap((source) => this.types.get(source) ?? []);
    const [first = anyBufferFor(value.type)] = known;
    const owner = required(ownerOf(value), "owner");
    const isMixed = known.some(({ memorySpace }) => memorySpace !== first.memorySpace);
    refuseIf(owner, isMixed && plainError(owner, "inconsistent memory spaces of the tensors that flow together here"));
    if (known.some((type) => type !== first)) this.widened.add(value);
    return this.widened.has(value) ? anyBufferFor(value.type, first.memorySpace) : first;
  }

  private infer(value: Value): BufferType {
    const model = this.facts.modelOf(ownerOf(value));
    if (model === UNKNOWN) return unknownBufferFor(value.type, this.options);
    const original = this.originals.get(value);
    if (original) return bufferFor(value.type, this.of(original).memorySpace);
    const stated = model.bufferType?.(value, this);
    if (stated) return stated;
    const sources = this.incoming.get(value) ?? this.facts.sourcesOf(value).map((use) => use.value);
    return sources.length > 0 ? this.joined(value, sources) : this.fresh(value);
  }

  private update(values: readonly Value[]): void {
    for (const value of values.filter(isTensor)) {
      const type = this.infer(value);
      this.hasChanged ||= type !== this.types.get(value);
      this.types.set(value, type);
    }
  }

  private visit(op: Operation): void {
    for (const region of op.regions)
      for (const block of region.entry === region.last
        ? region.blocks
        : new Set([...postOrder(region).reverse(), ...region.blocks])) {
        this.update(block.arguments);
        for (const inner of block.ops) this.visit(inner);
      }
    this.update(op.results);
  }
}
