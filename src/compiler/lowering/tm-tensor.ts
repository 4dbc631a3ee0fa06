import * as arith from "../../dialects/arith/ops.ts";
import {
  type Builder,
  bool,
  index,
  indexType,
  type Operation,
  type Region,
  type Rule,
  rankedTensor,
  rule,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { convert } from "../../dialects/linalg/scalar-functions.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import * as tm from "../../dialects/tm_tensor/ops.ts";
import {
  add,
  all,
  compare,
  ensureSizes,
  extract,
  generate,
  type Index,
  insert,
  min,
  mul,
  not,
  overSizes,
  select,
  some,
  toIndex,
} from "./build.ts";

/** The inputs and then the outputs, if they are tensors. */
export function tensorOperands({ op }: { readonly op: Operation }): Ranked[] | false {
  const { operands } = op;
  return operands.every(linalg.isTensor) && operands;
}

const asTensors = (values: readonly Value[]): Ranked[] => values.map((value) => value.as(rankedTensor));

/** A line of a tensor along one dimension. */
interface Line {
  /** The indices of the other dimensions. */
  readonly rest: readonly Index[];
  at(position: Mixed): Mixed[];
}

function overLines(
  b: Builder,
  sizes: readonly Mixed[],
  along: number,
  inits: readonly Value[],
  body: (b: Builder, line: Line, carried: readonly Value[]) => readonly Value[],
): Ranked[] {
  return asTensors(
    overSizes(b, sizes.toSpliced(along, 1), inits, (inner, rest, carried) =>
      body(inner, { rest, at: (position) => [...rest.slice(0, along), position, ...rest.slice(along)] }, carried),
    ),
  );
}

/** scan -> a loop along each line, carrying the running total */
const lowerScan = rule("lower-scan", tm.Scan, {
  match: tensorOperands,
  build([input, ...outputs], outer, { dimension, inclusive, region }) {
    const sizes = tensor.sizesOf(outer, input);
    ensureSizes(outer, tensor.sizesOf(outer, outputs[0]), sizes);
    ensureSizes(outer, tensor.sizesOf(outer, outputs[1]), sizes.toSpliced(dimension, 1));
    return overLines(outer, sizes, dimension, outputs, (b, { rest, at }, [before, totals]) => {
      const [after, last] = scf.buildFor(
        b,
        { upper: sizes[dimension] },
        [before, extract(b, totals, rest)],
        (inner, i, [output, total]) => {
          const [next] = scf.buildIf(
            inner,
            compare(inner, "eq", i, 0).as(bool),
            (first) => [inclusive ? extract(first, input, at(i)) : total],
            (later) =>
              later.cloneBody(region.body, [total, extract(later, input, at(inclusive ? i : add(later, i, -1)))]),
          );
          return [insert(inner, next, output, at(i)), next];
        },
      );
      return [after, insert(b, last, totals, rest)];
    });
  },
});

/** scatter -> for each update: original[place] = body(update, original[place]) */
const lowerScatter = rule("lower-tm-scatter", tm.Scatter, {
  match: tensorOperands,
  build([updates, starts, original], outer, { dimension_map, region }) {
    const sizes = tensor.sizesOf(outer, updates);
    ensureSizes(outer, tensor.sizesOf(outer, starts), [sizes[0], dimension_map.length]);
    const leading: Mixed[] = original.type.shape.slice(sizes.length - 1).map(() => 0);
    return asTensors(
      overSizes(outer, sizes, [original], (b, at, [carried]) => {
        const place = [...leading, ...at.slice(1)];
        for (const [i, dim] of dimension_map.entries())
          place[dim] = add(b, place[dim], toIndex(b, extract(b, starts, [at[0], i])));
        const [combined] = b.cloneBody(region.body, [extract(b, updates, at), extract(b, carried, place)]);
        return [insert(b, combined, carried, place)];
      }),
    );
  },
});

/** What the comparison says of two rows of elements. */
function precedes(b: Builder, comparison: Region, first: readonly Value[], second: readonly Value[]): Value {
  return b.cloneBody(
    comparison.body,
    first.flatMap((each, i) => [each, second[i]]),
  )[0];
}

/** Merges the sorted runs of `width` positions in a line of `order`, two by two, into `merged`. Ties keep their order. */
function mergeRuns(
  outer: Builder,
  order: Value,
  merged: Value,
  { at }: Line,
  length: Mixed,
  width: Index,
  overtakes: (b: Builder, right: Index, left: Index) => Value,
): readonly Value[] {
  const positionAt = (b: Builder, i: Value): Index => extract(b, order, at(i.as(index))).as(index);
  return scf.buildFor(outer, { upper: length, step: mul(outer, width, 2) }, [merged], (run, start, [before]) => {
    const middle = min(run, add(run, start, width), length);
    const end = min(run, add(run, middle, width), length);
    return scf
      .buildFor(run, { lower: start, upper: end }, [before, start, middle], (b, k, [carried, left, right]) => {
        const hasRight = compare(b, "slt", right, end);
        const hasBoth = all(b, compare(b, "slt", left, middle), hasRight).as(bool);
        const [takesRight] = scf.buildIf(
          b,
          hasBoth,
          (inner) => [overtakes(inner, positionAt(inner, right), positionAt(inner, left))],
          () => [hasRight],
        );
        const taken = select(b, takesRight, right, left);
        const next = add(b, taken.as(index), 1);
        return [
          insert(b, positionAt(b, taken), carried, at(k)),
          select(b, takesRight, left, next),
          select(b, takesRight, next, right),
        ];
      })
      .slice(0, 1);
  });
}

/** sort -> a merge sort of the positions in each line, and a gather by them */
const lowerSort = rule("lower-sort", tm.Sort, {
  match: tensorOperands,
  build(operands, outer, { dimension, region }) {
    const sizes = tensor.sizesOf(outer, operands[0]);
    for (const operand of operands) ensureSizes(outer, tensor.sizesOf(outer, operand), sizes);
    const length = sizes[dimension];
    const mergeLines = (b: Builder, order: Value, width: Index): Ranked[] =>
      overLines(b, sizes, dimension, [tensor.empty(b, sizes, indexType)], (inLine, line, [merged]) =>
        mergeRuns(inLine, order, merged, line, length, width, (inner, ...positions) => {
          const [right, left] = positions.map((i) => operands.map((operand) => extract(inner, operand, line.at(i))));
          return all(inner, precedes(inner, region, right, left), not(inner, precedes(inner, region, left, right)));
        }),
      );
    const [sorted] = scf.buildWhile(
      outer,
      [generate(outer, sizes, indexType, (_, at) => at[dimension]), arith.indexValue(outer, 1)],
      (b, [, width]) => ({ condition: compare(b, "slt", width, length).as(bool) }),
      (b, [order, width]) => [...mergeLines(b, order, width.as(index)), mul(b, width.as(index), 2)],
    );
    return operands.map((operand) => {
      const gathered = generate(outer, sizes, operand.type.element, (b, at) =>
        extract(b, operand, at.with(dimension, extract(b, sorted, at).as(index))),
      );
      return tensor.castTo(outer, gathered, operand.type);
    });
  },
});

/** topk -> each element sinks through the best so far, and pushes the rest down */
const lowerTopk = rule("lower-topk", tm.Topk, {
  match: tensorOperands,
  build(operands, outer, { dimension, region }) {
    const [[values, given], outputs] = [operands.slice(0, -2), operands.slice(-2)];
    const [sizes, count] = [tensor.sizesOf(outer, values), tensor.sizeOf(outer, outputs[0], dimension)];
    for (const output of outputs) ensureSizes(outer, tensor.sizesOf(outer, output), sizes.with(dimension, count));
    const sink = (start: Builder, { at }: Line, best: readonly Value[], entry: readonly Value[]): readonly Value[] =>
      scf
        .buildFor(start, { upper: count }, [...best, ...entry], (b, k, carried) => {
          const [tables, moving] = [carried.slice(0, 2), carried.slice(2)];
          const held = tables.map((table) => extract(b, table, at(k)));
          const wins = precedes(b, region, [moving[0]], [held[0]]);
          const isTie = compare(b, "eq", wins, precedes(b, region, [held[0]], [moving[0]]));
          const swaps = some(b, wins, all(b, isTie, compare(b, "slt", moving[1], held[1])));
          return [
            ...tables.map((table, i) => insert(b, select(b, swaps, moving[i], held[i]), table, at(k))),
            ...moving.map((each, i) => select(b, swaps, held[i], each)),
          ];
        })
        .slice(0, 2);
    return overLines(outer, sizes, dimension, outputs, (inLine, line, before) =>
      scf.buildFor(inLine, { upper: sizes[dimension] }, before, (b, i, best) => {
        const place = given ? extract(b, given, line.at(i)) : convert(b, i, outputs[1].type.element);
        return sink(b, line, best, [extract(b, values, line.at(i)), place]);
      }),
    );
  },
});

export const tmTensorRules: readonly Rule[] = [lowerScan, lowerScatter, lowerSort, lowerTopk];
