import { BOOL } from "../../../builder/element-types.ts";
import { iterate } from "../../../builder/iterate.ts";
import { choose } from "../../../builder/loops.ts";
import type { TensorProgram } from "../../../builder/program.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { moveAxis, take } from "../../../builder/views.ts";
import { range } from "../../../dialects/kit.ts";
import type { Node, Operators } from "../node.ts";

function loop(node: Node, g: TensorProgram): TensorExpr[] {
  const [limit, condition] = [node.optional(0)?.item(), node.optional(1)?.item()];
  const states = range(node.inputCount)
    .slice(2)
    .map((position) => node.input(position));
  const body = node.graph("body");
  return iterate(g, {
    limit,
    condition,
    states,
    step: (i, current) => {
      const [goesOn, ...rest] = body([g.single(i), g.single(g.number(1, BOOL)), ...current]);
      return { goesOn: goesOn.item(), states: rest.slice(0, states.length), items: rest.slice(states.length) };
    },
  });
}

function scan(node: Node, g: TensorProgram): TensorExpr[] {
  if (node.opset < 9) refuse("the batched form from before opset 9 is not supported");
  const stateCount = node.inputCount - node.int("num_scan_inputs");
  const [states, sequences] = [node.inputs().slice(0, stateCount), node.inputs().slice(stateCount)];
  const option = (name: string, i: number): number => node.ints(name, [])[i] ?? 0;
  const axes = sequences.map((x, i) => x.axis(option("scan_input_axes", i)));
  const length = sequences[0].shape[axes[0]];
  for (const [i, x] of sequences.entries()) g.requireEqual(x.shape[axes[i]], length, "its sequences differ in length");
  const body = node.graph("body");
  const results = iterate(g, {
    limit: length,
    states,
    step: (t, current) => {
      const items = sequences.map((x, i) =>
        take(x, axes[i], option("scan_input_directions", i) ? length.sub(1).sub(t) : t),
      );
      const outputs = body([...current, ...items]);
      return { states: outputs.slice(0, stateCount), items: outputs.slice(stateCount) };
    },
  });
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

export const CONTROL_FLOW: Operators = {
  If: (node, g) => choose(g, node.input().item(), node.graph("then_branch"), node.graph("else_branch")),
  Loop: loop,
  Scan: scan,
};
