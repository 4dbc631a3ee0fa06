import { Func } from "../../../dialects/func/ops.ts";
import {
  ArrayAttr,
  anyTensor,
  DictionaryAttr,
  IntegerAttr,
  i64,
  type Operation,
  required,
  StringAttr,
  UnitAttr,
  type Value,
} from "../../../dialects/kit.ts";
import { numberInGroup } from "../../../syntax/value-names.ts";
import type { Summary } from "../model.ts";
import { argumentsOf, isTensor, ownerOf } from "../tensors.ts";
import type { Decisions } from "./decisions.ts";
import type { Facts } from "./facts.ts";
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

/** The name that the printer last gave `value`. */
function printedName(value: Value): string {
  const group = value.definingOp?.results;
  const number = numberInGroup(value);
  const isInGroup = number > 0 || (group?.[value.index + 1] && numberInGroup(group[value.index + 1]) > 0);
  return group && isInGroup ? `%${group[value.index - number].label}#${number}` : `%${value.label}`;
}

/** Lists each alias before the operand that it was joined to, as mlir-opt does. */
function aliasLists(facts: Facts, decisions: Decisions): (value: Value) => readonly Value[] {
  const lists = new Map<Value, readonly Value[]>();
  const listOf = (value: Value): readonly Value[] => lists.get(value) ?? [value];
  for (const use of decisions.inPlace)
    for (const alias of facts.aliases(use)) {
      const joined = [...new Set([...listOf(alias), ...listOf(use.value)])];
      for (const member of joined) lists.set(member, joined);
    }
  return listOf;
}

/** The values must have been named. */
export function annotateAliasSets(facts: Facts, decisions: Decisions): void {
  const listOf = aliasLists(facts, decisions);
  const spell = (value: Value): ArrayAttr =>
    ArrayAttr.get(listOf(value).map((each) => StringAttr.get(printedName(each))));
  const setsOf = (values: readonly Value[]): ArrayAttr => ArrayAttr.get(values.filter(isTensor).map(spell));
  for (const op of facts.ops) {
    if (op.results.some(isTensor)) op.setAttribute("__opresult_alias_set_attr__", setsOf(op.results));
    if (!argumentsOf(op).some(isTensor)) continue;
    const regions = op.regions.map(({ blocks }) => ArrayAttr.get(blocks.map((block) => setsOf(block.arguments))));
    op.setAttribute("__bbarg_alias_set_attr__", ArrayAttr.get(regions));
  }
}

/** Marks the definition, the write and the read of each conflict with its number, counting from `first`. */
export function annotateConflicts(facts: Facts, { conflicts }: Decisions, first: number): void {
  for (const [i, { read, write }] of conflicts.entries()) {
    const mark = (op: Operation, role: string): void => op.setAttribute(`C_${first + i}[${role}]`, UnitAttr.instance);
    const [definition] = facts.definitionsOf(read.value);
    mark(write.owner, `CONFL-WRITE: ${write.index}`);
    mark(read.owner, `READ: ${read.index}`);
    mark(
      required(ownerOf(definition), "owner"),
      `DEF: ${definition.definingOp ? "result" : "bbArg"} ${definition.index}`,
    );
  }
}
