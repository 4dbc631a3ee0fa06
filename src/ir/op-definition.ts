import { type AttributeKind, denseArrayKind } from "./attribute-kinds.ts";
import { type Attribute, DenseArrayAttr, DictionaryAttr, type NamedAttribute } from "./attributes.ts";
import { type Block, Region } from "./block.ts";
import type { TypeConstraint } from "./constraints.ts";
import { Pool } from "./interned.ts";
import { range, sameItems } from "./lists.ts";
import type { Location } from "./location.ts";
import { InvalidChange } from "./observer.ts";
import type {
  AttributeSlots,
  Capabilities,
  Inputs,
  OpBehavior,
  RegionSlots,
  Slots,
  SuccessorSlots,
  UncheckedFields,
  ValueSlots,
  View,
} from "./op-spec.ts";
import { Operation, type Properties } from "./operation.ts";
import type { Trait } from "./traits.ts";
import { inferTypes, type KnownTypes } from "./type-inference.ts";
import { i32, type Type } from "./types.ts";
import type { Use, Value } from "./value.ts";

export const SEGMENT_SIZES = "operandSegmentSizes";

const COMMON_TRAITS = [
  "commutative",
  "constant",
  "isolatedFromAbove",
  "noMemoryEffect",
  "recursiveEffects",
  "symbol",
  "symbolTable",
  "terminator",
] as const satisfies readonly Trait[];

export interface GroupInfo {
  readonly name: string;
  readonly constraint: TypeConstraint;
  readonly arity: "single" | "optional" | "variadic";
}

/** The operand groups or result groups of an op, and where each lies in the flat list. */
export class Groups {
  readonly list: readonly GroupInfo[];
  /** How many groups are optional or variadic. */
  readonly flexibleCount: number;

  constructor(slots: ValueSlots = {}) {
    this.list = Object.entries(slots).map(([name, slot]) =>
      "arity" in slot ? { name, ...slot } : { name, constraint: slot, arity: "single" },
    );
    this.flexibleCount = this.list.filter((group) => group.arity !== "single").length;
  }

  /** `segments` has a size for each group, where the op records them. */
  size(group: number, total: number, segments?: readonly number[]): number {
    if (segments) return segments[group];
    if (this.list[group].arity === "single") return 1;
    return Math.floor((total - this.list.length + this.flexibleCount) / this.flexibleCount);
  }

  start(group: number, total: number, segments?: readonly number[]): number {
    if (this.flexibleCount === 0) return group;
    let start = 0;
    for (let earlier = 0; earlier < group; earlier++) start += this.size(earlier, total, segments);
    return start;
  }
}

/** An op's parts in the order of its definition, before it is built. */
export interface OpParts {
  /** One list for each operand group. */
  operands: (readonly Value[])[];
  /** One list for each result group; a missing one is inferred. */
  results: (readonly Type[] | undefined)[];
  properties: (Attribute | undefined)[];
  /** May hold inherent attributes too. */
  attributes: DictionaryAttr;
  regions: readonly Region[];
  successors: readonly Block[];
}

const asList = <T>(field: unknown): readonly T[] =>
  Array.isArray(field) ? field : field === undefined ? [] : [field as T];

export function flatten<T>(lists: readonly (readonly T[] | undefined)[]): readonly T[] {
  if (lists.length === 1) return lists[0] ?? [];
  let length = 0;
  for (let i = 0; i < lists.length; i++) length += lists[i]?.length ?? 0;
  const flat = new Array<T>(length);
  for (let i = 0, at = 0; i < lists.length; i++) {
    const list = lists[i];
    if (list) for (let j = 0; j < list.length; j++) flat[at++] = list[j];
  }
  return flat;
}

/** The one definition of an op, from which its syntax, checks, builder and meaning are all derived. */
export class OpDef<S extends Slots> {
  private static count = 0;
  readonly id: number = OpDef.count++;
  readonly dialect: string;
  readonly traits: ReadonlySet<Trait>;
  /** The traits that are asked of every op, as fields, which are quicker to read than a set. */
  readonly is: { readonly [Name in (typeof COMMON_TRAITS)[number]]: boolean };
  readonly operandGroups: Groups;
  readonly resultGroups: Groups;
  readonly attributeNames: readonly string[];
  readonly attributeKinds: readonly AttributeKind[];
  readonly attributeSlots: ReadonlyMap<string, number>;
  readonly sortedAttributeSlots: readonly number[];
  /** The slot of `operandSegmentSizes`, or -1. */
  readonly segmentSlot: number;
  readonly regionSlots: readonly (readonly [name: string, kind: RegionSlots[string]])[];
  readonly successorSlots: readonly (readonly [name: string, kind: SuccessorSlots[string]])[];
  /** The properties of an op that sets none. Ops share it, so it must not change. */
  readonly defaultProperties: Properties;
  private viewClass: (new (op: Operation) => View<S>) | undefined;

