// The checks and meanings of scans, sorts and top-k, which `tm_tensor` and `iree_linalg_ext` both have.
import {
  compatibleShapes,
  type Data,
  DYNAMIC,
  IntegerType,
  i1,
  type Machine,
  NoSemantics,
  poison,
  type RankedType,
  type Region,
  range,
  UndefinedBehavior,
  type Verdict,
} from "../kit.ts";
import {
  checkShape,
  forEachLine,
  type InsAndOuts,
  type InsAndOutsData,
  updateOutputs,
  verifyBody,
  verifyInsAndOuts,
} from "./ins-and-outs.ts";

/** An op that works on each line of its operands along a dimension. */
export interface Along {
  readonly dimension: number;
  readonly region: Region;
}
type LineOp = Along & InsAndOuts;

export const DIMENSION = "`dimension` `(` $dimension `)`";

export function verifyDimension(dimension: number, { shape }: RankedType): Verdict {
  return !(dimension >= 0 && dimension < shape.length) && `dimension must be within [0, ${shape.length})`;
}

export function holds(comparison: Region, args: readonly Data[], machine: Machine): boolean {
  const [answer] = machine.run(comparison, args);
  if (answer === poison) throw new UndefinedBehavior("the comparison gives poison");
  return answer !== 0n;
}

export function verifyScan(view: LineOp): Verdict {
  const problem = verifyInsAndOuts(view, [1], 2) || verifyDimension(view.dimension, view.inputs[0].type);
  if (problem) return problem;
  const [{ shape, element }, output, accumulator] = [...view.inputs, ...view.outputs].map(({ type }) => type);
  if (output.element !== element || accumulator.element !== element)
    return "expected input, output and accumulator element types to be identical";
  if (!compatibleShapes(shape, output.shape)) return "incompatible input/output shapes";
  if (!compatibleShapes(shape.toSpliced(view.dimension, 1), accumulator.shape))
    return "incompatible input/accumulator shapes";
  return verifyBody(view.region, [element, element], element);
}

export function evaluateScan(
  args: InsAndOutsData,
  { dimension, inclusive, region }: Along & { readonly inclusive: boolean },
  machine: Machine,
): Data[] {
  return updateOutputs(args, ([input], [output, accumulator]) => {
    checkShape(output.shape, input.shape);
    checkShape(accumulator.shape, input.shape.toSpliced(dimension, 1));
    forEachLine(input.shape, dimension, (at, rest) => {
      let total = accumulator.load(rest);
      for (let i = 0; i < input.shape[dimension]; i++) {
        if (i > 0) [total] = machine.run(region, [total, input.at(at(inclusive ? i : i - 1))]);
        else if (inclusive) total = input.at(at(0));
        output.store(at(i), total);
      }
      accumulator.store(rest, total);
    });
  });
}

export function verifySort(view: LineOp): Verdict {
  const types = view.outputs.map(({ type }) => type);
  return (
    verifyInsAndOuts(view, [0], Math.max(types.length, 1)) ||
    verifyDimension(view.dimension, types[0]) ||
    (types.some(({ shape }) => !compatibleShapes(shape, types[0].shape)) && "expected outputs of one shape") ||
    verifyBody(
      view.region,
      types.flatMap(({ element }) => [element, element]),
      i1,
    )
  );
}

export function evaluateSort(args: InsAndOutsData, { dimension, region }: Along, machine: Machine): Data[] {
  return updateOutputs(args, (_, outputs) => {
    const [{ shape }] = outputs;
    for (const output of outputs) checkShape(output.shape, shape);
    const inOrder = (a: readonly Data[], b: readonly Data[]): number =>
      Number(
        holds(
          region,
          a.flatMap((each, i) => [each, b[i]]),
          machine,
        ),
      );
    forEachLine(shape, dimension, (at) => {
      const rows = range(shape[dimension]).map((i) => outputs.map((output) => output.load(at(i))));
      rows.sort((a, b) => inOrder(b, a) - inOrder(a, b));
      for (const [i, row] of rows.entries()) for (const [k, output] of outputs.entries()) output.store(at(i), row[k]);
    });
  });
}

export function verifyTopk(view: LineOp): Verdict {
  const problem = verifyInsAndOuts(view, [1, 2], 2) || verifyDimension(view.dimension, view.inputs[0].type);
  if (problem) return problem;
  const [values, given] = view.inputs.map(({ type }) => type);
  const [best, indices] = view.outputs.map(({ type }) => type);
  const across = ({ shape }: RankedType): number[] => shape.toSpliced(view.dimension, 1, DYNAMIC);
  if (best.element !== values.element) return "expected input/output value types to be identical";
  if (!(indices.element instanceof IntegerType) || (given && given.element !== indices.element))
    return "expected input/output indices of one integer type";
  if (given && !compatibleShapes(given.shape, values.shape)) return "input indices/values shape must match";
  if (!compatibleShapes(best.shape, indices.shape)) return "output indices/values shape must match";
  if (!compatibleShapes(across(values), best.shape)) return "incompatible input/output shapes";
  return verifyBody(view.region, [values.element, values.element], i1);
}

export function evaluateTopk(args: InsAndOutsData, { dimension, region }: Along, machine: Machine): Data[] {
  return updateOutputs(args, ([values, given], [best, indices]) => {
    checkShape(indices.shape, values.shape.toSpliced(dimension, 1, best.shape[dimension]));
    checkShape(best.shape, indices.shape);
    if ([values, best.snapshot()].some(({ elements }) => Array.from(elements).includes(Number.NaN)))
      throw new NoSemantics("ranks a NaN, whose place depends on the order of the comparisons");
    forEachLine(values.shape, dimension, (at) => {
      // What the outputs hold is merged first, last one first, which leaves it as it is if it is sorted.
      const entries: Data[][] = [
        ...range(best.shape[dimension])
          .map((k): Data[] => [best.load(at(k)), indices.load(at(k))])
          .reverse(),
        ...range(values.shape[dimension]).map((i): Data[] => [values.at(at(i)), given?.at(at(i)) ?? BigInt(i)]),
      ];
      for (const [filled, entry] of entries.entries()) {
        let [value, place] = entry;
        for (let k = 0; k < best.shape[dimension] && k <= filled; k++) {
          const [held, heldPlace]: Data[] = [best.load(at(k)), indices.load(at(k))];
          const wins = k === filled || holds(region, [value, held], machine);
          const isTie = wins === holds(region, [held, value], machine);
          const isEarlier = place !== poison && heldPlace !== poison && place < heldPlace;
          if (!wins && !(isTie && isEarlier)) continue;
          best.store(at(k), value);
          indices.store(at(k), place);
          value = held;
          place = heldPlace;
        }
      }
    });
  });
}
