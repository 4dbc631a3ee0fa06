import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineDim,
  type AffineExpr,
  type AffineMap,
  flattenAffineExpr,
  i1,
  type Operation,
} from "../../../dialects/kit.ts";
import type { Structured } from "../../../dialects/linalg/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { type Combiner, combinerOf } from "../reductions.ts";

// Recognises a convolution or pooling along one axis, by its maps and body.

/** The loops of a convolution or pooling along one axis. */
export interface Window {
  readonly position: number;
  readonly tap: number;
  readonly stride: number;
  readonly dilation: number;
  /** For each operand, the loop of each dimension. The image's sliding dimension counts as `position`. */
  readonly loops: readonly (readonly number[])[];
}

export function windowOf({ inputs, inits, indexingMaps: [image, filter, output] }: Structured): Window | undefined {
  const sliding = image.results.filter((expr) => !(expr instanceof AffineDim));
  if (inputs.length !== 2 || inits.length !== 1 || sliding.length !== 1) return undefined;
  const terms = [...(flattenAffineExpr(sliding[0]) ?? [])];
  const termIn = (map: AffineMap): [AffineExpr, bigint] | undefined => terms.find(([dim]) => map.results.includes(dim));
  const [position, stride = 0n] = termIn(output) ?? [];
  const [tap, dilation = 0n] = termIn(filter) ?? [];
  if (!(position instanceof AffineDim && tap instanceof AffineDim) || terms.length !== 2) return undefined;
  const dense = image.withResults(image.results.map((expr) => (expr === sliding[0] ? position : expr)));
  const loops = [dense, filter, output].flatMap((map) => (map.projectedDims ? [map.projectedDims] : []));
  const isApart = !filter.results.includes(position) && ![dense, output].some((map) => map.results.includes(tap));
  if (loops.length < 3 || !isApart || stride <= 0n || dilation <= 0n) return undefined;
  return { position: position.position, tap: tap.position, stride: Number(stride), dilation: Number(dilation), loops };
}

/** What a body does: it converts the image and perhaps the filter, multiplies those, and combines that with the output. */
export interface Arithmetic {
  readonly combiner: Combiner;
  /** For the image and then, unless it pools, the filter. */
  readonly conversions: readonly (Operation | undefined)[];
}

export function arithmeticOf(nest: Structured): Arithmetic | undefined {
  const combiner = combinerOf(nest, 0);
  if (!combiner) return undefined;
  const { contribution, kind } = combiner;
  const multiplier = kind === "or" ? arith.AndI : vector.combiningOp("mul", contribution.type);
  const product = contribution.definingOp?.def === multiplier ? contribution.definingOp : undefined;
  if (product && kind !== "add" && !(kind === "or" && contribution.type === i1)) return undefined;
  const factors = product?.operands ?? [contribution];
  const isConversion = (op: Operation | undefined): boolean => op?.operandCount === 1 && op.has("elementwise");
  const sources = factors.map((each) => (isConversion(each.definingOp) ? each.definingOp?.operand(0) : each));
  const places = nest.body.arguments.slice(0, factors.length).map((argument) => sources.indexOf(argument));
  return places.includes(-1) ? undefined : { combiner, conversions: places.map((i) => factors[i].definingOp) };
}

/** The three operands, each transposed to the order batch, position or tap, channel, output channel. */
export interface Layout {
  /** For each operand, its dimensions in that order. */
  readonly orders: readonly (readonly number[])[];
  readonly form: "plain" | "channels" | "depthwise" | "pooling";
}

export function layoutOf({ position, tap, loops }: Window, { conversions }: Arithmetic): Layout | undefined {
  const [image, filter, output] = loops;
  const ordered = (wanted: readonly (readonly number[])[], form: Layout["form"]): Layout | undefined => {
    const orders = wanted.map((list, i) => list.map((loop) => loops[i].indexOf(loop)));
    return orders.every((order, i) => order.length === loops[i].length && !order.includes(-1))
      ? { orders, form }
      : undefined;
  };
  const isPooling = conversions.length === 1;
  if (image.length === 1) return ordered([[position], [tap], [position]], isPooling ? "pooling" : "plain");
  const others = image.filter((loop) => loop !== position);
  const channel = others.find((loop) => filter.includes(loop)) ?? others[1];
  const batch = others.find((loop) => loop !== channel) ?? -1;
  const features = filter.find((loop) => loop !== tap && loop !== channel);
  const pixels = [batch, position, channel];
  if (isPooling) return ordered([pixels, [tap], pixels], "pooling");
  if (features === undefined || output.includes(channel)) return ordered([pixels, [tap, channel], pixels], "depthwise");
  return ordered([pixels, [tap, channel, features], [batch, position, features]], "channels");
}
