import {
  DialectType,
  elementOf,
  FloatAttr,
  type FloatType,
  f64,
  IntegerType,
  sameItems,
  type Type,
  withElementOf,
} from "../kit.ts";

/** `!quant.uniform`: a stored integer `q` stands for `(q - zeroPoint) * scale`. */
export interface Uniform {
  /** Signless where it is signed. */
  readonly storage: IntegerType;
  readonly range: readonly [number, number];
  readonly expressed: FloatType;
  /** The dimension that has a scale and a zero point for each position, if there is not just one for all. */
  readonly axis?: number;
  readonly scales: readonly number[];
  readonly zeroPoints: readonly number[];
}

const uniforms = new WeakMap<Type, Uniform>();

export const uniformOf = (type: Type): Uniform | undefined => uniforms.get(elementOf(type));

/** `type` with the stored integers in place of quantized numbers. Scalar arithmetic has no unsigned types. */
export function storageTypeOf(type: Type): Type {
  const uniform = uniformOf(type);
  if (!uniform) return type;
  return type === elementOf(type) ? IntegerType.get(uniform.storage.width) : withElementOf(type, uniform.storage);
}

const MAX_WIDTH = 32;

export function fullRange({ width, signedness }: IntegerType): [number, number] {
  const lowest = signedness === "unsigned" ? 0 : -(2 ** (width - 1));
  return [lowest, lowest + 2 ** width - 1];
}

/** Why there is no such type, if there is none. */
export function problemWith({
  storage,
  range: [low, high],
  axis = 0,
  scales,
  zeroPoints,
}: Uniform): string | undefined {
  const [lowest, highest] = fullRange(storage);
  if (storage.width < 1 || storage.width > MAX_WIDTH) return `illegal storage type size: ${storage.width}`;
  if (low < lowest || high > highest || low >= high) return `illegal storage min and storage max: (${low}:${high})`;
  if (axis < 0) return `illegal quantized dimension: ${axis}`;
  if (scales.length === 0 || scales.length !== zeroPoints.length) return "illegal number of scales and zeroPoints";
  return scales.every((scale) => scale > 0 && Number.isFinite(scale)) ? undefined : "scale out of expressed type range";
}

export function uniformType(uniform: Uniform): Type {
  const { storage, range, expressed, axis, scales, zeroPoints } = uniform;
  const limits = sameItems(range, fullRange(storage)) ? "" : `<${range.join(":")}>`;
  const stored = `${storage.signedness === "unsigned" ? "u" : "i"}${storage.width}${limits}`;
  const steps = scales.map(
    (scale, i) => FloatAttr.get(f64, scale).spellValue() + (zeroPoints[i] ? `:${zeroPoints[i]}` : ""),
  );
  const rest = axis === undefined ? `, ${steps[0]}` : `:${axis}, {${steps.join(",")}}`;
  const type = DialectType.get("quant", `uniform<${stored}:${expressed}${rest}>`);
  uniforms.set(type, uniform);
  return type;
}
