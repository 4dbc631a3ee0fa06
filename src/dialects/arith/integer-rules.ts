import {
  type Builder,
  constantInt,
  elementOf,
  indexType,
  numberAttribute,
  type OpDef,
  producer,
  type Rule,
  required,
  rule,
  type Value,
  type View,
} from "../kit.ts";
import {
  AddI,
  AddUIExtended,
  CmpI,
  CONCRETE,
  computeInteger,
  constant,
  ExtSI,
  flagHolds,
  INTEGER_MEANINGS,
  MulI,
  MulSIExtended,
  MulUIExtended,
  type OverflowFlags,
  SubI,
  scalarInt,
  type WrappingSlots,
  widthOf,
} from "./ops.ts";

type Wrapping = View<WrappingSlots>;

const sharedFlags = (a: Wrapping, b: Wrapping): OverflowFlags =>
  a.overflowFlags.filter((flag) => b.overflowFlags.includes(flag));

/** The ways in which an op combines a value x with a constant c. */
const FORMS = {
  "x+c": { def: AddI, constantFirst: false },
  "x-c": { def: SubI, constantFirst: false },
  "c-x": { def: SubI, constantFirst: true },
  "x*c": { def: MulI, constantFirst: false },
} satisfies Record<string, { def: OpDef<WrappingSlots>; constantFirst: boolean }>;
type Form = keyof typeof FORMS;

/** How the inner constant c and the outer constant d make the new one. */
const MERGES = {
  "c+d": { meaning: INTEGER_MEANINGS.add, outerFirst: false },
  "c-d": { meaning: INTEGER_MEANINGS.sub, outerFirst: false },
  "d-c": { meaning: INTEGER_MEANINGS.sub, outerFirst: true },
  "c*d": { meaning: INTEGER_MEANINGS.mul, outerFirst: false },
};

function split(op: Wrapping | undefined, form: Form): { op: Wrapping; x: Wrapping["lhs"]; c: bigint } | undefined {
  const { constantFirst } = FORMS[form];
  const c = scalarInt(constantFirst ? op?.lhs : op?.rhs);
  return op && c !== undefined ? { op, x: constantFirst ? op.rhs : op.lhs, c } : undefined;
}

/** outer(inner(x, c), d) -> merged(x, merge(c, d)). A flag survives if both ops had it and the merge does not wrap. */
function mergeConstants(name: string, inner: Form, outer: Form, merged: Form, merge: keyof typeof MERGES): Rule {
  const { meaning, outerFirst } = MERGES[merge];
  const { def, constantFirst } = FORMS[merged];
  // If c and d push the result the same way and their merge wraps, nuw had already made the result poison.
  const isOneWay = inner === "c-x" ? outer === "x-c" : inner === outer || (inner === "x+c" && outer === "c-x");
  return rule(name, FORMS[outer].def, {
    match(op) {
      const second = split(op, outer);
      const first = second && split(producer(second.x, FORMS[inner].def), inner);
      return first && { ...first, d: second.c };
    },
    build({ op: first, x, c, d }, b, second) {
      const [left, right, width] = outerFirst ? [d, c, widthOf(x)] : [c, d, widthOf(x)];
      const shared = sharedFlags(first, second);
      const holding = shared.filter((flag) => flagHolds(CONCRETE.int, flag, meaning, left, right, width));
      const overflowFlags = shared.filter((flag) => holding.includes(flag) || (flag === "nuw" && isOneWay));
      const k = constant(b, x.type, required(computeInteger(meaning, left, right, width), "merged constant"));
      return b.create(def, { lhs: constantFirst ? k : x, rhs: constantFirst ? x : k, overflowFlags });
    },
  });
}

