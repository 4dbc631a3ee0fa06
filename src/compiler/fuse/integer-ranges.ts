import * as arith from "../../dialects/arith/ops.ts";
import { possibleBits } from "../../terms/rules/identities.ts";
import { integerOf, isApply, type Term } from "../../terms/term.ts";
import { isAccess } from "./lazy-tensor.ts";

/** The least and the greatest value of a signed integer. */
export type Range = readonly [low: number, high: number];

/** Tensors are looked into no deeper than this, since each level may double the work. */
const MAX_DEPTH = 8;

function narrowed(term: Term, depth: number): Range | undefined {
  const of = (part: Term): Range => rangeOf(part, depth + 1);
  if (isAccess(term)) {
    const { definition, zeroPadded } = term.source;
    const body = (zeroPadded?.source.definition ?? definition)?.body;
    const range = body && of(body);
    return range && zeroPadded ? [Math.min(range[0], 0), Math.max(range[1], 0)] : range;
  }
  if (!isApply(term)) return undefined;
  if (term.sample.def === arith.ExtSI) return of(term.operands[0]);
  if (term.sample.def === arith.SubI || term.sample.def === arith.AddI) {
    const [[low, high], other] = term.operands.map(of);
    return term.sample.def === arith.SubI ? [low - other[1], high - other[0]] : [low + other[0], high + other[1]];
  }
  return [0, Number(possibleBits(term))];
}

/** What the way in which an element was widened shows of its value. */
export function rangeOf(term: Term, depth = 0): Range {
  const known = integerOf(term);
  if (known !== undefined) return [Number(known), Number(known)];
  const width = arith.widthOf(term);
  const [least, most] = [arith.lowestSigned(width), arith.highestSigned(width)].map(Number);
  const range = depth < MAX_DEPTH ? narrowed(term, depth) : undefined;
  return range && range[0] >= least && range[1] <= most ? range : [least, most];
}

export const magnitudeOf = (term: Term): number => Math.max(...rangeOf(term).map(Math.abs));

export function isWithin(term: Term, [least, most]: Range): boolean {
  const [low, high] = rangeOf(term);
  return low >= least && high <= most;
}
