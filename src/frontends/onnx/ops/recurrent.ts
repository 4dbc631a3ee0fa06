import { repeat } from "../../../builder/loops.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import { spellShape } from "../../../builder/shapes.ts";
import type { TensorExpr, TensorProgram } from "../../../builder/tensor.ts";
import { concat, moveAxis, overwrite, requireShape, reshape, take } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operator, Operators } from "../node.ts";
import { ACTIVATIONS, type Activation } from "./elementwise.ts";

/** A value for each batch item and hidden unit. */
type Units = (b: ScalarExpr, unit: ScalarExpr) => ScalarExpr;

/** What one step of one direction has to work with. Gates are numbered as the weights list them. */
interface Step {
  readonly node: Node;
  readonly direction: number;
  /** The hidden state, and for an LSTM the cell state. */
  readonly states: readonly TensorExpr[];
  readonly activations: readonly ((x: ScalarExpr) => ScalarExpr)[];
  /** The input's part of a gate, with its bias. */
  fromInput(gate: number): Units;
  /** The part of a gate that `state` gives, with its bias. */
  fromState(gate: number, state: TensorExpr): Units;
  compute(body: Units): TensorExpr;
}

interface Cell {
  readonly gates: number;
  readonly stateCount: number;
  readonly activations: readonly string[];
  next(step: Step): TensorExpr[];
}

/** The matrices of all the gates. */
export interface Weights {
  /** Directions, rows and depth. */
  readonly shape: readonly ScalarExpr[];
  /** The products of `x`, along its last dimension, with `count` rows from `first` on. */
  times(x: TensorExpr, direction: number, first: ScalarExpr, count: ScalarExpr): TensorExpr;
}

function floatWeights(node: Node, input: 1 | 2): Weights {
  const weights = node.input(input);
  return {
    shape: weights.sizes(3),
    times: (x, direction, first, count) =>
      x.program.sum(x.shape.with(-1, count), x.shape.slice(-1), (i, [k]) =>
        x
          .at(i.with(-1, k))
          .widened()
          .mul(weights.at([direction, first.add(i[x.rank - 1]), k]).widened()),
      ),
  };
}

function gateOf({ fromInput, fromState, states }: Step, gate: number, state = states[0]): Units {
  const [input, recurrent] = [fromInput(gate), fromState(gate, state)];
  return (b, unit): ScalarExpr => input(b, unit).add(recurrent(b, unit));
}

function nextPlain(step: Step): TensorExpr[] {
  const sum = gateOf(step, 0);
  return [step.compute((b, unit) => step.activations[0](sum(b, unit)))];
}

function nextGru(step: Step): TensorExpr[] {
  const {
    node,
    states: [hidden],
    activations: [gating, squashing],
    compute,
  } = step;
  const [update, reset] = [0, 1]
    .map((gate) => gateOf(step, gate))
    .map((sum) => compute((b, unit) => gating(sum(b, unit))));
  const resetsLast = node.flag("linear_before_reset");
  const input = step.fromInput(2);
  const recurrent = step.fromState(2, resetsLast ? hidden : hidden.map((element, i) => element.mul(reset.at(i))));
  return [
    compute((b, unit) => {
      const candidate = squashing(input(b, unit).add(recurrent(b, unit).mul(resetsLast ? reset.at([b, unit]) : 1)));
      const kept = update.at([b, unit]);
      return kept
        .like(1)
        .sub(kept)
        .mul(candidate)
        .add(kept.mul(hidden.at([b, unit])));
    }),
  ];
}

function nextLstm(step: Step): TensorExpr[] {
  const {
    node,
    direction,
    states,
    activations: [gating, squashing, finishing],
    compute,
  } = step;
  const [sums, peepholes] = [range(4).map((gate) => gateOf(step, gate)), node.optional(7)];
  const gateAt = (gate: number, cell: TensorExpr, b: ScalarExpr, unit: ScalarExpr): ScalarExpr => {
    const [sum, peephole] = [sums[gate](b, unit), peepholes?.at([direction, cell.shape[1].mul(gate).add(unit)])];
    return gating(peephole ? sum.add(peephole.widened().mul(cell.at([b, unit]))) : sum);
  };
  const cell = compute((b, unit) => {
    const admitted = gateAt(0, states[1], b, unit);
    const kept = node.flag("input_forget") ? admitted.like(1).sub(admitted) : gateAt(2, states[1], b, unit);
    return kept.mul(states[1].at([b, unit])).add(admitted.mul(squashing(sums[3](b, unit))));
  });
  return [compute((b, unit) => gateAt(1, cell, b, unit).mul(finishing(cell.at([b, unit])))), cell];
}

const RECURRENT_ACTIVATIONS: Readonly<Record<string, Activation>> = {
  ...ACTIVATIONS,
  Affine: (x, p) => x.mul(p("alpha", 1)).add(p("beta", 0)),
  ScaledTanh: (x, p) => x.mul(p("beta", 1)).tanh().mul(p("alpha", 1)),
};

