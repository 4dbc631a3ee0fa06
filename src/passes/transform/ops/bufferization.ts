import * as linalg from "../../../dialects/linalg/ops.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import { bufferize } from "../../bufferize/one-shot.ts";
import { OPTIONS, type Options } from "../../bufferize/options.ts";
import { opsInside } from "../../ops-inside.ts";
import {
  boolAttr,
  defaulted,
  defineOp,
  firstOperand,
  i32,
  integerEnum,
  type Operation,
  opHandle,
  optionalAttr,
  type Rewriter,
  rankedMemRef,
  silenceable,
  stringAttr,
} from "../kit.ts";

const LAYOUTS = {
  InferLayoutMap: "infer-layout-map",
  IdentityLayoutMap: "identity-layout-map",
  FullyDynamicLayoutMap: "fully-dynamic-layout-map",
} as const;
const layoutAttr = integerEnum(
  i32,
  ["InferLayoutMap", "IdentityLayoutMap", "FullyDynamicLayoutMap"] as const,
  "option for map layout",
);
const off = defaulted(boolAttr, false);
const DEFAULTS = Object.fromEntries(
  Object.entries(OPTIONS).map(([name, { defaultValue }]) => [name, defaultValue]),
) as Options;

/** memref.copy -> linalg.copy */
function copyWithLinalg(rewriter: Rewriter, op: Operation): void {
  const { source, target } = memref.Copy.view(op);
  if (!source.is(rankedMemRef) || !target.is(rankedMemRef)) return;
  rewriter.apply("copy-with-linalg", op, (b) => {
    b.create(linalg.Copy, { inputs: [source], outputs: [target] });
    op.erase();
  });
}

export const OneShotBufferize = defineOp("transform.bufferization.one_shot_bufferize", {
  summary: "Replaces the tensors in each module or function by buffers, as `one-shot-bufferize` does",
  operands: { target: opHandle },
  attributes: {
    function_boundary_type_conversion: optionalAttr(layoutAttr),
    allow_return_allocs_from_loops: off,
    allow_unknown_ops: off,
    bufferize_function_boundaries: off,
    dump_alias_sets: off,
    test_analysis_only: off,
    print_conflicts: off,
    check_parallel_regions: defaulted(boolAttr, true),
    memcpy_op: defaulted(stringAttr, "memref.copy"),
  },
  results: { transformed: opHandle },
  format:
    "(`layout` `{` $function_boundary_type_conversion^ `}`)? $target attr-dict `:` functional-type($target, results)",
  consumes: firstOperand,
  verify({ memcpy_op, test_analysis_only, print_conflicts, dump_alias_sets }) {
    if (memcpy_op !== "memref.copy" && memcpy_op !== "linalg.copy") return "unsupported memcpy op";
    if (test_analysis_only) return undefined;
    if (print_conflicts) return "'print_conflicts' requires 'test_analysis_only'";
    return dump_alias_sets && "'dump_alias_sets' requires 'test_analysis_only'";
  },
  applyToEach(target, step, { rewriter }) {
    const isModule = target.name === "builtin.module";
    if (!isModule && !target.def.spec.callableBody) throw silenceable(step.op, "expected module or function target");
    if (!isModule && step.bufferize_function_boundaries) throw silenceable(step.op, "expected module target");
    const before = new Set(opsInside(target));
    bufferize(rewriter, target, {
      ...DEFAULTS,
      "allow-return-allocs-from-loops": step.allow_return_allocs_from_loops,
      "allow-unknown-ops": step.allow_unknown_ops,
      "bufferize-function-boundaries": step.bufferize_function_boundaries,
      "check-parallel-regions": step.check_parallel_regions,
      "dump-alias-sets": step.dump_alias_sets,
      "function-boundary-type-conversion": LAYOUTS[step.function_boundary_type_conversion ?? "InferLayoutMap"],
      "print-conflicts": step.print_conflicts,
      "test-analysis-only": step.test_analysis_only,
    });
    if (step.memcpy_op === "linalg.copy")
      for (const op of opsInside(target)) if (op.def === memref.Copy && !before.has(op)) copyWithLinalg(rewriter, op);
    return [target];
  },
});
