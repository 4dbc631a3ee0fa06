import {
  AffineMap,
  anyOf,
  anyTensor,
  confined,
  type DictionaryAttr,
  i64ArrayAttr,
  invertPermutation,
  isPermutation,
  type Operation,
  type OpParser,
  type OpPrinter,
  range,
  rankedMemRef,
  rankedTensor,
  sameItems,
  typesOf,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { type PayloadOperands, parseBody, parsePayload, printAroundBody } from "./mapper-syntax.ts";
import {
  isTensor,
  iteratorsWriting,
  type LoopNest,
  parallelLoops,
  rankOf,
  scalarTypeOf,
  shapeOf,
} from "./structured.ts";
import { defineStructuredOp } from "./structured-def.ts";
import { merged, type OperandLists, parseOperandLists, printOperandLists } from "./syntax.ts";
import { firstVerdict } from "./verify-structured.ts";

// The structured ops that are described by a list of axes, and whose results go without saying.

const tensorOrBuffer = anyOf([rankedMemRef, rankedTensor]);
const spellShape = (shape: readonly number[]): string => shape.map(BigInt).join(", ");
const without = (rank: number, axes: readonly number[]): number[] => range(rank).filter((axis) => !axes.includes(axis));

/** `ins(...) outs(...) name = [axes] {attributes}` */
function parseWithAxes(p: OpParser, mnemonic: string, name?: string): OperandLists {
  const lists = parseOperandLists(p, mnemonic);
  let { discardable } = lists;
  if (name) {
    p.expect(name);
    p.expect("=");
    discardable = discardable.with(name, i64ArrayAttr.syntax?.parse(p, name, true));
  }
  return { ...lists, discardable: merged(discardable, p.attrDict()) };
}

function parseUnary(
  p: OpParser,
  mnemonic: string,
  name: string,
): { input: Value; init: Value; discardable: DictionaryAttr } {
  const { inputs, outputs, discardable } = parseWithAxes(p, mnemonic, name);
  if (inputs.length !== 1 || outputs.length !== 1) p.failOp("expected one input and one init", p.opStart);
  return { input: inputs[0], init: outputs[0], discardable };
}

function printWithAxes(p: OpPrinter, op: Operation, name: string, axes: readonly number[]): void {
  const half = op.operandCount / 2;
  printOperandLists(p, op.operands.slice(0, half), op.operands.slice(half));
  p.print` ${name} = [${axes}] `;
  p.attrDict(op, [name]);
}

const inputsOnly: PayloadOperands = (args) => args.slice(0, -1);
const initFirst: PayloadOperands = (args) => (args.length > 1 ? [args[args.length - 1], args[0]] : args);
const inputsAndInits = (inputCount: number, args: readonly Value[] = []): string[] =>
  args.map((_, i) => (i < inputCount ? "in" : "init"));

const MapOp = defineStructuredOp("map", {
  summary: "Applies a body to the elements at each position of operands of one shape",
  operands: { inputs: variadic(tensorOrBuffer), init: tensorOrBuffer },
  results: { result: variadic(anyTensor) },
  regions: { mapper: "oneBlock" },
  destinations: ({ init }) => [init],
  loops: ({ op, init }) => ({
    indexingMaps: op.uses.map(() => AffineMap.identity(rankOf(init))),
    iteratorTypes: parallelLoops(rankOf(init)),
  }),
  resultNames: "mapped",
  argumentNames: ({ inputs }, region) => inputsAndInits(inputs.length, region.entry?.arguments),
  parse(p) {
    const payload = parsePayload(p);
    const { inputs, outputs, discardable } = parseWithAxes(p, "map");
    const operands = [...inputs, ...outputs];
    if (outputs.length === 0) p.fail("'linalg.map' op expected 1 or more operands, but found 0", p.opStart);
    const mapper = parseBody(p, payload, operands, inputsOnly);
    const result = typesOf(outputs.filter(isTensor));
    return { inputs: operands.slice(0, -1), init: operands[operands.length - 1], result, mapper, discardable };
  },
  print: (p, { op, inputs, init, mapper }) =>
    printAroundBody(p, mapper, inputsOnly, () => {
      printOperandLists(p, inputs, [init]);
      p.attrDict(op);
    }),
  verify({ inputs, init, mapper }) {
    const args = mapper.body.arguments;
    if (inputs.length + 1 !== args.length)
      return `expects number of operands to match the arity of mapper, but got: ${inputs.length + 1} and ${args.length}`;
    const { shape } = init.type;
    return (
      firstVerdict(
        inputs,
        ({ type: { element } }, i) =>
          element !== args[i].type &&
          `expected element type of input '${element}' to match bbArg type '${args[i].type}'`,
      ) ||
      firstVerdict(
        inputs,
        ({ type }) =>
          !sameItems(type.shape, shape) &&
          `expected shape of input (${spellShape(type.shape)}) to match shape of output (${spellShape(shape)})`,
      )
    );
  },
});

export { MapOp as Map };

function verifySameShapes(role: string, values: readonly Value[]): Verdict {
  const at = values.findIndex((value) => !sameItems(shapeOf(value), shapeOf(values[0])));
  return (
    at >= 0 &&
    `expects all ${role}s to have the same shapes. Shape at ${role}-index ${at} is not equal to the shape at ${role}-index 0.`
  );
}

function verifyReducedShape(input: readonly number[], init: readonly number[], dimensions: readonly number[]): Verdict {
  if (dimensions.some((axis) => axis < 0 || axis >= input.length))
    return `dimensions for reduction should be in the range [0, ${input.length - 1}].`;
  const kept = without(input.length, dimensions).map((axis) => input[axis]);
  if (kept.length !== init.length)
    return `number of dimensions after reduction ${kept.length} doesn't match the init rank ${init.length}`;
  return (
    !sameItems(kept, init) &&
    `init dimensions [${spellShape(init)}] doesn't match input dimensions after reduction [${spellShape(kept)}]`
  );
}

export const Reduce = defineStructuredOp("reduce", {
  summary: "Combines the elements along some dimensions with a body",
  operands: { inputs: variadic(tensorOrBuffer), inits: variadic(tensorOrBuffer) },
  attributes: {
    dimensions: confined(i64ArrayAttr, "should be in increasing order", (axes) =>
      axes.every((axis, i) => i === 0 || axes[i - 1] < axis),
    ),
  },
  results: { results: variadic(anyTensor) },
  regions: { combiner: "oneBlock" },
  traits: ["sameVariadicSizes"],
  destinations: ({ inits }) => inits,
  loops({ inputs, inits, dimensions }) {
    const rank = rankOf(inputs[0]);
    const written = AffineMap.projection(rank, without(rank, dimensions));
    const indexingMaps = [...inputs.map(() => AffineMap.identity(rank)), ...inits.map(() => written)];
    return { indexingMaps, iteratorTypes: iteratorsWriting(written) };
  },
  resultNames: "reduced",
  argumentNames: ({ inputs }, region) => inputsAndInits(inputs.length, region.entry?.arguments),
  parse(p) {
    const payload = parsePayload(p);
    const { inputs, outputs, discardable } = parseWithAxes(p, "reduce", "dimensions");
    if (inputs.length !== outputs.length) p.failOp("expected as many inits as inputs", p.opStart);
    return { inputs, inits: outputs, discardable, combiner: parseBody(p, payload, [...inputs, ...outputs], initFirst) };
  },
  print: (p, { op, dimensions, combiner }) =>
    printAroundBody(p, combiner, op.operandCount === 2 ? initFirst : (): Value[] => [], () =>
      printWithAxes(p, op, "dimensions", dimensions),
    ),
  verify({ op, inputs, inits, dimensions, combiner }) {
    if (inputs.length === 0) return "expected at least one input";
    const args = combiner.body.arguments;
    return (
      verifySameShapes("input", inputs) ||
      verifySameShapes("output", inits) ||
      verifyReducedShape(shapeOf(inputs[0]), shapeOf(inits[0]), dimensions) ||
      (args.length !== op.operandCount && "mismatching number of operands and block arguments") ||
      firstVerdict(
        op.operands.map(scalarTypeOf),
        (type, i) =>
          type !== args[i].type &&
          `${i < inputs.length ? "input" : "output"} element type '${type}' does not match corresponding block argument type '${args[i].type}'`,
      )
    );
  },
});

const moving = {
  operands: { input: tensorOrBuffer, init: tensorOrBuffer },
  results: { result: variadic(anyTensor) },
  regions: { region: "oneBlock" },
  destinations: ({ init }: { init: Value }): Value[] => [init],
  impliedBody: (_: unknown, [element]: readonly Value[]): Value => element,
} as const;

/** The loops follow the init, and `axes` says which of them index the input. */
function gatheringLoops(init: Value, axes: readonly number[]): Pick<LoopNest, "indexingMaps" | "iteratorTypes"> {
  const rank = rankOf(init);
  return {
    indexingMaps: [AffineMap.projection(rank, axes), AffineMap.identity(rank)],
    iteratorTypes: parallelLoops(rank),
  };
}

export const Transpose = defineStructuredOp("transpose", {
  summary: "Permutes dimensions: dimension i of the result is dimension permutation[i] of the input",
  ...moving,
  attributes: { permutation: i64ArrayAttr },
  loops: ({ init, permutation }) => gatheringLoops(init, invertPermutation(permutation)),
  resultNames: "transposed",
  parse: (p) => parseUnary(p, "transpose", "permutation"),
  print: (p, { op, permutation }) => printWithAxes(p, op, "permutation", permutation),
  verify({ input: { type: from }, init: { type: to }, permutation }) {
    if (!isPermutation(permutation)) return "permutation is not valid";
    if (from.rank !== to.rank) return `input rank ${from.rank} does not match init rank ${to.rank}`;
    if (permutation.length !== from.rank)
      return `size of permutation ${permutation.length} does not match the argument rank ${from.rank}`;
    return firstVerdict(
      permutation,
      (axis, i) =>
        from.shape[axis] !== to.shape[i] &&
        `dim(result, ${i}) = ${BigInt(to.shape[i])} doesn't match dim(input, permutation[${i}]) = ${BigInt(from.shape[axis])}`,
    );
  },
  fold: ({ input, init, permutation }) =>
    isTensor(input) && input.type === init.type && permutation.every((axis, i) => axis === i) && [input],
});

export const Broadcast = defineStructuredOp("broadcast", {
  summary: "Repeats the input along the added dimensions",
  ...moving,
  attributes: { dimensions: i64ArrayAttr },
  loops: ({ init, dimensions }) => gatheringLoops(init, without(rankOf(init), dimensions)),
  resultNames: "broadcasted",
  parse: (p) => parseUnary(p, "broadcast", "dimensions"),
  print: (p, { op, dimensions }) => printWithAxes(p, op, "dimensions", dimensions),
  verify({ input: { type: from }, init: { type: to }, dimensions }) {
    if (from.rank + dimensions.length !== to.rank)
      return `input rank plus added dimensions does not match init rank. input rank: ${from.rank}, dimensions size: ${dimensions.length}, init rank: ${to.rank}`;
    const stray = dimensions.findIndex((axis) => axis < 0 || axis >= to.rank);
    if (stray >= 0)
      return `dimension ${stray} is out of range. expected range: [0, ${to.rank - 1}], got: ${dimensions[stray]}`;
    if (new Set(dimensions).size !== dimensions.length) return "dimensions should not contain duplicates";
    return firstVerdict(
      without(to.rank, dimensions),
      (axis, i) =>
        from.shape[i] !== to.shape[axis] &&
        `input dim ${i} should match init dim ${axis}. input: ${BigInt(from.shape[i])}, init: ${BigInt(to.shape[axis])}`,
    );
  },
});
