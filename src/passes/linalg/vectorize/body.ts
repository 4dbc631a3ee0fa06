import { expandMap } from "../../../dialects/affine/expand.ts";
import * as affine from "../../../dialects/affine/ops.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import {
  Builder,
  Cloner,
  cannotFail,
  elementOf,
  isNumberType,
  Operation,
  type Value,
  type VectorType,
} from "../../../dialects/kit.ts";
import { Index, type Structured } from "../../../dialects/linalg/ops.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { masked } from "../../vector/building.ts";
import type { Combiner } from "../reductions.ts";
import { widenExtraction } from "./extraction.ts";
import { isVector, type Lanes } from "./lanes.ts";
import type { VectorizeOptions } from "./options.ts";

/** An init that some loops reduce into. */
export interface Reduction extends Combiner {
  readonly loops: readonly number[];
}

function opProblem(op: Operation, { extractsAnyRank }: VectorizeOptions): string | undefined {
  const extraction = tensor.Extract.match(op);
  if (extraction && extraction.indices.length !== 1 && !extractsAnyRank)
    return "a 'tensor.extract' with other than one index needs 'vectorize_nd_extract'";
  const odd = (extraction ? op.results : [...op.operands, ...op.results]).find(({ type }) => !isNumberType(type));
  if (odd) return `a vector cannot hold '${odd.type}'`;
  const isKnown = extraction || op.def === Index || op.def === affine.Apply;
  return isKnown || op.has("constant") || op.has("elementwise") || op.has("terminator")
    ? undefined
    : `'${op.name}' has no form on vectors`;
}

/** Why a body cannot run on all its iterations at once, if it cannot. */
export function bodyProblem({ body }: Structured, options: VectorizeOptions): string | undefined {
  return body.ops.map((op) => opProblem(op, options)).find(Boolean);
}

/** The same elementwise op on `operands`, which are vectors of one shape. */
export function onVectors(b: Builder, op: Operation, operands: readonly Value[], shape: VectorType): readonly Value[] {
  const types = op.results.map(({ type }) => shape.withElement(type));
  return b.insert(new Operation(op.def, op.location, operands, types, op.properties, op.attributes)).results;
}

/** A division would fail on the poison in the lanes that are masked off, so those divide by one. */
function widenDivision(
  lanes: Lanes,
  op: Operation,
  [lhs, rhs]: readonly Value[],
  mask: vector.Vector,
): readonly Value[] {
  const { b } = lanes;
  const divisor = lanes.spread(rhs);
  const one = arith.constant(b, divisor.type, 1);
  const safe = b.create(arith.Select, { condition: mask, true_value: divisor, false_value: one });
  return onVectors(b, op, [lanes.spread(lhs), safe], divisor.type);
}

function widenElementwise(lanes: Lanes, op: Operation, cloner: Cloner): readonly Value[] {
  const operands = op.operands.map((operand) => cloner.lookup(operand));
  const mask = op.operandCount === 2 && !cannotFail(op) ? lanes.mask() : undefined;
  if (mask) return widenDivision(lanes, op, operands, mask);
  const rank = Math.max(0, ...operands.filter(isVector).map(({ type }) => type.rank));
  if (rank === 0) return lanes.b.clone(op, cloner).results;
  const loops = lanes.loops.slice(-rank);
  const spread = operands.map((operand) => lanes.spread(operand, loops));
  return onVectors(lanes.b, op, spread, spread[0].type);
}

function widenReduction(lanes: Lanes, { op, kind, contribution, loops }: Reduction, cloner: Cloner): readonly Value[] {
  const total = op.operand(op.operand(0) === contribution ? 1 : 0);
  const source = lanes.spread(cloner.lookup(contribution));
  const fields = { kind, source, acc: cloner.lookup(total), reduction_dims: loops };
  return masked(lanes.b, lanes.mask(), (inner) => inner.createOp(vector.MultiDimReduction, fields)).results;
}

/** Gives `reductions` with the values that take the place of their contributions. */
function expandAffineOps(body: Structured["body"], reductions: readonly Reduction[]): Reduction[] {
  const positions = reductions.map(({ op, contribution }) => op.operands.indexOf(contribution));
  for (const apply of body.ops.flatMap((op) => affine.Apply.match(op) ?? []))
    apply.op.replaceWith(expandMap(Builder.before(apply.op), apply.map, apply.mapOperands));
  return reductions.map((each, i) => ({ ...each, contribution: each.op.operand(positions[i]) }));
}

/**
 * Runs the body of `nest` in all lanes, and gives what it yields. A value that is the same in every lane stays a scalar,
 * and one that varies only with the last loop may have just that dimension.
 */
export function widenBody(
  lanes: Lanes,
  { body }: Structured,
  args: readonly Value[],
  given: readonly Reduction[],
): Value[] {
  const reductions = expandAffineOps(body, given);
  const cloner = new Cloner().map(body.arguments, args);
  const widened = (scalar: Value): Value => cloner.lookup(scalar);
  const widen = (op: Operation): readonly Value[] => {
    if (op.def === Index) return [lanes.indexOf(Index.view(op).dim)];
    if (op.def === tensor.Extract) return [widenExtraction(lanes, tensor.Extract.view(op), widened)];
    const reduction = reductions.find((each) => each.op === op);
    return reduction ? widenReduction(lanes, reduction, cloner) : widenElementwise(lanes, op, cloner);
  };
  for (let op = body.first; op?.next; op = op.next) cloner.map(op.results, widen(op));
  return body.terminator.operands.map(widened);
}

export const holdsNumbers = ({ type }: Value): boolean => isNumberType(elementOf(type));
