import {
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineSymbol,
  affineBinary,
  MAX_AFFINE_DEPTH,
} from "../ir/affine-expr.ts";
import { type AffineConstraint, AffineMap, IntegerSet } from "../ir/affine-map.ts";
import type { Scanner } from "./scanner.ts";

/** Parses a dimension or symbol, if one comes next. */
export type LeafParser = () => AffineExpr | undefined;

function describeMissingOperand(p: Scanner): string {
  if (/(?:[+*]|\b(?:floordiv|ceildiv|mod))$/.test(p.slice(Math.max(0, p.previousEnd - 9), p.previousEnd)))
    return "missing right operand of binary operator";
  return p.at("+") || p.at("*") ? "missing left operand of binary operator" : "expected affine expression";
}

function parseFactor(p: Scanner, leaf: LeafParser): AffineExpr {
  if (p.eat("-")) return p.nested(() => parseFactor(p, leaf)).mul(-1);
  if (p.eat("(")) {
    if (p.at(")")) p.fail("no expression inside parentheses");
    const inner = p.nested(() => parseAffineExpr(p, leaf));
    p.expect(")");
    return inner;
  }
  const start = p.offset;
  const value = p.optionalBigInteger();
  if (value === undefined) return leaf() ?? p.fail(describeMissingOperand(p));
  return value < 2n ** 63n ? AffineConstant.get(value) : p.fail("constant too large for index", start);
}

function checkDepth(p: Scanner, expr: AffineExpr): AffineExpr {
  return expr.depth > MAX_AFFINE_DEPTH
    ? p.fail(`an affine expression may be at most ${MAX_AFFINE_DEPTH} operations deep`)
    : expr;
}

function parseTerm(p: Scanner, leaf: LeafParser): AffineExpr {
  for (let term = parseFactor(p, leaf); ; ) {
    const start = p.offset;
    const operator = (["*", "floordiv", "ceildiv", "mod"] as const).find((token) => p.eat(token));
    if (!operator) return term;
    const rhs = parseFactor(p, leaf);
    if (operator === "*" && !term.isSymbolic && !rhs.isSymbolic)
      p.fail(
        "non-affine expression: at least one of the multiply operands has to be either a constant or symbolic",
        start,
      );
    if (operator !== "*" && !rhs.isSymbolic)
      p.fail(`non-affine expression: right operand of ${operator} has to be either a constant or symbolic`, start);
    term = checkDepth(p, affineBinary(operator, term, rhs));
  }
}

export function parseAffineExpr(p: Scanner, leaf: LeafParser): AffineExpr {
  for (let sum = parseTerm(p, leaf); ; checkDepth(p, sum)) {
    if (p.eat("+")) sum = sum.add(parseTerm(p, leaf));
    else if (p.eat("-")) sum = sum.sub(parseTerm(p, leaf));
    else return sum;
  }
}

/** `(i, j)[n]` */
function parseInputs(p: Scanner): { dims: number; symbols: number; leaf: LeafParser } {
  const names = new Map<string, AffineExpr>();
  const declare = (make: (position: number) => AffineExpr, base: number) => (): void => {
    const name = p.peekKeyword() ?? p.failExpected("bare identifier");
    if (names.has(name)) p.fail(`redefinition of identifier '${name}'`);
    names.set(p.keyword(), make(names.size - base));
  };
  const dims = p.list("(", declare(AffineDim.get, 0), " in dimensional identifier list").length;
  const symbols = p.optionalList("[", declare(AffineSymbol.get, dims), " in symbol list").length;
  const leaf: LeafParser = () => {
    const name = p.optionalKeyword();
    return name === undefined
      ? undefined
      : (names.get(name) ?? p.fail("use of undeclared identifier", p.previousEnd - name.length));
  };
  return { dims, symbols, leaf };
}

/** `(i, j)[n] -> (i + n, j)` */
export function parseAffineMap(p: Scanner): AffineMap {
  const { dims, symbols, leaf } = parseInputs(p);
  if (p.at(":")) p.fail("expected AffineMap, but got IntegerSet");
  p.expect("->", " or ':'");
  return AffineMap.get(
    dims,
    symbols,
    p.list("(", () => parseAffineExpr(p, leaf), " in affine map range"),
  );
}

/** `(i)[n] : (n - i >= 0)` */
export function parseIntegerSet(p: Scanner): IntegerSet {
  const { dims, symbols, leaf } = parseInputs(p);
  if (p.at("->")) p.fail("expected IntegerSet, but got AffineMap");
  if (!p.eat(":")) p.failExpected("'->' or ':'");
  const constraint = (): AffineConstraint => {
    const lhs = parseAffineExpr(p, leaf);
    const relation = ["=", ">", "<"].find((first) => p.eat(first));
    if (!relation || !p.eat("=")) p.fail("expected '== affine-expr' or '>= affine-expr' at end of affine constraint");
    const rhs = parseAffineExpr(p, leaf);
    return { expr: relation === "<" ? rhs.sub(lhs) : lhs.sub(rhs), isEquality: relation === "=" };
  };
  const constraints = p.list("(", constraint, " in integer set constraint list");
  return IntegerSet.get(
    dims,
    symbols,
    constraints.length > 0 ? constraints : [{ expr: AffineConstant.get(0), isEquality: true }],
  );
}
