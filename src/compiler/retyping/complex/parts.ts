import { partsOfElements } from "../../../dialects/complex/elements.ts";
import {
  type Attribute,
  type Builder,
  Cloner,
  ComplexType,
  DenseElementsAttr,
  elementOf,
  Operation,
  type Region,
  StringAttr,
  SymbolRefAttr,
  type Type,
  TypeAttr,
  type Value,
  withElementOf,
} from "../../../dialects/kit.ts";
import * as linalg from "../../../dialects/linalg/ops.ts";
import { cannotCompile } from "../../unsupported.ts";
import type { Retyping } from "../retype.ts";
import { computeParts } from "./arithmetic.ts";

export const holdsComplex = ({ type }: { readonly type?: Type }): boolean =>
  type !== undefined && elementOf(type) instanceof ComplexType;

export function partTypes(type: Type): Type[] {
  const element = elementOf(type);
  return element instanceof ComplexType
    ? [withElementOf(type, element.part), withElementOf(type, element.part)]
    : [type];
}

/** Ops that pass any number of values along, and so take both parts at once. */
const PASSES_VALUES =
  /^(func\.|linalg\.yield|tensor\.yield|scf\.(for|while|if|condition|yield|execute_region|index_switch)$|util\.optimization_barrier)/;
/** Ops that read a value's bytes as another type, or combine elements. */
const NEEDS_WHOLE = /bitcast|memref\.view|atomic|^vector\.(contract|.*reduction|outerproduct|scan|fma)/;
const MAKES_ELEMENTS = ["tensor.pad", "tensor.generate"];

/** The items of `parts` that stand for part `k` of each of `wholes`. */
function partOfEach<T>(wholes: readonly Value[], parts: readonly T[], k: number): T[] {
  let next = 0;
  return wholes.map((whole) => {
    const count = partTypes(whole.type).length;
    next += count;
    return parts[next - count + Math.min(k, count - 1)];
  });
}

/** An attribute of the op for part `k`. The imaginary part of a global is another global. */
function attributeFor(attribute: Attribute | undefined, name: string, k: number): Attribute | undefined {
  const renamed = (symbol: string): string => (k === 0 ? symbol : `${symbol}.imaginary`);
  if (attribute instanceof DenseElementsAttr && holdsComplex(attribute)) return partsOfElements(attribute)[k];
  if (attribute instanceof TypeAttr) return TypeAttr.get(partTypes(attribute.value)[0]);
  if (attribute instanceof SymbolRefAttr) return SymbolRefAttr.get(renamed(attribute.path[0]));
  return name === "sym_name" && attribute instanceof StringAttr ? StringAttr.get(renamed(attribute.value)) : attribute;
}

/** An op that only moves or makes elements does so once for each part. */
function onceForEachPart(
  b: Builder,
  op: Operation,
  operands: readonly Value[],
  types: readonly Type[],
  regions: readonly Region[],
): Value[] {
  const regionsOfParts = [regions.map((region) => new Cloner().cloneRegion(region)), regions];
  const [real, imaginary] = regionsOfParts.map((own, k) => {
    for (const { body } of own) body.terminator.setOperands([body.terminator.operand(k)]);
    const properties = op.properties.map((attribute, slot) => attributeFor(attribute, op.def.attributeNames[slot], k));
    const inputs = partOfEach(op.operands, operands, k);
    return b.insert(
      new Operation(op.def, op.location, inputs, partOfEach(op.results, types, k), properties, op.attributes, own),
    );
  });
  return op.results.flatMap((result, i) =>
    holdsComplex(result) ? [real.resultAt(i), imaginary.resultAt(i)] : [real.resultAt(i)],
  );
}

/** A generic reads and writes both parts by the same map. */
function genericOnParts(
  b: Builder,
  op: Operation,
  operands: readonly Value[],
  types: readonly Type[],
  [body]: readonly Region[],
): readonly Value[] {
  const { inputs, indexing_maps, iterator_types } = linalg.Generic.view(op);
  const inputCount = inputs.flatMap(({ type }) => partTypes(type)).length;
  const fields = {
    inputs: operands.slice(0, inputCount),
    outputs: operands.slice(inputCount),
    indexing_maps: op.operands.flatMap(({ type }, i) => partTypes(type).map(() => indexing_maps[i])),
    iterator_types,
    result_tensors: types,
    region: body,
  };
  return b.insert(linalg.Generic.instantiate(fields, op.location)).results;
}

const declaresComplex = ({ properties }: Operation): boolean =>
  properties.some((attribute) => attribute instanceof TypeAttr && holdsComplex({ type: attribute.value }));

/** A complex number becomes its real and its imaginary part, and so does a tensor or buffer of them. */
export const splitIntoParts: Retyping = {
  name: "split-complex-numbers",
  convert: partTypes,
  rebuild(b, op, operands, types, regions): readonly Value[] | undefined {
    if (PASSES_VALUES.test(op.name) || !([...op.operands, ...op.results].some(holdsComplex) || declaresComplex(op)))
      return undefined;
    if (op.def.dialect === "complex") return computeParts(b, op, operands, types);
    if (op.def === linalg.Generic) return genericOnParts(b, op, operands, types, regions);
    const isMove = op.def.isRegistered && !op.has("terminator") && !NEEDS_WHOLE.test(op.name);
    return isMove && (regions.length === 0 || MAKES_ELEMENTS.includes(op.name))
      ? onceForEachPart(b, op, operands, types, regions)
      : cannotCompile(op, "it is not supported on complex numbers");
  },
};
