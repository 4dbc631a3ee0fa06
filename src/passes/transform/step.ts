import type { Context, Operation, Rule, Slots, Value, View } from "../../dialects/kit.ts";
import type { Script } from "./script.ts";
import type { Payload } from "./types.ts";

/** For each result of a step, in order, what it stands for. Results that are left out are empty. */
// biome-ignore lint/suspicious/noConfusingVoidType: a step without results returns nothing
export type Outcome = readonly (Payload | readonly Payload[] | undefined)[] | void;

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /** The operands whose payload a step of a script may erase. No handle to that may be used afterwards. */
    consumes: readonly Value[];
  }

  interface OpSpecExtensions<S extends Slots> {
    /** What a step of a script does. It throws a `Refusal` to fail silenceably. */
    applyOnce?(step: View<S>, script: Script): Outcome;
    /** The same, for each op of the step's first operand. A refusal of one does not keep it from the others. */
    applyToEach?(target: Operation, step: View<S>, script: Script): Outcome;
    /** A handle that it consumes may name an op more than once. */
    readonly allowsRepeatedTargets?: boolean;
    /** The rules that an op inside `transform.apply_patterns` stands for. */
    patterns?(op: View<S>, context: Context): readonly Rule[];
  }
}

export function isStep({ def: { spec } }: Operation): boolean {
  return spec.applyOnce !== undefined || spec.applyToEach !== undefined;
}

/** For `consumes`, in a step that replaces the ops of its first operand. */
export const firstOperand = ({ op }: { readonly op: Operation }): Value[] => [op.operand(0)];

/** Whether a step consumes `handle`. */
export function isConsumed(handle: Value): boolean {
  return handle.users.some((user) => user.ask("consumes")?.includes(handle));
}
