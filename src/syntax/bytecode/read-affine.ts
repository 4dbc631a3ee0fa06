// LLVM 24 encodes affine maps and sets, which MLIR 22 stores as text.
import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineSymbol,
  MAX_AFFINE_DEPTH,
} from "../../ir/affine-expr.ts";
import { AffineMap, IntegerSet } from "../../ir/affine-map.ts";
import type { Decoder } from "./decoder.ts";

const EXPRESSION_CODES = ["dim", "symbol", "constant", "+", "*", "mod", "floordiv", "ceildiv"] as const;
const MAP_CODES = ["identity", "permutation", "projection", "general"] as const;
/** Counts that take no bytes of their own must not make a reader allocate without bound. */
const MAX_INPUTS = 1 << 16;

interface Inputs {
  readonly dims: number;
  readonly symbols: number;
}

function below(d: Decoder, limit: number, value: number = d.number()): number {
  return value < limit ? value : d.fail("an affine map has too many inputs, or uses one that it lacks");
}

function readExpression(d: Decoder, inputs: Inputs, depth = 0): AffineExpr {
  if (depth > MAX_AFFINE_DEPTH) d.fail(`an affine expression may be at most ${MAX_AFFINE_DEPTH} operations deep`);
  const code = d.pick(EXPRESSION_CODES, "affine expression");
  if (code === "dim") return AffineDim.get(below(d, inputs.dims));
  if (code === "symbol") return AffineSymbol.get(below(d, inputs.symbols));
  if (code === "constant") return AffineConstant.get(d.signed());
  return AffineBinary.get(code, readExpression(d, inputs, depth + 1), readExpression(d, inputs, depth + 1));
}

export function readAffineMap(d: Decoder): AffineMap {
  const header = d.number();
  const dims = below(d, MAX_INPUTS, Math.floor(header / MAP_CODES.length));
  const code = MAP_CODES[header % MAP_CODES.length];
  if (code === "identity") return AffineMap.identity(dims);
  if (code !== "general")
    return AffineMap.projection(
      dims,
      d.list(() => below(d, dims), code === "permutation" ? dims : undefined),
    );
  const symbols = below(d, MAX_INPUTS);
  return AffineMap.get(
    dims,
    symbols,
    d.list(() => readExpression(d, { dims, symbols })),
  );
}

export function readIntegerSet(d: Decoder): IntegerSet {
  const inputs = { dims: below(d, MAX_INPUTS), symbols: below(d, MAX_INPUTS) };
  const expressions = d.list(() => readExpression(d, inputs));
  const constraints = expressions.map((expr) => ({ expr, isEquality: d.byte() !== 0 }));
  return IntegerSet.get(inputs.dims, inputs.symbols, constraints);
}
