import type { Operation } from "../ir/operation.ts";
import type { Rewriter } from "./rewriter.ts";

/** How the compiler's input stage turns a dialect into the ops that it knows. Each step changes the module in place. */
export interface Lowering {
  /** Comes first, while functions, globals and types are as they were written. */
  ops?(module: Operation, rewriter: Rewriter): void;
  /** Comes when each region is one block, integers have no sign, and what callers see has been recorded. */
  types?(module: Operation, rewriter: Rewriter): void;
}

declare module "../ir/context.ts" {
  interface Dialect {
    readonly lowering?: Lowering;
  }
}
