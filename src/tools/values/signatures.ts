import { parametersOf } from "../../dialects/shared/functions.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { SymbolRefAttr, TypeAttr } from "../../ir/attributes.ts";
import { type Data, poison, ShapedData } from "../../ir/data.ts";
import { range } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { lookupSymbol } from "../../ir/symbols.ts";
import {
  compatibleShapes,
  elementOf,
  FunctionType,
  RankedType,
  ShapedType,
  TensorType,
  type Type,
} from "../../ir/types.ts";
import type { Value } from "../../ir/value.ts";
import { copyBeside } from "./functions.ts";
import type { Behavior, Observed } from "./observe.ts";
import { isFence, isMemRef, valueHolding } from "./shapes.ts";

// Lowering changes how a function is called: a tensor becomes a buffer, a result becomes a buffer that the caller
// passes, or is left in an argument, and IREE wraps tensors in buffer views and adds fences.

const isHalBuffer = (type: Type): boolean => /^!hal\.buffer(_view)?$/.test(String(type));

/** As a caller thinks of it: one of IREE's buffers counts as the tensor that it is imported as or exported from. */
export function signatureOf(fn: Operation): FunctionType | undefined {
  const parameters = parametersOf(fn);
  if (!parameters) return undefined;
  const { inputs, results } = parameters;
  const body = fn.regions[0];
  if (!body?.entry || ![...inputs, ...results].some((type) => !(type instanceof ShapedType) && isHalBuffer(type)))
    return FunctionType.get(inputs, results);
  const returned = body.blocks.map(({ last }) => last).find((last) => last?.has("returnLike"))?.operands ?? [];
  return FunctionType.get(
    body.entry.arguments.map((argument) => importedType(argument) ?? argument.type),
    results.map((type, i) => (isHalBuffer(type) && returned[i] && exportedType(returned[i])) || type),
  );
}

/** `fn`, or if it is lowered so far that it takes pointers, a function that calls a copy of it as `original` was called. */
export function unlowered(fn: Operation, original: FunctionType): Operation {
  if (!fn.ask("unlowered") || signatureOf(fn) === original) return fn;
  return copyBeside(fn).ask("unlowered")?.(original) ?? fn;
}

/** The function that `call` calls. The synchronous wrapper of an asynchronous function leaves the imports to that. */
function calleeOf(call: Operation | undefined): FunctionType | undefined {
  const callee = call?.ask("call")?.callee;
  const fn = call && callee instanceof SymbolRefAttr ? lookupSymbol(call, callee) : undefined;
  return fn && fn !== call?.findParent((parent) => parent.has("symbol")) ? signatureOf(fn) : undefined;
}

function importedType(buffer: Value): Type | undefined {
  if (!isHalBuffer(buffer.type)) return undefined;
  const use = buffer.uses.find(({ owner }) => owner.name.endsWith(".tensor.import") || owner.ask("call"));
  return use?.owner.ask("call") ? calleeOf(use.owner)?.inputs[use.index] : use?.owner.results.at(0)?.type;
}

function exportedType({ definingOp: op, index }: Value): Type | undefined {
  if (!op?.name.endsWith(".tensor.export")) return calleeOf(op)?.results[index];
  const encoding = op.attribute("source_encoding");
  return encoding instanceof TypeAttr ? encoding.value : op.operands.at(0)?.type;
}

/** The argument that `value` is an updated form of. */
function updatedArgument(value: Value, fn: Operation): number | undefined {
  const op = value.definingOp;
  if (!op) return value.block === fn.regions[0].entry ? value.index : undefined;
  const inits = op.ask("loop")?.inits.map((use) => use.value) ?? op.ask("destinations");
  const source = op.name.endsWith(".cast") ? op.operand(0) : inits?.[value.index];
  return source && updatedArgument(source, fn);
}

/** For each result, the argument that bufferization would leave it in, if that is plain. */
export function homesOf(fn: Operation): (number | undefined)[] {
  const [only, other] = fn.regions[0].blocks;
  return other ? [] : (only.last?.operands.map((value) => updatedArgument(value, fn)) ?? []);
}

/** Whether a value of the type `a` can be passed as one of `b`. */
function holdsSame(a: Type, b: Type): boolean {
  if (a === b) return true;
  const isContainer = (type: Type): boolean => type instanceof TensorType || isMemRef(type);
  const shapeOf = (type: Type): readonly number[] => (type instanceof RankedType ? type.shape : []);
  const isUnranked = [a, b].some((type) => type instanceof ShapedType && !(type instanceof RankedType));
  return (
    elementOf(a) === elementOf(b) &&
    (isContainer(a) || isContainer(b)) &&
    (isUnranked || compatibleShapes(shapeOf(a), shapeOf(b)))
  );
}

