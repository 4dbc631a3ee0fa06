import type { MicroKernel, Target } from "../../target.ts";

/** A family of CPUs. Code uses no instructions beyond `features`, so it runs on every member. */
export interface Machine extends Pick<Target, "lanes" | "byteDots" | "convertsHalves"> {
  /** A tile of fewer than four rows waits for its own sums, so what is left below that is one tile. */
  readonly microKernel: MicroKernel;
  /** As in LLVM's target triples. */
  readonly architecture: "x86_64" | "aarch64";
  /** LLVM's names for what not every CPU of the architecture has. */
  readonly features: readonly string[];
  /** What clang defines when it compiles for a member. */
  readonly macros: readonly string[];
}

/** Of 32 registers, a tile takes 16. Larger tiles are no faster. */
const AVX512: Machine = {
  architecture: "x86_64",
  features: ["avx2", "fma", "f16c", "bmi2", "avx512f", "avx512bw", "avx512dq", "avx512vl"],
  macros: ["__AVX512BW__", "__AVX512DQ__", "__AVX512VL__"],
  lanes: 16,
  byteDots: "nibble-pairs",
  convertsHalves: true,
  microKernel: { vectors: 2, heights: [8, 4, 3, 2, 1] },
};

/** Of 16 registers, a tile takes 12. */
const AVX2: Machine = {
  architecture: "x86_64",
  features: ["avx2", "fma", "f16c", "bmi2"],
  macros: ["__AVX2__", "__FMA__", "__F16C__", "__BMI2__"],
  lanes: 8,
  byteDots: "nibble-pairs",
  convertsHalves: true,
  microKernel: { vectors: 2, heights: [6, 4, 3, 2, 1] },
};

/** With no fused multiply-add, products need registers too, so a tile takes 8 of 16. */
const SSE4: Machine = {
  architecture: "x86_64",
  features: ["sse4.2"],
  macros: ["__SSE4_2__"],
  lanes: 4,
  byteDots: "nibble-pairs",
  microKernel: { vectors: 2, heights: [4, 3, 2, 1] },
};

/** Of 32 registers, a tile takes 16, and its operands 8. */
const NEON: Machine = {
  architecture: "aarch64",
  features: [],
  macros: ["__ARM_NEON"],
  lanes: 4,
  convertsHalves: true,
  microKernel: { vectors: 4, heights: [4, 3, 2, 1] },
};

/** Without VNNI, x86's product of bytes saturates. */
const withVnni = (machine: Machine, feature: string): Machine => ({
  ...machine,
  features: [...machine.features, feature],
  macros: [...machine.macros, `__${feature.toUpperCase()}__`],
  byteDots: "quads",
});

/** Best first. */
export const MACHINES: readonly Machine[] = [
  withVnni(AVX512, "avx512vnni"),
  AVX512,
  withVnni(AVX2, "avxvnni"),
  AVX2,
  SSE4,
  { ...NEON, features: ["dotprod"], macros: ["__ARM_FEATURE_DOTPROD"], byteDots: "signed-quads" },
  NEON,
];
