import { anyType } from "./constraints.ts";
import {
  asScalar,
  type Data,
  Jump,
  type Machine,
  NoSemantics,
  normalizer,
  poison,
  type Scalar,
  ShapedData,
  UndefinedBehavior,
} from "./data.ts";
import { cannotFail } from "./effects.ts";
import { sameItems } from "./lists.ts";
import type { AnyOpDef } from "./op-definition.ts";
import type { ElementFunction } from "./op-spec.ts";
import type { Operation } from "./operation.ts";
import {
  elementOf,
  isIntegerOrIndex,
  isNumberType,
  RankedType,
  ShapedType,
  TensorType,
  type Type,
  VectorType,
} from "./types.ts";

declare module "./op-spec.ts" {
  interface Capabilities {
    /** True if a poison integer operand does not excuse the op from the undefined behaviour that 0 would have. */
    undefinedDespitePoison: boolean;
    /** Whether the op is sure not to fail on these operands, whatever the poison among them stands for. */
    cannotFailOn: (operands: readonly Data[]) => boolean;
    /** True if the op only asks its first operand for a size, which is poison if that operand is. */
    measuresOperand: boolean;
  }
}

/** Runs one op on the values of its operands. */
export type Evaluator = (operands: readonly Data[], machine: Machine) => readonly Data[] | Jump;
export type ElementEvaluator = (operands: readonly Scalar[]) => Scalar[];

export function hasSemantics({ spec, traits }: AnyOpDef): boolean {
  return spec.evaluate !== undefined || spec.evaluateElement !== undefined || traits.has("returnLike");
}

/** The meaning of an elementwise op at one position. `apply` gives it for operands that are not poison. */
export function elementEvaluator(
  op: Operation,
  apply: ElementFunction | undefined = op.def.spec.evaluateElement?.(op.def.view(op)),
): ElementEvaluator | undefined {
  if (!apply) return undefined;
  const fits = op.results.map(({ type }) => normalizer(elementOf(type)));
  const isPure = op.has("pure");
  const element = !isPure && op.uses.length === 2 && elementOf(op.operand(0).type);
  const lowest = element && isIntegerOrIndex(element) ? -(1n << BigInt(element.width - 1)) : undefined;
  const general: ElementEvaluator = (operands) => {
    const isPoisoned = operands.includes(poison);
    // Only a divisor makes an elementwise op impure, and poison could be zero.
    if (isPoisoned && !isPure && operands.at(-1) === poison) throw new UndefinedBehavior("the divisor is poison");
    // Nor does a poison dividend excuse a divisor of zero, and it could be the one that overflows.
    if (isPoisoned && lowest !== undefined) apply(lowest, operands.at(-1) as bigint);
    const result = isPoisoned ? poison : apply(...(operands as (number | bigint)[]));
    return typeof result === "object" ? result.map((each, i) => fits[i](each)) : fits.map((fit) => fit(result));
  };
  if (op.operandCount !== 2 || fits.length !== 1) return general;
  // Nearly every step of a long run is one of these.
  const [fit] = fits;
  return (operands) => {
    const a = operands[0];
    const b = operands[1];
    return a === poison || b === poison ? general(operands) : [fit(apply(a, b) as Scalar)];
  };
}

/** The meaning of an elementwise op at one position, as `machine` has it. */
export function elementEvaluatorIn(machine: Machine | undefined, op: Operation): ElementEvaluator | undefined {
  return machine?.elementEvaluatorOf ? machine.elementEvaluatorOf(op) : elementEvaluator(op);
}

