import * as arith from "../../dialects/arith/ops.ts";
import * as cf from "../../dialects/cf/ops.ts";
import * as flow from "../../dialects/flow/tensor-ops.ts";
import * as hal from "../../dialects/hal/ops.ts";
import * as encoding from "../../dialects/iree_encoding/ops.ts";
import * as tensorExt from "../../dialects/iree_tensor_ext/ops.ts";
import {
  type Builder,
  bool,
  type IntegerOrIndexType,
  type IntegerType,
  i1,
  type Rule,
  rankedTensor,
  rule,
  ruleForAny,
  signlessIntegerOrIndex,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { joinMixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as ub from "../../dialects/ub/ops.ts";
import { AssumeInt } from "../../dialects/util/assume-op.ts";
import { Func, Return } from "../../dialects/util/ops.ts";
import * as util from "../../dialects/util/value-ops.ts";
import { recast } from "./views.ts";

const HINTS = [
  flow.TensorClone,
  flow.TensorBarrier,
  flow.TensorTransfer,
  flow.TensorTrace,
  hal.TensorAlias,
  hal.TensorBarrier,
  hal.TensorTransients,
  tensorExt.BarrierStart,
  tensorExt.BarrierEnd,
  tensorExt.WorkloadOrdinal,
  AssumeInt,
  util.OptionalNarrow,
];

/** hint(x) -> x */
const dropHint = ruleForAny("drop-iree-hint", HINTS, {
  match: () => true,
  build: (_, _b, op) => op.operands.slice(0, op.resultCount),
});

/** set_encoding(x), unset_encoding(x) -> x */
const dropEncoding = ruleForAny("drop-encoding", [encoding.SetEncoding, encoding.UnsetEncoding], {
  match: () => true,
  build: (_, b, op) => recast(b, op.operand(0).as(rankedTensor), op.result.as(rankedTensor).type),
});

/** flow.tensor.empty -> tensor.empty */
const lowerEmpty = rule("lower-flow-empty", [flow.TensorEmpty, flow.TensorAlloca], {
  match: () => true,
  build: (_, b, { result_dims, result }) => b.create(tensor.Empty, { dynamicSizes: result_dims, result: result.type }),
});

/** flow.tensor.splat -> linalg.fill */
const lowerSplat = rule("lower-flow-splat", flow.TensorSplat, {
  match: () => true,
  build: (_, b, { value, result_dims, result }) =>
    linalg.fill(b, value, b.create(tensor.Empty, { dynamicSizes: result_dims, result: result.type })),
});

/** flow.tensor.load -> tensor.extract */
const lowerLoad = rule("lower-flow-load", flow.TensorLoad, {
  match: () => true,
  build: (_, b, { source, indices }) => b.create(tensor.Extract, { tensor: source, indices }),
});

/** flow.tensor.store -> tensor.insert */
const lowerStore = rule("lower-flow-store", flow.TensorStore, {
  match: () => true,
  build: (_, b, { value, target, indices }) => b.create(tensor.Insert, { scalar: value, dest: target, indices }),
});

/** flow.tensor.slice -> tensor.extract_slice */
const lowerSlice = rule("lower-flow-slice", flow.TensorSlice, {
  match: () => true,
  build(_, b, { source, start_indices: offsets, result, result_dims }) {
    const slice = { offsets, sizes: joinMixed(result.type.shape, result_dims), strides: offsets.map(() => 1) };
    return recast(b, tensor.extractSlice(b, source, slice), result.type);
  },
});

/** flow.tensor.update -> tensor.insert_slice */
const lowerUpdate = rule("lower-flow-update", flow.TensorUpdate, {
  match: () => true,
  build(_, b, { target, start_indices: offsets, update, update_dims }) {
    const slice = { offsets, sizes: joinMixed(update.type.shape, update_dims), strides: offsets.map(() => 1) };
    return tensor.insertSlice(b, update, target, slice);
  },
});

/** align(x, n) -> (x + n - 1) & -n */
const lowerAlign = rule("lower-util-align", util.Align, {
  match: () => true,
  build(_, b, { value, alignment }) {
    const constant = (number: number): typeof value => arith.constant(b, value.type, number);
    const sum = b.create(arith.AddI, { lhs: value, rhs: b.create(arith.SubI, { lhs: alignment, rhs: constant(1) }) });
    const mask = b.create(arith.SubI, { lhs: constant(0), rhs: alignment });
    return b.create(arith.AndI, { lhs: sum, rhs: mask }).as(signlessIntegerOrIndex);
  },
});

function equals(b: Builder, lhs: Value<IntegerOrIndexType>, number: number): Value<IntegerType> {
  return b.create(arith.CmpI, { predicate: "eq", lhs, rhs: arith.constant(b, lhs.type, number) }).as(bool);
}

/** switch [a, b] at i else d -> i == 1 ? b : i == 0 ? a : d */
const lowerSwitch = rule("lower-util-switch", util.Switch, {
  match: () => true,
  build: (_, b, { position, values, default_value }) =>
    values.reduce(
      (false_value, true_value, i) =>
        b.create(arith.Select, { condition: equals(b, position, i), true_value, false_value }),
      default_value,
    ),
});

/** check_ok(status) -> assert status == 0 */
const lowerStatusCheck = rule("lower-status-check", util.StatusCheck, {
  match: () => true,
  build: (_, b, { status, message = "a status is not OK" }) =>
    b.create(cf.Assert, { arg: equals(b, status, 0), msg: message }),
});

function fail(b: Builder, msg = "unreachable code was reached"): void {
  b.create(cf.Assert, { arg: arith.constant(b, i1, 0), msg });
}

/** scf.unreachable -> assert false */
const lowerUnreachableInRegion = rule("lower-unreachable-in-region", util.UnreachableInRegion, {
  match: () => true,
  build(_, b, { message }) {
    fail(b, message);
    return [];
  },
});

/** unreachable -> assert false, and a return of anything */
const lowerUnreachable = rule("lower-unreachable", util.Unreachable, {
  match: ({ op }) => Func.match(op.parentOp)?.function_type,
  build({ results }, b, { message }) {
    fail(b, message);
    return b.create(Return, { values: results.map((result) => b.create(ub.Poison, { result })) });
  },
});

export const tensorRules: readonly Rule[] = [
  dropHint,
  dropEncoding,
  lowerEmpty,
  lowerSplat,
  lowerLoad,
  lowerStore,
  lowerSlice,
  lowerUpdate,
  lowerAlign,
  lowerSwitch,
  lowerStatusCheck,
  lowerUnreachableInRegion,
  lowerUnreachable,
];
