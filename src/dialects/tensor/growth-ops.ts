import { foldedApply } from "../affine/builders.ts";
import {
  type AffineExpr,
  type Builder,
  DYNAMIC,
  defineOp,
  type IndexType,
  i64ArrayAttr,
  i64Attr,
  index,
  indexType,
  plainError,
  rankedTensor,
  ShapedData,
  sameItems,
  TensorType,
  typesOf,
  UndefinedBehavior,
  unitAttr,
  type Value,
  type Verdict,
  type ViewOf,
  variadic,
} from "../kit.ts";
import { constantOfMixed, joinMixed, type Mixed, mixedList, splitMixed } from "../shared/mixed.ts";
import type { ShapeBuilder } from "../shared/result-shapes.ts";
import { isKnownNonNegative } from "../shared/speculation.ts";
import { checkedAs } from "./cast-ops.ts";
import { Yield, yieldedAt } from "./creation-ops.ts";
import { dimOf } from "./size-ops.ts";
import { isAtLeastAsStatic, joinShapes, type Ranked } from "./types.ts";

const sumOfSizes = (sizes: readonly number[]): number =>
  sizes.includes(DYNAMIC) ? DYNAMIC : sizes.reduce((sum, size) => sum + size, 0);
const buildSum = (b: Builder, terms: readonly Mixed[]): Mixed =>
  foldedApply(b, (...symbols: AffineExpr[]) => symbols.reduce((sum, term) => sum.add(term)), terms);

/** What the shapes of the inputs tell about their concatenation. */
export function concatenatedShape(inputs: readonly { readonly shape: readonly number[] }[], along: number): number[] {
  return inputs[0].shape.map((_, dim) => {
    const sizes = inputs.map(({ shape }) => shape[dim]);
    return dim === along ? sumOfSizes(sizes) : (sizes.find((size) => size !== DYNAMIC) ?? DYNAMIC);
  });
}

function verifyConcat(inputs: readonly TensorType[], along: number, result: TensorType): Verdict {
  if (inputs.length === 0) return "requires at least one input";
  if (inputs.some(({ rank }) => rank !== result.rank)) return "rank of concatenated inputs must match result rank";
  if (inputs.some(({ element }) => element !== result.element)) return "inputs and result element type must match";
  if (along < 0 || along >= result.rank) return "concatenation dim must be less than the tensor rank";
  const inferred = concatenatedShape(inputs, along);
  const clash = inferred.findIndex(
    (size, dim) => dim !== along && inputs.some(({ shape }) => shape[dim] !== DYNAMIC && shape[dim] !== size),
  );
  if (clash >= 0) return `static concatenation size mismatch along non-concatenated dimension ${clash}`;
  return (
    !joinShapes(inferred, result.shape) &&
    `result type '${result}'does not match inferred shape '${TensorType.get(inferred, result.element)}' static sizes`
  );
}

export const Concat = defineOp("tensor.concat", {
  summary: "Joins tensors end to end along one dimension",
  operands: { inputs: variadic(rankedTensor) },
  attributes: { dim: i64Attr },
  results: { result: rankedTensor },
  traits: ["pure"],
  format: "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type(operands, results)",
  resultNames: "concat",
  verify: ({ inputs, dim, result }) => verifyConcat(typesOf(inputs), dim, result.type),
  speculatable({ inputs, dim: along, result }) {
    const agreeElsewhere = inputs.every(({ type }) =>
      type.shape.every((size, dim) => dim === along || size !== DYNAMIC),
    );
    return (
      agreeElsewhere && isAtLeastAsStatic(result.type.withShape(concatenatedShape(typesOf(inputs), along)), result.type)
    );
  },
  resultShapes:
    ({ inputs, dim: along, result }): ShapeBuilder =>
    (b) => {
      const known = joinShapes(result.type.shape, concatenatedShape(typesOf(inputs), along)) ?? [];
      const sizes = known.map((size, dim) => (size === DYNAMIC && dim !== along ? dimOf(b, inputs[0], dim) : size));
      if (known[along] !== DYNAMIC) return [sizes];
      const lengths = inputs.map((input) => dimOf(b, input, along));
      return [sizes.with(along, buildSum(b, lengths))];
    },
  fold: ({ inputs, result }) => inputs.length === 1 && inputs[0].type === result.type && inputs[0],
  evaluate({ inputs }, { dim, result }) {
    const shape = concatenatedShape(inputs, dim);
    if (inputs.some((input) => !sameItems(input.shape.with(dim, shape[dim]), shape)))
      throw new UndefinedBehavior("the inputs' other sizes differ");
    const joined = ShapedData.generate(shape, (indices) => {
      let [input, position] = [0, indices[dim]];
      while (position >= inputs[input].shape[dim]) position -= inputs[input++].shape[dim];
      return inputs[input].at(indices.with(dim, position));
    });
    return checkedAs(result.type, joined);
  },
});

export function concat(b: Builder, inputs: readonly Ranked[], dim: number): Ranked {
  return b.create(Concat, { inputs, dim, result: inputs[0].type.withShape(concatenatedShape(typesOf(inputs), dim)) });
}

/** How many elements go before and after, along each dimension. */
export interface Padding<Item = Mixed> {
  readonly low: readonly Item[];
  readonly high: readonly Item[];
}

interface PaddingFields<Item = Value<IndexType>> extends Padding<Item> {
  readonly static_low: readonly number[];
  readonly static_high: readonly number[];
}

export function paddingOf({ low, high, static_low, static_high }: PaddingFields): Padding {
  return { low: joinMixed(static_low, low), high: joinMixed(static_high, high) };
}

