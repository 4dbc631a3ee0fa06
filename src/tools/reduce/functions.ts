import { ArrayAttr, DictionaryAttr, TypeAttr } from "../../ir/attributes.ts";
import type { Block } from "../../ir/block.ts";
import type { Operation } from "../../ir/operation.ts";
import { FunctionType } from "../../ir/types.ts";
import { typesOf } from "../../ir/value.ts";

export function signatureOf(op: Operation): FunctionType | undefined {
  const attribute = op.ask("callableBody") && op.attribute("function_type");
  return attribute instanceof TypeAttr && attribute.value instanceof FunctionType ? attribute.value : undefined;
}

/** Whether `block` is the entry of a function, so that its arguments are the parameters. */
export function holdsParameters({ isEntry, parentOp }: Block): boolean {
  return isEntry && parentOp !== undefined && signatureOf(parentOp) !== undefined;
}

export function returnsOf(func: Operation): Operation[] {
  return func.regions[0].blocks.flatMap(({ last }) => (last?.has("returnLike") ? last : []));
}

/** The attributes of a function or a call that list an entry for each parameter, and for each result. */
export const PER_ITEM_ATTRIBUTES = { inputs: "arg_attrs", results: "res_attrs" } as const;
export type Side = keyof typeof PER_ITEM_ATTRIBUTES;

/** Removes the items at `positions` from the list attribute `name`, if `op` has it. */
export function dropListItems(op: Operation, name: string, positions: ReadonlySet<number>): void {
  const list = op.attribute(name);
  if (list instanceof ArrayAttr) op.setAttribute(name, ArrayAttr.get(without(list.items, positions)));
}

export function without<T>(items: readonly T[], positions: ReadonlySet<number>): T[] {
  return items.filter((_, position) => !positions.has(position));
}

export function setSignature(func: Operation, signature: Pick<FunctionType, Side>): void {
  func.setAttribute("function_type", TypeAttr.get(FunctionType.get(signature.inputs, signature.results)));
  for (const side of ["inputs", "results"] as const) {
    const list = func.attribute(PER_ITEM_ATTRIBUTES[side]);
    if (!(list instanceof ArrayAttr)) continue;
    const padded = signature[side].map((_, i) => list.items[i] ?? DictionaryAttr.empty);
    func.setAttribute(PER_ITEM_ATTRIBUTES[side], ArrayAttr.get(padded));
  }
}

/** Makes the signature of `func` say what its body takes and returns. */
export function deriveSignature(func: Operation): void {
  const [exit] = returnsOf(func);
  setSignature(func, {
    inputs: typesOf(func.regions[0].body.arguments),
    results: exit ? typesOf(exit.operands) : (signatureOf(func)?.results ?? []),
  });
}
