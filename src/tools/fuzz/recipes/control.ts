import * as arith from "../../../dialects/arith/ops.ts";
import * as cf from "../../../dialects/cf/ops.ts";
import * as func from "../../../dialects/func/ops.ts";
import {
  type Block,
  bool,
  FunctionType,
  type IndexType,
  i1,
  i8,
  i32,
  index,
  indexType,
  Region,
  range,
  rankedTensor,
  required,
  typesOf,
  type Value,
} from "../../../dialects/kit.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { sliceFields } from "../../../dialects/shared/slices.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import { findProblem } from "../../../ir/verifier.ts";
import { giveUp, type Parameter } from "../draft.ts";
import type { Writer } from "../writer.ts";
import { build, type Recipe, recipe } from "./recipe.ts";
import { anyNumber } from "./tensor.ts";

/** A loop of a few trips, often none or one. */
export function shortLoop({ random }: Writer): scf.Dimension<number> {
  const [lower, step] = [random.pick([0, 0, 0, 1, -2]), random.pick([1, 1, 1, 2, 3])];
  return { lower, step, upper: lower + random.pick([-1, 0, 1, 1, 2, 3, 4]) };
}

export const parametersOf = (w: Writer, values: readonly Value[]): Parameter[] =>
  values.map((value) => w.parameter(value));

function forLoop(w: Writer): void {
  const type = w.random.pick([indexType, indexType, indexType, i32, i8]);
  const { lower, upper, step } = shortLoop(w);
  const bound = (number: number): Value =>
    type === indexType ? w.index(number) : (w.source(type, BigInt(number)) ?? giveUp());
  const [lowerBound, upperBound, stride] = [lower, upper, step].map(bound);
  const initArgs = w.some(0, 3);
  const region = w.region(parametersOf(w, [lowerBound, ...initArgs]), () => w.finish(scf.Yield, initArgs));
  const unsignedCmp = Math.min(lower, upper) >= 0 && w.random.chance(0.15);
  build(w, scf.For, {
    lowerBound,
    upperBound,
    step: stride,
    initArgs,
    region,
    unsignedCmp,
    results: typesOf(initArgs),
  });
}

/** It counts its trips, so that it ends. */
function whileLoop(w: Writer): void {
  const inits = [w.index(0), ...w.some(0, 2)];
  let passed: Value[] = [];
  const before = w.region(parametersOf(w, inits), ([count]) => {
    w.grow(w.random.below(3));
    const condition = w.b.create(arith.CmpI, {
      predicate: "slt",
      lhs: count.as(index),
      rhs: w.index(w.random.below(4)),
    });
    passed = [count, ...(w.random.chance(0.2) ? [condition] : []), ...w.some(0, 2)];
    build(w, scf.Condition, { condition, args: passed });
  });
  const after = w.region(parametersOf(w, passed), ([count]) => {
    w.grow(w.random.below(3));
    const next = w.b.create(arith.AddI, { lhs: count.as(index), rhs: w.index(1) });
    w.end(scf.Yield, [next, ...inits.slice(1).map((init) => w.like(init))]);
  });
  build(w, scf.While, { inits, before, after, results: typesOf(passed) });
}

/** Each iteration rewrites one slice of a tensor. */
function forall(w: Writer): void {
  const output = w.any(rankedTensor);
  const shape = w.shapeOf(output);
  const upper = shape.length > 0 ? w.random.pick([shape[0], Math.min(shape[0], 1)]) : giveUp();
  const bounds = scf.forallBounds([{ lower: w.mixed(0), upper: w.mixed(upper), step: w.mixed(1) }]);
  const [, ...sizes] = tensor.sizesOf(w.b, output);
  const region = w.region([[indexType, 0n], w.parameter(output)], ([i, shared]) => {
    // Iterations may run in any order, so each sees only its own slice of what they share.
    w.forget([shared]);
    const slice = { offsets: [i.as(index), ...sizes.map(() => 0)], sizes: [1, ...sizes], strides: shape.map(() => 1) };
    const part = tensor.extractSlice(w.b, shared.as(rankedTensor), slice);
    w.pure(() => w.grow(w.random.below(3)));
    const fields = { source: w.like(part), dest: shared, ...sliceFields(slice) };
    const updates = w.b.region([], (b) => b.insert(tensor.ParallelInsertSlice.instantiate(fields, b.location)));
    build(w, scf.InParallel, { region: updates });
  });
  build(w, scf.Forall, { ...bounds, outputs: [output], region, results: [output.type] });
}

