import type { ScalarExpr } from "../../builder/scalar.ts";
import { tensorType } from "../../builder/shapes.ts";
import type { TensorProgram } from "../../builder/tensor.ts";
import { TensorExpr } from "../../builder/tensor.ts";
import { valueAs } from "../../builder/views.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  allDefined,
  Block,
  DenseElementsAttr,
  index,
  indexType,
  type Location,
  NameLocation,
  range,
  sameItems,
  type TensorType,
  Value,
} from "../../dialects/kit.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import {
  callLayer,
  type LayerFunction,
  LayerLocations,
  layerFunction,
  markAsLayer,
} from "../../dialects/tessera/layers.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import type { Run } from "../repeats.ts";
import type { NodeProto } from "./format/model.ts";
import type { LayerRuns } from "./layer-runs.ts";
import { nameOf } from "./operators.ts";
import type { GraphValue } from "./sequence.ts";

/** What importing a run of layers needs of its graph. */
export interface LayerScope {
  readonly program: TensorProgram;
  /** Nothing if no node has given it yet. */
  find(name: string): GraphValue | undefined;
  define(name: string, value: GraphValue): void;
  importNode(node: NodeProto, location?: Location): void;
  /** A scope inside this one. */
  nested(): LayerScope;
}

/** What a layer's function was built for, of a tensor that it takes or gives. */
interface Passed {
  readonly like: TensorExpr;
  /** The sizes that are the same in every call. Nothing if the tensor is not passed at all, since its elements are known. */
  readonly shape: readonly (ScalarExpr | undefined)[] | undefined;
}

interface Layer extends LayerFunction {
  readonly firstLayer: number;
  /** By the run's parameters. Nothing for weights, which the function holds. */
  readonly inputs: readonly (Passed | undefined)[];
  readonly outputs: readonly Passed[];
}

/** The first layer may take another type or size than it gives, and so need a function to itself. */
const MAX_FUNCTIONS_OF_A_RUN = 3;

const isValue = ({ content }: TensorExpr): boolean => content instanceof Value;
const termsOf = (scalars: readonly ScalarExpr[]): unknown[] => scalars.map(({ term }) => term);

function fits(value: GraphValue | undefined, { like, shape }: Passed): boolean {
  if (!(value instanceof TensorExpr) || value.type !== like.type || value.rank !== like.rank) return false;
  if (shape) return isValue(value) && shape.every((size, dim) => !size || size.is(value.shape[dim]));
  const [a, b] = [value.content, like.content];
  const isSame = a === b || (Array.isArray(a) && Array.isArray(b) && sameItems(termsOf(a), termsOf(b)));
  return isSame && sameItems(termsOf(value.shape), termsOf(like.shape));
}

const typeOf = ({ like, shape = [] }: Passed): TensorType => tensorType(shape, like.type);

/** Imports the first of a run of equal layers as a function, and the others as calls of it. */
class RunImporter {
  /** The outputs of a layer's nodes that something outside the layer reads. */
  private readonly results: { readonly item: number; readonly output: number }[] = [];

  constructor(
    private readonly scope: LayerScope,
    private readonly plan: LayerRuns,
    private readonly run: Run,
    lastReaders: ReadonlyMap<string, number>,
  ) {
    const { start, length, count } = run;
    for (let item = 0; item < length; item++) {
      const outputs = new Set<number>();
      for (let layer = 0; layer < count; layer++)
        for (const [output, name] of this.nodeAt(layer, item).outputs.entries())
          if (name && (lastReaders.get(name) ?? 0) >= start + (layer + 1) * length) outputs.add(output);
      for (const output of outputs) this.results.push({ item, output });
    }
  }

  private nodeAt(layer: number, item: number): NodeProto {
    return this.plan.nodes[this.run.start + layer * this.run.length + item];
  }

  private nameOf(parameter: number, layer: number): string {
    const [{ item, input }] = this.run.parameters[parameter];
    return this.nodeAt(layer, item).inputs[input];
  }

  /** The nodes of `layer`, with names of their own for the parameters, and with every output that any layer wants. */
  private templateOf(layer: number): NodeProto[] {
    const { length, parameters } = this.run;
    const nodes = range(length).map((item) => {
      const node = this.nodeAt(layer, item);
      const outputs = [...node.outputs];
      for (const result of this.results)
        if (result.item === item) outputs[result.output] ||= `\0${item} ${result.output}`;
      return { ...node, inputs: [...node.inputs], outputs: Array.from(outputs, (name) => name ?? "") };
    });
    for (const [parameter, places] of parameters.entries())
      for (const { item, input } of places) nodes[item].inputs[input] = `\0${parameter}`;
    return nodes;
  }

