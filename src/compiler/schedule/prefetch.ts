import { elementBytes, type Type } from "../../dialects/kit.ts";
import { everywhere, findTerms, isLoad, staticSize, type Term, type Variable } from "../../terms/term.ts";
import type { Kernel } from "./kernel.ts";

const CACHE_LINE_BYTES = 64;
/** What is fetched further ahead than this may leave the second-level cache before its turn. */
const MAX_BYTES_AHEAD = 1 << 18;

/**
 * The first tile to run over a panel of weights would wait for memory, while the others leave the bus idle. So tile
 * `tile` of `tiles` reads its share of the next panel, a little at each of its `steps`. Gives the address.
 */
export function addressAhead(
  { algebra, target }: Kernel,
  element: Type,
  panel: Variable,
  width: number,
  steps: readonly Variable[],
  tile: Term,
  tiles: Term,
): Term {
  const sizes = steps.map(({ size }) => size);
  const stepCount = algebra.mul(...sizes);
  // Where it takes a real load, the loop has no instruction to spare for a stride.
  const advance = target.hasPrefetch
    ? algebra.min(algebra.ceilDiv(width, tiles), CACHE_LINE_BYTES / elementBytes(element))
    : 1;
  const share = algebra.mul(stepCount, advance);
  const whole = algebra.mul(panel.size, stepCount, width);
  const start = algebra.min(
    algebra.add(algebra.mul(algebra.add(panel, 1), stepCount, width), algebra.mul(tile, share)),
    algebra.sub(whole, share),
  );
  return algebra.add(start, algebra.mul(algebra.linearize(steps, sizes), advance));
}

/**
 * A matrix-vector product reads a few short panels side by side, and is done with them before the processor has noticed
 * the pattern. So each load in `value` asks for what the tile `width` columns further on will need.
 */
export function readNextTileAhead({ algebra, readAhead }: Kernel, value: Term, column: Variable, width: number): void {
  for (const { source, indices, type } of findTerms([value], isLoad, everywhere)) {
    const [here, next] = [0, width].map((at) => algebra.substitute(indices[0], [[column, algebra.integer(at)]]));
    const distance = staticSize(algebra.sub(next, here)) ?? 0;
    if (distance > width && distance * elementBytes(type) <= MAX_BYTES_AHEAD) readAhead.set(source, distance);
  }
}
