import { allDefined, Block, bool, i64, type Value } from "../dialects/kit.ts";
import * as scf from "../dialects/scf/ops.ts";
import { BOOL, type ElementType } from "./element-types.ts";
import { choose } from "./loops.ts";
import { refuse } from "./refusal.ts";
import type { ScalarExpr } from "./scalar.ts";
import { tensorType } from "./shapes.ts";
import type { TensorExpr, TensorProgram } from "./tensor.ts";
import { narrow, overwrite, requireShape, reshape, valueAs } from "./views.ts";

/** A loop whose states may change size, and whose steps each give items to be stacked. */
export interface Iteration {
  readonly limit?: ScalarExpr;
  /** Whether to start. Without it, `goesOn` is ignored. */
  readonly condition?: ScalarExpr;
  readonly states: readonly TensorExpr[];
  step(
    i: ScalarExpr,
    states: readonly TensorExpr[],
  ): { goesOn?: ScalarExpr; states: readonly TensorExpr[]; items: readonly TensorExpr[] };
}

/** A tensor's type, with the sizes that are the same in every step. */
interface Layout {
  readonly type: ElementType;
  readonly shape: readonly (ScalarExpr | undefined)[];
}

const typeOf = ({ shape, type }: Layout): ReturnType<typeof tensorType> => tensorType(shape, type);
const openSizes = (layouts: readonly Layout[]): number =>
  layouts.flatMap(({ shape }) => shape).filter((size) => !size).length;

/** Builds steps that are thrown away, until it is clear which sizes never change. Gives nothing if a rank does. */
function layoutsOf(
  program: TensorProgram,
  iteration: Iteration,
  assumed: readonly Layout[],
): { states: readonly Layout[]; items: Layout[] } | undefined {
  const block = new Block([i64, ...assumed.map(typeOf)]);
  const { states, items } = program.inside(block, () => {
    const [i, ...values] = block.arguments;
    const current = values.map((value, k) => program.adopt(value, assumed[k].type, assumed[k].shape));
    const next = iteration.step(program.scalar(program.algebra.outer(i)), current);
    const states = assumed.map(({ type, shape }, k) => {
      const state = next.states.at(k);
      if (state?.type !== type) refuse(`its body changes the type of state ${k}`);
      if (state.rank !== shape.length) return undefined;
      return { type, shape: shape.map((size, dim) => (size?.is(state.shape[dim]) ? size : undefined)) };
    });
    return {
      states: allDefined(states),
      items: next.items.map(({ type, shape }) => ({ type, shape: shape.map(({ term }) => program.scalar(term)) })),
    };
  });
  block.erase();
  if (!states) return undefined;
  if (openSizes(states) > openSizes(assumed)) return layoutsOf(program, iteration, states);
  const outside = (size: ScalarExpr): ScalarExpr | undefined => (program.canCompute(size) ? size : undefined);
  return { states, items: items.map(({ type, shape }) => ({ type, shape: shape.map(outside) })) };
}

/** `stack` with `item` at position `i`. A full stack doubles, so that stacking takes linear time. */
function pushed(
  program: TensorProgram,
  stack: TensorExpr,
  item: TensorExpr,
  i: ScalarExpr,
  mayBeFull: boolean,
): TensorExpr {
  const origin = item.shape.map(() => 0);
  const grown = (): TensorExpr[] => [
    overwrite(program.empty([i.mul(2).add(1), ...item.shape], item.type), stack, [0, ...origin]),
  ];
  const [roomy] = mayBeFull ? choose(program, i.eq(stack.shape[0]), grown, () => [stack]) : [stack];
  requireShape(item, roomy.shape.slice(1));
  return overwrite(roomy, reshape(item, [1, ...item.shape]), [i, ...origin]);
}

/** The last states, and then the stacks of items. It builds nothing if a step changes the rank of a state. */
export function iterate(program: TensorProgram, iteration: Iteration): TensorExpr[] | undefined {
  const { emitter, algebra } = program;
  const { limit, condition } = iteration;
  if (!limit && !condition) refuse("it has neither a trip count nor a condition, so it would never end");
  const found = layoutsOf(program, iteration, iteration.states);
  if (!found) return undefined;
  const { states, items } = found;
  const trips = condition ? undefined : limit?.max(0);
  const capacity = openSizes(items) === 0 ? trips : undefined;
  const stacks = items.map(({ type, shape }) => ({ type, shape: [capacity, ...shape] }));
  const layouts = [...states, ...stacks];

  const pack = (i: ScalarExpr, goesOn: ScalarExpr | undefined, tensors: readonly TensorExpr[]): Value[] => [
    ...[i, goesOn ?? program.number(1, BOOL)].map(({ term }) => emitter.scalar(term)),
    ...tensors.map((tensor, k) => valueAs(tensor, typeOf(layouts[k]))),
  ];
  const countOf = (values: readonly Value[]): ScalarExpr => program.scalar(algebra.outer(values[0]));
  const tensorsOf = (values: readonly Value[]): TensorExpr[] =>
    layouts.map(({ type, shape }, k) => program.adopt(values[k + 2], type, shape));

  const empty = stacks.map(({ type, shape }) =>
    program.empty(
      shape.map((size) => size ?? 0),
      type,
    ),
  );
  const results = scf.buildWhile(
    program.builder,
    pack(program.int(0), condition, [...iteration.states, ...empty]),
    ({ block }, values) =>
      program.inside(block, () => {
        const goesOn = program.scalar(algebra.outer(values[1]), BOOL).and(limit ? countOf(values).lt(limit) : 1);
        return { condition: emitter.scalar(goesOn.term).as(bool) };
      }),
    ({ block }, values) =>
      program.inside(block, () => {
        const [i, tensors] = [countOf(values), tensorsOf(values)];
        const next = iteration.step(i, tensors.slice(0, states.length));
        const filled = next.items.map((item, k) => pushed(program, tensors[states.length + k], item, i, !capacity));
        return pack(i.add(1), condition && next.goesOn, [...next.states, ...filled]);
      }),
  );
  return tensorsOf(results).map((tensor, k) =>
    k < states.length ? tensor : narrow(tensor, 0, 0, trips ?? countOf(results)),
  );
}
