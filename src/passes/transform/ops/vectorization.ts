import { constantOfMixed } from "../../../dialects/shared/mixed.ts";
import * as transforms from "../../linalg/transforms.ts";
import {
  absentMeans,
  defineOp,
  definite,
  firstOperand,
  i1ArrayAttr,
  i64ArrayAttr,
  noteAt,
  opHandle,
  paramOrOpHandle,
  scalableList,
  silenceable,
  sizesOf,
  unitAttr,
  variadic,
} from "../kit.ts";
import { replacing } from "./structured.ts";

export const Vectorize = defineOp("transform.structured.vectorize", {
  summary: "Replaces each op by ops on vectors, with masks where those are larger",
  operands: { target: opHandle, vector_sizes: variadic(paramOrOpHandle) },
  attributes: {
    static_vector_sizes: absentMeans(i64ArrayAttr, []),
    scalable_sizes: absentMeans(i1ArrayAttr, []),
    vectorize_nd_extract: unitAttr,
    assume_dynamic_dims_match_vec_sizes: unitAttr,
    create_named_contraction: unitAttr,
  },
  format: `$target (\`vector_sizes\` custom<Sizes>($vector_sizes, $static_vector_sizes, $scalable_sizes)^)? attr-dict
    \`:\` type($target) (\`,\` type($vector_sizes)^)?`,
  directives: { Sizes: scalableList },
  consumes: firstOperand,
  applyToEach(target, step, script) {
    const sizes = sizesOf(step.op, step.static_vector_sizes, step.vector_sizes, script).map((given, dim) => {
      const size = constantOfMixed(given);
      if (size === undefined) throw silenceable(step.op, "expects each vector size to be a constant");
      return { size, scalable: Boolean(step.scalable_sizes[dim]) };
    });
    transforms.vectorize(script.rewriter, target, {
      sizes,
      extractsAnyRank: step.vectorize_nd_extract,
      fillsDynamicSizes: step.assume_dynamic_dims_match_vec_sizes,
      keepsContractions: step.create_named_contraction,
    });
  },
});

export const VectorizeChildren = defineOp("transform.structured.vectorize_children_and_apply_patterns", {
  summary: "Vectorizes all ops of static sizes inside each op, and tidies up",
  ...replacing,
  attributes: {
    fold_type_extensions_into_contract: unitAttr,
    vectorize_padding: unitAttr,
    vectorize_nd_extract: unitAttr,
    flatten_1d_depthwise_conv: unitAttr,
    disable_multi_reduction_to_contract_patterns: unitAttr,
    disable_transfer_permutation_map_lowering_patterns: unitAttr,
  },
  results: { transformed: opHandle },
  applyToEach(target, step, { rewriter }) {
    if (!target.def.is.isolatedFromAbove)
      throw definite(step.op, "requires isolated-from-above targets", noteAt(target, "non-isolated target"));
    transforms.vectorizeAll(rewriter, target, {
      foldsExtensions: step.fold_type_extensions_into_contract,
      vectorizesPadding: step.vectorize_padding,
      extractsAnyRank: step.vectorize_nd_extract,
      flattensDepthwise: step.flatten_1d_depthwise_conv,
      keepsReductions: step.disable_multi_reduction_to_contract_patterns,
      keepsPermutations: step.disable_transfer_permutation_map_lowering_patterns,
    });
    return [target];
  },
});
