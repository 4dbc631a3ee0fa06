import {
  anyInteger,
  anyOf,
  anyTensor,
  asScalar,
  bool,
  defineOp,
  forEachIndex,
  type Indices,
  index,
  type MemRefData,
  NoSemantics,
  type OpDef,
  optional,
  poison,
  RankedType,
  rankedMemRef,
  rankedTensor,
  reads,
  type Scalar,
  ShapedData,
  type ShapedType,
  type TypeConstraint,
  UndefinedBehavior,
  type Value,
  type VectorType,
  type Verdict,
  variadic,
  vectorOf,
  writes,
} from "../kit.ts";
import { alignmentAttr as alignment } from "../memref/allocation-ops.ts";
import { accessing, checkIndexCount, laneIndices } from "./access.ts";
import { enabledLanes, laneTest, maskTypeOf } from "./maskable.ts";
import { fixedVectorOf, maskWithDims, sameShape, type Vector, vectorWithDims, withDims } from "./shapes.ts";

type Role = "result" | "valueToStore";

function checkBase(base: Value<ShapedType>, indices: readonly Value[], vector: Vector, role: Role): Verdict {
  if (!(base.type instanceof RankedType)) return "requires base to be a memref or ranked tensor type";
  if (base.type.element !== vector.type.element) return `base and ${role} element type should match`;
  return checkIndexCount(base.type, indices);
}

const checkPassThru = (passThru: Value, result: Value): Verdict =>
  passThru.type !== result.type && "expected pass_thru of same type as result type";

/** How the lanes that a mask leaves on lie in memory. */
interface Layout {
  readonly mask: TypeConstraint<VectorType>;
  /** What of the mask must match the vector, in the diagnostic's words. */
  readonly extent: "shape" | "dim";
  /** Whether the lanes of a row follow each other without gaps. */
  readonly isPacked: boolean;
}

const IN_PLACE: Layout = { mask: maskWithDims, extent: "shape", isPacked: false };
const PACKED: Layout = { mask: withDims(fixedVectorOf(bool)), extent: "dim", isPacked: true };

const checkMask = (vector: Vector, mask: Vector, role: Role, extent: string): Verdict =>
  !sameShape(vector.type, mask.type) && `expected ${role} ${extent} to match mask ${extent}`;

/** Where each lane lies, or nothing for one that is off. */
function placesOf(
  base: MemRefData,
  origin: readonly bigint[],
  mask: ShapedData,
  { isPacked }: Layout,
): (Indices | undefined)[] {
  const [isOn, last] = [laneTest(mask), mask.shape.length - 1];
  const places: (Indices | undefined)[] = [];
  let taken = 0;
  forEachIndex(mask.shape, (at, i) => {
    if (at[last] === 0) taken = 0;
    places.push(isOn(i) ? laneIndices(base, origin, isPacked ? [...at.slice(0, last), taken++] : at) : undefined);
  });
  return places;
}

const memory = { base: rankedMemRef, indices: variadic(index) };
const attributes = { alignment };
type None = Record<never, never>;
type Access<Operands, Results> = {
  operands: typeof memory & { mask: typeof maskWithDims } & Operands;
  attributes: typeof attributes;
  results: Results;
  regions: None;
  successors: None;
};
type Reading = Access<{ pass_thru: typeof vectorWithDims }, { result: typeof vectorWithDims }>;
type Writing = Access<{ valueToStore: typeof vectorWithDims }, None>;

function maskedRead(name: string, summary: string, layout: Layout): OpDef<Reading> {
  return defineOp(name, {
    summary,
    operands: { ...memory, mask: layout.mask, pass_thru: vectorWithDims },
    attributes,
    results: { result: vectorWithDims },
    format:
      "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)",
    effects: ({ base }) => [reads(base)],
    inferResults: ({ pass_thru }) => [pass_thru.type],
    verify: ({ base, indices, mask, pass_thru, result }) =>
      checkBase(base, indices, result, "result") ||
      checkMask(result, mask, "result", layout.extent) ||
      checkPassThru(pass_thru, result),
    evaluate: ({ base, indices, mask, pass_thru }) =>
      new ShapedData(
        mask.shape,
        placesOf(base, indices, mask, layout).map((at, i) => (at ? asScalar(base.load(at)) : pass_thru.elements[i])),
      ),
  });
}

