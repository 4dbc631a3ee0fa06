import * as arith from "../../../dialects/arith/ops.ts";
import { allDefined, i32 } from "../../../dialects/kit.ts";
import { WORD_BITS } from "../../../dialects/tessera/ops.ts";
import { possibleBits } from "../../../terms/rules/identities.ts";
import { findTerms, integerOf, isApply, isLoad, type Load, type Term, type Variable } from "../../../terms/term.ts";
import { isConstant } from "../buffers.ts";

/** How a term reads a weight: as a whole element, or as `((element >> shift) & mask) ^ flip`. */
export interface Read {
  readonly load: Load;
  readonly shift?: Term;
  readonly field?: { readonly mask: number; readonly flip: number };
}

const MAX_FIELD = 0xff;

/** The first operand of `term` and the second, if it is a `def` with a constant that fits a field. */
function withConstant(term: Term, def: typeof arith.AndI): [Term, number] | undefined {
  const constant = isApply(term) && term.sample.def === def ? Number(integerOf(term.operands[1])) : Number.NaN;
  return isApply(term) && constant >= 0 && constant <= MAX_FIELD ? [term.operands[0], constant] : undefined;
}

/** Every way of packing quantized weights comes down to this form, with some of its steps left out. */
function fieldOf(term: Term): Read | undefined {
  if (term.type !== i32) return undefined;
  const [masked, flip] = withConstant(term, arith.XOrI) ?? [term, 0];
  const [shifted, given] = withConstant(masked, arith.AndI) ?? [masked, undefined];
  const [word, shift] = isApply(shifted, "arith.shrui") ? shifted.operands : [shifted];
  const load = isApply(word, "arith.extui") ? word.operands[0] : word;
  const isFixed = given !== undefined || !shift || integerOf(shift) !== undefined;
  const mask = Number(possibleBits(masked));
  return isLoad(load) && isFixed && mask <= MAX_FIELD ? { load, shift, field: { mask, flip } } : undefined;
}

const sharesOf = (term: Term): Term[] =>
  isApply(term, "arith.ori") ? [...sharesOf(term.operands[0]), term.operands[1]] : [term];

/** The weights in `term`: one, or like fields of a constant that it has side by side in a word. */
export function readsOf(term: Term): readonly Read[] | undefined {
  if (isLoad(term)) return [{ load: term }];
  const shares = sharesOf(term);
  const bits = WORD_BITS / shares.length;
  const lowered = (share: Term, i: number): Term | undefined =>
    isApply(share, "arith.shli") && Number(integerOf(share.operands[1])) === i * bits ? share.operands[0] : undefined;
  const parts =
    [1, 2, 4].includes(shares.length) && allDefined(shares.map((share, i) => (i === 0 ? share : lowered(share, i))));
  const reads = parts ? allDefined(parts.map(fieldOf)) : undefined;
  const isLike = ({ load, field }: Read, _: number, [first]: readonly Read[]): boolean =>
    load.source === first.load.source && field?.mask === first.field?.mask && field?.flip === first.field?.flip;
  return reads?.every(isLike) ? reads : undefined;
}

/** The parts of `terms` that read a constant along `columns`. */
export function weightsIn(terms: readonly Term[], columns: Variable): Term[] {
  const isWeight = (term: Term): term is Term =>
    term.variables.has(columns) && (readsOf(term)?.every(({ load }) => isConstant(load.source)) ?? false);
  return findTerms(terms, isWeight);
}
