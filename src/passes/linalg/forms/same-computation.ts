import {
  AffineDim,
  type AffineExpr,
  type AnyOpDef,
  BlockArgument,
  flattenAffineExpr,
  unknownLocation,
  Value,
} from "../../../dialects/kit.ts";
import type { Structured } from "../../../dialects/linalg/ops.ts";
import { InvalidChange, setObserver } from "../../../ir/observer.ts";

/** A named op that a generic might be. */
export interface Candidate {
  readonly def: AnyOpDef;
  readonly attributes?: object;
  /** The generic's inputs, in the order in which the named op would take them. They keep theirs unless it is given. */
  readonly inputOrder?: readonly number[];
}

/** What `candidate` would do with operands of these types. It is built on stand-ins, so the program does not change. */
function trialOf({ def, attributes }: Candidate, operands: readonly Value[]): Structured | undefined {
  const standIns = operands.map(({ type }) => new Value(type, undefined, 0));
  const fields = { ...attributes, inputs: standIns.slice(0, -1), outputs: standIns.slice(-1) };
  const observer = setObserver(undefined);
  try {
    return def.instantiate(fields, unknownLocation).ask("structured");
  } catch (error) {
    if (error instanceof InvalidChange) return undefined;
    throw error;
  } finally {
    setObserver(observer);
  }
}

function sameSum(a: AffineExpr, b: AffineExpr): boolean {
  const first = flattenAffineExpr(a);
  const second = flattenAffineExpr(b);
  return (
    first !== undefined &&
    first.size === second?.size &&
    [...first].every(([term, factor]) => second.get(term) === factor)
  );
}

/** Whether the loops of `nest` are those of `named` in some order. `places` has each operand's position in `nest`. */
function sameLoops(nest: Structured, named: Structured, places: readonly number[]): boolean {
  const results = places.map((place) => nest.indexingMaps[place].results);
  if (named.indexingMaps.some((map, i) => map.results.length !== results[i].length)) return false;
  const written = results.flat();
  const implied = named.indexingMaps.flatMap((map) => map.results);
  const renamed = named.iteratorTypes.map((_, loop) => written[implied.indexOf(AffineDim.get(loop))]);
  const kinds = renamed.map((dim) => dim instanceof AffineDim && nest.iteratorTypes[dim.position]);
  return (
    new Set(renamed).size === renamed.length &&
    renamed.length === nest.iteratorTypes.length &&
    kinds.every((kind, loop) => kind === named.iteratorTypes[loop]) &&
    implied.every((expr, i) => sameSum(expr.substitute(renamed), written[i]))
  );
}

/** Flags are not compared: the named op has none, and dropping them only takes poison away. */
function sameBody(nest: Structured, named: Structured, places: readonly number[]): boolean {
  const same = (written: Value, implied: Value): boolean => {
    if (implied instanceof BlockArgument) return written === nest.body.arguments[places[implied.index]];
    const op = written.definingOp;
    const wanted = implied.definingOp;
    if (!op || op.name !== wanted?.name || written.type !== implied.type || op.operandCount === 0) return false;
    const matches = (operands: readonly Value[]): boolean => operands.every((each, i) => same(each, wanted.operand(i)));
    return matches(op.operands) || (op.has("commutative") && matches(op.operands.toReversed()));
  };
  return (
    nest.body.ops.length === named.body.ops.length &&
    same(nest.body.terminator.operand(0), named.body.terminator.operand(0))
  );
}

/** Whether a generic with one init computes what `candidate` would. */
export function isSameComputation(nest: Structured, candidate: Candidate): boolean {
  const { inputs, inits } = nest;
  const places = [...(candidate.inputOrder ?? inputs.keys()), inputs.length];
  const named = trialOf(candidate, [...places.slice(0, -1).map((place) => inputs[place]), ...inits]);
  return (
    named?.indexingMaps.length === places.length && sameLoops(nest, named, places) && sameBody(nest, named, places)
  );
}
