import { constant, OrI } from "../arith/ops.ts";
import {
  type AnyOpDef,
  bool,
  constantBool,
  everyEffect,
  type IntegerType,
  i1,
  type Operation,
  producer,
  type Rule,
  rule,
  sameItems,
  type Value,
  type ViewOf,
} from "../kit.ts";
import * as memref from "../memref/ops.ts";
import { Clone, Dealloc } from "./ops.ts";

const VIEWS: readonly AnyOpDef[] = [
  memref.AssumeAlignment,
  memref.Cast,
  memref.CollapseShape,
  memref.ExpandShape,
  memref.ExtractStridedMetadata,
  memref.MemorySpaceCast,
  memref.ReinterpretCast,
  memref.Reshape,
  memref.SubView,
  memref.View,
];

function underlyingBuffer(view: Value): Value {
  let buffer = view;
  while (buffer.definingOp && VIEWS.includes(buffer.definingOp.def)) buffer = buffer.definingOp.operand(0);
  return buffer;
}

const deallocsOf = (buffer: Value): Operation[] => buffer.users.filter(({ def }) => def === memref.Dealloc);
const mayFree = (op: Operation): boolean =>
  op.def === Dealloc || !!op.ask("effects")?.some(({ kind }) => kind === "free");

/** MLIR forbids writes while a clone and its source are both in use, which only an unregistered op is trusted to obey. */
const mayWrite = (op: Operation): boolean =>
  op.def.isRegistered && !everyEffect(op, ({ kind }) => kind === "read" || kind === "allocate");

/** clone(cast(m)) -> clone(m) */
const cloneOfCast = memref.foldCastOperands("clone-of-cast", [Clone]);

/** c = clone(m); dealloc(c or m) -> c = m, if nothing is written meanwhile, and the other is freed in another block or never */
const eraseRedundantClone = rule("erase-redundant-clone", Clone, {
  match({ op, input, output }) {
    const deallocs = [deallocsOf(output), deallocsOf(underlyingBuffer(input))];
    if (deallocs.some(({ length }) => length > 1)) return undefined;
    if (input.type !== output.type && !memref.areCastCompatible(input.type, output.type)) return undefined;
    const local = deallocs.flat().filter(({ block }) => block === op.block);
    if (local.length !== 1) return undefined;
    for (let next = op.next; next !== local[0]; next = next.next)
      if (!next || mayFree(next) || mayWrite(next)) return undefined;
    return local[0];
  },
  build(dealloc, b, { input, output }) {
    dealloc.erase();
    return memref.castTo(b, input, output.type);
  },
});

type DeallocView = ViewOf<typeof Dealloc>;

function keepOperands({ op, memrefs, conditions }: DeallocView, keeps: (position: number) => boolean): void {
  Dealloc.update(op, {
    memrefs: memrefs.filter((_, i) => keeps(i)),
    conditions: conditions.filter((_, i) => keeps(i)),
  });
}

/** dealloc(m, m) if (a, b) -> dealloc(m) if (a or b) */
const mergeRepeatedDeallocs = rule("merge-repeated-deallocs", Dealloc, {
  match: ({ memrefs }) => new Set(memrefs).size < memrefs.length,
  rewrite(_, b, { op, memrefs, conditions }) {
    const merged = new Map<Value<memref.BufferType>, Value<IntegerType>>();
    for (const [i, buffer] of memrefs.entries()) {
      const [lhs, rhs] = [merged.get(buffer), conditions[i]];
      merged.set(buffer, lhs && lhs !== rhs ? b.create(OrI, { lhs, rhs }).as(bool) : rhs);
    }
    Dealloc.update(op, { memrefs: [...merged.keys()], conditions: [...merged.values()] });
  },
});

/** dealloc retain (m, m) -> dealloc retain (m) */
const mergeRepeatedRetains = rule("merge-repeated-retains", Dealloc, {
  match: ({ retained }) => new Set(retained).size < retained.length && [...new Set(retained)],
  build(unique, b, { memrefs, conditions, retained }) {
    const results = b.create(Dealloc, { memrefs, conditions, retained: unique });
    return retained.map((buffer) => results[unique.indexOf(buffer)]);
  },
});

/** dealloc() retain (m) -> false */
const eraseEmptyDealloc = rule("erase-empty-dealloc", Dealloc, {
  match: ({ memrefs }) => memrefs.length === 0,
  build: (_, b, { retained }) => retained.map(() => constant(b, i1, 0)),
});

/** dealloc(m, n) if (false, c) -> dealloc(n) if (c) */
const dropFalseDeallocs = rule("drop-false-deallocs", Dealloc, {
  match: ({ conditions }) => conditions.some((condition) => constantBool(condition) === false),
  rewrite: (_, _b, view) => keepOperands(view, (i) => constantBool(view.conditions[i]) !== false),
});

/** dealloc(base of alloc) -> dealloc(alloc) */
const deallocOfBaseBuffer = rule("dealloc-of-base-buffer", Dealloc, {
  match({ memrefs }) {
    const direct = memrefs.map(
      (buffer) => producer(producer(buffer, memref.ExtractStridedMetadata)?.source, memref.Alloc)?.memref ?? buffer,
    );
    return !sameItems(direct, memrefs) && direct;
  },
  rewrite: (memrefs, _, { op }) => Dealloc.update(op, { memrefs }),
});

/** m = alloc(); dealloc(m, n) -> dealloc(n), if m has no other use */
const dropUnusedAllocation = rule("drop-unused-allocation", Dealloc, {
  match: ({ memrefs }) => memrefs.find((buffer) => buffer.hasOneUse && producer(buffer, memref.Alloc)),
  rewrite(unused, _, view) {
    keepOperands(view, (i) => view.memrefs[i] !== unused);
    unused.definingOp?.erase();
  },
});

export const ownershipRules: readonly Rule[] = [
  cloneOfCast,
  eraseRedundantClone,
  mergeRepeatedDeallocs,
  mergeRepeatedRetains,
  eraseEmptyDealloc,
  dropFalseDeallocs,
  deallocOfBaseBuffer,
  dropUnusedAllocation,
];
