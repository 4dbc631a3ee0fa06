import { foldedApply } from "../../../dialects/affine/ops.ts";
import { MaterializeInDestination } from "../../../dialects/bufferization/ops.ts";
import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  type Attribute,
  allDefined,
  type Builder,
  type Context,
  DYNAMIC,
  flattenAffineExpr,
  type Operation,
  producer,
  rankedTensor,
  required,
  sameItems,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { acceptsTypes, withOperands } from "../../../dialects/linalg/retype.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import { leadingSlice } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { ValueBounds } from "../../analysis/value-bounds.ts";
import type { Plan } from "../plan.ts";
import { buildElement, isElementOf, zeroOf } from "./constants.ts";
import { inlineBodyUpTo, isHarmlessToExtend } from "./extra-iterations.ts";

export const COPY_BACK_OPS = ["bufferization.materialize_in_destination", "linalg.copy", "none"] as const;

export interface PadOptions {
  /** The loops that get a static extent: the least that is sure to be enough. */
  readonly loops: readonly number[];
  /** For each of `loops`, what its extent is to be a multiple of. */
  readonly multiples?: readonly number[];
  /** For each operand, what it is padded with. Zero, unless given. */
  readonly values?: readonly Attribute[];
  /** For each operand, whether it is copied even if it needs no padding. */
  readonly nofold?: readonly boolean[];
  /** The op that puts each result into the unpadded init. The first of `COPY_BACK_OPS`, unless given. */
  readonly copyBack?: (typeof COPY_BACK_OPS)[number];
  /** Leaves a dynamic extent dynamic, and only rounds it up to its multiple. */
  readonly keepsDynamicSizes?: boolean;
}

export interface Padded {
  readonly op: Operation;
  readonly pads: readonly Operation[];
  readonly copies: readonly Operation[];
}

/** The greatest size that a dimension may have, if there is one. */
function sizeBound(source: Value, dim: number): number | undefined {
  const bounds = new ValueBounds();
  const { max } = bounds.constantBounds(bounds.sizeOf(source, dim));
  return max === undefined ? undefined : Number(max);
}

/** The extent of each loop once it is padded. */
function paddedRanges(nest: linalg.Structured, options: PadOptions): number[] | undefined {
  const operands = linalg.operandsOf(nest);
  const sources = linalg.loopSources(nest.indexingMaps);
  const padded = linalg.staticLoopRanges(nest).map((extent, loop) => {
    if (!options.loops.includes(loop) || (extent === DYNAMIC && options.keepsDynamicSizes)) return extent;
    const bounds = sources[loop].flatMap(({ operand, dim }) => sizeBound(operands[operand], dim) ?? []);
    const multiple = multipleOf(options, loop);
    const bound = extent === DYNAMIC ? Math.max(0, Math.min(...bounds)) : extent;
    return Number.isSafeInteger(bound) ? Math.ceil(bound / multiple) * multiple : undefined;
  });
  return allDefined(padded);
}

/** The size of a dimension that `expr` indexes in loops of these extents. A window also keeps what it does not reach. */
function paddedSize(source: Value, dim: number, expr: AffineExpr, ranges: readonly number[]): number | undefined {
  if (expr instanceof AffineDim) return ranges[expr.position];
  const terms = flattenAffineExpr(expr);
  const reach = expr.evaluate(ranges.map((extent) => (extent === DYNAMIC ? undefined : BigInt(extent - 1))));
  const bound = sizeBound(source, dim);
  const isRising = terms && [...terms].every(([term, factor]) => term instanceof AffineDim && factor > 0n);
  return isRising && reach !== undefined && bound !== undefined ? Math.max(Number(reach) + 1, bound) : undefined;
}

function paddedShapes(
  nest: linalg.Structured,
  loops: readonly number[],
  ranges: readonly number[],
): number[][] | undefined {
  const shapes = linalg.operandsOf(nest).map((operand, i) => {
    const sizes = nest.indexingMaps[i].results.map((expr, dim) =>
      loops.some((loop) => expr.mentions(AffineDim.get(loop)))
        ? paddedSize(operand, dim, expr, ranges)
        : linalg.shapeOf(operand)[dim],
    );
    return allDefined(sizes);
  });
  return allDefined(shapes);
}

const multipleOf = ({ loops, multiples }: PadOptions, loop: number): number => multiples?.[loops.indexOf(loop)] ?? 1;

/** What an operand is padded to: a static size, or else the next multiple of some number. */
interface Target {
  readonly shape: readonly number[];
  readonly multiples: readonly number[];
}

function missingAlong(b: Builder, source: tensor.Ranked, dim: number, { shape, multiples }: Target): Mixed {
  const size = (): Mixed => tensor.sizeOf(b, source, dim);
  if (shape[dim] !== DYNAMIC)
    return foldedApply(b, AffineMap.get(1, 0, [AffineDim.get(0).mul(-1).add(shape[dim])]), [size()]);
  const multiple = multiples[dim];
  return multiple === 1
    ? 0
    : foldedApply(b, (own, old) => own.ceilDiv(multiple).mul(multiple).sub(old), [size(), size()]);
}

