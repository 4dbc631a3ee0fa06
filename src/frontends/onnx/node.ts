import type { ElementType } from "../../builder/element-types.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorProgram } from "../../builder/tensor.ts";
import { TensorExpr } from "../../builder/tensor.ts";
import { required } from "../../dialects/kit.ts";
import { elementTypeOf } from "./format/element-types.ts";
import type { AttributeProto, Attributes, DeclaredSize, GraphProto, TensorProto } from "./format/model.ts";
import { takesStoredFloats, unrounded } from "./precision.ts";
import { asTensor, type GraphValue } from "./sequence.ts";
import { checkUnreadAttribute, checkUnreadInput } from "./unread.ts";

/** Imports one node. It may leave out the outputs that the node does not ask for. */
export type Operator = (node: Node, program: TensorProgram) => GraphValue | readonly (GraphValue | undefined)[];
/** By ONNX's name, with the domain in front unless it is the default one. */
export type Operators = Readonly<Record<string, Operator>>;

/** The first result of a plain operator, with the attributes of `node`. */
export function applied(
  operator: Operator,
  node: Node,
  inputs: readonly (TensorExpr | undefined)[],
  opset = 17,
): TensorExpr {
  const inner = node.withInputs(inputs, opset);
  const [result] = [operator(inner, inner.input().program)].flat();
  return asTensor(required(result, "result"));
}

/** What a node needs of the graph around it. */
export interface Surroundings {
  readonly program: TensorProgram;
  readonly trustsHints: boolean;
  readonly isForGpu: boolean;
  readonly quantizesActivations: boolean;
  constant(proto: TensorProto): TensorExpr;
  /** Imports a nested graph in place. */
  inline(graph: GraphProto, inputs: readonly GraphValue[]): GraphValue[];
  declaredShape(name: string): readonly DeclaredSize[] | undefined;
}

/** A node as its operator sees it. An attribute that is read without a default is required. */
export class Node {
  private readonly askedInputs = new Set<number>();
  private readonly operands: readonly (GraphValue | undefined)[];

  constructor(
    private readonly surroundings: Surroundings,
    /** Its operator's qualified name. */
    private readonly operator: string,
    /** The version of its domain. */
    readonly opset: number,
    private readonly given: readonly (GraphValue | undefined)[],
    private readonly outputs: readonly string[],
    private readonly attributes: Attributes,
    private readonly askedAttributes = new Set<string>(),
  ) {
    // This builds tensors, so it cannot wait until an input is asked for in the midst of a formula.
    this.operands = takesStoredFloats(operator, given)
      ? given
      : given.map((input) => (input instanceof TensorExpr ? unrounded(input) : input));
  }

  /** Refuses the node if it has something that may matter, and that its operator never asked for. */
  checkAllRead(): void {
    for (const [name, attribute] of this.attributes)
      if (!this.askedAttributes.has(name)) checkUnreadAttribute(this.operator, name, attribute);
    for (const [position, input] of this.given.entries())
      if (input && !this.askedInputs.has(position) && !(input instanceof TensorExpr && input.count.is(0)))
        checkUnreadInput(this.operator, position);
  }

  /** The same node with other inputs, for a fused operator to hand to a plain one. */
  withInputs(inputs: readonly (TensorExpr | undefined)[], opset: number): Node {
    const { surroundings, operator, outputs, attributes, askedAttributes } = this;
    return new Node(surroundings, operator, opset, inputs, outputs, attributes, askedAttributes);
  }

  input(position = 0): TensorExpr {
    return this.optional(position) ?? refuse(`its input ${position} is missing`);
  }

  optional(position: number): TensorExpr | undefined {
    const value = this.value(position);
    return value && asTensor(value);
  }

  /** An optional input that need not be a tensor. */
  value(position: number): GraphValue | undefined {
    this.askedInputs.add(position);
    return this.operands[position];
  }

  /** The inputs from `first` on, which need not be tensors. */
  values(first = 0): GraphValue[] {
    return this.given.slice(first).map((_, i) => this.value(first + i) ?? this.input(first + i));
  }

  /** An optional input that stays a narrow float if it is one. */
  stored(position: number): TensorExpr | undefined {
    this.askedInputs.add(position);
    const value = this.given[position];
    return value && asTensor(value);
  }

  /** The first `count` inputs, or all of them. */
  inputs(count: number = Math.max(this.given.length, 1)): TensorExpr[] {
    return Array.from({ length: count }, (_, position) => this.input(position));
  }

