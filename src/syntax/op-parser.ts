import type { Attribute, DictionaryAttr } from "../ir/attributes.ts";
import { Block, Region } from "../ir/block.ts";
import { type Location, LocationAttr } from "../ir/location.ts";
import { InvalidChange } from "../ir/observer.ts";
import type { AnyOpDef } from "../ir/op-definition.ts";
import { Operation } from "../ir/operation.ts";
import { FunctionType, Type } from "../ir/types.ts";
import { BlockArgument, type Value } from "../ir/value.ts";
import { checkAttribute } from "../ir/verify-op.ts";
import { AttributeParser } from "./attribute-parser.ts";
import { parseWithFormat } from "./format-parser.ts";
import { genericDefinition } from "./generic-definition.ts";
import { HeapOrder } from "./heap-order.ts";
import { withAddedProperties } from "./llvm-24.ts";
import { NameScopes, type OperandRef } from "./name-scopes.ts";
import { OpCache } from "./op-cache.ts";
import { syntaxOf } from "./op-syntax.ts";
import { parseLocation } from "./parse-location.ts";
import { propertiesFrom } from "./properties.ts";
import type { Delimiter } from "./scanner.ts";

/** A `loc(...)`, or the alias in it if that is only defined further down. */
type TrailingLocation = Location | { readonly alias: string; readonly offset: number };

/** An argument of an entry block that the op's own syntax names. */
export interface ArgumentRef {
  readonly ref: OperandRef;
  readonly type: Type;
  readonly attributes?: DictionaryAttr;
  readonly location?: TrailingLocation;
}

/** Parses ops, regions and blocks. An op's `parse` method gets one. */
export class OpParser extends AttributeParser {
  protected readonly names: NameScopes = new NameScopes(this);
  protected readonly knownOps: OpCache | undefined = new OpCache(this);
  private readonly heapOrder = HeapOrder.forInput(this.bytes.length - this.offset);
  private namesRead = 0;
  private readonly deferredLocations: (() => void)[] = [];
  private defaultDialect = "builtin";
  /** The op whose custom form is being read, and where its name is. */
  customOp: AnyOpDef | undefined;
  opStart = 0;

  override failOp(message: string, at: number = this.offset): never {
    return this.fail(this.customOp ? `custom op '${this.customOp.name}' ${message}` : message, at);
  }

  /** Checks what can only be checked at the end of the input. */
  finish(): void {
    this.names.finish();
    for (const resolve of this.deferredLocations) resolve();
  }

  private valueName(): OperandRef {
    const { offset } = this;
    if (!this.at("%")) this.failExpected("SSA operand");
    this.namesRead++;
    return { word: this.prefixedName("SSA"), number: 0, offset };
  }

  operand(): OperandRef {
    const ref = this.valueName();
    if (this.byteAt(this.offset) !== 0x23) return ref;
    if (this.offset !== this.previousEnd && !/\d/.test(this.slice(this.offset + 1, this.offset + 2))) return ref;
    this.offset++;
    return { ...ref, number: this.atDigit ? Number(this.digits()) : this.fail("invalid SSA value result number") };
  }

  optionalOperand(): OperandRef | undefined {
    return this.at("%") ? this.operand() : undefined;
  }

  /** Any number of operands, separated by commas, inside `delimiter` if one is given. */
  operands(delimiter?: Delimiter): OperandRef[] {
    if (delimiter) return this.list(delimiter, () => this.operand(), " in operand list");
    return this.at("%") ? this.separated(() => this.operand()) : [];
  }

  resolve(ref: OperandRef, type: Type): Value {
    return this.names.resolve(ref, type);
  }

  /** `types` has one for each operand, or is the one type of all. */
  resolveAll(
    refs: readonly OperandRef[],
    types: Type | readonly Type[],
    at: number = refs[0]?.offset ?? this.opStart,
  ): Value[] {
    if (!(types instanceof Type)) this.checkTypeCount(refs.length, types.length, at);
    const values = new Array<Value>(refs.length);
    for (let i = 0; i < refs.length; i++)
      values[i] = this.names.resolve(refs[i], types instanceof Type ? types : types[i]);
    return values;
  }

  checkTypeCount(operands: number, types: number, at: number): void {
    if (operands !== types)
      this.failOp(`number of operands and types do not match: got ${operands} operands and ${types} types`, at);
  }

  /** Fails at `at` if `attributes` hold an invalid inherent attribute of the op being parsed. */
  checkInherentAttributes(attributes: DictionaryAttr, at: number): void {
    const def = this.customOp;
    if (!def) return;
    for (const slot of def.sortedAttributeSlots) {
      const complaint = slot !== def.segmentSlot && checkAttribute(def, slot, attributes.get(def.attributeNames[slot]));
      if (complaint) this.failOp(`'${def.name}' op ${complaint}`, at);
    }
  }

