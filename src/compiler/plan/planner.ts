import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  anyVector,
  Block,
  type Builder,
  bool,
  constantInt,
  type DenseElementsAttr,
  DYNAMIC,
  type IndexType,
  index,
  indexType,
  MemRefType,
  Operation,
  Region,
  rankedMemRef,
  required,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { isTensor, lastUseOf, viewedTensor } from "./liveness.ts";
import { asStored, bufferOf, fromStorage, storageOf, toStorage } from "./storage.ts";

type Index = Value<IndexType>;
type Memory = Value<MemRefType>;

/** Memory that a block must free or hand on. What a function borrows, such as its arguments, has none. */
interface Ownership {
  readonly root: Value;
  lastUse: ReturnType<typeof lastUseOf>;
  isHandedOn: boolean;
}

interface Buffer {
  readonly memory: Memory;
  readonly sizes: readonly Index[];
  readonly ownership?: Ownership;
}

type Owned = Required<Buffer>;

const REUSE_BUFFER = defineDecision("reuse-buffer", {
  summary: "Lets an op change or keep the buffer of its operand",
  otherwise: "The op gets a copy",
});

const mul = (b: Builder, lhs: Index, rhs: Index): Index => b.create(arith.MulI, { lhs, rhs }).as(index);
const countOf = (b: Builder, sizes: readonly Index[]): Index =>
  sizes.length > 0 ? sizes.reduce((count, size) => mul(b, count, size)) : arith.indexValue(b, 1);
const allocate = (b: Builder, element: Type, count: Index): Memory =>
  b.create(memref.Alloc, { dynamicSizes: [count], memref: bufferOf(element) });

/** A tensor becomes its buffer and then its dynamic sizes. */
function plannedTypes(type: Type): Type[] {
  if (type instanceof TensorType) return [bufferOf(type.element), ...new Array(type.dynamicCount).fill(indexType)];
  return [type instanceof MemRefType ? MemRefType.get(type.shape, storageOf(type.element)) : type];
}

/**
 * Gives the tensors of one function their buffers. A buffer is freed after its last use, so the allocator reuses it at
 * whatever size the run has. It is updated in place only where that is its last use and its only one in that op.
 */
export class Planner {
  private readonly values = new Map<Value, Value>();
  private readonly buffers = new Map<Value, Buffer>();
  private readonly expiring = new Map<Operation, Owned[]>();

  constructor(private readonly decisions: Decisions) {}

  private readonly planned = (value: Value): Value => required(this.values.get(value), "planned value");
  private readonly indexOf = (value: Value): Index => this.planned(value).as(index);
  private readonly bufferFor = (value: Value): Buffer => required(this.buffers.get(value), "buffer");

  private own(b: Builder, value: Value, memory: Memory, sizes: readonly Index[]): void {
    const buffer = { memory, sizes, ownership: { root: value, lastUse: undefined, isHandedOn: false } };
    this.buffers.set(value, buffer);
    this.leaveTo(b, buffer, value.block);
  }

  /** Makes `block`, whose plan `b` is building, the one to free `buffer` or hand it on. */
  private leaveTo(b: Builder, buffer: Owned, block: Block | undefined): void {
    const lastUse = lastUseOf(buffer.ownership.root, block);
    Object.assign(buffer.ownership, { lastUse, isHandedOn: false });
    if (lastUse) this.expiring.set(lastUse.op, [...(this.expiring.get(lastUse.op) ?? []), buffer]);
    else b.create(memref.Dealloc, { memref: buffer.memory });
  }

  /** Memory with the contents of `value` that `op` may change or keep. */
  private take(b: Builder, value: Value, op: Operation): Memory {
    const { memory, sizes, ownership } = this.bufferFor(value);
    const isLastUse = ownership?.lastUse?.op === op && ownership.lastUse.count === 1;
    const isBlank = value.definingOp?.def === tensor.Empty;
    if (isLastUse && (isBlank || this.decisions.take(REUSE_BUFFER, op.location, "this is its last use"))) {
      ownership.isHandedOn = true;
      return memory;
    }
    const count = countOf(b, sizes);
    const copy = allocate(b, memory.type.element, count);
    const body = b.region([indexType], (inner, [counter]) => {
      const address = counter.as(index);
      inner.create(tessera.Store, {
        value: inner.create(memref.Load, { memref: memory, indices: [address] }),
        address,
      });
    });
    b.create(tessera.Dispatch, { kind: "map", dest: copy, extents: [count], bounds: [], body });
    return copy;
  }

