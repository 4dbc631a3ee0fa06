// What running the body of a dispatch means, whether it is written in place or in an executable.
import { BindingType, bound, cellOf } from "../iree_tensor_ext/binding-type.ts";
import {
  confined,
  type Data,
  defineOp,
  forEachIndex,
  haveCompatibleShapes,
  index,
  indexAttr,
  type Machine,
  NoSemantics,
  type Operation,
  poison,
  type Region,
  required,
  ShapedData,
  TensorType,
  type Type,
  typesOf,
  UndefinedBehavior,
  type Verdict,
} from "../kit.ts";
import type { Ranked } from "../tensor/types.ts";
import { dimsOfEach, type Signature } from "../util/tied-results.ts";
import { reinterpret } from "./bits.ts";
import { shapeWith } from "./sizes.ts";

export const GRID_RANK = 3;

/** The rows of the table that the interpreter keeps for a running body. */
const QUESTIONS = {
  id: "The position of this workgroup in its dispatch's grid",
  count: "The size of its dispatch's grid",
  size: "The number of threads in this workgroup: one",
};

export const [WorkgroupId, WorkgroupCount, WorkgroupSize] = Object.entries(QUESTIONS).map(([name, summary], row) =>
  defineOp(`flow.dispatch.workgroup.${name}`, {
    summary,
    attributes: { dimension: confined(indexAttr, "whose value is 0, 1 or 2", (dim) => dim >= 0 && dim < GRID_RANK) },
    results: { result: index },
    traits: ["pure"],
    format: "`[` $dimension `]` attr-dict `:` type($result)",
    resultNames: ({ dimension }) => `workgroup_${name}_${dimension}`,
    evaluate(_, { op, dimension }, machine) {
      const table = machine.state.get(op.findParent((parent) => parent.has("isolatedFromAbove")) ?? op);
      if (!(table instanceof ShapedData)) throw new NoSemantics("has a value only while a dispatch runs");
      return table.at([row, dimension]);
    },
  }),
);

/** Whether the workgroups of `body` do different things. If not, running one is as good as running all. */
export function dependsOnGrid(body: Region): boolean {
  let depends = false;
  body.walk(({ def }) => {
    depends ||= def === WorkgroupId || def === WorkgroupCount;
  });
  return depends;
}

/** An op that runs a body. The body takes each argument, and then each result that is tied to none. */
export interface Dispatch extends Signature {
  readonly results: readonly Ranked[];
}

/** The code of a dispatch. `count` gives the grid from the workload; if it is empty, the workload is the grid. */
export interface Kernel {
  readonly body: Region;
  readonly count: Region;
}

/** For each result, the position of its binding among the arguments of the body. */
export function resultBindings({ args, results, tied_operands }: Dispatch): number[] {
  let next = args.length;
  return results.map((_, i) => ((tied_operands?.[i] ?? -1) >= 0 ? (tied_operands?.[i] ?? -1) : next++));
}

function isBindingOf(inner: Type, outer: Type): boolean {
  if (!(outer instanceof TensorType)) return inner === outer;
  return (
    inner instanceof BindingType && inner.tensor.element === outer.element && haveCompatibleShapes(inner.tensor, outer)
  );
}

export function verifyBindings(dispatch: Dispatch, inner: readonly Type[]): Verdict {
  const outer = typesOf(dispatch.args);
  for (const [i, at] of resultBindings(dispatch).entries()) {
    outer[at] ??= dispatch.results[i].type;
    if (!(outer[at] instanceof TensorType)) return `ties result ${i} to an argument that is no tensor`;
  }
  if (inner.length !== outer.length) return `needs a body of ${outer.length} arguments, but it has ${inner.length}`;
  const wrong = outer.findIndex((type, i) => !isBindingOf(inner[i], type));
  return wrong >= 0 && `cannot pass '${outer[wrong]}' as argument ${wrong} of its body, which is '${inner[wrong]}'`;
}

interface DispatchData {
  readonly workload: readonly bigint[];
  readonly args: readonly Data[];
  readonly result_dims: readonly bigint[];
}

function gridOf({ body, count }: Kernel, workload: readonly bigint[], machine: Machine): number[] {
  const sizes: readonly Data[] = !dependsOnGrid(body) ? [] : count.isEmpty ? workload : machine.call(count, workload);
  if (sizes.includes(poison)) throw new UndefinedBehavior("the number of workgroups is poison");
  return Array.from({ length: GRID_RANK }, (_, dim) => Number(sizes[dim] ?? 1));
}

export function evaluateDispatch(data: DispatchData, dispatch: Dispatch, kernel: Kernel, machine: Machine): Data[] {
  const { args, results } = dispatch;
  const shapes = dimsOfEach(results, data.result_dims).map((dims, i) => shapeWith(results[i].type, dims));
  const positions = resultBindings(dispatch);
  const bindings = data.args.map((arg, i): Data => {
    if (!(args[i].type instanceof TensorType)) return arg;
    if (!(arg instanceof ShapedData)) throw new UndefinedBehavior(`argument ${i} is poison`);
    return bound(arg);
  });
  for (const [i, at] of positions.entries()) bindings[at] ??= bound(ShapedData.filled(shapes[i], poison));
  const grid = gridOf(kernel, data.workload, machine);
  const owner: Operation = required(kernel.body.parentOp, "owner of a body");
  forEachIndex(grid, (id) => {
    machine.state.set(owner, new ShapedData([3, GRID_RANK], [...id, ...grid, 1, 1, 1].map(BigInt)));
    machine.call(kernel.body, bindings);
  });
  machine.state.delete(owner);
  return results.map(({ type }, i) => {
    const held = args[positions[i]]?.type;
    return reinterpret(
      cellOf(bindings[positions[i]]).tensor,
      held instanceof TensorType ? held : type,
      type,
      shapes[i],
    );
  });
}
