import * as arith from "../../dialects/arith/ops.ts";
import { allDefined, i32 } from "../../dialects/kit.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Substitution } from "../../terms/substitution.ts";
import { isApply, type Term } from "../../terms/term.ts";
import { magnitudeOf } from "./integer-ranges.ts";
import { type Access, accessesIn, isAccess, type LazyTensor } from "./lazy-tensor.ts";
import type { Tensors } from "./tensors.ts";

// Finds the integers and the scales of a quantized product, through the tensors that dequantize, view and pad them.

/** One side of a product. */
export interface IntegerFactor {
  /** An i32. If it is `padded`, it is in terms of `padded.indices`. */
  readonly value: Term;
  /** The product reads it through `access`, to a tensor that has zeros around it. */
  readonly padded?: { readonly access: Access; readonly indices: readonly Term[] };
}

export interface Factors {
  readonly integers: readonly IntegerFactor[];
  readonly scales: readonly Term[];
}

export const varyingAccessesIn = (term: Term): Access[] =>
  accessesIn(term).filter(({ variables }) => variables.size > 0);

/** Dequantizing takes a few tensors in a row, and a few operations in each. */
const MAX_DEPTH = 8;
const MAX_COST = 16;
/** An f32 holds the difference of any two such integers. */
const MAX_EXACT = 2 ** 23;

export class FactorFinder {
  constructor(
    private readonly algebra: Algebra,
    private readonly tensors: Tensors,
  ) {}

  /** The element that `access` reads, as its tensor defines it. */
  private opened({ source: { definition }, indices }: Access): Term | undefined {
    if (!definition || definition.body.reduces || definition.guards.length > 0) return undefined;
    const bindings = definition.indices.map((index, dim) => [index, indices[dim]] as const);
    return this.algebra.substitute(
      definition.body,
      bindings.filter(([{ kind }]) => kind === "variable"),
    );
  }

  /** `term`, down to the constants that it is computed from. */
  fromConstants(term: Term): Term {
    const isCheap = ({ summary }: LazyTensor): boolean => summary.isConstant && summary.cost <= MAX_COST;
    const open = (part: Term, depth: number): Term =>
      new Substitution(this.algebra, [], (each) => {
        const element = depth < MAX_DEPTH && isAccess(each) && isCheap(each.source) && this.opened(each);
        return element ? open(element, depth + 1) : undefined;
      }).of(part);
    return open(term, 0);
  }

  /** `term`, an i32, in terms of the narrow tensor that it was widened from. Products that share that tensor then look alike. */
  private fromNarrow(term: Term, depth: number): Term {
    const [access, ...others] = varyingAccessesIn(term);
    const element = depth < MAX_DEPTH && others.length === 0 && access?.type === i32 && this.opened(access);
    return element && varyingAccessesIn(element).length === 1
      ? this.fromNarrow(this.algebra.substitute(term, [[access, element]]), depth + 1)
      : term;
  }

  private ofPadded(access: Access, source: LazyTensor, depth: number): Factors | undefined {
    const indices = this.tensors.indicesFor(this.tensors.sizesOf(source));
    const { integers, scales } = this.factorsOf(this.tensors.access(source, indices), depth + 1);
    const isPlain =
      integers.length === 1 && !integers[0].padded && scales.every(({ variables }) => variables.size === 0);
    return isPlain ? { integers: [{ value: integers[0].value, padded: { access, indices } }], scales } : undefined;
  }

  /** The i32 that the float `term` is converted from. A difference of narrow integers is exact either way. */
  private asInteger(term: Term): Term | undefined {
    const { algebra } = this;
    if (term.kind === "constant") {
      const value = Number(term.value.value);
      return Number.isInteger(value) && Math.abs(value) <= MAX_EXACT ? algebra.number(i32, value) : undefined;
    }
    if (isApply(term, "arith.subf")) {
      const sides = allDefined(term.operands.map((side) => this.asInteger(side)));
      return sides?.every((side) => magnitudeOf(side) <= MAX_EXACT) ? algebra.op(arith.SubI, sides) : undefined;
    }
    const isSigned = isApply(term, "arith.sitofp");
    if (!isApply(term) || !(isSigned || term.sample.def === arith.UIToFP)) return undefined;
    const [integer] = term.operands;
    if (arith.widthOf(integer) < 32) return algebra.op(isSigned ? arith.ExtSI : arith.ExtUI, [integer], i32);
    return isSigned && integer.type === i32 ? integer : undefined;
  }

  /** `term`, an i32 or an f32, as a product. */
  factorsOf(term: Term, depth = 0): Factors {
    const scale = { integers: [], scales: [term] };
    if (term.variables.size === 0 || depth > MAX_DEPTH) return scale;
    const padded = isAccess(term) && term.source.zeroPadded;
    if (padded) return this.ofPadded(term, padded.source, depth) ?? scale;
    if (term.type === i32) return { integers: [{ value: this.fromNarrow(term, depth) }], scales: [] };
    if (isApply(term, "arith.mulf")) {
      const parts = term.operands.map((operand) => this.factorsOf(operand, depth + 1));
      return { integers: parts.flatMap((part) => part.integers), scales: parts.flatMap((part) => part.scales) };
    }
    const integer = this.asInteger(term);
    if (integer) return this.factorsOf(integer, depth);
    const element = isAccess(term) && this.opened(term);
    const inner = element && this.factorsOf(element, depth + 1);
    return inner && inner.integers.length > 0 ? inner : scale;
  }
}
