import { type ElementType, widened } from "../../../builder/element-types.ts";
import { buildNest, type Indices } from "../../../builder/nest.ts";
import { scatter } from "../../../builder/ops/gather.ts";
import { type Combine, reduce } from "../../../builder/ops/reduction.ts";
import { scan } from "../../../builder/ops/scan.ts";
import { countsOf, reduceWindows, type Slide, slide, tapsAt, tapsOf } from "../../../builder/ops/windows.ts";
import type { Shape } from "../../../builder/program.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape, spread } from "../../../builder/views.ts";
import { type Region, sameItems, type Value } from "../../../dialects/kit.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { convertElement } from "../elements/conversions.ts";
import { FORMULAS } from "../elements/formulas.ts";
import { type Lowering, lowering, type Scope } from "../scope.ts";
import { type Element, HloTensor, partsOf, regroup, tensorsLike } from "../tensor.ts";
import { sameShape } from "./elementwise.ts";

export const convertTensor = (x: HloTensor, types: readonly ElementType[]): HloTensor =>
  sameItems(x.types, types) ? x : x.map((element) => convertElement(element, types));

/** `region`, on the parts of elements of the tensors `like`. */
export function combinerOf(scope: Scope, region: Region, like: readonly HloTensor[]): Combine {
  return (sofar, elements) => scope.apply(region, [...regroup(sofar, like), ...regroup(elements, like)]).flat();
}

/** What a reduction starts from and does, in the types that it accumulates in. */
interface Reduction {
  readonly inputs: readonly HloTensor[];
  readonly inits: readonly ScalarExpr[];
  readonly combine: Combine;
  /** Rounds the totals to the types of the results. */
  finish(totals: readonly TensorExpr[]): HloTensor[];
}

const ARITHMETIC = [hlo.Add, hlo.Multiply, hlo.Maximum, hlo.Minimum];

/** The order is free, and so is the precision: a body that is one arithmetic op accumulates narrow floats in float32. */
function reductionOf(
  scope: Scope,
  inputs: readonly Value[],
  inits: readonly Value[],
  body: Region,
  results: readonly Value[],
): Reduction {
  const [first, last] = body.body.ops;
  const isPlain =
    ARITHMETIC.some((def) => def === first.def) &&
    sameItems(first.operands, body.body.arguments) &&
    sameItems(last.operands, first.results);
  const plain = isPlain ? FORMULAS[first.name.slice("stablehlo.".length)] : undefined;
  const types = results.map((result) => scope.typesOf(result).map((type) => (plain ? widened(type) : type)));
  const tensors = inputs.map((input, i) => convertTensor(scope.tensor(input), types[i]));
  sameShape(tensors);
  return {
    inputs: tensors,
    inits: inits.flatMap((init, i) => convertElement(scope.tensor(init).item, types[i])),
    combine: plain ?? combinerOf(scope, body, tensors),
    finish: (totals) => tensorsLike(tensors, totals).map((total, i) => convertTensor(total, scope.typesOf(results[i]))),
  };
}

export interface Window {
  readonly sizes: Shape;
  readonly strides?: readonly number[];
  readonly baseDilations?: readonly number[];
  readonly dilations?: readonly number[];
  readonly padding?: readonly Shape[];
}

/** `x` with gaps between its elements, and how the window slides over that along `axes`. */
export function slidesOver(
  x: TensorExpr,
  axes: readonly number[],
  window: Window,
  filler: ScalarExpr,
): { spaced: TensorExpr; slides: Slide[] } {
  const none = x.shape.map(() => 0);
  const gaps = x.shape.map((_, dim) => (window.baseDilations?.[axes.indexOf(dim)] ?? 1) - 1);
  const spaced = gaps.some(Boolean) ? spread(x, none, none, gaps, filler) : x;
  const slides = axes.map((axis, k) => {
    const [low, high] = window.padding?.[k] ?? [];
    return slide(spaced, axis, window.sizes[k], {
      stride: window.strides?.[k],
      dilation: window.dilations?.[k],
      low,
      high,
    });
  });
  return { spaced, slides };
}

const standsStill = ({ taps, stride, low, high }: Slide): boolean =>
  taps.is(1) && stride === 1 && low.is(0) && high.is(0);

