import { ExtF, ExtSI } from "../../../dialects/arith/ops.ts";
import {
  anyVector,
  type Builder,
  elementOf,
  FloatType,
  IntegerType,
  type Rule,
  range,
  rule,
  type Type,
  type Value,
  withElementOf,
} from "../../../dialects/kit.ts";
import { isMasked } from "../../../dialects/vector/maskable.ts";
import {
  broadcast,
  Contraction,
  combine,
  extract,
  iterationSpace,
  OuterProduct,
  permuted,
  Reduction,
  type Vector,
} from "../../../dialects/vector/ops.ts";
import { dimsOf, isUnit, vectorType } from "../../../dialects/vector/shapes.ts";
import { assemble, blank, maskableRule, masked, subvector, transposed, zeros } from "../building.ts";
import { withLaneLimit } from "../limit.ts";
import { multiplyInto } from "../outer-products.ts";
import { asMatrixProduct, type Contract, type Indexed, operandsOf, withLoopAt } from "./loops.ts";
import { isPlainSum, unrollingRules } from "./unrolling.ts";

function canWiden(from: Type, to: Type): boolean {
  if (from instanceof FloatType && to instanceof FloatType) return from === to || from.width < to.width;
  return from === to || (from instanceof IntegerType && to instanceof IntegerType && from.width < to.width);
}

function widened(b: Builder, value: Value, element: Type): Value {
  if (elementOf(value.type) === element) return value;
  const fields = { in: value, out: withElementOf(value.type, element) };
  return b.insert((element instanceof FloatType ? ExtF : ExtSI).instantiate(fields, b.location)).result;
}

/** contract(a, b, acc) -> outerproduct(a[k], b[k], ...) for each step k of the sum */
export const toOuterProducts = maskableRule("vector-contract-to-outer-products", Contraction, {
  match(op) {
    const product = asMatrixProduct(op);
    if (!product || !canWiden(op.lhs.type.element, elementOf(op.acc.type))) return undefined;
    const { depth, resultLoops } = product;
    const { scalable } = iterationSpace(op);
    const [hasScalableRows, hasScalableColumns = true] = resultLoops.map((loop) => scalable[loop]);
    return !scalable[depth] && (!hasScalableRows || hasScalableColumns) && product;
  },
  build({ rows, columns, depth, resultLoops }, b, { acc, kind }, mask) {
    const factors = [rows, columns].map((factor) => withLoopAt(b, factor, depth, "first"));
    const masks = mask && transposed(b, mask, [depth, ...resultLoops]);
    let total = acc.as(anyVector);
    for (const step of range(factors[0].type.shape[0])) {
      const [lhs, rhs] = factors
        .map((factor) => extract(b, factor, [step]))
        .map((part) => widened(b, part, total.type.element));
      const fields = { lhs: lhs.as(anyVector), rhs, acc: total, kind, result: total.type };
      const stepMask = masks && subvector(b, masks, [step]);
      total = masked(b, stepMask, (inside) => inside.createOp(OuterProduct, fields)).result.as(anyVector);
    }
    return total;
  },
});

const isUnmaskedSum = (op: Contract): boolean => isPlainSum(op) && !isMasked(op.op);

/** contract(a, b, acc) -> [reduction(a[i] * b[j]) for each i and j] + acc */
const toDotProducts = rule("vector-contract-to-dot-products", Contraction, {
  match(op) {
    const product = isUnmaskedSum(op) ? asMatrixProduct(op) : undefined;
    const { scalable } = iterationSpace(op);
    return product?.depth === scalable.length - 1 && !scalable.slice(0, -1).includes(true) && product;
  },
  build({ rows, columns, depth }, b, { acc }) {
    const { type } = acc.as(anyVector);
    const rowAt = extractedOnce(b, withLoopAt(b, rows, depth, "last"));
    const columnAt = extractedOnce(b, withLoopAt(b, columns, depth, "last"));
    const sums = assemble(b, blank(b, type), type.rank, ([row, column]) =>
      b.create(Reduction, { kind: "add", vector: combine(b, "mul", rowAt(row), columnAt(column)).as(anyVector) }),
    );
    return combine(b, "add", sums, acc);
  },
});

/** Gives each row of a matrix, extracted when it is first asked for. A 1-d vector is its own only row. */
function extractedOnce(b: Builder, matrix: Vector): (row: number) => Value {
  const rows: Value[] = [];
  return (row) => {
    rows[row] ??= matrix.type.rank === 1 ? matrix : extract(b, matrix, [row]);
    return rows[row];
  };
}

/** contract(a, b, acc) -> a * b + acc, where each sum has one term */
const toElementwise = rule("vector-contract-to-elementwise", Contraction, {
  match(op) {
    const { loops } = operandsOf(op).acc;
    return isUnmaskedSum(op) && dimsOf(iterationSpace(op)).every((dim, loop) => loops.includes(loop) || isUnit(dim));
  },
  build(_, b, op) {
    const { lhs, rhs, acc } = operandsOf(op);
    const extents = dimsOf(iterationSpace(op));
    const spread = (factor: Indexed<Vector>): Indexed<Vector> => {
      const loops = [...acc.loops.filter((loop) => !factor.loops.includes(loop)), ...factor.loops];
      const type = vectorType(permuted(extents, loops), factor.value.type.element);
      return { value: type === factor.value.type ? factor.value : broadcast(b, factor.value, type), loops };
    };
    const sumsFirst = ({ value, loops }: Indexed<Vector>): Vector => {
      const order = [...loops.filter((loop) => !acc.loops.includes(loop)), ...acc.loops];
      return transposed(
        b,
        value,
        order.map((loop) => loops.indexOf(loop)),
      );
    };
    const [x, y] = [lhs, rhs]
      .map(spread)
      .map(sumsFirst)
      .map((factor) => extract(b, factor, zeros(factor.type.rank - acc.loops.length)));
    return multiplyInto(b, x, y, op);
  },
});

const STRATEGIES = {
  dot: [toDotProducts],
  llvmintr: [],
  outerproduct: [toOuterProducts],
  parallelarith: [toElementwise],
};

export type ContractionStrategy = keyof typeof STRATEGIES;
export const CONTRACTION_STRATEGIES = Object.keys(STRATEGIES) as ContractionStrategy[];

/** Lower contractions by `strategy`, after unrolling those that are too general for it. */
export const contractionRules = (strategy: ContractionStrategy): Rule[] =>
  withLaneLimit([...STRATEGIES[strategy], ...unrollingRules]);
