import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type AnyOpDef,
  allDefined,
  Block,
  Builder,
  Cloner,
  FloatType,
  type NumberType,
  type Operation,
  poison,
  range,
  type Scalar,
  sameItems,
  type Type,
  type Value,
  wrapInteger,
} from "../../dialects/kit.ts";
import * as ub from "../../dialects/ub/ops.ts";
import type { Random } from "../values/random.ts";
import { Scalars } from "../values/scalars.ts";
import { type Form, PROVED_TYPES } from "./forms.ts";

/** An expression. One that is used twice is one object. */
export type Expression =
  | { readonly type: NumberType; readonly kind: "argument" }
  | { readonly type: NumberType; readonly kind: "constant"; readonly value: Scalar }
  | Application;

export interface Application {
  readonly type: NumberType;
  readonly kind: "application";
  readonly form: Form;
  readonly operands: readonly Expression[];
  /** As the root of a case, it returns only this result if `isPartlyUsed`, and otherwise all. */
  readonly result: number;
  readonly isPartlyUsed?: boolean;
}

/** `root` and all that it is made of, each once, users first. */
export function partsOf(root: Expression): Expression[] {
  const parts = new Set([root]);
  for (const part of parts) if (part.kind === "application") for (const operand of part.operands) parts.add(operand);
  return [...parts];
}

/** A copy of `root` with each part changed, after its own operands. Nothing if a part cannot be. */
export function rebuilt(
  root: Application,
  change: (part: Expression, original: Expression) => Expression | undefined,
): Application | undefined {
  const copies = new Map<Expression, Expression | undefined>();
  const copy = (part: Expression): Expression | undefined => {
    if (copies.has(part)) return copies.get(part);
    const operands = part.kind === "application" ? allDefined(part.operands.map(copy)) : [];
    copies.set(part, operands && change(part.kind === "application" ? { ...part, operands } : part, part));
    return copies.get(part);
  };
  return copy(root) as Application | undefined;
}

/** Text that tells cases apart: in every detail, or else only by their ops and how those are joined. */
export function spellCase(root: Application, isDetailed: boolean): string {
  const parts = partsOf(root);
  const spell = (part: Expression): string => {
    if (part.kind === "argument") return isDetailed ? `${part.type}` : "x";
    if (part.kind === "constant")
      return isDetailed ? `${inspectable(part.value)}:${part.type}` : part.value === poison ? "poison" : "c";
    const { sample } = part.form;
    const details = isDetailed ? `${sample.properties} ${part.type}` : "";
    return `${sample.name}#${part.result}${part.isPartlyUsed ? "!" : ""} ${details}(${part.operands.map((each) => parts.indexOf(each))})`;
  };
  return parts.map(spell).join("; ");
}

const inspectable = (value: Scalar): string => (Object.is(value, -0) ? "-0" : String(value));

/** The body of a function that computes `root`, and the op that does. */
export function bodyOf(root: Application): { body: Block; op: Operation } {
  const body = new Block();
  const b = new Builder(body);
  const values = new Map<Expression, Value>();
  const build = (part: Expression): Value => {
    if (part.kind === "argument") return body.addArgument(part.type, b.location);
    if (part.kind === "constant")
      return part.value === poison
        ? b.create(ub.Poison, { result: part.type })
        : arith.constant(b, part.type, part.value);
    const { sample } = part.form;
    return b.insert(new Cloner().map(sample.operands, part.operands.map(built)).cloneOp(sample)).resultAt(part.result);
  };
  const built = (part: Expression): Value => {
    const value = values.get(part) ?? build(part);
    values.set(part, value);
    return value;
  };
  const result = built(root);
  const op = result.definingOp as Operation;
  b.create(func.Return, { values: root.isPartlyUsed ? [result] : op.results });
  return { body, op };
}

/** Where conversions and shifts between the widths change their ways. */
const LANDMARKS = [7, 8, 11, 15, 16, 24, 31, 32, 48, 53, 56, 63, 64].flatMap((bits) => [
  BigInt(bits),
  1n << BigInt(bits),
]);

const keyOf = ({ def, sample }: Form, retyped = (type: Type): Type => type): string =>
  `${def.id} ${[...sample.operands, ...sample.results].map(({ type }) => retyped(type).id)}`;

