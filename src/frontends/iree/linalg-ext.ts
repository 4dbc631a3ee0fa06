import { BOOL, signed, unsigned } from "../../builder/element-types.ts";
import { lowering, type Site } from "../../builder/lowering.ts";
import { buildNest, type Indices } from "../../builder/nest.ts";
import { type Addressing, bySlices, scatter } from "../../builder/ops/gather.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { requireShape } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import * as ext from "../../dialects/iree_linalg_ext/ops.ts";
import {
  type Builder,
  i32,
  MemRefType,
  type Operation,
  type Region,
  type Rule,
  range,
  rankedTensor,
  rule,
  ruleForAny,
  TensorType,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import * as tm from "../../dialects/tm_tensor/ops.ts";
import { definedAs } from "./defined.ts";
import { mapped } from "./loops.ts";
import { recast } from "./views.ts";

const isOnTensors = ({ op }: { readonly op: Operation }): boolean =>
  !op.operands.some(({ type }) => type instanceof MemRefType);

/** A copy of `region` for an op of `tm_tensor`. */
const forTwin = (b: Builder, { body }: Region): Region =>
  b.region(typesOf(body.arguments), (inner, args) => inner.create(tm.Yield, { operands: inner.cloneBody(body, args) }));

/** scan -> tm_tensor.scan */
const lowerScan = rule("lower-iree-scan", ext.Scan, {
  match: () => true,
  build: (_, b, { input, output, accumulator, dimension, inclusive, region, results }) =>
    b.create(tm.Scan, {
      inputs: [input],
      outputs: [output, accumulator],
      dimension,
      inclusive,
      region: forTwin(b, region),
      results: typesOf(results),
    }),
});

/** sort -> tm_tensor.sort */
const lowerSort = rule("lower-iree-sort", ext.Sort, {
  match: isOnTensors,
  build(_, b, { inputs, outputs, dimension, region, results }) {
    const keys = results.map(({ type }, i) => recast(b, (inputs[i] ?? outputs[i]).as(rankedTensor), type));
    return b.create(tm.Sort, { outputs: keys, dimension, region: forTwin(b, region), results: typesOf(results) });
  },
});

/** topk -> tm_tensor.topk */
const lowerTopk = ruleForAny("lower-iree-topk", [ext.Topk, ext.TopkV2], {
  match: (op) => isOnTensors({ op }) && (ext.Topk.match(op) ?? ext.TopkV2.match(op)),
  build({ values, indices, best, best_indices, dimension, region, results }, b) {
    const unwanted = (): Ranked =>
      linalg.fill(b, arith.constant(b, i32, 0), tensor.empty(b, tensor.sizesOf(b, best.as(rankedTensor)), i32));
    const outputs = [best, best_indices ?? unwanted()];
    const inputs = indices ? [values, indices] : [values];
    const fields = { inputs, outputs, dimension, region: forTwin(b, region), results: typesOf(outputs) };
    return b.create(tm.Topk, fields).slice(0, results.length);
  },
});

const lowerArgCompare = lowering(
  ext.ArgCompare,
  ({ values, indices, best, best_index, index_base, dimension, region }, site) => {
    const [x, first, firstIndex] = [values, best, best_index].map(site.tensor);
    const given = indices && site.tensor(indices);
    const base = index_base ? site.scalar(index_base) : 0;
    const shape = x.shape.toSpliced(dimension, 1);
    for (const output of [first, firstIndex]) requireShape(output, shape);
    if (given) requireShape(given, x.shape);
    const starts = [first, firstIndex];
    const found = buildNest(site.program, {
      shape,
      extents: [x.shape[dimension]],
      inits: starts.map(({ type }) => site.program.number(0, type)),
      step(i, [k], sofar): ScalarExpr[] {
        const [held, heldIndex] = starts.map((start, n) => k.eq(0).select(start.at(i), sofar[n]));
        const at = i.toSpliced(dimension, 0, k);
        const [wins] = site.apply(region, [x.at(at), held]);
        return [wins.select(x.at(at), held), wins.select(given?.at(at) ?? k.add(base).to(heldIndex.type), heldIndex)];
      },
    });
    return starts.map((start, n) => start.map((old, i) => x.shape[dimension].eq(0).select(old, found[n].at(i))));
  },
  isOnTensors,
);

interface Sliced {
  readonly indices: Value;
  readonly mask: Value | undefined;
  readonly dimension_map: readonly number[];
}

/** Where in `whole` each element of `slices` lies, and whether the mask leaves it in. */
function slicesOf(
  site: Site,
  { indices, mask, dimension_map: startDims }: Sliced,
  slices: TensorExpr,
  whole: TensorExpr,
): { placeOf: Addressing["placeOf"]; isOn(i: Indices): ScalarExpr } {
  const depth = startDims.length;
  const vectorDim = slices.rank - (whole.rank - depth);
  const sizes = whole.shape.map((size, dim) => (dim < depth ? 1 : size));
  const { shape, placeOf } = bySlices({
    starts: site.tensor(indices),
    vectorDim,
    startDims,
    sizes,
    collapsedDims: range(depth),
  });
  requireShape(slices, shape);
  const flags = mask && site.tensor(mask);
  if (flags) requireShape(flags, shape.slice(0, vectorDim));
  return { placeOf, isOn: (i) => flags?.at(i.slice(0, vectorDim)).to(BOOL) ?? site.program.all([]) };
}

/** A place that is not used may be anywhere, so the first one is read instead. */
const onlyIf = (isUsed: ScalarExpr, place: Indices): Indices => place.map((index) => isUsed.select(index, 0));

const lowerGather = lowering(
  ext.Gather,
  (view, site) => {
    const [source, output] = [view.source, view.output].map(site.tensor);
    const { placeOf, isOn } = slicesOf(site, view, output, source);
    return site.program.compute(output.shape, (i) =>
      isOn(i).select(source.at(onlyIf(isOn(i), placeOf(i))), output.at(i)),
    );
  },
  isOnTensors,
);

/** `original` with each update that `isOn` combined into its place. */
function scatterWhere(
  original: TensorExpr,
  updates: TensorExpr,
  { placeOf, isOn }: ReturnType<typeof slicesOf>,
  combine: (old: ScalarExpr, update: ScalarExpr) => ScalarExpr,
): readonly TensorExpr[] {
  const flags = updates.map((_, i) => isOn(i));
  return scatter([original], [updates, flags], (i) => onlyIf(isOn(i), placeOf(i)), {
    combine: ([old], [update, isUsed]) => [isUsed.select(combine(old, update), old)],
  });
}

const lowerScatter = lowering(
  ext.Scatter,
  (view, site) => {
    const [updates, original] = [view.updates, view.original].map(site.tensor);
    const slices = slicesOf(site, view, updates, original);
    return scatterWhere(original, updates, slices, (old, update) => site.apply(view.region, [update, old])[0]);
  },
  isOnTensors,
);

const lowerMapLoad = lowering(
  ext.MapLoad,
  ({ source, output, region }, site) => {
    const x = site.tensor(source);
    return site.program.compute(site.tensor(output).shape, (i) => {
      const yielded = site.apply(region, i);
      const place = yielded.slice(0, -1);
      const isInside = site.program.all(place.map((index, dim) => index.isBelow(x.shape[dim])));
      return isInside.select(x.at(onlyIf(isInside, place)), yielded[x.rank]);
    });
  },
  isOnTensors,
);

const lowerMapStore = lowering(
  ext.MapStore,
  ({ source, output, region }, site) => {
    const whole = site.tensor(output);
    const placeOf = (i: Indices): Indices => site.apply(region, i).slice(0, -1);
    const isOn = (i: Indices): ScalarExpr => site.apply(region, i)[whole.rank];
    return scatterWhere(whole, site.tensor(source), { placeOf, isOn }, (_, update) => update);
  },
  isOnTensors,
);

const withSign = (x: ScalarExpr, isUnsigned: boolean): ScalarExpr =>
  x.reinterpreted((isUnsigned ? unsigned : signed)(x.type.mlir.width));

const lowerQuantize = definedAs(ext.Quantize, (view, site) =>
  mapped(site, view, ([x, scale, zeroPoint]) => {
    const steps = x.widened().div(scale.to(x.widened().type)).round();
    const shifted = zeroPoint ? steps.add(withSign(zeroPoint, view.zp_unsigned).to(steps.type)) : steps;
    const clamped = shifted.apply(arith.MaxNumF, view.quant_min).apply(arith.MinNumF, view.quant_max);
    const type = site.typeOf(view.output);
    return clamped.to((view.storage_unsigned ? unsigned : signed)(type.mlir.width)).reinterpreted(type);
  }),
);

const lowerDequantize = definedAs(ext.Dequantize, (view, site) =>
  mapped(site, view, ([x, scale, zeroPoint]) => {
    const wide = signed(x.type.mlir.width < 32 ? 32 : 64);
    const steps = withSign(x, view.input_unsigned).to(wide);
    const centred = zeroPoint ? steps.sub(withSign(zeroPoint, view.zp_unsigned).to(wide)) : steps;
    return centred.to(scale.widened().type).mul(scale.widened());
  }),
);

/** custom_op { body } -> body, on one tile that is the whole */
const inlineCustomOp = rule("inline-custom-op", ext.CustomOp, {
  match: () => true,
  build(_, b, { op, region, results }) {
    const as = (value: Value, { type }: Value): Value =>
      type instanceof TensorType ? recast(b, value.as(rankedTensor), type) : value;
    const tiles = region.body.arguments.map((argument, i) => as(op.operand(i), argument));
    return b.cloneBody(region.body, tiles).map((value, i) => as(value, results[i]).as(rankedTensor));
  },
});

/** index -> 0, once the only tile of its custom op has been inlined */
const lowerTileIndex = rule("lower-tile-index", ext.Index, {
  match: ({ op }) => !op.findParent(({ def }) => def === ext.Attention || def === ext.OnlineAttention),
  build: (_, b) => arith.indexValue(b, 0),
});

export const linalgExtRules: readonly Rule[] = [
  lowerScan,
  lowerSort,
  lowerTopk,
  lowerArgCompare,
  lowerGather,
  lowerScatter,
  lowerMapLoad,
  lowerMapStore,
  lowerQuantize,
  lowerDequantize,
  inlineCustomOp,
  lowerTileIndex,
];
