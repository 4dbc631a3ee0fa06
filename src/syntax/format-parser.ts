import { unitAttr } from "../ir/attribute-kinds.ts";
import { type Attribute, DictionaryAttr, UnitAttr } from "../ir/attributes.ts";
import { type Block, Region } from "../ir/block.ts";
import { type AnyOpDef, flatten, type Groups, type OpParts } from "../ir/op-definition.ts";
import { inferTypes } from "../ir/type-inference.ts";
import type { Type } from "../ir/types.ts";
import type { Value } from "../ir/value.ts";
import { type Element, formatOf, type Variable } from "./format.ts";
import type { OperandRef } from "./name-scopes.ts";
import type { OpParser } from "./op-parser.ts";
import type { DirectiveArgument } from "./op-syntax.ts";

const NONE: readonly never[] = [];

/** Deals a flat list out to the groups. */
function deal<T>(groups: Groups, items: readonly T[]): T[][] {
  return groups.list.map((_, i) => {
    const start = groups.start(i, items.length);
    return items.slice(start, i === groups.list.length - 1 ? undefined : start + groups.size(i, items.length));
  });
}

/** The state of reading one op by its format. */
class FormatParser {
  refs: (readonly OperandRef[] | undefined)[];
  /** The types that the text gives. */
  operands: (readonly Type[] | undefined)[];
  results: (readonly Type[] | undefined)[];
  readonly properties: (Attribute | undefined)[];
  attributes = DictionaryAttr.empty;
  regions: (readonly Region[] | undefined)[] | undefined = undefined;
  successors: Block[] | undefined = undefined;

  constructor(
    readonly p: OpParser,
    readonly def: AnyOpDef,
  ) {
    this.refs = new Array(def.operandGroups.list.length).fill(undefined);
    this.operands = new Array(def.operandGroups.list.length).fill(undefined);
    this.results = new Array(def.resultGroups.list.length).fill(undefined);
    this.properties = new Array(def.attributeNames.length).fill(undefined);
  }

  private arityOf({ kind, index }: Variable): string {
    if (index < 0) return "variadic";
    if (kind === "operand" || kind === "result")
      return this.def[kind === "operand" ? "operandGroups" : "resultGroups"].list[index].arity;
    return this.def[kind === "region" ? "regionSlots" : "successorSlots"][index][1].endsWith("[]")
      ? "variadic"
      : "single";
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
    else if (isType) this.operands = deal(this.def.operandGroups, value as Type[]);
    else this.refs = deal(this.def.operandGroups, value as OperandRef[]);
  }

  private attribute({ index, isQualified }: Variable, isTentative: boolean): Attribute | undefined {
    const { p, def } = this;
    const kind = def.attributeKinds[index];
    if (kind === unitAttr) return UnitAttr.instance;
    if (kind.syntax && !isQualified) return kind.syntax.parse(p, def.attributeNames[index], !isTentative);
    return isTentative ? p.optionalAttribute(kind.valueType) : p.attribute(kind.valueType);
  }

  private region(): Region {
    const region = this.p.region();
    return this.def.spec.implicitTerminator ? this.p.ensureTerminator(region) : region;
  }

  /** Gives whether anything was there. If `isTentative`, there need not be. */
  private variable(variable: Variable, isTentative: boolean): boolean {
    const { p } = this;
    const before = p.offset;
    if (variable.kind === "attribute") this.set(variable, this.attribute(variable, isTentative));
    else {
      const arity = this.arityOf(variable);
      const isMandatory = arity === "single" && !isTentative;
      const several = <T>(first: T | undefined | false, next: () => T): T[] => {
        const items: T[] = first ? [first] : [];
        if (first && arity === "variadic") while (p.eat(",")) items.push(next());
        return items;
      };
      if (variable.isType) this.set(variable, isMandatory ? [p.type()] : several(p.optionalType(), () => p.type()));
      else if (variable.kind === "operand")
        this.set(variable, isMandatory ? [p.operand()] : several(p.optionalOperand(), () => p.operand()));
      else if (variable.kind === "region")
        this.set(
          variable,
          several((isMandatory || p.at("{")) && this.region(), () => this.region()),
        );
      else
        this.successors = [
          ...(this.successors ?? []),
          ...several((isMandatory || p.at("^")) && p.successor(), () => p.successor()),
        ];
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
      case "attributes":
        this.attributes = element.withKeyword ? p.attrDictWithKeyword() : p.attrDict();
        return true;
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

  finish(): OpParts {
    const { p, def } = this;
    const written = this.operands.slice();
    const attributes = def.absorbAttributes(this.properties, this.attributes);
    inferTypes(def, this);
    const operands = this.refs.map((refs = NONE, i): readonly Value[] => {
      const types = this.operands[i];
      if (refs.length === 0 && !written[i]) return NONE;
      if (!types)
        return p.failOp(`cannot tell the type of '${def.operandGroups.list[i].name}' from the types given`, p.opStart);
      return p.resolveAll(refs, !written[i] && types.length === 1 ? types[0] : types);
    });
    const regions = flatten(
      def.regionSlots.map(([, kind], i) => {
        const parsed = this.regions?.[i] ?? NONE;
        return parsed.length > 0 || kind.endsWith("[]") ? parsed : [new Region()];
      }),
    );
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
  parser.sequence(formatOf(def).elements, 0);
  return parser.finish();
}
