import * as affine from "../../../dialects/affine/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { constantOfMixed, joinMixed, type Mixed, mixedList } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { canonicalRulesFor } from "../../canonicalize.ts";
import { tileAndFuse } from "../../tiling/fuse.ts";
import { fuseInto } from "../../tiling/fuse-into.ts";
import { tileableOf } from "../../tiling/ops/all.ts";
import { type ReductionOptions, tileReduction } from "../../tiling/reductions.ts";
import { type Tiled, tile } from "../../tiling/tile.ts";
import {
  ArrayAttr,
  absentMeans,
  DenseArrayAttr,
  type Directive,
  DYNAMIC,
  defaulted,
  defineOp,
  definePatterns,
  definite,
  denseArrayKind,
  firstOperand,
  i1,
  i64,
  i64ArrayAttr,
  integerListAttr,
  noteAt,
  type Operation,
  type OpPrinter,
  type Outcome,
  opHandle,
  optional,
  optionalAttr,
  param,
  paramOrOpHandle,
  rawKind,
  type Script,
  scalableList,
  silenceable,
  sizeIn,
  sizesOf,
  unitAttr,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";

const SIGNATURE = "attr-dict `:` functional-type(operands, results)";
const numbers = absentMeans(i64ArrayAttr, []);
const mapping = optionalAttr(rawKind(ArrayAttr, "Device Mapping array attribute"));
const countNonZero = (sizes: readonly number[]): number => sizes.filter((size) => size !== 0).length;

function verifyDynamicCount(statics: readonly number[], dynamics: readonly Value[]): Verdict {
  const expected = statics.filter((size) => size === DYNAMIC).length;
  return expected !== dynamics.length && `expected ${expected} dynamic sizes, but has ${dynamics.length}`;
}

function requireTileable(step: Operation, target: Operation, sizeCount: number): void {
  const loopCount = tileableOf(target)?.shape.length;
  const note = noteAt(target, "target op");
  if (loopCount === undefined) throw silenceable(step, "only ops implementing TilingInterface are supported", note);
  if (sizeCount > loopCount)
    throw silenceable(step, `too many tiles provided, expected at most ${loopCount} found ${sizeCount}`, note);
}

/** The tile, and each loop. A size that turns out to be zero makes no loop, so the last handles may be empty. */
const tileAndLoops = (tiled: Tiled | undefined): Outcome => tiled && [tiled.op, ...tiled.loops];

/** The size that `handle` gives to the target at a position among `count`. */
function sizeForTarget(step: Operation, handle: Value, position: number, count: number, script: Script): Mixed {
  const items = script.payload(handle);
  if (items.length === count) return sizeIn(step, items[position]);
  const what = param.test(handle.type) ? "parameter values" : "dynamic size-producing operations";
  throw silenceable(
    step,
    `expected as many ${what} (${items.length}) as target ops (${count})`,
    noteAt(handle, "for this handle"),
  );
}

export const TileUsingFor = defineOp("transform.structured.tile_using_for", {
  summary: "Replaces each op by a nest of `scf.for` over its tiles",
  operands: { target: opHandle, dynamic_sizes: variadic(paramOrOpHandle) },
  attributes: { static_sizes: numbers, interchange: numbers, scalable_sizes: absentMeans(denseArrayKind(i1), []) },
  results: { tiled_linalg_op: opHandle, loops: variadic(opHandle) },
  format: `$target \`tile_sizes\` custom<Sizes>($dynamic_sizes, $static_sizes, $scalable_sizes)
    (\`interchange\` \`=\` $interchange^)? ${SIGNATURE}`,
  directives: { Sizes: scalableList },
  verify({ static_sizes: sizes, scalable_sizes: scalable, dynamic_sizes, loops }) {
    if (sizes.length !== scalable.length)
      return `expected same number of sizes (${sizes.length}) and scalable sizes (${scalable.length})`;
    if (loops.length !== countNonZero(sizes))
      return `expected number of loops to tile (${countNonZero(sizes)}) to match number of \`loops\` results (${loops.length})`;
    return verifyDynamicCount(sizes, dynamic_sizes);
  },
  consumes: firstOperand,
  applyOnce(step, script) {
    const { op, interchange } = step;
    const targets = script.ops(step.target);
    const scalable = step.scalable_sizes.map(Boolean);
    const sizes = targets.map((target, position) => {
      requireTileable(op, target, step.static_sizes.length);
      return joinMixed(step.static_sizes, step.dynamic_sizes).map((size) =>
        typeof size === "number" ? size : sizeForTarget(op, size, position, targets.length, script),
      );
    });
    const tiled = targets.flatMap(
      (target, i) => tile(script.rewriter, target, { sizes: sizes[i], scalable, interchange }) ?? [],
    );
    return [
      tiled.map((each) => each.op),
      ...step.loops.map((_, depth) => tiled.flatMap(({ loops }) => loops[depth] ?? [])),
    ];
  },
});

/** `[%h, 4]`, or `*(%all)` for one handle that stands for the whole list. */
const packedOrList: Directive = {
  parse(p): ReturnType<Directive["parse"]> {
    if (!p.eat("*")) return [[], ...mixedList.parse(p)];
    p.expect("(");
    const packed = p.operand();
    p.expect(")");
    return [[packed], [], DenseArrayAttr.ofIntegers(i64, [])];
  },
  print(p: OpPrinter, [packed]: readonly Value[], dynamics: readonly Value[], statics: DenseArrayAttr): void {
    if (packed) p.print`*(${packed})`;
    else mixedList.print(p, dynamics, statics);
  },
};

export const TileUsingForall = defineOp("transform.structured.tile_using_forall", {
  summary: "Replaces each op by an `scf.forall` over its tiles, of a given size or number",
  operands: {
    target: opHandle,
    num_threads: variadic(paramOrOpHandle),
    tile_sizes: variadic(paramOrOpHandle),
    packed_num_threads: optional(paramOrOpHandle),
    packed_tile_sizes: optional(paramOrOpHandle),
  },
  attributes: { static_num_threads: numbers, static_tile_sizes: numbers, mapping },
  results: { tiled_op: opHandle, forall_op: opHandle },
  format: `$target oilist(\`num_threads\` custom<Sizes>($packed_num_threads, $num_threads, $static_num_threads)
    | \`tile_sizes\` custom<Sizes>($packed_tile_sizes, $tile_sizes, $static_tile_sizes))
    (\`(\` \`mapping\` \`=\` $mapping^ \`)\`)? ${SIGNATURE}`,
  directives: { Sizes: packedOrList },
  verify(step) {
    const { static_num_threads: threads, static_tile_sizes: sizes, packed_num_threads, packed_tile_sizes } = step;
    if (threads.length > 0 && packed_num_threads) return "num_threads and packed_num_threads are mutually exclusive";
    if (sizes.length > 0 && packed_tile_sizes) return "tile_sizes and packed_tile_sizes are mutually exclusive";
    if (threads.length + sizes.length === 0 && !packed_num_threads && !packed_tile_sizes)
      return "either (packed_)num_threads or (packed_)tile_sizes must be specified";
    return verifyDynamicCount(threads, step.num_threads) || verifyDynamicCount(sizes, step.tile_sizes);
  },
  consumes: firstOperand,
  applyToEach(target, step, script) {
    const { op } = step;
    const listed = (packed: Value | undefined, statics: readonly number[], handles: readonly Value[]): Mixed[] =>
      packed ? script.payload(packed).map((item) => sizeIn(op, item)) : sizesOf(op, statics, handles, script);
    const threads = listed(step.packed_num_threads, step.static_num_threads, step.num_threads);
    const sizes = listed(step.packed_tile_sizes, step.static_tile_sizes, step.tile_sizes);
    requireTileable(op, target, 0);
    const amounts = threads.length > 0 ? { threads } : { sizes };
    return tileAndLoops(tile(script.rewriter, target, { ...amounts, forall: true, mapping: step.mapping }));
  },
});

const integers = defaulted(integerListAttr, []);
const REDUCTION_DIMS = "$target (`reduction_dims` `=` $reduction_dims^)? `by`";
const reductionResults = { fill_op: variadic(opHandle), split_op: opHandle, combining_op: opHandle };

function applyReductionTiling(step: Operation, target: Operation, script: Script, options: ReductionOptions): Outcome {
  // Each result of the target has a fill and a merge, and the handles are given out in order, whatever their names.
  const expected = 2 * target.resultCount + 2;
  if (target.resultCount > 0 && step.resultCount !== expected)
    throw definite(
      step,
      `application of ${step.name} expected to produce ${step.resultCount} results (actually produced ${expected}).`,
    );
  const reductions = options.reductions?.length ? options.reductions : undefined;
  const tiled = tileReduction(script.rewriter, target, { ...options, reductions });
  return tiled && [...tiled.fills, tiled.op, ...tiled.merges, tiled.loops[0]];
}

export const TileReductionUsingFor = defineOp("transform.structured.tile_reduction_using_for", {
  summary: "Tiles the reductions of each op into a loop of parallel tiles, and one reduction after it",
  operands: { target: opHandle },
  attributes: { reduction_dims: integers, tile_sizes: integers },
  results: { ...reductionResults, for_op: opHandle },
  format: `${REDUCTION_DIMS} \`tile_sizes\` \`=\` $tile_sizes ${SIGNATURE}`,
  consumes: firstOperand,
  applyToEach: (target, { op, tile_sizes, reduction_dims }, script) =>
    applyReductionTiling(op, target, script, { sizes: tile_sizes, reductions: reduction_dims }),
});

export const TileReductionUsingForall = defineOp("transform.structured.tile_reduction_using_forall", {
  summary: "Tiles the reductions of each op into an `scf.forall` of partial results, and one reduction after it",
  operands: { target: opHandle },
  attributes: { reduction_dims: integers, num_threads: numbers, tile_sizes: numbers, mapping },
  results: { ...reductionResults, forall_op: opHandle },
  format: `${REDUCTION_DIMS} (\`num_threads\` \`=\` $num_threads^)? (\`tile_sizes\` \`=\` $tile_sizes^)?
    (\`mapping\` \`=\` $mapping^)? ${SIGNATURE}`,
  consumes: firstOperand,
  applyToEach(target, step, script) {
    const amounts = step.num_threads.length > 0 ? { threads: step.num_threads } : { sizes: step.tile_sizes };
    const options = { ...amounts, forall: true, mapping: step.mapping, reductions: step.reduction_dims };
    return applyReductionTiling(step.op, target, script, options);
  },
});

export const Fuse = defineOp("transform.structured.fuse", {
  summary: "Tiles each op, and computes its producers tile by tile inside the new loops",
  operands: { target: opHandle, tile_sizes: variadic(paramOrOpHandle), tile_interchange: variadic(paramOrOpHandle) },
  attributes: {
    static_tile_sizes: numbers,
    static_tile_interchange: numbers,
    apply_cleanup: unitAttr,
    use_forall: unitAttr,
  },
  results: { transformed: opHandle, loops: variadic(opHandle) },
  format: `$target oilist(\`tile_sizes\` custom<Mixed>($tile_sizes, $static_tile_sizes)
    | \`interchange\` custom<Mixed>($tile_interchange, $static_tile_interchange)) ${SIGNATURE}`,
  directives: { Mixed: mixedList },
  verify(step) {
    const { static_tile_sizes: sizes, static_tile_interchange: order } = step;
    if (order.length > sizes.length)
      return `interchange length exceeds iteration space dimensions (${sizes.length}), found ${order.length}`;
    const known = order.filter((loop) => loop !== DYNAMIC);
    const stray = known.find((loop) => loop < 0 || loop >= sizes.length);
    if (stray !== undefined) return `expects interchange values to be in range [0, ${sizes.length}), found: ${stray}`;
    const repeated = known.find((loop, i) => known.indexOf(loop) < i);
    if (repeated !== undefined) return `found duplicate interchange value: ${repeated}`;
    const loopCount = step.use_forall ? 1 : countNonZero(sizes);
    if (step.loops.length !== loopCount) return `expects ${loopCount} loop results`;
    return verifyDynamicCount(sizes, step.tile_sizes) || verifyDynamicCount(order, step.tile_interchange);
  },
  consumes: firstOperand,
  applyToEach(target, step, script) {
    const { op } = step;
    const sizes = sizesOf(op, step.static_tile_sizes, step.tile_sizes, script);
    const order = sizesOf(op, step.static_tile_interchange, step.tile_interchange, script);
    const interchange = order.map((loop) => constantOfMixed(loop) ?? -1);
    requireTileable(op, target, 0);
    const options = { sizes, interchange, forall: step.use_forall, cleanup: step.apply_cleanup };
    return tileAndLoops(tileAndFuse(script.rewriter, target, options));
  },
});

export const FuseIntoContainingOp = defineOp("transform.structured.fuse_into_containing_op", {
  summary: "Computes inside one op, which is usually a loop, the parts that it uses of some producers",
  operands: { producer_op: opHandle, containing_op: opHandle },
  results: { fused_op: opHandle, new_containing_op: opHandle },
  format: `$producer_op \`into\` $containing_op ${SIGNATURE}`,
  consumes: firstOperand,
  allowsRepeatedTargets: true,
  applyOnce({ op, producer_op, containing_op }, script) {
    const containers = script.ops(containing_op);
    if (containers.length !== 1)
      throw definite(op, `requires exactly one containing_op handle (got ${containers.length})`);
    const { ops, container } = fuseInto(script.rewriter, script.ops(producer_op), containers[0]);
    if (container !== containers[0]) script.follow(containers[0], container);
    return [ops, container];
  },
});

const TIDIED_AFTER_TILING = [
  [affine.Apply, affine.For, affine.Max, affine.Min],
  [memref.SubView, memref.View],
  [scf.For, scf.Parallel],
  [tensor.Cast, tensor.Empty, tensor.ExtractSlice, tensor.InsertSlice, tensor.Pad],
].flat();

export const TilingCanonicalization = definePatterns(
  "linalg.tiling_canonicalization",
  "The rules of `canonicalize` for linalg, and for the ops that tiling creates",
  (context) => [
    ...canonicalRulesFor(context, TIDIED_AFTER_TILING),
    ...(context.dialects.find(({ name }) => name === "linalg")?.rules ?? []),
  ],
);
