import type { Engine } from "./engine.ts";

type MaybeAsync<Method> = Method extends (...args: infer Args) => infer Result
  ? (...args: Args) => Result | Promise<Result>
  : never;

/** What models and tensors need of an engine, whether it is on this thread or in a worker. */
export type EngineHandle = Pick<
  Engine,
  "functions" | "usedBytes" | "release" | "startProfile" | "dispose" | "afterLaunch"
> & {
  readonly [Name in "call" | "upload" | "read" | "endProfile"]: MaybeAsync<Engine[Name]>;
};
