// Calls of the C library, and of the runner's.

import {
  type Builder,
  DenseElementsAttr,
  i8,
  type Operation,
  required,
  TensorType,
  type Type,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as llvm from "../../dialects/llvm/ops.ts";
import { atStartOfTable, declareFunction, tableAround } from "../../dialects/shared/declarations.ts";
import { stringToBytes } from "../../ir/spelling.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import { gep } from "./building.ts";
import type { Site } from "./lowering.ts";

/** Calls the function `callee`, which is declared if the program lacks it. `user` is the op that is being lowered. */
export function callLibrary(
  b: Builder,
  user: Operation,
  callee: string,
  args: readonly Value[],
  result?: Type,
): Value | undefined {
  const function_type = llvm.funcType(result ?? llvm.voidType, typesOf(args));
  declareFunction(user, callee, function_type, (start) => start.create(llvm.Func, { sym_name: callee, function_type }));
  return b.createOp(llvm.Call, { callee, callee_operands: args, result }).result;
}

export const allocateWith = (b: Builder, user: Operation, callee: string, args: readonly Value[]): Value =>
  required(callLibrary(b, user, callee, args, llvm.ptr), "pointer");

/** For each table, during one conversion. */
const symbolsAt = new WeakMap<Site, Map<Operation, Symbols>>();

function symbolsOf(site: Site, table: Operation): Symbols {
  const tables = symbolsAt.get(site) ?? new Map<Operation, Symbols>();
  const symbols = tables.get(table) ?? new Symbols(table);
  symbolsAt.set(site, tables.set(table, symbols));
  return symbols;
}

/** Passes `text`, as a C string in a global that is named after `stem`, to the function `printer`. */
export function printString(
  b: Builder,
  site: Site,
  user: Operation,
  stem: string,
  text: string,
  printer: string,
): void {
  const bytes = Uint8Array.from([...stringToBytes(text), 0]);
  const global_type = llvm.arrayType(bytes.length, i8);
  const sym_name = symbolsOf(site, tableAround(user)).nameLike(stem);
  const value = DenseElementsAttr.fromBytes(TensorType.get([bytes.length], i8), bytes);
  atStartOfTable(user).create(llvm.Global, { sym_name, global_type, value, constant: true, linkage: "private" });
  const address = b.create(llvm.AddressOf, { global_name: sym_name, res: llvm.ptr });
  callLibrary(b, user, printer, [gep(b, address, global_type, [0])]);
}