/** Each activation that has an alpha or a beta takes the next one from the node's lists. */
function activationsOf(node: Node, g: TensorProgram, defaults: readonly string[]): ((x: ScalarExpr) => ScalarExpr)[] {
  const lists = new Map(["alpha", "beta"].map((name) => [name, [...node.floats(`activation_${name}`, [])]]));
  const limit = node.float("clip", Infinity);
  return node.strings("activations", defaults).map((name, position) => {
    const [, activation] =
      Object.entries(RECURRENT_ACTIVATIONS).find(([known]) => known.toLowerCase() === name.toLowerCase()) ??
      refuse(`the activation '${name}' is not known`);
    const taken = new Map<string, number>();
    const parameter = (key: string, fallback: number): number => {
      if (!taken.has(key)) taken.set(key, lists.get(key)?.shift() ?? fallback);
      return taken.get(key) ?? fallback;
    };
    // One trial call takes the parameters in the order of the list.
    activation(g.number(0, node.input().type), parameter);
    // Only an LSTM has three activations. Its third reads the cell state, which is not clipped.
    const readsCellState = defaults.length % 3 === 0 && position % 3 === 2;
    return (x): ScalarExpr => activation(limit < Infinity && !readsCellState ? x.clamp(-limit, limit) : x, parameter);
  });
}

/** The hidden state at each time as [time, 1, batch, hidden], and then each last state as [1, batch, hidden]. */
function sweep(
  node: Node,
  cell: Cell,
  [weights, recurrence]: readonly Weights[],
  direction: number,
  isReversed: boolean,
  activations: Step["activations"],
): TensorExpr[] {
  const given = node.input();
  const biases = node.optional(3);
  const lengths = node.optional(4);
  const timeFirst = (x: TensorExpr): TensorExpr => moveAxis(x, node.int("layout", 0), 0);
  const { program: g } = given;
  const x = timeFirst(given);
  const [length, batch, depth] = x.sizes(3);
  const [directions, , size] = recurrence.shape;
  const rows = size.mul(cell.gates);
  for (const [dim, wanted] of [directions, rows, depth].entries())
    g.requireEqual(weights.shape[dim], wanted, `its weights do not fit an input of ${spellShape(x.shape)}`);
  const lengthOf = (b: ScalarExpr): ScalarExpr => (lengths ? g.int(lengths.at([b])).clamp(0, length) : length);
  const timeOf = (step: ScalarExpr, b: ScalarExpr): ScalarExpr =>
    isReversed ? lengthOf(b).sub(1).sub(step).max(0) : step;
  const rowOf = (gate: number, unit: ScalarExpr): ScalarExpr => size.mul(gate).add(unit);
  const biased = (sum: ScalarExpr, gate: number, unit: ScalarExpr): ScalarExpr =>
    biases ? sum.add(biases.at([direction, rowOf(gate, unit)]).widened()) : sum;

  const projected = weights.times(x, direction, g.int(0), rows);
  const initial = range(cell.stateCount).map((k) => {
    const state = node.optional(5 + k);
    if (!state) return g.filled([batch, size], g.number(0, projected.type));
    requireShape(timeFirst(state), [directions, batch, size]);
    return take(timeFirst(state), 0, direction).to(projected.type);
  });
  const [history, ...last] = repeat(
    g,
    length,
    [g.empty([length, batch, size], projected.type), ...initial],
    (t, [written, ...states]) => {
      const next = cell.next({
        node,
        direction,
        states,
        activations,
        compute: (body) => g.compute([batch, size], ([b, unit]) => body(b, unit)),
        fromInput:
          (gate) =>
          (b, unit): ScalarExpr =>
            biased(projected.at([timeOf(t, b), b, rowOf(gate, unit)]), gate, unit),
        fromState: (gate, state) => {
          const sums = recurrence.times(state, direction, size.mul(gate), size);
          return (b, unit): ScalarExpr => biased(sums.at([b, unit]), cell.gates + gate, unit);
        },
      });
      const kept = next.map((state, k) =>
        state.map((element, i) => t.lt(lengthOf(i[0])).select(element, states[k].at(i))),
      );
      return [overwrite(written, reshape(kept[0], [1, batch, size]), [t, 0, 0]), ...kept];
    },
  );
  const y = g.compute([length, 1, batch, size], ([t, , b, unit]) =>
    t.lt(lengthOf(b)).select(history.at([timeOf(t, b), b, unit]), 0),
  );
  return [y, ...last.map((state) => reshape(state, [1, batch, size]))];
}

export const recurrent =
  (cell: Cell, weightsOf = floatWeights): Operator =>
  (node, g): TensorExpr[] => {
    const reversals = node.entry("direction", { forward: [false], reverse: [true], bidirectional: [false, true] });
    const activations = activationsOf(
      node,
      g,
      reversals.flatMap(() => cell.activations),
    );
    const weights = [weightsOf(node, 1), weightsOf(node, 2)];
    const sweeps = reversals.map((isReversed, direction) =>
      sweep(node, cell, weights, direction, isReversed, activations.slice(direction * cell.activations.length)),
    );
    return range(1 + cell.stateCount).map((output) => {
      const axis = output === 0 ? 1 : 0;
      const joined = concat(
        sweeps.map((results) => results[output].to(node.input().type)),
        axis,
      );
      return node.flag("layout") ? moveAxis(joined, axis + 1, 0) : joined;
    });
  };

export const LSTM_CELL: Cell = { gates: 4, stateCount: 2, activations: ["Sigmoid", "Tanh", "Tanh"], next: nextLstm };

export const RECURRENT: Operators = {
  RNN: recurrent({ gates: 1, stateCount: 1, activations: ["Tanh"], next: nextPlain }),
  GRU: recurrent({ gates: 3, stateCount: 1, activations: ["Sigmoid", "Tanh"], next: nextGru }),
  LSTM: recurrent(LSTM_CELL),
};
