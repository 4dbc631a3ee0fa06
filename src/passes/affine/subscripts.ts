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
