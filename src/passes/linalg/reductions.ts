import { fastMathAttr } from "../../dialects/arith/attributes.ts";
import {
  AffineDim,
  type Attribute,
  FloatAttr,
  FloatType,
  numberAttribute,
  type Operation,
  range,
  required,
  type Value,
} from "../../dialects/kit.ts";
import { initMapsOf, type LoopNest, type Structured } from "../../dialects/linalg/ops.ts";
import { COMBINING_KINDS, type CombiningKind, combiningOp, neutralElement } from "../../dialects/vector/combining.ts";

/** The one op of a body that folds each iteration's contribution into an init. */
export interface Combiner {
  readonly op: Operation;
  readonly kind: CombiningKind;
  /** Its operand other than the running total. */
  readonly contribution: Value;
}

/** Nothing, unless the total is used only by an associative op, and that op only by the yield. */
export function combinerBetween(total: Value, next: Value): Combiner | undefined {
  const op = next.definingOp;
  if (!op || !total.hasOneUse || !next.hasOneUse || total.firstUse?.owner !== op) return undefined;
  const kind = COMBINING_KINDS.find((each) => combiningOp(each, total.type) === op.def);
  return kind && { op, kind, contribution: op.operand(1 - total.firstUse.index) };
}

export function combinerOf({ inputs, body }: Structured, init: number): Combiner | undefined {
  return combinerBetween(body.arguments[inputs.length + init], body.terminator.operand(init));
}

/** The loops along which an init's indices stay the same. */
export function reducedLoops(nest: LoopNest, init: number): number[] {
  const { results, dimCount } = initMapsOf(nest)[init];
  return range(dimCount).filter((loop) => !results.some((expr) => expr.mentions(AffineDim.get(loop))));
}

/** The identity of a float minimum or maximum. It is none of the values that the op's flags make poison. */
function neutralExtreme({ op, kind }: Combiner, type: FloatType): FloatAttr {
  const flags = fastMathAttr.read(op.attribute("fastmath") ?? fastMathAttr.write([]));
  const skipsNaN = kind.endsWith("numf") && !flags.includes("nnan");
  const magnitude = FloatAttr.get(type, skipsNaN ? NaN : Infinity).bits;
  const finite = !skipsNaN && flags.includes("ninf") ? magnitude - 1n : magnitude;
  const sign = kind.startsWith("max") ? 1n << BigInt(type.width - 1) : 0n;
  return FloatAttr.fromBits(type, finite | sign);
}

/** The constant that leaves a total as it is. */
export function neutralOf(combiner: Combiner): Attribute {
  const { kind } = combiner;
  const { type } = combiner.op.result;
  if (type instanceof FloatType && kind !== "add" && kind !== "mul") return neutralExtreme(combiner, type);
  return required(numberAttribute(type, neutralElement(kind, type) as number | bigint), "neutral element");
}