/** Applies `element` across the shaped operands. Scalar operands, and those that are poison as a whole, are broadcast. */
export function mapElements(operands: readonly Data[], resultCount: number, element: ElementEvaluator): Data[] {
  const shaped = operands.filter((operand) => operand instanceof ShapedData);
  if (shaped.length === 0) return element(operands.map(asScalar));
  const { shape, elements } = shaped[0];
  if (!shaped.every((other) => sameItems(other.shape, shape)))
    throw new UndefinedBehavior("the operands' shapes differ");
  const results = Array.from({ length: resultCount }, () => new Array<Scalar>(elements.length));
  for (let i = 0; i < elements.length; i++) {
    const values = element(
      operands.map((operand) => (operand instanceof ShapedData ? operand.elements[i] : asScalar(operand))),
    );
    for (let result = 0; result < resultCount; result++) results[result][i] = values[result];
  }
  return results.map((values) => new ShapedData(shape, values));
}

const hasLanes = (type: Type): type is VectorType | TensorType =>
  type instanceof VectorType || (type instanceof TensorType && type.isStatic);

/** A value of a known shape is poison element by element, so that an op can overwrite or drop those elements. */
export function byLane(data: Data, type: Type): Data {
  return data === poison && hasLanes(type) ? ShapedData.filled(type.shape, poison) : data;
}

/** The shape of a poison tensor that is not static is poison too, and so is that of what is computed from it. */
function elementwiseEvaluator(op: Operation, element: ElementEvaluator): Evaluator {
  if (op.operands.every(({ type }) => isNumberType(type))) return element as Evaluator;
  const isShapeless = (data: Data, at: number): boolean =>
    data === poison && op.operand(at).type instanceof ShapedType && !hasLanes(op.operand(at).type);
  return (operands) => {
    const results = mapElements(operands, op.results.length, element);
    if (!operands.some(isShapeless)) return results;
    if (!cannotFail(op)) throw new UndefinedBehavior("the shape of an operand is poison");
    return results.fill(poison);
  };
}

function generalEvaluator(op: Operation): Evaluator {
  const { def } = op;
  const view = def.view(op);
  const groups = def.operandGroups.list.map((group, i) => ({ ...group, ...def.operandRange(op, i) }));
  const fits = op.results.map(({ type }) => normalizer(type));
  const types = op.operands.map(({ type }) => type);
  const isProbed = op.ask("undefinedDespitePoison");
  const measured = op.ask("measuresOperand") && types[0];
  const evaluate: Evaluator = (given, machine) => {
    if (isProbed && given.includes(poison))
      evaluate(
        given.map((data) => (data === poison ? 0n : data)),
        machine,
      );
    const operands = given.includes(poison) ? given.map((data, i) => byLane(data, types[i])) : given;
    if (measured instanceof RankedType && operands[0] === poison) {
      // The type still says which dimensions there are.
      evaluate(operands.with(0, new ShapedData(new Array<number>(measured.rank).fill(0), [])), machine);
      return [poison];
    }
    const args: Record<string, unknown> = {};
    for (const { name, arity, constraint, start, count } of groups) {
      const values = operands.slice(start, start + count);
      if (constraint !== anyType && values.includes(poison)) {
        // Poison could stand for any size or position, so it is harmless only to an op that takes them all.
        const isHarmless = isProbed || cannotFail(op) || op.ask("cannotFailOn")?.(operands);
        if (isHarmless && !op.has("terminator") && !op.ask("regionFlow")) return op.results.map(() => poison);
        throw new UndefinedBehavior(`operand '${name}' is poison`);
      }
      args[name] = arity === "variadic" ? values : values[0];
    }
    const outcome = def.spec.evaluate?.(args, view, machine);
    if (outcome instanceof Jump) return outcome;
    const results: readonly Data[] = outcome === undefined ? [] : Array.isArray(outcome) ? outcome : [outcome];
    return results.map((data, i) => (typeof data === "object" ? data : fits[i](data)));
  };
  return evaluate;
}

/** How to run `op`. A return-like terminator gives its operands. */
export function evaluatorOf(op: Operation, machine?: Machine): Evaluator {
  if (op.def.spec.evaluate) return generalEvaluator(op);
  const element = elementEvaluatorIn(machine, op);
  if (element) return elementwiseEvaluator(op, element);
  if (op.has("returnLike")) return (operands) => operands;
  return () => {
    throw new NoSemantics("has no semantics in the interpreter");
  };
}
