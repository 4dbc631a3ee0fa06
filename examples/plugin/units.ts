// A dialect, a rule and a pass, in one plugin. docs/plugins.md walks through it.
import {
  anyFloat,
  applyGreedily,
  arith,
  type Dialect,
  defineOp,
  definePass,
  enumAttribute,
  FloatAttr,
  type Pass,
  producer,
  rule,
} from "tessera-mlir";

const METERS = { m: 1, km: 1000, ft: 0.3048 };
const length = enumAttribute("units.length", ["m", "km", "ft"], "a unit of length");

const Convert = defineOp("units.convert", {
  summary: "Expresses a length in another unit",
  operands: { input: anyFloat },
  attributes: { from: length, to: length },
  results: { result: anyFloat },
  traits: ["pure", "sameOperandsAndResultType"],
  format: "$input `from` $from `to` $to attr-dict `:` type($result)",
  fold: ({ input, from, to }) => from === to && input,
});

/** convert(convert(x, a, b), b, c) -> convert(x, a, c) */
const mergeConversions = rule("merge-unit-conversions", Convert, {
  match({ input, from }) {
    const inner = producer(input, Convert);
    return inner?.to === from && inner;
  },
  build: ({ input, from }, b, { to }) => b.create(Convert, { input, from, to }),
});

/** convert(x, a, b) -> x * (a / b) */
const convertByMultiplying = rule("convert-by-multiplying", Convert, {
  match: ({ from, to }) => METERS[from] / METERS[to],
  build(factor, b, { input }) {
    const constant = b.create(arith.Constant, { value: FloatAttr.get(input.type, factor) }).as(anyFloat);
    return b.create(arith.MulF, { lhs: input, rhs: constant }).as(anyFloat);
  },
});

const lowerUnits = definePass({
  name: "lower-units",
  summary: "Turns conversions of units into multiplications",
  requires: ["arith"],
  run(op, rewriter) {
    applyGreedily(rewriter, op, [convertByMultiplying]);
  },
});

export const dialects: Dialect[] = [
  { name: "units", ops: [Convert], attributes: { length: length.parseBody }, rules: [mergeConversions] },
];
export const passes: Pass[] = [lowerUnits];
