import { type AppliedMap, type Index, MapInputs } from "../../dialects/affine/applied-map.ts";
import { dmaParts } from "../../dialects/affine/dma-ops.ts";
import * as affine from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/constant.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  AffineBinary,
  AffineDim,
  type AffineExpr,
  AffineMap,
  type AnyOpDef,
  allDefined,
  Builder,
  Cloner,
  DYNAMIC,
  definePass,
  FunctionType,
  index,
  isPureAffine,
  lookupSymbol,
  MemRefType,
  type Operation,
  rowMajorStrides,
  symbolReferences,
  type Type,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import { layoutMap } from "../../dialects/memref/layout.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { joinMixed } from "../../dialects/shared/mixed.ts";
import { sliceFields } from "../../dialects/shared/slices.ts";
import { append } from "../../ir/groups.ts";
import { ConstraintSystem, Linear, linearsOfMap } from "../analysis/constraints/index.ts";
import { indicesInto } from "./dependences/domain.ts";
import { findOps } from "./loops.ts";

/** The dimension that `result` rises with, if it is `d` or `d floordiv n`. */
function risingDim(result: AffineExpr): number | undefined {
  const inner = result instanceof AffineBinary && result.operator === "floordiv" ? result.lhs : result;
  return inner instanceof AffineDim ? inner.position : undefined;
}

/** The type with no layout that has an element for each result of the layout of `type`. */
function normalTypeOf(type: Type): MemRefType | undefined {
  if (!(type instanceof MemRefType) || !type.layout || type.shape.includes(0)) return undefined;
  const map = layoutMap(type);
  if (map.isIdentity || !map.results.every(isPureAffine)) return undefined;
  const system = new ConstraintSystem();
  const indices = indicesInto(type.shape, system);
  const symbols = Array.from({ length: map.symbolCount }, () => Linear.of({}));
  const sizes = linearsOfMap(map, [...indices, ...symbols]).map((sum, i) => {
    const { min, max } = system.constantBounds(sum);
    if (min === undefined || min < 0n) return undefined;
    if (max === undefined) return risingDim(map.results[i]) === undefined ? undefined : DYNAMIC;
    return max < Number.MAX_SAFE_INTEGER ? Number(max) + 1 : undefined;
  });
  const shape = allDefined(sizes);
  return shape && MemRefType.get(shape, type.element, undefined, type.memorySpace);
}

/** The subscripts in the normal form of `type` of the element at `old`. */
function relaid(type: MemRefType, old: AppliedMap): AppliedMap {
  const inputs = new MapInputs();
  const subscripts = inputs.include(old);
  const results = layoutMap(type).results.map((result) => result.substitute(subscripts));
  return affine.canonicalizeOperands(affine.composeOperands(inputs.applied(results)));
}

const AFFINE_ACCESSES: readonly AnyOpDef[] = [affine.Load, affine.Store, affine.Prefetch];
const PLAIN_ACCESSES: readonly AnyOpDef[] = [memref.Load, memref.Store];
const DMAS: readonly AnyOpDef[] = [affine.DmaStart, affine.DmaWait];
const ALLOCATIONS: readonly AnyOpDef[] = [memref.Alloc, memref.Alloca];

const memrefPosition = ({ def }: Operation): number => Number(def === affine.Store || def === memref.Store);

/** Whether the op of `use` can be given the normal form of the memref, without handing it on. */
function canTakeNormalForm({ owner, index: position }: Use): boolean {
  if (AFFINE_ACCESSES.includes(owner.def) || PLAIN_ACCESSES.includes(owner.def))
    return position === memrefPosition(owner);
  return owner.def === memref.Dealloc || DMAS.includes(owner.def);
}

function canMakeNormalForm({ definingOp: op, type }: Value): boolean {
  if (op?.def === memref.ReinterpretCast)
    return normalTypeOf(type)?.isStatic === true && !normalTypeOf(op.operand(0).type);
  return op !== undefined && ALLOCATIONS.includes(op.def);
}

/** A value, or an input or result of a function, named by its position after all the inputs. */
type Slot = Value | string;

/** Finds the memrefs that can change their type: those that must share a type can only all change, or none. */
class Candidates {
  private readonly links = new Map<Slot, Slot[]>();
  private readonly pinned = new Set<Slot>();
  private readonly linked = new Set<Use | Value>();
  private readonly numbers = new Map<Operation, number>();

  constructor(module: Operation) {
    const ops = findOps(module, () => true);
    for (const op of ops) this.linkThrough(op);
    for (const op of ops)
      for (const value of [...op.results, ...op.regions.flatMap(({ blocks }) => blocks.flatMap((b) => b.arguments))]) {
        if (!(value.type instanceof MemRefType && value.type.layout)) continue;
        const isMade = this.linked.has(value) || canMakeNormalForm(value);
        const isTaken = value.uses.every((use) => this.linked.has(use) || canTakeNormalForm(use));
        if (!isMade || !isTaken) this.pinned.add(value);
      }
    for (const slot of this.pinned) for (const other of this.links.get(slot) ?? []) this.pinned.add(other);
  }

  typeOf(slot: Slot, type: Type): Type {
    return (!this.pinned.has(slot) && normalTypeOf(type)) || type;
  }

  slotOf(fn: Operation, position: number): Slot {
    if (!this.numbers.has(fn)) this.numbers.set(fn, this.numbers.size);
    return `${this.numbers.get(fn)} ${position}`;
  }

  private link(end: Use | Value, slot: Slot): void {
    const value = "owner" in end && "value" in end ? end.value : end;
    if (!(value.type instanceof MemRefType)) return;
    this.linked.add(end);
    append(this.links, value, slot);
    append(this.links, slot, value);
  }

