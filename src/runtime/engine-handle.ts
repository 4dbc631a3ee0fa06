import type { Engine } from "./engine.ts";
import type { Passed, Resident } from "./resident.ts";

type MaybeAsync<Method> = Method extends (...args: infer Args) => infer Result
  ? (...args: Args) => Result | Promise<Result>
  : never;

/** What models and tensors need of an engine, on this thread or in a worker. Requests are served in the order of asking. */
export type EngineHandle = Pick<Engine, "functions" | "usedBytes" | "release" | "startProfile" | "dispose"> & {
  readonly [Name in "upload" | "read" | "endProfile"]: MaybeAsync<Engine[Name]>;
} & {
  /** Once `signal` has fired, the call ends early, with some error. */
  call(
    position: number,
    inputs: readonly Passed[],
    signal?: AbortSignal,
    readBack?: readonly number[],
  ): Resident[] | Promise<Resident[]>;
  /** `read` without waiting for a turn, where this thread can see the memory. No call changes a tensor that has been given out. */
  readNow?: Engine["read"];
  readonly isOnGpu?: boolean;
  watchLaunches?(listener: Engine["afterLaunch"]): void;
};
