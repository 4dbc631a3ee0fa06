// Between the program's own values and the tensors of parts that ops are lowered on.
import { type ElementType, elementTypeFor } from "../../builder/element-types.ts";
import { dequantize, quantize } from "../../builder/ops/quantization.ts";
import { refuse } from "../../builder/refusal.ts";
import type { TensorExpr, TensorProgram } from "../../builder/tensor.ts";
import { exprOf, valueFor } from "../../builder/values.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { partsOfElements } from "../../dialects/complex/elements.ts";
import * as complex from "../../dialects/complex/ops.ts";
import {
  AffineMap,
  type Builder,
  ComplexType,
  DenseElementsAttr,
  type ElementsAttr,
  elementOf,
  Operation,
  range,
  rankedTensor,
  TensorType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as quant from "../../dialects/quant/ops.ts";
import { storageTypeOf, uniformOf } from "../../dialects/quant/types.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { HloTensor } from "./tensor.ts";

/** The type of each part of an element of `type`. */
export function partTypesOf(type: Type): ElementType[] {
  const element = elementOf(type);
  if (element instanceof ComplexType) return [element.part, element.part].map(elementTypeFor);
  return [elementTypeFor(uniformOf(element)?.expressed ?? element)];
}

/** A quantized tensor is held as the floats that it stands for. This gives them, from what is stored for `type`. */
export function fromStorage(stored: HloTensor, type: Type): HloTensor {
  const uniform = uniformOf(type);
  return uniform ? stored.eachPart((part) => dequantize(part, uniform)) : stored;
}

export function toStorage(x: HloTensor, type: Type): HloTensor {
  const uniform = uniformOf(type);
  return uniform ? x.eachPart((part) => quantize(part, uniform)) : x;
}

const storageCast = (b: Builder, input: Value, result: Type): Value =>
  b.insert(new Operation(quant.StorageCast, b.location, [input], [result])).result;

/** A `linalg.generic` on elements that the builder does not have. */
function mapElements(
  b: Builder,
  inputs: readonly Value[],
  elements: readonly Type[],
  body: (b: Builder, args: readonly Value[]) => Value[],
): readonly Value[] {
  const first = inputs[0].as(rankedTensor);
  const { rank } = first.type;
  const inits = elements.map((element) => tensor.empty(b, tensor.sizesOf(b, first), element));
  const indexingMaps = [...inputs, ...inits].map(() => AffineMap.projection(rank, range(rank)));
  return linalg.generic(b, { inputs, inits, indexingMaps, iteratorTypes: range(rank).map(() => "parallel") }, body);
}

export function tensorOf(program: TensorProgram, value: Value): HloTensor {
  if (!value.is(rankedTensor)) return refuse(`values of type '${value.type}' are not supported`);
  const { element } = value.type;
  if (uniformOf(element))
    return fromStorage(tensorOf(program, storageCast(program.builder, value, storageTypeOf(value.type))), element);
  const parts =
    element instanceof ComplexType
      ? mapElements(program.builder, [value], [element.part, element.part], (b, [number]) =>
          [complex.Re, complex.Im].map((def) => b.insert(def.instantiate({ complex: number }, b.location)).result),
        )
      : [value];
  return HloTensor.of(parts.map((part) => exprOf(program, part) as TensorExpr));
}

export function valueOfTensor(program: TensorProgram, x: HloTensor, type: Type): Value {
  if (uniformOf(type))
    return storageCast(program.builder, valueOfTensor(program, toStorage(x, type), storageTypeOf(type)), type);
  if (!(type instanceof TensorType && type.element instanceof ComplexType)) return valueFor(program, x.real, type);
  const { element } = type;
  const parts = x.parts.map((part) => valueFor(program, part, type.withElement(element.part)));
  return mapElements(program.builder, parts, [element], (b, [real, imaginary]) => [
    b.insert(complex.Create.instantiate({ real, imaginary, complex: element }, b.location)).result,
  ])[0];
}

export function constantTensor(program: TensorProgram, value: ElementsAttr): HloTensor {
  if (!(value instanceof DenseElementsAttr))
    return tensorOf(program, program.builder.create(arith.Constant, { value }));
  const parts = value.type.element instanceof ComplexType ? partsOfElements(value) : [value];
  const [type] = partTypesOf(value.type);
  const plain = TensorType.get(value.type.shape, type.mlir);
  return HloTensor.of(parts.map((part) => program.constant(part.type === plain ? part : part.reshape(plain), type)));
}
