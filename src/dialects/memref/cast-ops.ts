import {
  allDefined,
  anyMemRef,
  type Builder,
  compatibleShapes,
  confined,
  DYNAMIC,
  defineOp,
  i32Attr,
  MemRefType,
  type OpDef,
  producer,
  type Rule,
  rankedMemRef,
  ruleForAny,
  ShapedType,
  sameItems,
  typesOf,
  UnrankedMemRefType,
  type Use,
  type Value,
  variadic,
} from "../kit.ts";
import { never } from "../shared/speculation.ts";
import { type BufferType, hasIdentityLayout, layoutNumbers, stridesAndOffset } from "./layout.ts";
import { conforming } from "./memory.ts";
import { sizesOf } from "./query-ops.ts";

function haveCompatibleLayouts(a: MemRefType, b: MemRefType): boolean {
  if (a.layout === b.layout) return true;
  const [first, second] = [stridesAndOffset(a), stridesAndOffset(b)];
  return !!first && !!second && compatibleShapes(layoutNumbers(first), layoutNumbers(second));
}

/** Whether `memref.cast` goes from one type to the other. */
export function areCastCompatible(a: BufferType, b: BufferType): boolean {
  if (a.element !== b.element || a.memorySpace !== b.memorySpace) return false;
  if (a instanceof MemRefType && b instanceof MemRefType)
    return compatibleShapes(a.shape, b.shape) && haveCompatibleLayouts(a, b);
  return a instanceof MemRefType || b instanceof MemRefType;
}

function differOnlyInMemorySpace(a: BufferType, b: BufferType): boolean {
  return a instanceof MemRefType
    ? b === MemRefType.get(a.shape, a.element, a.layout, b.memorySpace)
    : b === UnrankedMemRefType.get(a.element, b.memorySpace);
}

const castSlots = { operands: { source: anyMemRef }, results: { dest: anyMemRef } };
type CastSlots = typeof castSlots & Record<"attributes" | "regions" | "successors", Record<never, never>>;

/** Whether only the identity layout of `to` says what its dynamic strides are. */
const promisesContiguity = (from: MemRefType, to: MemRefType): boolean =>
  hasIdentityLayout(to) && !hasIdentityLayout(from) && to.shape.slice(1).includes(DYNAMIC);

function cast(
  name: string,
  summary: string,
  resultNames: string,
  isCompatible: (a: BufferType, b: BufferType) => boolean,
): OpDef<CastSlots> {
  return defineOp(name, {
    summary,
    ...castSlots,
    traits: ["pure"],
    format: "$source attr-dict `:` type($source) `to` type($dest)",
    resultNames,
    verify: ({ source, dest }) =>
      !isCompatible(source.type, dest.type) &&
      `operand type '${source.type}' and result type '${dest.type}' are cast incompatible`,
    speculatable: ({ source: { type: from }, dest: { type: to } }) =>
      !(to instanceof MemRefType) ||
      (from instanceof MemRefType && isAtLeastAsStatic(from, to) && !promisesContiguity(from, to)),
    fold: ({ source, dest }) => source.type === dest.type && source,
    evaluate: ({ source }, { dest }) => conforming(source, dest.type),
  });
}

export const Cast = cast("memref.cast", "The same buffer, under a more or less static type", "cast", areCastCompatible);

export const MemorySpaceCast = cast(
  "memref.memory_space_cast",
  "The same buffer, addressed in another memory space",
  "memspacecast",
  differOnlyInMemorySpace,
);

/** `value` as `type`, with a cast only if one is needed. */
export function castTo<T extends BufferType>(b: Builder, value: Value<BufferType>, type: T): Value<T> {
  return (value.type === type ? value : b.create(Cast, { source: value, dest: type })) as Value<T>;
}

/** Whether `from` states every size, stride and offset that `to` does. */
export function isAtLeastAsStatic(from: MemRefType, to: MemRefType): boolean {
  const layouts = allDefined([stridesAndOffset(from), stridesAndOffset(to)]);
  if (!layouts || from.rank !== to.rank) return false;
  const [known, stated] = [from, to].map(({ shape }, i) => [...shape, ...layoutNumbers(layouts[i])]);
  return stated.every((number, i) => number === DYNAMIC || known[i] !== DYNAMIC);
}

/** The source of the cast that gives `value`, if that cast only forgets static information. */
export function sourceOfErasingCast(value: Value): Value<MemRefType> | undefined {
  const source = producer(value, Cast)?.source;
  return source?.is(rankedMemRef) && value.is(rankedMemRef) && isAtLeastAsStatic(source.type, value.type)
    ? source
    : undefined;
}

/** The cast goes with its last use: left until the next sweep, it would change the order of the constants after it. */
export function bypassCast(use: Use, source: Value): void {
  const cast = use.value;
  use.set(source);
  if (!cast.isUsed) cast.definingOp?.erase();
}

const isStoredElement = ({ owner, value }: Use): boolean =>
  owner.uses.some((other) => other.value.type instanceof ShapedType && other.value.type.element === value.type);

/**
 * op(cast(m)) -> op(m), for a ranked m.
 * It changes one operand at a time. `accepts` can refuse a source with which the op would not be valid.
 */
export function foldCastOperands(
  name: string,
  roots: Rule["roots"],
  accepts: (use: Use, source: Value<MemRefType>) => boolean = () => true,
): Rule {
  return ruleForAny(name, roots, {
    match(op) {
      for (const use of op.uses) {
        const source = producer(use.value, Cast)?.source;
        if (source?.is(rankedMemRef) && !isStoredElement(use) && accepts(use, source)) return { use, source };
      }
      return undefined;
    },
    rewrite: ({ use, source }) => bypassCast(use, source),
  });
}

export const AssumeAlignment = defineOp("memref.assume_alignment", {
  summary: "The same buffer, promised to be aligned",
  operands: { memref: rankedMemRef },
  attributes: { alignment: confined(i32Attr, "whose value is positive", (alignment) => alignment > 0) },
  results: { result: rankedMemRef },
  traits: ["pure", "sameOperandsAndResultType"],
  format: "$memref `,` $alignment attr-dict `:` type($memref)",
  resultNames: "assume_align",
  verify: ({ alignment }) => (alignment & (alignment - 1)) !== 0 && "alignment must be power of 2",
  speculatable: never,
  fold: ({ memref, alignment }): Value<MemRefType> | false =>
    producer(memref, AssumeAlignment)?.alignment === alignment && memref,
  resultShapes:
    ({ memref }) =>
    (b) => [sizesOf(b, memref)],
  evaluate: ({ memref }) => memref,
});

export const DistinctObjects = defineOp("memref.distinct_objects", {
  summary: "The same buffers, promised not to overlap",
  operands: { operands: variadic(rankedMemRef) },
  results: { results: variadic(rankedMemRef) },
  traits: ["pure"],
  format: "$operands attr-dict `:` type($operands)",
  inferResults: ({ operands }) => typesOf(operands),
  verify({ operands, results }) {
    if (!sameItems(typesOf(operands), typesOf(results))) return "operand types and result types must match";
    return operands.length === 0 && "expected at least one operand";
  },
  speculatable: never,
  evaluate: ({ operands }) => operands,
});
