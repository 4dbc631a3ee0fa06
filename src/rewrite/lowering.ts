import type { Operation } from "../ir/operation.ts";
import type { Rewriter } from "./rewriter.ts";

/** How the compiler's input stage turns a dialect into the ops that it knows. Each step changes the module in place. */
export interface Lowering {
  /** Comes first, while functions, globals and types are as they were written. */
  ops?(module: Operation, rewriter: Rewriter): void;
  /** Comes when calls are inlined and integers have no sign, and before the compiler refuses unknown types. */
  types?(module: Operation, rewriter: Rewriter): void;
}

declare module "../ir/context.ts" {
  interface Dialect {
    readonly lowering?: Lowering;
  }
}
