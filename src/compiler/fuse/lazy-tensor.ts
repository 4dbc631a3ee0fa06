import { i8, i32, type Location, type TensorType, type Type, type Value } from "../../dialects/kit.ts";
import {
  findTerms,
  type Guard,
  isApply,
  isLoad,
  type Load,
  reductionsIn,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import { isContraction } from "../dispatch/nest.ts";

/** A tensor's element as a term. `indices` are loop variables, or 0 for a dimension of size 1. */
export interface Definition {
  readonly indices: readonly Term[];
  /** Its loads read other lazy tensors. */
  readonly body: Term;
  readonly guards: readonly Guard[];
}

/** What computing one element takes, counting the tensors that would be inlined into it. */
export interface Summary {
  /** Roughly, loads and arithmetic operations. */
  readonly cost: number;
  /** Whether it holds a reduction that is done anew for each element. */
  readonly heavy?: "reduction" | "contraction";
  /** Whether it only moves elements. */
  readonly isView: boolean;
  /** Whether it reads nothing but constants. */
  readonly isConstant: boolean;
}

/** A tensor that is only stored if something needs it to be. Until then, whoever reads it computes it in place. */
export class LazyTensor {
  /** Its elements in row-major order, once it is stored. */
  flat: Value<TensorType> | undefined;
  /** The dimension that is [best innermost](./layouts.ts) in memory, if that is not the last. */
  innerDim: number | undefined;
  /** Its elements in that order, once they are stored so. */
  turnedFlat: Value<TensorType> | undefined;
  /** The elements of a tensor so small that it is kept as scalars. */
  elements: readonly Term[] | undefined;
  definition: Definition | undefined;
  /** The tensor that has the same elements in the same order. */
  reshapeOf: LazyTensor | undefined;
  /** The tensor that lies at `offsets` in this one, if there is nothing but zeros around it. */
  zeroPadded: { readonly source: LazyTensor; readonly offsets: readonly Term[] } | undefined;
  summary: Summary = { cost: 1, isView: true, isConstant: false };

  constructor(
    readonly sizes: readonly Term[],
    readonly element: Type,
    readonly location: Location,
  ) {}

  get isStored(): boolean {
    return (this.flat ?? this.turnedFlat) !== undefined;
  }
}

export type Access = Load & { readonly source: LazyTensor };

export const isAccess = (term: Term): term is Access => isLoad(term) && term.source instanceof LazyTensor;
export const accessesIn = (term: Term): Access[] => findTerms([term], isAccess, ({ isData }) => isData);
export const loopsAmong = (indices: readonly Term[]): Variable[] =>
  indices.filter((index) => index.kind === "variable");

const DEQUANTIZING = /^arith\.(ext[su]i|subi|[su]itofp|mulf|subf)$/;

/** Whether it only widens and scales bytes, which are a quarter as much to store, and what integer products read. */
export function dequantizes({ body }: Definition): boolean {
  const isOther = (term: Term): term is Term =>
    term.isData && !isLoad(term) && !(isApply(term) && DEQUANTIZING.test(term.sample.name));
  const [input, ...others] = accessesIn(body).filter(({ source }) => !source.summary.isConstant);
  if (!input || others.length > 0 || findTerms([body], isOther, ({ isData }) => isData).length > 0) return false;
  const { definition, element, isStored } = input.source;
  return element === i8 || (element === i32 && !isStored && definition !== undefined && dequantizes(definition));
}

const TRANSCENDENTAL_COST = 10;

export function summarize({ indices, body }: Definition): Summary {
  const loops = loopsAmong(indices);
  const isPerElement = (term: Term): boolean => loops.every((loop) => term.variables.has(loop));
  const inputs = accessesIn(body);
  const isConstant =
    inputs.every(({ source }) => source.summary.isConstant) &&
    findTerms([body], (term) => term.kind === "outer").length === 0;
  const [own] = reductionsIn([body]);
  if (own)
    return {
      cost: 1,
      heavy: isContraction(own.reduction, loops) ? "contraction" : "reduction",
      isView: false,
      isConstant,
    };
  const arithmetic = findTerms(
    [body],
    (term): term is Term => term.isData && !isLoad(term),
    ({ isData }) => isData,
  );
  const costOf = (term: Term): number =>
    isApply(term) && term.sample.def.dialect === "math" ? TRANSCENDENTAL_COST : 1;
  const kinds = inputs.filter(isPerElement).map(({ source }) => source.summary.heavy);
  return {
    // What is broadcast along a row is computed once for the row.
    cost: [
      ...arithmetic.map(costOf),
      ...inputs.map((input) => (isPerElement(input) ? input.source.summary.cost : 1)),
    ].reduce((a, b) => a + b, 0),
    heavy: kinds.includes("contraction") ? "contraction" : kinds.find(Boolean),
    isView: arithmetic.length === 0 && inputs.length <= 1,
    isConstant,
  };
}
