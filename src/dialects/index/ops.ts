import {
  compareIntegers,
  computeInteger,
  INTEGER_MEANINGS,
  INTEGER_PREDICATES,
  type Int,
  type IntegerPredicate,
  inAnyDomain,
  unsigned,
  widthOf,
} from "../arith/ops.ts";
import {
  type Attribute,
  type AttributeParser,
  anyInteger,
  anyOf,
  attributeKind,
  bool,
  boolAttr,
  constantInt,
  DialectAttr,
  defineOp,
  IntegerAttr,
  index,
  indexType,
  type OpBehavior,
  OpDef,
  producer,
  type RequiredKind,
  rawKind,
  UndefinedBehavior,
  type Value,
} from "../kit.ts";

/** The interpreter's width. A target's may be either this or the narrow one, so a fold must hold at both. */
const WIDE = 64;
const NARROW = 32;
const narrowed = (value: bigint): bigint => BigInt.asIntN(NARROW, value);

const operands = { lhs: index, rhs: index };
type NoParts = Record<never, never>;
export type BinarySlots = {
  operands: typeof operands;
  attributes: NoParts;
  results: { result: typeof index };
  regions: NoParts;
  successors: NoParts;
};
type Mnemonic = keyof typeof INTEGER_MEANINGS;

function resultAt(width: number, name: Mnemonic, a: bigint, b: bigint): bigint | undefined {
  try {
    return computeInteger(INTEGER_MEANINGS[name], BigInt.asIntN(width, a), BigInt.asIntN(width, b), width);
  } catch (error) {
    if (error instanceof UndefinedBehavior) return undefined;
    throw error;
  }
}

/** The result on constants, if a narrow target would compute its low half. */
function portableResult(name: Mnemonic, a: bigint, b: bigint): bigint | undefined {
  const wide = resultAt(WIDE, name, a, b);
  // A quotient that overflows only the narrow width is undefined there, so the wide one serves.
  const narrow = resultAt(NARROW, name, a, b) ?? (b === -1n ? wide : undefined);
  return wide !== undefined && narrow !== undefined && narrowed(wide) === narrowed(narrow) ? wide : undefined;
}

interface Member extends Pick<OpBehavior<BinarySlots>, "traits"> {
  /** The right operand that leaves the left one as it is. */
  readonly identity?: bigint;
  /** The right operand that is also the result. */
  readonly absorbing?: bigint;
}

function binary(name: Mnemonic, summary: string, { traits, identity, absorbing }: Member): OpDef<BinarySlots> {
  return new OpDef<BinarySlots>(`index.${name}`, {
    summary,
    operands,
    results: { result: index },
    traits,
    format: "$lhs `,` $rhs attr-dict",
    fold({ lhs, rhs }) {
      const [a, b] = [constantInt(lhs), constantInt(rhs)];
      if (b === undefined) return undefined;
      return a !== undefined ? portableResult(name, a, b) : b === identity ? lhs : b === absorbing && rhs;
    },
    foldsByEvaluation: false,
    evaluateElement: inAnyDomain(
      ({ int }) =>
        (a: Int, b: Int) =>
          INTEGER_MEANINGS[name](int, a, b, WIDE),
    ),
  });
}

const total: Member = { traits: ["pure"] };
const commutative: Member = { traits: ["pure", "commutative"] };
const division: Member = { traits: ["noMemoryEffect"] };

export const Add = binary("add", "Addition", { ...commutative, identity: 0n });
export const Sub = binary("sub", "Subtraction", { ...total, identity: 0n });
export const Mul = binary("mul", "Multiplication", { ...commutative, identity: 1n, absorbing: 0n });
export const DivS = binary("divs", "Signed division, rounding towards zero", division);
export const DivU = binary("divu", "Unsigned division, rounding towards zero", division);
export const CeilDivS = binary("ceildivs", "Signed division, rounding up", division);
export const CeilDivU = binary("ceildivu", "Unsigned division, rounding up", division);
export const FloorDivS = binary("floordivs", "Signed division, rounding down", division);
export const RemS = binary("rems", "Signed remainder, with the sign of the dividend", division);
export const RemU = binary("remu", "Unsigned remainder", division);
export const MaxS = binary("maxs", "Signed maximum", commutative);
export const MaxU = binary("maxu", "Unsigned maximum", commutative);
export const MinS = binary("mins", "Signed minimum", commutative);
export const MinU = binary("minu", "Unsigned minimum", commutative);
export const Shl = binary("shl", "Shift left", total);
export const ShrS = binary("shrs", "Shift right, filling with the sign", total);
export const ShrU = binary("shru", "Shift right, filling with zeros", total);
export const And = binary("and", "Bitwise and", commutative);
export const Or = binary("or", "Bitwise or", commutative);
export const XOr = binary("xor", "Bitwise exclusive or", commutative);

const castable = anyOf([anyInteger, index]);
export type CastSlots = Omit<BinarySlots, "operands" | "results"> & {
  operands: { input: typeof castable };
  results: { output: typeof castable };
};

function cast(name: string, summary: string, reading: "signed" | "unsigned"): OpDef<CastSlots> {
  const extend = reading === "signed" ? BigInt.asIntN : unsigned;
  return new OpDef<CastSlots>(`index.${name}`, {
    summary,
    operands: { input: castable },
    results: { output: castable },
    traits: ["pure"],
    format: "$input attr-dict `:` type($input) `to` type($output)",
    verify: ({ input, output }) =>
      (input.type === indexType) === (output.type === indexType) &&
      `operand type '${input.type}' and result type '${output.type}' are cast incompatible`,
    fold({ input, output }) {
      const value = constantInt(input);
      if (value === undefined) return undefined;
      const wide = extend(widthOf(input), value);
      return (output.type === indexType || unsigned(widthOf(output), wide - extend(NARROW, value)) === 0n) && wide;
    },
    foldsByEvaluation: false,
    evaluateElement: inAnyDomain(
      ({ int }, { input }) =>
        (value: Int) =>
          int[reading](widthOf(input), value),
    ),
  });
}

