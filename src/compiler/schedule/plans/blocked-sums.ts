import { FloatType } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Substitution } from "../../../terms/substitution.ts";
import type { Guard, Term, Variable } from "../../../terms/term.ts";
import type { Combining } from "./combining.ts";

// Added one by one, the terms of a long sum of floats are rounded to the size of the total, and it drifts. So a sum of
// many steps is a sum of the sums of blocks, and the blocks are summed in the same way.

export interface Blocking {
  /** Up to this many steps need no blocks. */
  readonly plainSteps: number;
  /** The steps of a block, and the blocks of a larger one. */
  readonly sizes: readonly number[];
}

export const GENERAL_BLOCKING: Blocking = { plainSteps: 256, sizes: [128, 256] };
/** A register tile has no register to spare for a second set of sums, so it leaves its loop more rarely. */
export const TILE_BLOCKING: Blocking = { plainSteps: 8192, sizes: [1024, 256] };

/** A smaller block is not worth a loop. */
const MIN_BLOCK = 8;

/** Reductions over the same loops, which take each init through its element. */
export interface Sums {
  readonly loops: readonly Variable[];
  readonly elements: readonly Term[];
  readonly inits: readonly Term[];
  readonly guards?: readonly Guard[];
  /** The most steps that each loop takes, if the facts would not show it. */
  readonly limits?: ReadonlyMap<Variable, number>;
}

/** Loops in place of `loop`, outermost first, of which all but the first take up to their size in `blocks`. */
function splitInto(algebra: Algebra, loop: Variable, blocks: readonly number[]): { loops: Variable[]; position: Term } {
  if (blocks.length === 0) return { loops: [loop], position: loop };
  const [block, ...larger] = blocks;
  const outer = splitInto(algebra, algebra.loop(algebra.ceilDiv(loop.size, block)), larger);
  const start = algebra.mul(outer.position, block);
  const inner = algebra.loop(algebra.min(block, algebra.sub(loop.size, start)));
  return { loops: [...outer.loops, inner], position: algebra.add(start, inner) };
}

const mostStepsOf = (algebra: Algebra, loop: Variable, limits: Sums["limits"]): number =>
  limits?.get(loop) ?? algebra.facts.rangeOf(loop.size).high;

/** The loops of each nested sum, innermost first, and what the loops that were split have become. */
function levelsOf(
  algebra: Algebra,
  { loops, limits }: Sums,
  { plainSteps, sizes }: Blocking,
): { levels: Variable[][]; positions: [Term, Term][] } {
  const levels: Variable[][] = [[]];
  const positions: [Term, Term][] = [];
  let steps = 1;
  for (const loop of loops.toReversed()) {
    let most = mostStepsOf(algebra, loop, limits);
    if (steps * most > plainSteps && steps * MIN_BLOCK > sizes[0]) {
      levels.push([]);
      steps = 1;
    }
    const blocks: number[] = [];
    for (const size of sizes) {
      if (steps * most <= plainSteps) break;
      blocks.push(Math.floor(size / steps));
      most = Math.ceil(most / blocks[blocks.length - 1]);
      steps = 1;
    }
    steps *= most;
    const split = splitInto(algebra, loop, blocks);
    const [innermost, ...outer] = split.loops.toReversed();
    levels[levels.length - 1].unshift(innermost);
    levels.push(...outer.map((each) => [each]));
    if (blocks.length > 0) positions.push([loop, split.position]);
  }
  return { levels, positions };
}

export function needsBlocks(
  algebra: Algebra,
  { kind, identity }: Combining,
  { loops, limits }: Pick<Sums, "loops" | "limits">,
  blocking: Blocking,
): boolean {
  const steps = loops.reduce((total, loop) => total * mostStepsOf(algebra, loop, limits), 1);
  return kind === "add" && identity.type instanceof FloatType && steps > blocking.plainSteps;
}

/** The results of `sums`, which share their loops. Without `blocking`, each is one reduction. */
export function reduceInBlocks(
  algebra: Algebra,
  combining: Combining,
  sums: Sums,
  blocking: Blocking | undefined,
): Term[] {
  const { levels, positions } =
    blocking && needsBlocks(algebra, combining, sums, blocking)
      ? levelsOf(algebra, sums, blocking)
      : { levels: [sums.loops], positions: [] };
  const inBlocks = new Substitution(algebra, positions);
  const guards = inBlocks.ofGuards(sums.guards ?? []);
  return sums.elements.map((element, i) =>
    levels.reduce((inner, loops, level) => {
      const accumulator = algebra.accumulator(element.type);
      return algebra.reduced({
        loops,
        accumulators: [accumulator],
        inits: [level === levels.length - 1 ? sums.inits[i] : combining.identity],
        steps: [combining.combine(accumulator, inner)],
        guards: level === 0 ? guards : [],
      });
    }, inBlocks.of(element)),
  );
}
