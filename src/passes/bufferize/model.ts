import type { AnyOpDef, Builder, OpDef, Operation, Slots, Use, Value, Verdict, View } from "../../dialects/kit.ts";
import type { BufferType } from "../../dialects/memref/ops.ts";
import type { BufferTypes } from "./buffer-types.ts";
import type { Site } from "./site.ts";

/** What the callers of a function know of it. The numbers are positions of arguments and results. */
export interface Summary {
  readonly read: ReadonlySet<number>;
  readonly written: ReadonlySet<number>;
  /** For each argument, the results that may share its buffer. */
  readonly aliases: readonly (readonly number[])[];
  /** For each result, the argument whose whole buffer it is, or -1. */
  readonly sameAs: readonly number[];
  /** The results that a caller must copy before it writes. */
  readonly readOnly: ReadonlySet<number>;
}

/** What an op may ask about the program around it. */
export interface Knowledge {
  /** Whether anything looks at the elements of `value`, directly or through views. */
  isRead(value: Value): boolean;
  /** Whether two tensors are known to have the very same buffer. */
  areSame(a: Value, b: Value): boolean;
  summaryOf(callee: Operation): Summary | undefined;
}

/** What is known once every operand has been decided. */
export interface Outcome extends Knowledge {
  /** The tensors that may share a buffer with `value`, itself included. Such tensors all give the same list. */
  aliasesOf(value: Value): readonly Value[];
  isWritable(value: Value): boolean;
}

/** An op that puts one tensor into a part of another. */
export interface Insertion {
  readonly source: Use;
  readonly dest: Use;
  /** Whether `value` is a view of just that part. */
  isPart(value: Value): boolean;
}

/** What replaces the results of an op, with buffers for tensors. Nothing keeps the op. */
export type Replacement = readonly Value[] | undefined;

/** How one op bufferizes. Each `use` is one of its tensor operands. What is left out is false or empty. */
export interface Bufferizable {
  /** Whether the op depends on the operand's elements. */
  reads?(use: Use, known: Knowledge): boolean;
  /** Whether the op changes the operand's buffer. */
  writes?(use: Use, known: Knowledge): boolean;
  /** The results or block arguments that may share the operand's buffer. */
  aliases?(use: Use, known: Knowledge): readonly Value[];
  /** Whether `alias` may be anything but the operand's whole buffer. */
  isPartial?(use: Use, alias: Value, known: Knowledge): boolean;
  /** Whether the operand must never be copied. */
  isPinned?(use: Use): boolean;
  /** Whether the buffer of a result or block argument must not be written. */
  isReadOnly?(value: Value, known: Knowledge): boolean;
  /** Whether each element of one operand is read before that element of the other is written, and never after. */
  isInStep?(read: Use, write: Use): boolean;
  readonly insertion?: Insertion;
  /** Its results have no contents yet. */
  readonly isUndefined?: boolean;
  /** Its regions may run more than once. */
  readonly repeats?: boolean;
  /** Its regions may run side by side. */
  readonly isParallel?: boolean;
  /** At most one of its regions runs. */
  readonly isChoice?: boolean;
  /** Why the decisions do not suit the op. */
  verify?(outcome: Outcome): Verdict;
  /** Why a loop would pass on a buffer other than the one that it was given. */
  verifyCarried?(outcome: Outcome): Verdict;
  /** The operands of a loop's terminators that need a buffer of their own. */
  escaping?(outcome: Outcome): readonly Use[];

  /** The type for a result or block argument. Left out, it covers the operands that it aliases, or is contiguous. */
  bufferType?(value: Value, types: BufferTypes): BufferType | undefined;
  /** Runs before the ops in its regions are rewritten. */
  enter?(site: Site): void;
  /** Builds the op on buffers, with `b` just before it. */
  rewrite?(b: Builder, site: Site): Replacement;
}

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /** For ops of plugins. Built-in ops answer in `ops/`, which loads only with the pass. */
    bufferization: Bufferizable;
  }
}

export type Model = readonly [name: string, describe: (op: Operation) => Bufferizable];

export function model<S extends Slots>(
  def: OpDef<S> & Pick<AnyOpDef, "name">,
  describe: (op: View<S>) => Bufferizable,
): Model {
  return [def.name, (op): Bufferizable => describe(def.view(op))];
}

export const always = (): boolean => true;
