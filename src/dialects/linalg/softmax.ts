import { indexValue } from "../arith/ops.ts";
import {
  anyShaped,
  compatibleShapes,
  type Data,
  DYNAMIC,
  defineOp,
  FloatType,
  forEachIndex,
  haveCompatibleShapes,
  i64Attr,
  MemRefData,
  NoSemantics,
  poison,
  range,
  rankedTensor,
  reads,
  roundFloat,
  type Scalar,
  ShapedData,
  UndefinedBehavior,
  variadic,
  writes,
} from "../kit.ts";
import { sizeOf } from "./sizes.ts";
import { isBuffer, isTensor, rankOf, shapeOf } from "./structured.ts";
import { verifyDestinations } from "./verify-structured.ts";

/** Rounds each step, as the decomposed op does. */
function softmaxOfRow(row: readonly Scalar[], { format }: FloatType): Scalar[] {
  const numbers = row.filter((element) => typeof element === "number");
  if (numbers.length < row.length) return row.map(() => poison);
  const round = (value: number): number => roundFloat(format, value);
  const greatest = numbers.reduce((max, value) => Math.max(max, value), -Infinity);
  const powers = numbers.map((value) => round(Math.exp(round(value - greatest))));
  const total = powers.reduce((sum, power) => round(sum + power), 0);
  return powers.map((power) => round(power / total));
}

function contentsOf(data: Data): ShapedData {
  if (data instanceof MemRefData) return data.snapshot();
  if (data instanceof ShapedData) return data;
  throw new NoSemantics("needs tensors or buffers");
}

export const Softmax = defineOp("linalg.softmax", {
  summary: "Exponentials that are scaled to sum to one along a dimension",
  operands: { input: anyShaped, output: anyShaped },
  attributes: { dimension: i64Attr },
  results: { result: variadic(rankedTensor) },
  format: `attr-dict \`dimension\` \`(\` $dimension \`)\` \`ins\` \`(\` $input \`:\` type($input) \`)\`
    \`outs\` \`(\` $output \`:\` type($output) \`)\` (\`->\` type($result)^)?`,
  verify({ op, input, output, dimension }) {
    if (input.type.element !== output.type.element)
      return "failed to verify that input and output have same element type";
    if (!haveCompatibleShapes(input.type, output.type)) return "incompatible output shape";
    return dimension < 0 || dimension >= rankOf(input) ? "incorrect dimension specified" : verifyDestinations(op);
  },
  destinations: ({ output }) => [output],
  effects: ({ op, output }) => [
    ...op.operands.filter(isBuffer).map(reads),
    ...(isTensor(output) ? [] : [writes(output)]),
  ],
  resultShapes:
    ({ input, result }) =>
    (b) =>
      result.map((value) =>
        shapeOf(value).map((size, dim) => (size === DYNAMIC ? indexValue(b, sizeOf(b, input, dim)) : size)),
      ),
  evaluate(args, { input: { type }, dimension }) {
    if (!(type.element instanceof FloatType)) throw new NoSemantics("has a meaning only on floats");
    const { element } = type;
    const input = contentsOf(args.input);
    const output = args.output instanceof MemRefData ? args.output : MemRefData.holding(contentsOf(args.output));
    if (!compatibleShapes(input.shape, output.shape)) throw new UndefinedBehavior("the operands' shapes differ");
    forEachIndex(input.shape.with(dimension, 1), (start) => {
      const positions = range(input.shape[dimension]).map((i) => start.with(dimension, i));
      const row = softmaxOfRow(
        positions.map((at) => input.at(at)),
        element,
      );
      for (const [i, at] of positions.entries()) output.store(at, row[i]);
    });
    return output === args.output ? [] : output.snapshot();
  },
});