/** Makes small expressions at random, and variations of them. */
export class CaseMaker {
  private readonly scalars: Scalars;
  private readonly byDef = new Map<AnyOpDef, Form[]>();
  private readonly byTypes = new Map<string, Form[]>();
  /** For each type and op, the forms that give that type. */
  private readonly producers = new Map<Type, Map<AnyOpDef, Form[]>>();

  constructor(
    private readonly random: Random,
    forms: readonly Form[],
  ) {
    this.scalars = new Scalars(random, LANDMARKS, false);
    const add = <Key>(table: Map<Key, Form[]>, key: Key, form: Form): unknown =>
      table.get(key)?.push(form) ?? table.set(key, [form]);
    for (const form of forms) {
      add(this.byDef, form.def, form);
      add(this.byTypes, keyOf(form), form);
      for (const type of new Set(form.sample.results.map((result) => result.type))) {
        const table = this.producers.get(type) ?? new Map();
        this.producers.set(type, table);
        add(table, form.def, form);
      }
    }
  }

  private constant(type: NumberType): Expression {
    const { random, scalars } = this;
    if (random.chance(0.03)) return { kind: "constant", type, value: poison };
    // What is left when a narrower type is taken off.
    if (!(type instanceof FloatType) && random.chance(0.1))
      return { kind: "constant", type, value: wrapInteger(type, BigInt(type.width - random.pick(PROVED_TYPES).width)) };
    const value = random.chance(0.3)
      ? random.pick(scalars.cornersOf(type).slice(0, 4))
      : scalars.draw(type, random.pick(["corners", "corners", "mixed", "mixed", "small"]));
    return { kind: "constant", type, value };
  }

  private apply(form: Form, type: Type | undefined, depth: number, made: Expression[]): Application {
    const { results } = form.sample;
    const result = this.random.pick(range(results.length).filter((at) => !type || results[at].type === type));
    const operands = form.operands.map((each) => this.operand(each, form.def, depth, made));
    return { kind: "application", type: results[result].type as NumberType, form, operands, result };
  }

  /** Rules mostly look for an op of their own kind or dialect, for a constant, or for one value twice. */
  private operand(type: NumberType, user: AnyOpDef, depth: number, made: Expression[]): Expression {
    const { random } = this;
    const earlier = made.filter((each) => each.type === type);
    if (earlier.length > 0 && random.chance(0.35)) {
      const same = random.pick(earlier);
      return same.kind === "application" && depth > 0 && random.chance(0.6)
        ? this.apply(same.form, type, 0, made)
        : same;
    }
    const table = this.producers.get(type);
    let part: Expression = random.chance(0.5) ? { kind: "argument", type } : this.constant(type);
    if (table && depth > 0 && random.chance(0.55)) {
      const all = [...table.keys()];
      const isNear = random.chance(0.8);
      const near = random.chance(0.2) ? [user] : all.filter(({ dialect }) => !isNear || dialect === user.dialect);
      const forms = table.get(random.pick(near.length > 0 ? near : all)) ?? table.get(random.pick(all)) ?? [];
      part = this.apply(random.pick(forms), type, random.chance(0.05) ? 1 : 0, made);
    }
    made.push(part);
    return part;
  }

  /** Nothing if `def` has no forms. */
  fresh(def: AnyOpDef): Application | undefined {
    const forms = this.byDef.get(def);
    const root = forms && this.apply(this.random.pick(forms), undefined, 1, []);
    return root && root.form.sample.results.length > 1 && this.random.chance(0.5)
      ? { ...root, isPartlyUsed: true }
      : root;
  }

  /** The same ops, with other constants and attributes, and perhaps another type in place of one. */
  varied(root: Application): Application | undefined {
    const { random } = this;
    const old = random.chance(0.4) ? random.pick(partsOf(root)).type : undefined;
    const replacement = random.pick(PROVED_TYPES);
    const retyped = <T extends Type>(type: T): T | NumberType =>
      type === (old as Type | undefined) ? replacement : type;
    return rebuilt(root, (part) => {
      const type = retyped(part.type);
      if (part.kind === "argument") return { ...part, type };
      if (part.kind === "constant") return type !== part.type || random.chance(0.5) ? this.constant(type) : part;
      const forms = this.byTypes.get(keyOf(part.form, retyped)) ?? [];
      const alike = random.chance(0.5)
        ? forms.find(({ sample }) => sameItems(sample.properties, part.form.sample.properties))
        : undefined;
      return forms.length > 0 ? { ...part, type, form: alike ?? random.pick(forms) } : undefined;
    });
  }
}