  get inputCount(): number {
    return this.given.length;
  }

  get outputCount(): number {
    return this.outputs.length;
  }

  wants(output: number): boolean {
    return Boolean(this.outputs[output]);
  }

  /** The shape that the model declares for the first output, if it does. */
  get declaredShape(): readonly DeclaredSize[] | undefined {
    return this.surroundings.declaredShape(this.outputs[0]);
  }

  /** Whether it may assume the usual case of a dynamic size, and check that at run time. */
  get trustsHints(): boolean {
    return this.surroundings.trustsHints;
  }

  get quantizesActivations(): boolean {
    return this.surroundings.quantizesActivations;
  }

  get isForGpu(): boolean {
    return this.surroundings.isForGpu;
  }

  has(name: string): boolean {
    return this.attributes.has(name);
  }

  private read<T>(name: string, part: (attribute: AttributeProto) => T | undefined, fallback?: T): T {
    this.askedAttributes.add(name);
    const attribute = this.attributes.get(name);
    return (attribute && part(attribute)) ?? fallback ?? refuse(`its attribute '${name}' is missing`);
  }

  bigints(name: string): readonly bigint[] {
    return this.read(name, ({ integers }) => integers);
  }

  ints(name: string, fallback?: readonly number[]): readonly number[] {
    return this.read(name, ({ integers }) => integers.map(Number), fallback);
  }

  /** A writer may leave out a zero, so an attribute with no value is one. */
  int(name: string, fallback?: number): number {
    return this.read(name, ({ integers }) => Number(integers[0] ?? 0), fallback);
  }

  flag(name: string, fallback = false): boolean {
    return this.int(name, Number(fallback)) !== 0;
  }

  floats(name: string, fallback?: readonly number[]): readonly number[] {
    return this.read(name, ({ floats }) => floats, fallback);
  }

  float(name: string, fallback?: number): number {
    return this.read(name, ({ floats }) => floats[0] ?? 0, fallback);
  }

  strings(name: string, fallback?: readonly string[]): readonly string[] {
    return this.read(name, ({ strings }) => strings, fallback);
  }

  /** Some exporters write an empty string for the default. */
  string(name: string, fallback?: string): string {
    return this.read(name, ({ strings }) => strings[0] || undefined, fallback);
  }

  /** One of `choices`, of which the first is the default. */
  choice<const T extends string>(name: string, choices: readonly T[]): T {
    const given = this.string(name, choices[0]);
    return (
      choices.find((each) => each === given) ?? refuse(`its ${name} '${given}' is not one of ${choices.join(", ")}`)
    );
  }

  /** One of the numbers `choices`, of which the first is the default. */
  intChoice(name: string, choices: readonly number[]): number {
    const given = this.int(name, choices[0]);
    return choices.includes(given) ? given : refuse(`its ${name} ${given} is not one of ${choices.join(", ")}`);
  }

  /** The entry of `table` that an attribute names. The first is the default. */
  entry<T>(name: string, table: Readonly<Record<string, T>>): T {
    return table[this.choice(name, Object.keys(table))];
  }

  elementType(name: string, fallback?: ElementType): ElementType {
    const code = this.int(name, fallback && 0);
    return code === 0 && fallback ? fallback : elementTypeOf(code);
  }

  tensor(name: string): TensorExpr {
    return this.surroundings.constant(this.read(name, ({ tensor }) => tensor));
  }

  /** A nested graph, as a function that imports it wherever it is called. */
  graph(name: string): (inputs?: readonly GraphValue[]) => GraphValue[] {
    const graph = this.read(name, (attribute) => attribute.graph);
    return (inputs = []): GraphValue[] => this.surroundings.inline(graph, inputs);
  }

  declaredOutputTypes(name: string): ElementType[] {
    return this.read(name, ({ graph }) => graph).outputs.map(({ typeCode }) => elementTypeOf(typeCode));
  }

  /** The element type of an attribute that is a tensor type. */
  typeAttribute(name: string): ElementType | undefined {
    const code = this.read(name, ({ typeCode }) => typeCode, 0);
    return code === 0 ? undefined : elementTypeOf(code);
  }

  /** Integers that older opsets give as the attribute `name`, and newer ones as an input. */
  list(position: number, name: string): ScalarExpr[] | undefined {
    const values = this.has(name) ? this.bigints(name) : this.optional(position)?.list();
    return values && this.surroundings.program.ints(values);
  }
}