/** Where the new version leaves a result of the original. */
type Place = { readonly result: number } | { readonly argument: number };

/** One way to call a function of the signature `lowered` in place of one of the signature `original`. */
export class Bridge {
  constructor(
    private readonly original: FunctionType,
    private readonly lowered: FunctionType,
    private readonly places: readonly Place[],
  ) {}

  /** `expected` is what the original did on `args`, which tells how large an out-parameter must be. */
  arguments(args: readonly Data[], expected: Behavior, seed: number): readonly Data[] {
    const { original, lowered, places } = this;
    if (original === lowered) return args;
    // Odd seeds leave gaps where the layout allows them.
    const padding = seed % 2;
    return lowered.inputs.map((type, at) => {
      if (at < original.inputs.length)
        return type === original.inputs[at] ? args[at] : valueHolding(type, elementsOfData(args[at]), padding);
      if (isFence(type)) return 0n;
      const result = expected.values[places.findIndex((place) => "argument" in place && place.argument === at)]?.value;
      const fallback = type instanceof RankedType ? type.shape.map((size) => Math.max(size, 0)) : [];
      return valueHolding(
        type,
        ShapedData.filled(result instanceof ShapedData ? result.shape : fallback, poison),
        padding,
      );
    });
  }

  /** What the new version did, under the names and types of the original's values. */
  behavior(actual: Behavior): Behavior {
    const { original, lowered, places } = this;
    if (original === lowered || actual.stop) return actual;
    const named = new Map(actual.values.map((each) => [each.name, each]));
    const renamed = (from: string, name: string, type: Type): Observed[] => {
      const value = named.get(from)?.value;
      const isContained = named.get(from)?.type instanceof ShapedType;
      const isBoxed = isContained && value instanceof ShapedData && !(type instanceof ShapedType);
      return value === undefined ? [] : [{ name, type, value: isBoxed ? value.elements[0] : value }];
    };
    const results = places.flatMap((place, i) =>
      renamed(
        "result" in place ? `result #${place.result}` : `%arg${place.argument} afterwards`,
        `result #${i}`,
        original.results[i],
      ),
    );
    const buffers = original.inputs.flatMap((type, i) =>
      isMemRef(type) ? renamed(`%arg${i} afterwards`, `%arg${i} afterwards`, type) : [],
    );
    return { ...actual, values: [...results, ...buffers, ...actual.values.filter(({ name }) => name.startsWith("@"))] };
  }
}

const MAX_BRIDGES = 16;

/** Every way in which `lowered` may be a lowered form of `original`, the likeliest first. `homes` come from `homesOf`. */
export function bridgesBetween(
  original: FunctionType,
  lowered: FunctionType,
  homes: readonly (number | undefined)[],
): Bridge[] {
  const { inputs, results } = original;
  if (original === lowered) return [new Bridge(original, lowered, [])];
  const passes = (type: Type, at: number): boolean =>
    at < lowered.inputs.length &&
    holdsSame(type, lowered.inputs[at]) &&
    (!isMemRef(type) || isMemRef(lowered.inputs[at]));
  if (!inputs.every(passes)) return [];
  const outs = range(lowered.inputs.length).filter((at) => at >= inputs.length && !isFence(lowered.inputs[at]));

  function* placings(placed: readonly Place[], returned: number, passed: number): Generator<readonly Place[]> {
    const i = placed.length;
    const owed = lowered.results.length - returned + outs.length - passed;
    if (results.length - i < owed) return;
    if (i === results.length) return yield placed;
    const fitsArgument = (at: number): boolean =>
      isMemRef(lowered.inputs[at]) && holdsSame(results[i], lowered.inputs[at]);
    if (returned < lowered.results.length && holdsSame(results[i], lowered.results[returned]))
      yield* placings([...placed, { result: returned }], returned + 1, passed);
    if (passed < outs.length && fitsArgument(outs[passed]))
      yield* placings([...placed, { argument: outs[passed] }], returned, passed + 1);
    const home = homes[i];
    for (const argument of (home === undefined ? range(inputs.length) : [home]).filter(fitsArgument))
      yield* placings([...placed, { argument }], returned, passed);
  }

  const bridges: Bridge[] = [];
  for (const places of placings([], 0, 0))
    if (bridges.push(new Bridge(original, lowered, places)) >= MAX_BRIDGES) break;
  return bridges;
}
