// IREE's dialects, whole. The few ops of `util` and `flow` that tests and weights need are built in as well.

import * as dispatchOps from "../../dialects/flow/dispatch-ops.ts";
import * as executableOps from "../../dialects/flow/executable-ops.ts";
import { dialect as flow } from "../../dialects/flow/index.ts";
import * as flowTensorOps from "../../dialects/flow/tensor-ops.ts";
import * as workgroupOps from "../../dialects/flow/workgroups.ts";
import * as halOps from "../../dialects/hal/ops.ts";
import * as encodingOps from "../../dialects/iree_encoding/ops.ts";
import * as linalgExtOps from "../../dialects/iree_linalg_ext/ops.ts";
import { BindingType } from "../../dialects/iree_tensor_ext/binding-type.ts";
import * as tensorExtOps from "../../dialects/iree_tensor_ext/ops.ts";
import { type Dialect, opsIn } from "../../dialects/kit.ts";
import { dialect as stream } from "../../dialects/stream/index.ts";
import { AssumeInt, assumptionSyntax } from "../../dialects/util/assume-op.ts";
import { dialect as util } from "../../dialects/util/index.ts";
import * as valueOps from "../../dialects/util/value-ops.ts";
import { lowerIree } from "./lower.ts";

/** The dialects whose ops the lowering builds. */
const BUILT = ["arith", "bufferization", "cf", "func", "linalg", "math", "memref", "scf", "tensor", "tm_tensor", "ub"];

const DIALECTS: readonly Dialect[] = [
  { ...util, ops: [...util.ops, AssumeInt, ...opsIn(valueOps)], attributes: assumptionSyntax },
  {
    ...flow,
    ops: [...flow.ops, ...opsIn(flowTensorOps, dispatchOps, executableOps, workgroupOps)],
    lowering: { ops: lowerIree },
  },
  stream,
  { name: "hal", ops: opsIn(halOps) },
  { name: "iree_encoding", ops: opsIn(encodingOps) },
  { name: "iree_linalg_ext", ops: opsIn(linalgExtOps) },
  { name: "iree_tensor_ext", ops: opsIn(tensorExtOps), types: { "dispatch.tensor": BindingType.parse } },
];

const adviceOnUnknownOps =
  "Tessera reads what IREE prints up to --compile-to=flow, with the ops that docs/iree.md lists";

/** One of IREE's dialects. Of those that describe its back ends, only the attributes are read, and kept as they are. */
export function ireeDialect(name: string): { dialect: Dialect } {
  const defined = DIALECTS.find((dialect) => dialect.name === name) ?? { name, ops: [] };
  const requires = [...BUILT, ...DIALECTS.map((dialect) => dialect.name)];
  return { dialect: { ...defined, isPartial: true, keepsUnknownSymbols: true, adviceOnUnknownOps, requires } };
}
