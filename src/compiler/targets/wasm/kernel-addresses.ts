import * as arith from "../../../dialects/arith/ops.ts";
import { type Block, constantInt, constantNumber, producer, type Value } from "../../../dialects/kit.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import type { FunctionCode } from "./code.ts";

/** An address that a loop advances by itself. */
interface Pointer {
  readonly local: string;
  /** Code that pushes the bytes between iterations. */
  readonly stride: string;
  /** The same as a number, or NaN if it is not known. */
  readonly bytes: number;
}

/** A block that is being written. */
interface Level {
  readonly block: Block;
  /** Code that pushes each address that the block has, by the code that would compute it. */
  readonly addresses: Map<string, string>;
  /** Set for the body of an innermost loop that counts from 0 in steps of 1. */
  readonly pointers: Pointer[] | undefined;
  /** A line just before those of the op that is being written. */
  beforeOp: number;
}

function isInnermostCountedLoop(block: Block): boolean {
  const loop = scf.For.match(block.parentOp);
  const isCounted = constantInt(loop?.lowerBound) === 0n && constantInt(loop?.step) === 1n;
  return isCounted && block.ops.every(({ regions }) => regions.length === 0);
}

/**
 * Computes a kernel's addresses with the fewest instructions in its inner loops, which are bound by how many they have.
 * Engines do not turn a product into a running sum, newer ones leave invariant code inside its loop, and V8 only joins
 * stores whose address is computed once.
 */
export class KernelAddresses {
  /** Outermost first. */
  private readonly levels: Level[] = [];
  /** For the code that pushes an address, how deep the block is that has it. */
  private readonly depths = new Map<string, number>();
  /** Of the block that was closed last. */
  private lastPointers: readonly Pointer[] = [];

  constructor(private readonly w: FunctionCode) {}

  open(block: Block): void {
    const pointers = isInnermostCountedLoop(block) ? [] : undefined;
    this.levels.push({ block, addresses: new Map(), pointers, beforeOp: 0 });
  }

  close(): void {
    this.lastPointers = this.levels.pop()?.pointers ?? [];
  }

  beginOp(): void {
    this.levels[this.levels.length - 1].beforeOp = this.w.reserveLine();
  }

  private depthOf(value: Value | string): number {
    if (typeof value === "string") return this.depths.get(value) ?? 0;
    return constantNumber(value) ? 0 : this.levels.findIndex(({ block }) => block === value.block);
  }

  /** A new local, which is set to `code` before the op that is being written at `depth`. */
  private localAt(depth: number, code: string): string {
    const local = this.w.freshLocal("i32");
    this.w.addToLine(this.levels[depth].beforeOp, `${code} local.set ${local}`);
    return local;
  }

  /** A pointer that starts at `base`, if `part` is a fixed multiple of the counter of the loop at `depth`. */
  private pointerFor(depth: number, base: string, part: Value, size: number): string | undefined {
    const { block, pointers } = this.levels[depth];
    const counter: Value = block.arguments[0];
    const product = producer(part, arith.MulI);
    const factor = product?.lhs === counter ? product?.rhs : undefined;
    if (!pointers || (part !== counter && !(factor && this.depthOf(factor) < depth))) return undefined;
    const bytes = (factor ? Number(constantInt(factor)) : 1) * size;
    const stride =
      factor && Number.isNaN(bytes)
        ? `local.get ${this.localAt(depth - 1, `${this.w.get(factor)} i32.const ${size} i32.mul`)}`
        : `i32.const ${bytes | 0}`;
    const local = this.localAt(depth - 1, base);
    pointers.push({ local, stride, bytes });
    return local;
  }

  /** Code that pushes the address of element `part` from `base`, which is a buffer or an earlier result. */
  plus(base: Value | string, part: Value, size: number): string {
    const start = typeof base === "string" ? base : this.w.get(base);
    const sum = `${start} ${this.w.get(part)} i32.const ${Math.log2(size)} i32.shl i32.add`;
    const depth = Math.max(this.depthOf(base), this.depthOf(part));
    let code = this.levels[depth].addresses.get(sum);
    if (!code) {
      const pointer = this.depthOf(base) < depth ? this.pointerFor(depth, start, part, size) : undefined;
      code = `local.get ${pointer ?? this.localAt(depth, sum)}`;
      this.levels[depth].addresses.set(sum, code);
      this.depths.set(code, depth);
    }
    return code;
  }

  /**
   * Advances the pointers of the loop whose body has just been written. If one goes up by a constant, gives code that
   * pushes whether there is another trip: it stays in a buffer, so it cannot wrap around to its end. The engine then drops a counter that nothing else reads.
   */
  advance(trips: Value): string | undefined {
    const { w, lastPointers } = this;
    for (const { local, stride } of lastPointers) w.line(`local.get ${local} ${stride} i32.add local.set ${local}`);
    const counting = lastPointers.find(({ bytes }) => bytes > 0);
    if (!counting) return undefined;
    const { local, stride } = counting;
    const end = this.localAt(this.levels.length - 1, `local.get ${local} ${w.get(trips)} ${stride} i32.mul i32.add`);
    return `local.get ${local} local.get ${end} i32.ne`;
  }
}
