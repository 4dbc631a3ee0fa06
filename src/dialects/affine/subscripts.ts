import { index, type Operation, type Rule } from "../kit.ts";
import { isValidSymbol, MAX_GROUNDS } from "./validity.ts";

const takesSubscripts = (op: Operation): boolean => op.def.dialect === "affine" && !op.has("terminator");

/**
 * The ops in `root` that compute an index for an affine op, below the top of its scope. Few kinds of op may do so, so a
 * pass that replaced them would leave the affine op invalid.
 */
export function opsBehindSubscripts(root: Operation): Set<Operation> {
  const found = new Set<Operation>();
  const addSourcesOf = ({ operands }: Operation): void => {
    for (const { definingOp: source, type } of operands)
      if (source && index.test(type) && !source.parentOp?.has("affineScope")) found.add(source);
  };
  root.walk((op) => {
    if (takesSubscripts(op)) addSourcesOf(op);
  });
  for (const op of found) addSourcesOf(op);
  return found;
}

/** The same question about one op. Rules ask it of many, so it follows that op's users, as far as the verifier looks. */
function isBehindSubscript(op: Operation): boolean {
  const distances = new Map([[op, 0]]);
  for (const [{ results }, distance] of distances)
    for (const user of results.flatMap(({ type, users }) => (index.test(type) ? users : []))) {
      if (takesSubscripts(user)) return true;
      if (distance < MAX_GROUNDS && !distances.has(user)) distances.set(user, distance + 1);
    }
  return false;
}

/** Whether an affine op takes a result of `op` as a symbol, below the top of its scope. */
function givesSymbol(op: Operation): boolean {
  const parent = op.parentOp;
  if (!parent || parent.has("affineScope")) return false;
  return op.results.some((result) => isValidSymbol(result) !== false) && isBehindSubscript(op);
}

/** Whether `loop`, or an op around it, gives a symbol. Only a step of 1 allows that. */
export function computesSymbol(loop: Operation | undefined): boolean {
  return loop !== undefined && (givesSymbol(loop) || computesSymbol(loop.parentOp));
}

/**
 * `rule`, but for ops with regions that give a symbol. Only their operands make it one, so what they yield may be none,
 * and cannot take its place.
 */
export const keepingSymbols = (rule: Rule): Rule => ({
  ...rule,
  attempt(op): ReturnType<Rule["attempt"]> {
    const change = rule.attempt(op);
    return change && op.regions.length > 0 && givesSymbol(op) ? undefined : change;
  },
});