  constructor(
    readonly name: string,
    readonly spec: Partial<S> & OpBehavior<S>,
    readonly isRegistered = true,
  ) {
    this.dialect = name.split(".")[0];
    this.traits = new Set([
      ...(spec.traits ?? []),
      ...(spec.implicitTerminator ? (["singleBlock"] as const) : []),
      ...(spec.traits?.includes("pure") ? (["noMemoryEffect"] as const) : []),
    ]);
    this.is = Object.fromEntries(COMMON_TRAITS.map((trait) => [trait, this.traits.has(trait)])) as this["is"];
    this.operandGroups = new Groups(spec.operands);
    this.resultGroups = new Groups(spec.results);
    const kinds: AttributeSlots = { ...spec.attributes };
    if (this.operandGroups.flexibleCount > 1 && !this.traits.has("sameVariadicSizes"))
      kinds[SEGMENT_SIZES] = denseArrayKind(i32);
    const names = Object.keys(kinds);
    this.attributeNames = names;
    this.attributeKinds = Object.values(kinds);
    this.attributeSlots = new Map(names.map((each, slot) => [each, slot]));
    this.sortedAttributeSlots = range(names.length).sort((a, b) => (names[a] < names[b] ? -1 : 1));
    this.defaultProperties = this.attributeKinds.map((kind) =>
      kind.presence === "defaulted" ? kind.defaultValue : undefined,
    );
    this.segmentSlot = names.indexOf(SEGMENT_SIZES);
    this.regionSlots = Object.entries(spec.regions ?? {});
    this.successorSlots = Object.entries(spec.successors ?? {});
  }

  /** The named parts of `op`, which must be of this kind. */
  view(op: Operation): View<S> {
    this.viewClass ??= this.makeViewClass();
    return new this.viewClass(op);
  }

  /** The named parts of `op`, if it is of this kind. */
  match(op: Operation | undefined): View<S> | undefined {
    return op?.def.name === this.name ? this.view(op) : undefined;
  }

  answer<Name extends keyof Capabilities>(capability: Name, op: Operation): Capabilities[Name] | undefined {
    const method = this.spec[capability] as ((view: View<S>) => Capabilities[Name] | undefined) | undefined;
    return method?.(this.view(op));
  }

  segmentSizes(op: Operation): readonly number[] | undefined {
    const sizes = this.segmentSlot < 0 ? undefined : op.properties[this.segmentSlot];
    return sizes instanceof DenseArrayAttr ? sizes.numbers : undefined;
  }

  /** Where an operand group, given by name or position, lies among the operands of `op`. */
  operandRange(op: Operation, group: number | (keyof S["operands"] & string)): { start: number; count: number } {
    const groups = this.operandGroups;
    const at = typeof group === "number" ? group : groups.list.findIndex(({ name }) => name === group);
    const segments = this.segmentSizes(op);
    return { start: groups.start(at, op.operandCount, segments), count: groups.size(at, op.operandCount, segments) };
  }

  operandsOf(op: Operation, group: number): Value[] {
    const segments = this.segmentSizes(op);
    const start = this.operandGroups.start(group, op.operandCount, segments);
    const values = new Array<Value>(this.operandGroups.size(group, op.operandCount, segments));
    for (let i = 0; i < values.length; i++) values[i] = op.operand(start + i);
    return values;
  }

  resultsOf(op: Operation, group: number): Value[] {
    const start = this.resultGroups.start(group, op.resultCount);
    return op.results.slice(start, start + this.resultGroups.size(group, op.resultCount));
  }

