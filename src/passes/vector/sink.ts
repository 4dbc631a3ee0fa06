import { Constant } from "../../dialects/arith/ops.ts";
import {
  anyVector,
  Builder,
  constantAttribute,
  constantNumber,
  elementOf,
  invertPermutation,
  producer,
  type Rule,
  required,
  rule,
  ruleForAny,
  sameItems,
  type Value,
  VectorType,
  withElementOf,
} from "../../dialects/kit.ts";
import { uniformAs } from "../../dialects/vector/constants.ts";
import {
  Broadcast,
  broadcast,
  Extract,
  extract,
  FMA,
  isExactExtraction,
  Transpose,
} from "../../dialects/vector/ops.ts";
import { transposed } from "./building.ts";
import { hasOneResultOnly, isElementwise, reshapedCopy } from "./elementwise.ts";

/** f(transpose(a), transpose(b)) -> transpose(f(a, b)). A constant operand is transposed back. */
const sinkTranspose = ruleForAny("vector-sink-transpose", isElementwise, {
  match(op) {
    const transposes = op.operands.filter((each) => !constantAttribute(each)).map((each) => producer(each, Transpose));
    const [first] = transposes;
    const agree = first && transposes.every((each) => each && sameItems(each.permutation, first.permutation));
    return agree && hasOneResultOnly(op) && first;
  },
  build({ vector, permutation }, b, op) {
    const original = (operand: Value): Value =>
      producer(operand, Transpose)?.vector ??
      (operand.is(anyVector) ? transposed(b, operand, invertPermutation(permutation)) : operand);
    return transposed(b, reshapedCopy(b, op, op.operands.map(original), vector.type).as(anyVector), permutation);
  },
});

const isSplat = (value: Value): boolean => value.is(anyVector) && constantNumber(value) !== undefined;

/** f(broadcast(a), broadcast(b)) -> broadcast(f(a, b)). A splat operand is made smaller. */
const sinkBroadcast = ruleForAny("vector-sink-broadcast", isElementwise, {
  match(op) {
    if (!hasOneResultOnly(op) || !op.result.is(anyVector)) return undefined;
    const sources = op.operands.filter((each) => !isSplat(each)).map((each) => producer(each, Broadcast)?.source.type);
    const [small] = sources;
    if (!small || (op.def === FMA && !(small instanceof VectorType))) return undefined;
    const agree = sources.every((type) => type && withElementOf(type, elementOf(small)) === small);
    return agree && { small, large: op.result.type };
  },
  build({ small, large }, b, op) {
    const original = (operand: Value): Value =>
      producer(operand, Broadcast)?.source ??
      b.create(Constant, {
        value: required(uniformAs(operand, withElementOf(small, elementOf(operand.type))), "splat"),
      });
    return broadcast(b, reshapedCopy(b, op, op.operands.map(original), small), large);
  },
});

/** f(a, b)[p] -> f(a[p], b[p]), where nothing else reads f */
const extractFirst = rule("vector-extract-before-elementwise", Extract, {
  match(extraction) {
    const { source, dynamic_position } = extraction;
    const op = source.definingOp;
    if (!op || !isElementwise(op.def) || op.def === FMA || !hasOneResultOnly(op) || !source.hasOneUse) return undefined;
    const hasOneOperandType = op.operands.every(({ type }) => type === op.operand(0).type);
    return hasOneOperandType && dynamic_position.length === 0 && isExactExtraction(extraction) && op;
  },
  rewrite(elementwise, _, { op, static_position, result }) {
    const b = Builder.before(elementwise);
    const parts = elementwise.operands.map((operand) => extract(b, operand.as(anyVector), static_position));
    op.replaceWith([reshapedCopy(b, elementwise, parts, result.type)]);
    elementwise.erase();
  },
});

/** Move transposes and broadcasts past elementwise ops, towards the contractions that can take them in. */
export const sinkRules: readonly Rule[] = [sinkTranspose, sinkBroadcast, extractFirst];
