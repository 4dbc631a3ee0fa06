import { AffineMap, indexType, type OpParser, type OpPrinter, type Value } from "../kit.ts";

/** `(%i, %j)[%n]` */
export function parseDimsAndSymbols(p: OpParser): { dimCount: number; operands: Value[] } {
  const dims = p.operands("(");
  const symbols = p.at("[") ? p.operands("[") : [];
  return { dimCount: dims.length, operands: p.resolveAll([...dims, ...symbols], indexType) };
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
