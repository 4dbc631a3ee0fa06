import { parseAffineExpr } from "../../syntax/parse-affine.ts";
import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  type AffineSymbol,
  index,
  indexType,
  type OpParser,
  type OpPrinter,
  spellAffineExpr,
  type Value,
} from "../kit.ts";
import { type AppliedMap, type Index, MapInputs } from "./applied-map.ts";

export function parseIndex(p: OpParser): Index {
  return p.resolve(p.operand(), indexType).as(index);
}

/** `(%i, %j)[%n]` */
export function parseDimsAndSymbols(p: OpParser): { dimCount: number; operands: Index[] } {
  const dims = p.list("(", () => parseIndex(p), " in operand list");
  const symbols = p.optionalList("[", () => parseIndex(p), " in operand list");
  return { dimCount: dims.length, operands: [...dims, ...symbols] };
}

/** The operands of a map or set, which must be as many as it takes. */
export function parseOperandsOf(
  p: OpParser,
  expected: { dimCount: number; symbolCount: number },
  noun: "affine map" | "integer set",
): Index[] {
  const { dimCount, operands } = parseDimsAndSymbols(p);
  if (dimCount !== expected.dimCount) p.failOp(`dim operand count and ${noun} dim count must match`, p.opStart);
  if (operands.length !== dimCount + expected.symbolCount)
    p.failOp(`symbol operand count and ${noun} symbol count must match`, p.opStart);
  return operands;
}

export function printDimsAndSymbols(p: OpPrinter, operands: readonly Value[], dimCount: number): void {
  p.print`(${operands.slice(0, dimCount)})`;
  if (operands.length > dimCount) p.print`[${operands.slice(dimCount)}]`;
}

export function parseMapAttribute(p: OpParser): AffineMap {
  const start = p.offset;
  const map = p.attribute();
  return map instanceof AffineMap ? map : p.failOp("invalid kind of attribute specified", start);
}

/** Expressions over values, as in `[%i + symbol(%n), 0]`. A value keeps the role in which it first appears. */
export function parseInlineMap(p: OpParser, open?: "[" | "("): AppliedMap {
  const inputs = new MapInputs();
  const leaves = new Map<Index, AffineExpr>();
  const leaf = (): AffineExpr | undefined => {
    const isSymbol = p.eat("symbol");
    if (isSymbol) p.expect("(", " after symbol keyword");
    if (!p.at("%")) {
      if (isSymbol) p.failExpected("ssa identifier");
      return p.atKeyword ? p.fail("use of undeclared identifier") : undefined;
    }
    const value = parseIndex(p);
    if (isSymbol) p.expect(")", " after symbol");
    if (!leaves.has(value)) leaves.set(value, isSymbol ? inputs.addSymbol(value) : inputs.addDim(value));
    return leaves.get(value);
  };
  const expr = (): AffineExpr => parseAffineExpr(p, leaf);
  return inputs.applied(open ? p.list(open, expr, " in affine map") : [expr()]);
}

export function spellInlineMap(p: OpPrinter, { map, operands }: AppliedMap): string {
  const leaf = (part: AffineDim | AffineSymbol): string =>
    part instanceof AffineDim
      ? p.nameOf(operands[part.position])
      : `symbol(${p.nameOf(operands[map.dimCount + part.position])})`;
  return map.results.map((result) => spellAffineExpr(result, leaf)).join(", ");
}
