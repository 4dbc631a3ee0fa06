import { constantAttribute, isPoison, type Value } from "../kit.ts";

/** Ops that give poison only for a poison operand, unless they have flags. */
const NEVER_POISONS =
  /^(arith\.(cmp[if]|andi|ori|xori|addi|subi|muli|ext[su]i|select|index_cast)|(tensor|memref)\.dim)$/;
const MAX_DEPTH = 6;

/** Whether `value` cannot be poison. A function's argument can, since a caller may pass any. Unknown ops are trusted. */
export function isWellDefined(value: Value, depth = MAX_DEPTH): boolean {
  const op = value.definingOp;
  if (!op) {
    const owner = value.block?.isEntry ? value.block.parentOp : undefined;
    return !!owner?.ask("loop")?.inductionVars.includes(value);
  }
  if (constantAttribute(value)) return !isPoison(value);
  if (!op.def.isRegistered) return true;
  const hasFlags = op.def.attributeKinds.some(
    ({ defaultValue }, i) => defaultValue && op.properties[i] !== defaultValue,
  );
  return (
    depth > 0 && !hasFlags && NEVER_POISONS.test(op.name) && op.uses.every((use) => isWellDefined(use.value, depth - 1))
  );
}
