import { findTerms, reductionsIn, staticSize, type Term } from "../../terms/term.ts";
import { type Access, accessesIn, type Definition, isAccess } from "./lazy-tensor.ts";

// A product's vectors run along its weights' columns, which for a convolution are the channels. An image that has those
// innermost in memory is written without a transposition, and read by the next convolution in long runs.

/** Fewer would not fill a vector. */
const MIN_CHANNELS = 16;
/** Of a batch, channels and positions. */
const MIN_RANK = 3;

/** `items`, of which there is one for each dimension, with that of `dim` last. */
export function turned<T>(items: readonly T[], dim: number | undefined): readonly T[] {
  return dim === undefined ? items : [...items.toSpliced(dim, 1), items[dim]];
}

/** The index that moves only the weights of a product. */
function columnsOf({ indices, body }: Definition): Term | undefined {
  const steps = reductionsIn([body]).flatMap(({ reduction }) => reduction.steps);
  const operands = findTerms(steps, isAccess);
  const isWeights = ({ source }: Access): boolean => source.summary.isConstant;
  const movesOnlyWeights = (index: Term): boolean => {
    const moved = operands.filter(({ variables }) => index.kind === "variable" && variables.has(index));
    return moved.length > 0 && moved.every(isWeights);
  };
  return operands.every(isWeights) ? undefined : indices.findLast(movesOnlyWeights);
}

/** The dimension of a tensor that is best stored innermost, unless that is the last. It follows from those that it reads. */
export function innerDimOf(definition: Definition, sizes: readonly Term[]): number | undefined {
  const { indices, body } = definition;
  if (sizes.length < MIN_RANK) return undefined;
  const inherited = accessesIn(body).flatMap(({ source, indices: at }) => {
    const [loop, ...others] = at[source.innerDim ?? -1]?.variables ?? [];
    return others.length === 0 && indices.includes(loop) ? [loop] : [];
  });
  const index = columnsOf(definition) ?? inherited.at(0);
  const dim = index ? indices.indexOf(index) : -1;
  const isLast = sizes.slice(dim + 1).every((size) => staticSize(size) === 1);
  return dim >= 0 && !isLast && (staticSize(sizes[dim]) ?? 0) >= MIN_CHANNELS ? dim : undefined;
}
