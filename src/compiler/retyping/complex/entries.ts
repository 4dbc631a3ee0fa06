import type { TensorExpr } from "../../../builder/tensor.ts";
import { TensorProgram } from "../../../builder/tensor.ts";
import { exprOf } from "../../../builder/values.ts";
import { take } from "../../../builder/views.ts";
import * as func from "../../../dialects/func/ops.ts";
import {
  Builder,
  elementOf,
  FunctionType,
  type Operation,
  RankedType,
  SymbolRefAttr,
  TensorType,
  type Type,
  typesOf,
  type Value,
} from "../../../dialects/kit.ts";
import { Symbols } from "../../../ir/symbol-names.ts";
import { fromTensor, toTensor } from "../../calling/entry-points.ts";
import { functionsOf, isExported } from "../../functions.ts";
import { viewedAs } from "../retype.ts";
import { holdsComplex, partTypes } from "./parts.ts";

/** Callers keep the two parts of each number side by side, which is a last dimension of 2. */
function interleavedType(type: Type): TensorType {
  const [part] = partTypes(type);
  return TensorType.get([...(part instanceof RankedType ? part.shape : []), 2], elementOf(part));
}

function fromInterleaved(program: TensorProgram, given: Value, type: Type): Value {
  const pairs = exprOf(program, given) as TensorExpr;
  const parts = partTypes(type).map((part, k) =>
    fromTensor(program.builder, take(pairs, pairs.rank - 1, k).value, part),
  );
  return viewedAs(program.builder, parts, [type])[0];
}

function toInterleaved(program: TensorProgram, value: Value): Value {
  const [real, imaginary] = viewedAs(program.builder, [value], partTypes(value.type)).map(
    (part) => exprOf(program, toTensor(program.builder, part)) as TensorExpr,
  );
  const pairs = program.compute([...real.shape, 2], (i) =>
    i[real.rank].eq(0).select(real.at(i.slice(0, -1)), imaginary.at(i.slice(0, -1))),
  );
  return fromTensor(program.builder, pairs.value, interleavedType(value.type));
}

/** Points the module's own calls of `fn` at a private copy, which keeps its type. */
function keepForCallers(module: Operation, fn: Operation): void {
  const name = SymbolRefAttr.get(func.Func.view(fn).sym_name);
  const uses: (readonly [user: Operation, attribute: string])[] = [];
  module.walk((op) =>
    uses.push(...op.namedProperties.flatMap(([key, value]) => (value === name ? [[op, key] as const] : []))),
  );
  if (uses.length === 0) return;
  const sym_name = new Symbols(module).freshName(name.path[0]);
  for (const [op, key] of uses) op.setAttribute(key, SymbolRefAttr.get(sym_name));
  func.Func.update(Builder.before(fn).clone(fn), { sym_name, sym_visibility: "private" });
}

/** Makes each exported function take and give real tensors in place of complex values. */
export function interleaveAtEntries(module: Operation): void {
  for (const fn of functionsOf(module).filter(isExported)) {
    const { body } = fn.regions[0];
    const { terminator } = body;
    if (![...body.arguments, ...terminator.operands].some(holdsComplex)) continue;
    keepForCallers(module, fn);
    const start = new TensorProgram(module.regions[0].body, Builder.before(fn).atStart(body));
    const old = [...body.arguments];
    for (const argument of old) {
      const { type } = argument;
      const fresh = body.addArgument(holdsComplex(argument) ? interleavedType(type) : type, argument.location);
      argument.replaceUsesWith(holdsComplex(argument) ? fromInterleaved(start, fresh, type) : fresh);
    }
    body.eraseArguments((argument) => old.includes(argument));
    const end = new TensorProgram(module.regions[0].body, Builder.before(terminator));
    terminator.setOperands(
      terminator.operands.map((value) => (holdsComplex(value) ? toInterleaved(end, value) : value)),
    );
    func.Func.update(fn, { function_type: FunctionType.get(typesOf(body.arguments), typesOf(terminator.operands)) });
  }
}