function padTo(b: Builder, source: tensor.Ranked, target: Target, value: Value, nofold: boolean): tensor.Ranked {
  const { shape } = target;
  const high = shape.map((_, dim) => missingAlong(b, source, dim, target));
  const padded = tensor.pad(b, source, { low: shape.map(() => 0), high }, value, source.type.withShape(shape));
  tensor.Pad.update(required(padded.definingOp, "pad"), { nofold });
  return padded;
}

function copyBack(b: Builder, source: tensor.Ranked, dest: tensor.Ranked, how: PadOptions["copyBack"]): Value {
  if (how === "none") return source;
  if (how === "linalg.copy") return b.create(linalg.Copy, { inputs: [source], outputs: [dest] })[0];
  return b.createOp(MaterializeInDestination, { source, dest, result: dest.type }).op.result;
}

function optionProblem(nest: linalg.Structured, { loops, multiples = [] }: PadOptions): string | undefined {
  if (nest.op.resultCount === 0) return "expected operation on tensors";
  const wrong = loops.find((loop) => !nest.iteratorTypes[loop]);
  if (wrong !== undefined) return `the op has no loop ${wrong}`;
  return multiples.some((multiple) => multiple <= 0) ? "a multiple is not positive" : undefined;
}

/** op(t) -> extract_slice(op(pad(t))). The op becomes a generic if the iterations that this adds have to be skipped. */
export function planPad(context: Context, nest: linalg.Structured, options: PadOptions): Plan<Padded> {
  const problem = optionProblem(nest, options);
  if (problem) return problem;
  const operands = linalg.operandsOf(nest);
  const values = operands.map((operand, i) => options.values?.[i] ?? zeroOf(linalg.scalarTypeOf(operand)));
  const unfit = operands.findIndex((operand, i) => !isElementOf(values[i], linalg.scalarTypeOf(operand)));
  if (unfit >= 0)
    return `expects a padding value of type '${linalg.scalarTypeOf(operands[unfit])}', got ${values[unfit]}`;
  const ranges = paddedRanges(nest, options);
  const loops = options.loops.filter((loop) => ranges?.[loop] !== DYNAMIC || multipleOf(options, loop) > 1);
  const shapes = ranges && paddedShapes(nest, loops, ranges);
  if (!shapes) return "failed to pad op: a size has no static bound";
  const before = linalg.staticLoopRanges(nest);
  const grown = loops.filter((loop) => ranges[loop] !== before[loop] || ranges[loop] === DYNAMIC);
  const guarded = grown.filter((loop) => !isHarmlessToExtend(nest, loop, values));
  const types = operands.map((each, i) => (linalg.isTensor(each) ? each.type.withShape(shapes[i]) : each.type));
  const staysNamed = guarded.length === 0 && acceptsTypes(nest.op, types);

  return (b) => {
    const padded = operands.map((operand, i) => {
      const nofold = options.nofold?.[i] ?? false;
      const multiples = nest.indexingMaps[i].results.map((expr) =>
        expr instanceof AffineDim && grown.includes(expr.position) ? multipleOf(options, expr.position) : 1,
      );
      const isReady = sameItems(linalg.shapeOf(operand), shapes[i]) && multiples.every((multiple) => multiple === 1);
      if (!linalg.isTensor(operand) || (isReady && !nofold)) return operand;
      return padTo(
        b,
        operand,
        { shape: shapes[i], multiples },
        buildElement(context, b, values[i], operand.type.element),
        nofold,
      );
    });
    const inits = nest.inits.map((init) => init.as(rankedTensor));
    const sizes = inits.map((init) => tensor.sizesOf(b, init));
    const extents = guarded.length > 0 ? linalg.loopRanges(b, nest) : [];
    const ends = guarded.map((loop) => ({ loop, end: extents[loop] }));
    const parts = { ...nest, inputs: padded.slice(0, nest.inputs.length), inits: padded.slice(nest.inputs.length) };
    const op = staysNamed
      ? b.insert(withOperands(nest.op, padded, nest.op.regions))
      : linalg.genericOp(b, parts, (inner, args) => inlineBodyUpTo(inner, nest, args, linalg.sameLoops, ends));
    const trimmed = op.results.map((result, i) => {
      const part = leadingSlice(sizes[i]);
      return tensor.extractSlice(b, result.as(rankedTensor), part);
    });
    const results = trimmed.map((result, i) => copyBack(b, result, inits[i], options.copyBack));
    nest.op.replaceWith(results);
    return {
      op,
      pads: padded.flatMap((operand) => producer(operand, tensor.Pad)?.op ?? []),
      copies: options.copyBack === "none" ? [] : results.flatMap(({ definingOp }) => definingOp ?? []),
    };
  };
}
