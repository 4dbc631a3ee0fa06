export const RELAXED_SIMD = "relaxed-simd";
/** The engine joins pairs of 128-bit vectors. Code that asks for this runs anywhere, but is slow without it. */
export const WIDE_SIMD = "wide-simd";
/** The relaxed dot product of quads is exact for all bytes, if its second side is read without a sign, or with one. */
export const QUADS_DOT = "quads-dot";
export const SIGNED_QUADS_DOT = "signed-quads-dot";

/** Each gives lane 0 of a relaxed instruction on splats. */
type Probes = {
  /** f32x4.relaxed_madd(x, x, x) */
  madd(x: number): number;
  /** i16x8.relaxed_dot_i8x16_i7x16_s(a, b) */
  pairs(a: number, b: number): number;
  /** i32x4.relaxed_dot_i8x16_i7x16_add_s(a, b, 1) */
  quads(a: number, b: number): number;
};

// biome-ignore format: each section starts a line
const PROBES = Uint8Array.of(
  0, 97, 115, 109, 1, 0, 0, 0,
  1, 12, 2, 96, 1, 125, 1, 125, 96, 2, 127, 127, 1, 127,
  3, 4, 3, 0, 1, 1,
  7, 24, 3, 4, 109, 97, 100, 100, 0, 0, 5, 112, 97, 105, 114, 115, 0, 1, 5, 113, 117, 97, 100, 115, 0, 2,
  10, 60, 3, 20, 0, 32, 0, 253, 19, 32, 0, 253, 19, 32, 0, 253, 19, 253, 133, 2, 253, 31, 0, 11, 16, 0, 32,
  0, 253, 17, 32, 1, 253, 17, 253, 146, 2, 253, 24, 0, 11, 20, 0, 32, 0, 253, 17, 32, 1, 253, 17, 65, 1, 253,
  17, 253, 147, 2, 253, 27, 0, 11,
);

const fourOf = (byte: number): number => (byte & 0xff) * 0x01010101;

/** Older engines give these opcodes another meaning, and some get them wrong, so the probes go by the results. */
function relaxedFeatures(): string[] {
  if (!WebAssembly.validate(PROBES)) return [];
  const { madd, pairs, quads } = new WebAssembly.Instance(new WebAssembly.Module(PROBES)).exports as Probes;
  if (madd(3) !== 12 || pairs(fourOf(-128), fourOf(15)) !== 2 * -128 * 15) return [];
  // Sums of two of these products do not fit 16 bits.
  const isExact = (b: number): boolean => quads(fourOf(-128), fourOf(b)) === 4 * -128 * b + 1;
  return [RELAXED_SIMD, ...(isExact(255) ? [QUADS_DOT] : []), ...(isExact(-128) ? [SIGNED_QUADS_DOT] : [])];
}

/** What this engine has, of the features that a variant of a module's code may ask for. */
export function wasmFeatures(widensVectors = false): string[] {
  const features = relaxedFeatures();
  return widensVectors && features.length > 0 ? [...features, WIDE_SIMD] : features;
}
