// Dispatches are undone: their bodies go back into the function, and the compiler fuses them as it sees fit.

import * as arith from "../../dialects/arith/ops.ts";
import * as flow from "../../dialects/flow/dispatch-ops.ts";
import { kernelOf } from "../../dialects/flow/executable-ops.ts";
import {
  type Dispatch,
  dependsOnGrid,
  GRID_RANK,
  type Kernel,
  resultBindings,
  WorkgroupCount,
  WorkgroupId,
  WorkgroupSize,
} from "../../dialects/flow/workgroups.ts";
import { BindingType } from "../../dialects/iree_tensor_ext/binding-type.ts";
import * as tensorExt from "../../dialects/iree_tensor_ext/ops.ts";
import {
  Builder,
  Cloner,
  index,
  type Operation,
  type Region,
  type Rule,
  range,
  rankedTensor,
  required,
  rule,
  ruleForAny,
  Value,
} from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { dimsOfEach } from "../../dialects/util/tied-results.ts";
import { type Binding, BufferBinding, TensorBinding } from "./bindings.ts";
import { cannotLower } from "./refusal.ts";
import { type Dims, reinterpreted } from "./views.ts";

type Call = Dispatch & { readonly op: Operation; readonly workload: Dims };

/** The argument of the body that `value` is, with whatever sizes tied to it. */
function boundBy(value: Value): Value {
  return value.definingOp?.def === flow.TieShape ? boundBy(value.definingOp.operand(0)) : value;
}

/** The arguments of `body` that are stored to more than once, or only sometimes. */
function storedInLoops(body: Region, isRepeated: boolean): Set<Value> {
  const targets = new Set<Value>();
  body.walk((op) => {
    const store = tensorExt.Store.match(op);
    if (store && (isRepeated || op.block !== body.body)) targets.add(boundBy(store.target));
  });
  return targets;
}

interface Workgroup {
  readonly id: Dims;
  readonly grid: Dims;
}

/** Copies `body` to `b`. `args` has a binding for each tensor. */
function inlineBody(
  b: Builder,
  body: Region,
  args: readonly (Binding | Value)[],
  workgroup: Workgroup | undefined,
): void {
  const bindings = new Map<Value, Binding>();
  const handles = args.map((arg, i) => {
    if (arg instanceof Value) return arg;
    const handle = b.create(ub.Poison, { result: body.body.arguments[i].type });
    bindings.set(handle, arg);
    return handle;
  });
  const bindingOf = (user: Operation, value: Value): Binding =>
    bindings.get(value) ?? cannotLower(user, "which tensor it means depends on the path taken");
  const replacementOf = (at: Builder, op: Operation): readonly Value[] | undefined => {
    if (op.def === flow.TieShape) return [op.operand(0)];
    if (op.def === WorkgroupSize) return [arith.indexValue(at, 1)];
    if (op.def === WorkgroupId || op.def === WorkgroupCount)
      return [required(workgroup, "grid")[op.def === WorkgroupId ? "id" : "grid"][WorkgroupId.view(op).dimension]];
    const load = tensorExt.Load.match(op);
    if (load) return [bindingOf(op, load.source).load(at, load)];
    const store = tensorExt.Store.match(op);
    if (store) bindingOf(op, store.target).store(at, store);
    return store && [];
  };
  const cloner = new Cloner();
  cloner.map(body.body.arguments, handles);
  const copies: Operation[] = [];
  for (const op of body.body.ops.slice(0, -1)) b.clone(op, cloner).walk((copy) => copies.push(copy));
  for (const op of copies) {
    const replacement = replacementOf(Builder.before(op), op);
    if (replacement) op.replaceWith(replacement);
  }
  for (const handle of bindings.keys()) {
    if (handle.firstUse) cannotLower(handle.firstUse.owner, "it uses a dispatch's tensor other than to load or store");
    handle.definingOp?.erase();
  }
}

function gridOf(b: Builder, { count }: Kernel, workload: Dims): Dims {
  const sizes = count.isEmpty ? workload : b.cloneBody(count.body, workload);
  return range(GRID_RANK).map((dim) => sizes[dim]?.as(index) ?? arith.indexValue(b, 1));
}

function inlineDispatch(b: Builder, call: Call, kernel: Kernel): Ranked[] {
  const { body } = kernel;
  if (!body.hasOneBlock) cannotLower(call.op, "its body has several blocks");
  const positions = resultBindings(call);
  const dims = dimsOfEach(
    call.results,
    call.result_dims.map((dim) => dim.as(index)),
  );
  const values = [...call.args];
  for (const [i, at] of positions.entries())
    values[at] ??= b.create(tensor.Empty, { dynamicSizes: dims[i], result: call.results[i].type });
  const isRepeated = dependsOnGrid(body);
  const buffered = storedInLoops(body, isRepeated);
  const args = body.body.arguments.map((argument, i): Binding | Value => {
    if (!(argument.type instanceof BindingType)) return values[i];
    const initial = values[i].as(rankedTensor);
    return buffered.has(argument) ? new BufferBinding(b, initial) : new TensorBinding(initial);
  });
  if (isRepeated) {
    const grid = gridOf(b, kernel, call.workload);
    const ranges = grid.map((upper) => ({ upper }));
    scf.buildLoopNest(b, ranges, [], (inner, id) => inlineBody(inner, body, args, { id, grid }));
  } else inlineBody(b, body, args, undefined);
  const contents = args.map((arg) => (arg instanceof Value ? undefined : arg.contents(b)));
  return positions.map((at, i) => reinterpreted(b, required(contents[at], "result"), call.results[i].type, dims[i]));
}

/** dispatch.workgroups { body } -> body */
const inlineWorkgroups = rule("inline-workgroups", flow.Workgroups, {
  match: () => true,
  build: (_, b, view) => inlineDispatch(b, view, view),
});

/** dispatch @executable::@export -> the body of its function */
const inlineExport = rule("inline-dispatch", flow.Dispatch, {
  match: () => true,
  build: (_, b, view) =>
    inlineDispatch(b, view, kernelOf(view) ?? cannotLower(view.op, "the code of its executable is not in the file")),
});

/** dispatch.region { body } -> body */
const inlineRegion = rule("inline-dispatch-region", flow.DispatchRegion, {
  match: () => true,
  build: (_, b, { op, body }) =>
    body.hasOneBlock ? b.cloneBody(body.body, []) : cannotLower(op, "its body has several blocks"),
});

/** workgroup_count_from_slice -> 1, 1, 1, and a modifier of it -> its operands */
const lowerCount = ruleForAny("lower-workgroup-count", [tensorExt.CountFromSlice, tensorExt.SplitReductionCount], {
  match: () => true,
  build: (_, b, op) =>
    op.results.map((_result, dim) => (op.def === tensorExt.CountFromSlice ? arith.indexValue(b, 1) : op.operand(dim))),
});

export const dispatchRules: readonly Rule[] = [inlineWorkgroups, inlineExport, inlineRegion, lowerCount];
