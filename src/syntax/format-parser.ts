import { isFlagKind } from "../ir/attribute-kinds.ts";
import { type Attribute, DictionaryAttr, UnitAttr } from "../ir/attributes.ts";
import { type Block, Region } from "../ir/block.ts";
import { type AnyOpDef, flatten, type Groups, type OpParts } from "../ir/op-definition.ts";
import { inferTypes, standsForAll } from "../ir/type-inference.ts";
import type { Type } from "../ir/types.ts";
import type { Value } from "../ir/value.ts";
import { parseClauses } from "./clauses.ts";
import { type Element, type Format, formatOf, type Variable } from "./format.ts";
import type { OperandRef } from "./name-scopes.ts";
import type { OpParser } from "./op-parser.ts";
import type { DirectiveArgument } from "./op-syntax.ts";
import { parsePropertiesAndAttributes } from "./property-list.ts";

const NONE: readonly never[] = [];

/** Quicker than `fill`, which is not inlined. */
function blanks<T>(count: number): (T | undefined)[] {
  const list = new Array<T | undefined>(count);
  for (let i = 0; i < count; i++) list[i] = undefined;
  return list;
}

/** Deals a flat list out to the groups. */
function deal<T>(groups: Groups, items: readonly T[]): T[][] {
  return groups.list.map((_, i) => {
    const start = groups.start(i, items.length);
    return items.slice(start, i === groups.list.length - 1 ? undefined : start + groups.size(i, items.length));
  });
}

const nextType = ({ p }: FormatParser): Type => p.type();
const nextOperand = ({ p }: FormatParser): OperandRef => p.operand();
const nextRegion = (parser: FormatParser): Region => parser.region();
const nextSuccessor = ({ p }: FormatParser): Block => p.successor();

/** The state of reading one op by its format. */
class FormatParser {
  refs: (readonly OperandRef[] | undefined)[];
  /** The types that the text gives. */
  operands: (readonly Type[] | undefined)[];
  results: (readonly Type[] | undefined)[];
  readonly properties: (Attribute | undefined)[];
  /** What `type(operands)` gave. */
  allOperandTypes: readonly Type[] | undefined = undefined;
  attributes = DictionaryAttr.empty;
  regions: (readonly Region[] | undefined)[] | undefined = undefined;
  successors: Block[] | undefined = undefined;

  constructor(
    readonly p: OpParser,
    readonly def: AnyOpDef,
  ) {
    this.refs = blanks(def.operandGroups.list.length);
    this.operands = blanks(def.operandGroups.list.length);
    this.results = blanks(def.resultGroups.list.length);
    this.properties = blanks(def.attributeNames.length);
  }

  private get({ kind, index, isType }: Variable): DirectiveArgument<OperandRef> {
    if (isType) return (kind === "operand" ? this.operands : this.results)[index] ?? NONE;
    return kind === "attribute" ? this.properties[index] : (this.refs[index] ?? NONE);
  }

  private set({ kind, index, isType }: Variable, value: DirectiveArgument<OperandRef>): void {
    if (kind === "attribute") this.properties[index] = value as Attribute | undefined;
    else if (kind === "region") {
      this.regions ??= [];
      this.regions[Math.max(index, 0)] = value instanceof Region ? [value] : (value as Region[] | undefined);
    } else if (index >= 0) {
      if (isType) (kind === "operand" ? this.operands : this.results)[index] = value as Type[];
      else this.refs[index] = value as OperandRef[];
    } else if (kind === "result") this.results = deal(this.def.resultGroups, value as Type[]);
    else if (isType) {
      this.allOperandTypes = value as Type[];
      this.operands = deal(this.def.operandGroups, this.allOperandTypes);
    } else this.refs = deal(this.def.operandGroups, value as OperandRef[]);
  }

  private attribute({ index, isQualified }: Variable, isTentative: boolean): Attribute | undefined {
    const { p, def } = this;
    const kind = def.attributeKinds[index];
    if (isFlagKind(kind)) return UnitAttr.instance;
    if (kind.syntax && !isQualified) return kind.syntax.parse(p, def.attributeNames[index], !isTentative);
    return isTentative ? p.optionalAttribute(kind.valueType) : p.attribute(kind.valueType);
  }

  region(): Region {
    const region = this.p.region();
    return this.def.spec.implicitTerminator ? this.p.ensureTerminator(region) : region;
  }

  /** The list that begins with `first`, if there is one. */
  private several<T>({ arity }: Variable, first: T | undefined | false, next: (parser: this) => T): readonly T[] {
    if (!first) return NONE;
    const items: T[] = [first];
    if (arity === "variadic") while (this.p.eat(",")) items.push(next(this));
    return items;
  }

