import {
  booleanOption,
  DiagnosticError,
  definePass,
  IntegerType,
  listOption,
  type Operation,
  type Pass,
  type PassOption,
  plainError,
  type Rewriter,
} from "../../dialects/kit.ts";
import { type ComplexRange, complexRangeOption, complexRules } from "../expand/complex.ts";
import { vectorToLlvmRules } from "../vector/to-llvm/rules.ts";
import { arithRules } from "./arith.ts";
import { cfRules, ubRules } from "./branches.ts";
import { complexPartRules } from "./complex.ts";
import { funcRules } from "./functions.ts";
import { indexRules } from "./indices.ts";
import { convertToLlvm, type Lowering } from "./lowering.ts";
import { lowerLog1p, mathRules } from "./math.ts";
import { accessRules } from "./memref/access.ts";
import { allocationRules, C_HEAP, GENERIC_HEAP, heapRules } from "./memref/allocation.ts";
import { queryRules } from "./memref/queries.ts";
import { viewRules } from "./memref/views.ts";
import { reconcileUnrealizedCasts } from "./reconcile.ts";
import type { LlvmOptions } from "./types.ts";

const memrefRules = (heap = C_HEAP, usesAlignedAlloc = false): Lowering[] => [
  ...heapRules(heap, usesAlignedAlloc),
  ...allocationRules,
  ...accessRules,
  ...queryRules,
  ...viewRules,
];

const allComplexRules = (range: ComplexRange): Lowering[] => [...complexPartRules, ...complexRules(range)];

const RULES_BY_DIALECT: Readonly<Record<string, readonly Lowering[]>> = {
  arith: arithRules,
  cf: cfRules,
  complex: allComplexRules("improved"),
  func: funcRules,
  index: indexRules,
  math: mathRules,
  memref: memrefRules(),
  ub: ubRules,
  vector: vectorToLlvmRules(),
};

/** Some rules build ops of these dialects, which are then lowered in turn. */
const STEPPING_STONES = ["arith", "math"];
const REQUIRED = ["arith", "llvm", "math"];

/** Lowers the ops of `dialects` with `rules`. Of the stepping stones, it lowers only the ops that those rules build. */
function lowerDialects(
  root: Operation,
  rewriter: Rewriter,
  dialects: readonly string[],
  rules: readonly Lowering[],
  options?: LlvmOptions,
): void {
  const others = STEPPING_STONES.filter((name) => !dialects.includes(name));
  const kept = new Set<Operation>();
  if (others.length > 0)
    root.walk((op) => {
      if (others.includes(op.def.dialect)) kept.add(op);
    });
  const all = [...rules, ...others.flatMap((name) => RULES_BY_DIALECT[name])];
  convertToLlvm(rewriter, root, all, options, { isLegal: (op) => kept.has(op) || undefined });
}

const indexWidth: PassOption<number> = {
  summary: "The width of an index. 0 means 64",
  defaultValue: 0,
  parse: (text) => (/^\d+$/.test(text) && Number(text) <= IntegerType.MAX_WIDTH ? Number(text) : undefined),
};
const withWidth = (options: { "index-bitwidth": number }): LlvmOptions => ({
  indexWidth: options["index-bitwidth"] || 64,
});

const plainPass = (dialect: string): Pass =>
  definePass({
    name: `convert-${dialect}-to-llvm`,
    summary: `Lowers the ${dialect} dialect to the llvm dialect`,
    options: { "index-bitwidth": indexWidth },
    requires: REQUIRED,
    run: (root, rewriter, options) =>
      lowerDialects(root, rewriter, [dialect], RULES_BY_DIALECT[dialect], withWidth(options)),
  });

const convertMath = definePass({
  name: "convert-math-to-llvm",
  summary: "Lowers the math dialect to LLVM's intrinsics, where it has them",
  options: { "approximate-log1p": booleanOption(true, "Lower log1p to a formula of log, or else leave it") },
  requires: REQUIRED,
  run(root, rewriter, options) {
    const rules = mathRules.filter((rule) => rule !== lowerLog1p || options["approximate-log1p"]);
    lowerDialects(root, rewriter, ["math"], rules);
  },
});

const convertComplex = definePass({
  name: "convert-complex-to-llvm",
  summary: "Lowers the complex dialect to the llvm dialect",
  options: { "complex-range": complexRangeOption },
  requires: REQUIRED,
  run: (root, rewriter, options) =>
    lowerDialects(root, rewriter, ["complex"], allComplexRules(options["complex-range"])),
});

const convertFunc = definePass({
  name: "convert-func-to-llvm",
  summary: "Lowers functions and calls to the llvm dialect",
  anchor: "builtin.module",
  options: {
    "index-bitwidth": indexWidth,
    "use-bare-ptr-memref-call-conv": booleanOption(false, "Pass a memref of a fully static type as one pointer"),
  },
  requires: REQUIRED,
  run(root, rewriter, options) {
    const hasBarePointers = options["use-bare-ptr-memref-call-conv"];
    lowerDialects(root, rewriter, ["func"], funcRules, { ...withWidth(options), hasBarePointers });
  },
});

const finalizeMemRef = definePass({
  name: "finalize-memref-to-llvm",
  summary: "Lowers the memref dialect to descriptors and pointers, once its views have been expanded",
  anchor: "builtin.module",
  options: {
    "index-bitwidth": indexWidth,
    "use-aligned-alloc": booleanOption(false, "Allocate with aligned_alloc instead of malloc"),
    "use-generic-functions": booleanOption(
      false,
      "Call _mlir_memref_to_llvm_alloc and its kin instead of C's functions",
    ),
  },
  requires: REQUIRED,
  run(root, rewriter, options) {
    const rules = memrefRules(options["use-generic-functions"] ? GENERIC_HEAP : C_HEAP, options["use-aligned-alloc"]);
    lowerDialects(root, rewriter, ["memref"], rules, withWidth(options));
  },
});

const convertAll = definePass({
  name: "convert-to-llvm",
  summary: "Lowers every dialect that has a direct form in the llvm dialect",
  options: {
    "filter-dialects": listOption("The only dialects to lower"),
    "allow-pattern-rollback": booleanOption(true, "Has no effect: no rule is ever half applied"),
    dynamic: booleanOption(false, "Has no effect: no op says how it is to be converted"),
  },
  requires: REQUIRED,
  run(root, rewriter, { "filter-dialects": named }) {
    const known = Object.keys(RULES_BY_DIALECT);
    const unknown = named.find((name) => !known.includes(name));
    if (unknown !== undefined)
      throw new DiagnosticError(
        plainError(root, `'${unknown}' has no lowering to LLVM; these do: ${known.join(", ")}`),
      );
    const dialects = named.length > 0 ? named : known;
    lowerDialects(
      root,
      rewriter,
      dialects,
      dialects.flatMap((name) => RULES_BY_DIALECT[name]),
    );
  },
});

export const passes: readonly Pass[] = [
  ...["arith", "cf", "index", "ub"].map(plainPass),
  convertAll,
  convertComplex,
  convertFunc,
  convertMath,
  finalizeMemRef,
  reconcileUnrealizedCasts,
];