  private linkThrough(op: Operation): void {
    const { parentOp } = op;
    const inputCount = (fn: Operation): number => func.Func.view(fn).function_type.inputs.length;
    if (op.def === func.Func) {
      for (const argument of op.regions[0].entry?.arguments ?? []) this.link(argument, this.slotOf(op, argument.index));
    } else if (op.def === func.Return && parentOp?.def === func.Func) {
      for (const use of op.uses) this.link(use, this.slotOf(parentOp, inputCount(parentOp) + use.index));
    } else if (op.def === affine.Yield && parentOp?.def === affine.Parallel) {
      for (const use of op.uses) this.link(use, parentOp.resultAt(use.index));
      for (const result of parentOp.results) this.linked.add(result);
    }
    for (const name of symbolReferences(op)) {
      const fn = func.Func.match(lookupSymbol(op, name));
      if (!fn) continue;
      const { inputs, results } = fn.function_type;
      if (op.def === func.Call)
        for (const [i, end] of [...op.uses, ...op.results].entries()) this.link(end, this.slotOf(fn.op, i));
      else for (const i of [...inputs, ...results].keys()) this.pinned.add(this.slotOf(fn.op, i));
    }
  }
}

function relayAllocation(op: Operation, type: MemRefType): void {
  const { dynamicSizes, memref: result } = memref.Alloc.view(op);
  const b = Builder.before(op);
  const sizes = joinMixed(type.shape, dynamicSizes);
  const needed = layoutMap(type)
    .results.filter((_, i) => result.type.shape[i] === DYNAMIC)
    .map((rising) =>
      affine.foldedApply(b, (...ends) => rising.substitute(ends.map((end) => end.sub(1))).add(1), sizes),
    );
  memref.Alloc.update(op, { dynamicSizes: needed.map((size) => indexValue(b, size)), symbolOperands: [] });
}

function relayCast(op: Operation): void {
  const sizes = memref.ReinterpretCast.view(op).result.type.shape;
  memref.ReinterpretCast.update(op, sliceFields({ offsets: [0], sizes, strides: rowMajorStrides(sizes) }));
}

function relayDma(op: Operation, original: Operation): void {
  const { places, counts } = dmaParts(op);
  const roles = places.length > 1 ? ["src", "dst", "tag"] : ["tag"];
  const operands = places.flatMap((place, i) => {
    const { type } = dmaParts(original).places[i].memref;
    const { map, operands: inputs } = type === place.memref.type ? place : relaid(type, place);
    op.setAttribute(`${roles[i]}_map`, map);
    return [place.memref, ...inputs];
  });
  op.setOperands([...operands, ...counts]);
}

function relayAccess(op: Operation, type: MemRefType): void {
  const fixed = op.operands.slice(0, memrefPosition(op) + 1);
  const indices = op.operands.slice(fixed.length).map((value): Index => value.as(index));
  const map = op.attribute("map");
  if (map instanceof AffineMap && AFFINE_ACCESSES.includes(op.def)) {
    const subscripts = relaid(type, { map, operands: indices });
    op.setAttribute("map", subscripts.map);
    op.setOperands([...fixed, ...subscripts.operands]);
    return;
  }
  const b = Builder.before(op);
  const subscripts = layoutMap(type).results.map((result) =>
    affine.composedApply(b, AffineMap.get(type.rank, 0, [result]), indices),
  );
  op.setOperands([...fixed, ...subscripts]);
}

/** Mends `op`, which is a copy of `original` in which memrefs have their new types. */
function relay(op: Operation, original: Operation): void {
  const isAccess = AFFINE_ACCESSES.includes(op.def) || PLAIN_ACCESSES.includes(op.def);
  const memrefOf = (each: Operation): Value | undefined =>
    isAccess ? each.operand(memrefPosition(each)) : each.result;
  const type = memrefOf(original)?.type;
  if (DMAS.includes(op.def)) relayDma(op, original);
  if (!(type instanceof MemRefType) || type === memrefOf(op)?.type) return;
  if (isAccess) relayAccess(op, type);
  else if (ALLOCATIONS.includes(op.def)) relayAllocation(op, type);
  else if (op.def === memref.ReinterpretCast) relayCast(op);
}

function normalSignature(fn: Operation, candidates: Candidates): FunctionType {
  const { inputs, results } = func.Func.view(fn).function_type;
  const types = [...inputs, ...results].map((type, i) => candidates.typeOf(candidates.slotOf(fn, i), type));
  return FunctionType.get(types.slice(0, inputs.length), types.slice(inputs.length));
}

export const normalizeMemRefs = definePass({
  name: "normalize-memrefs",
  summary: "Gives memrefs the identity layout, and moves their layouts into the subscripts",
  anchor: "builtin.module",
  requires: ["affine", "arith"],
  run(root, rewriter) {
    const candidates = new Candidates(root);
    const typeOf = (value: Value): Type => candidates.typeOf(value, value.type);
    const changes = (fn: Operation): boolean =>
      normalSignature(fn, candidates) !== func.Func.view(fn).function_type ||
      findOps(fn, ({ results }) => results.some((result) => typeOf(result) !== result.type)).length > 0;
    const functions = findOps(root, (op) => op.def === func.Func && changes(op));
    if (functions.length === 0) return;
    // Callers and callees change together.
    rewriter.apply("normalize-memrefs", functions[0], () => {
      for (const fn of functions) {
        const copy = Builder.before(fn).clone(fn, new Cloner(typeOf));
        const originals = findOps(fn, () => true);
        for (const [i, op] of findOps(copy, () => true).entries()) relay(op, originals[i]);
        func.Func.update(copy, { function_type: normalSignature(fn, candidates) });
        fn.erase();
      }
    });
  },
});
