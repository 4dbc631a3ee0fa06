import type { Algebra } from "../../../../terms/algebra.ts";
import type { Nest } from "../../../dispatch/nest.ts";
import { coalesceLoops, simplifyReductions } from "../../../schedule/plans/loops.ts";
import { countOf, type Kernel, type Part, THREADS } from "./kernel.ts";
import { withSumsInBlocks } from "./sums.ts";

function overElements(algebra: Algebra, { loops }: Nest, kind: string, write: (kernel: Kernel) => void): Part {
  return {
    kind,
    plan: `${kind}, a thread an element`,
    threads: THREADS,
    loops,
    groups: algebra.ceilDiv(countOf(algebra, loops), THREADS),
    write(kernel, group): void {
      const position = kernel.let(`${group} * ${THREADS}u + thread`);
      kernel.block(`if ${position} < ${kernel.count(loops)}`, () => {
        kernel.bindAll(loops, position);
        write(kernel);
      });
    },
  };
}

/** Each thread computes one element, with any reductions in it. Every nest can run so. */
export function mapPart(algebra: Algebra, given: Nest): Part {
  const nest = withSumsInBlocks(algebra, coalesceLoops(algebra, simplifyReductions(algebra, given)));
  return { ...overElements(algebra, nest, "map", (kernel) => kernel.store(nest)), loops: given.loops };
}

/** Only the checks of `nest`, whose elements are computed where they are read. */
export function checksPart(algebra: Algebra, nest: Nest): Part {
  return overElements(algebra, nest, "checks", (kernel) => {
    for (const guard of nest.guards) kernel.check(guard);
  });
}
