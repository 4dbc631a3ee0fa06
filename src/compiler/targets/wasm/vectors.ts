import * as arith from "../../../dialects/arith/ops.ts";
import {
  elementBytes,
  elementOf,
  f32,
  i1,
  i8,
  i16,
  type Operation,
  producer,
  range,
  required,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as vector from "../../../dialects/vector/ops.ts";
import { RELAXED_SIMD } from "../../../runtime/wasm-features.ts";
import type { FunctionWriter } from "./function-writer.ts";
import { SCALAR_INSTRUCTIONS } from "./instructions.ts";
import { addressOf } from "./memory.ts";
import { addQuads, isRelaxedQuads } from "./words.ts";

export const LANES = 4;

const shapeOf = (element: Type): string =>
  element === f32 ? "f32x4" : element === i8 ? "i8x16" : element === i16 ? "i16x8" : "i32x4";

/** Code that pushes a scalar as a lane holds it. */
const asLane = (w: FunctionWriter, value: Value): string =>
  `${w.get(value)}${value.type === i1 ? " i32.const -1 i32.mul" : ""}`;

export function laneOf(w: FunctionWriter, source: Value, lane: number): string {
  const element = elementOf(source.type);
  return `${w.get(source)} ${shapeOf(element)}.extract_lane${element === i8 || element === i16 ? "_u" : ""} ${lane}${element === i1 ? " i32.const 1 i32.and" : ""}`;
}

/** A load that `user` can do itself, straight into a lane: nothing is written between the two. */
function foldedLoad(value: Value, user: Operation): ReturnType<typeof memref.Load.match> {
  const load = value.block === user.block && value.hasOneUse ? producer(value, memref.Load) : undefined;
  for (let op = load?.op.next; op && op !== user; op = op.next)
    if (op.results.length === 0 || op.regions.length > 0) return undefined;
  return load;
}

/** Whether the one user of a load does it. */
export function isFoldedIntoUser({ result }: Operation): boolean {
  const user = result.firstUse?.owner;
  return (
    (user?.def === vector.Broadcast || user?.def === vector.FromElements) && foldedLoad(result, user) !== undefined
  );
}

function memoryOperand(
  w: FunctionWriter,
  load: NonNullable<ReturnType<typeof foldedLoad>>,
): { base: string; bits: number; rest: string } {
  const { base, offset } = addressOf(w, load.memref, load.indices[0]);
  return { base, bits: 8 * elementBytes(load.result.type), rest: `offset=${offset} align=1` };
}

function splat(w: FunctionWriter, value: Value, user: Operation): string {
  const load = foldedLoad(value, user);
  if (!load) return `${asLane(w, value)} ${shapeOf(value.type)}.splat`;
  const { base, bits, rest } = memoryOperand(w, load);
  return `${base} v128.load${bits}_splat ${rest}`;
}

export const broadcast = (w: FunctionWriter, op: Operation): string => splat(w, op.operand(0), op);

export function fromElements(w: FunctionWriter, op: Operation): string {
  return op.operands.slice(1).reduce(
    (code, element, i) => {
      const load = foldedLoad(element, op);
      if (!load) return `${code} ${asLane(w, element)} ${shapeOf(element.type)}.replace_lane ${i + 1}`;
      const { base, bits, rest } = memoryOperand(w, load);
      return `${base} ${code} v128.load${bits}_lane ${rest} ${i + 1}`;
    },
    splat(w, op.operand(0), op),
  );
}

export function shuffle(w: FunctionWriter, op: Operation): string {
  const { v1, v2, mask } = vector.Shuffle.view(op);
  const size = elementBytes(v1.type.element);
  const bytes = mask.flatMap((lane) =>
    range(size).map((byte) => 16 * Math.floor(lane / LANES) + (lane % LANES) * size + byte),
  );
  return `${w.get(v1)} ${w.get(v2)} i8x16.shuffle ${range(16)
    .map((i) => bytes[i] ?? 0)
    .join(" ")}`;
}

/** Leaves the combination of the lanes in the result's local. */
export function reduce(w: FunctionWriter, op: Operation): void {
  const { kind, vector: source, dest } = vector.Reduction.view(op);
  const emit = required(
    SCALAR_INSTRUCTIONS[vector.combiningOp(kind, dest.type)?.name ?? ""],
    `instruction for '${kind}'`,
  );
  const type = w.typeOf(dest.type);
  w.line(laneOf(w, source, 0), w.set([dest]));
  for (const lane of range(LANES).slice(1))
    w.line(emit({ op, from: type, to: type, args: [w.get(dest), laneOf(w, source, lane)] }), w.set([dest]));
}

/** a * b + c as one instruction, where the flags allow it. */
export function multiplyAdd(w: FunctionWriter, op: Operation): string | undefined {
  const sum = arith.AddF.match(op);
  if (!sum?.fastmath.includes("contract") || !w.features.includes(RELAXED_SIMD)) return undefined;
  for (const [term, addend] of [
    [sum.rhs, sum.lhs],
    [sum.lhs, sum.rhs],
  ]) {
    const product = producer(term, arith.MulF);
    if (product?.fastmath.includes("contract") && product.op.block === op.block)
      return `${w.get(product.lhs)} ${w.get(product.rhs)} ${w.get(addend)} f32x4.relaxed_madd`;
  }
  return undefined;
}

/** A sum and a dot product of quads as one instruction, on an engine whose machine has one. */
export function sumWithQuads(w: FunctionWriter, op: Operation): string | undefined {
  const dot = op.def === arith.AddI ? op.operand(1).definingOp : undefined;
  if (!dot || dot.block !== op.block || !isRelaxedQuads(dot, w.features)) return undefined;
  return addQuads(dot.operands.map(w.get), w.get(op.operand(0)));
}

/** A choice between the two floats that it compares as one instruction, which a comparison and a blend are not. */
export function pickExtremum(w: FunctionWriter, op: Operation): string | undefined {
  const test = op.def === arith.Select ? producer(op.operand(0), arith.CmpF) : undefined;
  if (test?.predicate !== "olt" && test?.predicate !== "ogt") return undefined;
  const [less, greater] = test.predicate === "olt" ? [test.lhs, test.rhs] : [test.rhs, test.lhs];
  const [, chosen, otherwise] = op.operands;
  const operands = `${w.get(otherwise)} ${w.get(chosen)}`;
  if (chosen === greater && otherwise === less) return `${operands} f32x4.pmax`;
  return chosen === less && otherwise === greater ? `${operands} f32x4.pmin` : undefined;
}

/** Wasm shifts all lanes by one amount. Amounts that differ take a scalar shift for each lane. */
export function shift(w: FunctionWriter, op: Operation, instruction: (args: string[]) => string): string {
  const [source, amounts] = op.operands;
  const uniform = producer(amounts, vector.Broadcast)?.source;
  if (uniform && !producer(uniform, memref.Load)) return instruction([w.get(source), w.get(uniform)]);
  const emit = required(SCALAR_INSTRUCTIONS[op.name], "shift");
  const inLane = (lane: number): string =>
    `${emit({ op, from: "i32", to: "i32", args: [source, amounts].map((each) => laneOf(w, each, lane)) })} i32x4.replace_lane ${lane}`;
  return [w.get(source), ...range(LANES).map(inLane)].join(" ");
}
