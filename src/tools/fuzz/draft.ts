import * as arith from "../../dialects/arith/ops.ts";
import {
  type AnyOpDef,
  anyType,
  attributeOfData,
  Block,
  Builder,
  type Data,
  DiagnosticError,
  DYNAMIC,
  elementOf,
  FloatType,
  type IndexType,
  index,
  indexType,
  isEffectFree,
  isNumberType,
  isSpeculatable,
  MemRefData,
  MemRefType,
  type Operation,
  opError,
  poison,
  product,
  RankedType,
  Region,
  required,
  ShapedData,
  ShapedType,
  sameItems,
  TensorType,
  type Type,
  type TypeConstraint,
  UnrankedMemRefType,
  type Value,
  verifyOwnParts,
} from "../../dialects/kit.ts";
import type { Mixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { Interpreter, InterpreterError } from "../../interpreter/interpreter.ts";
import { hasSemantics } from "../../ir/evaluation.ts";
import { InvalidChange, setObserver } from "../../ir/observer.ts";
import { findProblem } from "../../ir/verifier.ts";
import { verifyAgainstRegions } from "../../ir/verify-op.ts";
import { Journal } from "../../rewrite/journal.ts";
import { valueHolding } from "../values/shapes.ts";
import type { Dice } from "./dice.ts";
import type { Palette } from "./palette.ts";

/** Made once, since most of what an error costs is its stack. */
const DEAD_END = new InvalidChange("the choices so far lead to no valid op");

const isDeadEnd = (error: unknown): boolean => error instanceof InvalidChange || error instanceof InterpreterError;

/** Gives up the current attempt. */
export function giveUp(): never {
  throw DEAD_END;
}

/** A block argument's type, and its value when the block first runs. */
export type Parameter = readonly [Type, Data];

const isAllPoison = (data: Data): boolean =>
  data === poison ||
  (data instanceof ShapedData && data.elements[0] === poison && data.elements[data.elements.length - 1] === poison);

/** An integer must be a bigint and a float a number. The first element stands for the rest. */
function isOfKind(data: Data, type: Type): boolean {
  if (type instanceof MemRefType && data instanceof ShapedData) return false;
  const element = elementOf(type);
  const first = data instanceof ShapedData ? data.elements[0] : data;
  return !isNumberType(element) || typeof first !== (element instanceof FloatType ? "bigint" : "number");
}

/**
 * A function that is run while it is written. Every value has a witness: what it is on the inputs made up so far. So
 * dynamic sizes and indices are known, operands are picked to agree, and an op with undefined behaviour is turned down.
 */
export abstract class Draft {
  /** At the end of the block being written. What is built here is checked when the draft is next asked anything. */
  b: Builder;
  /** The witnesses of the function's arguments. A memref's has the contents that it starts with. */
  readonly inputs: Map<Value, Data> = new Map();
  /** How many regions are open inside the function. */
  depth = 0;
  private visible: Value[] = [];
  private lastChecked: Operation | undefined;
  private isIsolated = false;
  private readonly machine: Interpreter;

  constructor(
    readonly random: Dice,
    readonly palette: Palette,
    readonly entry: Block,
  ) {
    this.b = new Builder(entry);
    this.machine = new Interpreter({ maxSteps: palette.profile.maxSteps });
  }

  /** Runs `write`, and takes all of it back if it gives up, or builds an op that is invalid or undefined. */
  attempt(write: () => unknown): boolean {
    this.settle();
    const { b, depth, lastChecked, isIsolated, visible } = this;
    const { length } = visible;
    const journal = new Journal();
    const outer = setObserver(journal);
    try {
      write();
      this.settle();
      outer?.remember(() => journal.undo());
      return true;
    } catch (error) {
      if (!isDeadEnd(error)) throw error;
      journal.undo();
      visible.length = length;
      Object.assign(this, { b, depth, lastChecked, isIsolated, visible });
      return false;
    } finally {
      setObserver(outer);
    }
  }

  private settle(): void {
    for (let op = this.lastChecked ? this.lastChecked.next : this.b.block.first; op; op = op.next) {
      try {
        if (!op.has("terminator")) this.admit(op);
      } catch (cause) {
        if (isDeadEnd(cause)) throw cause;
        throw Object.assign(new DiagnosticError(opError(op, `has a definition that throws ${cause}`)), { cause });
      }
      this.lastChecked = op;
    }
  }

  private admit(op: Operation): void {
    // An open region has no parent yet, so checks that look outward wait for the outermost op.
    if (this.depth > 0) op.walkPostOrder((each) => (verifyOwnParts(each) ?? verifyAgainstRegions(each)) && giveUp());
    else if (findProblem(op)) giveUp();
    if (hasSemantics(op.def)) this.execute(op);
    else
      for (const result of op.results) {
        const data = this.sample(result.type);
        this.machine.assign(result, data instanceof ShapedData ? valueHolding(result.type, data) : (data ?? poison));
      }
    for (const result of op.results) {
      const data = required(this.machine.read(result), `value from '${op.name}'`);
      if (!isOfKind(data, result.type)) throw new TypeError(`result #${result.index} has the wrong kind of data`);
      if (!this.admits(result.type)) giveUp();
      if (data instanceof ShapedData || data instanceof MemRefData)
        if (product(data.shape.map((size) => size || 1)) > 2 * this.palette.maxElements) giveUp();
      // Poison would spread, and leave nothing to compare.
      const isSpoiled = isAllPoison(data) && op.def !== ub.Poison && op.def !== tensor.Empty;
      if (isSpoiled && !this.random.chance(10 * this.palette.profile.poisonRate)) giveUp();
      this.visible.push(result);
    }
  }

  /** Many guesses fail, which makes this the place to see that no op that can fail would be speculated. */
  private execute(op: Operation): void {
    try {
      this.machine.execute(op);
    } catch (error) {
      const isUndefined = error instanceof InterpreterError && error.reason === "undefined-behavior";
      if (isUndefined && isEffectFree(op) && isSpeculatable(op))
        throw new TypeError(`it may be speculated, but ${error.diagnostic.message}`);
      throw error;
    }
  }

  /** Whether a value of `type` may be made or used here. */
  abstract admits(type: Type): boolean;

  /** Builds an op that cannot be checked or run before its parent exists. */
  assume(def: AnyOpDef, fields: object, data: Data): void {
    this.settle();
    this.lastChecked = this.b.insert(def.instantiate(fields, this.b.location));
    this.machine.assign(this.lastChecked.result, data);
    this.visible.push(this.lastChecked.result);
  }

  /** The values in scope, oldest first. */
  get values(): readonly Value[] {
    this.settle();
    return this.visible;
  }

  get latest(): Value {
    return this.values.at(-1) ?? giveUp();
  }

  /** Keeps the rest of the current block from using `values`. */
  forget(values: readonly Value[]): void {
    this.visible = this.values.filter((value) => !values.includes(value));
  }

  witness(value: Value): Data {
    this.settle();
    return this.machine.read(value);
  }

  /** The sizes that `value` has at run time. */
  shapeOf(value: Value): readonly number[] {
    const data = this.witness(value);
    if (data instanceof ShapedData || data instanceof MemRefData) return data.shape;
    return value.type instanceof RankedType ? value.type.shape.map((size) => (size === DYNAMIC ? 1 : size)) : [];
  }

  /** A value in scope that passes `test`, most often the latest, which is how ops come to feed each other. */
  find(test: (value: Value) => boolean): Value | undefined {
    const { values } = this;
    let found: Value | undefined;
    for (let i = values.length - 1; i >= 0; i--) {
      if (!test(values[i])) continue;
      found = values[i];
      if (this.random.chance(found.isUsed ? 0.35 : 0.8)) break;
    }
    return found;
  }

  /** An old or new value of any type that passes `constraint`. */
  any<T extends Type>(constraint: TypeConstraint<T>): Value<T> {
    const test = (type: Type): type is T => constraint.test(type) && this.admits(type);
    const old = this.find(({ type }) => test(type));
    if (old && this.random.chance(0.9)) return old.as(constraint);
    const type = this.palette.type({ ...constraint, test });
    return ((type && this.fresh(type)) ?? old ?? giveUp()).as(constraint);
  }

  /** An old or new value of `type`, with `shape` at run time if that is given. */
  of<T extends Type>(type: T, shape?: readonly number[]): Value<T> {
    const old = this.find((value) => value.type === type && (!shape || sameItems(this.shapeOf(value), shape)));
    const isReused = old && this.random.chance(old.isUsed ? 0.55 : 0.8);
    return ((isReused ? old : this.fresh(type, shape)) ?? old ?? giveUp()) as Value<T>;
  }

  /** A value that can stand where `model` does. */
  like<T extends Type>(model: Value<T>): Value<T> {
    return this.of(model.type, this.shapeOf(model));
  }

  /** A tensor or memref with these run-time sizes, whichever of them its type states. */
  holding(container: "tensor" | "memref", shape: readonly number[], element: Type): Value<RankedType> {
    const kind = container === "tensor" ? TensorType : MemRefType;
    const old = this.find(
      (value) => value.type instanceof kind && value.type.element === element && sameItems(this.shapeOf(value), shape),
    );
    const isReused = old && this.random.chance(0.8);
    return isReused ? (old as Value<RankedType>) : this.of(this.palette.ranked(container, shape, element), shape);
  }

  /** An index that is `number` at run time: a constant, an argument, or something computed. */
  index(number: number): Value<IndexType> {
    const data = BigInt(number);
    const old = this.find((value) => value.type === indexType && this.witness(value) === data);
    return (old && this.random.chance(0.7) ? old : (this.source(indexType, data) ?? giveUp())).as(index);
  }

  mixed(number: number): Mixed {
    return this.random.chance(this.palette.dynamicRate) ? this.index(number) : number;
  }

  /** An index below `size`, by preference one that the program computed. */
  indexBelow(size: number): Value<IndexType> {
    const isInside = (data: Data): boolean => typeof data === "bigint" && data >= 0 && data < size;
    const old = this.find((value) => value.type === indexType && isInside(this.witness(value)));
    return old && this.random.chance(0.6) ? old.as(index) : this.index(this.random.below(size));
  }

  /** Made-up contents for a value of `type`, if it is made of numbers. */
  sample(type: Type, shape?: readonly number[]): Data | undefined {
    const { palette } = this;
    if (isNumberType(type)) return palette.number(type);
    if (!(type instanceof ShapedType && isNumberType(type.element))) return undefined;
    const { element } = type;
    const stated = type instanceof RankedType ? type.shape : palette.shape();
    const sizes = shape ?? stated.map((size) => (size === DYNAMIC ? palette.size() : size));
    if (product(sizes) > 2 * palette.maxElements) return undefined;
    return palette.numbers(element, sizes);
  }

  /** A new argument, constant or poison. */
  fresh(type: Type, shape?: readonly number[]): Value | undefined {
    if (this.random.chance(this.palette.profile.poisonRate)) return this.b.create(ub.Poison, { result: type });
    const data = this.sample(type, shape);
    return data === undefined ? undefined : this.source(type, data);
  }

  /** A new argument or constant that holds `data`. */
  source(type: Type, data: Data): Value | undefined {
    if (!this.admits(type)) return undefined;
    const isBuffer = type instanceof MemRefType || type instanceof UnrankedMemRefType;
    if (isBuffer && (this.isIsolated || (type instanceof MemRefType && type.layout))) return undefined;
    const isStatic = !(type instanceof ShapedType) || (type instanceof RankedType && type.isStatic);
    if (!isBuffer && (this.isIsolated || this.random.chance(isStatic ? 0.5 : 0.15))) return this.constant(type, data);
    const argument = this.entry.addArgument(type, this.b.location);
    this.settle();
    this.inputs.set(argument, isBuffer ? MemRefData.holding(data as ShapedData) : data);
    this.machine.assign(argument, isBuffer ? MemRefData.holding(data as ShapedData) : data);
    this.visible.push(argument);
    return argument;
  }

  constant(type: Type, data: Data): Value {
    const value = attributeOfData(data, type);
    if (value) return this.b.create(arith.Constant, { value });
    if (!(type instanceof ShapedType && data instanceof ShapedData)) return giveUp();
    const source = this.constant(TensorType.get(data.shape, type.element), data);
    return this.b.insert(tensor.Cast.instantiate({ source, dest: type }, this.b.location)).result;
  }

  /** The parameter of a block argument that starts as `value`. */
  parameter(value: Value): Parameter {
    return [value.type, this.witness(value)];
  }

  /** A block that `fill` writes, terminator included. An isolated one sees nothing but its arguments. */
  block(parameters: readonly Parameter[], fill: (args: readonly Value[]) => unknown, isolated = false): Block {
    this.settle();
    const { b, lastChecked, isIsolated, visible } = this;
    const block = new Block(
      parameters.map(([type]) => type),
      b.location,
    );
    for (const [i, [, data]] of parameters.entries()) this.machine.assign(block.arguments[i], data);
    this.visible = [...(isolated ? [] : visible), ...block.arguments];
    Object.assign(this, { b: b.atEnd(block), lastChecked: undefined, isIsolated: isIsolated || isolated });
    this.depth++;
    fill(block.arguments);
    this.settle();
    this.depth--;
    Object.assign(this, { b, lastChecked, isIsolated, visible });
    return block;
  }

  region(parameters: readonly Parameter[], fill: (args: readonly Value[]) => unknown, isolated = false): Region {
    return new Region(this.block(parameters, fill, isolated));
  }

  /** Values for a region to take or yield. */
  some(least: number, most: number): Value[] {
    return this.random.several(least, most, () => this.any(anyType));
  }
}
