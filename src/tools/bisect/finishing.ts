/** A way to compile the rest of the way from a dump. */
export interface Attempt {
  readonly text: string;
  /** A pipeline to run first, with the tool that reads the dumps. */
  readonly passes?: string;
  readonly flags: readonly string[];
}

/** The attempts that suit a dump, the most likely first. There may be none. */
export type Resumption = (text: string) => Attempt[];

/** For what a dump holds, the last phases of IREE's that it may have been through. The first row that fits counts. */
const IREE_PHASES: readonly (readonly [RegExp, readonly string[]])[] = [
  [/\bvm\.module\b/, ["vm", "executable-targets"]],
  [/\bhal\.(executable\.binary|command_buffer\.)/, ["executable-targets", "hal"]],
  [/\bhal\.executable\.variant\b/, ["executable-sources", "executable-configurations"]],
  [/\bstream\.(cmd|resource)\.(execute|alloc|constants)/, ["stream"]],
  [/\bstream\.(tensor|async|executable)\b/, ["flow", "stream"]],
  [/\bhal\.(allocator|fence\.await|buffer_view\.create)/, ["executable-targets", "hal"]],
  [/\bhal\.tensor\.(import|export)\b/, ["abi", "flow"]],
];

const CPU_VARIANT = /\bhal\.executable\.variant\b.*"llvm-cpu"/;
const CPU_PIPELINE = /(?<=#iree_cpu\.pipeline<)\w+/g;
/** A kernel for which no pipeline has been chosen yet, or whose pipeline is over. */
const BARE_KERNEL = /(?<=^ +func\.func @[\w$.]+\(\) )\{$/gm;
const PLAIN_BODY =
  "attributes {translation_info = #iree_codegen.translation_info<pipeline = #iree_cpu.pipeline<Default>>} {";

/** Finishes the kernels that are on their way through the CPU back end with no more tiling or vectorizing. */
export const resumeIreeKernels: Resumption = (text) => {
  const plain = CPU_VARIANT.test(text) ? text.replace(CPU_PIPELINE, "Default").replace(BARE_KERNEL, PLAIN_BODY) : text;
  return plain === text ? [] : [{ text: plain, flags: ["--compile-from=executable-sources"] }];
};

const PACKING = "iree-stream-pack-constants,iree-stream-layout-slices";
/** What is left of the stream phase once buffers are allocated. To run all of it again would spoil the program. */
const AFTER_ALLOCATION = `builtin.module(util.func(${PACKING}),util.initializer(${PACKING}),iree-util-propagate-subranges,iree-stream-optimization-pipeline)`;

/** A dump from the middle of a phase mostly survives that phase's being run again from its start. */
export const resumeIree: Resumption = (text) => {
  const phases = IREE_PHASES.find(([pattern]) => pattern.test(text))?.[1] ?? ["start"];
  const attempts = phases.map((phase) => ({ text, flags: [`--compile-from=${phase}`] }));
  const completed = phases[0] === "stream" ? [{ ...attempts[0], passes: AFTER_ALLOCATION }] : [];
  return [...resumeIreeKernels(text), ...attempts, ...completed];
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
