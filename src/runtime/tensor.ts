import { type ElementArray, elementCount, type TensorData } from "./elements.ts";
import type { Resident } from "./engine.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { RuntimeError } from "./errors.ts";

const forgotten = new FinalizationRegistry<{ engine: EngineHandle; resident: Resident }>(({ engine, resident }) =>
  engine.release(resident),
);

/** A tensor in a model's own memory. Pass it to the next call as it is, and nothing is copied. */
export class Tensor {
  /** The MLIR element type, such as "f32" or "i64". */
  readonly type: string;
  readonly shape: readonly number[];
  private resident: Resident | undefined;

  /** @internal */
  constructor(
    private readonly engine: EngineHandle,
    resident: Resident,
  ) {
    this.type = resident.type;
    this.shape = resident.shape;
    this.resident = resident;
    forgotten.register(this, { engine, resident }, this);
  }

  /** @internal */
  residentIn(engine: EngineHandle): Resident {
    if (!this.resident) throw new RuntimeError("the tensor has been disposed");
    if (engine !== this.engine)
      throw new RuntimeError("the tensor belongs to another model: pass `await tensor.toData()` instead");
    return this.resident;
  }

  /** A copy of the elements in row-major order. `start` and `end` pick a part, as they do for `Array.slice`. */
  async read(start = 0, end = Number.POSITIVE_INFINITY): Promise<ElementArray> {
    const count = elementCount(this.shape);
    const [from, to] = [start, end].map((at) => Math.trunc(at < 0 ? Math.max(count + at, 0) : Math.min(at, count)));
    return this.engine.read(this.residentIn(this.engine), from, Math.max(from, to));
  }

  /** A copy, with its type and shape. */
  async toData(): Promise<TensorData> {
    return { type: this.type, shape: this.shape, data: await this.read() };
  }

  /** Frees its memory now. Otherwise that waits for the garbage collector, which does not know how large it is. */
  dispose(): void {
    if (this.resident) this.engine.release(this.resident);
    this.resident = undefined;
    forgotten.unregister(this);
  }
}
