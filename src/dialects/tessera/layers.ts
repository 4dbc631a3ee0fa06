import { eraseDeadOps } from "../../rewrite/dead-ops.ts";
import * as arith from "../arith/ops.ts";
import * as func from "../func/ops.ts";
import {
  type Block,
  Builder,
  CallSiteLocation,
  Cloner,
  capturingUses,
  constantInt,
  FunctionType,
  FusedLocation,
  type Location,
  NameLocation,
  type Operation,
  Region,
  typesOf,
  UnitAttr,
  type Value,
} from "../kit.ts";
import { Constant } from "./constant-op.ts";

/** On a function: it stands for each of several equal layers. Its first argument says which, to its constants. */
export const LAYER = "tessera.layer";

export const layerNumberOf = (call: Operation): number => Number(constantInt(call.operand(0)));

/** Whether `op` is among those that sizes and addresses are written with. */
export function isSizeArithmetic({ def }: Operation): boolean {
  return def === arith.Constant || def === arith.IndexCast || def === arith.AddI || def === arith.MulI;
}

/** A longer chain is not a size. */
export const MAX_SIZE_DEPTH = 40;

/**
 * Gives `body` an argument for each value that it takes from outside, and gives those values. Constants and sums of
 * sizes are copied in instead, so that later stages still see what they are.
 */
function isolate(body: Block): Value[] {
  const captured: Value[] = [];
  const cloner = new Cloner();
  const start = new Builder(body, body.first);
  const inside = (value: Value, depth: number): Value => {
    if (cloner.lookup(value) !== value) return cloner.lookup(value);
    const op = value.definingOp;
    if (op && depth < MAX_SIZE_DEPTH && (isSizeArithmetic(op) || op.def === Constant)) {
      for (const operand of op.operands) inside(operand, depth + 1);
      return start.clone(op, cloner).result;
    }
    captured.push(value);
    cloner.map([value], [body.addArgument(value.type, value.location)]);
    return cloner.lookup(value);
  };
  const outer = new Set(capturingUses([body]).map(({ value }) => value));
  const uses: Value["uses"] = [];
  body.walk((op) => uses.push(...op.uses.filter(({ value }) => outer.has(value))));
  for (const use of uses) use.set(inside(use.value, 0));
  return captured;
}

/** Where an op is in each of the layers, in order. */
export class LayerLocations extends FusedLocation {}

/** The global that holds the number of the layer that is running, so that a failed check can name that layer's op. */
export const RUNNING_LAYER = "tessera.running_layer";

/** Nothing if `location` is not that of an op in a layer's function. */
export function locationsByLayer(location: Location): readonly Location[] | undefined {
  const isLayered = location instanceof CallSiteLocation && location.caller === ANY_LAYER;
  return isLayered && location.callee instanceof LayerLocations ? location.callee.parts : undefined;
}

/** The caller in the locations of a layer's ops, which are described by the first of the layers. */
export const ANY_LAYER: Location = new NameLocation("or its like in a later layer");

export function markAsLayer(fn: Operation): void {
  fn.setAttribute(LAYER, UnitAttr.instance);
  fn.regions[0].walk((op) => {
    op.location = new CallSiteLocation(op.location, ANY_LAYER);
  });
}

/** A function that is made of a block, and the values to pass it after those that the block took. */
export interface LayerFunction {
  readonly fn: Operation;
  readonly captured: readonly Value[];
}

/** Ends `body` with `results`, and adds it to `module` as the function of a layer. */
export function layerFunction(
  module: Block,
  name: string,
  body: Block,
  results: readonly Value[],
  location: Location,
): LayerFunction {
  new Builder(body, undefined, location).create(func.Return, { values: results });
  eraseDeadOps(body);
  const captured = isolate(body);
  const { op } = new Builder(module, undefined, location).createOp(func.Func, {
    sym_name: name,
    sym_visibility: "private",
    no_inline: true,
    function_type: FunctionType.get(typesOf(body.arguments), typesOf(results)),
    body: new Region(body),
  });
  return { fn: op, captured };
}

export function callLayer(b: Builder, { fn, captured }: LayerFunction, args: readonly Value[]): readonly Value[] {
  const { sym_name: callee, function_type } = func.Func.view(fn);
  return b.create(func.Call, { callee, args: [...args, ...captured], results: function_type.results });
}
