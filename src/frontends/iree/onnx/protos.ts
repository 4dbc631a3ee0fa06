// The types and attributes of `torch.operator`s, as the ONNX messages that they were made from.
import { publicType } from "../../../builder/element-types.ts";
import { refuse } from "../../../builder/refusal.ts";
import {
  ArrayAttr,
  type Attribute,
  DenseElementsAttr,
  DenseResourceAttr,
  DialectType,
  FloatAttr,
  IntegerAttr,
  StringAttr,
  type Type,
} from "../../../dialects/kit.ts";
import { ELEMENT_TYPES } from "../../onnx/format/element-types.ts";
import type { AttributeProto, TensorProto, ValueInfo } from "../../onnx/format/model.ts";

const CODES = new Map([...ELEMENT_TYPES].map(([code, type]) => [String(publicType(type)).replace(/^si/, "i"), code]));

const codeOf = (element: string): number =>
  CODES.get(element.replace(/^si/, "i")) ?? refuse(`the element type ${element} is not supported`);

const VTENSOR = /^vtensor<\s*(?:\[([^\]]*)\]|\*)\s*,\s*(\S+?)\s*>$/;

/** Anything but a `!torch.vtensor` of known elements has the type code 0. */
export function valueInfoOf(name: string, type: Type): ValueInfo {
  const [, sizes, element = "unk"] = (type instanceof DialectType && VTENSOR.exec(type.body)) || [];
  if (element === "unk") return { name, typeCode: 0 };
  const shape = sizes?.match(/\?|-?\d+/g)?.map((size) => (Number(size) >= 0 ? Number(size) : undefined));
  return { name, typeCode: codeOf(element), shape: sizes === undefined ? undefined : (shape ?? []) };
}

function tensorOf(elements: DenseElementsAttr | DenseResourceAttr): TensorProto {
  const { shape, element, elementCount } = elements.type;
  const head = { name: "", typeCode: codeOf(String(element)), shape };
  if (elements instanceof DenseResourceAttr)
    return { ...head, data: elements.resource.bytes ?? refuse("the file leaves out the elements of a constant") };
  const { bytes, isSplat } = elements;
  return {
    ...head,
    data: isSplat ? new Uint8Array(elementCount * bytes.length).map((_, i) => bytes[i % bytes.length]) : bytes,
  };
}

export const NO_VALUE: AttributeProto = { integers: [], floats: [], strings: [], reference: "" };

export function attributeOf(value: Attribute): AttributeProto {
  if (value instanceof DenseElementsAttr || value instanceof DenseResourceAttr)
    return { ...NO_VALUE, tensor: tensorOf(value) };
  const items = value instanceof ArrayAttr ? value.items : [value];
  return {
    ...NO_VALUE,
    integers: items.flatMap((item) => (item instanceof IntegerAttr ? item.value : [])),
    floats: items.flatMap((item) => (item instanceof FloatAttr ? item.value : [])),
    strings: items.flatMap((item) => (item instanceof StringAttr ? item.value : [])),
  };
}
