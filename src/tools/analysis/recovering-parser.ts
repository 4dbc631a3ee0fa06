import { DictionaryAttr, StringAttr } from "../../ir/attributes.ts";
import type { Region } from "../../ir/block.ts";
import { type Diagnostic, DiagnosticError } from "../../ir/diagnostics.ts";
import { type AnyOpDef, unregisteredOp } from "../../ir/op-definition.ts";
import { Operation } from "../../ir/operation.ts";
import { DialectType, type Type } from "../../ir/types.ts";
import { Value } from "../../ir/value.ts";
import { NameScopes, type OperandRef } from "../../syntax/name-scopes.ts";
import type { ArgumentRef } from "../../syntax/op-parser.ts";
import { PassageParser } from "./problems.ts";

/** Of a value that an op of unknown syntax defines. */
const UNKNOWN_TYPE = DialectType.get("type", "unknown");
/** After a brace, what tells a dictionary from a region. */
const DICTIONARY_START = /^\{\s*([}[(]|([\w$.]+|"[^"]*")\s*[=,}]|%[\w$.#-]+\s*[,}])/;
const BLOCK_START = /^\{\s*\^/;
const LOOK_AHEAD = 200;
const VISIBILITIES = ["public", "private", "nested"];
const MAX_RESULTS = 1 << 16;
const NEWLINE = 0x0a;
const SPACE = 0x20;

/** Lets a value of unknown type be used as any. */
export class ForgivingScopes extends NameScopes {
  override resolve(ref: OperandRef, type: Type): Value {
    return ref.word.value?.type === UNKNOWN_TYPE ? new Value(type, undefined, 0) : super.resolve(ref, type);
  }
}

class UnknownOp extends Error {
  constructor(readonly diagnostic: Diagnostic) {
    super(diagnostic.message);
  }
}

/**
 * A parser that goes on past an op whose custom syntax it does not know. It takes the op to end with its line, unless
 * a bracket is open or the next line is indented further, and still reads the names and the regions in it.
 */
export class RecoveringParser extends PassageParser {
  protected override readonly names: NameScopes = new ForgivingScopes(this);
  private readonly reportedDialects = new Set<string>();
  private unknownDepth = 0;

  protected override customDef(): AnyOpDef {
    try {
      return super.customDef();
    } catch (error) {
      throw error instanceof DiagnosticError ? new UnknownOp(error.diagnostic) : error;
    }
  }

  override operation(): Operation {
    const start = this.offset;
    try {
      return super.operation();
    } catch (error) {
      if (!(error instanceof UnknownOp)) throw error;
      this.advanceTo(start);
      return this.unknownOperation(error.diagnostic);
    }
  }

  /** An op that a known dialect lacks is a mistake. One of another dialect is only worth saying once. */
  private report(name: string, diagnostic: Diagnostic): void {
    const [dialect] = name.split(".");
    // Without a dialect, it may be a word of the unknown op around it.
    if (dialect === name && this.unknownDepth > 0) return;
    const known = this.context.dialect(dialect);
    if (!name.includes(".") || (known && !known.isPartial)) this.setbacks.push(diagnostic);
    else if (!this.reportedDialects.has(dialect)) {
      this.reportedDialects.add(dialect);
      const message = `the syntax of '${name}' is unknown, so functions with such ops of '${dialect}' are not verified`;
      this.setbacks.push({ ...diagnostic, severity: "warning", message, notes: [] });
    }
  }

  private unknownOperation(diagnostic: Diagnostic): Operation {
    const column = this.columnOf(this.offset);
    const bindings = this.at("%") ? this.resultBindings() : [];
    const location = this.locationAt();
    const name = this.keyword();
    this.report(name, diagnostic);
    const isSameLine = this.columnOf(this.offset) === this.offset - this.previousEnd + this.columnOf(this.previousEnd);
    const visibility = isSameLine ? this.optionalKeyword(VISIBILITIES) : undefined;
    const symbol = isSameLine ? this.optionalSymbolName() : undefined;
    this.unknownDepth++;
    const regions = this.restOfOp(column);
    this.unknownDepth--;
    // Otherwise the symbol is one that it refers to, as a call does.
    const isDefinition = bindings.length === 0 && (visibility || regions.length > 0 || /(func|global)$/.test(name));
    const attributes = DictionaryAttr.empty.with(
      "sym_name",
      isDefinition && symbol ? StringAttr.get(symbol) : undefined,
    );
    const count = Math.min(
      MAX_RESULTS,
      bindings.reduce((sum, { number }) => sum + number, 0),
    );
    const types = Array<Type>(count).fill(UNKNOWN_TYPE);
    const op = new Operation(unregisteredOp(name), location, [], types, [], attributes, regions, []);
    if (bindings.length > 0) this.bindResults(op, bindings, bindings[0].offset);
    this.skipped.push(op);
    return op;
  }

  private columnOf(offset: number): number {
    return offset - 1 - (offset > 0 ? this.bytes.lastIndexOf(NEWLINE, offset - 1) : -1);
  }

  /** Whether the next token begins a line, and is indented no further than `column`. */
  private atNextOp(column: number): boolean {
    return this.bytes.subarray(this.previousEnd, this.offset).includes(NEWLINE) && this.columnOf(this.offset) <= column;
  }

  private restOfOp(column: number): Region[] {
    const regions: Region[] = [];
    const args = new Map<unknown, ArgumentRef>();
    let depth = 0;
    while (!this.atEnd && (depth > 0 || !(this.at("}") || (this.atNextOp(column) && !this.at("{"))))) {
      const ahead = this.at("{") ? this.passage.slice(this.passage.spanOf(this.offset, this.offset + LOOK_AHEAD)) : "";
      if (this.at("{-#")) break;
      if (ahead && !DICTIONARY_START.test(ahead) && this.holdsOps()) {
        regions.push(this.region(BLOCK_START.test(ahead) ? [] : [...args.values()]));
        args.clear();
      } else if (this.at("%")) {
        const ref = this.operand();
        // A name that means nothing yet is an argument of the region to come.
        if (!ref.word.value) args.set(ref.word, { ref, type: this.typeOfArgument() });
      } else depth = Math.max(0, depth + this.skipToken());
    }
    return regions;
  }

  /** Whether the braces that come next are not part of a word, as in `!stream.resource<*>{%size}`. */
  private holdsOps(): boolean {
    return this.byteAt(this.offset - 1) <= SPACE || this.byteAt(this.offset + 1) <= SPACE;
  }

  private typeOfArgument(): Type {
    if (!this.eat(":")) return UNKNOWN_TYPE;
    const start = this.offset;
    try {
      return this.type();
    } catch (error) {
      if (!(error instanceof DiagnosticError)) throw error;
      this.advanceTo(start);
      return UNKNOWN_TYPE;
    }
  }

  /** Gives 1 for a bracket that opens, and -1 for one that closes. */
  private skipToken(): number {
    const char = String.fromCharCode(this.byteAt(this.offset));
    if (char === "^") this.successor();
    else if (char === "#" || char === "!") this.prefixedName("alias");
    else if ((this.optionalSymbolName() ?? this.optionalString() ?? this.optionalKeyword()) === undefined)
      this.advanceTo(this.offset + 1);
    return "([{".includes(char) ? 1 : ")]}".includes(char) ? -1 : 0;
  }
}
