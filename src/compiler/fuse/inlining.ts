import { dependsOn, quotientsIn, type Term, type Variable } from "../../terms/term.ts";
import type { LazyTensor, Summary } from "./lazy-tensor.ts";

/** Computing this much again is cheaper than a round trip through memory. */
export const CHEAP = 4;

/** The loops around a computation, outermost first: the dispatch's parallel loops, and then those of reductions. */
export interface Place {
  readonly parallel: readonly Variable[];
  readonly reducing: readonly Variable[];
}

const isUsedBy =
  (indices: readonly Term[]) =>
  (loop: Variable): boolean =>
    indices.some((index) => index.variables.has(loop));

/** Where an element at `indices` gets computed: it leaves the innermost loops that it does not vary with. */
export function hoisted({ parallel, reducing }: Place, indices: readonly Term[]): Place {
  const depth = [...parallel, ...reducing].findLastIndex(isUsedBy(indices)) + 1;
  return { parallel: parallel.slice(0, depth), reducing: reducing.slice(0, Math.max(depth - parallel.length, 0)) };
}

/** Whether some element of `tensor` would be computed more than once. */
function repeats(tensor: LazyTensor, indices: readonly Term[], { parallel, reducing }: Place): boolean {
  const loops = [...parallel, ...reducing];
  const windowsOverlap =
    reducing.length > 0 &&
    (loops.length > tensor.sizes.length ||
      indices.some((index) => dependsOn(index, reducing) && dependsOn(index, parallel)));
  return !loops.every(isUsedBy(indices)) || windowsOverlap || indices.some(({ isData }) => isData);
}

/** One read of a tensor that has not been stored. */
interface Read {
  readonly tensor: Summary;
  readonly reader: Reader;
  readonly indices: readonly Term[];
  readonly place: Place;
  readonly isRepeated: boolean;
  readonly isInReduction: boolean;
}

export interface Reason {
  readonly name: string;
  applies(read: Read): boolean;
}

const reason = (name: string, applies: Reason["applies"]): Reason => ({ name, applies });

/** Whether a reduction would run once for each of its results, and in a kernel. */
const runsOnce = ({ reader, isRepeated, isInReduction }: Read): boolean =>
  !reader.isHost && !isRepeated && !isInReduction;

/** Without one of these, a tensor is stored. */
const REASONS_TO_INLINE: readonly Reason[] = [
  reason("only-moves-addresses", ({ tensor }) => tensor.isView),
  reason("computed-once", ({ tensor, isRepeated }) => !tensor.heavy && !isRepeated),
  // A contraction widens its quantized weights itself, so that they stay small in memory.
  reason("keeps-weights-narrow", ({ tensor, isInReduction }) => !tensor.heavy && tensor.isConstant && isInReduction),
  reason(
    "cheap-to-repeat",
    ({ tensor, isInReduction }) => !tensor.heavy && tensor.cost <= CHEAP && !tensor.isConstant && !isInReduction,
  ),
  reason("reduced-once-for-its-row", (read) => {
    const { tensor, reader, place } = read;
    const isInsideLoops = place.parallel.length > 0 || reader.place.parallel.length === 0;
    return tensor.heavy === "reduction" && runsOnce(read) && reader.holds !== "contraction" && isInsideLoops;
  }),
  reason("finishes-a-contraction", (read) => {
    const { tensor, reader, place, indices } = read;
    const isPerElement = place.parallel.length === reader.place.parallel.length && quotientsIn(indices).length === 0;
    return tensor.heavy === "contraction" && runsOnce(read) && !reader.holds && isPerElement;
  }),
];

/** A dispatch that is being formed, or the host's scalar code. It picks which of the tensors that it reads to compute. */
export class Reader {
  /** What each access that it has met came to. */
  readonly reads: Map<Term, Term> = new Map();
  readonly place: Place;
  readonly isHost: boolean;
  holds: Summary["heavy"];

  /** Without `loops`, it is the host's code. */
  constructor(loops?: readonly Variable[]) {
    this.place = { parallel: loops ?? [], reducing: [] };
    this.isHost = !loops;
  }

  /** Notes that it now computes `tensor`. */
  add({ definition, summary }: LazyTensor): void {
    if (definition?.body.reduces && this.holds !== "contraction") this.holds = summary.heavy;
  }

  /** Why to compute `tensor` at `indices` in `place`, instead of storing it. */
  reasonToInline(tensor: LazyTensor, indices: readonly Term[], place: Place): Reason | undefined {
    const isRepeated = repeats(tensor, indices, place);
    const read = {
      tensor: tensor.summary,
      reader: this,
      indices,
      place,
      isRepeated,
      isInReduction: place.reducing.length > 0,
    };
    return REASONS_TO_INLINE.find(({ applies }) => applies(read));
  }
}
