import { elementOf, FloatType, type Operation, poison } from "../kit.ts";
import { fastMathAttr } from "./attributes.ts";
import { type Domain, type Float, type GenericFunction, type Int, inAnyDomain } from "./domain.ts";

/** `compute`, but poison where `op` has the flag `nnan` or `ninf`, and an operand or the result is what that rules out. */
export function underFastMath({ float }: Domain, op: Operation, compute: GenericFunction): GenericFunction {
  const attribute = op.attribute("fastmath");
  const flags = attribute && fastMathAttr.test(attribute) ? fastMathAttr.read(attribute) : [];
  const hasNoNaN = flags.includes("nnan");
  const hasNoInfinity = flags.includes("ninf");
  if (!hasNoNaN && !hasNoInfinity) return compute;
  const isRuledOut = (value: Float): boolean =>
    (hasNoNaN && float.isNaN(value)) || (hasNoInfinity && float.isInfinite(value));
  const isFloatAt = op.operands.map(({ type }) => elementOf(type) instanceof FloatType);
  const resultType = elementOf(op.result.type);
  return (...operands: (Int | Float)[]) => {
    if (operands.some((operand, i) => isFloatAt[i] && isRuledOut(operand as Float))) return poison;
    const result = compute(...operands);
    if (result === poison || !(resultType instanceof FloatType)) return result;
    const rounded = float.round(resultType.format, result as Float);
    return isRuledOut(rounded) ? poison : rounded;
  };
}

/** As `inAnyDomain`, for an op with one result and `fastmath` flags. */
export function floatMeaning<Op extends { readonly op: Operation }>(
  meaning: (domain: Domain, op: Op) => GenericFunction,
): ReturnType<typeof inAnyDomain<Op>> {
  return inAnyDomain((domain, view: Op) => underFastMath(domain, view.op, meaning(domain, view)));
}
