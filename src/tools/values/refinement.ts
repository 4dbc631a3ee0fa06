import { splitComplex } from "../../ir/complex-bits.ts";
import { poison, type Scalar, ShapedData } from "../../ir/data.ts";
import { range, sameItems } from "../../ir/lists.ts";
import { ComplexType, elementOf, FloatType, type Type } from "../../ir/types.ts";
import type { Behavior, Effect, Observed, Snapshot } from "./observe.ts";
import { spellEffect, spellScalar, spellSnapshot } from "./spell.ts";

/** One way in which a program fails to refine another. */
export interface Difference {
  readonly kind: "value" | "poison" | "shape" | "effect" | "undefined-behavior";
  /** What differs, such as "result #0". */
  readonly subject: string;
  /** Which element `before` and `after` are, if the whole is too large to show. */
  readonly place?: string;
  readonly before: string;
  readonly after: string;
}

function scalarRefines(before: Scalar, after: Scalar, tolerance: number): boolean {
  if (before === poison || Object.is(before, after)) return true;
  if (tolerance === 0 || typeof before !== "number" || typeof after !== "number") return false;
  return Number.isFinite(before) && Math.abs(after - before) <= tolerance * Math.max(1, Math.abs(before));
}

/** Complex numbers are compared part by part. */
function elementRefines(before: Scalar, after: Scalar, type: Type, tolerance: number): boolean {
  if (!(type instanceof ComplexType) || typeof before !== "bigint" || typeof after !== "bigint")
    return scalarRefines(before, after, toleranceFor(type, tolerance));
  const parts = splitComplex(type, after);
  return splitComplex(type, before).every((part, k) => elementRefines(part, parts[k], type.part, tolerance));
}

/** A tolerance is never less than a few steps of the type. */
function toleranceFor(element: Type, tolerance: number): number {
  return tolerance > 0 && element instanceof FloatType
    ? Math.max(tolerance, 2 ** (2 - element.format.fractionBits))
    : tolerance;
}

/** Nothing, if `after` may stand for `before`: it is the same, except where that is poison. */
export function valueDifference(
  { name: subject, type, value: before }: Observed,
  after: Snapshot,
  tolerance: number,
): Difference | undefined {
  const whole = (kind: Difference["kind"]): Difference => ({
    kind,
    subject,
    before: spellSnapshot(before, type),
    after: spellSnapshot(after, type),
  });
  if (before === poison || Object.is(before, after)) return undefined;
  if (typeof before === "string" || typeof after === "string") return whole("value");
  const old = before instanceof ShapedData ? before : new ShapedData([], [before]);
  const { shape, strides, elements } = old;
  const now = after instanceof ShapedData ? after : ShapedData.filled(shape, after);
  if (!sameItems(shape, now.shape))
    return {
      kind: "shape",
      subject: `the shape of ${subject}`,
      before: `[${shape.join(", ")}]`,
      after: `[${now.shape.join(", ")}]`,
    };
  const element = elementOf(type);
  const wrong = range(elements.length).filter((i) => !elementRefines(elements[i], now.elements[i], element, tolerance));
  if (wrong.length === 0) return undefined;
  const [first] = wrong;
  const kind = now.elements[first] === poison ? "poison" : "value";
  if (elements.length <= 12) return whole(kind);
  const indices = shape.map((size, dim) => Math.floor(first / strides[dim]) % size);
  const [was, is] = [old, now].map((each) => spellScalar(each.elements[first], element));
  const others = wrong.length > 1 ? `, and at ${wrong.length - 1} more of its ${elements.length} elements` : "";
  return { kind, subject, place: `at [${indices.join(", ")}]${others}`, before: was, after: is };
}

function effectRefines(before: Effect | undefined, after: Effect | undefined, tolerance: number): boolean {
  if (!before || !after) return false;
  if ("printed" in before) return "printed" in after && before.printed === after.printed;
  return (
    "callee" in after &&
    before.callee === after.callee &&
    before.args.length === after.args.length &&
    before.args.every((arg, i) => !valueDifference(arg, after.args[i].value, tolerance))
  );
}

function effectDifference(before: Behavior, after: Behavior, tolerance: number): Difference | undefined {
  // A run that was cut short may have had more to do, and may have been in the middle of a line.
  const settled = ({ effects, stop }: Behavior): number =>
    stop ? effects.length - Number("printed" in (effects.at(-1) ?? {})) : Infinity;
  const count = Math.min(Math.max(before.effects.length, after.effects.length), settled(before), settled(after));
  const at = range(count).find((i) => !effectRefines(before.effects[i], after.effects[i], tolerance));
  if (at === undefined) return undefined;
  const [was, is] = [before, after].map(({ effects }) => spellEffect(effects[at]));
  return { kind: "effect", subject: `side effect #${at}`, before: was, after: is };
}

/** How `after` fails to refine `before`, which returned or ran out of steps. */
export function behaviorDifference(before: Behavior, after: Behavior, tolerance: number): Difference | undefined {
  const effect = effectDifference(before, after, tolerance);
  if (effect || before.stop) return effect;
  if (after.stop?.reason === "undefined-behavior")
    return {
      kind: "undefined-behavior",
      subject: "the behaviour",
      before: "defined",
      after: `undefined: ${after.stop.message}`,
    };
  if (after.stop) return undefined;
  const counterparts = counterpartsOf(before, after);
  for (const [i, value] of before.values.entries()) {
    const counterpart = counterparts[i];
    const difference = counterpart !== undefined && valueDifference(value, counterpart, tolerance);
    if (difference) return difference;
  }
  return undefined;
}

/** What `after` has for each value of `before`. A global that is gone, or has another type, was the compiler's to change. */
export function counterpartsOf(before: Behavior, after: Behavior): (Snapshot | undefined)[] {
  const now = new Map(after.values.map((value) => [value.name, value]));
  return before.values.map(({ name, type }) => (now.get(name)?.type === type ? now.get(name)?.value : undefined));
}
