import type { Access } from "../../../dialects/affine/memory-ops.ts";
import { Load, Prefetch, Store, VectorLoad, VectorStore } from "../../../dialects/affine/ops.ts";
import {
  type AnyOpDef,
  isPureAffine,
  MemRefType,
  type Operation,
  range,
  type Type,
  VectorType,
} from "../../../dialects/kit.ts";
import { layoutMap } from "../../../dialects/memref/layout.ts";
import { ReinterpretCast } from "../../../dialects/memref/ops.ts";
import { groupBy } from "../../../ir/groups.ts";
import { ConstraintSystem, Linear, linearsOfMap } from "../../analysis/constraints/index.ts";
import { isBuffer, viewedBy } from "../../buffers/aliasing.ts";
import { type Memory, WORLD } from "./aliasing.ts";
import { indicesInto, linearsOf } from "./domain.ts";

const LOADS: readonly AnyOpDef[] = [Load, VectorLoad];
const STORES: readonly AnyOpDef[] = [Store, VectorStore];
export const isLoad = (op: Operation): boolean => LOADS.includes(op.def);
export const isStore = (op: Operation): boolean => STORES.includes(op.def);

/** The parts of an affine load or store, of an element or a vector. */
export function accessOf(op: Operation): Access | undefined {
  return Load.match(op) ?? Store.match(op) ?? VectorLoad.match(op) ?? VectorStore.match(op);
}

/** Whether a layout may put two elements in one place. Nothing if that rests on strides that are not known. */
function findFold(type: MemRefType): boolean | undefined {
  const map = layoutMap(type);
  if (!map.results.every(isPureAffine)) return undefined;
  const system = new ConstraintSystem();
  const symbols = range(map.symbolCount).map(() => Linear.of({}));
  const [first, second] = range(2).map(() => indicesInto(type.shape, system));
  const places = linearsOfMap(map, [...second, ...symbols]);
  for (const [i, place] of linearsOfMap(map, [...first, ...symbols]).entries()) system.equal(place, places[i]);
  return first.some((index, dim) => !system.provesAtMost(index, second[dim]));
}

const folds = new WeakMap<MemRefType, boolean | undefined>();

/** Whether two subscripts of `memory` may name one element, as they do under a stride of zero. */
function mayOverlapItself(memory: Memory): boolean {
  if (memory === WORLD) return false;
  const { type, definingOp } = memory;
  const isCast = definingOp?.def === ReinterpretCast;
  const source = isCast ? undefined : viewedBy(memory);
  if (source) return mayOverlapItself(source);
  if (!(type instanceof MemRefType && type.layout)) return false;
  if (!folds.has(type)) folds.set(type, findFold(type));
  return folds.get(type) ?? isCast;
}

/** One op's read or write of some memory. */
export class Touch {
  private knownSubscripts: readonly Linear[] | undefined;

  constructor(
    readonly op: Operation,
    readonly memory: Memory,
    readonly isWrite: boolean,
    /** Set for an affine load or store. Any other op may touch every element. */
    readonly access?: Access,
  ) {}

  get subscripts(): readonly Linear[] | undefined {
    const { access } = this;
    this.knownSubscripts ??= access && linearsOf({ map: access.map, operands: access.indices });
    return this.knownSubscripts;
  }

  /** The type of what an affine access loads or stores. */
  get type(): Type {
    return this.isWrite ? this.op.operand(0).type : this.op.result.type;
  }

  /** How many elements an affine access covers along each dimension. */
  get extents(): number[] {
    const { type, access } = this;
    const lanes = type instanceof VectorType && type !== access?.memref.type.element ? type.shape : [];
    return (access?.memref.type.shape ?? []).map((_, dim, { length }) => lanes[dim - length + lanes.length] ?? 1);
  }

  /** The same for two affine accesses of one memref that always cover the same elements. */
  get place(): string {
    return `${this.subscripts?.map(({ key, constant }) => `${key}+${constant}`).join(";")} ${this.type.id}`;
  }

  /** Whether the subscripts of the two tell which elements they share. */
  isComparableTo(other: Touch): boolean {
    const isScalable = ({ type }: Touch): boolean => type instanceof VectorType && type.isScalable;
    if (!this.access || !other.access || this.memory !== other.memory) return false;
    return !mayOverlapItself(this.memory) && !isScalable(this) && !isScalable(other);
  }
}

export const hasUnknownEffects = (op: Operation): boolean =>
  !op.def.is.noMemoryEffect && !op.def.is.recursiveEffects && op.def !== Prefetch && op.ask("effects") === undefined;

/** The touches of `op` itself. An op of an unknown dialect is taken to touch only the buffers that it is given. */
export function touchesOf(op: Operation): Touch[] {
  const access = accessOf(op);
  if (access) return [new Touch(op, access.memref, isStore(op), access)];
  if (hasUnknownEffects(op)) {
    const memories: Memory[] = op.operands.filter(isBuffer);
    if (op.def.isRegistered) memories.push(WORLD);
    return memories.flatMap((memory) => [new Touch(op, memory, false), new Touch(op, memory, true)]);
  }
  return (op.ask("effects") ?? [])
    .filter(({ kind }) => kind !== "allocate")
    .map(({ kind, on }) => new Touch(op, on && isBuffer(on) ? on : WORLD, kind !== "read"));
}

/** The touches of `op` and all that is in it, in the order of the text. */
export function touchesIn(root: Operation): Touch[] {
  const touches: Touch[] = [];
  root.walk((op) => touches.push(...touchesOf(op)));
  return touches;
}

export const groupByMemory = (touches: readonly Touch[]): Map<Memory, Touch[]> =>
  groupBy(touches, ({ memory }) => memory);
