import * as func from "../../dialects/func/ops.ts";
import {
  Builder,
  FunctionType,
  type Operation,
  TupleType,
  type Type,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as hlo from "../../dialects/stablehlo/ops.ts";
import { tokenType } from "../../dialects/stablehlo/types.ts";

const isNested = (type: Type): boolean => type instanceof TupleType || type === tokenType;

/** A value of `type`, made of new arguments of the block that `b` is in. */
function assembled(b: Builder, type: Type): Value {
  if (type === tokenType) return b.create(hlo.CreateToken, {});
  if (!(type instanceof TupleType)) return b.block.addArgument(type, b.location);
  return b.insert(
    hlo.Tuple.instantiate({ val: type.members.map((member) => assembled(b, member)), result: type }, b.location),
  ).result;
}

function leavesOf(b: Builder, value: Value): Value[] {
  const { type } = value;
  if (!(type instanceof TupleType)) return type === tokenType ? [] : [value];
  return type.members.flatMap((result, index) =>
    leavesOf(b, b.insert(hlo.GetTupleElement.instantiate({ operand: value, index, result }, b.location)).result),
  );
}

/** Makes a function take and give the tensors in its tuples one by one, and no tokens. */
export function flattenSignature(op: Operation): void {
  const fn = func.Func.match(op);
  if (!fn?.body.hasOneBlock || ![...fn.function_type.inputs, ...fn.function_type.results].some(isNested)) return;
  const { body } = fn.body;
  const old = [...body.arguments];
  const start = Builder.before(op).atStart(body);
  for (const argument of old) argument.replaceUsesWith(assembled(start, argument.type));
  body.eraseArguments((argument) => old.includes(argument));
  const { terminator } = body;
  terminator.setOperands(terminator.operands.flatMap((value) => leavesOf(Builder.before(terminator), value)));
  const function_type = FunctionType.get(typesOf(body.arguments), typesOf(terminator.operands));
  func.Func.update(op, { function_type, arg_attrs: undefined, res_attrs: undefined });
}
