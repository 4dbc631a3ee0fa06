import { Constant } from "../arith/constant.ts";
import {
  AffineBinary,
  AffineConstant,
  type AffineExpr,
  affineMapAttr,
  allDefined,
  anyFloat,
  anyOf,
  DenseElementsAttr,
  flattenAffineExpr,
  index,
  isPureAffine,
  lookupSymbol,
  producer,
  type Rule,
  range,
  rowMajorStrides,
  rule,
  ruleForAny,
  sameItems,
  signlessIntegerOrIndex,
  simplifyAffineExpr,
  type ViewOf,
} from "../kit.ts";
import { GetGlobal, Global } from "../memref/allocation-ops.ts";
import { foldCastOperands } from "../memref/cast-ops.ts";
import {
  type AppliedMap,
  canonicalizeOperands,
  constantResults,
  inputAt,
  MapInputs,
  operandOf,
  sameApplication,
} from "./applied-map.ts";
import { Apply, type ExtremumOp, Max, Min } from "./apply-ops.ts";
import { composeOperands } from "./compose.ts";
import { DmaStart, DmaWait } from "./dma-ops.ts";
import { Load, Prefetch, Store, VectorLoad, VectorStore } from "./memory-ops.ts";
import { simplifyWithRanges } from "./operand-ranges.ts";

/** op(map, apply(inner, xs)) -> op(map . inner, xs), simplified, for ops whose last operands feed their `map` */
const composeMap = ruleForAny("affine-compose-map", [Apply, Min, Max, Load, Store, VectorLoad, VectorStore, Prefetch], {
  match(op) {
    const map = affineMapAttr.read(op.attribute("map"));
    const operands = op.operands.slice(op.operandCount - map.inputCount).map((value) => value.as(index));
    const simpler = simplifyWithRanges(canonicalizeOperands(composeOperands({ map, operands })));
    return !sameApplication(simpler, { map, operands }) && { simpler, fixed: op.operandCount - map.inputCount };
  },
  build({ simpler, fixed }, b, op) {
    const copy = b.clone(op);
    copy.setAttribute("map", simpler.map);
    copy.setOperands([...op.operands.slice(0, fixed), ...simpler.operands]);
    return copy.results;
  },
});

/** A rule that gives `affine.min` and `affine.max` a new map. */
function extremumRule(name: string, change: (op: ViewOf<ExtremumOp>) => AppliedMap | undefined | false): Rule {
  return rule(name, [Min, Max], {
    match: change,
    build: (applied, b, { op }) => b.create(op.def === Min ? Min : Max, applied),
  });
}

/** min(e) -> apply(e) */
const singleResult = rule("affine-extremum-of-one", [Min, Max], {
  match: ({ map }) => map.results.length === 1,
  build: (_, b, { map, operands }) => b.create(Apply, { map, mapOperands: operands }),
});

/** min(e, f, e) -> min(e, f) */
const dropRepeats = extremumRule("affine-extremum-drop-repeats", ({ map, operands }) => {
  const distinct = [...new Set(map.results)];
  return distinct.length < map.results.length && { map: map.withResults(distinct), operands };
});

/** min(min(a, b), c) -> min(c, a, b) */
const mergeNested = extremumRule("affine-extremum-merge-nested", (outer) => {
  const nested = outer.map.results.map((result) =>
    producer(operandOf(result, outer), outer.op.def === Min ? Min : Max),
  );
  if (!nested.some(Boolean)) return undefined;
  const inputs = new MapInputs();
  const own = inputs.include(outer).filter((_, i) => !nested[i]);
  return inputs.applied([...own, ...nested.flatMap((inner) => (inner ? inputs.include(inner) : []))]);
});

/** min(d0 + 1, s0, 4) -> min(4, s0, d0 + 1): linear results are ordered by their coefficients */
const sortResults = extremumRule("affine-extremum-sort-results", ({ map, operands }) => {
  const columns = [...range(map.inputCount).map((i) => inputAt(map, i)), AffineConstant.get(1)];
  const rowOf = (result: AffineExpr): { result: AffineExpr; row: bigint[] } | undefined => {
    const form = isPureAffine(result) ? flattenAffineExpr(result) : undefined;
    if (!form || [...form.keys()].some((term) => term instanceof AffineBinary)) return undefined;
    return { result, row: columns.map((column) => form.get(column) ?? 0n) };
  };
  const sorted = allDefined(map.results.map(rowOf))
    ?.sort((a, b) => Number(a.row.map((each, i) => each - b.row[i]).find(Boolean) ?? 0))
    .map(({ result }) => result);
  return (
    sorted && !sameItems(sorted, map.results) && { map: map.withResults(sorted.map(simplifyAffineExpr)), operands }
  );
});

/** load(get_global(constant), constant subscripts) -> the element */
const loadConstantGlobal = rule("affine-load-constant-global", Load, {
  match({ op, memref, map, indices }) {
    const name = producer(memref, GetGlobal)?.name;
    const global = name === undefined ? undefined : Global.match(lookupSymbol(op, name));
    const contents = global?.constant && global.initial_value;
    if (
      !(contents instanceof DenseElementsAttr) ||
      !anyOf([signlessIntegerOrIndex, anyFloat]).test(contents.type.element)
    )
      return undefined;
    const { shape } = contents.type;
    const at = allDefined(constantResults({ map, operands: indices }))?.map(Number);
    const strides = rowMajorStrides(shape);
    const position = at?.every((each, dim) => each >= 0 && each < shape[dim])
      ? at.reduce((sum, each, dim) => sum + each * strides[dim], 0)
      : undefined;
    return contents.splatValue ?? (position === undefined ? undefined : contents.at(position));
  },
  build: (value, b) => b.create(Constant, { value }),
});

export const mapRules: readonly Rule[] = [
  // access(cast(m)) -> access(m)
  foldCastOperands("affine-access-of-cast", [Load, Store, Prefetch, DmaStart, DmaWait]),
  loadConstantGlobal,
  singleResult,
  dropRepeats,
  mergeNested,
  composeMap,
  sortResults,
];