  /** The tensor that a parameter is inside the function, which may add an argument to `body`. */
  private bindParameter(
    body: Block,
    values: readonly (GraphValue | undefined)[],
  ): { tensor: TensorExpr; passed?: Passed } | undefined {
    const { program } = this.scope;
    const [first] = values;
    if (!(first instanceof TensorExpr)) return undefined;
    const alike = values
      .filter((value) => value instanceof TensorExpr)
      .filter(({ type, rank }) => type === first.type && rank === first.rank);
    const weights = allDefined(
      alike.map(({ content }) =>
        content instanceof DenseElementsAttr && content.type === (first.content as DenseElementsAttr).type
          ? content
          : undefined,
      ),
    );
    if (weights?.length === values.length && weights.some((weight) => weight !== weights[0])) {
      const fields = {
        value: tessera.stacked(weights),
        layer: body.arguments[0].as(index),
        result: weights[0].type as TensorType,
      };
      return { tensor: program.adopt(program.builder.create(tessera.Constant, fields), first.type) };
    }
    if (!isValue(first)) return { tensor: first, passed: { like: first, shape: undefined } };
    const shape = first.shape.map((size, dim) =>
      alike.every((other) => size.is(other.shape[dim])) ? size : undefined,
    );
    const passed = { like: first, shape };
    return {
      tensor: program.adopt(body.addArgument(typeOf(passed), program.builder.location), first.type, shape),
      passed,
    };
  }

  private passedOut(value: GraphValue | undefined): Passed | undefined {
    const { program } = this.scope;
    if (!(value instanceof TensorExpr)) return undefined;
    const shape = value.shape.map((size) => (program.canCompute(size) ? size : undefined));
    const { content } = value;
    const isKnown =
      content instanceof DenseElementsAttr ||
      (Array.isArray(content) && content.every((each) => program.canCompute(each)));
    return { like: value, shape: isKnown ? undefined : shape };
  }

  /** A function for the layers from `firstLayer` on. Nothing if they pass each other anything but tensors. */
  private build(firstLayer: number): Layer | undefined {
    const { scope, run } = this;
    const { program } = scope;
    const { location } = program.builder;
    const body = new Block([indexType], location);
    const nodes = this.templateOf(firstLayer);
    const inner = scope.nested();
    const built = program.inside(body, () => {
      const layers = range(run.count).slice(firstLayer);
      const bound = allDefined(
        run.parameters.map((_, i) =>
          this.bindParameter(
            body,
            layers.map((layer) => scope.find(this.nameOf(i, layer))),
          ),
        ),
      );
      if (!bound) return undefined;
      for (const [i, { tensor }] of bound.entries()) inner.define(`\0${i}`, tensor);
      for (const [item, node] of nodes.entries()) {
        const names = layers.map((layer) => new NameLocation(nameOf(this.nodeAt(layer, item))));
        inner.importNode(node, new LayerLocations(names));
      }
      const results = allDefined(
        this.results
          .map(({ item, output }) => inner.find(nodes[item].outputs[output]))
          .map((value) => (value instanceof TensorExpr ? value : undefined)),
      );
      return results && { bound, results: results.map((result) => ({ result, value: result.value })) };
    });
    const outputs = built && allDefined(built.results.map(({ result }) => this.passedOut(result)));
    if (!built || !outputs) {
      body.erase();
      return undefined;
    }
    const end = program.builder.atEnd(body);
    const values = outputs.flatMap((output, i) =>
      output.shape ? tensor.castTo(end, built.results[i].value, typeOf(output)) : [],
    );
    const made = layerFunction(program.module, `layer_${run.start}_${firstLayer}`, body, values, location);
    markAsLayer(made.fn);
    return { ...made, firstLayer, inputs: built.bound.map(({ passed }) => passed), outputs };
  }

  private takes({ inputs }: Layer, layer: number): boolean {
    return inputs.every((passed, i) => !passed || fits(this.scope.find(this.nameOf(i, layer)), passed));
  }

  private call(fn: Layer, layer: number): void {
    const { scope } = this;
    const { program } = scope;
    const args = fn.inputs.flatMap((passed, i) =>
      passed?.shape ? valueAs(scope.find(this.nameOf(i, layer)) as TensorExpr, typeOf(passed)) : [],
    );
    const returned = [
      ...callLayer(program.builder, fn, [arith.indexValue(program.builder, layer - fn.firstLayer), ...args]),
    ];
    for (const [i, { item, output }] of this.results.entries()) {
      const { like, shape } = fn.outputs[i];
      const value = shape ? program.adopt(returned.shift() as Value, like.type, shape) : like;
      const name = this.nodeAt(layer, item).outputs[output];
      if (name) scope.define(name, value);
    }
  }

  import(): void {
    const { length, count } = this.run;
    let fn: Layer | undefined;
    for (let layer = 0, tries = 0; layer < count; layer++) {
      if (!fn || !this.takes(fn, layer))
        fn = layer < count - 1 && tries++ < MAX_FUNCTIONS_OF_A_RUN ? this.build(layer) : undefined;
      if (fn) this.call(fn, layer);
      else for (const item of range(length)) this.scope.importNode(this.nodeAt(layer, item));
    }
  }
}

/** Imports the nodes of `plan`, of which `outputs` are read afterwards. */
export function importWithLayers(scope: LayerScope, plan: LayerRuns, outputs: readonly string[]): void {
  const { nodes, runs } = plan;
  const lastReaders = new Map<string, number>();
  for (const [position, { inputs }] of nodes.entries()) for (const name of inputs) lastReaders.set(name, position);
  for (const name of outputs) lastReaders.set(name, nodes.length);
  let next = 0;
  for (const run of runs) {
    for (const node of nodes.slice(next, run.start)) scope.importNode(node);
    new RunImporter(scope, plan, run, lastReaders).import();
    next = run.start + run.count * run.length;
  }
  for (const node of nodes.slice(next)) scope.importNode(node);
}
