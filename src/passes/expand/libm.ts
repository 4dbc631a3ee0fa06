import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type AnyOpDef,
  anyVector,
  type Builder,
  DictionaryAttr,
  definePass,
  elementOf,
  FunctionType,
  f32,
  f64,
  forEachIndex,
  Operation,
  ruleForAny,
  type Type,
  typesOf,
  UnitAttr,
  type Value,
  VectorType,
} from "../../dialects/kit.ts";
import { Real } from "../../dialects/math/formula.ts";
import * as math from "../../dialects/math/ops.ts";
import { declareFunction } from "../../dialects/shared/declarations.ts";
import * as vector from "../../dialects/vector/ops.ts";
import { applyConversion } from "../../rewrite/conversion/index.ts";

// biome-ignore format: a table
const SAME_NAMES: readonly AnyOpDef[] = [
  math.Acos, math.Acosh, math.Asin, math.Asinh, math.Atan, math.Atan2, math.Atanh, math.Cbrt, math.Ceil, math.CopySign,
  math.Cos, math.Cosh, math.Erf, math.Erfc, math.Exp, math.Exp2, math.ExpM1, math.Floor, math.Fma, math.Log, math.Log10,
  math.Log1p, math.Log2, math.Round, math.RoundEven, math.Sin, math.Sinh, math.Sqrt, math.Tan, math.Tanh, math.Trunc,
];

/** C's function on `double` for each op. The one on `float` ends in "f". */
const FUNCTIONS = new Map<AnyOpDef, string>([
  ...SAME_NAMES.map((def) => [def, def.name.replace("math.", "")] as const),
  [math.AbsF, "fabs"],
  [math.PowF, "pow"],
]);
const COVERED: readonly AnyOpDef[] = [...FUNCTIONS.keys(), math.Rsqrt];

const READS_NO_MEMORY = DictionaryAttr.get([["llvm.readnone", UnitAttr.instance]]);

const copyOn = (b: Builder, op: Operation, operands: readonly Value[], type: Type): Value =>
  b.insert(new Operation(op.def, op.location, operands, [type], op.properties, op.attributes)).result;

/** f(vector) -> f of each lane */
const byLane = ruleForAny("libm-by-lane", COVERED, {
  match: ({ result: { type } }) => type instanceof VectorType && !type.isScalable && type,
  build(type, b, op) {
    let result = arith.constant(b, type, 0);
    forEachIndex(type.shape, (position) => {
      const lanes = op.operands.map((operand) => vector.extract(b, operand.as(anyVector), position));
      result = vector.insert(b, copyOn(b, op, lanes, type.element), result, position);
    });
    return result;
  },
});

/** f(x : f16) -> truncf(f(extf(x))) */
const inF32 = ruleForAny("libm-in-f32", COVERED, {
  match: ({ result }) => result.type === elementOf(result.type) && arith.widthOf(result) < f32.width,
  build(_, b, op) {
    const operands = op.operands.map((operand) => new Real(b, operand).cast(arith.ExtF, f32));
    return new Real(b, copyOn(b, op, operands, f32)).cast(arith.TruncF, op.result.type);
  },
});

/** rsqrt(x) -> 1 / sqrt(x), since few C libraries have it */
const reciprocalRoot = ruleForAny("libm-rsqrt", [math.Rsqrt], {
  match: ({ result: { type } }) => type === f32 || type === f64,
  build: (_, b, op) => new Real(b, op.operand(0)).sqrt().reciprocal().value,
});

/** sin(x) -> call @sinf(x) */
const asCall = ruleForAny("libm-call", [...FUNCTIONS.keys()], {
  match: ({ def, result: { type } }) =>
    (type === f32 || type === f64) && FUNCTIONS.get(def) + (type === f32 ? "f" : ""),
  build(callee, b, op) {
    const function_type = FunctionType.get(typesOf(op.operands), typesOf(op.results));
    declareFunction(op, callee, function_type, (start) =>
      start.create(func.Func, {
        sym_name: callee,
        function_type,
        sym_visibility: "private",
        discardable: READS_NO_MEMORY,
      }),
    );
    return b.create(func.Call, { callee, args: op.operands, results: function_type.results });
  },
});

export const convertMathToLibm = definePass({
  name: "convert-math-to-libm",
  summary: "Replaces functions of math by calls of the C library",
  anchor: "builtin.module",
  requires: ["arith", "func", "math", "vector"],
  run(root, rewriter) {
    const target = { legal: ["arith", "builtin", "func", "vector"] };
    applyConversion(rewriter, root, { target, rules: [byLane, inF32, reciprocalRoot, asCall] });
  },
});
