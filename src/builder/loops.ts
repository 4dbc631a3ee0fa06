import { Block, bool, Region, rankedTensor, typesOf, type Value } from "../dialects/kit.ts";
import * as scf from "../dialects/scf/ops.ts";
import type { Indices } from "./nest.ts";
import type { Shape } from "./program.ts";
import { refuse } from "./refusal.ts";
import { type Operand, ScalarExpr } from "./scalar.ts";
import { tensorType } from "./shapes.ts";
import type { TensorExpr, TensorProgram } from "./tensor.ts";
import { valueAs } from "./views.ts";

/** What a loop carries. Each item keeps its type and shape. */
type State = readonly (TensorExpr | ScalarExpr)[] | [];

/** Turns what a loop carries into its operands, and back. */
class Carried<S extends State> {
  readonly inits: readonly Value[];

  constructor(
    private readonly program: TensorProgram,
    private readonly start: S,
  ) {
    this.inits = start.map((item) => (item instanceof ScalarExpr ? program.emitter.scalar(item.term) : item.value));
  }

  stateOf(values: readonly Value[]): S {
    const { program } = this;
    return this.start.map((item, i) =>
      item instanceof ScalarExpr
        ? program.scalar(program.algebra.outer(values[i]), item.type)
        : program.adopt(values[i], item.type, item.shape),
    ) as State as S;
  }

  valuesOf(state: S): Value[] {
    const { program, inits } = this;
    return state.map((item, i) =>
      item instanceof ScalarExpr ? program.emitter.scalar(item.term) : valueAs(item, inits[i].as(rankedTensor).type),
    );
  }
}

/** Runs `body` for each i from 0 up to `count`, in order. */
export function repeat<S extends State>(
  program: TensorProgram,
  count: Operand,
  state: S,
  body: (i: ScalarExpr, state: S) => S,
): S {
  const { algebra, emitter } = program;
  if (program.int(count).is(0)) return state;
  const carried = new Carried(program, state);
  const upper = emitter.index(program.int(count).term);
  const results = scf.buildFor(program.builder, { upper }, carried.inits, ({ block }, index, values) =>
    program.inside(block, () => {
      const i = program.scalar(algebra.outer(index));
      for (const fact of [i.ge(0), i.lt(count)]) algebra.assume(fact.term);
      return carried.valuesOf(body(i, carried.stateOf(values)));
    }),
  );
  return carried.stateOf(results);
}

/** Runs `body` for as long as `goesOn` holds. */
export function repeatWhile<S extends State>(
  program: TensorProgram,
  state: S,
  goesOn: (state: S) => ScalarExpr,
  body: (state: S) => S,
): S {
  const carried = new Carried(program, state);
  const results = scf.buildWhile(
    program.builder,
    carried.inits,
    ({ block }, values) =>
      program.inside(block, () => ({
        condition: program.emitter.scalar(goesOn(carried.stateOf(values)).term).as(bool),
      })),
    ({ block }, values) => program.inside(block, () => carried.valuesOf(body(carried.stateOf(values)))),
  );
  return carried.stateOf(results);
}

/** Runs `body` for each index below `shape`, in row-major order. */
export function repeatOver<S extends State>(
  program: TensorProgram,
  shape: Shape,
  state: S,
  body: (i: Indices, state: S) => S,
): S {
  const nest = (outer: Indices, current: S): S => {
    if (outer.length === shape.length) return body(outer, current);
    const count = program.int(shape[outer.length]);
    if (count.is(1)) return nest([...outer, program.int(0)], current);
    return repeat(program, count, current, (i, next) => nest([...outer, i], next));
  };
  return nest([], state);
}

/** The results of one branch or the other. A branch that is known not to run is not built. */
export function choose(
  program: TensorProgram,
  condition: ScalarExpr,
  whenTrue: () => readonly TensorExpr[],
  whenFalse: () => readonly TensorExpr[],
): readonly TensorExpr[] {
  if (condition.known !== undefined) return condition.known ? whenTrue() : whenFalse();
  const blocks = [new Block(), new Block()];
  const [first, second] = [whenTrue, whenFalse].map((branch, i) => program.inside(blocks[i], branch));
  const differs = ({ type, rank }: TensorExpr, i: number): boolean =>
    type !== second[i].type || rank !== second[i].rank;
  if (first.length !== second.length || first.some(differs))
    refuse("the results of its branches differ in number, type or rank");
  const shapes = first.map(({ shape }, i) =>
    shape.map((size, dim) => (size.is(second[i].shape[dim]) && program.canCompute(size) ? size : undefined)),
  );
  for (const [i, results] of [first, second].entries())
    program.inside(blocks[i], () => {
      const values = results.map((result, position) => valueAs(result, tensorType(shapes[position], result.type)));
      program.builder.create(scf.Yield, { results: values });
    });
  const values = program.builder.create(scf.If, {
    condition: program.emitter.scalar(condition.term).as(bool),
    thenRegion: new Region(blocks[0]),
    elseRegion: new Region(blocks[1]),
    results: typesOf(blocks[0].terminator.operands),
  });
  return values.map((value, i) => program.adopt(value, first[i].type, shapes[i]));
}
