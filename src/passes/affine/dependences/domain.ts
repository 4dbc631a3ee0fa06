import { type AppliedMap, type Index, MapInputs } from "../../../dialects/affine/applied-map.ts";
import { boundOf, constraintMap } from "../../../dialects/affine/control-ops.ts";
import { Apply, For, If, isValidSymbol, Parallel } from "../../../dialects/affine/ops.ts";
import { boundMaps, boundsOf } from "../../../dialects/affine/parallel-op.ts";
import {
  type AffineExpr,
  type Block,
  constantInt,
  DYNAMIC,
  index,
  type Operation,
  producer,
  Value,
} from "../../../dialects/kit.ts";
import {
  ConstraintSystem,
  exprOfLinear,
  Linear,
  linearsOfMap,
  type Unknown,
} from "../../analysis/constraints/index.ts";

/** How many `affine.apply` one question looks through. Any further one is an unknown of its own, which is sound. */
const MAX_APPLIES = 256;

/** The results of a map, in terms of the values that are no constant and no `affine.apply`. */
export function linearsOf(applied: AppliedMap): Linear[] {
  const known = new Map<Value, Linear>();
  let budget = MAX_APPLIES;
  const resultsOf = ({ map, operands }: AppliedMap): Linear[] => linearsOfMap(map, operands.map(sumOf));
  const sumOf = (value: Value): Linear => {
    const constant = constantInt(value);
    if (constant !== undefined) return Linear.from(constant);
    const apply = producer(value, Apply);
    if (apply && !known.has(value) && budget-- > 0)
      known.set(value, resultsOf({ map: apply.map, operands: apply.mapOperands })[0]);
    return known.get(value) ?? Linear.of(value);
  };
  return resultsOf(applied);
}

export function depthOf(block: Block | undefined): number {
  return block ? 1 + depthOf(block.parentOp?.block) : 0;
}

/** A map that computes `sums`, whose unknowns are values. Those of outer loops come first. */
export function appliedOf(sums: readonly Linear[]): AppliedMap {
  const values = new Set<Index>();
  for (const sum of sums) sum.some((unknown) => unknown instanceof Value && !values.add(unknown.as(index)));
  const inputs = new MapInputs();
  const leaves = new Map<Unknown, AffineExpr>();
  for (const value of [...values].sort((a, b) => depthOf(a.block) - depthOf(b.block)))
    leaves.set(value, inputs.share(value, isValidSymbol(value) === false));
  return inputs.applied(sums.map((sum) => exprOfLinear(sum, (unknown) => leaves.get(unknown) as AffineExpr)));
}

/** The values of a loop's variable: from the greatest of `lower`, up to and excluding the least of `upper`. */
export interface Range {
  readonly lower: readonly Linear[];
  readonly upper: readonly Linear[];
  readonly step: bigint;
}

export const variableOf = (loop: Operation): Index => loop.regions[0].body.arguments[0].as(index);

export function rangeOf(loop: Operation): Range {
  const view = For.view(loop);
  return { lower: linearsOf(boundOf(view, "lower")), upper: linearsOf(boundOf(view, "upper")), step: view.step };
}

/** Whether `within` says all that there is to say of the range. */
export const isDescribedExactly = ({ lower, step }: Range): boolean => step === 1n || (step > 0n && lower.length === 1);

export function within(variable: Value, { lower, upper, step }: Range): ConstraintSystem {
  const system = new ConstraintSystem();
  const sum = Linear.of(variable);
  for (const bound of lower) system.atMost(bound, sum);
  for (const bound of upper) system.less(sum, bound);
  if (step > 1n && lower.length === 1) system.equal(sum.minus(lower[0]).mod(step), 0);
  return system;
}

/** What holds in `block` because of the affine op that it belongs to. */
function conditionsOf(block: Block): ConstraintSystem {
  const system = new ConstraintSystem();
  const owner = block.parentOp;
  if (owner?.def === For) return within(variableOf(owner), rangeOf(owner));
  const band = Parallel.match(owner);
  if (band) {
    const [lower, upper] = (["lower", "upper"] as const).map((side) =>
      boundMaps(band, side).map((map) => linearsOf({ ...boundsOf(band, side), map })),
    );
    for (const [i, variable] of block.arguments.entries())
      system.include(within(variable, { lower: lower[i], upper: upper[i], step: BigInt(band.steps[i]) }));
  }
  const branch = If.match(owner);
  if (branch) {
    const { constraints } = branch.condition;
    const sums = linearsOf({ map: constraintMap(branch.condition), operands: branch.operands });
    if (block.region === branch.thenRegion)
      return new ConstraintSystem(sums.map((sum, i) => ({ sum, isEquality: constraints[i].isEquality })));
    if (sums.length === 1 && !constraints[0].isEquality) system.less(sums[0], 0);
  }
  return system;
}

/** What the affine ops around `block` say of the values with which it runs. */
export function domainOf(block: Block | undefined): ConstraintSystem {
  return block ? domainOf(block.parentOp?.block).include(conditionsOf(block)) : new ConstraintSystem();
}

export const isDefinedIn = (unknown: Unknown, scope: Operation): boolean =>
  unknown instanceof Value && scope.contains(unknown.block?.parentOp);

/** New unknowns that `system` is made to keep within `shape`. */
export function indicesInto(shape: readonly number[], system: ConstraintSystem): Linear[] {
  return shape.map((size) => {
    const position = Linear.of({});
    system.atMost(0, position);
    if (size !== DYNAMIC) system.less(position, size);
    return position;
  });
}
