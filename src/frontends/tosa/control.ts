import { built, lowering } from "../../builder/lowering.ts";
import { refuse } from "../../builder/refusal.ts";
import * as arith from "../../dialects/arith/ops.ts";
import * as builtin from "../../dialects/builtin/ops.ts";
import {
  anyTensor,
  type Builder,
  elementOf,
  type IntegerType,
  i1,
  type Region,
  type Rule,
  rule,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import { storageTypeOf } from "../../dialects/quant/types.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import * as tosa from "../../dialects/tosa/ops.ts";
import type { AnyTensor } from "../../dialects/tosa/types.ts";

/** `values` with the types of `targets`, which may know more or less of their shapes. */
const fitted = (b: Builder, values: readonly Value[], targets: readonly Value[]): Value<AnyTensor>[] =>
  values.map((value, i) => tensor.castTo(b, value.as(anyTensor), targets[i].as(anyTensor).type));

const inlined = (b: Builder, { body }: Region, args: readonly Value[]): Value[] =>
  b.cloneBody(body, fitted(b, args, body.arguments));

const truthOf = (b: Builder, condition: Value): Value<IntegerType> => built(b, i1, (site) => site.scalar(condition));

/** cond_if -> scf.if */
const lowerIf = rule("lower-tosa-cond-if", tosa.If, {
  match: () => true,
  build(_, b, { op, condition, input_list, output_list }) {
    const [whenTrue, whenFalse] = op.regions.map(
      (region) =>
        (inner: Builder): Value[] =>
          fitted(inner, inlined(inner, region, input_list), output_list),
    );
    return fitted(b, scf.buildIf(b, truthOf(b, condition), whenTrue, whenFalse), output_list);
  },
});

/** while_loop -> scf.while */
const lowerWhile = rule("lower-tosa-while-loop", tosa.While, {
  match: () => true,
  build(_, b, { input_list, output_list, cond_graph, body_graph }) {
    const carried = body_graph.body.arguments;
    const results = scf.buildWhile(
      b,
      fitted(b, input_list, carried),
      (inner, values) => ({ condition: truthOf(inner, inlined(inner, cond_graph, values)[0]) }),
      (inner, values) => fitted(inner, inlined(inner, body_graph, values), carried),
    );
    return fitted(b, results, output_list);
  },
});

/** const -> arith.constant, whose elements may still be in a file */
const lowerConst = rule("lower-tosa-const", tosa.Const, {
  match: () => true,
  build(_, b, { values, output: { type } }) {
    const stored = storageTypeOf(type);
    const constant = b.create(arith.Constant, { value: values }).as(anyTensor);
    const dest = withElementOf(constant.type, elementOf(stored));
    const signed = dest === constant.type ? constant : b.create(tensor.Bitcast, { source: constant, dest });
    const plain = tensor.castTo(b, signed, stored as AnyTensor);
    return stored === type
      ? plain
      : b.create(builtin.UnrealizedConversionCast, { inputs: [plain], outputs: [type] })[0].as(anyTensor);
  },
});

const refuseCustom = lowering(tosa.Custom, ({ domain_name, operator_name }) =>
  refuse(`the operator '${operator_name}' of the domain '${domain_name}' is unknown`),
);

export const controlLowerings: readonly Rule[] = [lowerIf, lowerWhile];
export const otherLowerings: readonly Rule[] = [lowerConst, refuseCustom];
