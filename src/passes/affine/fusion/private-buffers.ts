import {
  type Block,
  Builder,
  IntegerAttr,
  i64,
  MemRefType,
  type Operation,
  type Rewriter,
  rankedMemRef,
  required,
  type Value,
} from "../../../dialects/kit.ts";
import { Alloc, Alloca } from "../../../dialects/memref/ops.ts";
import { type Box, boxOf, bytesOf, volumeOf } from "../dependences/boxes.ts";
import { appliedOf } from "../dependences/domain.ts";
import { type Touch, touchesIn } from "../dependences/touches.ts";
import { buildApply } from "../loops.ts";
import { fixedWithin } from "./slice.ts";

/** Where private buffers of up to `maxBytes` go. */
export interface FastMemory {
  readonly space: number;
  readonly maxBytes: number;
}

const MAX_STACK_BYTES = 4096;

function redirect(touch: Touch, buffer: Value, { corner }: Box): void {
  const { op, map, indices, memref } = required(touch.access, "affine access");
  // MLIR leaves the old subscripts behind, unused, and tests of fusion look for them.
  if (!map.isIdentity)
    for (const result of map.results)
      buildApply(Builder.before(op), { map: map.withResults([result]), operands: indices });
  const moved = appliedOf(
    required(touch.subscripts, "subscripts").map((subscript, dim) => subscript.minus(corner[dim])),
  );
  op.setAttribute("map", moved.map);
  op.setOperands([...op.operands.slice(0, op.operands.indexOf(memref)), buffer, ...moved.operands]);
}

/**
 * Small buffers that take the place of large ones within an iteration of a fused nest. While fusion goes on, each is
 * allocated in that iteration, which tells the analysis that no other iteration needs its contents.
 */
export class PrivateBuffers {
  /** Oldest first. */
  readonly allocations: Set<Operation> = new Set();

  constructor(
    private readonly rewriter: Rewriter,
    private readonly block: Block,
    private readonly fast: FastMemory | undefined,
  ) {}

  /** Makes the accesses to a local `memory` within `host` use a new buffer, which is allocated as the old one is. */
  replace(memory: Value, host: Operation): void {
    this.replaceBy(memory.definingOp?.def === Alloca ? Alloca : Alloc, Number.MAX_SAFE_INTEGER, memory, host);
  }

  /** The same for any other memory. Nothing would free a buffer on the heap, and only a function's stack is given back. */
  replaceOnStack(memory: Value, host: Operation): void {
    const isFunctionEntry = this.block.isEntry && this.block.parentOp?.def.spec.callableBody;
    if (isFunctionEntry) this.replaceBy(Alloca, MAX_STACK_BYTES, memory, host);
  }

  /** Moves the allocations out of their loops, to the start of the block. */
  hoist(): void {
    const { block } = this;
    for (const op of this.allocations)
      if (!op.isErased) this.rewriter.apply("affine-hoist-private-buffer", op, () => block.insert(op, block.first));
  }

  private replaceBy(def: typeof Alloc, maxBytes: number, memory: Value, host: Operation): void {
    const touches = touchesIn(host).filter((touch) => touch.memory === memory);
    // As in MLIR, the stores must all go to one place.
    const places = new Set(touches.filter(({ isWrite }) => isWrite).map(({ place }) => place));
    const box = places.size === 1 && boxOf(touches, fixedWithin(host));
    if (!box) return;
    const { element, memorySpace } = memory.as(rankedMemRef).type;
    const bytes = volumeOf(box) * bytesOf(element);
    if (bytes > maxBytes) return;
    const space =
      this.fast && bytes <= this.fast.maxBytes ? IntegerAttr.get(i64, BigInt(this.fast.space)) : memorySpace;
    const type = MemRefType.get(box.sizes.map(Number), element, undefined, space);
    this.rewriter.apply("affine-private-buffer", host, (b) => {
      const made = b
        .atStart(host.regions[0].body)
        .createOp(def, { dynamicSizes: [], symbolOperands: [], memref: type });
      for (const touch of touches) redirect(touch, made.memref, box);
      this.allocations.add(made.op);
    });
  }
}
