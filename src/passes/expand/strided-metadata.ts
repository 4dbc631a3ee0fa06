import { indexValue } from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  anyMemRef,
  type Builder,
  DYNAMIC,
  definePass,
  type MemRefType,
  type OpDef,
  producer,
  type Rule,
  range,
  rule,
  type Slots,
  type Value,
  type View,
  type ViewOf,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { joinMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { sliceFields, sliceOf } from "../../dialects/shared/slices.ts";
import { applyPatterns } from "../patterns.ts";
import { type Metadata, metadataOf, ofCollapse, ofExpansion, ofSubView, productOf } from "./view-layouts.ts";

type Extraction = ViewOf<typeof memref.ExtractStridedMetadata>;

const mnemonicOf = ({ name }: AnyOpDef): string => name.replace("memref.", "").replaceAll("_", "-");

/** The numbers that `type` states, and the others from `metadata`. */
function reinterpreted(b: Builder, { base, offset, sizes, strides }: Metadata, type: MemRefType): Value<MemRefType> {
  const layout = memref.layoutOf(type);
  const stated = (given: readonly Mixed[], numbers: readonly number[]): Mixed[] =>
    given.map((each, i) => (numbers[i] === DYNAMIC ? each : numbers[i]));
  const slice = {
    offsets: stated([offset], [layout.offset]),
    sizes: stated(sizes, type.shape),
    strides: stated(strides, layout.strides),
  };
  return b.create(memref.ReinterpretCast, { source: base, ...sliceFields(slice), result: type });
}

/** extract_strided_metadata(def(...)) -> what `describe` says */
function metadataRule<S extends Slots>(
  def: OpDef<S>,
  describe: (b: Builder, source: View<S>, extraction: Extraction) => Metadata,
  applies = (_: View<S>): boolean => true,
): Rule {
  return rule(`metadata-of-${mnemonicOf(def)}`, memref.ExtractStridedMetadata, {
    match({ source }) {
      const view = producer(source, def);
      return view && applies(view) && view;
    },
    build(view, b, extraction) {
      const { base, offset, sizes, strides } = describe(b, view, extraction);
      return [base, ...[offset, ...sizes, ...strides].map((each) => indexValue(b, each))];
    },
  });
}

/** view(m) -> reinterpret_cast(the base of m), and the same numbers for its metadata */
function viewRules<S extends Slots>(def: OpDef<S>, describe: (b: Builder, view: View<S>) => Metadata): Rule[] {
  const expansion = rule(`expand-${mnemonicOf(def)}`, def, {
    match: ({ op: { result } }) => result.is(memref.stridedMemRef) && result.type,
    rewrite: (type, b, view) => view.op.replaceWith([reinterpreted(b, describe(b, view), type)]),
  });
  return [expansion, metadataRule(def, describe)];
}

/** A whole buffer starts at its base, and is contiguous. */
function ofWhole(b: Builder, { source, base_buffer }: Extraction, dynamicSizes: readonly Mixed[]): Metadata {
  const sizes = joinMixed(source.type.shape, dynamicSizes) as Mixed[];
  const strides = range(sizes.length)
    .map((count) => productOf(b, sizes.slice(sizes.length - count)))
    .reverse();
  const whole = { base: source, offset: 0, sizes, strides };
  if (source.type === base_buffer.type) return whole;
  return { ...whole, base: reinterpreted(b, { ...whole, sizes: [], strides: [] }, base_buffer.type) };
}

const ofAllocation = (def: typeof memref.Alloc): Rule =>
  metadataRule(
    def,
    (b, { dynamicSizes }, extraction) => ofWhole(b, extraction, dynamicSizes),
    (view) => memref.hasIdentityLayout(view.memref.type),
  );

const hasStridedSource = ({ op }: Pick<Extraction, "op">): boolean => op.operand(0).is(memref.stridedMemRef);
const ofSource = (b: Builder, { op }: Pick<Extraction, "op">): Metadata =>
  metadataOf(b, op.operand(0).as(memref.stridedMemRef));

/** `memref.view` is not among them, since it moves the pointer. */
const KEEP_THE_POINTER: readonly AnyOpDef[] = [
  memref.AssumeAlignment,
  memref.Cast,
  memref.CollapseShape,
  memref.ExpandShape,
  memref.ExtractStridedMetadata,
  memref.ReinterpretCast,
  memref.Reshape,
  memref.SubView,
];

/** extract_aligned_pointer_as_index(view(m)) -> extract_aligned_pointer_as_index(m) */
const pointerOfView = rule("pointer-of-view", memref.ExtractAlignedPointerAsIndex, {
  match: ({ source: { definingOp: view } }) => view && KEEP_THE_POINTER.includes(view.def) && view.operand(0),
  rewrite: (source, _, { op }) => memref.ExtractAlignedPointerAsIndex.update(op, { source: source.as(anyMemRef) }),
});

export const stridedMetadataRules: readonly Rule[] = [
  ...viewRules(memref.SubView, ofSubView),
  ...viewRules(memref.ExpandShape, ofExpansion),
  ...viewRules(memref.CollapseShape, ofCollapse),
  ofAllocation(memref.Alloc),
  ofAllocation(memref.Alloca),
  metadataRule(
    memref.GetGlobal,
    (b, _, extraction) => ofWhole(b, extraction, []),
    ({ result }) => memref.hasIdentityLayout(result.type),
  ),
  metadataRule(
    memref.ReinterpretCast,
    (b, view) => {
      const { offsets, sizes, strides } = sliceOf(view);
      return { base: ofSource(b, view).base, offset: offsets[0], sizes, strides };
    },
    hasStridedSource,
  ),
  metadataRule(
    memref.MemorySpaceCast,
    (b, view, { base_buffer }) => {
      const source = ofSource(b, view);
      const cast = b.createOp(memref.MemorySpaceCast, { source: source.base, dest: base_buffer.type });
      return { ...source, base: cast.dest.as(memref.stridedMemRef) };
    },
    hasStridedSource,
  ),
  metadataRule(memref.AssumeAlignment, ofSource),
  metadataRule(memref.ExtractStridedMetadata, (_, { base_buffer }) => ({
    base: base_buffer,
    offset: 0,
    sizes: [],
    strides: [],
  })),
  pointerOfView,
];

export const expandStridedMetadata = definePass({
  name: "expand-strided-metadata",
  summary: "Replaces views of buffers by reinterpret_cast, with their offsets, sizes and strides worked out",
  requires: ["affine", "arith", "memref"],
  run(root, rewriter) {
    applyPatterns(rewriter, root, stridedMetadataRules);
  },
});
