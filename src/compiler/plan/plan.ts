import { Builder, DenseElementsAttr, MemRefType, type Operation, TypeAttr } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import type { Decisions } from "../decisions.ts";
import { functionsOf, replaceBody } from "../functions.ts";
import { Planner } from "./planner.ts";
import { asStored, storageOf } from "./storage.ts";

function planGlobal(op: Operation): void {
  const global = memref.Global.match(op);
  if (!global) return;
  op.setAttribute("type", TypeAttr.get(MemRefType.get(global.type.shape, storageOf(global.type.element))));
  if (global.initial_value instanceof DenseElementsAttr)
    op.setAttribute("initial_value", asStored(global.initial_value));
}

/** Replaces tensors by flat buffers and their sizes, in dispatches too. */
export function plan(module: Operation, decisions: Decisions): void {
  module.regions[0].body.ops.forEach(planGlobal);
  for (const fn of functionsOf(module)) {
    for (const name of ["arg_attrs", "res_attrs"]) fn.setAttribute(name, undefined);
    replaceBody(fn, new Planner(decisions).planBlock(fn.regions[0].body, Builder.before(fn), false));
  }
}
