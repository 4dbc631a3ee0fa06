// The ops whose operands are indexed by affine maps of one set of loops.
import {
  AffineDim,
  type AffineMap,
  type AnyView,
  anyAttr,
  anyFloat,
  anyInteger,
  anyOf,
  anyType,
  defineOp,
  dictionaryAttr,
  elementOf,
  FloatType,
  haveCompatibleShapes,
  i64Attr,
  type Operation,
  optional,
  optionalAttr,
  RankedType,
  type Region,
  rankedTensor,
  rankedTensorOf,
  sameItems,
  typesOf,
  unitAttr,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import { INS_AND_OUTS, RESULTS, verifyBody } from "../shared/ins-and-outs.ts";
import { indexingMaps, operandList, writingTo } from "./structure.ts";

interface Mapped {
  readonly op: Operation;
  readonly indexing_maps: readonly AffineMap[];
}

function verifyResults({ op }: AnyView): Verdict {
  const outputs = op.ask("destinations") ?? [];
  return !sameItems(typesOf(op.results), typesOf(outputs)) && "expected results of the same types as its outputs";
}

/** Each operand has a map, whose results are distinct loops. */
function verifyMaps(view: Mapped): Verdict {
  const { op, indexing_maps: maps } = view;
  if (maps.length !== op.operandCount) return "expected an indexing map for each operand";
  const wrong = op.operands.findIndex(({ type }, i) => {
    const { results, dimCount } = maps[i];
    const isProjection =
      results.every((result) => result instanceof AffineDim) && new Set(results).size === results.length;
    return (
      !isProjection || dimCount !== maps[0].dimCount || results.length !== (type instanceof RankedType ? type.rank : 0)
    );
  });
  return wrong >= 0 ? `expected map ${wrong} to give a loop for each dimension of its operand` : verifyResults(view);
}

const floats = rankedTensorOf(anyFloat);

const attention = {
  attributes: { indexing_maps: indexingMaps, decomposition_config: optionalAttr(dictionaryAttr) },
  regions: { region: "oneBlock" },
  verify: (view: Mapped & { readonly region: Region }): Verdict => {
    const score = view.region.body.arguments[0]?.type;
    if (!(score instanceof FloatType)) return "expected its region to take a score";
    return verifyMaps(view) || verifyBody(view.region, [score], score);
  },
} as const;
const attentionInputs = { query: floats, key: floats, value: floats, scale: anyFloat, mask: optional(rankedTensor) };
const ATTENTION_INPUTS = `prop-dict attr-dict ${operandList("ins", "query", "key", "value", "scale", "mask?")}`;

export const Attention = defineOp("iree_linalg_ext.attention", {
  summary: "softmax(region(query * keyᵀ * scale) + mask) * value, where a false in a mask of integers hides a key",
  operands: { ...attentionInputs, output: floats },
  ...attention,
  ...writingTo("output"),
  format: `${ATTENTION_INPUTS} ${operandList("outs", "output")} $region ${RESULTS}`,
});

export const OnlineAttention = defineOp("iree_linalg_ext.online_attention", {
  summary: "Adds more keys to an attention that is not yet divided by its sum, and updates its running maximum and sum",
  operands: { ...attentionInputs, output: floats, max: floats, sum: floats },
  ...attention,
  ...writingTo("output", "max", "sum"),
  format: `${ATTENTION_INPUTS} ${operandList("outs", "output", "max", "sum")} $region ${RESULTS}`,
});

const integers = rankedTensorOf(anyInteger);
const scales = anyOf([floats, anyFloat]);
const zeroPoints = optional(anyOf([integers, anyInteger]));
const AFFINE_QUANTIZATION = `prop-dict attr-dict ${operandList("ins", "input", "scale", "zero_point?")} ${operandList("outs", "output")} ${RESULTS}`;

export const Quantize = defineOp("iree_linalg_ext.quantize_affine", {
  summary: "round(input / scale) + zero point, clamped to a range",
  operands: { input: floats, scale: scales, zero_point: zeroPoints, output: integers },
  attributes: {
    indexing_maps: indexingMaps,
    quant_min: i64Attr,
    quant_max: i64Attr,
    storage_unsigned: unitAttr,
    zp_unsigned: unitAttr,
  },
  ...writingTo("output"),
  format: AFFINE_QUANTIZATION,
  verify: verifyMaps,
});

export const Dequantize = defineOp("iree_linalg_ext.dequantize_affine", {
  summary: "(input - zero point) * scale",
  operands: { input: integers, scale: scales, zero_point: zeroPoints, output: floats },
  attributes: { indexing_maps: indexingMaps, input_unsigned: unitAttr, zp_unsigned: unitAttr },
  ...writingTo("output"),
  format: AFFINE_QUANTIZATION,
  verify: verifyMaps,
});

export const CustomOp = defineOp("iree_linalg_ext.custom_op", {
  summary: "Its region, which IREE runs on tiles of the operands, run on the whole of them",
  operands: { inputs: variadic(anyType), outputs: variadic(rankedTensor) },
  attributes: { indexing_maps: indexingMaps, iterator_types: anyAttr },
  ...writingTo("outputs"),
  regions: { region: "oneBlock" },
  format: `\`{\` \`indexing_maps\` \`=\` $indexing_maps \`,\` \`iterator_types\` \`=\` $iterator_types \`}\` attr-dict-with-keyword ${INS_AND_OUTS} $region ${RESULTS}`,
  verify(view) {
    const { arguments: args } = view.region.body;
    const { operands } = view.op;
    const isTileOf = ({ type }: Value, { type: whole }: Value): boolean =>
      type === whole || (elementOf(type) === elementOf(whole) && haveCompatibleShapes(type, whole));
    if (args.length !== operands.length || args.some((arg, i) => !isTileOf(arg, operands[i])))
      return "expected its region to take a tile of each operand";
    return verifyResults(view) || verifyBody(view.region, typesOf(args), ...typesOf(args.slice(view.inputs.length)));
  },
  evaluate({ inputs, outputs }, { region }, machine) {
    const outer = machine.iteration;
    machine.iteration = [];
    const results = machine.run(region, [...inputs, ...outputs]);
    machine.iteration = outer;
    return results;
  },
});
