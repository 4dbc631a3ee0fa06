import * as linalg from "../../../dialects/linalg/ops.ts";
import { constantOfMixed, mixedList } from "../../../dialects/shared/mixed.ts";
import { parseAttributeText } from "../../../syntax/parse.ts";
import { COPY_BACK_OPS } from "../../linalg/padding/pad.ts";
import * as transforms from "../../linalg/transforms.ts";
import {
  type Attribute,
  absentMeans,
  anyAttr,
  arrayOf,
  boolAttr,
  type Context,
  DiagnosticError,
  defaulted,
  defineOp,
  definite,
  firstOperand,
  i64ArrayAttr,
  integerListAttr,
  isPermutation,
  noteAt,
  type Operation,
  opHandle,
  paramOrOpHandle,
  StringAttr,
  silenceable,
  sizesOf,
  stringAttr,
  type Type,
  unitAttr,
  variadic,
} from "../kit.ts";
import { replacing } from "./structured.ts";

/** A padding value may be a string, such as "0xFF800000", that is read as the operand's element type. */
function paddingValue(context: Context, step: Operation, given: Attribute, element: Type): Attribute {
  if (!(given instanceof StringAttr)) return given;
  try {
    return parseAttributeText(context, `${given.value} : ${element}`);
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    throw definite(step, `expects a padding that parses to '${element}', got ${given}`);
  }
}

export const Pad = defineOp("transform.structured.pad", {
  summary: "Pads the operands of each op to static sizes",
  operands: { target: opHandle, pad_to_multiple_of: variadic(paramOrOpHandle) },
  attributes: {
    padding_values: defaulted(arrayOf(anyAttr, "array attribute"), []),
    padding_dimensions: defaulted(integerListAttr, []),
    static_pad_to_multiple_of: absentMeans(i64ArrayAttr, []),
    nofold_flags: defaulted(integerListAttr, []),
    copy_back_op: defaulted(stringAttr, COPY_BACK_OPS[0]),
    use_prescribed_tensor_shapes: unitAttr,
  },
  results: { padded: opHandle, pad: opHandle, copy: opHandle },
  format: `$target (\`pad_to_multiple_of\` custom<Mixed>($pad_to_multiple_of, $static_pad_to_multiple_of)^)?
    (\`use_prescribed_tensor_shapes\` $use_prescribed_tensor_shapes^)? attr-dict \`:\` functional-type(operands, results)`,
  directives: { Mixed: mixedList },
  consumes: firstOperand,
  verify({ nofold_flags: flags, padding_dimensions: loops, static_pad_to_multiple_of: multiples, copy_back_op }) {
    if (flags.some((flag) => flag !== 0 && flag !== 1))
      return `expects nofold_flags to contain booleans (0/1), found [${flags.join(", ")}]`;
    if (loops.some((loop) => loop < 0))
      return `expects padding_dimensions to contain positive integers, found [${loops.join(", ")}]`;
    if (multiples.length > 0 && multiples.length !== loops.length)
      return "expects as many multiples as padding_dimensions";
    return !COPY_BACK_OPS.some((name) => name === copy_back_op) && "invalid copy_back_op";
  },
  applyToEach(target, step, script) {
    const { op, padding_values: given } = step;
    const { rewriter } = script;
    const multiples = sizesOf(op, step.static_pad_to_multiple_of, step.pad_to_multiple_of, script).map(constantOfMixed);
    if (multiples.includes(undefined)) throw silenceable(op, "expects each multiple to be a constant");
    const padded = transforms.pad(rewriter, target, {
      loops: step.padding_dimensions,
      multiples: multiples.map(Number),
      values: target.operands
        .slice(0, given.length)
        .map((operand, i) => paddingValue(rewriter.context, op, given[i], linalg.scalarTypeOf(operand))),
      nofold: step.nofold_flags.map(Boolean),
      copyBack: COPY_BACK_OPS.find((name) => name === step.copy_back_op),
      keepsDynamicSizes: step.use_prescribed_tensor_shapes,
    });
    return padded && [padded.op, padded.pads, padded.copies];
  },
});

