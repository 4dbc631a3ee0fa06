import type { Builder, Value } from "../kit.ts";
import type { Mixed } from "./mixed.ts";

/** Builds the sizes of each result from the op's operands. The builder's place must be one that those dominate. */
export type ShapeBuilder = (b: Builder) => readonly (readonly Mixed[])[];

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /**
     * Asking changes nothing, so a rule asks in `match` and calls the answer in `build`. A size is a number wherever
     * the result's type is static.
     */
    resultShapes: ShapeBuilder;
    /** The init operands of a destination-style op. Each result has the type and sizes of the matching tensor among them. */
    destinations: readonly Value[];
  }
}

/** The init operand that `value` is the updated copy of, if a destination-style op defines it. */
export function destinationOf(value: Value): Value | undefined {
  return value.definingOp?.ask("destinations")?.[value.index];
}
