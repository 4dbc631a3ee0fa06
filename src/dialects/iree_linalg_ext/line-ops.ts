import {
  boolAttr,
  compatibleShapes,
  DYNAMIC,
  defaulted,
  defineOp,
  forEachIndex,
  i1,
  i64Attr,
  index,
  isIntegerOrIndex,
  MemRefData,
  normalizer,
  optional,
  ShapedData,
  unitAttr,
  variadic,
} from "../kit.ts";
import {
  checkShape,
  forEachLine,
  INS_AND_OUTS,
  RESULTS,
  shaped,
  updateOutputs,
  verifyBody,
  verifyInsAndOuts,
} from "../shared/ins-and-outs.ts";
import {
  DIMENSION,
  evaluateScan,
  evaluateSort,
  evaluateTopk,
  holds,
  verifyDimension,
  verifyScan,
  verifySort,
  verifyTopk,
} from "../shared/line-ops.ts";
import { listed, listedData, operandList, writingTo } from "./structure.ts";

const regions = { region: "oneBlock" } as const;

export const Scan = defineOp("iree_linalg_ext.scan", {
  summary: "The running totals along a dimension, and the last of each line",
  operands: { input: shaped, output: shaped, accumulator: shaped },
  attributes: { dimension: i64Attr, inclusive: boolAttr },
  ...writingTo("output", "accumulator"),
  regions,
  format: `attr-dict ${DIMENSION} \`inclusive\` \`(\` $inclusive \`)\` ${operandList("ins", "input")} ${operandList("outs", "output", "accumulator")} $region ${RESULTS}`,
  verify: ({ op, input, output, accumulator, dimension, region }) =>
    verifyScan({ ...listed(op, [input], [output, accumulator]), dimension, region }),
  evaluate: ({ input, output, accumulator }, view, machine) =>
    evaluateScan(listedData([input], [output, accumulator]), view, machine),
});

const snapshotOf = (operand: ShapedData | MemRefData): ShapedData =>
  operand instanceof MemRefData ? operand.snapshot() : operand;

/** Earlier releases of IREE have no inputs, and sort the outputs. */
export const Sort = defineOp("iree_linalg_ext.sort", {
  summary: "Sorts tensors together along a dimension; its region says whether two places are in order",
  operands: { inputs: variadic(shaped), outputs: variadic(shaped) },
  attributes: { dimension: i64Attr, is_stable: defaulted(boolAttr, false) },
  ...writingTo("outputs"),
  regions,
  format: `attr-dict ${DIMENSION} (\`is_stable\` \`(\` $is_stable^ \`)\`)? ${INS_AND_OUTS} $region ${RESULTS}`,
  verify({ op, inputs, outputs, dimension, region }) {
    const differs = inputs.some(
      ({ type }, i) =>
        type.element !== outputs[i]?.type.element || !compatibleShapes(type.shape, outputs[i].type.shape),
    );
    if (differs || ![0, outputs.length].includes(inputs.length)) return "expected an output like each input";
    return verifySort({ op, inputs: [], outputs, dimension, region });
  },
  evaluate({ inputs, outputs }, view, machine) {
    const filled = outputs.map((output, i) => {
      if (!inputs[i]) return output;
      checkShape(output.shape, inputs[i].shape);
      if (output instanceof ShapedData) return inputs[i];
      const source = snapshotOf(inputs[i]);
      forEachIndex(source.shape, (at) => output.store(at, source.at(at)));
      return output;
    });
    return evaluateSort({ inputs: [], outputs: filled }, view, machine);
  },
});

export const Topk = defineOp("iree_linalg_ext.topk", {
  summary: "Merges the best values along a dimension, and their indices, into its sorted outputs",
  operands: { values: shaped, indices: optional(shaped), best: shaped, best_indices: shaped },
  attributes: { dimension: i64Attr },
  ...writingTo("best", "best_indices"),
  regions,
  format: `attr-dict ${DIMENSION} ${operandList("ins", "values", "indices?")} ${operandList("outs", "best", "best_indices")} $region ${RESULTS}`,
  verify: ({ op, values, indices, best, best_indices, dimension, region }) =>
    verifyTopk({ ...listed(op, [values, indices], [best, best_indices]), dimension, region }),
  evaluate: ({ values, indices, best, best_indices }, view, machine) =>
    evaluateTopk(listedData([values, indices], [best, best_indices]), view, machine),
});