/** JAX writes running totals as windows as long as the line, which would take quadratic time. */
function asScan(x: TensorExpr, slides: readonly Slide[], { inits, combine }: Reduction): TensorExpr | undefined {
  const [init] = inits;
  if (inits.length > 1 || slides.length !== 1) return undefined;
  const [{ axis, taps, size, stride, dilation, low, high }] = slides;
  const isWhole =
    taps.is(size) && stride === 1 && dilation === 1 && low.add(high).is(size.sub(1)) && (low.is(0) || high.is(0));
  // The padding is made of the initial value, so it must not matter how often that is combined.
  if (!isWhole || !combine(inits, inits)[0].is(init)) return undefined;
  const totals = scan(x, {
    axis,
    isReversed: !high.is(0),
    combine: (sofar, element) => combine([sofar], [element])[0],
  });
  return totals.map((total) => combine(inits, [total])[0]);
}

export function reduceWindow(
  scope: Scope,
  inputs: readonly Value[],
  inits: readonly Value[],
  body: Region,
  results: readonly Value[],
  window: Window,
): HloTensor[] {
  const reduction = reductionOf(scope, inputs, inits, body, results);
  const placed = partsOf(reduction.inputs).map((part, k) =>
    slidesOver(part, [...part.shape.keys()], window, reduction.inits[k]),
  );
  const spaced = placed.map((each) => each.spaced);
  const slides = placed[0].slides.filter((each) => !standsStill(each));
  const running = asScan(spaced[0], slides, reduction);
  return reduction.finish(running ? [running] : reduceWindows(spaced, slides, reduction.inits, reduction.combine));
}

const NO_TAP = -1;

const selectAndScatter = lowering(hlo.SelectAndScatter, (view, scope) => {
  const { program } = scope;
  const x = scope.tensor(view.operand);
  const [first] = x.parts;
  const sizes = view.window_dimensions ?? x.shape.map(() => 1);
  const zero = program.number(0, first.type);
  const { slides } = slidesOver(
    first,
    [...sizes.keys()],
    { sizes, strides: view.window_strides, padding: view.padding },
    zero,
  );
  const taps = tapsOf(slides);
  const placeOf = (i: Indices, tap: Indices): Indices =>
    tapsAt(slides, i, tap).map((index, dim) => index.sub(slides[dim].low));
  const padded = x.eachPart((part) =>
    spread(
      part,
      slides.map(({ low }) => low),
      slides.map(({ high }) => high),
      sizes.map(() => 0),
      zero,
    ),
  );
  const [chosen] = buildNest(program, {
    shape: countsOf(slides),
    extents: taps,
    inits: [program.int(NO_TAP), ...x.types.map(() => zero)],
    step(i, tap, [bestTap, ...best]): Element {
      const candidate = padded.at(tapsAt(slides, i, tap));
      const isInside = program.all(placeOf(i, tap).map((index, dim) => index.isBelow(x.shape[dim])));
      const [[keeps]] = scope.apply(view.select, [best, candidate]);
      const wins = isInside.and(bestTap.eq(NO_TAP).or(keeps.not()));
      return [
        wins.select(program.linearize(tap, taps), bestTap),
        ...candidate.map((part, k) => wins.select(part, best[k])),
      ];
    },
  });
  const types = scope.typesOf(view.result);
  const source = convertTensor(scope.tensor(view.source), types);
  const init = convertElement(scope.tensor(view.init_value).item, types);
  const updates = source.parts;
  requireShape(updates[0], chosen.shape);
  const target = (i: Indices): Indices => {
    const tap = chosen.at(i);
    return placeOf(i, program.delinearize(tap.max(0), taps)).map((index) => tap.eq(NO_TAP).select(-1, index));
  };
  const start = init.map((part) => program.filled(x.shape, part));
  return HloTensor.of(
    scatter(start, updates, target, { combine: combinerOf(scope, view.scatter, [source]), skipsOutside: true }),
  );
});

export const REDUCTIONS: readonly Lowering[] = [
  lowering(hlo.Reduce, ({ inputs, init_values, body, dimensions, results }, scope) => {
    const reduction = reductionOf(scope, inputs, init_values, body, results);
    return reduction.finish(reduce(partsOf(reduction.inputs), dimensions, reduction.inits, reduction.combine));
  }),
  lowering(hlo.ReduceWindow, (view, scope) =>
    reduceWindow(scope, view.inputs, view.init_values, view.body, view.results, {
      sizes: view.window_dimensions,
      strides: view.window_strides,
      baseDilations: view.base_dilations,
      dilations: view.window_dilations,
      padding: view.padding,
    }),
  ),
  selectAndScatter,
];
