import type { AttributeKind } from "./attribute-kinds.ts";
import type { Attribute, DictionaryAttr, SymbolRefAttr } from "./attributes.ts";
import type { Block, Region } from "./block.ts";
import type { TypeConstraint, ValueGroup } from "./constraints.ts";
import type { Data, DataOf, Jump, Machine, Poison } from "./data.ts";
import type { Verdict } from "./diagnostics.ts";
import type { Operation } from "./operation.ts";
import type { Trait } from "./traits.ts";
import type { Type } from "./types.ts";
import type { Use, Value } from "./value.ts";

export type ValueSlots = Record<string, TypeConstraint | ValueGroup>;
export type AttributeSlots = Record<string, AttributeKind>;
/** How many blocks a region has: any number, exactly one, or at most one. Only the last region may be a list. */
export type RegionKind = "any" | "oneBlock" | "optionalBlock";
export type RegionSlots = Record<string, RegionKind | `${RegionKind}[]`>;
/** Only the last successor may be a list. */
export type SuccessorSlots = Record<string, "block" | "block[]">;

/** The named parts of an op. */
export interface Slots {
  operands: ValueSlots;
  attributes: AttributeSlots;
  results: ValueSlots;
  regions: RegionSlots;
  successors: SuccessorSlots;
}

type Grouped<Slot, Item> =
  Slot extends ValueGroup<Type, "variadic"> ? readonly Item[] : Slot extends ValueGroup ? Item | undefined : Item;
type SlotType<Slot> = Slot extends ValueGroup<infer T> ? T : Slot extends TypeConstraint<infer T> ? T : never;
export type ValuesOf<Slot> = Grouped<Slot, Value<SlotType<Slot>>>;
type PlainValue<Kind> = Kind extends AttributeKind<infer T> ? T : never;
type Listed<Slot, Item> = Slot extends `${string}[]` ? readonly Item[] : Item;
type KeysWhere<Record, Condition> = { [K in keyof Record]: Record[K] extends Condition ? K : never }[keyof Record];
type OptionalAt<Record, Keys> = Omit<Record, Keys & keyof Record> & Partial<Pick<Record, Keys & keyof Record>>;

type Operands<S extends Slots> = { readonly [K in keyof S["operands"]]: ValuesOf<S["operands"][K]> };
type Attributes<S extends Slots> = { readonly [K in keyof S["attributes"]]: PlainValue<S["attributes"][K]> };
type Regions<S extends Slots> = { readonly [K in keyof S["regions"]]: Listed<S["regions"][K], Region> };
type Successors<S extends Slots> = { readonly [K in keyof S["successors"]]: Listed<S["successors"][K], Block> };
type ResultTypes<S extends Slots> = { readonly [K in keyof S["results"]]?: Grouped<S["results"][K], Type> };

/** An op's parts by name, read when they are asked for. `op` is the operation itself. */
export type View<S extends Slots> = { readonly op: Operation } & Operands<S> &
  Attributes<S> &
  Regions<S> &
  Successors<S> & { readonly [K in keyof S["results"]]: ValuesOf<S["results"][K]> };

/** What may be changed in place. */
export type Inputs<S extends Slots> = Operands<S> & Attributes<S> & Successors<S>;

/** What building an op takes. A result is given as its type, unless that can be inferred. */
export type Fields<S extends Slots> = OptionalAt<Operands<S>, KeysWhere<S["operands"], ValueGroup>> &
  OptionalAt<Attributes<S>, KeysWhere<S["attributes"], { presence: "optional" | "defaulted" }>> &
  ResultTypes<S> &
  Partial<Regions<S>> &
  Successors<S> & { readonly discardable?: DictionaryAttr };

/** `Fields` before anything is known about them, as a parser has them. `discardable` may hold inherent attributes too. */
export type UncheckedFields<S extends Slots> = {
  readonly [K in keyof S["operands"]]?: Grouped<S["operands"][K], Value>;
} & Partial<Attributes<S> & Regions<S> & Successors<S>> &
  ResultTypes<S> & { readonly discardable?: DictionaryAttr };

type IsUnion<T, All = T> = T extends unknown ? ([All] extends [T] ? false : true) : never;

/** The result of an op that declares one, and the list of results otherwise. */
export type Results<S extends Slots> = [keyof S["results"]] extends [never]
  ? readonly Value[]
  : true extends IsUnion<keyof S["results"]>
    ? readonly Value[]
    : ValuesOf<S["results"][keyof S["results"]]>;

export type Arguments<S extends Slots> = {
  readonly [K in keyof S["operands"]]: Grouped<S["operands"][K], DataOf<SlotType<S["operands"][K]>>>;
};

/** An existing value, or a constant. A number or bigint becomes a constant of the result's own type. */
export type Folded<V = Value> = V | Attribute | bigint | number;

