import {
  type AttributeParser,
  anyFloat,
  DialectType,
  elementOf,
  FloatAttr,
  type FloatType,
  f64,
  IntegerType,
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

function parseStorage(p: AttributeParser): Pick<Uniform, "storage" | "range"> & { text: string } {
  const start = p.offset;
  const [, sign, digits] = /^(u|ui|si|i)(\d+)$/.exec(p.keyword()) ?? p.fail("illegal storage type prefix", start);
  const width = Number(digits);
  if (width < 1 || width > MAX_WIDTH) p.fail(`illegal storage type size: ${width}`, start);
  const isSigned = !sign.startsWith("u");
  const lowest = isSigned ? -(2 ** (width - 1)) : 0;
  const highest = lowest + 2 ** width - 1;
  let range: Uniform["range"] = [lowest, highest];
  if (p.eat("<")) {
    const low = p.integer();
    p.expect(":");
    range = [low, p.integer()];
    p.expect(">");
    if (low < lowest) p.fail(`illegal storage type minimum: ${low}`, start);
    if (range[1] > highest) p.fail(`illegal storage type maximum: ${range[1]}`, start);
    if (low >= range[1]) p.fail(`illegal storage min and storage max: (${range.join(":")})`, start);
  }
  const limits = range[0] === lowest && range[1] === highest ? "" : `<${range.join(":")}>`;
  const storage = IntegerType.get(width, isSigned ? "signless" : "unsigned");
  return { storage, range, text: `${isSigned ? "i" : "u"}${width}${limits}` };
}

function parseScale(p: AttributeParser): { scale: number; zeroPoint: number; text: string } {
  const start = p.offset;
  const scale = Number(p.numberText());
  if (!(scale > 0 && Number.isFinite(scale))) p.fail("scale out of expressed type range", start);
  const zeroPoint = p.eat(":") ? p.integer() : 0;
  return { scale, zeroPoint, text: FloatAttr.get(f64, scale).spellValue() + (zeroPoint === 0 ? "" : `:${zeroPoint}`) };
}

/** `<i8:f32, 0.5:-3>`, or `<i8<-127:127>:f32:0, {0.5, 0.25}>` with a scale for each position along an axis. */
export function parseUniform(p: AttributeParser): Type {
  const start = p.offset;
  p.expect("<");
  const { text, ...stored } = parseStorage(p);
  p.expect(":");
  const expressed = p.typeOfKind(anyFloat);
  const hasAxis = p.eat(":");
  if (hasAxis && p.at("{")) {
    // Scales for blocks are only kept as they were written.
    p.advanceTo(start);
    return DialectType.get("quant", `uniform${p.balancedText()}`);
  }
  const axis = hasAxis ? p.integer() : undefined;
  if (axis !== undefined && axis < 0) p.fail(`illegal quantized dimension: ${axis}`, start);
  p.expect(",");
  const entries = hasAxis ? p.list("{", () => parseScale(p)) : [parseScale(p)];
  if (entries.length === 0) p.failExpected("a scale");
  p.expect(">");
  const listed = entries.map((entry) => entry.text).join(",");
  const type = DialectType.get(
    "quant",
    `uniform<${text}:${expressed}${hasAxis ? `:${axis}, {${listed}}` : `, ${listed}`}>`,
  );
  const scales = entries.map(({ scale }) => scale);
  uniforms.set(type, { ...stored, expressed, axis, scales, zeroPoints: entries.map(({ zeroPoint }) => zeroPoint) });
  return type;
}