  private makeViewClass(): new (op: Operation) => View<S> {
    class OpView {
      // Defining a field is slow when, as here, many classes share one constructor.
      declare readonly op: Operation;
      constructor(op: Operation) {
        this.op = op;
      }
    }
    const define = (name: string, get: (this: OpView) => unknown): void => {
      Object.defineProperty(OpView.prototype, name, { get });
    };
    const defineFromOp = (name: string, read: (op: Operation) => unknown): void =>
      define(name, function () {
        return read(this.op);
      });
    this.operandGroups.list.forEach(({ name, arity }, i, groups) => {
      if (groups.slice(0, i + 1).every((group) => group.arity === "single"))
        define(name, function () {
          return this.op.operand(i);
        });
      else if (arity === "variadic") defineFromOp(name, (op) => this.operandsOf(op, i));
      else defineFromOp(name, (op) => this.operandsOf(op, i)[0]);
    });
    this.resultGroups.list.forEach(({ name, arity }, i) => {
      if (this.resultGroups.flexibleCount === 0) defineFromOp(name, (op) => op.resultAt(i));
      else if (arity === "variadic") defineFromOp(name, (op) => this.resultsOf(op, i));
      else defineFromOp(name, (op) => this.resultsOf(op, i)[0]);
    });
    for (const [i, { read }] of this.attributeKinds.entries())
      define(this.attributeNames[i], function () {
        return read(this.op.properties[i]);
      });
    for (const [i, [name, kind]] of this.regionSlots.entries())
      defineFromOp(name, kind.endsWith("[]") ? (op): unknown => op.regions.slice(i) : (op): unknown => op.regions[i]);
    for (const [i, [name, kind]] of this.successorSlots.entries())
      defineFromOp(name, (op) => (kind.endsWith("[]") ? op.successors.slice(i) : op.successors[i]));
    return OpView as new (
      op: Operation,
    ) => View<S>;
  }

  /** Moves the inherent attributes out of `attributes` into `properties`, fills in defaults, and returns the rest. */
  absorbAttributes(properties: (Attribute | undefined)[], attributes: DictionaryAttr): DictionaryAttr {
    const discardable: NamedAttribute[] = [];
    for (const entry of attributes.entries) {
      const slot = this.attributeSlots.get(entry[0]);
      if (slot === undefined) discardable.push(entry);
      else properties[slot] = entry[1];
    }
    for (let slot = 0; slot < this.defaultProperties.length; slot++) properties[slot] ??= this.defaultProperties[slot];
    return discardable.length === attributes.entries.length ? attributes : DictionaryAttr.get(discardable);
  }

  /** Builds an op that is in no block, inferring the result types that `parts` leaves out. */
  assemble(parts: OpParts, location: Location): Operation {
    const { operands, properties, regions, successors } = parts;
    const attributes = this.absorbAttributes(properties, parts.attributes);
    if (this.segmentSlot >= 0) properties[this.segmentSlot] = segmentSizesOf(operands);
    const flatOperands = flatten(operands);
    let results = parts.results;
    if (results.length < this.resultGroups.list.length || results.includes(undefined)) {
      const known: KnownTypes = {
        operands: operands.map((group) => group.map((value) => value.type)),
        results,
        properties,
      };
      inferTypes(this, known);
      const missing = this.resultGroups.list.filter((_, i) => !known.results[i]);
      if (missing.length > 0 && this.spec.inferResults) {
        const probe = new Operation(this, location, flatOperands, [], properties, attributes);
        const inferred = this.spec.inferResults(this.view(probe));
        probe.erase();
        if (!inferred) throw new InvalidChange(`'${this.name}' op failed to infer returned types`);
        results = [inferred];
      } else if (missing.some((group) => group.arity === "single")) {
        throw new InvalidChange(`'${this.name}' op cannot infer the type of its result`);
      }
    }
    const stored = sameItems(properties, this.defaultProperties) ? this.defaultProperties : properties;
    return new Operation(this, location, flatOperands, flatten(results), stored, attributes, regions, successors);
  }

  /** Builds an op that is in no block. Prefer a `Builder`. */
  instantiate(fields: UncheckedFields<S>, location: Location): Operation {
    const named: Record<string, unknown> = fields;
    const parts: OpParts = {
      operands: this.operandGroups.list.map(({ name }) => asList(named[name])),
      results: this.resultGroups.list.map(({ name }) => (named[name] === undefined ? undefined : asList(named[name]))),
      properties: this.attributeNames.map((name, i) =>
        named[name] === undefined ? undefined : this.attributeKinds[i].write(named[name]),
      ),
      attributes: fields.discardable ?? DictionaryAttr.empty,
      regions: flatten(
        this.regionSlots.map((slot) => asList<Region>(named[slot[0]] ?? (slot[1].endsWith("[]") ? [] : new Region()))),
      ),
      successors: flatten(this.successorSlots.map((slot) => asList<Block>(named[slot[0]]))),
    };
    return this.assemble(parts, location);
  }