const constantRules = [
  // (x + c) + d -> x + (c + d)
  mergeConstants("add-constants", "x+c", "x+c", "x+c", "c+d"),
  // (x - c) + d -> x + (d - c)
  mergeConstants("add-after-subtracting-constant", "x-c", "x+c", "x+c", "d-c"),
  // (c - x) + d -> (c + d) - x
  mergeConstants("add-after-subtracting-from-constant", "c-x", "x+c", "c-x", "c+d"),
  // (x + c) - d -> x + (c - d)
  mergeConstants("subtract-after-adding-constant", "x+c", "x-c", "x+c", "c-d"),
  // d - (x + c) -> (d - c) - x
  mergeConstants("subtract-sum-from-constant", "x+c", "c-x", "c-x", "d-c"),
  // (x - c) - d -> x - (c + d)
  mergeConstants("subtract-constants", "x-c", "x-c", "x-c", "c+d"),
  // (c - x) - d -> (c - d) - x
  mergeConstants("subtract-after-subtracting-from-constant", "c-x", "x-c", "c-x", "c-d"),
  // d - (x - c) -> (c + d) - x
  mergeConstants("subtract-difference-from-constant", "x-c", "c-x", "c-x", "c+d"),
  // d - (c - x) -> x + (d - c)
  mergeConstants("subtract-twice-from-constants", "c-x", "c-x", "x+c", "d-c"),
  // (x * c) * d -> x * (c * d)
  mergeConstants("multiply-constants", "x*c", "x*c", "x*c", "c*d"),
];

function negated(value: Value): Wrapping["lhs"] | undefined {
  const product = producer(value, MulI);
  return constantInt(product?.rhs) === -1n ? product?.lhs : undefined;
}

/** x + y * -1 -> x - y */
const addNegated = rule("add-negated", AddI, {
  match({ lhs, rhs }) {
    const [left, right] = [negated(lhs), negated(rhs)];
    return right ? { lhs, rhs: right } : left && { lhs: rhs, rhs: left };
  },
  build: (operands, b) => b.create(SubI, operands),
});

/** (x - y) - x -> 0 - y */
const subtractMinuend = rule("subtract-minuend", SubI, {
  match({ lhs, rhs }) {
    const inner = producer(lhs, SubI);
    return inner?.lhs === rhs && numberAttribute(rhs.type, 0n) && inner;
  },
  build: (inner, b, op) =>
    b.create(SubI, { lhs: constant(b, op.rhs.type, 0n), rhs: inner.rhs, overflowFlags: sharedFlags(inner, op) }),
});

/** For a rule that keeps only the first result of an op with two. */
const keepFirstResult =
  (def: OpDef<WrappingSlots>) =>
  (first: Value, b: Builder, { op, lhs, rhs }: Pick<Wrapping, "op" | "lhs" | "rhs">): void => {
    first.replaceUsesWith(b.create(def, { lhs, rhs }));
    op.erase();
  };

/** addui_extended(x, y) -> x + y, if the carry is unused */
const dropCarry = rule("drop-unused-carry", AddUIExtended, {
  match: ({ sum, overflow }) => !overflow.isUsed && sum,
  rewrite: keepFirstResult(AddI),
});

/** mul_extended(x, y) -> x * y, if the high half is unused */
const dropHighHalf = rule("drop-unused-high-half", [MulSIExtended, MulUIExtended], {
  match: ({ low, high }) => !high.isUsed && low,
  rewrite: keepFirstResult(MulI),
});

/** mulsi_extended(x, 1) -> x, extsi(x < 0) */
const signedProductByOne = rule("signed-product-by-one", MulSIExtended, {
  match: ({ rhs }) => constantInt(rhs) === 1n && elementOf(rhs.type) !== indexType,
  build(_, b, { lhs }) {
    const isNegative = b.create(CmpI, { predicate: "slt", lhs, rhs: constant(b, lhs.type, 0n) });
    return [lhs, b.create(ExtSI, { in: isNegative, out: lhs.type })];
  },
});

export const integerRules: readonly Rule[] = [
  ...constantRules,
  addNegated,
  subtractMinuend,
  dropCarry,
  dropHighHalf,
  signedProductByOne,
];
