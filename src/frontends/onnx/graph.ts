import { concerning, NotStatic, refuse } from "../../builder/refusal.ts";
import { spellShape } from "../../builder/shapes.ts";
import type { TensorProgram } from "../../builder/tensor.ts";
import { TensorExpr } from "../../builder/tensor.ts";
import { type Location, NameLocation } from "../../dialects/kit.ts";
import { elementTypeOf } from "./format/element-types.ts";
import type {
  Attributes,
  DeclaredSize,
  FunctionProto,
  GraphProto,
  NodeProto,
  Opsets,
  TensorProto,
} from "./format/model.ts";
import { type ExternalFiles, elementsOf } from "./format/weights.ts";
import { layerRunsOf } from "./layer-runs.ts";
import { importWithLayers, type LayerScope } from "./layers.ts";
import { Node, type Surroundings } from "./node.ts";
import { functionKey, nameOf, OPERATORS, qualifiedName } from "./operators.ts";
import { unrounded } from "./precision.ts";
import type { GraphValue } from "./sequence.ts";
import { ADVICE } from "./specialize.ts";
import type { Symbols } from "./symbols.ts";

/** What the graphs of one function, or of the model itself, share. */
export interface Frame {
  readonly program: TensorProgram;
  readonly files: ExternalFiles;
  readonly functions: ReadonlyMap<string, FunctionProto>;
  readonly opsets: Opsets;
  readonly trustsHints: boolean;
  readonly isForGpu: boolean;
  readonly quantizesActivations: boolean;
  /** The attributes that the function was called with. */
  readonly attributes?: Attributes;
}

/** The values of one graph. Nested graphs and calls are imported in place, each in a scope of its own. */
export class Scope implements Surroundings, LayerScope {
  /** An initializer is decoded when it is first used. An optional input that a call leaves out is `undefined`. */
  private readonly values = new Map<string, GraphValue | TensorProto | undefined>();
  private readonly declared: ReadonlyMap<string, readonly DeclaredSize[] | undefined>;
  readonly program: TensorProgram;
  readonly trustsHints: boolean;
  readonly isForGpu: boolean;
  readonly quantizesActivations: boolean;
  /** What holds in this graph. A function sees none of the model's inputs, and so has none. */
  readonly symbols: Symbols | undefined;

  constructor(
    private readonly frame: Frame,
    private readonly graph: GraphProto,
    outerSymbols?: Symbols,
    private readonly parent?: Scope,
  ) {
    this.program = frame.program;
    this.trustsHints = frame.trustsHints;
    this.isForGpu = frame.isForGpu;
    this.quantizesActivations = frame.quantizesActivations;
    this.symbols = outerSymbols?.enter(graph);
    this.declared = new Map([...graph.others, ...graph.outputs].map(({ name, shape }) => [name, shape]));
    for (const initializer of graph.initializers) this.values.set(initializer.name, initializer);
  }

  constant(proto: TensorProto): TensorExpr {
    return concerning(`the tensor '${proto.name}'`, () =>
      this.program.constant(elementsOf(proto, this.frame.files), elementTypeOf(proto.typeCode)),
    );
  }

  inline(graph: GraphProto, inputs: readonly GraphValue[]): GraphValue[] {
    if (inputs.length !== graph.inputs.length)
      refuse(`its graph takes ${graph.inputs.length} inputs, but gets ${inputs.length}`);
    const given = new Map(graph.inputs.map(({ name }, i) => [name, inputs[i]]));
    // Branches and steps must agree on their types, whether or not they have computed anything.
    return new Scope(this.frame, graph, this.symbols, this)
      .run(given)
      .map((value) => (value instanceof TensorExpr ? unrounded(value) : value));
  }

  declaredShape(name: string): readonly DeclaredSize[] | undefined {
    return this.declared.get(name);
  }

  private lookUp(name: string): GraphValue | undefined {
    if (!this.values.has(name))
      return this.parent ? this.parent.lookUp(name) : refuse(`no input, initializer or earlier node gives '${name}'`);
    const found = this.values.get(name);
    const value = found && "typeCode" in found ? this.constant(found) : found;
    this.values.set(name, value);
    return value;
  }

  private attributesOf(node: NodeProto): Attributes {
    const { attributes } = this.frame;
    if (!attributes) return node.attributes;
    return new Map(
      [...node.attributes].flatMap(([name, attribute]) => {
        const value = attribute.reference ? attributes.get(attribute.reference) : attribute;
        return value ? [[name, value]] : [];
      }),
    );
  }

  private call(callee: FunctionProto, inputs: readonly (GraphValue | undefined)[], given: Attributes): GraphValue[] {
    const { frame } = this;
    const inner = {
      ...frame,
      opsets: new Map([...frame.opsets, ...callee.opsets]),
      attributes: new Map([...callee.defaults, ...given]),
    };
    return new Scope(inner, callee.body).run(new Map(callee.body.inputs.map(({ name }, i) => [name, inputs[i]])));
  }

  private resultsOf(proto: NodeProto): readonly (GraphValue | undefined)[] {
    const inputs = proto.inputs.map((name) => (name ? this.lookUp(name) : undefined));
    const attributes = this.attributesOf(proto);
    const callee = this.frame.functions.get(functionKey(proto));
    if (callee) return this.call(callee, inputs, attributes);
    const operator = qualifiedName(proto);
    const node = new Node(this, operator, this.frame.opsets.get(proto.domain) ?? 0, inputs, proto.outputs, attributes);
    try {
      const results = [OPERATORS.get(operator)?.(node, this.program)].flat();
      node.checkAllRead();
      return results;
    } catch (error) {
      if (error instanceof NotStatic) refuse(error.message + ADVICE.values);
      // An input of the wrong rank, or a list of the wrong length, shows as a size or an item that is not there.
      if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
      const types = inputs.map((input) =>
        input instanceof TensorExpr ? input.type.name + spellShape(input.shape) : input ? "sequence" : "none",
      );
      return refuse(`its attributes and inputs (${types.join(", ")}) do not fit the operator: ${error.message}`);
    }
  }

  find(name: string): GraphValue | undefined {
    return this.values.has(name) ? this.lookUp(name) : this.parent?.find(name);
  }

  define(name: string, value: GraphValue): void {
    this.values.set(name, value);
  }

  nested(): Scope {
    return new Scope(this.frame, { ...this.graph, initializers: [] }, undefined, this);
  }

  importNode(node: NodeProto, location: Location = new NameLocation(nameOf(node))): void {
    concerning(`node '${nameOf(node)}' (${qualifiedName(node)})`, () => {
      this.program.locate(location);
      const results = this.resultsOf(node);
      for (const [i, name] of node.outputs.entries())
        if (name) this.values.set(name, results[i] ?? refuse(`its output ${i} is not supported`));
    });
  }

  /** Imports every node, and gives the graph's outputs. If it `sharesLayers`, each run of equal layers becomes one function. */
  run(inputs: ReadonlyMap<string, GraphValue | undefined>, sharesLayers = false): GraphValue[] {
    const { graph } = this;
    const { location } = this.program.builder;
    const plan = sharesLayers ? layerRunsOf(graph, (name) => inputs.has(name)) : undefined;
    for (const [name, value] of [...(plan?.constants ?? []), ...inputs]) this.values.set(name, value);
    if (plan)
      importWithLayers(
        this,
        plan,
        graph.outputs.map(({ name }) => name),
      );
    else for (const node of graph.nodes) this.importNode(node);
    this.program.locate(location);
    return graph.outputs.map(({ name }) => this.lookUp(name) ?? refuse(`the output '${name}' has no value`));
  }
}
