import { choose, repeatWhile } from "../../../builder/loops.ts";
import { refuse } from "../../../builder/refusal.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import {
  DenseElementsAttr,
  IntegerAttr,
  type Region,
  TupleType,
  type Type,
  typesOf,
  type Value,
} from "../../../dialects/kit.ts";
import * as sdy from "../../../dialects/sdy/ops.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { tokenType } from "../../../dialects/stablehlo/types.ts";
import { partTypesOf } from "../boundary.ts";
import { FORMULAS } from "../elements/formulas.ts";
import { formulaLowering, HloTuple, type HloValue, type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor } from "../tensor.ts";
import { mapElements } from "./elementwise.ts";
import { topK } from "./ordering.ts";

/** The real tensors in some values. */
const flattened = (values: readonly HloValue[]): TensorExpr[] =>
  values.flatMap((value) => (value instanceof HloTuple ? flattened(value.members) : (value as HloTensor).parts));

/** The values of `types` that `flattened` made `parts` of. */
function rebuilt(types: readonly Type[], parts: readonly TensorExpr[]): HloValue[] {
  const rest = [...parts];
  const next = (type: Type): HloValue => {
    if (type === tokenType) return new HloTuple([]);
    return type instanceof TupleType
      ? new HloTuple(type.members.map(next))
      : HloTensor.of(rest.splice(0, partTypesOf(type).length));
  };
  return types.map(next);
}

/** A tuple, a token or a tensor. */
const lowered = (scope: Scope, value: Value): HloValue =>
  value.type instanceof TupleType || value.type === tokenType ? scope.value(value) : scope.tensor(value);

/** Runs the first of `branches` whose condition holds, or else the last. */
function branch(
  scope: Scope,
  conditions: readonly ScalarExpr[],
  branches: readonly Region[],
  results: readonly Value[],
): HloValue[] {
  const { program } = scope;
  const from = (k: number): readonly TensorExpr[] => {
    const taken = (): TensorExpr[] => flattened(scope.run(branches[k]));
    if (k === branches.length - 1) return taken();
    if (!program.wantsScalars) return choose(program, conditions[k], taken, () => from(k + 1));
    // A formula cannot branch, but elementwise ops cannot fail either.
    const others = from(k + 1);
    return taken().map((part, i) => part.map((element, at) => conditions[k].select(element, others[i].at(at))));
  };
  return rebuilt(typesOf(results), from(0));
}

const lowerWhile = lowering(hlo.While, ({ inits, cond, body }, scope) => {
  const starts = inits.map((init) => lowered(scope, init));
  // JAX carries weights through its loops. Outside the loop they stay constants, which can be packed.
  const changing = [...inits.keys()].filter((i) => body.body.terminator.operand(i) !== body.body.arguments[i]);
  const changed = (values: readonly HloValue[]): TensorExpr[] => flattened(changing.map((i) => values[i]));
  const valuesOf = (state: readonly TensorExpr[]): HloValue[] => {
    const values = rebuilt(
      changing.map((i) => inits[i].type),
      state,
    );
    return starts.map((start, i) => values[changing.indexOf(i)] ?? start);
  };
  const last = repeatWhile(
    scope.program,
    changed(starts),
    (state) => (scope.run(cond, valuesOf(state))[0] as HloTensor).item[0],
    (state) => {
      const next = changed(scope.run(body, valuesOf(state)));
      for (const [i, part] of next.entries()) requireShape(part, state[i].shape);
      return next;
    },
  );
  return valuesOf(last);
});

/** Portable bytecode has no chlo ops, only composites that are named after them. The ops themselves are faster. */
const composite = formulaLowering(
  hlo.Composite,
  ({ op, name, inputs, composite_attributes, decomposition, results }, scope) => {
    const k = composite_attributes?.get("k");
    if (name === "chlo.top_k" && k instanceof IntegerAttr && inputs.length === 1 && results.length === 2)
      return topK(scope, inputs[0], k.value, results[1]);
    const formula =
      name.startsWith("chlo.") &&
      op.resultCount === 1 &&
      !composite_attributes?.entries.length &&
      FORMULAS[name.slice("chlo.".length)];
    return formula
      ? mapElements(inputs.map(scope.tensor), scope.typesOf(op.result), formula)
      : scope.call(op, decomposition);
  },
);

/** Among one process, each gives its operands back. */
const collectives = hlo.COLLECTIVES.map(
  (def): Lowering => ({
    def,
    isFormula: false,
    lower(op, scope): HloTensor[] {
      const members = op.attribute("replica_groups") ?? op.attribute("source_target_pairs");
      const isAlone = members instanceof DenseElementsAttr && members.isSplat && members.stored[0] === 0n;
      return isAlone ? op.operands.map(scope.tensor) : refuse("it needs other processes, and a module is one");
    },
  }),
);

export const CONTROL: readonly Lowering[] = [
  formulaLowering(hlo.If, ({ op, pred, results }, scope) =>
    branch(scope, scope.tensor(pred).item, op.regions, results),
  ),
  formulaLowering(hlo.Case, ({ index, branches, results }, scope) => {
    const [chosen] = scope.tensor(index).item;
    return branch(
      scope,
      branches.map((_, k) => chosen.eq(k)),
      branches,
      results,
    );
  }),
  lowerWhile,
  composite,
  formulaLowering(hlo.OptimizationBarrier, ({ values }, scope) => values.map((value) => lowered(scope, value))),
  formulaLowering(hlo.Tuple, ({ val }, scope) => new HloTuple(val.map((value) => lowered(scope, value)))),
  formulaLowering(hlo.GetTupleElement, ({ operand, index }, scope) => {
    const tuple = scope.value(operand);
    return tuple instanceof HloTuple ? tuple.members[index] : refuse("its tuple comes from outside StableHLO");
  }),
  lowering(hlo.CreateToken, () => new HloTuple([])),
  lowering(hlo.AfterAll, () => new HloTuple([])),
  ...[hlo.ReplicaId, hlo.PartitionId].map((def) =>
    formulaLowering(def, ({ result }, scope) =>
      HloTensor.single(scope.program, [scope.program.number(0, scope.typesOf(result)[0])]),
    ),
  ),
  ...sdy.PLACEMENTS.map((def) => formulaLowering(def, ({ input }, scope) => scope.tensor(input))),
  ...collectives,
  ...hlo.TRANSFERS.map((def) => ({
    def,
    isFormula: false,
    lower: (): never => refuse("a module cannot talk to its host while it runs"),
  })),
];
