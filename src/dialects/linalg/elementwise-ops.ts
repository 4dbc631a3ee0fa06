import { constant } from "../arith/ops.ts";
import {
  AffineMap,
  type Builder,
  DictionaryAttr,
  f64,
  i32,
  i64,
  type OpDef,
  optionalAttr,
  plainError,
  range,
  sameItems,
  type Value,
} from "../kit.ts";
import { castAttr, enumAttributes, indexingMapsAttr, type ScalarFunction } from "./attributes.ts";
import { Index } from "./body-ops.ts";
import { type NamedSlots, namedOp, parseIndexingMaps, printIndexingMaps } from "./named.ts";
import { applyScalarFunction, arityOf, binary, convert } from "./scalar-functions.ts";
import { isIndexed, rankOf, scalarTypeOf } from "./structured.ts";

interface Operands {
  readonly inputs: readonly Value[];
  readonly outputs: readonly Value[];
}

const loopCountOf = ({ outputs }: Operands): number => (outputs.length > 0 ? rankOf(outputs[0]) : 0);

/** Each operand has the output's shape, or is one element that stands everywhere. */
function pointwiseMaps(op: Operands): AffineMap[] {
  const rank = loopCountOf(op);
  return [...op.inputs, ...op.outputs].map((each) => AffineMap.projection(rank, rankOf(each) > 0 ? range(rank) : []));
}

function pointwise(mnemonic: string, summary: string, name: ScalarFunction): OpDef<NamedSlots> {
  return namedOp(mnemonic, {
    summary: `${summary}, element by element`,
    attributes: {},
    maps: pointwiseMaps,
    arity: () => arityOf(name),
    body: (b, args) => applyScalarFunction(b, name, args),
  });
}

export const Exp = pointwise("exp", "The exponential", "exp");
export const Log = pointwise("log", "The natural logarithm", "log");
export const Abs = pointwise("abs", "The absolute value", "abs");
export const Ceil = pointwise("ceil", "Rounding up", "ceil");
export const Floor = pointwise("floor", "Rounding down", "floor");
export const NegF = pointwise("negf", "Negation", "negf");
export const Reciprocal = pointwise("reciprocal", "One over the input", "reciprocal");
export const Round = pointwise("round", "Rounding to the nearest integer", "round");
export const Sqrt = pointwise("sqrt", "The square root", "sqrt");
export const Rsqrt = pointwise("rsqrt", "One over the square root", "rsqrt");
export const Square = pointwise("square", "The square", "square");
export const Tanh = pointwise("tanh", "The hyperbolic tangent", "tanh");
export const Erf = pointwise("erf", "The error function", "erf");
export const Add = pointwise("add", "Addition", "add");
export const Sub = pointwise("sub", "Subtraction", "sub");
export const Mul = pointwise("mul", "Multiplication", "mul");
export const Div = pointwise("div", "Signed or float division", "div");
export const DivUnsigned = pointwise("div_unsigned", "Unsigned division", "div_unsigned");
export const Max = pointwise("max", "The signed or float maximum", "max_signed");
export const Min = pointwise("min", "The signed or float minimum", "min_signed");
export const PowF = pointwise("powf", "A float raised to a power", "powf");
export const Select = pointwise("select", "A choice between two values", "select");

export const Copy = namedOp("copy", {
  summary: "Copies the input into the output, converting its elements",
  attributes: { cast: castAttr },
  maps: pointwiseMaps,
  arity: () => 1,
  body: (b, [value, out], { cast }) => convert(b, value, out.type, cast),
});

export const Fill = namedOp("fill", {
  summary: "Sets every element of the output to one value",
  attributes: {},
  maps: pointwiseMaps,
  arity: () => 1,
  body: (b, [value, out]) => convert(b, value, out.type),
  verify({ op, inputs, outputs }) {
    if (inputs.length !== 1 || outputs.length !== 1) return plainError(op, "expected op with 1 input and 1 output");
    const [given, wanted] = [inputs[0].type, scalarTypeOf(outputs[0])];
    if (isIndexed(given)) return plainError(op, "expected op with scalar input");
    return given !== wanted && `expected fill value type ('${given}') to match output element type ('${wanted}')`;
  },
});

/** Two steps of the C library's linear congruential generator, one for each index, scaled to the range. */
function randomElement(b: Builder, [min, max, seed, out]: readonly Value[]): Value {
  const literal = (value: number): Value => convert(b, constant(b, i64, value), i32);
  const position = (dim: number): Value => convert(b, b.create(Index, { dim }), i32);
  const step = (index: Value, state: Value): Value =>
    binary(b, "add", binary(b, "mul", binary(b, "add", index, state), literal(1103515245)), literal(12345));
  const offset = convert(b, constant(b, i64, 2 ** 31 - 1), f64);
  const column = position(1);
  const draw = binary(b, "add", offset, convert(b, step(column, step(position(0), seed)), f64));
  const scale = binary(b, "mul", binary(b, "sub", max, min), constant(b, f64, 2.3283064e-10));
  return convert(b, binary(b, "add", binary(b, "mul", draw, scale), min), out.type);
}

export const FillRng2D = namedOp("fill_rng_2d", {
  summary: "Fills a matrix with pseudo-random numbers between a minimum and a maximum, from a seed",
  attributes: {},
  maps: () => [[], [], [], [0, 1]].map((loops) => AffineMap.projection(2, loops)),
  showsMemoizedMaps: true,
  arity: () => 3,
  body: randomElement,
});

const identityMaps = (op: Operands): AffineMap[] =>
  [...op.inputs, ...op.outputs].map(() => AffineMap.identity(loopCountOf(op)));

export const Elementwise = namedOp("elementwise", {
  summary: "A scalar function, element by element, on operands that may be transposed or broadcast",
  attributes: { kind: enumAttributes.elementwise_kind, indexing_maps: optionalAttr(indexingMapsAttr) },
  maps: (op) => op.indexing_maps ?? identityMaps(op),
  isParallel: true,
  arity: (attributes) => arityOf(enumAttributes.elementwise_kind.read(attributes.get("kind"))),
  body: (b, args, { kind }) => applyScalarFunction(b, kind, args),
  prefix: {
    names: ["kind", "indexing_maps"],
    parse(p) {
      if (p.at("<")) {
        const kind = enumAttributes.elementwise_kind.parseBody(p);
        return parseIndexingMaps(p).with("kind", kind);
      }
      p.expect("kind");
      p.expect("=");
      const kind = p.attribute();
      if (!enumAttributes.elementwise_kind.test(kind)) p.failOp("expected ElementwiseKind attribute");
      return parseIndexingMaps(p).with("kind", kind);
    },
    defaults: (lists) => DictionaryAttr.empty.with("indexing_maps", indexingMapsAttr.write(identityMaps(lists))),
    print(p, op) {
      p.print` ${p.isForIree ? "" : "kind=#linalg.elementwise_kind"}<${op.kind}>`;
      if (op.indexing_maps && !sameItems(op.indexing_maps, identityMaps(op))) printIndexingMaps(p, op.indexing_maps);
    },
  },
});
