import type { Attribute } from "../../ir/attributes.ts";
import type { Block } from "../../ir/block.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Type } from "../../ir/types.ts";
import type { Decoder } from "./decoder.ts";
import type { EntryReader } from "./read-entries.ts";

/** How to read a dialect that has its own encoding in bytecode. */
export interface DialectEncoding {
  /** Ops that only bytecode holds. */
  readonly ops?: readonly AnyOpDef[];
  readAttribute(d: Decoder, entries: EntryReader): Attribute;
  readType?(d: Decoder, entries: EntryReader): Type;
  /** Replaces those ops in a file that has been read, before it is verified. */
  upgrade?(block: Block): void;
}

declare module "../../ir/context.ts" {
  interface Dialect {
    readonly bytecode?: DialectEncoding;
  }
}
