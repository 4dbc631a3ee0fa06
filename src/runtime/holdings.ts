import { type ElementArray, elementCount, numberCount, type TensorData } from "./elements.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { Runs } from "./growth.ts";
import { byteLengthOf, type Passed, type Resident } from "./resident.ts";

/** Where one tensor's elements are: in the model's memory, or else in `data`. It has neither once it is disposed. */
export interface Holding extends Pick<TensorData, "type" | "shape"> {
  resident?: Resident;
  data?: ElementArray;
  /** The copy that is being made, while it moves out of the model's memory. */
  leaving?: Promise<ElementArray>;
  isReturning?: boolean;
  /** It has never been in the model's memory. */
  isNew?: boolean;
  /** It is freed when the last one is dropped. */
  readonly shares: Set<Share>;
  /** Covers all of it, while a call may append to it. */
  loan?: Share;
}

/** One tensor. It is all of a holding, or [its leading part](./growth.ts). Those only ever grow, so they can overlap. */
export interface Share {
  readonly holding: Holding;
  readonly shape: readonly number[];
  /** Of its elements. */
  readonly count: number;
}

export function shareOf(holding: Holding, shape = holding.shape): Share {
  const share = { holding, shape, count: elementCount(shape) };
  holding.shares.add(share);
  return share;
}

/** Whether there is room after `share` that no other tensor sees. */
function mayGrow({ holding, count }: Share): boolean {
  for (const other of holding.shares) if (other.count > count) return false;
  return count < elementCount(holding.shape);
}

/** The tensors that stay in a model's memory can take this much, and twice what any one call has given. */
const MIN_BUDGET_BYTES = 1 << 25;
/** What each one costs besides its elements. */
const OVERHEAD_BYTES = 1024;

const forgotten = new FinalizationRegistry<[Holdings, Share]>(([holdings, share]) => holdings.drop(share));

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

  /** The results of a call that had `loans`, in which some of them may have grown. */
  add(residents: readonly Resident[], loans: readonly Share[] = []): Share[] {
    const added = residents.map(({ type, shape, address, part }) => {
      const lent = loans.find(({ holding }) => holding.resident?.address === address);
      const holding = lent?.holding ?? { type, shape, resident: { type, shape, address }, shares: new Set() };
      this.touch(holding);
      return shareOf(holding, part?.shape);
    });
    this.budget = Math.max(
      this.budget,
      added.reduce((bytes, { holding }) => bytes + 2 * costOf(holding), MIN_BUDGET_BYTES),
    );
    return added;
  }

  /** Drops `share` when `owner` is collected, if that happens before it moves out. */
  dropWith(owner: object, share: Share): void {
    forgotten.register(owner, [this, share], share.holding);
  }

  /** What to pass to a call. If the call may append to it, that is added to `loans`, which are dropped afterwards. */
  use(share: Share, loans: Share[]): Passed {
    const { holding } = share;
    const { type, shape, resident, data } = holding;
    if (data) {
      if (!holding.isReturning) this.moveIn(holding, { type, shape, data }).catch(ignore);
      return { type, shape, data, part: { shape: share.shape } };
    }
    this.touch(holding);
    this.passedBytes += costOf(holding);
    const part = { shape: share.shape, mayGrow: mayGrow(share) };
    if (part.mayGrow) {
      holding.loan = shareOf(holding);
      loans.push(holding.loan);
    }
    return { type, shape, address: (resident as Resident).address, part };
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
    this.free(holding);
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
      if (!holding.loan) this.moveOut(holding).catch(ignore);
    }
  }

  /** Moves them all out, so that they outlive the model's memory. */
  async vacate(): Promise<void> {
    await Promise.allSettled([...this.staying].map((holding) => this.moveOut(holding)));
  }

  /** Only for an engine that can. */
  readNow({ holding, shape }: Share): ElementArray {
    const { resident, data, type } = holding;
    const runs = new Runs(holding, shape);
    const count = numberCount({ type, shape });
    const span = runs.span(0, count);
    const copy = data?.slice(...span) ?? (this.engine.readNow?.(resident as Resident, ...span) as ElementArray);
    return runs.gather(copy, 0, count);
  }

  async read({ holding, shape }: Share, start: number, end: number): Promise<ElementArray> {
    const { resident, data, leaving } = holding;
    const runs = new Runs(holding, shape);
    const span = runs.span(start, end);
    const copy =
      resident && !leaving
        ? await this.engine.read(resident, ...span)
        : ((data ?? (await leaving)) as ElementArray).slice(...span);
    return runs.gather(copy, start, end);
  }

  drop(share: Share): void {
    const { holding } = share;
    if (holding.loan === share) holding.loan = undefined;
    if (holding.shares.delete(share) && holding.shares.size === 0) this.free(holding);
  }

  private free(holding: Holding): void {
    this.forget(holding);
    forgotten.unregister(holding);
    if (holding.resident) this.engine.release(holding.resident);
    holding.resident = undefined;
    holding.data = undefined;
    holding.leaving = undefined;
  }
}
