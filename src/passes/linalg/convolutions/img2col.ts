import {
  AffineDim,
  type AffineExpr,
  AffineMap,
  type Builder,
  invertPermutation,
  type Operation,
  product,
  range,
  rankedTensor,
  required,
  type Value,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { groupsOfLengths } from "../../../dialects/shared/reshapes.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import type { Plan } from "../plan.ts";

// A convolution is a product of its filter and a matrix that lists the elements under each position of the window.

export interface Img2Col {
  /** The op that lists the windows. */
  readonly columns: Operation;
  /** The op that gives the convolution's result. */
  readonly result: Operation;
}

/** A tensor with the element of `source` that `map` gives for each index. */
function gather(b: Builder, source: Value, map: AffineMap, shape: readonly number[]): tensor.Ranked {
  const init = tensor.empty(b, shape, linalg.scalarTypeOf(source));
  const parts = { inputs: [source], inits: [init], indexingMaps: [map, AffineMap.identity(shape.length)] };
  return linalg.generic(b, parts, (_, [element]) => element)[0];
}

/** The indices into a shape of `extents`, from a position among all its elements. */
function delinearize(position: AffineExpr, extents: readonly number[]): AffineExpr[] {
  let rest = position;
  return extents.map((_, dim) => {
    const stride = product(extents.slice(dim + 1));
    const index = rest.floorDiv(stride);
    rest = rest.mod(stride);
    return index;
  });
}

const loopsOf = (map: AffineMap): readonly number[] => required(map.projectedDims, "loops of an operand");

/** The loops of the product, in which the filter comes first if its features come before the positions. */
const [BATCH, ROW, COLUMN, DEPTH] = range(4);

function toProduct(b: Builder, nest: linalg.Structured): tensor.Ranked[] {
  const [image, filter, output] = linalg.operandsOf(nest).map((operand) => operand.as(rankedTensor));
  const [imageMap, filterMap, outputMap] = nest.indexingMaps;
  const ranges = linalg.staticLoopRanges(nest);
  const [batch, ...others] = loopsOf(outputMap);
  const positions = others.filter((loop) => !loopsOf(filterMap).includes(loop));
  const depth = loopsOf(filterMap).filter((loop) => !others.includes(loop));
  const isFilterFirst = others[0] !== positions[0];
  const isDepthFirst = loopsOf(filterMap)[0] === depth[0];
  const swappedIf = <T>(condition: boolean, pair: T[]): T[] => (condition ? pair.toReversed() : pair);

  const weights = tensor.collapseShape(b, filter, groupsOfLengths(swappedIf(isDepthFirst, [1, depth.length])));
  const outputGroups = groupsOfLengths([1, ...swappedIf(isFilterFirst, [positions.length, 1])]);
  const init = tensor.collapseShape(b, output, outputGroups);

  const groups = [[batch], ...swappedIf(isFilterFirst, [positions, depth])];
  const extents = groups.map((loops) => loops.map((loop) => ranges[loop]));
  const indices = extents.flatMap((each, dim) => delinearize(AffineDim.get(dim), each));
  const oldLoops = ranges.map((_, loop) => indices[groups.flat().indexOf(loop)]);
  const windows = AffineMap.get(
    3,
    0,
    imageMap.results.map((expr) => expr.substitute(oldLoops)),
  );
  const columns = gather(b, image, windows, extents.map(product));

  const columnLoops = isFilterFirst ? [BATCH, DEPTH, COLUMN] : [BATCH, ROW, DEPTH];
  const weightLoops = swappedIf(isDepthFirst, [isFilterFirst ? ROW : COLUMN, DEPTH]);
  const loops = [...swappedIf(isFilterFirst, [columnLoops, weightLoops]), [BATCH, ROW, COLUMN]];
  const indexingMaps = loops.map((each) => AffineMap.projection(4, each));
  const inputs = swappedIf(isFilterFirst, [columns, weights]);
  const parts = { inputs, inits: [init], indexingMaps, iteratorTypes: linalg.iteratorsWriting(indexingMaps[2]) };
  const [sums] = linalg.generic(b, parts, (inner, [first, second, total]) => {
    const [sum] = linalg.inlineBody(
      inner,
      nest,
      [...swappedIf(isFilterFirst, [first, second]), total],
      linalg.sameLoops,
    );
    // As mlir-opt writes them.
    const term = isFilterFirst ? sum.definingOp?.operands.at(1) : undefined;
    for (const op of [sum.definingOp, term?.definingOp])
      if (op?.has("commutative") && op.block === total.block) op.setOperands(op.operands.toReversed());
    return sum;
  });
  return [columns, tensor.expandShape(b, sums, outputGroups, output.type.shape, output.type)];
}

const CHANNELS_FIRST = [0, 3, 1, 2];

/** Each channel of each image is a product of its own. */
function toDepthwiseProducts(b: Builder, nest: linalg.Structured): tensor.Ranked[] {
  const [image, filter, output] = linalg.operandsOf(nest);
  const transposed = (source: Value, order: readonly number[]): tensor.Ranked => {
    const shape = order.map((dim) => linalg.shapeOf(source)[dim]);
    return gather(b, source, AffineMap.projection(order.length, invertPermutation(order)), shape);
  };
  const [batches, height, width, channels, ...window] = linalg.staticLoopRanges(nest);
  const planes = transposed(image, CHANNELS_FIRST);
  const kernels =
    batches === 1
      ? transposed(filter, [2, 0, 1])
      : gather(b, filter, AffineMap.projection(4, [2, 3, 1]), [batches, channels, ...window]);
  const init = transposed(output, CHANNELS_FIRST);
  const reads = nest.indexingMaps[0].compose(AffineMap.projection(6, [0, 2, 3, 1, 4, 5]));
  const windows = AffineMap.projection(4, CHANNELS_FIRST).compose(reads);
  const columns = gather(b, planes, windows, [batches, channels, height, width, ...window]);
  const inputs = [
    tensor.collapseShape(b, columns, groupsOfLengths([2, 2, 2])),
    tensor.collapseShape(b, kernels, groupsOfLengths([kernels.type.rank - 2, 2])),
  ];
  const groups = groupsOfLengths([2, 2]);
  const [sums] = b.create(linalg.BatchMatvec, { inputs, outputs: [tensor.collapseShape(b, init, groups)] });
  const result = transposed(tensor.expandShape(b, sums, groups, init.type.shape), invertPermutation(CHANNELS_FIRST));
  return [columns, tensor.castTo(b, result, output.as(rankedTensor).type)];
}

const BUILDERS = new Map<unknown, typeof toProduct>([
  [linalg.Conv2DNhwcHwcf, toProduct],
  [linalg.Conv2DNhwcFhwc, toProduct],
  [linalg.Conv2DNchwFchw, toProduct],
  [linalg.DepthwiseConv2DNhwcHwc, toDepthwiseProducts],
]);

/** conv_2d(image, filter) -> product(windows(image), filter) */
export function planImg2Col(nest: linalg.Structured): Plan<Img2Col> {
  const build = BUILDERS.get(nest.op.def);
  if (!build) return `'${nest.op.name}' has no form as a product`;
  const isFit = (operand: Value): boolean => linalg.isTensor(operand) && operand.type.shape.every((size) => size > 0);
  if (!linalg.operandsOf(nest).every(isFit)) return "expected tensors of static shapes that are not empty";
  return (b) => {
    const [columns, result] = build(b, nest).map(({ definingOp }) => required(definingOp, "new op"));
    nest.op.replaceWith(result.results);
    return { columns, result };
  };
}
