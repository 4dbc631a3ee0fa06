import { allDialects } from "../dialects/all.ts";
import { Context, type Dialect } from "../ir/context.ts";

export interface ContextOptions {
  /** Dialects besides the built-in ones. */
  readonly dialects?: readonly Dialect[];
  /** Keep ops, types and attributes of unknown dialects as they are. */
  readonly allowUnregistered?: boolean;
}

/** The dialects that a parser or a pass manager knows. `parse` and `runPasses` make their own. */
export function createContext({ dialects = [], allowUnregistered }: ContextOptions = {}): Context {
  return new Context([...allDialects, ...dialects], allowUnregistered);
}
