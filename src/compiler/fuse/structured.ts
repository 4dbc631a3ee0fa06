import * as arith from "../../dialects/arith/ops.ts";
import { AffineBinary, AffineConstant, AffineDim, type AffineExpr, type Value } from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Substitution } from "../../terms/substitution.ts";
import { staticSize, type Term } from "../../terms/term.ts";
import { checkEqual } from "./checks.ts";
import type { Fusion } from "./fusion.ts";
import type { IntegerProducts } from "./integer-products.ts";
import { type LazyTensor, loopsAmong } from "./lazy-tensor.ts";

function termOfExpr(algebra: Algebra, expr: AffineExpr, loops: readonly Term[]): Term {
  if (expr instanceof AffineDim) return loops[expr.position];
  if (!(expr instanceof AffineBinary)) return algebra.integer(expr instanceof AffineConstant ? expr.value : 0);
  const [a, b] = [expr.lhs, expr.rhs].map((side) => termOfExpr(algebra, side, loops));
  if (expr.operator === "+") return algebra.add(a, b);
  if (expr.operator === "*") return algebra.mul(a, b);
  const quotient = algebra.op(expr.operator === "ceildiv" ? arith.CeilDivSI : arith.FloorDivSI, [a, b]);
  return expr.operator === "mod" ? algebra.sub(a, algebra.mul(quotient, b)) : quotient;
}

/** The extent of each loop, once the operands have been checked to agree on it. */
function loopSizes(fusion: Fusion, nest: linalg.Structured): Term[] {
  const operands = linalg.operandsOf(nest);
  return linalg
    .loopSources(nest.indexingMaps, nest.iteratorTypes.length)
    .map((sources) => {
      const sizes = sources.map(({ operand, dim }) => fusion.tensorOf(operands[operand]).sizes[dim]);
      const chosen = Math.max(
        sizes.findIndex((size) => staticSize(size) !== undefined),
        0,
      );
      const place = (i: number): string => `dimension ${sources[i].dim} of operand #${sources[i].operand}`;
      for (const [i, size] of sizes.entries())
        if (size !== sizes[chosen])
          checkEqual(
            fusion,
            size,
            sizes[chosen],
            `the operands' sizes disagree at ${place(i)} and ${place(chosen)} of '${nest.op.name}'`,
            nest.op,
          );
      return sizes[chosen];
    })
    .map((size) => fusion.algebra.normalize(size));
}

/** The results of a linalg op. Each is a reduction over the loops that its map leaves out, if there are any. */
export function lazyResults(fusion: Fusion, products: IntegerProducts, nest: linalg.Structured): LazyTensor[] {
  const { algebra, tensors } = fusion;
  const { op, inputs, inits, indexingMaps, body } = nest;
  const sizes = loopSizes(fusion, nest);
  const iteration = tensors.indicesFor(sizes);
  const indicesOf = (operand: number): Term[] =>
    indexingMaps[operand].results.map((expr) => termOfExpr(algebra, expr, iteration));
  const elementOf = (value: Value, operand: number): Term =>
    linalg.isTensor(value)
      ? fusion.checkedAccess(fusion.tensorOf(value), indicesOf(operand), op)
      : fusion.termOf(value);
  const accumulators = inits.map((_, i) => algebra.accumulator(algebra.outer(body.arguments[inputs.length + i]).type));
  const { value: steps, guards } = fusion.inLoops(loopsAmong(iteration), () =>
    fusion.liftIteration(body, iteration, [...inputs.map(elementOf), ...accumulators]),
  );
  const before = inits.map((init, i) => tensors.access(fusion.tensorOf(init), indicesOf(inputs.length + i)));

  return inits.map((init, result) => {
    const indices = indicesOf(inputs.length + result);
    const loops = loopsAmong(iteration).filter((loop) => !indices.includes(loop));
    const once = new Substitution(
      algebra,
      accumulators.map((each, i) => [each, before[i]]),
    );
    const sum = loops.length > 0 && algebra.reduced({ loops, accumulators, inits: before, steps, guards }, result);
    const definition = sum
      ? { indices, body: products.rewritten(sum, loopsAmong(indices), op) ?? sum, guards: [] }
      : { indices, body: once.of(steps[result]), guards: once.ofGuards(guards) };
    const lazy = fusion.tensorOf(init);
    return tensors.defined(tensors.sizesOf(lazy), lazy.element, op.location, definition);
  });
}