  /** `%name`, whose type the op knows, or else `%name: type {attributes} loc(...)`. */
  argument(knownType?: Type): ArgumentRef {
    const ref = this.valueName();
    if (knownType) return { ref, type: knownType, location: this.trailingLocation() };
    return { ref, type: this.colonType(), attributes: this.attrDict(), location: this.trailingLocation() };
  }

  /** `(%a = %x, %b = %y)`. Once the types are known, `{ ref: name, type }` is an argument. */
  assignments(): { name: OperandRef; value: OperandRef }[] {
    return this.list("(", () => {
      const name = this.valueName();
      this.expect("=");
      return { name, value: this.operand() };
    });
  }

  successor(): Block {
    const { offset } = this;
    if (!this.at("^")) this.failExpected("block name");
    return this.names.useBlock(this.prefixedName("block"), offset);
  }

  trailingLocation(): TrailingLocation | undefined {
    if (!this.eat("loc")) return undefined;
    const start = this.offset;
    if (this.eat("(") && this.at("#")) {
      const { offset } = this;
      const alias = this.textOf(this.prefixedName("attribute")).slice(1);
      if (!alias.includes(".") && this.eat(")")) return { alias, offset };
    }
    this.advanceTo(start);
    return parseLocation(this);
  }

  protected relocate(target: Operation | BlockArgument, location: Location): void {
    if (target instanceof Operation) target.location = location;
    else target.ownLocation = location;
  }

  private applyLocation(location: TrailingLocation, target: Operation | BlockArgument): void {
    if (!("alias" in location)) {
      this.relocate(target, location);
      return;
    }
    this.deferredLocations.push(() => {
      const attribute =
        this.attributeAliases.get(location.alias) ??
        this.fail("operation location alias was never defined", location.offset);
      if (!(attribute instanceof LocationAttr))
        this.fail(`expected location, but found '${attribute}'`, location.offset);
      this.relocate(target, attribute.location);
    });
  }

  private setArguments(block: Block, args: readonly ArgumentRef[]): void {
    block.arguments = args.map(({ ref, type, location }, i) => {
      const argument = new BlockArgument(type, block, i, this.locationAt(ref.offset));
      this.names.define(ref, argument);
      if (location) this.applyLocation(location, argument);
      return argument;
    });
  }

  private labelledBlock(): Block {
    const { offset } = this;
    const block = this.names.defineBlock(this.prefixedName("block"), offset);
    const args = this.optionalList("(", () => {
      const ref = this.valueName();
      this.expect(":", " and type for SSA operand");
      return { ref, type: this.type(), location: this.trailingLocation() };
    });
    this.setArguments(block, args);
    this.expect(":", " after block name");
    return block;
  }

  /** `{ ... }`, where the op's syntax has already named the entry block's arguments if `args` has any. */
  region(args: readonly ArgumentRef[] = []): Region {
    this.expect("{", " to begin a region");
    const { customOp, opStart, defaultDialect } = this;
    const region = new Region();
    if (customOp) this.defaultDialect = customOp.spec.defaultDialect ?? "";
    this.names.open();
    if (args.length > 0 && this.at("^")) this.fail("invalid block name in region with named arguments");
    if (args.length > 0 || !(this.at("}") || this.at("^"))) region.insert(new Block());
    for (const arg of args) {
      const location = this.names.earlierMention(arg.ref);
      if (location) {
        const note = { message: "previously referenced here", location };
        this.fail(`region entry argument '${this.textOf(arg.ref.word)}' is already in use`, arg.ref.offset, note);
      }
    }
    if (args.length > 0) this.setArguments(region.body, args);
    this.nested(() => {
      while (!this.eat("}")) {
        if (this.at("^")) region.insert(this.labelledBlock());
        else region.last?.insert(this.operation());
      }
    });
    this.names.close();
    this.customOp = customOp;
    this.opStart = opStart;
    this.defaultDialect = defaultDialect;
    return region;
  }

  /** Ends `region` with the op's implicit terminator, unless it has one. An empty region gets a block. */
  ensureTerminator(region: Region): Region {
    if (region.isEmpty) region.insert(new Block());
    const def = this.context.op(this.customOp?.spec.implicitTerminator ?? "");
    if (def && !region.last?.last?.has("terminator"))
      region.last?.insert(def.instantiate({}, this.locationAt(this.opStart)));
    return region;
  }

  operation(): Operation {
    const start = this.offset;
    const bindings = this.at("%") ? this.resultBindings() : undefined;
    this.customOp = undefined;
    const op = this.knownOps?.find() ?? this.newOperation();
    const location = this.trailingLocation();
    if (location) this.applyLocation(location, op);
    if (bindings) this.bindResults(op, bindings, start);
    this.heapOrder?.add(op);
    return op;
  }

