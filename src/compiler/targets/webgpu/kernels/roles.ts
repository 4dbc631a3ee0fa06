import type { Algebra } from "../../../../terms/algebra.ts";
import { polynomialOf } from "../../../../terms/polynomial.ts";
import {
  allLoadsIn,
  allReductionsIn,
  dependsOn,
  type Load,
  reductionsIn,
  staticSize,
  type Term,
  type Variable,
} from "../../../../terms/term.ts";
import type { Nest } from "../../../dispatch/nest.ts";
import { isConstant } from "../../../schedule/buffers.ts";
import { keepsOrder } from "../../../schedule/plans/reductions.ts";
import { servesWholeRow } from "../../../schedule/plans/roles.ts";
import { countOf } from "./kernel.ts";
import { asSum, type Sum } from "./sums.ts";

/** Fewer steps are not worth sharing among threads. */
const MIN_SHARED_STEPS = 16;

/** The sums of `nest` that threads can share: those that only its own loops move. Inner ones come first. */
export function sharedSumsOf(algebra: Algebra, { value, loops }: Nest): Sum[] {
  return allReductionsIn([value])
    .filter((term) => [...term.variables].every((variable) => loops.includes(variable)) && !keepsOrder(term))
    .flatMap((term) => asSum(algebra, term) ?? [])
    .filter((sum) => sum.element.reduces || (staticSize(countOf(algebra, sum.loops)) ?? Infinity) >= MIN_SHARED_STEPS)
    .sort((a, b) => a.term.depth - b.term.depth);
}

/** A nest's loops as those of a batch of matrix products. */
export interface Roles {
  readonly batch: readonly Variable[];
  readonly rows: readonly Variable[];
  readonly columns: readonly Variable[];
  readonly products: readonly Sum[];
}

export const operandsOf = (sums: readonly Sum[]): Load[] =>
  sums.flatMap(({ element, loops }) => allLoadsIn([element]).filter((load) => dependsOn(load, loops)));

/** Finds the roles from which loads each loop moves. Where one side is constant, the columns are that side's. */
export function rolesOf(algebra: Algebra, nest: Nest): Roles | undefined {
  const outermost = reductionsIn([nest.value]);
  if (servesWholeRow(outermost, nest)) return undefined;
  const products = sharedSumsOf(algebra, nest).filter(({ term }) => outermost.includes(term));
  const loads = operandsOf(products);
  const movedBy = (loop: Variable): Load[] => loads.filter(({ variables }) => variables.has(loop));
  const oneSided = nest.loops.filter((loop) => movedBy(loop).length > 0 && movedBy(loop).length < loads.length);
  const pivot = oneSided.findLast((loop) => movedBy(loop).every(({ source }) => isConstant(source))) ?? oneSided.at(-1);
  if (!pivot || !products.every(({ term }) => term.variables.has(pivot))) return undefined;
  const side = movedBy(pivot);
  const columns = oneSided.filter((loop) => movedBy(loop).every((load) => side.includes(load)));
  const rows = nest.loops.filter((loop) => !movedBy(loop).some((load) => side.includes(load)));
  // The mean of an input plus a table uses that table again for each of a batch, and is still no product.
  const reusesOnlyConstants = loads.every((load) => side.includes(load) || isConstant(load.source));
  if (rows.length === 0 && reusesOnlyConstants) return undefined;
  const batch = nest.loops.filter((loop) => !columns.includes(loop) && !rows.includes(loop));
  return { batch, rows, columns, products };
}

/** Whether the next step of `loop` finds the next element of one of `addresses`. */
export function runsAlong(addresses: readonly Term[], loop: Variable | undefined): boolean {
  return addresses.some((address) => {
    const stride = loop && polynomialOf(address).around(loop).quotient;
    return stride?.isConstant && stride.constantPart === 1n;
  });
}

export const addressesOf = (loads: readonly Load[]): Term[] => loads.map(({ indices }) => indices[0]);
