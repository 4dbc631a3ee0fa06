// Most of the dialect's arithmetic means what an op of arith or math does. It says which, in place of a meaning of its own.
import { type Domain, type GenericFunction, genericMeaningOf, inAnyDomain } from "../arith/ops.ts";
import {
  type AnyOpDef,
  type AnyView,
  elementOf,
  i64,
  type Operation,
  required,
  type Type,
  Value,
  withElementOf,
} from "../kit.ts";
import { instantiateOn } from "../shared/instantiate.ts";
import { fastMathAttr } from "./attributes.ts";
import { PointerType } from "./types.ts";

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /** Makes an op of arith or math, in no block, that computes the same on these operands. */
    twin: (operands: readonly Value[], result: Type) => Operation;
  }
}

/** At run time, a pointer is its address. */
export const asNumbers = (type: Type): Type =>
  elementOf(type) instanceof PointerType ? withElementOf(type, i64) : type;

/** The meaning in `domain` that `def` would have on the elements of `op`. */
export function borrowedMeaning(domain: Domain, def: AnyOpDef, op: Operation, fields: object = {}): GenericFunction {
  const operands = op.operands.map(({ type }) => new Value(asNumbers(elementOf(type)), undefined, 0));
  const twin = instantiateOn(def, operands, elementOf(op.result.type), fields, op);
  const meaning = required(genericMeaningOf(required(def.spec.evaluateElement, "meaning")), `meaning of ${def.name}`);
  return meaning(domain, def.view(twin));
}

export function fastmathOf(op: Operation): object {
  const flags = op.attribute("fastmathFlags");
  return flags ? { fastmath: fastMathAttr.read(flags) } : {};
}

interface Twinned<Op> {
  readonly foldsByEvaluation: false;
  twin(op: Op): (operands: readonly Value[], result: Type) => Operation;
  evaluateElement: ReturnType<typeof inAnyDomain<Op>>;
}

/** The members of a definition that means what `def` does, with the attributes that `fieldsOf` gives. */
export function like<Op extends AnyView>(
  def: AnyOpDef,
  fieldsOf: (op: Op) => object = ({ op }): object => fastmathOf(op),
): Twinned<Op> {
  return {
    foldsByEvaluation: false,
    twin: (view) => (operands, result) => instantiateOn(def, operands, result, fieldsOf(view), view.op),
    evaluateElement: inAnyDomain((domain, view: Op) => borrowedMeaning(domain, def, view.op, fieldsOf(view))),
  };
}
