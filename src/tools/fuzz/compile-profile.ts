import { bf16, f16, f32, f64, i1, i8, i16, i32, i64, indexType } from "../../dialects/kit.ts";
import { i4, type Profile, weighted } from "./palette.ts";
import { hugeSizes } from "./recipes/huge-sizes.ts";
import { attention, convolution, denseLayer, largeDenseLayer, longSum } from "./recipes/layers.ts";

/** A long sum of extreme numbers is only ever NaN. */
const LAYERS: Partial<Profile> = { elementLimits: [9000], maxSteps: 600_000, cornerRates: [0] };
const LARGE: Partial<Profile> = { ...LAYERS, elementLimits: [40_000], maxSteps: 2_000_000 };

/** Tensor programs for the compiler, with sizes on both sides of the edges of vectors and tiles. */
export const COMPILE_PROFILE: Profile = {
  dialects: weighted({ linalg: 6, tensor: 4, scf: 2, arith: 2, math: 1, index: 1, affine: 1, func: 1 }),
  containers: ["scalar", "tensor", "tensor", "tensor"],
  elements: [
    i1,
    i4,
    i8,
    i8,
    i16,
    i32,
    i32,
    i32,
    i64,
    i64,
    i64,
    indexType,
    f16,
    bf16,
    f32,
    f32,
    f32,
    f32,
    f32,
    f32,
    f64,
  ],
  sizes: [0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 8, 9, 12, 15, 16, 17, 31, 33, 65, 130],
  elementLimits: [100, 100, 300, 300, 300, 300, 1000, 1000, 1000, 9000],
  maxSteps: 150_000,
  cornerRates: [0, 0, 0.02, 0.2],
  poisonRate: 0,
  nonFiniteRates: [0, 0, 0.5],
  specialties: [
    { share: 0.004, changes: LARGE, opening: largeDenseLayer },
    { share: 0.02, changes: LAYERS, opening: denseLayer },
    { share: 0.01, changes: LAYERS, opening: attention },
    { share: 0.008, changes: LAYERS, opening: convolution },
    { share: 0.006, changes: LARGE, opening: longSum },
    { share: 0.06, changes: {}, opening: hugeSizes },
  ],
};