export const TopkV2 = defineOp("iree_linalg_ext.topk_v2", {
  summary: "As `topk`, but the output of indices may be left out",
  operands: { values: shaped, indices: optional(shaped), best: shaped, best_indices: optional(shaped) },
  attributes: { dimension: i64Attr, is_sorted: unitAttr },
  ...writingTo("best", "best_indices"),
  regions,
  format: `attr-dict ${DIMENSION} (\`is_sorted\` $is_sorted^)? ${operandList("ins", "values", "indices?")} ${operandList("outs", "best", "best_indices?")} $region ${RESULTS}`,
  verify({ op, values, indices, best, best_indices, dimension, region }) {
    const lists = listed(op, [values, indices], [best, best_indices]);
    if (best_indices) return verifyTopk({ ...lists, dimension, region });
    const { shape, element } = values.type;
    const fits =
      best.type.element === element && compatibleShapes(shape.toSpliced(dimension, 1, DYNAMIC), best.type.shape);
    return (
      verifyInsAndOuts(lists, [1], 1) ||
      verifyDimension(dimension, values.type) ||
      (!fits && "incompatible input/output types") ||
      verifyBody(region, [element, element], i1)
    );
  },
  evaluate({ values, indices, best, best_indices }, view, machine) {
    const outputs = [best, best_indices ?? ShapedData.filled(best.shape, 0n)];
    return evaluateTopk(listedData([values, indices], outputs), view, machine).slice(0, view.results.length);
  },
});

export const ArgCompare = defineOp("iree_linalg_ext.arg_compare", {
  summary: "The first element along a dimension that no other beats, and its index; the outputs compete too",
  operands: {
    values: shaped,
    indices: optional(shaped),
    best: shaped,
    best_index: shaped,
    index_base: optional(index),
  },
  attributes: { dimension: i64Attr },
  ...writingTo("best", "best_index"),
  regions,
  format: `attr-dict ${DIMENSION} ${operandList("ins", "values", "indices?")} ${operandList("outs", "best", "best_index")} (\`index_base\` \`(\` $index_base^ \`:\` type($index_base) \`)\`)? $region ${RESULTS}`,
  verify({ op, values, indices, best, best_index, dimension, region }) {
    const { shape, element } = values.type;
    const across = shape.toSpliced(dimension, 1);
    const indexElement = best_index.type.element;
    return (
      verifyInsAndOuts(listed(op, [values, indices], [best, best_index]), [1, 2], 2) ||
      verifyDimension(dimension, values.type) ||
      ([best, best_index].some(({ type }) => !compatibleShapes(type.shape, across)) &&
        "expected outputs of the input's shape without that dimension") ||
      (indices && !compatibleShapes(indices.type.shape, shape) && "input indices/values shape must match") ||
      (best.type.element !== element && "expected input/output value types to be identical") ||
      ((!isIntegerOrIndex(indexElement) || (indices && indices.type.element !== indexElement)) &&
        "expected input/output indices of one integer type") ||
      verifyBody(region, [element, element], i1)
    );
  },
  evaluate: (args, { dimension, region, best_index }, machine) =>
    updateOutputs(
      listedData([args.values, args.indices], [args.best, args.best_index]),
      ([values, given], [best, index]) => {
        for (const output of [best, index]) checkShape(output.shape, values.shape.toSpliced(dimension, 1));
        const wrap = normalizer(best_index.type.element);
        forEachLine(values.shape, dimension, (at, rest) => {
          for (let i = 0; i < values.shape[dimension]; i++) {
            if (!holds(region, [values.at(at(i)), best.load(rest)], machine)) continue;
            best.store(rest, values.at(at(i)));
            index.store(rest, given?.at(at(i)) ?? wrap((args.index_base ?? 0n) + BigInt(i)));
          }
        });
      },
    ),
});
