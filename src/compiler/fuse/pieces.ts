import { allDefined, forEachIndex, type Operation, range } from "../../dialects/kit.ts";
import type { Slice } from "../../dialects/shared/slices.ts";
import { staticSize, type Term } from "../../terms/term.ts";
import type { Fusion } from "./fusion.ts";
import type { LazyTensor } from "./lazy-tensor.ts";

// Tensors that are put together from others, by inserting, concatenating or padding.

export interface Piece extends Omit<Slice<Term>, "sizes"> {
  readonly source: LazyTensor;
}

/** As `overwritten`, for a tensor that is kept as scalars. Nothing if the pieces' places are not known yet. */
export function overwrittenScalars(
  fusion: Fusion,
  dest: LazyTensor,
  pieces: readonly Piece[],
  op: Operation,
): LazyTensor | undefined {
  const { algebra, tensors } = fusion;
  const shape = tensors.scalarizedShape(dest);
  const isKnown = (terms: readonly Term[]): boolean => allDefined(terms.map(staticSize)) !== undefined;
  if (
    !shape ||
    !pieces.every(
      ({ source, offsets, strides }) => tensors.scalarizedShape(source) && isKnown([...offsets, ...strides]),
    )
  )
    return undefined;
  const elements: Term[] = [];
  const integers = (numbers: readonly number[]): Term[] => numbers.map((number) => algebra.integer(number));
  forEachIndex(shape, (at) => elements.push(tensors.readNow(dest, integers(at))));
  for (const { source, offsets, strides } of pieces)
    forEachIndex(tensors.scalarizedShape(source) ?? [], (at) => {
      const position =
        staticSize(
          algebra.linearize(
            at.map((i, dim) => algebra.add(offsets[dim], algebra.mul(i, strides[dim]))),
            integers(shape),
          ),
        ) ?? -1;
      if (position in elements) elements[position] = tensors.readNow(source, integers(at));
    });
  return tensors.ofElements(elements, { ...dest, location: op.location });
}

/** `dest` with each piece written into it. `isCovered` says that none of its own elements remain. */
export function overwritten(
  fusion: Fusion,
  dest: LazyTensor,
  pieces: readonly Piece[],
  op: Operation,
  isCovered = false,
): LazyTensor {
  const { algebra, tensors } = fusion;
  const scalars = overwrittenScalars(fusion, dest, pieces, op);
  if (scalars) return scalars;
  const sizes = tensors.sizesOf(dest);
  const isNew = isCovered || (!dest.isStored && dest.definition?.body.kind === "constant");
  const innerDim = isNew ? pieces[0]?.source.innerDim : undefined;
  let flat = isCovered ? tensors.empty(sizes, dest.element, op.location) : tensors.store(dest, innerDim);
  for (const { source, offsets, strides } of pieces) {
    const placeOf = (index: Term, dim: number): Term => algebra.add(offsets[dim], algebra.mul(index, strides[dim]));
    const addressOf = (indices: readonly Term[]): Term => tensors.addressIn(sizes, indices.map(placeOf), innerDim);
    flat = tensors.compute(source, innerDim, { flat, addressOf });
  }
  return tensors.holding(flat, sizes, op.location, innerDim);
}

/** What lies before and after `piece`, if it is shorter than `whole` along one dimension only, as a growing cache is. */
function marginsOf({ algebra, tensors }: Fusion, piece: Piece, whole: LazyTensor, filling: Term): Piece[] | undefined {
  const [inner, sizes] = [piece.source, whole].map((each) => tensors.sizesOf(each));
  const [dim, ...others] = range(sizes.length).filter((each) => inner[each] !== sizes[each]);
  if (dim === undefined || others.length > 0) return undefined;
  const end = algebra.add(piece.offsets[dim], inner[dim]);
  const spans = [
    [algebra.integer(0), piece.offsets[dim]],
    [end, algebra.sub(sizes[dim], end)],
  ];
  return spans
    .filter(([, length]) => staticSize(length) !== 0)
    .map(([start, length]) => ({
      ...piece,
      source: tensors.define(sizes.with(dim, length), whole.element, whole.location, () => filling),
      offsets: piece.offsets.with(dim, start),
    }));
}

/** A tensor that has `source` at `offsets`, and the elements of `background` elsewhere. */
export function padded(
  fusion: Fusion,
  source: LazyTensor,
  offsets: readonly Term[],
  background: LazyTensor,
  op: Operation,
): LazyTensor {
  const piece = { source, offsets, strides: offsets.map(() => fusion.algebra.integer(1)) };
  const filling = background.definition?.body;
  const margins = filling?.kind === "constant" && marginsOf(fusion, piece, background, filling);
  const result = overwritten(fusion, background, [piece, ...(margins || [])], op, Boolean(margins));
  if (filling?.kind === "constant" && Number(filling.value.value) === 0) result.zeroPadded = { source, offsets };
  return result;
}

export function paddedWith(
  fusion: Fusion,
  source: LazyTensor,
  offsets: readonly Term[],
  sizes: readonly Term[],
  filling: Term,
  op: Operation,
): LazyTensor {
  return padded(
    fusion,
    source,
    offsets,
    fusion.tensors.define(sizes, source.element, op.location, () => filling),
    op,
  );
}

/** What is left of `source` where padding is negative. */
export function cropped(
  { algebra, tensors }: Fusion,
  source: LazyTensor,
  low: readonly Term[],
  high: readonly Term[],
  op: Operation,
): LazyTensor {
  const [before, after] = [low, high].map((side) => side.map((amount) => algebra.max(algebra.mul(amount, -1), 0)));
  if ([...before, ...after].every((amount) => staticSize(amount) === 0)) return source;
  const sizes = tensors
    .sizesOf(source)
    .map((size, dim) => algebra.max(algebra.sub(size, algebra.add(before[dim], after[dim])), 0));
  return tensors.define(sizes, source.element, op.location, (indices) =>
    tensors.access(
      source,
      indices.map((index, dim) => algebra.add(index, before[dim])),
    ),
  );
}
