/// <reference lib="esnext.disposable" preserve="true" />
import { type ElementArray, numberCount, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import type { Holding, Holdings } from "./holdings.ts";
import type { Resident } from "./resident.ts";

/** A tensor in a model's own memory. Pass it to the next call as it is, and nothing is copied. */
export class Tensor {
  /** The MLIR element type, such as "f32" or "i64". */
  readonly type: string;
  readonly shape: readonly number[];

  /** @internal */
  constructor(
    private readonly holdings: Holdings,
    private readonly holding: Holding,
  ) {
    this.type = holding.type;
    this.shape = holding.shape;
    holdings.disposeWith(this, holding);
  }

  private get alive(): Holding {
    const { holding } = this;
    if (!holding.resident && !holding.data) throw new RuntimeError("the tensor has been disposed");
    return holding;
  }

  /** @internal */
  belongsTo(holdings: Holdings): boolean {
    return holdings === this.holdings;
  }

  /** @internal */
  passedTo(holdings: Holdings): Resident | TensorData {
    const { alive } = this;
    if (!this.belongsTo(holdings))
      throw new RuntimeError("the tensor belongs to another model: pass `await tensor.toData()` instead");
    return holdings.use(alive);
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
    this.holdings.dispose(this.holding);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
