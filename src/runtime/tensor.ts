/// <reference lib="esnext.disposable" preserve="true" />
import { type ElementArray, numberCount, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import type { Holdings, Share } from "./holdings.ts";
import type { Passed } from "./resident.ts";

/** A tensor in a model's own memory. Pass it to the next call as it is, and nothing is copied. */
export class Tensor {
  /** The MLIR element type, such as "f32" or "i64". */
  readonly type: string;
  readonly shape: readonly number[];

  /** @internal */
  constructor(
    private readonly holdings: Holdings,
    private readonly share: Share,
  ) {
    this.type = share.holding.type;
    this.shape = share.shape;
    holdings.dropWith(this, share);
  }

  private get alive(): Share {
    const { share } = this;
    if (!share.holding.shares.has(share)) throw new RuntimeError("the tensor has been disposed");
    return share;
  }

  /** @internal */
  belongsTo(holdings: Holdings): boolean {
    return holdings === this.holdings;
  }

  /** @internal */
  passedTo(holdings: Holdings, loans: Share[]): Passed {
    const { alive } = this;
    if (!this.belongsTo(holdings))
      throw new RuntimeError("the tensor belongs to another model: pass `await tensor.toData()` instead");
    return holdings.use(alive, loans);
  }

  /** A copy of the elements in row-major order. `start` and `end` pick a part, as they do for `Array.slice`. */
  async read(start = 0, end = Number.POSITIVE_INFINITY): Promise<ElementArray> {
    const count = numberCount(this);
    const [from, to] = [start, end].map((at) => Math.trunc(at < 0 ? Math.max(count + at, 0) : Math.min(at, count)));
    return this.holdings.read(this.alive, from, Math.max(from, to));
  }

  /** @internal All its elements, if its model `canReadNow`. */
  readNow(): ElementArray {
    return this.holdings.readNow(this.alive);
  }

  /** A copy, with its type and shape. */
  async toData(): Promise<TensorData> {
    return { type: this.type, shape: this.shape, data: await this.read() };
  }

  /** Frees its memory now, which is quicker than leaving it to the garbage collector. */
  dispose(): void {
    this.holdings.drop(this.share);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
