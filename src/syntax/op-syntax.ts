import type { Attribute, NamedAttribute } from "../ir/attributes.ts";
import type { Region } from "../ir/block.ts";
import type { AnyOpDef } from "../ir/op-definition.ts";
import type { Slots, UncheckedFields, View } from "../ir/op-spec.ts";
import { perDefinition } from "../ir/per-definition.ts";
import type { Type } from "../ir/types.ts";
import type { Value } from "../ir/value.ts";
import type { AttributeParser } from "./attribute-parser.ts";
import type { OperandRef } from "./name-scopes.ts";
import type { OpParser } from "./op-parser.ts";
import type { OpPrinter } from "./op-printer.ts";

/** An argument of a directive. Operands and `type(...)` are always lists, and so is a list of regions. */
export type DirectiveArgument<Operand> =
  readonly Operand[] | readonly Type[] | Attribute | Region | readonly Region[] | undefined;

/** A hand-written part of a format: `custom<Name>($operand, type($result), ref($attribute))`. */
export interface Directive {
  /** Gets the `ref(...)` arguments, and returns the others in order. */
  parse(p: OpParser, ...refs: DirectiveArgument<OperandRef>[]): DirectiveArgument<OperandRef>[];
  /** Gets every argument. */
  print(p: OpPrinter, ...args: DirectiveArgument<Value>[]): void;
}

/** How an attribute is written in a format, where that differs from how it is written alone. */
export interface AttributeSyntax {
  /** Gives nothing if no such attribute comes next. `name` is the attribute's, for messages. */
  parse(p: AttributeParser, name: string, isRequired: boolean): Attribute | undefined;
  spell(attribute: Attribute): string;
}

type Syntax = Pick<AnyOpDef["spec"], "parse" | "print" | "resultNames"> & {
  readonly hasFormat: boolean;
  /** The op's name where its dialect is the default. */
  readonly shortName: string;
};

/** What the parser and printer need for every op. Unlike specs, these all have one shape, which V8 reads faster. */
export const syntaxOf: (def: AnyOpDef) => Syntax = perDefinition(({ name, dialect, spec }) => {
  const mnemonic = name.slice(dialect.length + 1);
  const { parse, print, resultNames, format } = spec;
  return {
    parse,
    print,
    resultNames,
    hasFormat: format !== undefined,
    shortName: mnemonic.includes(".") ? name : mnemonic,
  };
});

declare module "../ir/attribute-kinds.ts" {
  interface AttributeKind<T, Presence> {
    readonly syntax?: AttributeSyntax;
  }
}

declare module "../ir/op-spec.ts" {
  interface OpSpecExtensions<S extends Slots> {
    /** The custom form, in the language of MLIR's `assemblyFormat`. */
    readonly format?: string;
    /** Whether only later releases of MLIR have the op. */
    readonly isNewerThan22?: true;
    readonly directives?: Readonly<Record<string, Directive>>;
    /** Reads a custom form that no format describes, from just after the op's name. */
    parse?(p: OpParser): UncheckedFields<S>;
    print?(p: OpPrinter, op: View<S>): void;
    /** Attributes that are not stored, but that the generic form shows. The op may be invalid. */
    derivedAttributes?(op: View<S>): readonly NamedAttribute[] | undefined;
    /** The dialect whose name the ops directly inside may leave out. */
    readonly defaultDialect?: string;
    /** A name for the results, or a list of names where each begins a group. */
    resultNames?: string | { names(op: View<S>): string | readonly (string | undefined)[] | undefined }["names"];
    /** Names for the arguments of a region's entry block. */
    argumentNames?(op: View<S>, region: Region): readonly (string | undefined)[] | undefined;
  }
}
