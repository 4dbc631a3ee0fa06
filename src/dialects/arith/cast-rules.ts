import { constantInt, integerLike, type OpDef, producer, type Rule, rule, type Value, type ViewOf } from "../kit.ts";
import {
  AndI,
  Bitcast,
  type CastSlots,
  ExtSI,
  ExtUI,
  exactlyExtended,
  formatOf,
  IndexCast,
  IndexCastUI,
  OrI,
  ShRSI,
  ShRUI,
  SIToFP,
  TruncF,
  TruncI,
  UIToFP,
  widthOf,
  XOrI,
} from "./ops.ts";

type Cast = OpDef<CastSlots>;

/** The value that an extension widens, and which extension that is. */
function extensionOf(value: Value): { def: Cast; source: Value } | undefined {
  const def = producer(value, ExtSI) ? ExtSI : ExtUI;
  const source = producer(value, def)?.in;
  return source && { def, source };
}

/** The sources of two operands that are widened in one way from one type. */
export function extendedAlike(op: {
  lhs: Value;
  rhs: Value;
}): { def: Cast; operands: Pick<ViewOf<typeof AndI>, "lhs" | "rhs"> } | undefined {
  const left = extensionOf(op.lhs);
  const rhs = left && producer(op.rhs, left.def)?.in;
  if (!left || rhs?.type !== left.source.type) return undefined;
  return { def: left.def, operands: { lhs: left.source.as(integerLike), rhs: rhs.as(integerLike) } };
}

/** outer(inner(x)) -> merged(x) */
function mergeCasts(name: string, outer: Cast, inner: Cast, merged: Cast): Rule {
  return rule(name, outer, {
    match: (op) => producer(op.in, inner)?.in,
    build: (source, b, { out }) => b.create(merged, { in: source, out: out.type }),
  });
}

const castChains = [
  // extui(extui(x)) -> extui(x)
  mergeCasts("extui-of-extui", ExtUI, ExtUI, ExtUI),
  // extsi(extsi(x)) -> extsi(x)
  mergeCasts("extsi-of-extsi", ExtSI, ExtSI, ExtSI),
  // extsi(extui(x)) -> extui(x)
  mergeCasts("extsi-of-extui", ExtSI, ExtUI, ExtUI),
  // index_cast(extsi(x)) -> index_cast(x)
  mergeCasts("index-cast-of-extsi", IndexCast, ExtSI, IndexCast),
  // index_castui(extui(x)) -> index_castui(x)
  mergeCasts("index-castui-of-extui", IndexCastUI, ExtUI, IndexCastUI),
  // bitcast(bitcast(x)) -> bitcast(x)
  mergeCasts("bitcast-of-bitcast", Bitcast, Bitcast, Bitcast),
];

/** index_cast(index_cast(x)) -> x, if the type in between holds all of x */
const indexRoundTrip = rule("index-cast-round-trip", [IndexCast, IndexCastUI], {
  match({ op, in: between, out }) {
    const source = between.definingOp?.def === op.def && between.definingOp.operand(0);
    return source && source.type === out.type && widthOf(between) >= widthOf(source) && source;
  },
  build: (source) => source,
});

/** op(ext(x), ext(y)) -> ext(op(x, y)) */
const narrowBitwise = [AndI, OrI, XOrI].map((bitwise) =>
  rule(`narrow-${bitwise.name.slice("arith.".length)}`, bitwise, {
    match: extendedAlike,
    build: ({ def, operands }, b, { result }) =>
      b.create(def, { in: b.create(bitwise, operands), out: result.type }).as(integerLike),
  }),
);

/** trunci(ext(x)) -> ext(x), if x is narrower than the result */
const truncateExtension = rule("trunci-of-extension", TruncI, {
  match(op) {
    const extension = extensionOf(op.in);
    return extension && widthOf(extension.source) < widthOf(op.out) && extension;
  },
  build: ({ def, source }, b, { out }) => b.create(def, { in: source, out: out.type }),
});

/** trunci(ext(x)) -> trunci(x), if x is wider than the result */
const truncatePastExtension = rule("trunci-past-extension", TruncI, {
  match(op) {
    const source = extensionOf(op.in)?.source;
    return source && widthOf(source) > widthOf(op.out) && source;
  },
  build: (source, b, { out, overflowFlags }) => b.create(TruncI, { in: source, out: out.type, overflowFlags }),
});

/** trunci(trunci(x)) -> trunci(x), with the flags that both have */
const truncateTwice = rule("trunci-of-trunci", TruncI, {
  match: (op) => producer(op.in, TruncI),
  rewrite(inner, _, { op, overflowFlags }) {
    TruncI.update(op, {
      in: inner.in,
      overflowFlags: overflowFlags.filter((flag) => inner.overflowFlags.includes(flag)),
    });
  },
});

/** trunci(x >>s c) -> trunci(x >>u c), if just the c filled bits are dropped. Zeros there would break nsw. */
const truncateSignedShift = rule("trunci-of-signed-shift", TruncI, {
  match(op) {
    const shift = producer(op.in, ShRSI);
    return constantInt(shift?.rhs) === BigInt(widthOf(op.in) - widthOf(op.out)) && shift;
  },
  build: ({ lhs, rhs, isExact }, b, { out, overflowFlags }) =>
    b.create(TruncI, {
      in: b.create(ShRUI, { lhs, rhs, isExact }),
      out: out.type,
      overflowFlags: overflowFlags.filter((flag) => flag !== "nsw"),
    }),
});

/** truncf(extf(x)) -> truncf(x) */
const truncateExtendedFloat = rule("truncf-of-extf", TruncF, {
  match(op) {
    const source = exactlyExtended(op.in);
    return source && widthOf(source) > widthOf(op.out) && source;
  },
  rewrite: (source, _, { op }) => TruncF.update(op, { in: source }),
});

/** truncf(itofp(x)) -> itofp(x), if the first conversion is exact, since rounding twice differs from rounding once */
const truncateConverted = rule("truncf-of-integer", TruncF, {
  match({ in: converted, roundingmode }) {
    const def = producer(converted, SIToFP) ? SIToFP : UIToFP;
    const source = producer(converted, def)?.in;
    if (!source || roundingmode) return undefined;
    const { fractionBits, bias } = formatOf(converted);
    const magnitudeBits = widthOf(source) - (def === SIToFP ? 1 : 0);
    return magnitudeBits <= Math.min(fractionBits + 1, bias) && { def, source };
  },
  build: ({ def, source }, b, { out }) => b.create(def, { in: source, out: out.type }),
});

export const castRules: readonly Rule[] = [
  ...castChains,
  indexRoundTrip,
  ...narrowBitwise,
  truncateExtension,
  truncatePastExtension,
  truncateTwice,
  truncateSignedShift,
  truncateExtendedFloat,
  truncateConverted,
];
