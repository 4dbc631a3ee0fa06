import { NAME_ATTRIBUTES, TYPE_ATTRIBUTE } from "../../dialects/func/interface-attributes.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  ArrayAttr,
  type Attribute,
  DenseArrayAttr,
  DictionaryAttr,
  DYNAMIC,
  elementOf,
  i32,
  type Operation,
  RankedType,
  StringAttr,
  type Type,
  TypeAttr,
} from "../../dialects/kit.ts";
import type { Growth } from "../../runtime/growth.ts";
import type { Parameter, Signature } from "../../runtime/module-format.ts";

/** On an exported function: what its callers see, however the stages change its type. */
const SIGNATURE = "tessera.signature";

/** Records on `fn` the types and names that it has now. */
export function recordSignature(fn: Operation): void {
  const { function_type, arg_attrs, res_attrs } = func.Func.view(fn);
  const describe = (types: readonly Type[], lists: readonly DictionaryAttr[] | undefined): Attribute =>
    ArrayAttr.get(
      types.map((type, i) => {
        const name = NAME_ATTRIBUTES.map((key) => lists?.[i].get(key)).find((value) => value instanceof StringAttr);
        const seen = lists?.[i].get(TYPE_ATTRIBUTE);
        return DictionaryAttr.get([["type", seen instanceof TypeAttr ? seen : TypeAttr.get(type)]]).with("name", name);
      }),
    );
  fn.setAttribute(
    SIGNATURE,
    ArrayAttr.get([describe(function_type.inputs, arg_attrs), describe(function_type.results, res_attrs)]),
  );
}

export function moveSignature(from: Operation, to: Operation): void {
  to.setAttribute(SIGNATURE, from.attribute(SIGNATURE));
  from.setAttribute(SIGNATURE, undefined);
}

const itemsOf = (list: Attribute | undefined): readonly Attribute[] => (list instanceof ArrayAttr ? list.items : []);

function parameterOf(entry: Attribute): Parameter {
  const [name, { value: type }] = [
    (entry as DictionaryAttr).get("name"),
    (entry as DictionaryAttr).get("type") as TypeAttr,
  ];
  return { ...(name instanceof StringAttr && { name: name.value }), ...parameterOfType(type) };
}

export function parameterOfType(type: Type): Parameter {
  return {
    kind: type instanceof RankedType ? "tensor" : "scalar",
    type: String(elementOf(type)),
    shape: type instanceof RankedType ? type.shape.map((size) => (size === DYNAMIC ? null : size)) : [],
  };
}

/** What the runtime is told of a tensor that grows in place. `word` is its place in the table. */
export type GrowthRecord = Pick<Growth, "input" | "output" | "axis"> & { readonly word: number };

/** It is part of the signature, so that it is forgotten if a stage's output is compiled again. */
export function recordGrowth(fn: Operation, { input, output, axis, word }: GrowthRecord): void {
  const [inputs, outputs, growths] = itemsOf(fn.attribute(SIGNATURE));
  const record = DenseArrayAttr.ofIntegers(i32, [input, output, axis, word]);
  fn.setAttribute(SIGNATURE, ArrayAttr.get([inputs, outputs, ArrayAttr.get([...itemsOf(growths), record])]));
}

export function growthsOf(fn: Operation): GrowthRecord[] {
  return itemsOf(itemsOf(fn.attribute(SIGNATURE))[2]).map((record) => {
    const [input, output, axis, word] = (record as DenseArrayAttr).numbers;
    return { input, output, axis, word };
  });
}

export function signatureOf(fn: Operation): Signature {
  const [inputs, outputs] = itemsOf(fn.attribute(SIGNATURE))
    .slice(0, 2)
    .map((list) => itemsOf(list).map(parameterOf));
  return { name: func.Func.view(fn).sym_name, inputs, outputs };
}
