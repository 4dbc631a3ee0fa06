import {
  anyTensor,
  type Operation,
  Refusal,
  toDiagnostic,
  type Use,
  type Value,
  type Verdict,
} from "../../dialects/kit.ts";

export const isTensor = ({ type }: Value): boolean => anyTensor.test(type);
export const tensorUses = (op: Operation): Use[] => op.uses.filter(({ value }) => isTensor(value));

/** The arguments of every block directly inside `op`. */
export function argumentsOf(op: Operation): Value[] {
  return op.regions.flatMap(({ blocks }) => blocks.flatMap((block) => block.arguments));
}

/** The op whose result or block argument `value` is. */
export const ownerOf = (value: Value): Operation | undefined => value.definingOp ?? value.block?.parentOp;

export function touchesTensors(op: Operation): boolean {
  return op.operands.some(isTensor) || op.results.some(isTensor) || argumentsOf(op).some(isTensor);
}

export function refuseIf(op: Operation, verdict: Verdict): void {
  const problem = toDiagnostic(op, verdict);
  if (problem) throw new Refusal(problem);
}

/** The entry of `map`, which `make` gives on first use. */
export function entryOf<Key, Entry>(map: Map<Key, Entry>, key: Key, make: () => Entry): Entry {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Entry;
}