  /** Binds `old` values to the flat list that stands for them. */
  private bind(b: Builder, old: readonly Value[], fresh: readonly Value[], isOwned: boolean): void {
    let next = 0;
    for (const value of old) {
      const first = fresh[next++];
      if (!isTensor(value)) this.values.set(value, first);
      else {
        const sizes = value.type.shape.map((size) =>
          size === DYNAMIC ? fresh[next++].as(index) : arith.indexValue(b, size),
        );
        if (isOwned) this.own(b, value, first.as(rankedMemRef), sizes);
        else this.buffers.set(value, { memory: first.as(rankedMemRef), sizes });
      }
    }
  }

  private operandsOf(b: Builder, op: Operation): Value[] {
    return op.operands.flatMap((value) => {
      if (!isTensor(value)) return this.planned(value);
      const { memory, sizes } = this.bufferFor(value);
      return [
        op.def === func.Call ? memory : this.take(b, value, op),
        ...sizes.filter((_, dim) => value.type.shape[dim] === DYNAMIC),
      ];
    });
  }

  private freeExpired(b: Builder, op: Operation): void {
    for (const { memory, ownership } of this.expiring.get(op) ?? [])
      if (!ownership.isHandedOn) b.create(memref.Dealloc, { memref: memory });
  }

  private rebuild(b: Builder, op: Operation): void {
    const operands = this.operandsOf(b, op);
    // Exactly one branch runs, so each may update in place what nothing after them needs.
    const inherited = scf.If.match(op)?.elseRegion.hasOneBlock ? (this.expiring.get(op) ?? []) : [];
    const regions = op.regions.map(
      (region) => new Region(...region.blocks.map((block) => this.planBlock(block, b, true, inherited))),
    );
    for (const { ownership } of inherited) ownership.isHandedOn = true;
    if (op.has("terminator")) this.freeExpired(b, op);
    const resultTypes = op.results.flatMap(({ type }) => plannedTypes(type));
    const fresh = b.insert(
      new Operation(op.def, op.location, operands, resultTypes, op.properties, op.attributes, regions),
    );
    this.bind(b, op.results, fresh.results, true);
  }

  private load(b: Builder, result: Value, memory: Memory, indices: readonly Value[]): void {
    this.values.set(
      result,
      fromStorage(b, b.create(memref.Load, { memref: memory, indices: indices.map(this.indexOf) }), result.type),
    );
  }

  private store(b: Builder, value: Value, memory: Memory, indices: readonly Index[]): void {
    b.create(memref.Store, { value: toStorage(b, this.planned(value)), memref: memory, indices });
  }

  private dispatch(b: Builder, op: Operation): void {
    const { dest, extents, factors, result } = tessera.Dispatch.view(op);
    const memory = result ? this.take(b, dest, op) : this.planned(dest);
    const operands = [memory, ...[...extents, ...factors].map(this.planned)];
    const body = new Region(this.planBlock(op.regions[0].body, b, false));
    b.insert(new Operation(op.def, op.location, operands, [], op.properties, op.attributes, [body]));
    if (result) this.own(b, result, memory.as(rankedMemRef), this.bufferFor(dest).sizes);
  }

  private constant(b: Builder, op: Operation): void {
    const view = tessera.Constant.view(op);
    const layers = tessera.layersOf(view);
    const { element } = view.value.type;
    const stored = (): DenseElementsAttr => (view.layer ? tessera.stacked(layers.map(asStored)) : asStored(view.value));
    const value = storageOf(element) === element ? view.value : stored();
    const memory = b.create(tessera.Constant, {
      value,
      layer: view.layer && this.indexOf(view.layer),
      result: bufferOf(element),
    });
    this.buffers.set(op.result, {
      memory: memory.as(rankedMemRef),
      sizes: [arith.indexValue(b, layers[0].type.elementCount)],
    });
  }

  private viewSizes(b: Builder, op: Operation, sizes: readonly Index[]): readonly Index[] {
    const [expand, collapse] = [tensor.ExpandShape.match(op), tensor.CollapseShape.match(op)];
    if (expand)
      return tensor
        .outputShapeOf(expand)
        .map((size) => (typeof size === "number" ? arith.indexValue(b, size) : this.indexOf(size)));
    return (
      collapse?.reassociation.map((group) =>
        countOf(
          b,
          group.map((dim) => sizes[dim]),
        ),
      ) ?? sizes
    );
  }

