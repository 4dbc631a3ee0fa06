import { AndI, CmpI, constant, OrI, XOrI } from "../../dialects/arith/ops.ts";
import { AllocTensor, Clone, Dealloc } from "../../dialects/bufferization/ops.ts";
import {
  type Builder,
  bool,
  constantBool,
  definePass,
  type IntegerType,
  i1,
  MemRefType,
  type Pass,
  type Rule,
  RuleSet,
  rankedMemRef,
  rankedTensor,
  rule,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { buildIf } from "../../dialects/scf/builders.ts";
import { splitMixed } from "../../dialects/shared/mixed.ts";
import { Empty } from "../../dialects/tensor/ops.ts";
import { refuseIf } from "../bufferize/tensors.ts";

type Flag = Value<IntegerType>;

const both = (b: Builder, lhs: Value, rhs: Value): Flag =>
  b.create(AndI, { lhs: lhs.as(bool), rhs: rhs.as(bool) }).as(bool);

function anyOf(b: Builder, flags: readonly Flag[]): Flag {
  return flags.length === 0 ? constant(b, i1, 0) : flags.reduce((lhs, rhs) => b.create(OrI, { lhs, rhs }).as(bool));
}

/** dealloc(m) if (c) retain (r) -> if (c and m is not r) memref.dealloc(m) */
const lowerDealloc = rule("lower-dealloc", Dealloc, {
  match: () => true,
  rewrite(_, b, { op, memrefs, conditions, retained }) {
    const compared = memrefs.length + retained.length > 1 ? [...memrefs, ...retained] : [];
    const addresses = compared.map((source) => b.create(memref.ExtractAlignedPointerAsIndex, { source }));
    const same = (i: number, j: number): Flag =>
      b.create(CmpI, { predicate: "eq", lhs: addresses[i], rhs: addresses[j] }).as(bool);
    const holds = memrefs.map((_, i) => retained.map((_, j) => same(i, memrefs.length + j)));
    for (const [i, buffer] of memrefs.entries()) {
      const spared = [...holds[i], ...conditions.slice(0, i).map((earlier, j) => both(b, earlier, same(i, j)))];
      const isFreed =
        spared.length === 0
          ? conditions[i]
          : both(b, conditions[i], b.create(XOrI, { lhs: anyOf(b, spared), rhs: constant(b, i1, 1) }));
      const free = (inner: Builder): undefined => void inner.create(memref.Dealloc, { memref: buffer });
      if (constantBool(isFreed)) free(b);
      else buildIf(b, isFreed, free);
    }
    op.replaceWith(
      retained.map((_, j) =>
        anyOf(
          b,
          conditions.map((condition, i) => both(b, condition, holds[i][j])),
        ),
      ),
    );
  },
});

/** The type to allocate for a buffer of `type`, if there is one. */
function allocatable(type: memref.BufferType): MemRefType | undefined {
  if (!(type instanceof MemRefType)) return undefined;
  const plain = type.withLayout(undefined);
  if (memref.areCastCompatible(plain, type) && memref.isAtLeastAsStatic(plain, type)) return plain;
  return memref.layoutMap(type).symbolCount === 0 ? type : undefined;
}

/** clone(m) -> copy(m, alloc()) */
const lowerClone = rule("lower-clone", Clone, {
  match: ({ input, output }) => input.is(rankedMemRef) && allocatable(output.type),
  build(type, b, { input, output }) {
    const source = memref.castTo(b, input, input.as(rankedMemRef).type.withShape(type.shape));
    const target = b.create(memref.Alloc, {
      dynamicSizes: splitMixed(memref.sizesOf(b, source)).dynamics,
      memref: type,
    });
    b.create(memref.Copy, { source, target });
    return memref.castTo(b, target, output.type);
  },
});

/** empty(n) -> alloc_tensor(n) */
const allocateEmpty = rule("allocate-empty", Empty, {
  match: () => true,
  build: (_, b, { dynamicSizes, result }) =>
    b.create(AllocTensor, { dynamic_sizes: dynamicSizes, result: result.type }).as(rankedTensor),
});

/** A pass that replaces every op that one of `rules` is for. */
function lowering(name: string, summary: string, rules: readonly Rule[]): Pass<Record<never, never>> {
  const byOp = new RuleSet(rules);
  return definePass({
    name,
    summary,
    requires: ["arith", "bufferization", "memref", "scf"],
    run: (root, rewriter) =>
      root.walkPostOrder((op) => {
        for (const each of byOp.for(op.def)) {
          const change = each.attempt(op);
          refuseIf(op, !change && "cannot be lowered, since no allocation has its result's type");
          if (change) rewriter.apply(each.name, op, change);
        }
      }),
  });
}

export const lowerDeallocations = lowering(
  "bufferization-lower-deallocations",
  "Replaces `bufferization.dealloc` by comparisons of addresses and `memref.dealloc`",
  [lowerDealloc],
);

export const convertBufferizationToMemRef = lowering(
  "convert-bufferization-to-memref",
  "Replaces `bufferization.clone` and `bufferization.dealloc` by ops of memref",
  [lowerClone, lowerDealloc],
);

export const emptyTensorToAllocTensor = lowering(
  "empty-tensor-to-alloc-tensor",
  "Replaces `tensor.empty` by `bufferization.alloc_tensor`",
  [allocateEmpty],
);