  private newOperation(): Operation {
    const { offset, namesRead } = this;
    const isGeneric = this.at('"');
    if (!isGeneric && !this.atKeyword) this.failExpected("operation name in quotes");
    const op = isGeneric ? this.genericOperation() : this.customOperation();
    // A short name means another op under another default dialect.
    if (isGeneric || this.at(op.name, offset)) this.knownOps?.add(op, this.namesRead - namesRead);
    return op;
  }

  /** Its `number` is how many results it names. */
  private resultBinding(): OperandRef {
    if (!this.at("%")) this.failExpected("valid ssa identifier");
    const { offset } = this;
    const word = this.prefixedName("SSA");
    const number = this.eat(":") ? (this.optionalInteger() ?? this.failExpected("integer number of results")) : 1;
    if (number < 1) this.fail("expected named operation to have at least 1 result", this.previousEnd);
    return { word, number, offset };
  }

  protected resultBindings(): OperandRef[] {
    const bindings = [this.resultBinding()];
    while (this.eat(",")) bindings.push(this.resultBinding());
    this.expect("=", " after SSA name");
    return bindings;
  }

  protected bindResults(op: Operation, bindings: readonly OperandRef[], start: number): void {
    let count = 0;
    for (let i = 0; i < bindings.length; i++) count += bindings[i].number;
    if (op.resultCount === 0) this.fail("cannot name an operation with no results", start);
    if (count !== op.resultCount)
      this.fail(`operation defines ${op.resultCount} results but was provided ${count} to bind`, start);
    for (let i = 0, next = 0; i < bindings.length; next += bindings[i++].number)
      this.names.define(bindings[i], op.resultAt(next), bindings[i].number);
  }

  protected customDef(): AnyOpDef {
    const start = this.offset;
    const word = this.keywordWord();
    word.op ??= this.context.op(this.textOf(word));
    if (word.op) return word.op;
    const name = this.textOf(word);
    const qualified = name.includes(".") ? name : `${this.defaultDialect}.${name}`;
    const def = this.context.op(qualified);
    if (def) return def;
    const dialect = qualified.split(".")[0];
    const known = this.context.dialect(dialect);
    const tried = qualified === name ? "" : ` (tried '${qualified}' as well)`;
    const notes = known?.adviceOnUnknownOps ? [{ message: known.adviceOnUnknownOps }] : [];
    if (known) this.fail(`custom op '${name}' is unknown${tried}`, start, ...notes);
    return this.fail(`Dialect \`${dialect}' not found for custom op '${name}' `, start, {
      message:
        "only the generic form of such an op can be read: print the file with the tool that made it and --mlir-print-op-generic, then pass --allow-unregistered-dialect",
    });
  }

  private customOperation(): Operation {
    const start = this.offset;
    const def = this.customDef();
    this.customOp = def;
    this.opStart = start;
    const { parse, hasFormat } = syntaxOf(def);
    if (!parse && !hasFormat) this.failOp("has no custom assembly form", start);
    try {
      const location = this.locationAt(start);
      return parse ? def.instantiate(parse(this), location) : def.assemble(parseWithFormat(this, def), location);
    } catch (error) {
      if (error instanceof InvalidChange) this.fail(error.message, start);
      throw error;
    }
  }

  protected genericDef(): AnyOpDef {
    const start = this.offset;
    const def = genericDefinition(this.context, this.string());
    return typeof def === "string" ? this.fail(def, start) : def;
  }

  private successorList(): Block[] {
    if (this.at("]")) this.failExpected("list element");
    return this.listUntil("]", () => this.successor());
  }

  private genericProperties(): Attribute | undefined {
    if (!this.eat("<")) return undefined;
    const given = this.attribute();
    this.expect(">", " to close properties");
    return given;
  }

  private genericOperation(): Operation {
    const start = this.offset;
    const def = this.genericDef();
    this.expect("(", " to start operand list");
    const refs = this.operands();
    this.expect(")", " to end operand list");
    if (this.at("[") && def.isRegistered && !def.traits.has("terminator")) this.fail("successors in non-terminator");
    const successors = this.eat("[") ? this.successorList() : [];
    const given = this.genericProperties();
    const regions = this.optionalList("(", () => this.region(), " to end region list");
    const written = this.attrDict();
    this.expect(":", " followed by operation type");
    const typeStart = this.offset;
    const type = this.type();
    if (!(type instanceof FunctionType)) this.fail("expected function type", typeStart);
    if (type.inputs.length !== refs.length)
      this.fail(
        `expected ${refs.length} operand type${refs.length === 1 ? "" : "s"} but had ${type.inputs.length}`,
        typeStart,
      );
    const operands = this.resolveAll(refs, type.inputs);
    const location = this.locationAt(start);
    const properties = propertiesFrom(def, given, location);
    const all = withAddedProperties(def, written, given);
    const attributes = def.absorbAttributes(properties, typeof all === "string" ? this.fail(all, start) : all);
    return new Operation(def, location, operands, type.results, properties, attributes, regions, successors);
  }
}
