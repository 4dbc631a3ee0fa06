import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Attribute,
  allDefined,
  ancestorIn,
  Block,
  Builder,
  constantAttribute,
  DenseElementsAttr,
  FloatType,
  index,
  indexType,
  isNumberType,
  type Operation,
  range,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import { callLayer, LAYER, LayerLocations, layerFunction, markAsLayer } from "../../dialects/tessera/layers.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { findRuns, type Item, type Run } from "../../frontends/repeats.ts";
import { ListPool } from "../../ir/interned.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import { functionsOf } from "../functions.ts";

/** A smaller function compiles quickly as it is, and its messages then name the very op. */
const LEAST_FUNCTION_OPS = 300;
const LEAST_LAYER_OPS = 20;
/** Fusion takes this few integers for a shape, and needs to know them. */
const MAX_SHAPE_ELEMENTS = 64;

function weightOf(value: Value): DenseElementsAttr | undefined {
  const dense = constantAttribute(value);
  if (!(dense instanceof DenseElementsAttr) || dense.isSplat) return undefined;
  return dense.type.element instanceof FloatType || dense.type.elementCount > MAX_SHAPE_ELEMENTS ? dense : undefined;
}

const isPlain = ({ type }: Value): boolean => isNumberType(type) || type instanceof TensorType;
const idOf = (attribute: Attribute | undefined): number => attribute?.id ?? -1;

/** An op of a function's body, with all that it takes from there, in its regions too. */
interface Described {
  readonly op: Operation;
  readonly uses: Value["uses"];
  /** Numbers that are equal for ops that do the same. Nothing for an op that cannot be in a layer. */
  readonly key: number[] | undefined;
}

function describe(root: Operation): Described {
  const uses: Value["uses"] = [];
  const key: number[] = [];
  const locals = new Map<Value, number>();
  let isMovable = root.def !== func.Call && !root.has("terminator");
  const define = (value: Value): void => {
    isMovable &&= isPlain(value);
    key.push(value.type.id);
    locals.set(value, locals.size);
  };
  const visit = (op: Operation): void => {
    key.push(op.def.id, op.attributes.id, ...op.properties.map(idOf), op.operandCount, op.resultCount);
    for (const use of op.uses) {
      const { value } = use;
      isMovable &&= isPlain(value);
      key.push(value.type.id, locals.get(value) ?? -1, weightOf(value) ? -2 : idOf(constantAttribute(value)));
      if (!locals.has(value)) uses.push(use);
    }
    for (const block of op.regions.flatMap((region) => region.blocks)) {
      key.push(block.arguments.length);
      block.arguments.forEach(define);
      for (let inner = block.first; inner; inner = inner.next) visit(inner);
    }
    op.results.forEach(define);
  };
  visit(root);
  return { op: root, uses, key: isMovable ? key : undefined };
}

function itemsOf(ops: readonly Described[]): Item[] {
  const kinds = new ListPool<number>();
  const positions = new Map<Operation | undefined, number>(ops.map(({ op }, position) => [op, position]));
  return ops.map(({ uses, key }, position) => ({
    kind: key ? kinds.get(key, () => position) : position,
    inputs: uses.map(({ value }) => ({
      value: constantAttribute(value) ?? value,
      producer: positions.get(value.definingOp) ?? -1,
      output: value.index,
      isWeights: (weightOf(value)?.type.rank ?? 0) > 1,
      isLight: isNumberType(value.type),
    })),
  }));
}

/** Gives the first of `likes` and the ops inside it the locations that they have in each. */
function locateInEach(likes: readonly Operation[]): void {
  const [first, ...others] = likes.map((root) => {
    const ops: Operation[] = [];
    root.walk((op) => ops.push(op));
    return ops;
  });
  for (const [i, op] of first.entries())
    op.location = new LayerLocations([op.location, ...others.map((ops) => ops[i].location)]);
}

/** Makes a function of the first layer of `run`, and replaces every layer by a call of it. */
function outline(ops: readonly Described[], { start, length, count, parameters }: Run, symbols: Symbols): void {
  const layers = range(count).map((layer) => ops.slice(start + layer * length, start + (layer + 1) * length));
  const [first] = layers;
  const resultPlaces = range(length).flatMap((item) =>
    range(first[item].op.resultCount)
      .map((result) => ({ item, result }))
      .filter(({ result }) =>
        layers.some((layer) =>
          layer[item].op.resultAt(result).users.some((user) => isAfter(user, layer[length - 1].op)),
        ),
      ),
  );
  const anchor = layers[count - 1][length - 1].op.next as Operation;
  const b = Builder.before(anchor).located(first[0].op.location);
  const body = new Block([indexType], b.location);
  const valuesOf = parameters.map(([{ item, input }]) => layers.map((layer) => layer[item].uses[input].value));
  const passed = valuesOf.filter((values, parameter) => {
    const weights = allDefined(values.map(weightOf));
    const inside = weights
      ? b.atEnd(body).create(tessera.Constant, {
          value: tessera.stacked(weights),
          layer: body.arguments[0].as(index),
          result: weights[0].type as TensorType,
        })
      : body.addArgument(values[0].type, values[0].location);
    for (const { item, input } of parameters[parameter]) first[item].uses[input].set(inside);
    return !weights;
  });
  const resultsOf = (layer: readonly Described[]): Value[] =>
    resultPlaces.map(({ item, result }) => layer[item].op.resultAt(result));
  const results = resultsOf(first);
  const outerUses = layers.map((layer) =>
    resultsOf(layer).map((value) => value.uses.filter(({ owner }) => isAfter(owner, layer[length - 1].op))),
  );
  for (const item of range(length)) locateInEach(layers.map((layer) => layer[item].op));
  for (const { op } of first) body.insert(op);
  const fn = layerFunction(
    symbols.module.regions[0].body,
    symbols.freshName("equal_layers"),
    body,
    results,
    b.location,
  );
  markAsLayer(fn.fn);
  const returned = new Map<Value, Value>();
  for (const [i, layer] of layers.entries()) {
    const args = passed.map((values) => returned.get(values[i]) ?? values[i]);
    const values = callLayer(b, fn, [arith.indexValue(b, i), ...args]);
    for (const [k, old] of resultsOf(layer).entries()) {
      returned.set(old, values[k]);
      for (const use of outerUses[i][k]) use.set(values[k]);
    }
  }
  for (const { op } of layers.slice(1).flat().reverse()) op.erase();
}

/** Whether `user`, or the op of the function's body that holds it, comes after `last`. */
function isAfter(user: Operation, last: Operation): boolean {
  const op = ancestorIn(last.block?.region, user);
  return op !== undefined && last.isBefore(op);
}

/** Finds runs of layers that differ only in their weights, so that the later stages do each run's work once. */
export function shareEqualLayers(module: Operation): void {
  const symbols = new Symbols(module);
  for (const fn of functionsOf(module)) {
    const { body } = fn.regions[0];
    const ops = body.ops.filter(({ def }) => def !== arith.Constant);
    if (ops.length < LEAST_FUNCTION_OPS || fn.attribute(LAYER)) continue;
    const described = ops.map(describe);
    for (const run of findRuns(itemsOf(described), LEAST_LAYER_OPS).reverse()) outline(described, run, symbols);
  }
}
