import * as builtin from "../../dialects/builtin/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import { Block, Region } from "../../ir/block.ts";
import { Builder } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import { unknownLocation } from "../../ir/location.ts";
import type { Operation } from "../../ir/operation.ts";
import { FunctionType } from "../../ir/types.ts";
import { typesOf, type Value } from "../../ir/value.ts";
import { findProblem } from "../../ir/verifier.ts";

const inputsOf = (op: Operation): Value[] => [...op.operands, ...op.regions.flatMap(({ captures }) => captures)];

/**
 * A module whose one function holds `root` and the ops up to `depth` steps before it, and takes the rest as arguments.
 * Most rules look no further, so this spares the reducer a large program. Nothing if it would not be valid.
 */
export function excerptAround(root: Operation, depth: number): Operation | undefined {
  if (root.has("terminator") || root.has("symbol") || root.has("symbolTable")) return undefined;
  const kept = new Set([root]);
  for (let step = 0; step <= depth; step++)
    for (const { definingOp: op } of [...kept].flatMap(inputsOf))
      if (op && (step < depth || op.has("constant"))) kept.add(op);

  const body = new Block();
  const b = new Builder(body, undefined, root.location);
  const cloner = new Cloner();
  const copy = (op: Operation): void => {
    kept.delete(op);
    for (const value of inputsOf(op))
      if (value.definingOp && kept.has(value.definingOp)) copy(value.definingOp);
      else if (!cloner.has(value)) cloner.map([value], [body.addArgument(value.type, root.location)]);
    b.insert(cloner.cloneOp(op));
  };
  copy(root);
  const values = root.results.map((result) => cloner.lookup(result));
  b.create(func.Return, { values });
  const module = moduleAround(body, root.location);
  return findProblem(module) ? undefined : module;
}

/** A module whose one function, `f`, has this body. */
export function moduleAround(body: Block, location = unknownLocation): Operation {
  const contents = new Block();
  const function_type = FunctionType.get(typesOf(body.arguments), typesOf(body.terminator.operands));
  new Builder(contents, undefined, location).create(func.Func, {
    sym_name: "f",
    function_type,
    body: new Region(body),
  });
  const outside = new Block();
  const { op: module } = new Builder(outside, undefined, location).createOp(builtin.Module, {
    bodyRegion: new Region(contents),
  });
  outside.detach(module);
  return module;
}
