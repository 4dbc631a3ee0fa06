import type { Pass } from "../rewrite/pass.ts";

interface Topic {
  readonly names: readonly string[];
  load(): Promise<{ passes: readonly Pass[] }>;
}

/** The passes that only load when a pipeline names them, by folder. Nothing else in the library imports those. */
const TOPICS: readonly Topic[] = [
  // Affine loops
  {
    names: [
      "affine-expand-index-ops",
      "affine-loop-coalescing",
      "affine-loop-fusion",
      "affine-loop-invariant-code-motion",
      "affine-loop-normalize",
      "affine-loop-tile",
      "affine-loop-unroll",
      "affine-loop-unroll-jam",
      "affine-parallelize",
      "affine-scalrep",
      "affine-simplify-structures",
      "normalize-memrefs",
    ],
    load: () => import("./affine/index.ts"),
  },
  // Tensors and buffers
  {
    names: [
      "buffer-hoisting",
      "buffer-results-to-out-params",
      "eliminate-empty-tensors",
      "expand-realloc",
      "promote-buffers-to-stack",
    ],
    load: () => import("./buffers/index.ts"),
  },
  // Ops to simpler ops
  {
    names: [
      "arith-expand",
      "convert-complex-to-standard",
      "convert-math-to-libm",
      "convert-shape-to-std",
      "expand-strided-metadata",
      "math-expand-ops",
    ],
    load: () => import("./expand/index.ts"),
  },
  // Linalg
  {
    names: [
      "convert-elementwise-to-linalg",
      "convert-tensor-to-linalg",
      "convert-linalg-to-affine-loops",
      "convert-linalg-to-parallel-loops",
      "linalg-specialize-generic-ops",
      "linalg-morph-ops",
    ],
    load: () => import("./linalg/forms/index.ts"),
  },
  // Structured loops
  {
    names: [
      "loop-invariant-subset-hoisting",
      "scf-for-loop-canonicalization",
      "scf-for-loop-peeling",
      "scf-for-loop-range-folding",
      "scf-for-to-while",
      "scf-forall-to-for",
      "scf-forall-to-parallel",
      "scf-parallel-loop-fusion",
      "scf-parallel-loop-tiling",
    ],
    load: () => import("./scf/index.ts"),
  },
  // Scalars and symbols
  {
    names: [
      "arith-unsigned-when-equivalent",
      "control-flow-sink",
      "duplicate-function-elimination",
      "int-range-optimizations",
      "mem2reg",
      "remove-dead-values",
      "sroa",
      "strip-debuginfo",
      "symbol-privatize",
    ],
    load: () => import("./scalars/index.ts"),
  },
  // Down to LLVM
  {
    names: [
      ...["arith", "cf", "complex", "func", "index", "math", "ub"].map((dialect) => `convert-${dialect}-to-llvm`),
      "convert-to-llvm",
      "finalize-memref-to-llvm",
      "reconcile-unrealized-casts",
    ],
    load: () => import("./to-llvm/index.ts"),
  },
  // Scripts
  { names: ["test-transform-dialect-erase-schedule"], load: () => import("./transform/erase.ts") },
  { names: ["transform-interpreter"], load: async () => (await import("./transform/index.ts")).loadPasses() },
  // Vectors
  {
    names: ["convert-vector-to-scf", "lower-vector-mask", "lower-vector-multi-reduction"],
    load: () => import("./vector/index.ts"),
  },
  { names: ["convert-vector-to-llvm"], load: () => import("./vector/to-llvm/index.ts") },
];

export const ON_DEMAND_PASS_NAMES: readonly string[] = TOPICS.flatMap(({ names }) => names);

/** The on-demand passes among `names`. */
export async function loadOnDemandPasses(names: readonly string[]): Promise<Pass[]> {
  const wanted = TOPICS.filter((topic) => topic.names.some((name) => names.includes(name)));
  const topics = await Promise.all(wanted.map((topic) => topic.load()));
  return topics.flatMap(({ passes }) => passes).filter(({ name }) => names.includes(name));
}