export const CastS = cast("casts", "Converts between index and integer, extending the sign", "signed");
export const CastU = cast("castu", "Converts between index and integer, extending with zeros", "unsigned");

const predicateNamed = (name: IntegerPredicate): Attribute => DialectAttr.get("index", `cmp_predicate ${name}`);
const predicateIn = ({ body }: DialectAttr): IntegerPredicate => body.split(" ")[1] as IntegerPredicate;

export function parsePredicate(p: AttributeParser): Attribute {
  // LLVM 24 has brackets around it.
  const isBracketed = p.eat("<");
  const name = p.optionalKeyword(INTEGER_PREDICATES) as IntegerPredicate | undefined;
  if (name && isBracketed) p.expect(">");
  return name ? predicateNamed(name) : p.fail(`expected the predicate to be one of: ${INTEGER_PREDICATES.join(", ")}`);
}

const predicateAttr: RequiredKind<IntegerPredicate> = {
  choices: INTEGER_PREDICATES,
  ...attributeKind(DialectAttr, "index comparison predicate kind", {
    test: (attribute) => attribute === predicateNamed(predicateIn(attribute)),
    read: predicateIn,
    write: predicateNamed,
  }),
  syntax: { parse: parsePredicate, spell: predicateIn },
};

/** Signed ones first, and each maximum, which bounds from below, before its minimum. */
const EXTREMA = [MaxS, MinS, MaxU, MinU];

/** The least and greatest value of an index, in the order that `isSigned` says. */
function boundsOf(value: Value, isSigned: boolean, width: number): [bigint, bigint] {
  const read = (bits: bigint): bigint => (isSigned ? BigInt.asIntN : unsigned)(width, bits);
  const known = constantInt(value);
  if (known !== undefined) return [read(known), read(known)];
  const lowest = isSigned ? -(1n << BigInt(width - 1)) : 0n;
  const bounds: [bigint, bigint] = [lowest, read(lowest - 1n)];
  const extremum = EXTREMA.findIndex((def) => producer(value, def));
  const limit = extremum < 0 ? undefined : constantInt(value.definingOp?.operand(1));
  if (limit === undefined) return bounds;
  if (extremum < 2 === isSigned) return bounds.with(extremum % 2, read(limit)) as [bigint, bigint];
  // A range in the other order carries over if it lies within one half of the numbers.
  const [low, high] = boundsOf(value, !isSigned, width).map(read);
  return low <= high ? [low, high] : bounds;
}

/** The outcome, if the operands' bounds decide it. */
function compareBounds(predicate: IntegerPredicate, lhs: Value, rhs: bigint, width: number): boolean | undefined {
  const outcomes = (isSigned: boolean): boolean | undefined => {
    const [low, high] = boundsOf(lhs, isSigned, width);
    const limit = (isSigned ? BigInt.asIntN : unsigned)(width, rhs);
    const probes = low <= limit && limit <= high ? [low, limit, high] : [low];
    const [first, ...rest] = probes.map((probe) => compareIntegers(predicate, width, probe, limit));
    return rest.every((outcome) => outcome === first) ? first : undefined;
  };
  return predicate.length === 2 ? (outcomes(true) ?? outcomes(false)) : outcomes(predicate[0] === "s");
}

export const Cmp = defineOp("index.cmp", {
  summary: "Comparison",
  operands,
  attributes: { pred: predicateAttr },
  results: { result: bool },
  traits: ["pure"],
  format: "$pred `(` $lhs `,` $rhs `)` attr-dict",
  fold({ pred, lhs, rhs }) {
    if (lhs === rhs) return BigInt(compareIntegers(pred, WIDE, 0n, 0n));
    const limit = constantInt(rhs);
    const isBounded = constantInt(lhs) !== undefined || EXTREMA.some((def) => producer(lhs, def));
    if (limit === undefined || !isBounded) return undefined;
    const outcome = compareBounds(pred, lhs, limit, WIDE);
    return outcome !== undefined && outcome === compareBounds(pred, lhs, limit, NARROW) && BigInt(outcome);
  },
  foldsByEvaluation: false,
  evaluateElement: inAnyDomain(
    ({ int }, { pred }) =>
      (a: Int, b: Int) =>
        BigInt(compareIntegers(pred, WIDE, a, b, int)),
  ),
});

export const SizeOf = defineOp("index.sizeof", {
  summary: "The target's index width in bits",
  results: { result: index },
  traits: ["pure"],
  format: "attr-dict",
  evaluate: () => BigInt(WIDE),
});

export const Constant = defineOp("index.constant", {
  summary: "An index constant",
  attributes: {
    value: { ...rawKind(IntegerAttr, "index attribute", ({ type }) => type === indexType), valueType: indexType },
  },
  results: { result: index },
  traits: ["constant", "pure"],
  format: "attr-dict $value",
  resultNames: ({ value }) => `idx${value.value}`,
  constantValue: ({ value }) => value,
  evaluate: (_, { value }) => value.value,
});

export const BoolConstant = defineOp("index.bool.constant", {
  summary: "A boolean constant",
  attributes: { value: boolAttr },
  results: { result: bool },
  traits: ["constant", "pure"],
  format: "attr-dict $value",
  resultNames: ({ value }) => String(value),
  constantValue: ({ value }) => IntegerAttr.bool(value),
  evaluate: (_, { value }) => BigInt(value),
});
