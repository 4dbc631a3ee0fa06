// The clauses that LLVM 24 writes where MLIR 22 has entries of the attribute dictionary.
import { type Attribute, DictionaryAttr, UnitAttr } from "../ir/attributes.ts";
import type { AnyOpDef } from "../ir/op-definition.ts";
import type { Operation } from "../ir/operation.ts";
import { type ClauseStyle, NON_NEGATIVE, newerFormOf, UNSUPPORTED_ROUNDING, withAdded } from "./llvm-24.ts";
import type { OpParser } from "./op-parser.ts";
import type { OpPrinter } from "./op-printer.ts";

const DIRECTED_ROUNDINGS = ["downward", "upward", "toward_zero", "to_nearest_away"];

function parseKeywordClause(p: OpParser, name: string): Attribute | undefined {
  if (name === "nonNeg") return p.eat("nneg") ? UnitAttr.instance : undefined;
  if (name === "fastmath") return p.eat(name) ? p.context.dialect("arith")?.attributes?.fastmath(p) : undefined;
  if (DIRECTED_ROUNDINGS.some((mode) => p.at(mode))) p.failOp(UNSUPPORTED_ROUNDING);
  p.eat("to_nearest_even");
  return undefined;
}

function parseClause(p: OpParser, def: AnyOpDef, name: string, style: ClauseStyle): Attribute | undefined {
  if (style === "keyword") return parseKeywordClause(p, name);
  if (!p.eat(name)) return undefined;
  p.expect(style === "called" ? "(" : "=");
  const value = p.attribute(def.attributeKinds[def.attributeNames.indexOf(name)]?.valueType);
  if (style === "called") p.expect(")");
  if (style === "listed") p.eat(",");
  return value;
}

/** Any clauses, and then the dictionary. */
export function parseClauses(p: OpParser, def: AnyOpDef): DictionaryAttr {
  const { clauses, style, added } = newerFormOf(def);
  let attributes = DictionaryAttr.empty;
  for (const name of clauses) {
    const value = parseClause(p, def, name, style);
    if (!value) continue;
    const next = added.includes(name) ? withAdded(attributes, name, value) : attributes.with(name, value);
    attributes = typeof next === "string" ? p.failOp(next) : next;
  }
  return DictionaryAttr.get([...attributes.entries, ...p.attrDict().entries]);
}

/** Prints the clauses of `op`, if it is printed for IREE, and gives the attributes that they stand for. */
export function printClauses(p: OpPrinter, op: Operation): readonly string[] {
  const { clauses, style } = newerFormOf(op.def);
  if (style === "keyword") {
    if (!op.attributes.get(NON_NEGATIVE) || !p.isForIree) return [];
    p.write(" nneg");
    return [NON_NEGATIVE];
  }
  const given = op.allAttributes.filter(([name]) => clauses.includes(name));
  if (given.length === 0 || !p.isForIree) return [];
  for (const [i, [name, value]] of given.toSorted(([a], [b]) => clauses.indexOf(a) - clauses.indexOf(b)).entries()) {
    p.write(`${style === "listed" && i > 0 ? "," : ""} ${name}${style === "called" ? "(" : " = "}`);
    p.attributeWithoutType(value);
    if (style === "called") p.write(")");
  }
  return clauses;
}
