import {
  type AnyView,
  absentMeans,
  anyFloat,
  anyMemRef,
  anyOf,
  anyType,
  asScalar,
  boolAttr,
  confined,
  type DerivedType,
  defineOp,
  haveCompatibleShapes,
  i32Attr,
  index,
  indexType,
  isEffectFree,
  memrefOf,
  type OpParser,
  type OpPrinter,
  plainError,
  rankedMemRef,
  reads,
  ShapedType,
  signlessInteger,
  variadic,
  writes,
} from "../kit.ts";
import { alignmentAttr } from "./allocation-ops.ts";
import { atomicKindAttr, combinerOf, verifyAtomicKind } from "./atomic-kinds.ts";
import { copyInto } from "./memory.ts";

/** For `derivedTypes`: the element type of the operand `memref`. */
export function elementOfMemRef(summary: string): DerivedType<"memref"> {
  return { from: "memref", summary, derive: (type) => (type instanceof ShapedType ? type.element : undefined) };
}

const accessAttributes = { nontemporal: absentMeans(boolAttr, false), alignment: alignmentAttr };

export const Load = defineOp("memref.load", {
  summary: "Reads one element",
  operands: { memref: rankedMemRef, indices: variadic(index) },
  attributes: accessAttributes,
  results: { result: anyType },
  derivedTypes: { result: elementOfMemRef("result type matches element type of 'memref'") },
  format: "$memref `[` $indices `]` attr-dict `:` type($memref)",
  verify: ({ memref: { type }, indices }) =>
    indices.length !== type.rank &&
    `incorrect number of indices for load, expected ${type.rank} but got ${indices.length}`,
  effects: ({ memref }) => [reads(memref)],
  evaluate: ({ memref, indices }) => memref.load(indices),
});

export const Store = defineOp("memref.store", {
  summary: "Writes one element",
  operands: { value: anyType, memref: rankedMemRef, indices: variadic(index) },
  attributes: accessAttributes,
  derivedTypes: { value: elementOfMemRef("type of 'value' matches element type of 'memref'") },
  format: "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
  verify: ({ memref, indices }) =>
    indices.length !== memref.type.rank && "store index operand count not equal to memref rank",
  effects: ({ memref }) => [writes(memref)],
  evaluate: ({ value, memref, indices }) => void memref.store(indices, value),
});

export const Copy = defineOp("memref.copy", {
  summary: "Copies every element to a buffer of the same shape",
  operands: { source: anyMemRef, target: anyMemRef },
  format: "$source `,` $target attr-dict `:` type($source) `to` type($target)",
  verify({ source, target }) {
    if (source.type.element !== target.type.element) return "requires the same element type for all operands";
    return !haveCompatibleShapes(source.type, target.type) && "requires the same shape for all operands";
  },
  effects: ({ source, target }) => [reads(source), writes(target)],
  evaluate: ({ source, target }) => void copyInto(target, source),
});

/** `, write, locality<3>, data`, which `affine.prefetch` has too. */
export const prefetchHints = {
  attributes: {
    isWrite: boolAttr,
    localityHint: confined(
      i32Attr,
      "whose minimum value is 0 whose maximum value is 3",
      (hint) => hint >= 0 && hint <= 3,
    ),
    isDataCache: boolAttr,
  },
  parse(p: OpParser): PrefetchHints {
    p.expect(",");
    const access = p.keyword();
    for (const token of [",", "locality", "<"]) p.expect(token);
    const localityHint = p.integer();
    for (const token of [">", ","]) p.expect(token);
    const cache = p.keyword();
    if (access !== "read" && access !== "write") p.failOp("rw specifier has to be 'read' or 'write'", p.opStart);
    if (cache !== "data" && cache !== "instr") p.failOp("cache type has to be 'data' or 'instr'", p.opStart);
    return { isWrite: access === "write", localityHint, isDataCache: cache === "data" };
  },
  print(
    p: OpPrinter,
    { op, isWrite, localityHint, isDataCache }: PrefetchHints & AnyView,
    elided: readonly string[] = [],
  ): void {
    p.print`, ${isWrite ? "write" : "read"}, locality<${localityHint}>, ${isDataCache ? "data" : "instr"}`;
    p.attrDict(op, ["isWrite", "localityHint", "isDataCache", ...elided]);
  },
};

export interface PrefetchHints {
  readonly isWrite: boolean;
  readonly localityHint: number;
  readonly isDataCache: boolean;
}