  /** Gives whether anything was there. If `isTentative`, there need not be. */
  private variable(variable: Variable, isTentative: boolean): boolean {
    const { p } = this;
    const { kind } = variable;
    const before = p.offset;
    const isMandatory = variable.arity === "single" && !isTentative;
    if (variable.isType) {
      const types = isMandatory
        ? p.typeOfFamily(variable.family).alone
        : this.several(variable, p.optionalType(), nextType);
      this.set(variable, types);
    } else if (kind === "operand")
      this.set(variable, this.several(variable, isMandatory ? p.operand() : p.optionalOperand(), nextOperand));
    else if (kind === "attribute") this.set(variable, this.attribute(variable, isTentative));
    else if (kind === "region")
      this.set(variable, this.several(variable, (isMandatory || p.at("{")) && this.region(), nextRegion));
    else {
      const blocks = this.several(variable, (isMandatory || p.at("^")) && p.successor(), nextSuccessor);
      this.successors = [...(this.successors ?? NONE), ...blocks];
    }
    return p.offset !== before;
  }

  private element(element: Element, isTentative: boolean): boolean {
    const { p } = this;
    switch (element.tag) {
      case "literal":
        if (isTentative) return p.eat(element.text);
        p.expect(element.text);
        return true;
      case "whitespace":
        return false;
      case "variable":
        return this.variable(element.variable, isTentative);
      case "attributes": {
        const start = p.offset;
        if (element.withProperties) this.attributes = parsePropertiesAndAttributes(p);
        else if (element.withKeyword) this.attributes = p.attrDictWithKeyword();
        else this.attributes = p.atKeyword ? parseClauses(p, this.def) : p.attrDict();
        if (p.offset !== start) p.checkInherentAttributes(this.attributes, start);
        return true;
      }
      case "function": {
        const type = p.functionType();
        this.set(element.inputs, type.inputs);
        this.set(element.results, type.results);
        return true;
      }
      case "custom": {
        const before = p.offset;
        const values = element.directive.parse(
          p,
          ...element.args.filter((arg) => arg.isRef).map((arg) => this.get(arg)),
        );
        for (const [i, arg] of element.args.filter((each) => !each.isRef).entries()) this.set(arg, values[i]);
        return p.offset !== before;
      }
      case "group":
        if (!this.optional(element.present)) this.sequence(element.absent, 0);
        return true;
      case "clauses":
        for (let left = element.clauses; left.length > 0; ) {
          const found = left.find((clause) => this.optional(clause.elements));
          if (!found) break;
          left = left.filter((clause) => clause !== found);
        }
        return true;
    }
  }

  private optional(elements: readonly Element[]): boolean {
    let first = 0;
    while (elements[first].tag === "whitespace") first++;
    if (!this.element(elements[first], true)) return false;
    this.sequence(elements, first + 1);
    return true;
  }

  sequence(elements: readonly Element[], from: number): void {
    for (let i = from; i < elements.length; i++) this.element(elements[i], false);
  }

  private checkTypeSources({ typeSources }: Format): void {
    for (let i = 0; i < typeSources.length; i++) {
      const { slot, group } = typeSources[i];
      const type = (slot.part === "operands" ? this.operands : this.results)[slot.index]?.[0];
      if (type && !group.constraint.test(type))
        this.p.failOp(`'${group.name}' must be ${group.constraint.summary}, but got '${type}'`, this.p.opStart);
    }
  }

  private resolveGroup(group: number): readonly Value[] {
    const { p, def } = this;
    const refs = this.refs[group] ?? NONE;
    const types = this.operands[group];
    if (types && !standsForAll(types)) return p.resolveAll(refs, types);
    if (refs.length === 0) return NONE;
    if (types) return p.resolveAll(refs, types[0]);
    return p.failOp(`cannot tell the type of '${def.operandGroups.list[group].name}' from the types given`, p.opStart);
  }

  private allRegions(): readonly Region[] {
    return this.def.regionSlots.flatMap(([, kind], i) => {
      const parsed = this.regions?.[i] ?? NONE;
      return parsed.length > 0 || kind.endsWith("[]") ? parsed : [new Region()];
    });
  }

  finish(format: Format): OpParts {
    const { p, def, refs, allOperandTypes } = this;
    this.checkTypeSources(format);
    if (allOperandTypes) {
      const allRefs = flatten(refs);
      p.checkTypeCount(allRefs.length, allOperandTypes.length, p.opStart);
      let at = 0;
      this.operands = refs.map((group = NONE) => group.map(() => allOperandTypes[at++]));
    }
    const attributes = def.absorbAttributes(this.properties, this.attributes);
    inferTypes(def, this);
    const operands = new Array<readonly Value[]>(refs.length);
    for (let i = 0; i < refs.length; i++) operands[i] = this.resolveGroup(i);
    const regions = def.regionSlots.length > 0 ? this.allRegions() : NONE;
    return {
      operands,
      results: this.results,
      properties: this.properties,
      attributes,
      regions,
      successors: this.successors ?? NONE,
    };
  }
}

export function parseWithFormat(p: OpParser, def: AnyOpDef): OpParts {
  const parser = new FormatParser(p, def);
  const format = formatOf(def);
  parser.sequence(format.elements, 0);
  return parser.finish(format);
}
