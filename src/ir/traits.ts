import type { Verdict } from "./diagnostics.ts";
import { sameItems } from "./lists.ts";
import type { Operation } from "./operation.ts";
import { verifySymbolOp } from "./symbols.ts";
import {
  elementOf,
  haveCompatibleShapes,
  ShapedType,
  TensorType,
  type Type,
  UnrankedTensorType,
  VectorType,
} from "./types.ts";
import { typesOf } from "./value.ts";

export type Trait =
  /** No memory effects and no undefined behaviour. */
  | "pure"
  | "noMemoryEffect"
  /** Has the effects of the ops inside it, besides any of its own. */
  | "recursiveEffects"
  | "commutative"
  /** Answers `constantValue`. */
  | "constant"
  | "terminator"
  /** A terminator that hands its operands to the enclosing op. */
  | "returnLike"
  | "noTerminator"
  | "singleBlock"
  | "noRegionArguments"
  | "isolatedFromAbove"
  /** Changes what the ops inside it mean, so they do not equal their twins outside. */
  | "modifiesBody"
  /** Its regions are graphs, where order does not matter. */
  | "graphRegions"
  | "symbol"
  | "optionalSymbol"
  /** A symbol that a linker resolves, so that a declaration may be public. */
  | "linked"
  | "symbolTable"
  | "affineScope"
  | "allocationScope"
  /** Its variadic groups all have one size, so it needs no `operandSegmentSizes`. */
  | "sameVariadicSizes"
  | "elementwise"
  | "sameOperandsAndResultType"
  | "sameTypeOperands"
  | "sameOperandsAndResultShape"
  | "sameOperandsAndResultElementType";

type Checks = { readonly [Name in Trait]?: (op: Operation) => Verdict };

const allTypes = (op: Operation): Type[] => typesOf([...op.operands, ...op.results]);
const isMappable = (type: Type): boolean =>
  type instanceof VectorType || type instanceof TensorType || type instanceof UnrankedTensorType;

function hasOneType(op: Operation): boolean {
  const type = op.results[0]?.type;
  for (const use of op.uses) if (use.value.type !== type) return false;
  for (const result of op.results) if (result.type !== type) return false;
  return true;
}

function shapesAgree(types: readonly Type[]): boolean {
  const scalable = types.flatMap((type) => (type instanceof VectorType ? [type.scalable] : []));
  return (
    types.every((a) => types.every((b) => haveCompatibleShapes(a, b))) &&
    scalable.every((flags) => sameItems(flags, scalable[0]))
  );
}

function verifyElementwise(op: Operation): Verdict {
  if (hasOneType(op)) return undefined;
  const operands = typesOf(op.operands).filter(isMappable);
  const results = typesOf(op.results).filter(isMappable);
  if (operands.length === 0)
    return results.length > 0 && "if a result is non-scalar, then at least one operand must be non-scalar";
  if (results.length === 0) return "if an operand is non-scalar, then there must be at least one non-scalar result";
  if (results.length !== op.resultCount) return "if an operand is non-scalar, then all results must be non-scalar";
  const types = [...operands, ...results];
  const agree = types.every((type) => type.constructor === types[0].constructor) && shapesAgree(types);
  return !agree && "all non-scalar operands/results must have the same shape and base type";
}

function verifySameType(op: Operation): Verdict {
  if (hasOneType(op)) return undefined;
  const [first, ...rest] = allTypes(op);
  if (!rest.every((type) => elementOf(type) === elementOf(first) && haveCompatibleShapes(type, first)))
    return "requires the same type for all operands and results";
  const encodingOf = (type: Type): unknown => (type instanceof TensorType ? type.encoding : undefined);
  return (
    rest.some((type) => encodingOf(type) !== encodingOf(first)) &&
    "requires the same encoding for all operands and results"
  );
}

/** Checked before the op's attributes and types. */
export const STRUCTURAL_CHECKS: Checks = {
  singleBlock(op): Verdict {
    for (const [i, region] of op.regions.entries()) {
      if (region.isEmpty) continue;
      if (!region.hasOneBlock) return `expects region #${i} to have 0 or 1 blocks`;
      if (!region.body.first && !op.has("noTerminator")) return "expects a non-empty block";
    }
    return undefined;
  },
  noRegionArguments(op): Verdict {
    const at = op.regions.findIndex((region) => region.entry?.arguments.length);
    return at >= 0 && `region ${op.regions.length > 1 ? `#${at} ` : ""}should have no arguments`;
  },
};

/** Checked after the op's attributes and types, in the order in which its definition lists the traits. */
export const TRAIT_CHECKS: Checks = {
  terminator: (op) => op.next !== undefined && "must be the last operation in the parent block",
  symbol: verifySymbolOp,
  optionalSymbol: (op) => op.attribute("sym_name") && verifySymbolOp(op),
};

/** As `TRAIT_CHECKS`, for the traits that are about types alone. */
export const TYPE_CHECKS: Checks = {
  elementwise: verifyElementwise,
  sameOperandsAndResultType: verifySameType,
  sameTypeOperands: (op) =>
    op.uses.some((use) => use.value.type !== op.operand(0).type) && "requires all operands to have the same type",
  sameOperandsAndResultShape(op): Verdict {
    const types = allTypes(op);
    const agree = !types.some((type) => type instanceof ShapedType) || shapesAgree(types);
    return !agree && "requires the same shape for all operands and results";
  },
  sameOperandsAndResultElementType: (op) =>
    new Set(allTypes(op).map(elementOf)).size > 1 && "requires the same element type for all operands and results",
};
