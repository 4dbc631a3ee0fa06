import { range } from "../dialects/kit.ts";

// Finds runs of equal layers in a list of nodes or ops, by their structure alone, so that each is compiled once.

export interface ItemInput {
  /** Equal for the same value. */
  readonly value: unknown;
  /** The position of the item that gives it, and which of its outputs it is. -1 if no item does. */
  readonly producer: number;
  readonly output: number;
  /** Whether it is a matrix of weights, or a larger tensor of them. */
  readonly isWeights?: boolean;
  /** Whether it costs next to nothing to pass, as a number does. */
  readonly isLight?: boolean;
  /** Whether it is made from integers, which its readers would rather have. */
  readonly isDequantized?: boolean;
}

export interface Item {
  /** Equal for items that do the same, given the same inputs. Weights that differ only in their values count as equal. */
  readonly kind: number;
  readonly inputs: readonly ItemInput[];
}

/** An input of an item, by the item's place in its layer. */
export interface InputPlace {
  readonly item: number;
  readonly input: number;
}

/** `count` equal layers of `length` items each, one after another. */
export interface Run {
  readonly start: number;
  readonly length: number;
  readonly count: number;
  /** For each thing that a layer takes from outside and that is not the same for all: the places that read it. */
  readonly parameters: readonly (readonly InputPlace[])[];
}

/** A kind of item comes up to this often in one layer, where it shows the layer's length. */
const MAX_RECURRENCES = 12;
const MAX_LENGTHS = 12;
const MAX_CUTS = 8;
/** What passes between layers is stored. A cut that costs more than this would undo too much fusion. */
const MAX_CUT_COST = 7;

const hasWeights = ({ inputs }: Item): boolean => inputs.some(({ isWeights }) => isWeights);

/** The distances between items of one kind that have weights, the most frequent first. */
function likelyLengths(items: readonly Item[], least: number): number[] {
  const earlier = new Map<number, number[]>();
  const votes = new Map<number, number>();
  for (const [position, item] of items.entries()) {
    if (!hasWeights(item)) continue;
    const positions = earlier.get(item.kind) ?? [];
    for (const other of positions) votes.set(position - other, (votes.get(position - other) ?? 0) + 1);
    earlier.set(item.kind, [...positions.slice(1 - MAX_RECURRENCES), position]);
  }
  const ranked = [...votes].filter(([length]) => length >= least).sort((a, b) => b[1] - a[1] || a[0] - b[0]);
  return ranked.slice(0, MAX_LENGTHS).map(([length]) => length);
}

/** Items from `start` up to `end`, each of which has the kind of the one `length` before it. */
interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly length: number;
}

const savingOf = ({ start, end, length }: Stretch): number => (Math.floor((end - start) / length) - 1) * length;

function stretchesOf(items: readonly Item[], length: number): Stretch[] {
  const stretches: Stretch[] = [];
  for (let start = 0, end = length; end <= items.length; end++) {
    if (end < items.length && items[end].kind === items[end - length].kind) continue;
    if (end - start >= 2 * length) stretches.push({ start, end, length });
    start = end - length + 1;
  }
  return stretches;
}

/** What it would cost to store the values that cross each place of a layer. Measured on the last layers of `stretch`. */
function cutCosts(items: readonly Item[], { start, end, length }: Stretch): number[] {
  const readers = new Map<unknown, { input: ItemInput; positions: number[] }>();
  for (let position = end - length; position < end; position++)
    for (const input of items[position].inputs) {
      if (input.producer < start || position - input.producer > length) continue;
      // One value and its like in the layer before are the same place of a layer.
      const key = `${(input.producer - start) % length} ${input.output}`;
      const entry = readers.get(key) ?? { input, positions: [] };
      entry.positions.push(entry.input.producer + position - input.producer);
      readers.set(key, entry);
    }
  const costs = new Array<number>(length).fill(0);
  for (const { input, positions } of readers.values()) {
    const span = Math.max(...positions) - input.producer;
    // What is read more than once is likely to be stored anyway, and the more so if it lives long.
    const isReadAgain = positions.length > 1 || hasWeights(items[start + ((positions[0] - start) % length)]);
    const cost = input.isLight ? 0.1 : input.isDequantized ? 5 : isReadAgain ? 1 + 1 / (span + 1) : 3;
    for (let i = 1; i <= span; i++) costs[(input.producer + i - start) % length] += cost;
  }
  return costs;
}

/** The run, if all its layers are wired alike and each feeds the next. */
function runAt(items: readonly Item[], start: number, length: number, count: number): Run | undefined {
  const parameters = new Map<unknown, { values: unknown[]; places: InputPlace[] }[]>();
  let isChain = false;
  for (let item = 0; item < length; item++)
    for (const [input, first] of items[start + item].inputs.entries()) {
      const inputs = range(count).map((layer) => items[start + layer * length + item].inputs[input]);
      const isInside = ({ producer }: ItemInput, layer: number): boolean => producer >= start + layer * length;
      const isAlike = ({ producer, output }: ItemInput, layer: number): boolean =>
        producer === first.producer + layer * length && output === first.output;
      if (inputs.some(isInside)) {
        if (!inputs.every(isAlike)) return undefined;
        continue;
      }
      const values = inputs.map(({ value }) => value);
      if (values.every((value) => value === first.value)) continue;
      isChain ||= inputs[1].producer >= start && !first.isLight;
      const known = parameters.get(first.value) ?? [];
      const same = known.find((other) => other.values.every((value, layer) => value === values[layer]));
      if (same) same.places.push({ item, input });
      else parameters.set(first.value, [...known, { values, places: [{ item, input }] }]);
    }
  return isChain
    ? { start, length, count, parameters: [...parameters.values()].flat().map(({ places }) => places) }
    : undefined;
}

/** Cuts `stretch` into layers where little passes between them, and into as many as it can. */
function bestRun(items: readonly Item[], stretch: Stretch): Run | undefined {
  const { start, end, length } = stretch;
  const costs = cutCosts(items, stretch);
  const limit = Math.min(costs.reduce((a, b) => Math.min(a, b)) + 1, MAX_CUT_COST);
  const cuts = range(2 * length)
    .map((offset) => ({ offset, cost: costs[offset % length], count: Math.floor((end - start - offset) / length) }))
    .filter(({ cost, count }) => cost <= limit && count >= 2)
    .sort((a, b) => b.count - a.count || a.cost - b.cost);
  // The first layer often differs in its wiring, by making what the others share. So each count gets its tries.
  const tried = cuts.filter(({ count }, i) => cuts[i - MAX_CUTS]?.count !== count);
  for (const { offset, count } of tried) {
    const run = runAt(items, start + offset, length, count);
    if (run) return run;
  }
  return undefined;
}

/** Runs of layers of at least `leastLength` items, which do not overlap, in order. */
export function findRuns(items: readonly Item[], leastLength: number): Run[] {
  const stretches = likelyLengths(items, leastLength).flatMap((length) => stretchesOf(items, length));
  const runs: Run[] = [];
  for (const stretch of stretches.sort((a, b) => savingOf(b) - savingOf(a) || a.length - b.length)) {
    const overlaps = runs.some(
      ({ start, length, count }) => start < stretch.end && stretch.start < start + length * count,
    );
    const run =
      !overlaps &&
      items.slice(stretch.start, stretch.start + stretch.length).some(hasWeights) &&
      bestRun(items, stretch);
    if (run) runs.push(run);
  }
  return runs.sort((a, b) => a.start - b.start);
}
