import { allDefined, type Block, type Builder, type Location, Value } from "../dialects/kit.ts";
import type { Mixed } from "../dialects/shared/mixed.ts";
import { SIZE_LIMIT } from "../runtime/size-limits.ts";
import { Algebra } from "../terms/algebra.ts";
import { Emitter } from "../terms/emitter.ts";
import { everywhere, findTerms, type Term, type Variable } from "../terms/term.ts";
import { BOOL, type ElementType, INT64 } from "./element-types.ts";
import { refuse } from "./refusal.ts";
import { type Operand, ScalarExpr } from "./scalar.ts";

export type Shape = readonly Operand[];

/** The scalar half of a `TensorProgram`: the place where ops go, the numbers there, and what is known of them. */
export class ScalarProgram {
  readonly algebra: Algebra = new Algebra();
  readonly emitter: Emitter;
  private readonly closedBlocks = new Set<Block | undefined>();
  /** For each open block, what has been built or checked there and can serve again, by a key. */
  private readonly reusable: Map<string | Term, object>[] = [new Map()];
  private readonly loops = new Map<string, Variable>();
  /** Whether small tensors are lists of scalars, whatever their elements depend on. */
  wantsScalars = false;

  constructor(
    /** The body of the module that the function will be in. */
    readonly module: Block,
    builder: Builder,
  ) {
    this.emitter = new Emitter(this.algebra, builder);
  }

  get builder(): Builder {
    return this.emitter.builder;
  }

  locate(location: Location): void {
    this.emitter.builder = this.builder.located(location);
  }

  /** Runs `fill` with new ops going to `block`. What it asserts holds only in there. */
  inside<T>(block: Block, fill: () => T): T {
    this.closedBlocks.delete(block);
    this.reusable.push(new Map());
    const result = this.emitter.within(this.builder.atEnd(block), [], true, () => this.algebra.scoped(fill));
    this.reusable.pop();
    this.closedBlocks.add(block);
    return result;
  }

  /** What `build` gave for `key` here or in a block around, or else what it gives now. */
  once<T extends object>(key: string | Term, build: () => T): T {
    for (const built of this.reusable) if (built.has(key)) return built.get(key) as T;
    const fresh = build();
    this.reusable[this.reusable.length - 1].set(key, fresh);
    return fresh;
  }

  /** The variable of a nest's loop. Nests share them, so that what has been proved of one holds for the next. */
  loop(depth: number, { term }: ScalarExpr): Variable {
    const key = `${depth} ${term.id}`;
    const variable = this.loops.get(key) ?? this.algebra.loop(term);
    this.loops.set(key, variable);
    return variable;
  }

  /** Runs `build`, which works on tensors of a few elements, as a part of a formula. */
  asScalars<T>(build: () => T): T {
    const { wantsScalars } = this;
    this.wantsScalars = true;
    const result = build();
    this.wantsScalars = wantsScalars;
    return result;
  }

  /** Whether `value` can be used here. */
  sees(value: Value): boolean {
    return !this.closedBlocks.has(value.block) && !value.definingOp?.isErased;
  }

  /** Whether `scalar`, which may have been made in a nested block, can be computed here. */
  canCompute({ term }: ScalarExpr): boolean {
    const isHidden = (part: Term): part is Term => {
      const source = part.kind === "outer" ? part.value : part.kind === "load" && part.source;
      return source instanceof Value && !this.sees(source);
    };
    return findTerms([term], isHidden, everywhere).length === 0;
  }

  scalar(term: Term, type: ElementType = INT64): ScalarExpr {
    return new ScalarExpr(this.algebra, term, type);
  }

  number(value: Operand, type: ElementType): ScalarExpr {
    return ScalarExpr.of(this.algebra, value, type).to(type);
  }

  readonly int = (value: Operand): ScalarExpr => this.number(value, INT64);

  ints(values: readonly Operand[]): ScalarExpr[] {
    return values.map(this.int);
  }

  product(factors: Shape): ScalarExpr {
    return factors.reduce<ScalarExpr>((product, factor) => product.mul(factor), this.int(1));
  }

  total(terms: Shape): ScalarExpr {
    return terms.reduce<ScalarExpr>((total, term) => total.add(term), this.int(0));
  }

  all(conditions: readonly ScalarExpr[]): ScalarExpr {
    return conditions.reduce((a, b) => a.and(b), this.number(1, BOOL));
  }

  any(conditions: readonly ScalarExpr[]): ScalarExpr {
    return conditions.reduce((a, b) => a.or(b), this.number(0, BOOL));
  }

  /** The item at `position`, which may be known only at run time. */
  pick(items: readonly ScalarExpr[], position: ScalarExpr): ScalarExpr {
    return items.reduce((other, item, i) => position.eq(i).select(item, other));
  }

  /** The row-major position of `indices`. */
  linearize(indices: readonly ScalarExpr[], shape: Shape): ScalarExpr {
    return indices.reduce((position, index, dim) => position.mul(shape[dim]).add(index), this.int(0));
  }

  delinearize(position: ScalarExpr, shape: readonly ScalarExpr[]): ScalarExpr[] {
    const sizes = shape.map(({ term }) => term);
    return this.algebra.delinearize(position.term, sizes).map((term) => this.scalar(term));
  }

  /** Refuses the program if `condition` is known to fail, and otherwise asserts it and relies on it from here on. */
  require(condition: ScalarExpr, message: string): void {
    if (condition.known === 0) refuse(message);
    if (condition.known) return;
    const { term } = condition;
    this.emitter.guard({ condition: term, message, location: this.builder.location });
    this.algebra.assume(term);
  }

  requireEqual(a: ScalarExpr, b: Operand, message: string): void {
    this.requireRelation(a.eq(b), a, "equal", b, message);
  }

  requireAtLeast(a: ScalarExpr, b: Operand, message: string): void {
    this.requireRelation(a.ge(b), a, "be at least", b, message);
  }

  /** A refusal says what the two numbers are, as a comparison that fails at run time does. */
  private requireRelation(holds: ScalarExpr, a: ScalarExpr, relation: string, b: Operand, message: string): void {
    const numbers = holds.known === 0 && allDefined([a.known, a.like(b).known]);
    this.require(holds, numbers ? `${message} (${numbers.join(` must ${relation} `)})` : message);
  }

  /** The sizes of a new tensor, checked unless they are known to be valid. */
  sizes(shape: Shape): ScalarExpr[] {
    const sizes = this.ints(shape);
    for (const size of sizes)
      this.once(size.term, () => {
        if (size.known !== undefined || !size.ge(0).known)
          this.require(size.isBelow(SIZE_LIMIT), "a size of its result is negative or too large");
        return size;
      });
    // The compiler checks this of every tensor.
    this.algebra.assumeCount(sizes.map(({ term }) => term));
    return sizes;
  }

  mixed(values: Shape): Mixed[] {
    return this.ints(values).map(({ term }) => this.emitter.mixed(term));
  }
}