/** The meaning of an elementwise op, on elements that are not poison. The caller wraps or rounds the result. */
export type ElementFunction = {
  apply(...operands: (bigint | number)[]): bigint | number | Poison | readonly (bigint | number)[];
}["apply"];

export interface Effect {
  readonly kind: "read" | "write" | "allocate" | "free";
  /** What is affected. Left out, it could be anything. */
  readonly on?: Value;
}

/**
 * Questions that passes ask of ops of any dialect, with `op.ask(name)`. A definition answers one with a method of that
 * name. Higher layers add their own by declaration merging.
 */
export interface Capabilities {
  /** Its own memory effects. An op with neither this nor an effect trait may do anything. */
  effects: readonly Effect[];
  /** Whether an op without effects may run where it would not have, free of undefined behaviour. */
  speculatable: boolean;
  /** The value of an op with the "constant" trait. */
  constantValue: Attribute;
  /** For each successor, the range of operands that become its arguments. */
  successorOperands: readonly { readonly start: number; readonly count: number }[];
  /** What a call calls, with which arguments. */
  call: { readonly callee: SymbolRefAttr | Value; readonly args: readonly Value[] };
  /** The body of something that can be called. It is empty in a declaration. */
  callableBody: Region;
}

/** Members of a definition that higher layers add by declaration merging, such as its syntax. */
// biome-ignore lint/suspicious/noEmptyInterface: filled in by declaration merging
// biome-ignore lint/correctness/noUnusedVariables: merged declarations must agree on the parameter
export interface OpSpecExtensions<S extends Slots> {}

type ValueName<S extends Slots> = (keyof S["operands"] | keyof S["results"] | keyof S["attributes"]) & string;

/** A type that follows from another. For a group, `derive` gives a list. */
export interface DerivedType<Name = string> {
  readonly from: Name;
  /** Completes "failed to verify that ...". */
  readonly summary: string;
  /** Sees any type while parsing, and returns nothing if it makes no sense. */
  derive(type: Type): Type | readonly Type[] | undefined;
}

export type OpBehavior<S extends Slots> = OpSpecExtensions<S> & {
  readonly [Name in keyof Capabilities]?: { answer(op: View<S>): Capabilities[Name] | undefined }["answer"];
} & {
  /** One line for the op reference. */
  readonly summary: string;
  readonly traits?: readonly Trait[];
  /** The ops that it may be directly inside. */
  readonly parents?: readonly string[];
  /** The terminator that ends each of its single-block regions, and that the custom form may leave out. */
  readonly implicitTerminator?: string;
  /** Groups of operands, results and typed attributes that have one type. */
  readonly sameTypes?: readonly (readonly ValueName<S>[])[];
  readonly derivedTypes?: { readonly [Name in ValueName<S>]?: DerivedType<ValueName<S>> };
  /** The result types, where they follow from the rest in some other way. It runs before verification. */
  inferResults?(op: View<S>): readonly Type[] | undefined;
  /** Lets an op that subdivides an operand group update its own sizes when `dropOperands` is about to remove some. */
  beforeDroppingOperands?(op: View<S>, isDropped: (use: Use) => boolean): void;

  /** Conditions on its types and attributes alone, which are checked before its traits. */
  verifyTypes?(op: View<S>): Verdict;
  /** Reads only this op, its types and its regions' signatures, which keeps the rewriter's checks local. See `oncePerSignature`. */
  verify?(op: View<S>): Verdict;
  /** Runs once the ops inside have been verified. It may read its regions' terminators. */
  verifyRegions?(op: View<S>): Verdict;
  /** Checks that depend on distant IR. Only a full verification runs them. */
  verifyScope?(op: View<S>): Verdict;
  verifySymbols?(op: View<S>, lookup: (symbol: string | SymbolRefAttr) => Operation | undefined): Verdict;

  /** Says what the results already are. It has no builder and must change nothing. */
  fold?(op: View<S>): Folded<Extract<Results<S>, Value>> | readonly Folded[] | undefined | false;
  /** Whether constant operands fold through `evaluate` or `evaluateElement`. True by default for the latter. */
  readonly foldsByEvaluation?: boolean | { test(op: View<S>): boolean }["test"];

  /**
   * The op's meaning. Scalar results are wrapped or rounded by the caller. If an operand that cannot be just any type
   * is poison, this is not called: a pure op gives poison, and any other has undefined behaviour.
   */
  evaluate?(args: Arguments<S>, op: View<S>, machine: Machine): Data | readonly Data[] | Jump | undefined;
  /** The meaning of an op that applies element by element, and gives poison where an operand is poison. */
  evaluateElement?(op: View<S>): ElementFunction;
};