export const Prefetch = defineOp("memref.prefetch", {
  summary: "Hints that an element will soon be accessed",
  operands: { memref: rankedMemRef, indices: variadic(index) },
  attributes: prefetchHints.attributes,
  parse(p) {
    const [memref, indices, hints, discardable] = [p.operand(), p.operands("["), prefetchHints.parse(p), p.attrDict()];
    p.expect(":");
    return {
      memref: p.resolve(memref, p.typeOfKind(rankedMemRef)),
      indices: p.resolveAll(indices, indexType),
      ...hints,
      discardable,
    };
  },
  print(p, view) {
    p.print` ${view.memref}[${view.indices}]`;
    prefetchHints.print(p, view);
    p.print` : ${view.memref.type}`;
  },
  verify: ({ memref, indices }) => indices.length !== memref.type.rank && "too few indices",
  effects: ({ memref }) => [writes(memref)],
  evaluate: () => undefined,
});

const atomicElement = anyOf([signlessInteger, anyFloat]);

export const AtomicRMW = defineOp("memref.atomic_rmw", {
  summary: "Combines a value into one element atomically, and gives the old element",
  operands: { value: atomicElement, memref: memrefOf(atomicElement), indices: variadic(index) },
  attributes: { kind: atomicKindAttr },
  results: { result: atomicElement },
  sameTypes: [["value", "result"]],
  derivedTypes: { value: elementOfMemRef("value type matches element type of memref") },
  format:
    "$kind $value `,` $memref `[` $indices `]` attr-dict `:` `(` type($value) `,` type($memref) `)` `->` type($result)",
  verify({ kind, value, memref, indices }) {
    if (indices.length !== memref.type.rank) return "expects the number of subscripts to be equal to memref rank";
    return verifyAtomicKind(kind, value.type);
  },
  effects: ({ memref }) => [reads(memref), writes(memref)],
  evaluate({ value, memref, indices }, view) {
    const old = asScalar(memref.load(indices));
    memref.store(indices, combinerOf(view.kind, view.value.type)(old, value));
    return old;
  },
});

export const AtomicYield = defineOp("memref.atomic_yield", {
  summary: "Gives the new element of a generic atomic update",
  operands: { result: anyType },
  traits: ["pure", "terminator", "returnLike"],
  parents: ["memref.generic_atomic_rmw"],
  format: "$result attr-dict `:` type($result)",
  verify({ op, result: { type } }) {
    const expected = op.parentOp?.result?.type;
    return type !== expected && `types mismatch between yield op: '${type}' and its parent: '${expected}'`;
  },
});

export const GenericAtomicRMW = defineOp("memref.generic_atomic_rmw", {
  summary: "Replaces one element atomically by what a region computes from it, and gives the old element",
  operands: { memref: memrefOf(atomicElement), indices: variadic(index) },
  results: { result: atomicElement },
  regions: { atomic_body: "any" },
  implicitTerminator: "memref.atomic_yield",
  derivedTypes: { result: elementOfMemRef("result type matches element type of memref") },
  parse(p) {
    const [memref, indices] = [p.operand(), p.operands("[")];
    p.expect(":");
    const operands = {
      memref: p.resolve(memref, p.typeOfKind(rankedMemRef)),
      indices: p.resolveAll(indices, indexType),
    };
    return { ...operands, atomic_body: p.region(), discardable: p.attrDict() };
  },
  print(p, { op, memref, indices, atomic_body }) {
    p.print` ${memref}[${indices}] : ${memref.type} `;
    p.region(atomic_body);
    p.attrDict(op);
  },
  verify({ memref, indices, result, atomic_body }) {
    const args = atomic_body.entry?.arguments ?? [];
    if (args.length !== 1) return "expected single number of entry block arguments";
    if (args[0].type !== result.type) return "expected block argument of the same type result type";
    return indices.length !== memref.type.rank && "expects the number of subscripts to be equal to memref rank";
  },
  verifyRegions({ atomic_body }) {
    const offender = atomic_body.body.ops.find((nested) => !isEffectFree(nested));
    return (
      offender &&
      plainError(offender, "body of 'memref.generic_atomic_rmw' should contain only operations with no side effects")
    );
  },
  effects: ({ memref }) => [reads(memref), writes(memref)],
  evaluate({ memref, indices }, { atomic_body }, machine) {
    const old = memref.load(indices);
    memref.store(indices, machine.run(atomic_body, [old])[0]);
    return old;
  },
});