export const Pack = defineOp("transform.structured.pack", {
  summary: "Lays out the operands of each op in tiles",
  operands: { target: opHandle, packed_sizes: variadic(paramOrOpHandle) },
  attributes: { static_packed_sizes: i64ArrayAttr },
  results: { packed_op: opHandle },
  format:
    "$target `packed_sizes` `=` custom<Mixed>($packed_sizes, $static_packed_sizes) attr-dict `:` functional-type(operands, results)",
  directives: { Mixed: mixedList },
  consumes: firstOperand,
  applyToEach: (target, { op, static_packed_sizes, packed_sizes }, script) => [
    transforms.pack(script.rewriter, target, sizesOf(op, static_packed_sizes, packed_sizes, script)),
  ],
});

/** `relayout` itself, or for an unpack, the pack that makes the init of what it unpacks. */
function packBehind(relayout: Operation, computing: Operation): Operation | undefined {
  const source = linalg.Unpack.match(relayout)?.source;
  if (!source) return relayout;
  return source.definingOp === computing ? computing.ask("destinations")?.[source.index].definingOp : undefined;
}

export const PackTranspose = defineOp("transform.structured.pack_transpose", {
  summary: "Reorders the dimensions of one packed operand of an op",
  operands: { target_pack_or_un_pack_op: opHandle, target_linalg_op: opHandle },
  attributes: { outer_perm: absentMeans(i64ArrayAttr, []), inner_perm: absentMeans(i64ArrayAttr, []) },
  results: { packed_op: opHandle, pack_op: opHandle, un_pack_op: opHandle },
  format: `$target_pack_or_un_pack_op \`with_compute_op\` \`(\` $target_linalg_op \`)\` (\`outer_perm\` \`=\` $outer_perm^)?
    (\`inner_perm\` \`=\` $inner_perm^)? attr-dict \`:\` functional-type(operands, results)`,
  consumes: ({ op }) => op.operands,
  verify({ outer_perm, inner_perm }) {
    if (!isPermutation(inner_perm)) return "inner_perm is not a valid permutation";
    if (!isPermutation(outer_perm)) return "outer_perm is not a valid permutation";
    return outer_perm.length + inner_perm.length === 0 && "at least one of inner_perm or outer_perm must be specified";
  },
  applyOnce({ op, outer_perm: outer, inner_perm: inner }, script) {
    const [relayouts, computing] = op.operands.map((handle) => script.ops(handle));
    if (relayouts.length === 0) return [];
    if (relayouts.length !== 1 || computing.length !== 1)
      throw silenceable(
        op,
        `requires target to map to exactly 1 packing op and 1 packed op (got ${relayouts.length} and ${computing.length})`,
      );
    const pack = packBehind(relayouts[0], computing[0]);
    if (!pack) throw silenceable(op, "could not find matching pack op", noteAt(relayouts[0], "for this op"));
    const made = transforms.transposePack(script.rewriter, computing[0], pack, { outer, inner });
    return made && [made.op, made.pack, made.unpacks];
  },
});

export const LowerPack = defineOp("transform.structured.lower_pack", {
  summary: "Writes each `linalg.pack` as a pad, a reshape and a transposition",
  ...replacing,
  attributes: { lowerPadLikeWithInsertSlice: defaulted(boolAttr, true) },
  results: { pad_op: opHandle, expand_shape_op: opHandle, transpose_op: opHandle },
  applyToEach(target, step, { rewriter }) {
    const made = transforms.lowerPack(rewriter, target, { alwaysTransposes: !step.lowerPadLikeWithInsertSlice });
    return made && [made.pad, made.expand, made.transpose];
  },
});

export const LowerUnpack = defineOp("transform.structured.lower_unpack", {
  summary: "Writes each `linalg.unpack` as a transposition, a reshape and a slice",
  ...replacing,
  attributes: { lowerUnpadLikeWithExtractSlice: defaulted(boolAttr, true) },
  results: { empty_op: opHandle, transpose_op: opHandle, collapse_shape_op: opHandle, extract_slice_op: opHandle },
  applyToEach(target, step, { rewriter }) {
    const made = transforms.lowerUnpack(rewriter, target, { alwaysTransposes: !step.lowerUnpadLikeWithExtractSlice });
    return made && [made.empty, made.transpose, made.collapse, made.slice];
  },
});
