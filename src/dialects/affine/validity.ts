import {
  BlockArgument,
  constantInt,
  DYNAMIC,
  indexType,
  isEffectFree,
  isSpeculatable,
  MemRefType,
  type Operation,
  type Region,
  type Value,
  type Verdict,
} from "../kit.ts";

// A symbol is fixed throughout its affine scope. A dimension may also depend on the affine loops around it.
// Ops of other dialects are known here by name, since those dialects build on this one.

const SIZE_QUERIES = ["memref.dim", "tensor.dim"];
const INDEX_ARITHMETIC = ["affine.apply", "affine.linearize_index", "affine.delinearize_index"];
/** The operand group that holds the dynamic sizes of each op's result. */
const DYNAMIC_SIZES = new Map([
  ["memref.alloc", "dynamicSizes"],
  ["memref.view", "sizes"],
  ["memref.subview", "sizes"],
]);

/** The region around `op` that belongs to the nearest op with the "affineScope" trait. */
export function affineScopeOf(op: Operation | undefined): Region | undefined {
  let region = op?.block?.region;
  while (region && !region.parentOp?.has("affineScope")) region = region.parentOp?.block?.region;
  return region;
}

const isTopLevel = (value: Value): boolean => value.block?.parentOp?.has("affineScope") === true;

function isAtOrAbove(value: Value, scope: Region | undefined): boolean {
  for (let region = scope; region; region = region.parentOp?.block?.region) {
    if (value.block?.region === region) return true;
    if (region.parentOp?.has("isolatedFromAbove")) break;
  }
  return false;
}

function isInductionVariable(value: Value): boolean {
  const loop = value instanceof BlockArgument ? value.owner.parentOp?.name : undefined;
  return loop === "affine.parallel" || (loop === "affine.for" && value.index === 0);
}

/** The values that a value's validity rests on, or nothing if it is invalid whatever they are. */
type Grounds = readonly Value[] | undefined;

function groundsOfSize(query: Operation): Grounds {
  let [shaped] = query.operands;
  if (!shaped || isTopLevel(shaped)) return shaped && [];
  for (let casts = 0; casts < MAX_GROUNDS && shaped.definingOp?.name === "memref.cast"; casts++)
    shaped = shaped.definingOp.operands[0] ?? shaped;
  const { definingOp: source, type } = shaped;
  const group = DYNAMIC_SIZES.get(source?.name ?? "");
  const dim = Number(constantInt(query.operands[1]));
  if (!source || !group || !(type instanceof MemRefType) || type.shape[dim] === undefined) return undefined;
  if (type.shape[dim] !== DYNAMIC) return [];
  const earlier = type.shape.slice(0, dim).filter((size) => size === DYNAMIC).length;
  const size = source.operands[source.def.operandRange(source, group).start + earlier];
  return size && [size];
}

function groundsOfSymbol(value: Value, scope: Region | undefined): Grounds {
  if (isAtOrAbove(value, scope)) return [];
  const op = value.definingOp;
  if (!op) return undefined;
  if (SIZE_QUERIES.includes(op.name)) return groundsOfSize(op);
  return op.has("pure") || (isEffectFree(op) && isSpeculatable(op)) ? op.operands : undefined;
}

/** How many values one question may look at, which keeps a long chain of arithmetic from taking quadratic time. */
export const MAX_GROUNDS = 128;

/** Nothing if it rests on too many values to tell. The verifier then accepts the value, and rules leave it as it is. */
type Validity = boolean | undefined;

function holdsThroughout(root: Value, groundsOf: (value: Value) => Grounds): Validity {
  const reached = new Set([root]);
  for (const value of reached) {
    const grounds = value.type === indexType ? groundsOf(value) : undefined;
    if (!grounds) return false;
    for (const ground of grounds) reached.add(ground);
    if (reached.size > MAX_GROUNDS) return undefined;
  }
  return true;
}

/** Without a `scope`, the question is about the scope in which `value` is defined. */
export function isValidSymbol(value: Value, scope: Region | undefined = homeScope(value)): Validity {
  return holdsThroughout(value, (each) => groundsOfSymbol(each, scope));
}

export function isValidDim(value: Value, scope: Region | undefined = homeScope(value)): Validity {
  return holdsThroughout(value, (each) => {
    if (isInductionVariable(each) || isAtOrAbove(each, scope)) return [];
    if (INDEX_ARITHMETIC.includes(each.definingOp?.name ?? "")) return each.definingOp?.operands;
    return isValidSymbol(each, scope) === false ? undefined : [];
  });
}

/** Whether `value` varies with an affine loop, so that it can be a dimension and cannot be a symbol. */
export function isOnlyDim(value: Value, scope: Region | undefined = homeScope(value)): boolean {
  return isValidSymbol(value, scope) === false && isValidDim(value, scope) === true;
}

export function areValidDims(user: Operation, values: readonly Value[]): boolean {
  const scope = affineScopeOf(user);
  return values.every((value) => isValidDim(value, scope) !== false);
}

function homeScope(value: Value): Region | undefined {
  return isTopLevel(value) ? value.block?.region : affineScopeOf(value.block?.parentOp);
}

/** Checks the operands of a map or set that has `dimCount` dimensions. */
export function verifyDimsAndSymbols(op: Operation, operands: readonly Value[], dimCount: number): Verdict {
  const scope = affineScopeOf(op);
  const at = operands.findIndex((value, i) => (i < dimCount ? isValidDim : isValidSymbol)(value, scope) === false);
  return at >= 0 && `operand cannot be used as a ${at < dimCount ? "dimension id" : "symbol"}`;
}