function maskedWrite(name: string, summary: string, layout: Layout): OpDef<Writing> {
  return defineOp(name, {
    summary,
    operands: { ...memory, mask: layout.mask, valueToStore: vectorWithDims },
    attributes,
    format:
      "$base `[` $indices `]` `,` $mask `,` $valueToStore attr-dict `:` type($base) `,` type($mask) `,` type($valueToStore)",
    effects: ({ base }) => [writes(base)],
    verify: ({ base, indices, mask, valueToStore }) =>
      checkBase(base, indices, valueToStore, "valueToStore") ||
      checkMask(valueToStore, mask, "valueToStore", layout.extent),
    evaluate({ base, indices, mask, valueToStore }) {
      for (const [i, at] of placesOf(base, indices, mask, layout).entries())
        if (at) base.store(at, valueToStore.elements[i]);
      return undefined;
    },
  });
}

export const MaskedLoad = maskedRead("vector.maskedload", "Reads the lanes that a mask leaves on", IN_PLACE);
export const MaskedStore = maskedWrite("vector.maskedstore", "Writes the lanes that a mask leaves on", IN_PLACE);
export const ExpandLoad = maskedRead(
  "vector.expandload",
  "Reads consecutive elements into the lanes that a mask leaves on",
  PACKED,
);
export const CompressStore = maskedWrite(
  "vector.compressstore",
  "Writes the lanes that a mask leaves on to consecutive elements",
  PACKED,
);

const scattered = {
  base: anyOf([anyTensor, rankedMemRef], "Tensor or MemRef of any type values"),
  offsets: variadic(index),
  indices: withDims(vectorOf(anyOf([anyInteger, index]))),
  mask: maskWithDims,
};

function checkScattered(
  {
    base,
    offsets,
    indices,
    mask,
  }: { base: Value<ShapedType>; offsets: readonly Value[]; indices: Vector; mask: Vector },
  vector: Vector,
  role: Role,
): Verdict {
  return (
    checkBase(base, offsets, vector, role) ||
    (!sameShape(vector.type, indices.type) && `expected ${role} dim to match indices dim`) ||
    checkMask(vector, mask, role, "dim")
  );
}

/** The element that lies `distance` after `origin` in row-major order. */
function advanced(base: MemRefData, origin: readonly bigint[], distance: Scalar): Indices {
  if (distance === poison) throw new UndefinedBehavior("an index is poison");
  return origin.length === 0 && distance === 0n ? [] : laneIndices(base, origin, [Number(distance)]);
}

export const Gather = defineOp("vector.gather", {
  summary: "Reads each lane that a mask leaves on from its own distance past the offsets",
  operands: { ...scattered, pass_thru: vectorWithDims },
  attributes,
  results: { result: vectorWithDims },
  format:
    "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)",
  effects: ({ base }) => [reads(base)],
  inferResults: ({ pass_thru }) => [pass_thru.type],
  verify: (op) => checkScattered(op, op.result, "result") || checkPassThru(op.pass_thru, op.result),
  maskType: ({ indices }) => maskTypeOf(indices.type),
  evaluate({ base, offsets, indices, mask, pass_thru }, { op }, machine) {
    const [isOn, isEnabled] = [laneTest(mask), enabledLanes(op, machine)];
    return accessing(base, (source) =>
      ShapedData.generate(mask.shape, (_, i) =>
        isOn(i) && isEnabled(i)
          ? asScalar(source.load(advanced(source, offsets, indices.elements[i])))
          : pass_thru.elements[i],
      ),
    );
  },
});

export const Scatter = defineOp("vector.scatter", {
  summary: "Writes each lane that a mask leaves on to its own distance past the offsets",
  operands: { ...scattered, valueToStore: vectorWithDims },
  attributes,
  results: { result: optional(rankedTensor) },
  format:
    "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $valueToStore attr-dict `:` type($base) `,` type($indices) `,` type($mask) `,` type($valueToStore) (`->` type($result)^)?",
  effects: ({ base }) => [writes(base)],
  verify: (op) => checkScattered(op, op.valueToStore, "valueToStore"),
  evaluate({ base, offsets, indices, mask, valueToStore }, { base: { type }, result }) {
    if (result && result.type !== type) throw new NoSemantics("gives another type than its base has");
    const isOn = laneTest(mask);
    const updated = accessing(base, (target) => {
      forEachIndex(mask.shape, (_, i) => {
        if (isOn(i)) target.store(advanced(target, offsets, indices.elements[i]), valueToStore.elements[i]);
      });
      return result && target.snapshot();
    });
    return result && updated;
  },
});
