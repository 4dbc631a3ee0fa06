import type { RankedType, Verdict } from "../kit.ts";
import {
  constantInt,
  DenseArrayAttr,
  type Directive,
  DYNAMIC,
  type IndexType,
  i64,
  type OperandRef,
  type OpParser,
  type OpPrinter,
  type Value,
} from "../kit.ts";

/** A size, offset or position: a number if it is static, and a value otherwise. */
export type Mixed = number | Value<IndexType>;

/** Ops store a mixed list as an array with `DYNAMIC` where an operand stands. */
export function joinMixed<T>(statics: readonly number[], dynamics: readonly T[]): (number | T)[] {
  let next = 0;
  return statics.map((each) => (each === DYNAMIC ? dynamics[next++] : each));
}

export function splitMixed<T>(mixed: readonly (number | T)[]): { statics: number[]; dynamics: T[] } {
  return {
    statics: mixed.map((each) => (typeof each === "number" ? each : DYNAMIC)),
    dynamics: mixed.filter((each): each is T => typeof each !== "number"),
  };
}

/** The number that `mixed` is known to be, if a JavaScript number holds it. */
export function constantOfMixed(mixed: Mixed): number | undefined {
  const known = typeof mixed === "number" ? mixed : Number(constantInt(mixed));
  return Number.isSafeInteger(known) ? known : undefined;
}

export function sameMixed(a: Mixed, b: Mixed): boolean {
  return a === b || (constantOfMixed(a) !== undefined && constantOfMixed(a) === constantOfMixed(b));
}

const VALID_AS_STATIC = {
  size: (known: number): boolean => known >= 0,
  offset: (known: number): boolean => known >= 0,
  stride: (known: number): boolean => known !== 0,
  bound: (): boolean => true,
  divisor: (known: number): boolean => known > 0,
};

/**
 * The one way from dynamic to static. A constant that its role forbids, such as a negative size, is a fault only if the
 * op runs, so it stays a value.
 */
export function madeStatic(mixed: Mixed, role: keyof typeof VALID_AS_STATIC): Mixed {
  const known = constantOfMixed(mixed);
  return known !== undefined && VALID_AS_STATIC[role](known) ? known : mixed;
}

/** The operands and the static array of `[%a, 4]`, with every bit of its numbers. */
export function parseMixedList(p: OpParser, open: "[" | "("): [OperandRef[], DenseArrayAttr] {
  const items = p.list(
    open,
    () => p.optionalOperand() ?? p.optionalBigInteger() ?? p.failOp("expected SSA value or integer"),
  );
  const statics = items.map((item) => (typeof item === "bigint" ? item : DYNAMIC));
  if (statics.some((each) => BigInt(each) !== BigInt.asIntN(64, BigInt(each)))) p.failOp("integer value too large");
  return [items.filter((item) => typeof item !== "bigint"), DenseArrayAttr.ofIntegers(i64, statics)];
}

/** `[%a, 4]`, for `custom<Name>($operands, $statics)`. */
export function mixedListDirective(open: "[" | "("): Directive {
  return {
    parse: (p) => parseMixedList(p, open),
    print(p: OpPrinter, dynamics: readonly Value[], statics: DenseArrayAttr): void {
      const items = joinMixed(statics.numbers, dynamics).map((item, i) =>
        typeof item === "number" ? statics.items[i].value : item,
      );
      p.print`${open}${items}${open === "[" ? "]" : ")"}`;
    },
  };
}

export const mixedList: Directive = mixedListDirective("[");

export function verifyDynamicSizes({ dynamicCount }: RankedType, sizes: readonly Value[]): Verdict {
  return (
    sizes.length !== dynamicCount && `incorrect number of dynamic sizes, has ${sizes.length}, expected ${dynamicCount}`
  );
}
