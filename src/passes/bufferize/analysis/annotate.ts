import { Func } from "../../../dialects/func/ops.ts";
import {
  ArrayAttr,
  anyTensor,
  DictionaryAttr,
  IntegerAttr,
  i64,
  type Operation,
  StringAttr,
} from "../../../dialects/kit.ts";
import type { Summary } from "../model.ts";
import { isTensor } from "../tensors.ts";
import type { Decisions } from "./decisions.ts";
import { ACCESS, returnsOf } from "./functions.ts";

export function annotateOperands(op: Operation, decisions: Decisions): void {
  if (!op.operands.some(isTensor)) return;
  const words = op.uses.map((use) => StringAttr.get(isTensor(use.value) ? `${decisions.isInPlace(use)}` : "none"));
  op.setAttribute("__inplace_operands_attr__", ArrayAttr.get(words));
}

export function annotateFunction(fn: Operation, { read, written, sameAs }: Summary): void {
  const { function_type, arg_attrs } = Func.view(fn);
  const annotated = function_type.inputs.map((type, i) => {
    const attributes = arg_attrs?.[i] ?? DictionaryAttr.empty;
    const access = [read.has(i) && "read", written.has(i) && "write"].filter(Boolean).join("-") || "none";
    return anyTensor.test(type) ? attributes.with(ACCESS, StringAttr.get(access)) : attributes;
  });
  if (function_type.inputs.some((type) => anyTensor.test(type))) Func.update(fn, { arg_attrs: annotated });
  if (sameAs.every((argument) => argument < 0)) return;
  const numbers = ArrayAttr.get(sameAs.map((argument) => IntegerAttr.get(i64, BigInt(argument))));
  returnsOf(fn)[0].setAttribute("__equivalent_func_args__", numbers);
}