  /** An op that makes a tensor in new memory. */
  private create(b: Builder, op: Operation, result: Value<TensorType>): void {
    const isList = op.def === tensor.FromElements;
    const sizes = isList ? [arith.indexValue(b, op.uses.length)] : op.operands.map(this.indexOf);
    const memory = allocate(b, result.type.element, countOf(b, sizes));
    if (isList) for (const { value, index: at } of op.uses) this.store(b, value, memory, [arith.indexValue(b, at)]);
    this.own(b, result, memory, sizes);
  }

  /** Writes into a copy of the tensor, or into the tensor itself. */
  private insert(b: Builder, op: Operation): void {
    const [value, dest, position] = op.operands;
    const base = this.take(b, dest, op);
    const indices = [this.indexOf(position)];
    if (op.def === tensor.Insert) this.store(b, value, base, indices);
    else b.create(vector.Store, { valueToStore: this.planned(value).as(anyVector), base, indices });
    this.own(b, op.result, base, this.bufferFor(dest).sizes);
  }

  private loadVector(b: Builder, { operands: [source, position], result }: Operation): void {
    const place = { base: this.bufferFor(source).memory, indices: [this.indexOf(position)] };
    this.values.set(result, b.create(vector.Load, { ...place, result: result.type }));
  }

  /** The runtime has lent the source's memory if the condition holds, so freeing it does nothing. */
  private reuse(b: Builder, op: Operation): void {
    const { source, condition, dynamicSizes, result } = tessera.Reuse.view(op);
    const count = this.indexOf(dynamicSizes[0]);
    const [memory] = scf.buildIf(
      b,
      this.planned(condition).as(bool),
      () => [this.bufferFor(source).memory],
      (inner) => [allocate(inner, result.type.element, count)],
    );
    this.own(b, result, memory.as(rankedMemRef), [count]);
  }

  private planOp(b: Builder, op: Operation): void {
    const { def, operands, result } = op;
    const viewed = viewedTensor(op);
    if (viewed)
      this.buffers.set(result, {
        ...this.bufferFor(viewed),
        sizes: this.viewSizes(b, op, this.bufferFor(viewed).sizes),
      });
    else if (def === tessera.Constant) this.constant(b, op);
    else if (def === tessera.Reuse) this.reuse(b, op);
    else if (def === tessera.Dispatch) this.dispatch(b, op);
    else if (def === tessera.Store)
      b.create(tessera.Store, { value: toStorage(b, this.planned(operands[0])), address: this.indexOf(operands[1]) });
    else if (def === tensor.Dim)
      this.values.set(result, this.bufferFor(operands[0]).sizes[Number(constantInt(operands[1]))]);
    else if (def === tensor.Extract) this.load(b, result, this.bufferFor(operands[0]).memory, operands.slice(1));
    else if (def === memref.Load) this.load(b, result, this.planned(operands[0]).as(rankedMemRef), operands.slice(1));
    else if (def === memref.Store)
      this.store(b, operands[0], this.planned(operands[1]).as(rankedMemRef), operands.slice(2).map(this.indexOf));
    else if (def === tensor.Insert || def === vector.TransferWrite) this.insert(b, op);
    else if (def === vector.TransferRead) this.loadVector(b, op);
    else if (def.dialect === "tensor" && isTensor(result)) this.create(b, op, result);
    else this.rebuild(b, op);
    if (!op.has("terminator")) this.freeExpired(b, op);
  }

  /** A region owns its tensor arguments, and hands on those that it yields. A function only borrows its own. */
  planBlock(block: Block, outer: Builder, ownsArguments: boolean, inherited: readonly Owned[] = []): Block {
    const fresh = new Block(
      block.arguments.flatMap(({ type }) => plannedTypes(type)),
      outer.location,
    );
    const b = outer.atEnd(fresh);
    this.bind(b, block.arguments, fresh.arguments, ownsArguments);
    for (const buffer of inherited) this.leaveTo(b, buffer, block);
    for (let op = block.first; op; op = op.next) this.planOp(b.located(op.location), op);
    return fresh;
  }
}
