import { type Attribute, DictionaryAttr, type DistinctAttr, type NamedAttribute, UnitAttr } from "../ir/attributes.ts";
import { instanceOf, type TypeConstraint, type TypeFamily } from "../ir/constraints.ts";
import type { Context } from "../ir/context.ts";
import { Resource } from "../ir/elements.ts";
import { Pool } from "../ir/interned.ts";
import type { Source } from "../ir/source.ts";
import { FunctionType, type Type } from "../ir/types.ts";
import { parseOptionalAttribute } from "./parse-attribute.ts";
import { parseOptionalType } from "./parse-type.ts";
import { Scanner } from "./scanner.ts";
import { SpanCache } from "./span-cache.ts";

declare module "../ir/context.ts" {
  interface Dialect {
    /** For each mnemonic, a parser of what follows `#dialect.mnemonic`. */
    readonly attributes?: Readonly<Record<string, (p: AttributeParser) => Attribute>>;
    /** For each mnemonic, a parser of what follows `!dialect.mnemonic`. */
    readonly types?: Readonly<Record<string, (p: AttributeParser) => Type>>;
  }
}

const ANY_FUNCTION = instanceOf(FunctionType, "function type");

/** Parses types and attributes. Programs repeat the same few, so they are remembered by their bytes. */
export class AttributeParser extends Scanner {
  readonly typeAliases: Map<string, Type> = new Map();
  readonly attributeAliases: Map<string, Attribute> = new Map();
  readonly distinctAttributes: Pool<DistinctAttr, bigint> = new Pool();
  private readonly resources = new Map<string, Resource>();
  private readonly knownTypes: SpanCache<Type>;
  private readonly knownAttributes: SpanCache<Attribute>;

  constructor(
    readonly context: Context,
    source: Source,
    start?: number,
    end?: number,
  ) {
    super(source, start, end);
    this.knownTypes = new SpanCache(this.bytes, false);
    this.knownAttributes = new SpanCache(this.bytes, true);
  }

  protected remembered<T>(cache: SpanCache<T>, parse: (p: this) => T | undefined): T | undefined {
    const known = cache.find(this.offset);
    if (!known) return this.remember(cache, parse);
    this.advanceTo(cache.end);
    return known;
  }

  private remember<T>(cache: SpanCache<T>, parse: (p: this) => T | undefined): T | undefined {
    const { offset } = this;
    const { end, hash } = cache;
    const value = this.nested(() => parse(this));
    if (value && this.previousEnd === end) cache.add(offset, end, hash, value);
    return value;
  }

  resource(name: string): Resource {
    const resource = this.resources.get(name) ?? new Resource(name);
    this.resources.set(name, resource);
    return resource;
  }

  optionalType(): Type | undefined {
    return this.remembered(this.knownTypes, parseOptionalType);
  }

  type(): Type {
    return this.optionalType() ?? this.failExpected("non-function type");
  }

  /** A type of the class that `constraint` asks for. */
  typeOfKind<T extends Type>(constraint: TypeConstraint<T>): T {
    const start = this.offset;
    const type = this.type();
    return constraint.test(type) ? type : this.failKind(constraint.family, type, start);
  }

  /** A type of `family`, or of any if there is none. */
  typeOfFamily(family: TypeFamily | undefined): Type {
    const start = this.offset;
    const type = this.type();
    if (!family) return type;
    for (let i = 0; i < family.classes.length; i++) if (type instanceof family.classes[i]) return type;
    return this.failKind(family, type, start);
  }

  private failKind(family: TypeFamily | undefined, found: Type, at: number): never {
    const detail = family?.name ? `: expected ${family.name}, but found '${found}'` : "";
    return this.failOp(`invalid kind of type specified${detail}`, at);
  }

  /** One or more types, separated by commas. */
  types(): Type[] {
    return this.separated(() => this.type());
  }

  colonType(): Type {
    this.expect(":");
    return this.type();
  }

  colonTypes(): Type[] {
    this.expect(":");
    return this.types();
  }

  /** `: types`, if a colon comes next. */
  optionalColonTypes(): Type[] {
    return this.eat(":") ? this.types() : [];
  }

  /** What follows an arrow: one type, or a list in parentheses. */
  resultTypes(): Type[] {
    return this.at("(") ? this.list("(", () => this.type()) : [this.type()];
  }

  /** `-> types`, if an arrow comes next. */
  optionalArrowTypes(): Type[] {
    return this.eat("->") ? this.resultTypes() : [];
  }

  functionType(): FunctionType {
    return this.typeOfKind(ANY_FUNCTION);
  }

  /** Given a `type`, the attribute is written without its own. */
  optionalAttribute(type?: Type): Attribute | undefined {
    return type ? this.attributeOfType(type) : this.remembered(this.knownAttributes, parseOptionalAttribute);
  }

  private attributeOfType(type: Type): Attribute | undefined {
    return this.nested(() => parseOptionalAttribute(this, type));
  }

  attribute(type?: Type): Attribute {
    return this.optionalAttribute(type) ?? this.failExpected("attribute value");
  }

  dictionary(): DictionaryAttr {
    const seen = new Set<string>();
    const entry = (): NamedAttribute => {
      const start = this.offset;
      const name = this.optionalString() ?? this.optionalKeyword() ?? this.failExpected("attribute name");
      if (name === "") this.fail("expected valid attribute name", start);
      if (seen.has(name)) this.fail(`duplicate key '${name}' in dictionary attribute`, start);
      seen.add(name);
      return [name, this.eat("=") ? this.attribute() : UnitAttr.instance];
    };
    return DictionaryAttr.get(this.list("{", entry, " in attribute dictionary"));
  }

  /** `{...}`, or the empty dictionary if none comes next. */
  attrDict(): DictionaryAttr {
    return this.at("{") && !this.at("{-#") ? (this.attribute() as DictionaryAttr) : DictionaryAttr.empty;
  }

  /** `attributes {...}`, or the empty dictionary. */
  attrDictWithKeyword(): DictionaryAttr {
    return this.eat("attributes") ? this.dictionary() : DictionaryAttr.empty;
  }
}