export function paddingFields(padding: Padding): PaddingFields {
  const [low, high] = [padding.low, padding.high].map(splitMixed<Value<IndexType>>);
  return { low: low.dynamics, high: high.dynamics, static_low: low.statics, static_high: high.statics };
}

export function paddedShape(shape: readonly number[], { low, high }: Padding): number[] {
  return shape.map((size, dim) => sumOfSizes(splitMixed([size, low[dim], high[dim]]).statics));
}

/** A negative amount takes elements away. */
export const neverCrops = ({ low, high }: Padding): boolean => [...low, ...high].every(isKnownNonNegative);

/** Whether the type of a pad's result promises only sizes that follow from its source and its amounts. */
function statesNoMore(view: PaddingFields & { readonly source: Ranked; readonly result: Ranked }): boolean {
  const { source, result } = view;
  return isAtLeastAsStatic(result.type.withShape(paddedShape(source.type.shape, paddingOf(view))), result.type);
}

export const Pad = defineOp("tensor.pad", {
  summary: "Surrounds a tensor with elements that a region computes",
  operands: { source: rankedTensor, low: variadic(index), high: variadic(index) },
  attributes: { static_low: i64ArrayAttr, static_high: i64ArrayAttr, nofold: unitAttr },
  results: { result: rankedTensor },
  regions: { region: "oneBlock" },
  traits: ["pure"],
  implicitTerminator: "tensor.yield",
  format:
    "$source (`nofold` $nofold^)? `low` `` custom<Mixed>($low, $static_low) `high` `` custom<Mixed>($high, $static_high) $region attr-dict `:` type($source) `to` type($result)",
  directives: { Mixed: mixedList },
  resultNames: "padded",
  verify(view) {
    const { op, source, result } = view;
    const fits = (statics: readonly number[], dynamics: readonly Value[]): boolean =>
      statics.length === source.type.rank && statics.filter((size) => size === DYNAMIC).length === dynamics.length;
    if (!fits(view.static_low, view.low) || !fits(view.static_high, view.high))
      return plainError(
        op,
        `failed to infer expectedType from sourceType '${source.type}', specified resultType is '${result.type}'`,
      );
    const inferred = paddedShape(source.type.shape, paddingOf(view));
    const agrees = inferred.every((size, dim) => size === DYNAMIC || size === result.type.shape[dim]);
    return (
      !(agrees && inferred.length === result.type.rank) &&
      plainError(
        op,
        `specified type '${result.type}' does not match the inferred type '${TensorType.get(inferred, source.type.element)}'`,
      )
    );
  },
  verifyRegions({ op, region: { body }, result: { type } }) {
    if (body.arguments.length !== type.rank) return plainError(op, `expected the block to have ${type.rank} arguments`);
    const wrong = body.arguments.find((argument) => argument.type !== indexType);
    if (wrong) return `expected block argument ${wrong.index + 1} to be an index`;
    return body.terminator.operand(0).type !== type.element && "expected yield type to match shape element type";
  },
  speculatable: (view) => neverCrops(paddingOf(view)) && statesNoMore(view),
  cannotFailOn:
    (view) =>
    ([, ...given]): boolean => {
      if (!given.every((amount) => typeof amount === "bigint" && amount >= 0n)) return false;
      return (
        statesNoMore(view) && [...view.static_low, ...view.static_high].every((each) => each === DYNAMIC || each >= 0)
      );
    },
  resultShapes:
    (view): ShapeBuilder =>
    (b) => {
      const { low, high } = paddingOf(view);
      const grown = (dim: number): Mixed => buildSum(b, [dimOf(b, view.source, dim), low[dim], high[dim]]);
      return [view.result.type.shape.map((size, dim) => (size === DYNAMIC ? grown(dim) : size))];
    },
  fold(view) {
    const { source, result, nofold } = view;
    // A negative amount crops, so an unchanged shape may still be a shift.
    const { low, high } = paddingOf(view);
    const isStill = (dim: number): boolean =>
      [low[dim], high[dim]].some((amount) => constantOfMixed(amount) === 0) ||
      neverCrops({ low: [low[dim]], high: [high[dim]] });
    const mayShift = !low.every((_, dim) => isStill(dim));
    return !nofold && source.type === result.type && source.type.isStatic && !mayShift && source;
  },
  evaluate({ source, ...args }, { static_low, static_high, region, result }, machine) {
    const [low, high] = [joinMixed(static_low, args.low), joinMixed(static_high, args.high)].map((each) =>
      each.map(Number),
    );
    const padded = ShapedData.generate(paddedShape(source.shape, { low, high }), (indices) => {
      const inner = indices.map((each, dim) => each - low[dim]);
      const isInside = inner.every((each, dim) => each >= 0 && each < source.shape[dim]);
      return isInside ? source.at(inner) : yieldedAt(machine, region, indices);
    });
    return checkedAs(result.type, padded);
  },
});

/** A `tensor.pad` with one value all around. Its type follows from the rest, unless `result` is given. */
export function pad(b: Builder, source: Ranked, padding: Padding, value: Value, result?: TensorType): Ranked {
  const { shape } = source.type;
  return b.create(Pad, {
    source,
    ...paddingFields(padding),
    region: b.region(
      shape.map(() => indexType),
      (inner) => inner.create(Yield, { value }),
    ),
    result: result ?? source.type.withShape(paddedShape(shape, padding)),
  });
}

/** What a pad fills in, if that is a constant or comes from outside its region. */
export function paddingValueOf({ region: { body } }: ViewOf<typeof Pad>): Value | undefined {
  const value = body.terminator.operand(0);
  return value.block !== body || value.definingOp?.has("constant") ? value : undefined;
}
