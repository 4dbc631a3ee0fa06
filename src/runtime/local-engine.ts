import type { Backend } from "./backend.ts";
import type { ElementArray, TensorData } from "./elements.ts";
import { Engine, type EngineSetup, type KernelProfile, type Loan } from "./engine.ts";
import type { EngineHandle } from "./engine-handle.ts";
import { RuntimeError } from "./errors.ts";
import type { Signature } from "./module-format.ts";
import type { Platform } from "./platform.ts";
import type { Passed, Resident } from "./resident.ts";
import { cancelledBy } from "./signals.ts";
import type { WorkerLink } from "./worker-link.ts";

/** What a thread offers that makes calls for an engine on another. */
export interface CallerService {
  attach(setup: EngineSetup): Promise<void>;
  callWith(loan: Loan, position: number, inputs: readonly Resident[]): Resident[];
  endLoan(): Loan;
}

export function callerService(backendFor: (target: string) => Promise<Backend>): CallerService {
  let engine: Engine;
  return {
    async attach(setup): Promise<void> {
      engine = Engine.attach(setup, await backendFor(setup.code.target));
    },
    callWith(loan, position, inputs): Resident[] {
      engine.receive(loan);
      return engine.call(position, inputs, () => engine.slots.isCancelled);
    },
    endLoan: () => engine.lend(true),
  };
}

const copyOf = <Input extends Passed>(input: Input): Input =>
  "data" in input ? { ...input, data: input.data.slice() } : input;

/**
 * An engine on this thread. A call blocks the thread, and no signal can fire meanwhile, so a call that has one runs on
 * another thread, in the same memory. Whatever is asked during such a call waits for its turn.
 */
export class LocalEngine implements EngineHandle {
  readonly functions: readonly Signature[];
  private engine: Engine | undefined;
  private caller: WorkerLink<CallerService> | undefined;
  private isDisposed = false;
  /** The last request that is waiting or under way. */
  private last: Promise<unknown> | undefined;

  constructor(
    engine: Engine,
    private readonly startCaller: Platform["startCaller"],
  ) {
    this.engine = engine;
    this.functions = engine.functions;
  }

  get usedBytes(): number {
    return this.engine?.usedBytes ?? 0;
  }

  private get alive(): Engine {
    if (!this.engine) throw new RuntimeError("the model has been disposed");
    return this.engine;
  }

  private queue<T>(request: () => T | Promise<T>): Promise<T> {
    const result = this.last ? this.last.then(request) : Promise.resolve(request());
    const done = (): void => {
      if (this.last === last) this.last = undefined;
    };
    const last = result.then(done, done);
    this.last = last;
    return result;
  }

  private inTurn<T>(request: () => T): T | Promise<T> {
    return this.last ? this.queue(request) : request();
  }

  private async attachedCaller(start: NonNullable<Platform["startCaller"]>): Promise<WorkerLink<CallerService>> {
    if (this.caller?.isRunning) return this.caller;
    this.engine = await this.alive.inSharedMemory();
    const caller = await start();
    await caller.remote.attach(this.alive.setup()).catch((error: Error) => {
      caller.stop(error);
      throw error;
    });
    this.caller = caller;
    return caller;
  }

  private async callElsewhere(
    start: NonNullable<Platform["startCaller"]>,
    position: number,
    inputs: readonly Passed[],
    signal: AbortSignal,
  ): Promise<Resident[]> {
    const uploaded: Resident[] = [];
    try {
      const residents = inputs.map((input) =>
        "data" in input ? { ...uploaded[uploaded.push(this.alive.upload(input)) - 1], part: input.part } : input,
      );
      const { remote } = await this.attachedCaller(start);
      signal.throwIfAborted();
      const engine = this.alive;
      engine.slots.isCancelled = this.isDisposed;
      const results = remote.callWith(engine.lend(false), position, residents);
      const cancel = (): void => {
        engine.slots.isCancelled = true;
      };
      await cancelledBy(
        signal,
        cancel,
        Promise.allSettled([results, remote.endLoan().then((loan) => engine.receive(loan))]),
      );
      engine.slots.isCancelled = false;
      return await results;
    } catch (error) {
      throw this.isDisposed ? new RuntimeError("the model has been disposed") : error;
    } finally {
      for (const resident of uploaded) this.engine?.release(resident);
    }
  }

  call(position: number, given: readonly Passed[], signal?: AbortSignal): Resident[] | Promise<Resident[]> {
    // The caller may change its arrays while this waits.
    const inputs = this.last ? given.map(copyOf) : given;
    const { startCaller } = this;
    if (signal && startCaller) return this.queue(() => this.callElsewhere(startCaller, position, inputs, signal));
    return this.inTurn(() => this.alive.call(position, inputs));
  }

  upload(given: TensorData): Resident | Promise<Resident> {
    const tensor = this.last ? copyOf(given) : given;
    return this.inTurn(() => this.alive.upload(tensor));
  }

  readNow(resident: Resident, start: number, end: number): ElementArray {
    return this.alive.read(resident, start, end);
  }

  readonly read: Engine["read"] = this.readNow;

  release(resident: Resident): void {
    this.inTurn(() => this.engine?.release(resident));
  }

  startProfile(): void {
    this.inTurn(() => this.engine?.startProfile());
  }

  endProfile(): KernelProfile[] | Promise<KernelProfile[]> {
    return this.inTurn(() => this.engine?.endProfile() ?? []);
  }

  watchLaunches(listener: Engine["afterLaunch"]): void {
    this.alive.afterLaunch = listener;
  }

  /** Cancels a call that is under way on another thread. */
  dispose(): void {
    this.isDisposed = true;
    if (this.last && this.engine) this.engine.slots.isCancelled = true;
    this.inTurn(() => {
      this.caller?.stop();
      this.engine?.dispose();
      this.engine = undefined;
    });
  }
}
