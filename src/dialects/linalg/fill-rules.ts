import { foldedApply } from "../affine/ops.ts";
import {
  allDefined,
  type Builder,
  Cloner,
  constantInt,
  type Operation,
  producer,
  type Rule,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  type TensorType,
  type Value,
  type ViewOf,
} from "../kit.ts";
import type { Mixed } from "../shared/mixed.ts";
import { type Slice, sliceOf } from "../shared/slices.ts";
import * as tensor from "../tensor/ops.ts";
import { Transpose } from "./axis-ops.ts";
import { type Filled, fill, filledBy } from "./build.ts";
import { Copy } from "./elementwise-ops.ts";
import { Pack } from "./pack-ops.ts";
import { isTensor, scalarTypeOf } from "./structured.ts";

/** `op` once more, on the inits of the fills that it takes, and then filled. */
function fillAfter(b: Builder, op: Operation, fills: readonly Filled[]): Value<TensorType> {
  const cloner = new Cloner().map(
    op.operands.slice(0, fills.length),
    fills.map(({ init }) => init),
  );
  return fill(b, fills[0].value, b.clone(op, cloner).result.as(rankedTensor));
}

/** reshape(fill(v, t)) -> fill(v, reshape(t)) */
const reshapeOfFill = ruleForAny("reshape-of-fill", [tensor.CollapseShape, tensor.ExpandShape], {
  match: (op) => filledBy(op.operand(0)),
  build: (filled, b, op) => fillAfter(b, op, [filled]),
});

/** concat(fill(v, s), fill(v, t)) -> fill(v, concat(s, t)) */
const concatOfFills = rule("concat-of-fills", tensor.Concat, {
  match({ inputs }) {
    const fills = allDefined(inputs.map(filledBy));
    return fills?.every(({ value }) => value === fills[0].value) && fills;
  },
  build: (fills, b, { op }) => fillAfter(b, op, fills),
});

/** extract(fill(v), i) -> v */
const extractOfFill = rule("extract-of-fill", tensor.Extract, {
  match: (op) => filledBy(op.tensor),
  build: ({ value }) => value,
});

/** pad(fill(v), v) -> fill(v, empty) */
const padOfFill = rule("pad-of-fill", tensor.Pad, {
  match(op) {
    const filled = filledBy(op.source);
    return filled?.value === tensor.paddingValueOf(op) && filled;
  },
  build({ value }, b, { op, result: { type } }) {
    const [sizes] = required(op.ask("resultShapes"), "shape of a pad")(b);
    return tensor.castTo(b, fill(b, value, tensor.empty(b, sizes, type.element, type.encoding)), type);
  },
});

/** Whether the static parts of two slices show that they share no element. */
function areApart(first: Slice, second: Slice): boolean {
  const span = ({ offsets, sizes, strides }: Slice, dim: number): number[] | undefined => {
    const [offset, size, stride] = [offsets[dim], sizes[dim], strides[dim]];
    if (typeof offset !== "number" || typeof size !== "number" || typeof stride !== "number") return undefined;
    return [offset, offset + (size - 1) * stride];
  };
  return first.offsets.some((_, dim) => {
    const [a, c] = [span(first, dim), span(second, dim)];
    return a && c && (Math.max(...a) < Math.min(...c) || Math.max(...c) < Math.min(...a));
  });
}

/** What the slice that `insertion` overwrites was filled with. */
function fillUnder(insertion: ViewOf<typeof tensor.InsertSlice>): Filled | undefined {
  const slice = sliceOf(insertion);
  let { dest } = insertion;
  for (let earlier = producer(dest, tensor.InsertSlice); earlier; earlier = producer(dest, tensor.InsertSlice)) {
    if (!areApart(slice, sliceOf(earlier))) return undefined;
    dest = earlier.dest;
  }
  return filledBy(dest);
}

/** insert_slice(pad(x, v), fill(v)) -> insert_slice(x, fill(v)), moved by the low padding */
const insertPadIntoFill = rule("insert-pad-into-fill", tensor.InsertSlice, {
  match(op) {
    const pad = producer(op.source, tensor.Pad);
    if (!pad || op.source.type.rank !== op.dest.type.rank || pad.source.type.shape.includes(0)) return undefined;
    const { low, high } = tensor.paddingOf(pad);
    const crops = (amount: Mixed): boolean => typeof amount === "number" && amount < 0;
    const value = tensor.paddingValueOf(pad);
    return value && ![...low, ...high].some(crops) && fillUnder(op)?.value === value && { source: pad.source, low };
  },
  build({ source, low }, b, op) {
    const { offsets, strides } = sliceOf(op);
    const moved = offsets.map((offset, dim) =>
      foldedApply(b, (skipped, start, stride) => skipped.mul(stride).add(start), [low[dim], offset, strides[dim]]),
    );
    return tensor.insertSlice(b, source, op.dest, { offsets: moved, sizes: tensor.sizesOf(b, source), strides });
  },
});

/** pack(fill(v), v) -> fill(v) */
const packOfFill = rule("pack-of-fill", Pack, {
  match({ source, dest, padding_value: padding }) {
    const value = filledBy(source)?.value;
    const isAlike = !padding || padding === value || (constantInt(padding) ?? padding) === constantInt(value);
    return isAlike && dest.hasOneUse && value?.type === dest.type.element && value;
  },
  build: (value, b, { dest }) => fill(b, value, dest),
});

/** copy(fill(v), t) -> fill(v, t), and likewise for transpose, unless the copy converts */
const copyOfFill = ruleForAny("copy-of-fill", [Copy, Transpose], {
  match({ operands: [input, init] }) {
    const value = filledBy(input)?.value;
    return value?.type === scalarTypeOf(init) && isTensor(init) && { value, init };
  },
  build: ({ value, init }, b) => fill(b, value, init),
});

/** copy(x, fill(v, t)) -> copy(x, t) */
const copyOverFill = rule("copy-over-fill", Copy, {
  match: ({ outputs }) => filledBy(outputs[0]),
  rewrite: ({ init }, _, { op }) => Copy.update(op, { outputs: [init] }),
});

export const fillRules: readonly Rule[] = [
  concatOfFills,
  copyOfFill,
  copyOverFill,
  extractOfFill,
  packOfFill,
  padOfFill,
  reshapeOfFill,
  insertPadIntoFill,
];
