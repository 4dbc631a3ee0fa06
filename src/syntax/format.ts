import type { TypeFamily } from "../ir/constraints.ts";
import type { AnyOpDef, GroupInfo } from "../ir/op-definition.ts";
import { perDefinition } from "../ir/per-definition.ts";
import { type TypeSlot, typeSlotNamed } from "../ir/type-inference.ts";
import type { Directive } from "./op-syntax.ts";

/** A named part of the op. Index -1 stands for all operands, all results, all regions or all successors. */
export interface Variable {
  readonly kind: "operand" | "result" | "attribute" | "region" | "successor";
  readonly index: number;
  readonly arity: GroupInfo["arity"];
  /** What its type must be for parsing to go on. */
  readonly family: TypeFamily | undefined;
  /** Written `type(...)`. */
  readonly isType: boolean;
  /** Written `qualified(...)`: an attribute in its full form. */
  readonly isQualified: boolean;
  /** Written `ref(...)`: already parsed. */
  readonly isRef: boolean;
}

/** `space` says whether a space is printed first. */
export type Element =
  | { readonly tag: "literal"; readonly text: string; readonly printed: string }
  | { readonly tag: "whitespace"; readonly text: string }
  | { readonly tag: "variable"; readonly space: boolean; readonly variable: Variable }
  | { readonly tag: "attributes"; readonly withKeyword: boolean; readonly withProperties: boolean }
  | { readonly tag: "function"; readonly space: boolean; readonly inputs: Variable; readonly results: Variable }
  | {
      readonly tag: "custom";
      readonly space: boolean;
      readonly directive: Directive;
      readonly args: readonly Variable[];
    }
  | {
      readonly tag: "group";
      readonly anchors: readonly Variable[];
      readonly present: Element[];
      readonly absent: Element[];
    }
  | {
      readonly tag: "clauses";
      readonly clauses: readonly { readonly anchors: readonly Variable[]; readonly elements: Element[] }[];
    };

export interface Format {
  readonly elements: readonly Element[];
  /** The attributes that the format spells out, and so leaves out of the dictionary. */
  readonly spelledAttributes: readonly string[];
  /** The groups whose types others are derived from. Their constraints are checked while parsing. */
  readonly typeSources: readonly { readonly slot: TypeSlot; readonly group: GroupInfo }[];
}

