/** A way to compile the rest of the way from a dump. */
export interface Attempt {
  readonly text: string;
  readonly flags: readonly string[];
}

/** The attempts that suit a dump, the most likely first. There may be none. */
export type Resumption = (text: string) => Attempt[];

/** For what a dump holds, the last phases of IREE's that it may have been through. The first row that fits counts. */
const IREE_PHASES: readonly (readonly [RegExp, readonly string[]])[] = [
  [/\bvm\.module\b/, ["vm", "executable-targets"]],
  [/\bhal\.(executable\.binary|command_buffer\.)/, ["executable-targets", "hal"]],
  [/\bhal\.executable\.variant\b/, ["executable-configurations", "executable-sources"]],
  [/\bstream\.(cmd|resource)\.(execute|alloc|constants)/, ["stream", "flow"]],
  [/\bstream\.(tensor|async|executable)\b/, ["flow", "stream"]],
  [/\bhal\.(allocator|fence\.await|buffer_view\.create)/, ["executable-targets", "hal"]],
  [/\bhal\.tensor\.(import|export)\b/, ["abi", "flow"]],
];

const CPU_PIPELINE = /(?<=#iree_cpu\.pipeline<)\w+|(?<=translation_info<pipeline = CPU)\w+/g;

/** Finishes a kernel that is on its way through the CPU back end with no more tiling or vectorizing. */
export const resumeIreeKernels: Resumption = (text) =>
  text.search(CPU_PIPELINE) < 0
    ? []
    : [{ text: text.replace(CPU_PIPELINE, "Default"), flags: ["--compile-from=executable-configurations"] }];

/** A dump from the middle of a phase mostly survives that phase's being run again from its start. */
export const resumeIree: Resumption = (text) => {
  const phases = IREE_PHASES.find(([pattern]) => pattern.test(text))?.[1] ?? ["start"];
  return [...resumeIreeKernels(text), ...phases.map((phase) => ({ text, flags: [`--compile-from=${phase}`] }))];
};

/** Takes MLIR's own dialects, at any stage, to the llvm dialect. */
const LOWERING = [
  "--convert-elementwise-to-linalg",
  "--one-shot-bufferize=bufferize-function-boundaries",
  "--convert-bufferization-to-memref",
  "--convert-linalg-to-loops",
  "--convert-vector-to-scf",
  "--expand-strided-metadata",
  "--lower-affine",
  "--convert-scf-to-cf",
  "--arith-expand",
  "--convert-vector-to-llvm",
  "--convert-math-to-llvm",
  "--convert-math-to-libm",
  "--convert-to-llvm",
  "--reconcile-unrealized-casts",
];

export const resumeMlir: Resumption = (text) => [{ text, flags: LOWERING }];
