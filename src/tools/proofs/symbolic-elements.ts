import * as arith from "../../dialects/arith/ops.ts";
import {
  type ElementEvaluator,
  type ElementFunction,
  elementEvaluator,
  elementOf,
  type NumberType,
  type Operation,
  poison,
  required,
  type Scalar,
  type Value,
} from "../../dialects/kit.ts";
import { Unprovable } from "./formulas.ts";
import type { Unknowns } from "./unknowns.ts";

const numberTypeOf = ({ type }: Value): NumberType => elementOf(type) as NumberType;

/** The meaning of `op` for operands that are not poison. */
function meaningOf(unknowns: Unknowns, op: Operation): ElementFunction {
  const operandTypes = op.operands.map(numberTypeOf);
  const resultTypes = op.results.map(numberTypeOf);
  const generic = arith.genericMeaningOf(required(op.def.spec.evaluateElement, "meaning"))?.(unknowns, op.def.view(op));
  const resultsOf = (operands: readonly Scalar[]): Scalar[] => {
    if (generic) {
      const results = [generic(...operands.map((each, i) => unknowns.partsOf(each, operandTypes[i]).value))].flat();
      return resultTypes.map((type, i) =>
        results[0] === poison ? poison : unknowns.scalar(type, results[i] as arith.Int),
      );
    }
    if (!op.has("pure")) throw new Unprovable(`the meaning of '${op.name}' is written only for known numbers`);
    const terms = operands.map((each, i) => unknowns.termOf(each, operandTypes[i]));
    const name = [op.name, ...op.properties, op.attributes, ...operandTypes, ...resultTypes].join(" ");
    return resultTypes.map((type, i) => unknowns.opaque(type, `${name} ${i}`, terms));
  };
  return (...operands): ReturnType<ElementFunction> =>
    resultTypes.length === 1 ? resultsOf(operands)[0] : (resultsOf(operands) as bigint[]);
}

/** The meaning of an elementwise op at one position, on numbers that may be unknown. */
export function symbolicElementEvaluator(unknowns: Unknowns, op: Operation): ElementEvaluator {
  const evaluate = required(elementEvaluator(op, meaningOf(unknowns, op)), "meaning");
  const types = op.results.map(numberTypeOf);
  return (operands): ReturnType<ElementEvaluator> =>
    unknowns.merged(types, () => evaluate(operands.map((each) => unknowns.orPoison(each))));
}
