import { ParameterAttr } from "../../dialects/flow/ops.ts";
import {
  type Attribute,
  DenseElementsAttr,
  DenseResourceAttr,
  elementBytes,
  elementOf,
  FloatType,
  indexType,
  isNumberType,
  type NumberType,
  type Operation,
  RankedType,
  type Rewriter,
  sameItems,
  TensorType,
} from "../../dialects/kit.ts";
import { cannotCompile } from "../unsupported.ts";
import { type ParameterFile, readParameterFile, type StoredParameter } from "./parameter-files.ts";

export interface WeightOptions {
  /** The files that hold the program's `#flow.parameter.named` weights. Of two with one key, the first counts. */
  readonly parameters?: readonly ParameterFile[];
  /** Give seeded values to the weights that are elided or in no file. The results are then good only for timing. */
  readonly standInWeights?: boolean;
}

/** Small floats keep a deep network's activations finite, and integers of 0 or 1 are valid as indices. */
function standIn(type: RankedType, seed: number): DenseElementsAttr {
  const scale = 1 / Math.sqrt(type.shape.at(-1) ?? 1);
  const values = new Float32Array(type.elementCount);
  for (let i = 0, state = Math.imul(seed, 0x9e3779b1); i < values.length; i++) {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    values[i] = type.element instanceof FloatType ? (scale * (state >>> 0)) / 2 ** 32 : state >>> 31;
  }
  return DenseElementsAttr.get(type, values);
}

function repeated({ pattern, byteLength }: StoredParameter): Uint8Array {
  return pattern.length === byteLength
    ? pattern
    : new Uint8Array(byteLength).map((_, i) => pattern[i % pattern.length]);
}

/** How what a file says of a weight differs from `type`, if it does. */
function mismatchOf({ declared }: StoredParameter, type: RankedType, element: NumberType): string | undefined {
  if (!declared) return undefined;
  const isInteger = /^[su]i/.test(declared.element);
  const isPacked = isInteger && element.width < 8;
  const name = element === indexType ? "i64" : String(element);
  if (!isPacked && declared.element !== name && !(isInteger && declared.element.slice(1) === name))
    return `is stored as ${declared.element}, not as ${element}`;
  const [actual, wanted] = [declared.shape, type.shape].map((shape) => shape.filter((size) => size !== 1));
  // Packing shortens the last dimension, and may merge it with others. The number of bytes is checked later.
  const fits = isPacked ? actual.slice(0, -1).every((size, dim) => size === wanted[dim]) : sameItems(actual, wanted);
  return fits ? undefined : `is stored with the shape [${declared.shape.join(", ")}], not [${type.shape.join(", ")}]`;
}

/** Elements of 2 or 4 bits may share bytes, lowest first. */
function elementsOf(stored: StoredParameter, type: RankedType, { width }: NumberType): DenseElementsAttr | undefined {
  const { elementCount, element } = type;
  const isSplat = stored.pattern.length === elementBytes(element);
  if (stored.byteLength === elementCount * elementBytes(element)) {
    const bytes = isSplat ? stored.pattern : repeated(stored);
    return DenseElementsAttr.fromBytes(type, width === 1 ? bytes.map((byte) => Number(byte !== 0)) : bytes);
  }
  if (8 % width !== 0 || stored.byteLength !== Math.ceil((elementCount * width) / 8)) return undefined;
  const [packed, perByte] = [repeated(stored), 8 / width];
  return DenseElementsAttr.fromBytes(
    type,
    new Uint8Array(elementCount).map(
      (_, i) => (packed[Math.floor(i / perByte)] >> ((i % perByte) * width)) & ((1 << width) - 1),
    ),
  );
}

/** Turns the ways of naming a constant's elements into the elements. */
class WeightReader {
  private readonly stored = new Map<string, StoredParameter>();
  private standIns = 0;

  constructor(private readonly options: WeightOptions) {
    for (const file of options.parameters ?? [])
      for (const [key, parameter] of readParameterFile(file)) {
        const name = JSON.stringify([file.scope ?? "", key]);
        if (!this.stored.has(name)) this.stored.set(name, parameter);
      }
  }

  private missing(op: Operation, type: RankedType, reason: string): DenseElementsAttr {
    return this.options.standInWeights
      ? standIn(type, ++this.standIns)
      : cannotCompile(op, `${reason}; --stand-in-weights compiles with seeded values instead`);
  }

  private parameter(op: Operation, { scope = "", key, type: declared }: ParameterAttr): Attribute {
    const element = elementOf(declared);
    const type = declared instanceof RankedType ? declared : TensorType.get([], declared);
    if (!isNumberType(element) || !type.isStatic)
      return cannotCompile(op, `the parameter '${key}' needs a static shape of numbers, not '${declared}'`);
    const stored = this.stored.get(JSON.stringify([scope, key]));
    const mismatch = stored && mismatchOf(stored, type, element);
    if (mismatch) cannotCompile(op, `the parameter '${key}' ${mismatch}`);
    const dense = stored
      ? (elementsOf(stored, type, element) ??
        cannotCompile(
          op,
          `the parameter '${key}' has ${stored.byteLength} bytes, which is not the size of '${declared}'`,
        ))
      : this.missing(
          op,
          type,
          `the parameter '${key}' is in no file given as --iree-parameter-import=${scope && `${scope}=`}FILE`,
        );
    return type === declared ? dense : dense.part(0);
  }

  /** Nothing if `constant` needs no reading. */
  read(op: Operation, constant: Attribute | undefined): Attribute | undefined {
    if (constant instanceof ParameterAttr) return this.parameter(op, constant);
    if (!(constant instanceof DenseResourceAttr) || !isNumberType(constant.type.element)) return undefined;
    const { type, resource } = constant;
    if (!resource.bytes) return this.missing(op, type, "the file leaves out its elements");
    return (
      constant.toDense() ?? cannotCompile(op, `the resource '${resource.name}' does not have the size of '${type}'`)
    );
  }
}

/** Makes every constant of `module` dense. */
export function readWeights(module: Operation, rewriter: Rewriter, options: WeightOptions): void {
  const reader = new WeightReader(options);
  module.walk((op) => {
    for (const name of op.def.attributeNames) {
      const dense = reader.read(op, op.attribute(name));
      if (dense) rewriter.apply("read-weight", op, () => op.setAttribute(name, dense));
    }
  });
}
