import type { ElementType } from "../../builder/element-types.ts";
import { buildNest, type Indices } from "../../builder/nest.ts";
import type { Shape } from "../../builder/program.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../builder/tensor.ts";

/** One number, or the real and the imaginary part of a complex one. */
export type Element = readonly ScalarExpr[];
type Formula = (i: Indices) => Element;

/** A tensor whose elements may be complex. It is stored as a tensor for each part, or is only a view of others. */
export class HloTensor {
  private constructor(
    readonly program: TensorProgram,
    readonly shape: readonly ScalarExpr[],
    /** The type of each part of an element. */
    readonly types: readonly ElementType[],
    readonly at: Formula,
    private readonly stored?: readonly TensorExpr[],
  ) {}

  static of(parts: readonly TensorExpr[]): HloTensor {
    const [{ program, shape }] = parts;
    const types = parts.map(({ type }) => type);
    return new HloTensor(program, shape, types, (i) => parts.map((part) => part.at(i)), parts);
  }

  static compute(program: TensorProgram, shape: Shape, formula: Formula): HloTensor {
    return HloTensor.of(buildNest(program, { shape, step: formula }));
  }

  static single(program: TensorProgram, element: Element): HloTensor {
    return HloTensor.of(element.map((part) => program.single(part)));
  }

  /** For a formula that costs next to nothing: each reader has it in place of a load, and no op is built for it. */
  static view(program: TensorProgram, shape: Shape, types: readonly ElementType[], formula: Formula): HloTensor {
    return new HloTensor(program, program.sizes(shape), types, formula);
  }

  get rank(): number {
    return this.shape.length;
  }

  get isComplex(): boolean {
    return this.types.length === 2;
  }

  get parts(): readonly TensorExpr[] {
    return this.stored ?? buildNest(this.program, { shape: this.shape, step: this.at });
  }

  /** Its one part. */
  get real(): TensorExpr {
    return this.isComplex ? refuse("it does not take complex numbers") : this.parts[0];
  }

  /** The element of a tensor of rank 0. */
  get item(): Element {
    return this.at([]);
  }

  /** result[i] = this[place(i)] */
  moved(shape: Shape, place: (i: Indices) => Indices): HloTensor {
    // A view of a view would be walked once for each of its readers, however long the chain.
    const source = this.stored ? this : HloTensor.of(this.parts);
    return HloTensor.view(this.program, shape, this.types, (i) => source.at(place(i)));
  }

  eachPart(change: (part: TensorExpr, k: number) => TensorExpr): HloTensor {
    return HloTensor.of(this.parts.map(change));
  }

  map(formula: (element: Element, i: Indices) => Element): HloTensor {
    return HloTensor.compute(this.program, this.shape, (i) => formula(this.at(i), i));
  }
}

/** Cuts the parts of several values, all in one list, back into a list for each. */
export function regroup<T>(parts: readonly T[], like: readonly { readonly types: readonly unknown[] }[]): T[][] {
  let end = 0;
  return like.map(({ types }) => {
    end += types.length;
    return parts.slice(end - types.length, end);
  });
}

export const partsOf = (tensors: readonly HloTensor[]): TensorExpr[] => tensors.flatMap(({ parts }) => parts);

export const tensorsLike = (like: readonly HloTensor[], parts: readonly TensorExpr[]): HloTensor[] =>
  regroup(parts, like).map(HloTensor.of);
