import { BOOL } from "../../../builder/element-types.ts";
import { iterate } from "../../../builder/iterate.ts";
import { choose } from "../../../builder/loops.ts";
import { Refusal, refuseDynamic } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, moveAxis, narrow, pad, reshape, take } from "../../../builder/views.ts";
import { Carried } from "../carried.ts";
import type { Node, Operators } from "../node.ts";
import { asTensor, type GraphValue, Sequence } from "../sequence.ts";
import { ADVICE, needsSpecializing } from "../specialize.ts";

interface Step {
  readonly goesOn?: ScalarExpr;
  readonly states: readonly GraphValue[];
  readonly items: readonly TensorExpr[];
}

/** As the builder's `Iteration`, but a state may be a sequence, or change its rank. */
interface Loop {
  readonly limit?: ScalarExpr;
  readonly condition?: ScalarExpr;
  readonly states: readonly GraphValue[];
  step(i: ScalarExpr, states: readonly GraphValue[]): Step;
}

const MAX_UNROLLED_STEPS = 64;

/** The steps from `first` on as one loop, unless they change a rank. */
function rolled(g: TensorProgram, { limit, condition, states, step }: Loop, first: number): GraphValue[] | undefined {
  const carried = new Carried();
  const results = iterate(g, {
    limit: limit?.sub(first),
    condition,
    states: carried.pack(states),
    step: (i, current) => {
      const next = step(i.add(first), carried.unpack(current));
      return { ...next, states: carried.pack(next.states) };
    },
  });
  return results && carried.unpack(results);
}

/** The last states, and then the stacks of items. Steps that change a rank are built one by one, ahead of the loop. */
export function runLoop(g: TensorProgram, given: Loop): GraphValue[] {
  const { limit, step } = given;
  // Unrolling keeps the items of a sequence apart, with their static sizes.
  const unrolls = (limit?.known ?? Infinity) <= MAX_UNROLLED_STEPS && given.states.some((x) => x instanceof Sequence);
  const rows: TensorExpr[][] = [];
  const stacked = (k: number, rest: readonly TensorExpr[]): TensorExpr =>
    concat([...rows.map((row) => row[k]), ...rest], 0);
  for (let loop = given; ; ) {
    const done = rows.length;
    const runs = g.all([loop.condition ?? [], limit?.gt(done) ?? []].flat());
    if (runs.known === 0 && done > 0) return [...loop.states, ...rows[0].map((_, k) => stacked(k, []))];
    const results = unrolls && runs.known ? undefined : rolled(g, loop, done);
    const count = loop.states.length;
    if (results) return results.map((result, k) => (k < count ? result : stacked(k - count, [asTensor(result)])));
    if (runs.known === 0) return [...loop.states];
    const reason = "the rank of a state depends on how often the loop runs";
    if (done === MAX_UNROLLED_STEPS || (done > 0 && !runs.known)) refuseDynamic(reason);
    g.require(runs, reason + ADVICE.values);
    const next = step(g.int(done), loop.states);
    rows.push(next.items.map((item) => reshape(item, [1, ...item.shape])));
    loop = { ...loop, states: next.states, condition: loop.condition && next.goesOn };
  }
}

function loop(node: Node, g: TensorProgram): GraphValue[] {
  const states = node.values(2);
  const body = node.graph("body");
  return runLoop(g, {
    limit: node.optional(0)?.item(),
    condition: node.optional(1)?.item(),
    states,
    step: (i, current) => {
      const [goesOn, ...rest] = body([g.single(i), g.single(g.number(1, BOOL)), ...current]);
      const items = rest.slice(states.length).map(asTensor);
      return { goesOn: asTensor(goesOn).item(), states: rest.slice(0, states.length), items };
    },
  });
}

function scan(node: Node, g: TensorProgram, inputs: readonly TensorExpr[]): TensorExpr[] {
  const stateCount = inputs.length - node.int("num_scan_inputs");
  const states = inputs.slice(0, stateCount);
  const sequences = inputs.slice(stateCount);
  const option = (name: string, i: number): number => node.ints(name, [])[i] ?? 0;
  const axes = sequences.map((x, i) => x.axis(option("scan_input_axes", i)));
  const length = sequences[0].shape[axes[0]];
  for (const [i, x] of sequences.entries()) g.requireEqual(x.shape[axes[i]], length, "its sequences differ in length");
  const body = node.graph("body");
  const results = runLoop(g, {
    limit: length,
    states,
    step: (t, current) => {
      const items = sequences.map((x, i) =>
        take(x, axes[i], option(node.opset < 9 ? "directions" : "scan_input_directions", i) ? length.sub(1).sub(t) : t),
      );
      const outputs = body([...current, ...items]);
      return { states: outputs.slice(0, stateCount), items: outputs.slice(stateCount).map(asTensor) };
    },
  }).map(asTensor);
  const stacks = results.slice(stateCount).map((stack, i) => {
    const reversed = (): TensorExpr => g.compute(stack.shape, (at) => stack.at(at.with(0, length.sub(1).sub(at[0]))));
    return moveAxis(
      option("scan_output_directions", i) ? reversed() : stack,
      0,
      stack.axis(option("scan_output_axes", i)),
    );
  });
  return [...results.slice(0, stateCount), ...stacks];
}

/** In opset 8, every tensor has a batch dimension, and the first input may give each item's length. */
function batchedScan(node: Node, g: TensorProgram): GraphValue[] {
  const lengths = node.optional(0);
  const inputs = node.values(1).map(asTensor);
  const stateCount = inputs.length - node.int("num_scan_inputs");
  const [batch, longest] = inputs[stateCount].shape;
  const resultsAt = (b: ScalarExpr): TensorExpr[] => {
    const length = lengths?.at([b]) ?? longest;
    const items = inputs.map((x, i) => (i < stateCount ? take(x, 0, b) : narrow(take(x, 0, b), 0, 0, length)));
    return scan(node, g, items).map((y, i) => {
      const none = y.shape.map(() => g.int(0));
      return i < stateCount ? y : pad(y, none, none.with(0, longest.sub(length)), g.number(0, y.type));
    });
  };
  return runLoop(g, { limit: batch, states: [], step: (b) => ({ states: [], items: resultsAt(b) }) });
}

function branch(node: Node, g: TensorProgram): readonly GraphValue[] {
  const condition = node.input().item();
  const [whenTrue, whenFalse] = ["then_branch", "else_branch"].map((name) => node.graph(name));
  if (condition.known !== undefined) return condition.known ? whenTrue() : whenFalse();
  const carried = new Carried();
  try {
    return carried.unpack(
      choose(
        g,
        condition,
        () => carried.pack(whenTrue()),
        () => carried.pack(whenFalse()),
      ),
    );
  } catch (error) {
    // Only the branch that runs has to make sense, and the two need not agree on ranks.
    if (error instanceof Refusal && !needsSpecializing(error)) refuseDynamic(error.message);
    throw error;
  }
}

export const CONTROL_FLOW: Operators = {
  If: branch,
  Loop: loop,
  Scan: (node, g) => (node.opset < 9 ? batchedScan(node, g) : scan(node, g, node.inputs())),
};