function parallel(w: Writer): void {
  const loops = w.random.several(1, 2, () => shortLoop(w));
  const dimensions = loops.map(
    ({ lower, upper, step }): scf.Dimension<Value<IndexType>> => ({
      lower: w.index(lower),
      upper: w.index(upper),
      step: w.index(step),
    }),
  );
  const init = w.of(w.random.pick([i32, i8, indexType]));
  const region = w.region(
    parametersOf(
      w,
      dimensions.map(({ lower }) => lower),
    ),
    () => {
      w.pure(() => w.grow(w.random.below(3)));
      const value = w.like(init);
      const sum = w.region(parametersOf(w, [init, init]), ([lhs, rhs]) => {
        build(w, w.random.pick([arith.AddI, arith.MulI]), { lhs, rhs });
        w.end(scf.ReduceReturn, w.values.slice(-1));
      });
      build(w, scf.Reduce, { operands: [value], reductions: [sum] });
    },
  );
  build(w, scf.Parallel, { ...scf.parallelBounds(dimensions), initVals: [init], region, results: [init.type] });
}

/** Blocks that fork and join, inside an op that gives their results. */
function branches(w: Writer): void {
  const models = w.depth < 2 ? w.some(0, 2) : giveUp();
  const target = (block: Block, like: readonly Value[]): { block: Block; args: Value[] } => ({
    block,
    args: like.map((model) => w.like(model)),
  });
  const exit = w.block(parametersOf(w, models), () => w.finish(scf.Yield, models));
  const arms: Block[] = [];
  const arm = (): { block: Block; args: Value[] } => {
    if (w.random.chance(0.3)) return target(exit, models);
    const args = w.some(0, 1);
    const block = w.block(parametersOf(w, args), () => {
      w.grow(w.random.below(2));
      if (arms.length > 0 && w.random.chance(0.2)) fork();
      else build(w, cf.Branch, { destOperands: target(exit, models).args, dest: exit });
    });
    arms.push(block);
    return { block, args };
  };
  const fork = (): void => {
    const [first, second] = [arm(), arm()];
    if (w.random.chance(0.3)) {
      const cases = [{ value: BigInt(w.random.below(3)), ...second }];
      build(w, cf.Switch, cf.switchFields(w.of(i32), first, cases));
    } else {
      const [trueDestOperands, falseDestOperands] = [first.args, second.args];
      const edges = { trueDest: first.block, falseDest: second.block, trueDestOperands, falseDestOperands };
      build(w, cf.CondBranch, { condition: w.any(bool), ...edges });
    }
  };
  const entry = w.block([], fork);
  build(w, scf.ExecuteRegion, { region: new Region(entry, ...arms, exit), results: typesOf(models) });
}

function call(w: Writer): void {
  const args = w.some(0, 3);
  let results: Value[] = [];
  const fill = (): void => {
    w.grow(w.random.between(1, 3));
    results = w.some(1, 2);
    w.end(func.Return, results);
  };
  const body = w.depth === 0 ? w.region(parametersOf(w, args), fill, true) : giveUp();
  const caller = required(w.entry.parentOp, "function");
  const module = required(caller.block, "module");
  const callee = `${func.Func.view(caller).sym_name}_${module.ops.length}`;
  const function_type = FunctionType.get(typesOf(args), typesOf(results));
  const { op } = w.b
    .atEnd(module)
    .createOp(func.Func, { sym_name: callee, sym_visibility: "private", function_type, body });
  if (findProblem(op)) giveUp();
  build(w, func.Call, { callee, args, results: typesOf(results) });
}

export const controlRecipes: readonly Recipe[] = [
  recipe(scf.For, 6, forLoop),
  recipe(scf.While, 3, whileLoop),
  recipe(scf.Forall, 2, forall),
  recipe(scf.Parallel, 1, parallel),
  recipe(scf.IndexSwitch, 2, (w) => {
    const [arg, models, cases] = [w.indexBelow(4), w.some(0, 2), w.random.subset(range(3))];
    const arm = (): Region => w.region([], () => w.finish(scf.Yield, models));
    build(w, scf.IndexSwitch, {
      arg,
      cases,
      defaultRegion: arm(),
      caseRegions: cases.map(arm),
      results: typesOf(models),
    });
  }),
  recipe(scf.ExecuteRegion, 1, (w) => {
    const models = w.some(0, 2);
    build(w, scf.ExecuteRegion, { region: w.region([], () => w.finish(scf.Yield, models)), results: typesOf(models) });
  }),
  recipe(cf.CondBranch, 4, branches),
  recipe(func.Call, 1, call),
  recipe(arith.Select, 3, (w) => {
    const chosen = w.random.chance(0.5) ? w.any(anyNumber) : w.some(1, 1)[0];
    const [true_value, false_value] = w.random.shuffled([chosen, w.like(chosen)]);
    build(w, arith.Select, { condition: w.of(i1), true_value, false_value });
  }),
];
