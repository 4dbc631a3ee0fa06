import * as arith from "../dialects/arith/ops.ts";
import {
  allDefined,
  DenseElementsAttr,
  DYNAMIC,
  product,
  rankedTensor,
  type TensorType,
  type Value,
} from "../dialects/kit.ts";
import * as tensor from "../dialects/tensor/ops.ts";
import { Broadcasts } from "./broadcasts.ts";
import { type ElementType, widened } from "./element-types.ts";
import { buildNest, buildSum, type Indices } from "./nest.ts";
import { ScalarProgram, type Shape } from "./program.ts";
import { refuse, refuseDynamic } from "./refusal.ts";
import type { Operand, ScalarExpr } from "./scalar.ts";
import { spellShape, staticShape, tensorType } from "./shapes.ts";

/** An SSA value, a constant, or the elements of a small tensor that shape arithmetic made. */
export type Content = Value<TensorType> | DenseElementsAttr | readonly ScalarExpr[];

const MAX_LISTED = 1 << 12;

/** Whether `index` is a loop from 0 up to `size`. */
const countsTo = ({ term }: ScalarExpr, size: ScalarExpr): boolean =>
  term.kind === "variable" && term.size === size.term;
const isWithin = (index: ScalarExpr, size: ScalarExpr): boolean =>
  countsTo(index, size) || index.isBelow(size).known === 1;

/** A tensor of the program. Its rank is static, and each of its sizes is a scalar. */
export class TensorExpr {
  constructor(
    readonly program: TensorProgram,
    readonly type: ElementType,
    readonly shape: readonly ScalarExpr[],
    readonly content: Content,
    /** The value that holds a constant or a list, once there is one. */
    private materialized?: Value<TensorType>,
  ) {
    if (materialized) program.registered(materialized, this);
  }

  get rank(): number {
    return this.shape.length;
  }

  get count(): ScalarExpr {
    return this.program.product(this.shape);
  }

  /** Its sizes, once it is checked to have `rank` of them. */
  sizes(rank: number): readonly ScalarExpr[] {
    return this.rank === rank ? this.shape : refuse(`it needs a tensor of rank ${rank}, not ${spellShape(this.shape)}`);
  }

  /** The dimension that `axis` names, where a negative one counts from the end. */
  axis(axis: number, rank: number = this.rank): number {
    if (axis < -rank || axis >= rank) refuse(`the axis ${axis} is out of range for rank ${rank}`);
    return axis < 0 ? axis + rank : axis;
  }

  /** Constants and lists of elements become ops only here, so those that shapes alone need leave none. */
  get value(): Value<TensorType> {
    const { content, program } = this;
    if ("definingOp" in content) return content;
    if (this.materialized && program.sees(this.materialized)) return this.materialized;
    const value = content instanceof DenseElementsAttr ? this.constant(content) : this.listed(content);
    this.materialized = program.registered(value, this);
    return value;
  }

  private constant(value: DenseElementsAttr): Value<TensorType> {
    return this.program.builder.create(arith.Constant, { value }).as(rankedTensor);
  }

  private listed(elements: readonly ScalarExpr[]): Value<TensorType> {
    const { builder, emitter } = this.program;
    const [result, terms] = [tensorType(this.shape, this.type), elements.map(({ term }) => term)];
    if (terms.some(({ variables }) => variables.size > 0)) refuse("its region needs whole tensors for each element");
    const constants = allDefined(terms.map((term) => (term.kind === "constant" ? term.value : undefined)));
    return constants
      ? this.constant(DenseElementsAttr.fromAttributes(result, constants))
      : builder.create(tensor.FromElements, { elements: terms.map(emitter.scalar), result });
  }

  private knownAt(indices: readonly ScalarExpr[]): ScalarExpr | undefined {
    const { content, program, type } = this;
    if ("definingOp" in content) return undefined;
    const isDense = content instanceof DenseElementsAttr;
    const isUniform = isDense ? content.isSplat : content.length === 1;
    if (!isUniform && !staticShape(indices)) return undefined;
    if (!indices.every((index, dim) => isWithin(index, this.shape[dim]))) return undefined;
    const position = isUniform ? 0 : (program.linearize(indices, this.shape).known ?? 0);
    return isDense ? program.scalar(program.algebra.constant(content.part(position)), type) : content[position];
  }

  at(indices: readonly Operand[]): ScalarExpr {
    const { program, type } = this;
    const at = program.ints(indices);
    this.sizes(at.length);
    const terms = at.map(({ term }) => term);
    return this.knownAt(at) ?? program.scalar(program.algebra.load(this.value, terms, type.mlir), type);
  }

  /** The element that broadcasting puts at `indices`. The test for a size of 1 folds unless the size is in doubt. */
  atBroadcast(indices: readonly ScalarExpr[]): ScalarExpr {
    const extra = indices.length - this.rank;
    if (extra < 0) refuse(`the shape ${spellShape(this.shape)} cannot be broadcast to rank ${indices.length}`);
    return this.at(
      this.shape.map((size, dim) => {
        const index = indices[extra + dim];
        return countsTo(index, size) ? index : size.eq(1).select(0, index);
      }),
    );
  }

