import type { Block } from "../../ir/block.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Value } from "../../ir/value.ts";
import type { Span } from "./passage.ts";

/** The text of an op. Unlike an `Operation`, it is there even if a syntax error cuts the op short. */
export interface OpText {
  readonly start: number;
  end: number;
  readonly parent: OpText | undefined;
  /** Set once its name has been read. */
  head?: { readonly span: Span; readonly def: AnyOpDef };
  /** Where its first region begins. */
  bodyStart?: number;
  /** Set once all of it has been read. */
  op?: Operation;
  /** Set if it defines a symbol. */
  symbol?: Span;
}

/** What a name stands for. `span` is the name where it is defined, with its sigil. */
export type Definition = { readonly span: Span } & (
  | { readonly kind: "value"; readonly values: readonly Value[]; readonly owner: OpText }
  | { readonly kind: "block"; readonly block: Block; readonly owner: OpText }
  | { readonly kind: "symbol"; readonly owner: OpText }
  | { readonly kind: "alias"; readonly extent: Span; readonly isLocation: boolean }
);

/** A definition or a use of a name. */
export interface Mention {
  readonly span: Span;
  readonly definition: Definition;
  /** The `#1` of `%x#1`. */
  readonly selector?: { readonly number: number; readonly end: number };
}

/** `@name`, or the string in `sym_name = "name"`, before it is known what it means. */
export interface SymbolText {
  readonly span: Span;
  readonly name: string;
  readonly isString: boolean;
  readonly owner: OpText | undefined;
}
