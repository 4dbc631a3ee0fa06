import { isValidSymbol } from "../../dialects/affine/validity.ts";
import { index, type Operation } from "../../dialects/kit.ts";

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
    if (op.def.dialect === "affine" && !op.has("terminator")) addSourcesOf(op);
  });
  for (const op of found) addSourcesOf(op);
  return found;
}

/** Whether an affine op takes a result of `loop`, or of an op around it, as a symbol. Only a step of 1 allows that. */
export function computesSymbol(loop: Operation): boolean {
  const parent = loop.parentOp;
  if (!parent || parent.has("affineScope")) return false;
  const mayBeSymbol = loop.results.some((result) => isValidSymbol(result) !== false);
  return (mayBeSymbol && opsBehindSubscripts(parent).has(loop)) || computesSymbol(parent);
}