  /** Removes some operands of `op`, from whichever groups hold them. */
  dropOperands(op: Operation, where: (use: Use) => boolean): void {
    const groups = this.operandGroups.list.map((_, i) => {
      const { start, count } = this.operandRange(op, i);
      return op.uses.slice(start, start + count).flatMap((use) => (where(use) ? [] : use.value));
    });
    const kept = flatten(groups);
    if (kept.length === op.operandCount) return;
    this.spec.beforeDroppingOperands?.(this.view(op), where);
    if (this.segmentSlot >= 0) op.setAttribute(SEGMENT_SIZES, segmentSizesOf(groups));
    op.setOperands(kept);
  }

  /** Changes the named operands, attributes and successors of `op` in place. */
  update(op: Operation, changes: Partial<Inputs<S>>): void {
    const named: Record<string, unknown> = changes;
    const operands = this.operandGroups.list.map(({ name }, i) =>
      name in named ? asList<Value>(named[name]) : this.operandsOf(op, i),
    );
    const properties = this.attributeNames.map((name, i) =>
      name in named ? this.attributeKinds[i].write(named[name]) : op.properties[i],
    );
    if (this.segmentSlot >= 0) properties[this.segmentSlot] = segmentSizesOf(operands);
    const current: Record<string, unknown> = this.view(op);
    const successors = this.successorSlots.flatMap(([name]) => asList<Block>(named[name] ?? current[name]));
    const flat = flatten(operands);
    if (flat.length !== op.operandCount) op.setOperands(flat);
    else for (const use of op.uses) use.set(flat[use.index]);
    if (!sameItems(properties, op.properties)) op.setAttributes(properties, op.attributes);
    if (!sameItems(successors, op.successors)) op.setSuccessors(successors);
  }
}

function segmentSizesOf(operands: readonly (readonly Value[])[]): DenseArrayAttr {
  return DenseArrayAttr.ofIntegers(
    i32,
    operands.map((group) => group.length),
  );
}

/** A definition whose slots are not known statically. Every `OpDef` is one. */
export interface AnyOpDef
  extends Omit<OpDef<Slots>, "spec" | "view" | "match" | "instantiate" | "update" | "operandRange"> {
  readonly spec: Partial<Slots> & UntypedBehavior;
  view(op: Operation): AnyView;
  instantiate(fields: object, location: Location): Operation;
  update(op: Operation, changes: object): void;
  operandRange(op: Operation, group: number | string): { start: number; count: number };
}

/** The view of an op of unknown kind. */
export interface AnyView {
  readonly op: Operation;
}

type NoSlots = { [Part in keyof Slots]: Record<never, never> };
type Widened = "sameTypes" | "derivedTypes" | "fold";
type UntypedBehavior = Omit<OpBehavior<NoSlots>, Widened> &
  Pick<OpBehavior<Slots>, "sameTypes" | "derivedTypes"> & { fold?(op: AnyView): unknown };

type SlotsOf<O, A, R, G, B> = { operands: O; attributes: A; results: R; regions: G; successors: B };

/** The view type of a definition, for helpers that take one. */
export type ViewOf<Def> = Def extends OpDef<infer S> ? View<S> : never;

export function defineOp<
  O extends ValueSlots = Record<never, never>,
  A extends AttributeSlots = Record<never, never>,
  R extends ValueSlots = Record<never, never>,
  const G extends RegionSlots = Record<never, never>,
  const B extends SuccessorSlots = Record<never, never>,
>(
  name: string,
  spec: { operands?: O; attributes?: A; results?: R; regions?: G; successors?: B } & NoInfer<
    OpBehavior<SlotsOf<O, A, R, G, B>>
  >,
): OpDef<SlotsOf<O, A, R, G, B>> {
  return new OpDef<SlotsOf<O, A, R, G, B>>(name, spec);
}

const unregistered = new Pool<AnyOpDef>();

/** The definition of an op that nothing is known about. Its one property is whatever stood in `<...>`. */
export function unregisteredOp(name: string): AnyOpDef {
  return unregistered.get(name, () => new OpDef<NoSlots>(name, { summary: "an unregistered op" }, false));
}

/** The op that defines `value`, if it is of kind `def`. */
export function producer<S extends Slots>(value: Value | undefined, def: OpDef<S>): View<S> | undefined {
  return def.match(value?.definingOp);
}
