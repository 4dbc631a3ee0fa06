import {
  affineMapAttr,
  allDefined,
  constantInt,
  defineOp,
  index,
  type OpDef,
  plainError,
  poisonAttr,
  variadic,
} from "../kit.ts";
import {
  type AppliedMap,
  constantResults,
  evaluateMap,
  greatest,
  hasDivision,
  type Index,
  isAlwaysDefined,
  least,
  operandOf,
} from "./applied-map.ts";
import { parseDimsAndSymbols, parseMapAttribute, printDimsAndSymbols } from "./syntax.ts";
import { affineScopeOf, isOnlyDim } from "./validity.ts";

const COUNT_MISMATCH = "operand count and affine map dimension and symbol count must match";

/** The operand or constant that the one result of a map is. */
export function foldApplication(applied: AppliedMap): Index | bigint | undefined {
  return operandOf(applied.map.results[0], applied) ?? constantResults(applied)[0];
}

function dividesByZero({ map, operands }: AppliedMap): boolean {
  const inputs = operands.map(constantInt);
  const symbols = inputs.slice(map.dimCount);
  return hasDivision(
    map,
    ({ lhs, rhs }) => rhs.evaluate(inputs, symbols) === 0n && lhs.evaluate(inputs, symbols) !== undefined,
  );
}

export const Apply = defineOp("affine.apply", {
  summary: "The value of an affine map with one result",
  operands: { mapOperands: variadic(index) },
  attributes: { map: affineMapAttr },
  results: { result: index },
  traits: ["pure"],
  parse(p) {
    const map = parseMapAttribute(p);
    const { dimCount, operands } = parseDimsAndSymbols(p);
    const discardable = p.attrDict();
    if (dimCount !== map.dimCount || operands.length !== map.inputCount)
      p.failOp("dimension or symbol index mismatch", p.opStart);
    return { map, mapOperands: operands, discardable };
  },
  print(p, { op, map, mapOperands }) {
    p.print` ${map}`;
    printDimsAndSymbols(p, mapOperands, map.dimCount);
    p.attrDict(op, ["map"]);
  },
  verify({ map, mapOperands }) {
    if (mapOperands.length !== map.inputCount) return COUNT_MISMATCH;
    return map.results.length !== 1 && "mapping must produce one value";
  },
  verifyScope({ op, map, mapOperands }) {
    const scope = affineScopeOf(op);
    const varies = (value: Index): boolean => isOnlyDim(value, scope);
    return (
      mapOperands.slice(map.dimCount).some(varies) && plainError(op, "dimensional operand cannot be used as a symbol")
    );
  },
  speculatable: ({ map }) => isAlwaysDefined(map),
  fold({ map, mapOperands: operands }) {
    return foldApplication({ map, operands }) ?? (dividesByZero({ map, operands }) && poisonAttr);
  },
  evaluate: ({ mapOperands }, { map }) => evaluateMap(map, mapOperands),
});

const extremumSlots = {
  operands: { operands: variadic(index) },
  attributes: { map: affineMapAttr },
  results: { result: index },
};
export type ExtremumOp = OpDef<typeof extremumSlots & Record<"regions" | "successors", Record<never, never>>>;
export type Choice = (values: readonly bigint[]) => bigint;

export function foldExtremum(applied: AppliedMap, pick: Choice): Index | bigint | undefined {
  if (applied.map.results.length === 1) return foldApplication(applied);
  const values = allDefined(constantResults(applied));
  return values && pick(values);
}

function extremum(name: string, summary: string, pick: Choice): ExtremumOp {
  return defineOp(name, {
    summary,
    ...extremumSlots,
    traits: ["pure"],
    parse: (p) => ({ map: parseMapAttribute(p), operands: parseDimsAndSymbols(p).operands, discardable: p.attrDict() }),
    print(p, { op, map, operands }) {
      p.print` ${map}`;
      printDimsAndSymbols(p, operands, map.dimCount);
      p.attrDict(op, ["map"]);
    },
    verify({ map, operands }) {
      if (operands.length !== map.inputCount) return COUNT_MISMATCH;
      return map.results.length === 0 && "affine map expect at least one result";
    },
    speculatable: ({ map }) => isAlwaysDefined(map),
    fold: (applied) => foldExtremum(applied, pick),
    evaluate: ({ operands }, { map }) => pick(evaluateMap(map, operands)),
  });
}

export const Min = extremum("affine.min", "The least result of an affine map", least);
export const Max = extremum("affine.max", "The greatest result of an affine map", greatest);