  /** Its only element. */
  item(): ScalarExpr {
    this.program.requireEqual(this.count, 1, `it needs a single value, not the shape ${spellShape(this.shape)}`);
    return this.at(this.shape.map(() => 0));
  }

  /** Each of its elements, in row-major order. Their values may be unknown until run time, but not their number. */
  list(): ScalarExpr[] {
    const count = product(staticShape(this.shape) ?? [Infinity]);
    if (count === Infinity) refuseDynamic(`it needs a list of known length, not the shape ${spellShape(this.shape)}`);
    if (count > MAX_LISTED) refuse(`it needs a short list, not the shape ${spellShape(this.shape)}`);
    return Array.from({ length: count }, (_, i) => this.at(this.program.delinearize(this.program.int(i), this.shape)));
  }

  /** A copy with one element replaced. */
  with(indices: readonly Operand[], element: ScalarExpr): TensorExpr {
    const { program } = this;
    const fields = {
      scalar: program.emitter.scalar(element.term),
      dest: this.value,
      indices: program.ints(indices).map(({ term }) => program.emitter.index(term)),
    };
    return program.adopt(program.builder.create(tensor.Insert, fields), this.type, this.shape);
  }

  /** Applies `body` to each element. */
  map(body: (element: ScalarExpr, indices: readonly ScalarExpr[]) => ScalarExpr): TensorExpr {
    return this.program.compute(this.shape, (indices) => body(this.at(indices), indices));
  }

  /** Floats narrower than float32 as float32. */
  widened(): TensorExpr {
    return this.to(widened(this.type));
  }

  to(type: ElementType): TensorExpr {
    return type === this.type ? this : this.map((element) => element.to(type));
  }
}

/** The function being built. Front ends state each result as a formula of its indices, and this turns it into ops. */
export class TensorProgram extends ScalarProgram {
  readonly broadcasts: Broadcasts = new Broadcasts(this);
  private readonly tensors = new Map<object, TensorExpr>();

  registered<V extends Value>(value: V, owner: TensorExpr): V {
    this.tensors.set(value, owner);
    return value;
  }

  /** The tensor that a load reads. */
  ownerOf(source: object): TensorExpr | undefined {
    return this.tensors.get(source);
  }

  /** Wraps an SSA value. The sizes that `shape` leaves out are read from it. */
  adopt(given: Value, type: ElementType, shape: readonly (ScalarExpr | undefined)[] = []): TensorExpr {
    const value = given.as(rankedTensor);
    const measured = (dim: number): ScalarExpr => {
      const term = this.algebra.outer(tensor.dimOf(this.builder, value, dim));
      this.algebra.assumeSize(term);
      return this.scalar(term);
    };
    const sizes = value.type.shape.map((size, dim) =>
      size === DYNAMIC ? (shape[dim] ?? measured(dim)) : this.int(size),
    );
    if (shape.length === 0) this.algebra.assumeCount(sizes.map(({ term }) => term));
    const adopted = new TensorExpr(this, type, sizes, value);
    this.registered(value, adopted);
    return adopted;
  }

  constant(elements: DenseElementsAttr, type: ElementType): TensorExpr {
    return new TensorExpr(this, type, this.ints(elements.type.shape), elements);
  }

  /** A tensor of these elements: a list, unless `shape` says otherwise. */
  listed(elements: readonly ScalarExpr[], type: ElementType, shape: Shape = [elements.length]): TensorExpr {
    return new TensorExpr(this, type, this.ints(shape), elements);
  }

  /** A tensor of rank 0. */
  single(element: ScalarExpr): TensorExpr {
    return this.listed([element], element.type, []);
  }

  /** A tensor whose elements are yet to be written. */
  empty(shape: Shape, type: ElementType): TensorExpr {
    const sizes = this.sizes(shape);
    return this.adopt(tensor.empty(this.builder, this.mixed(sizes), type.mlir), type, sizes);
  }

  filled(shape: Shape, element: ScalarExpr): TensorExpr {
    return this.compute(shape, () => element);
  }

  /** result[i] = body(i) */
  compute(shape: Shape, body: (i: Indices) => ScalarExpr): TensorExpr {
    return buildNest(this, { shape, step: (i) => [body(i)] })[0];
  }

  /** result[i] = `init`, taken through `step` for each r below `extents`, in row-major order */
  reduce(
    shape: Shape,
    extents: Shape,
    init: ScalarExpr,
    step: (sofar: ScalarExpr, i: Indices, r: Indices) => ScalarExpr,
  ): TensorExpr {
    return buildNest(this, { shape, extents, inits: [init], step: (i, r, [sofar]) => [step(sofar, i, r)] })[0];
  }

  /** result[i] = the sum of term(i, r), in the type that `term` gives */
  sum(shape: Shape, extents: Shape, term: (i: Indices, r: Indices) => ScalarExpr): TensorExpr {
    return buildSum(this, shape, extents, term);
  }

  /** Applies `body` to the elements of `inputs`, broadcast to one shape. */
  map(inputs: readonly TensorExpr[], body: (...elements: ScalarExpr[]) => ScalarExpr): TensorExpr {
    const shape = this.broadcasts.common(inputs.map((input) => input.shape));
    return this.compute(shape, (i) => body(...inputs.map((input) => input.atBroadcast(i))));
  }
}
