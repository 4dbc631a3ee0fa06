import { booleanOption, choiceOption, definePass, type Pass, type PassOption } from "../../../dialects/kit.ts";
import { applyPatterns } from "../../patterns.ts";
import { convertToLlvm } from "../../to-llvm/lowering.ts";
import { CONTRACTION_STRATEGIES } from "../contraction/strategies.ts";
import { loadAndStoreRules } from "../loads-and-stores.ts";
import { preparationRules, vectorToLlvmRules } from "./rules.ts";

const TRANSPOSES = {
  eltwise: "eltwise",
  llvmintr: "llvmintr",
  shuffle1d: "shuffle_1d",
  shuffle16x16: "shuffle_16x16",
} as const;

const ARCHITECTURE_OPTIONS = ["amx", "arm-bf16", "arm-i8mm", "arm-neon", "arm-sve", "x86vector"];

const convertVectorToLlvm = definePass({
  name: "convert-vector-to-llvm",
  summary: "Lowers vector ops to rows, and those to the llvm dialect",
  options: {
    "reassociate-fp-reductions": booleanOption(false, "Let LLVM combine the floats of a reduction in any order"),
    "force-32bit-vector-indices": booleanOption(true, "Compare the lanes of masks in 32 bits"),
    "use-vector-alignment": booleanOption(false, "Assume that each load and store is aligned as its vector is"),
    "vector-contract-lowering": choiceOption(CONTRACTION_STRATEGIES, "What contractions become"),
    "vector-transpose-lowering": choiceOption(
      Object.keys(TRANSPOSES) as (keyof typeof TRANSPOSES)[],
      "What transposes become",
    ),
    ...Object.fromEntries(
      ARCHITECTURE_OPTIONS.map((name): [string, PassOption] => [
        `enable-${name}`,
        booleanOption(false, "Has no effect: the output suits every machine"),
      ]),
    ),
  },
  requires: ["arith", "llvm", "memref", "tensor", "ub", "vector"],
  run(root, rewriter, given) {
    const options = {
      reassociates: given["reassociate-fp-reductions"],
      hasNarrowIndices: given["force-32bit-vector-indices"],
      isVectorAligned: given["use-vector-alignment"],
      contraction: given["vector-contract-lowering"],
      transpose: TRANSPOSES[given["vector-transpose-lowering"]],
    };
    applyPatterns(rewriter, root, preparationRules(rewriter.context, options));
    convertToLlvm(
      rewriter,
      root,
      [...loadAndStoreRules(), ...vectorToLlvmRules(options)],
      {},
      { legal: ["arith", "memref"] },
    );
  },
});

export const passes: readonly Pass[] = [convertVectorToLlvm];
