import {
  dominates,
  type IndexType,
  type Operation,
  type RankedType,
  type Rule,
  rule,
  ruleForAny,
  type Value,
} from "../kit.ts";
import { joinMixed, madeStatic, splitMixed } from "../shared/mixed.ts";
import { Alloc, Alloca, AllocaScope, castTo, Dealloc, Realloc, Store, View } from "./ops.ts";

/** `type` with its constant sizes made static, and the sizes that are left. Nothing if none is constant. */
export function withConstantSizes<T extends RankedType>(
  type: T,
  dynamicSizes: readonly Value<IndexType>[],
): { shape: number[]; sizes: Value<IndexType>[] } | false {
  const { statics, dynamics } = splitMixed(joinMixed(type.shape, dynamicSizes).map((size) => madeStatic(size, "size")));
  return dynamics.length < dynamicSizes.length && { shape: statics, sizes: dynamics };
}

/** alloc(c) -> cast(alloc() of static size c) */
const allocateStaticSizes = rule("allocate-static-sizes", [Alloc, Alloca], {
  match: ({ memref, dynamicSizes }) => withConstantSizes(memref.type, dynamicSizes),
  build({ shape, sizes }, b, { op, memref: { type }, symbolOperands, alignment }) {
    const fields = { dynamicSizes: sizes, symbolOperands, alignment, memref: type.withShape(shape) };
    return castTo(b, b.create(op.def === Alloc ? Alloc : Alloca, fields), type);
  },
});

/** view(m, shift, c) -> cast(view(m, shift) of static size c) */
const viewStaticSizes = rule("view-static-sizes", View, {
  match: ({ result, sizes }) => withConstantSizes(result.type, sizes),
  build: ({ shape, sizes }, b, { source, byte_shift, result: { type } }) =>
    castTo(b, b.create(View, { source, byte_shift, sizes, result: type.withShape(shape) }), type),
});

/** m = alloc(); store(x, m); dealloc(m) -> nothing */
const eraseUnreadBuffer = ruleForAny("erase-unread-buffer", [Alloc, Alloca, Realloc], {
  match({ result }) {
    for (let use = result.firstUse; use; use = use.nextUse) {
      const store = Store.match(use.owner);
      if (store ? store.value === result : use.owner.def !== Dealloc) return false;
    }
    return true;
  },
  rewrite(_, _b, op) {
    for (const user of op.result.users) user.erase();
    op.erase();
  },
});

/** Visits the ops whose stack allocations `scope` releases. */
function walkScope(scope: Operation, visit: (op: Operation) => void): void {
  for (const op of scope.regions.flatMap(({ blocks }) => blocks).flatMap(({ ops }) => ops)) {
    visit(op);
    if (!op.has("allocationScope")) walkScope(op, visit);
  }
}

function mayAllocateOnStack(op: Operation): boolean {
  return op.def === Alloca || !(op.has("recursiveEffects") || op.has("noMemoryEffect") || op.ask("effects"));
}

/** Whether only a terminator runs between the end of `op` and the end of its region. */
function endsItsRegion({ next, block }: Operation): boolean {
  return !!next && !next.next && (next.has("terminator") || !next.def.isRegistered) && !!block?.region?.hasOneBlock;
}

/** alloca_scope { body } -> body, if it allocates nothing, or ends together with the scope around it */
const inlineAllocaScope = rule("inline-alloca-scope", AllocaScope, {
  match({ op }) {
    let mayAllocate = false;
    walkScope(op, (nested) => {
      mayAllocate ||= mayAllocateOnStack(nested);
    });
    return !mayAllocate || (op.parentOp?.has("allocationScope") && endsItsRegion(op));
  },
  build(_, b, { op, bodyRegion: { body } }) {
    const results = body.terminator.operands;
    body.terminator.erase();
    body.inlineInto(b.block, op);
    return results;
  },
});

/** op { alloca_scope { alloca } } -> alloca; op { alloca_scope { } }, if each ends together with the scope around it */
const hoistAlloca = rule("hoist-alloca", AllocaScope, {
  match({ op }) {
    let outermost: Operation | undefined = op;
    while (outermost && endsItsRegion(outermost) && !outermost.parentOp?.has("allocationScope"))
      outermost = outermost.parentOp;
    const anchor = outermost;
    if (!anchor || anchor === op || !endsItsRegion(anchor)) return undefined;
    const allocations: Operation[] = [];
    walkScope(op, (nested) => {
      if (nested.def === Alloca && nested.operands.every((value) => dominates(value, anchor))) allocations.push(nested);
    });
    const isIsolated = op
      .findParent((parent) => parent === anchor || parent.has("isolatedFromAbove"))
      ?.has("isolatedFromAbove");
    return allocations.length > 0 && !isIsolated && { anchor, allocations };
  },
  rewrite({ anchor, allocations }) {
    for (const allocation of allocations) allocation.moveBefore(anchor);
  },
});

export const allocationRules: readonly Rule[] = [
  allocateStaticSizes,
  viewStaticSizes,
  eraseUnreadBuffer,
  inlineAllocaScope,
  hoistAlloca,
];
