import * as arith from "../../dialects/arith/ops.ts";
import * as flow from "../../dialects/flow/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Builder,
  FunctionType,
  type Operation,
  type Rule,
  rankedTensor,
  rule,
  typesOf,
  UnrankedTensorType,
  type Value,
} from "../../dialects/kit.ts";
import { joinMixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as util from "../../dialects/util/ops.ts";
import { Symbols } from "../../ir/symbol-names.ts";
import { isInElementBody } from "../lowering/irregular.ts";
import { ensureSizes } from "../single-ops.ts";

/** The same values, of which later stages know only the types. */
export const hidden = (b: Builder, operands: readonly Value[]): readonly Value[] =>
  b.create(util.OptimizationBarrier, { operands });

/** unfoldable_constant c -> barrier(c) */
const lowerUnfoldable = rule("lower-unfoldable-constant", util.UnfoldableConstant, {
  match: () => true,
  build: (_, b, { value }) => hidden(b, [b.create(arith.Constant, { value })])[0],
});

/** dynamic_constant c -> barrier(cast(c)) */
const lowerDynamicConstant = rule("lower-dynamic-constant", flow.TensorDynamicConstant, {
  match: () => true,
  build: (_, b, { value, result }) =>
    hidden(b, [tensor.castTo(b, b.create(arith.Constant, { value }).as(rankedTensor), result.type)])[0].as(
      rankedTensor,
    ),
});

/** flow.tensor.constant c -> c */
const lowerTensorConstant = rule("lower-flow-constant", flow.TensorConstant, {
  match: () => true,
  build: (_, b, { value }) => b.create(arith.Constant, { value }).as(rankedTensor),
});

/** tie_shape(t, sizes) -> t, checked to have those sizes */
const lowerTieShape = rule("lower-tie-shape", flow.TensorTieShape, {
  match: () => true,
  build(_, b, { operand, dynamic_dims }) {
    ensureSizes(
      b,
      tensor.sizesOf(b, operand),
      joinMixed(operand.type.shape, dynamic_dims),
      "the tensor and the sizes tied to it",
    );
    return operand;
  },
});

export const hintRules: readonly Rule[] = [lowerUnfoldable, lowerDynamicConstant, lowerTensorConstant, lowerTieShape];

/** barrier(x) -> call @identity(x), since no later stage looks through a call */
export function barrierToCall(module: Operation): Rule {
  const symbols = new Symbols(module);
  const names = new Map<FunctionType, string>();
  const identityOf = (b: Builder, function_type: FunctionType): string => {
    const known = names.get(function_type);
    if (known) return known;
    const sym_name = symbols.freshName("identity");
    const body = b.region(function_type.inputs, (inner, values) => inner.create(func.Return, { values }));
    b.atEnd(module.regions[0].body).create(func.Func, { sym_name, sym_visibility: "private", function_type, body });
    names.set(function_type, sym_name);
    return sym_name;
  };
  return rule("barrier-to-call", util.OptimizationBarrier, {
    match: () => true,
    build(_, b, { op, operands: args }) {
      const results = typesOf(args);
      const cannotBeCall = isInElementBody(op) || results.some((type) => type instanceof UnrankedTensorType);
      return cannotBeCall
        ? args
        : b.create(func.Call, { callee: identityOf(b, FunctionType.get(results, results)), args, results });
    },
  });
}
