import { type Dialect, opsIn, producer, rule, SymbolRefAttr, typesOf } from "../kit.ts";
import * as ops from "./ops.ts";

/** call_indirect(constant @f) -> call @f */
const callKnownFunction = rule("call-known-function", ops.CallIndirect, {
  match: ({ callee }) => producer(callee, ops.Constant)?.value,
  build: (callee, b, { args, results }) => b.create(ops.Call, { callee, args, results: typesOf(results) }),
});

export const dialect: Dialect = {
  name: "func",
  ops: opsIn(ops),
  rules: [callKnownFunction],
  materializeConstant: (b, value, result) =>
    value instanceof SymbolRefAttr ? b.create(ops.Constant, { value: value.path[0], result }) : undefined,
};
