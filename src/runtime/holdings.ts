import { type ElementArray, numberCount, type TensorData } from "./elements.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { byteLengthOf, type Resident } from "./resident.ts";

/** Where one tensor's elements are: in the model's memory, or else in `data`. It has neither once it is disposed. */
export interface Holding extends Pick<TensorData, "type" | "shape"> {
  resident?: Resident;
  data?: ElementArray;
  /** The copy that is being made, while it moves out of the model's memory. */
  leaving?: Promise<ElementArray>;
  isReturning?: boolean;
  /** It has never been in the model's memory. */
  isNew?: boolean;
}

/** The tensors that stay in a model's memory can take this much, and twice what any one call has given. */
const MIN_BUDGET_BYTES = 1 << 25;
/** What each one costs besides its elements. */
const OVERHEAD_BYTES = 1024;

const forgotten = new FinalizationRegistry<[Holdings, Holding]>(([holdings, holding]) => holdings.dispose(holding));

const costOf = (holding: Holding): number => byteLengthOf(holding) + OVERHEAD_BYTES;
const ignore = (): undefined => undefined;

/**
 * The tensors of one model. Nothing tells in time which of them are garbage, since finalizers wait for the event loop.
 * So those that have gone unused for longest move to JavaScript's arrays, which the garbage collector frees as it goes.
 * One that is used again moves back, and the budget grows to keep it.
 */
export class Holdings {
  /** Those that are in the model's memory to stay, by their last use. */
  private readonly staying = new Set<Holding>();
  private stayingBytes = 0;
  private budget = MIN_BUDGET_BYTES;
  /** Of those that the coming call has been given. */
  private passedBytes = 0;

  constructor(readonly engine: EngineHandle) {}

  private touch(holding: Holding): void {
    this.forget(holding);
    this.staying.add(holding);
    this.stayingBytes += costOf(holding);
    holding.leaving = undefined;
  }

  private forget(holding: Holding): void {
    if (this.staying.delete(holding)) this.stayingBytes -= costOf(holding);
  }

  add(residents: readonly Resident[]): Holding[] {
    const added = residents.map((resident): Holding => ({ type: resident.type, shape: resident.shape, resident }));
    this.budget = Math.max(
      this.budget,
      added.reduce((bytes, each) => bytes + 2 * costOf(each), MIN_BUDGET_BYTES),
    );
    for (const holding of added) this.touch(holding);
    return added;
  }

  /** Frees `holding` when `owner` is collected, if that happens before it moves out. */
  disposeWith(owner: object, holding: Holding): void {
    forgotten.register(owner, [this, holding], holding);
  }

  /** What to pass to a call. */
  use(holding: Holding): Resident | TensorData {
    const { type, shape, resident, data } = holding;
    if (data) {
      if (!holding.isReturning) this.moveIn(holding, { type, shape, data }).catch(ignore);
      return { type, shape, data };
    }
    this.touch(holding);
    this.passedBytes += costOf(holding);
    return resident as Resident;
  }

  private async moveIn(holding: Holding, tensor: TensorData): Promise<void> {
    holding.isReturning = true;
    const resident = await this.engine.upload(tensor);
    holding.isReturning = false;
    if (!holding.data) return this.engine.release(resident);
    holding.resident = resident;
    holding.data = undefined;
    if (!holding.isNew) this.budget += costOf(holding);
    holding.isNew = false;
    this.touch(holding);
  }

  private async moveOut(holding: Holding): Promise<void> {
    const resident = holding.resident as Resident;
    this.forget(holding);
    const count = numberCount(holding);
    let data = this.engine.readNow?.(resident, 0, count);
    if (!data) {
      const leaving = Promise.resolve(this.engine.read(resident, 0, count));
      holding.leaving = leaving;
      data = await leaving;
      if (holding.leaving !== leaving) return;
    }
    this.dispose(holding);
    holding.data = data;
  }

  /** Starts to move tensors out if they are over the budget. Many small ones go at once, which is quicker. */
  trim(): void {
    // The coming call's inputs were used last, so a budget that covers them keeps them in place.
    this.budget = Math.max(this.budget, MIN_BUDGET_BYTES + this.passedBytes);
    this.passedBytes = 0;
    if (this.stayingBytes <= this.budget) return;
    for (const holding of this.staying) {
      if (this.stayingBytes <= this.budget - MIN_BUDGET_BYTES / 8) break;
      this.moveOut(holding).catch(ignore);
    }
  }

  /** Moves them all out, so that they outlive the model's memory. */
  async vacate(): Promise<void> {
    await Promise.allSettled([...this.staying].map((holding) => this.moveOut(holding)));
  }

  /** Only for an engine that can. */
  readNow({ resident, data, type, shape }: Holding): ElementArray {
    return (
      data?.slice() ?? (this.engine.readNow?.(resident as Resident, 0, numberCount({ type, shape })) as ElementArray)
    );
  }

  async read({ resident, data, leaving }: Holding, start: number, end: number): Promise<ElementArray> {
    if (resident && !leaving) return this.engine.read(resident, start, end);
    return ((data ?? (await leaving)) as ElementArray).slice(start, end);
  }

  dispose(holding: Holding): void {
    this.forget(holding);
    forgotten.unregister(holding);
    if (holding.resident) this.engine.release(holding.resident);
    holding.resident = undefined;
    holding.data = undefined;
    holding.leaving = undefined;
  }
}