const TOKEN = /`[^`]*`|\$?[\w-]+|\S/g;
const EVERY = { operands: "operand", results: "result", regions: "region", successors: "successor" } as const;

function variablesIn(element: Element): readonly Variable[] {
  if (element.tag === "variable") return [element.variable];
  if (element.tag === "function") return [element.inputs, element.results];
  return element.tag === "custom" ? element.args.filter((arg) => !arg.isRef) : [];
}

/** Reads a format string, and works out the spacing as MLIR does: from the text of the format alone. */
class FormatReader {
  private readonly tokens: string[];
  readonly spelledAttributes: string[] = [];
  private readonly spelledTypes: Variable[] = [];
  private wantsSpace = true;
  private afterPunctuation = false;

  constructor(private readonly def: AnyOpDef) {
    this.tokens = (def.spec.format?.match(TOKEN) ?? []).reverse();
  }

  private fail(message: string): never {
    throw new Error(`the format of '${this.def.name}' ${message}`);
  }

  private eat(token: string): boolean {
    return this.tokens.at(-1) === token && this.tokens.pop() !== undefined;
  }

  private expect(token: string): void {
    if (!this.eat(token)) this.fail(`lacks '${token}' before '${this.tokens.at(-1)}'`);
  }

  private arguments(): Variable[] {
    const variables: Variable[] = [];
    this.expect("(");
    while (!this.eat(")")) {
      variables.push(this.variable());
      this.eat(",");
    }
    return variables;
  }

  private variable(): Variable {
    const token = this.tokens.pop() ?? this.fail("ends early");
    if (token === "type") return this.typeOf(this.arguments()[0]);
    if (token === "qualified") return { ...this.arguments()[0], isQualified: true, family: undefined };
    if (token === "ref") return { ...this.arguments()[0], isRef: true };
    const named = (kind: Variable["kind"], index: number, arity: Variable["arity"], family?: TypeFamily): Variable => ({
      kind,
      index,
      arity,
      family,
      isType: false,
      isQualified: false,
      isRef: false,
    });
    if (Object.hasOwn(EVERY, token)) return named(EVERY[token as keyof typeof EVERY], -1, "variadic");
    const { def } = this;
    const name = token.slice(1);
    for (const [kind, { list }] of [
      ["operand", def.operandGroups],
      ["result", def.resultGroups],
    ] as const) {
      const index = list.findIndex((group) => group.name === name);
      if (index >= 0) return named(kind, index, list[index].arity, list[index].constraint.family);
    }
    for (const [kind, slots] of [
      ["region", def.regionSlots],
      ["successor", def.successorSlots],
    ] as const) {
      const index = slots.findIndex(([each]) => each === name);
      if (index >= 0) return named(kind, index, slots[index][1].endsWith("[]") ? "variadic" : "single");
    }
    if (def.attributeSlots.has(name)) {
      this.spelledAttributes.push(name);
      return named("attribute", def.attributeNames.indexOf(name), "single");
    }
    return this.fail(`names the unknown part '${token}'`);
  }

  private typeOf(variable: Variable): Variable {
    this.spelledTypes.push(variable);
    return { ...variable, isType: true };
  }

  typeSources(): Format["typeSources"] {
    const { def } = this;
    const isSpelled = ({ part, index }: TypeSlot): boolean =>
      this.spelledTypes.some((each) => `${each.kind}s` === part && (each.index < 0 || each.index === index));
    return Object.entries(def.spec.derivedTypes ?? {}).flatMap(([target, derived]) => {
      const slot = derived && typeSlotNamed(def, derived.from);
      if (!slot || !isSpelled(slot) || isSpelled(typeSlotNamed(def, target))) return [];
      return { slot, group: (slot.part === "operands" ? def.operandGroups : def.resultGroups).list[slot.index] };
    });
  }

  private takeSpace(): boolean {
    const space = this.wantsSpace || !this.afterPunctuation;
    [this.wantsSpace, this.afterPunctuation] = [true, false];
    return space;
  }

  private literal(text: string): Element {
    if (text === "\\n") return { tag: "whitespace", text: "\n" };
    if (text.trim() === "") {
      [this.wantsSpace, this.afterPunctuation] = [false, text === ""];
      return { tag: "whitespace", text };
    }
    const hugs = text.length === 1 && (this.afterPunctuation ? ">)}]," : "<>(){}[],").includes(text);
    const printed = this.wantsSpace && !hugs ? ` ${text}` : text;
    [this.wantsSpace, this.afterPunctuation] = [!["<", "(", "{", "["].includes(text), !/^[A-Za-z_]/.test(text)];
    return { tag: "literal", text, printed };
  }

  private group(): Element {
    const anchors: Variable[] = [];
    const present = this.sequence(anchors);
    this.expect(")");
    const absent = this.eat(":") && this.eat("(") ? this.sequence() : undefined;
    if (absent) this.expect(")");
    this.expect("?");
    if (anchors.length === 0) this.fail("has an optional group with no anchor");
    return { tag: "group", anchors, present, absent: absent ?? [] };
  }

  private clauses(): Element {
    this.expect("(");
    const clauses = [];
    do {
      [this.wantsSpace, this.afterPunctuation] = [true, false];
      const elements = this.sequence();
      clauses.push({ anchors: elements.flatMap(variablesIn), elements });
    } while (this.eat("|"));
    this.expect(")");
    return { tag: "clauses", clauses };
  }

  private element(): Element {
    if (this.tokens.at(-1)?.startsWith("`")) return this.literal(this.tokens.splice(-1)[0].slice(1, -1));
    if (this.eat("(")) return this.group();
    if (this.eat("oilist")) return this.clauses();
    const withProperties = this.eat("prop-dict");
    const withKeyword = this.eat("attr-dict-with-keyword");
    if (withKeyword || this.eat("attr-dict")) {
      this.afterPunctuation = false;
      return { tag: "attributes", withKeyword, withProperties };
    }
    if (this.eat("functional-type")) {
      const [inputs, results] = this.arguments().map((variable) => this.typeOf(variable));
      return { tag: "function", space: this.takeSpace(), inputs, results };
    }
    if (!this.eat("custom")) return { tag: "variable", variable: this.variable(), space: this.takeSpace() };
    const [, name] = this.tokens.splice(-3);
    const directive = this.def.spec.directives?.[name] ?? this.fail(`uses the unknown directive '${name}'`);
    return { tag: "custom", directive, args: this.arguments(), space: this.takeSpace() };
  }

  sequence(anchors?: Variable[]): Element[] {
    const elements: Element[] = [];
    while (![undefined, ")", "|"].includes(this.tokens.at(-1))) {
      const element = this.element();
      elements.push(element);
      if (this.eat("^")) anchors?.push(...variablesIn(element));
    }
    return elements;
  }
}

/** The parsed `format` of a definition. */
export const formatOf: (def: AnyOpDef) => Format = perDefinition((def) => {
  const reader = new FormatReader(def);
  const elements = reader.sequence();
  return { elements, spelledAttributes: reader.spelledAttributes, typeSources: reader.typeSources() };
});
