import { product, range } from "../../ir/lists.ts";
import type { Random } from "./random.ts";

type Sizes = readonly number[];

/** How much each size grows when one extent of the problem, such as the K of a matrix product, grows by one. */
export type Direction = readonly number[];

/** Enough to use up the slack that the first sizes may have. */
const PROBED_GROWTH = 5;
const MAX_TIED_SIZES = 4;
/** What a strided or dilated window may need of its input, for each step of its own. */
const WIDEST_STRIDE = 4;

function* subsetsOf(count: number, size: number, start = 0): Generator<number[]> {
  if (size === 0) yield [];
  else
    for (let first = start; first < count; first++)
      for (const rest of subsetsOf(count, size - 1, first + 1)) yield [first, ...rest];
}

/**
 * Finds which sizes must grow together, by trying. `base` suits the program, and `fits` says whether others do, or
 * gives nothing once it may be asked no more.
 */
export function directionsFrom(base: Sizes, fits: (sizes: Sizes) => boolean | undefined): Direction[] {
  const positions = range(base.length);
  const directions: Direction[] = [];
  const isStuck = (at: number): boolean => directions.every((direction) => direction[at] === 0);
  const attempt = (direction: Direction): boolean | undefined => {
    if (!positions.some((at) => direction[at] > 0 && isStuck(at))) return false;
    const isFit = fits(base.map((size, at) => size + PROBED_GROWTH * direction[at]));
    if (isFit) directions.push(direction);
    return isFit;
  };
  const attemptSubsets = (increment: (at: number) => number): void => {
    for (let size = 1; size <= MAX_TIED_SIZES; size++)
      for (const subset of subsetsOf(base.length, size))
        if (
          !positions.some(isStuck) ||
          attempt(positions.map((at) => (subset.includes(at) ? increment(at) : 0))) === undefined
        )
          return;
  };
  // The likeliest is kept for last, but asked first, while there is still time to ask.
  const together = [base.map(() => 1), base].find((all) =>
    fits(base.map((size, at) => size + PROBED_GROWTH * all[at])),
  );
  attemptSubsets(() => 1);
  const isFree = (at: number): boolean =>
    directions.some((direction) => direction.every((step, i) => step === Number(i === at)));
  for (const stuck of positions.filter(isStuck))
    for (const free of positions.filter(isFree))
      attempt(positions.map((at) => (at === stuck ? 1 : at === free ? WIDEST_STRIDE : 0)));
  // Sizes that must be multiples of something grow by their own amounts.
  attemptSubsets((at) => base[at]);
  attempt(positions.map((at) => Number(isStuck(at))));
  return together?.some((step) => step > 0) && positions.some(isStuck) ? [...directions, together] : directions;
}

const SMALL_EXTENTS = [0, 1, 2, 3, 4, 5, 7, 9, 17, 33];

/** Extents on either side of each step, and past two of it. */
export function landmarksOf(steps: readonly number[]): number[] {
  const around = steps.flatMap((step) => [step - 1, step, step + 1, 2 * step, 2 * step + 1, 3 * step - 1]);
  return [...new Set([...SMALL_EXTENTS, ...around])].sort((a, b) => a - b);
}

/** Sizes that suit a program, with some of its extents at the landmarks. */
export class Growth {
  /** Each extent at each landmark, with the others small. The smallest are last. */
  private readonly pending: { readonly direction: Direction; readonly extent: number }[];
  private readonly landmarks: readonly number[];

  constructor(
    private readonly random: Random,
    private readonly base: Sizes,
    readonly directions: readonly Direction[],
    steps: readonly number[],
    maxPending: number,
  ) {
    this.landmarks = landmarksOf(steps);
    const share = maxPending / (this.landmarks.length * directions.length);
    const pastTwoTiles = 2 * (steps.at(-1) ?? 0) + 1;
    this.pending = this.landmarks
      .flatMap((extent) => directions.map((direction) => ({ direction, extent })))
      .filter(({ extent }) => extent === pastTwoTiles || random.chance(share))
      .reverse();
  }

  get hasPending(): boolean {
    return this.pending.length > 0;
  }

  /** The extents multiply to at most `volume`, unless there is only one large one. */
  next(volume: number): number[] {
    const { random, directions, landmarks } = this;
    const single = this.pending.pop();
    if (single) return this.moved(this.base, single.direction, this.stepsTo(single.direction, single.extent));
    let sizes = [...this.base];
    const extents = directions.map(() => 2);
    const order = range(directions.length).map((at) => ({ at, rank: random.fraction() }));
    for (const { at } of order.sort((a, b) => a.rank - b.rank)) {
      const room = volume / product(extents.with(at, 1));
      const affordable = landmarks.filter((extent) => extent > 0 && extent <= Math.max(room, 2));
      // Of two picks the larger, since the small ones have been seen.
      extents[at] = Math.max(random.pick(affordable), random.pick(affordable));
      sizes = this.moved(sizes, directions[at], this.stepsTo(directions[at], extents[at]));
    }
    return sizes;
  }

  moved(sizes: Sizes, direction: Direction, steps: number): number[] {
    return sizes.map((size, at) => Math.max(0, size + steps * direction[at]));
  }

  /** The smallest size that moves is taken for the extent. */
  private stepsTo(direction: Direction, extent: number): number {
    const moving = range(direction.length).filter((at) => direction[at] > 0);
    const lead = moving.reduce((a, b) => (this.base[b] < this.base[a] ? b : a));
    return Math.ceil((extent - this.base[lead]) / direction[lead]);
  }
}
