import type { Operation } from "../../ir/operation.ts";
import { Draft } from "./draft.ts";

/** One kind of simplification, which can be made at any run of its sites at once. */
export interface Strategy {
  /** What it does, for a progress line. */
  readonly name: string;
  /** How many ways it has of simplifying a site. The boldest comes first. */
  readonly variantCount: number;
  countSites(module: Operation): number;
  /** Changes `module` in place. The result need not be valid, or smaller: the search checks both. */
  apply(module: Operation, variant: number, start: number, end: number): void;
}

export type Edit<Site> = (sites: readonly Site[], draft: Draft) => void;

/** `findSites` must list the matching sites of two copies of a module in the same order. */
export function strategy<Site>(
  name: string,
  findSites: (module: Operation) => readonly Site[],
  ...variants: Edit<Site>[]
): Strategy {
  return {
    name,
    variantCount: variants.length,
    countSites: (module) => findSites(module).length,
    apply(module, variant, start, end): void {
      const draft = new Draft(module);
      variants[variant](findSites(module).slice(start, end), draft);
      draft.finish();
    },
  };
}

/** `module` and every op in it, parents first. */
export function allOps(module: Operation): Operation[] {
  const ops: Operation[] = [];
  module.walk((op) => ops.push(op));
  return ops;
}
