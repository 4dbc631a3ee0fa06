import * as arith from "../../dialects/arith/ops.ts";
import { type AnyOpDef, bool, isNumberType, type Operation, type Rule, rule } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { inlineBody } from "../../dialects/shared/region-edits.ts";
import { caseNumber, choose } from "../single-ops.ts";

/** execute_region { body } -> body */
const inlineRegion = rule("lower-execute-region", scf.ExecuteRegion, {
  match: ({ region }) => region.hasOneBlock && region.body.terminator.def === scf.Yield,
  build: (_, b, { region }) => inlineBody(region.body, b),
});

/** index_switch -> a tree of ifs */
const lowerIndexSwitch = rule("lower-index-switch", scf.IndexSwitch, {
  match: () => true,
  build: (_, b, { op, arg }) =>
    choose(
      b,
      caseNumber(b, arg, scf.switchValues(op)),
      op.regions.map(
        ({ body }) =>
          (inner) =>
            inlineBody(body, inner),
      ),
    ),
});

/** forall -> a nest of for */
const lowerForall = rule("lower-forall", scf.Forall, {
  match: () => true,
  build: (_, b, loop) =>
    scf.buildLoopNest(b, scf.forallDimensions(loop), loop.outputs, (inner, at, shared) =>
      scf.inlineIteration(inner, loop, at, shared),
    ),
});

export const ATOMICS: readonly AnyOpDef[] = [memref.AtomicRMW, memref.GenericAtomicRMW];

function hasAtomics(loop: Operation): boolean {
  let found = false;
  loop.walk(({ def }) => {
    found ||= ATOMICS.includes(def);
  });
  return found;
}

/** parallel with reductions or atomics -> a nest of for */
const lowerParallelReduction = rule("lower-parallel-reduction", scf.Parallel, {
  match: ({ op, initVals }) => initVals.length > 0 || hasAtomics(op),
  build: (_, b, loop) =>
    scf.buildLoopNest(b, scf.parallelDimensions(loop), loop.initVals, (inner, at, totals) =>
      scf.inlineReducing(inner, loop.region.body, at, totals),
    ),
});

/** select(c, a, b) -> if c { a } else { b }, for whole tensors and buffers, whose sizes may differ */
const selectToBranch = rule("whole-select-to-branch", arith.Select, {
  match: ({ condition, result }) => condition.is(bool) && !isNumberType(result.type) && condition,
  build: (condition, b, { true_value, false_value }) =>
    scf.buildIf(
      b,
      condition,
      () => [true_value],
      () => [false_value],
    )[0],
});

export const controlRules: readonly Rule[] = [
  inlineRegion,
  lowerIndexSwitch,
  lowerForall,
  lowerParallelReduction,
  selectToBranch,
];
