import type { Decoder } from "../../syntax/bytecode/decoder.ts";
import type { DialectEncoding } from "../../syntax/bytecode/dialect-encoding.ts";
import { type EntryReader, readInteger } from "../../syntax/bytecode/read-entries.ts";
import {
  type AttributeParser,
  anyFloat,
  anyInteger,
  DialectType,
  decodeFloat,
  f64,
  IntegerType,
  type Type,
} from "../kit.ts";
import { fullRange, problemWith, type Uniform, uniformType } from "./types.ts";

const storageOf = (width: number, isSigned: boolean): IntegerType =>
  IntegerType.get(width, isSigned ? "signless" : "unsigned");

function parseStorage(p: AttributeParser): Pick<Uniform, "storage" | "range"> {
  const start = p.offset;
  const [, sign, width] = /^(u|ui|si|i)(\d{1,3})$/.exec(p.keyword()) ?? p.fail("illegal storage type prefix", start);
  const storage = storageOf(Number(width), !sign.startsWith("u"));
  if (!p.eat("<")) return { storage, range: fullRange(storage) };
  const low = p.integer();
  p.expect(":");
  const high = p.integer();
  p.expect(">");
  return { storage, range: [low, high] };
}

/** `<i8:f32, 0.5:-3>`, or `<i8<-127:127>:f32:0, {0.5, 0.25}>` with a scale for each position along an axis. */
export function parseUniform(p: AttributeParser): Type {
  const start = p.offset;
  p.expect("<");
  const stored = parseStorage(p);
  p.expect(":");
  const expressed = p.typeOfKind(anyFloat);
  const hasAxis = p.eat(":");
  if (hasAxis && p.at("{")) {
    // Scales for blocks are only kept as they were written.
    p.advanceTo(start);
    return DialectType.get("quant", `uniform${p.balancedText()}`);
  }
  const axis = hasAxis ? p.integer() : undefined;
  p.expect(",");
  const parseStep = (): number[] => [Number(p.numberText()), p.eat(":") ? p.integer() : 0];
  const steps = hasAxis ? p.list("{", parseStep) : [parseStep()];
  p.expect(">");
  const [scales, zeroPoints] = [0, 1].map((part) => steps.map((step) => step[part]));
  const uniform = { ...stored, expressed, axis, scales, zeroPoints };
  const problem = problemWith(uniform);
  return problem ? p.fail(problem, start) : uniformType(uniform);
}

const PER_TENSOR = 4;
const PER_AXIS = 5;
const SIGNED_FLAG = 1;

function readUniform(d: Decoder, entries: EntryReader): Type {
  const kind = d.number();
  if (kind !== PER_TENSOR && kind !== PER_AXIS) d.fail("of the quantized types, only uniform ones can be read");
  const isSigned = (d.number() & SIGNED_FLAG) !== 0;
  const integer = entries.type(d);
  const expressed = entries.type(d);
  if (!anyInteger.test(integer) || !anyFloat.test(expressed))
    return d.fail("a quantized type needs an integer and a float");
  const whole = (): number => Number(d.signed());
  const scale = (): number => decodeFloat(f64.format, readInteger(d, f64.width));
  // The fields are in the order of the file.
  const rest: Omit<Uniform, "storage" | "expressed"> =
    kind === PER_TENSOR
      ? { scales: [scale()], zeroPoints: [whole()], range: [whole(), whole()] }
      : { axis: d.number(), range: [whole(), whole()], scales: d.list(scale), zeroPoints: d.list(whole) };
  const uniform = { storage: storageOf(integer.width, isSigned), expressed, ...rest };
  const problem = problemWith(uniform);
  return problem ? d.fail(problem) : uniformType(uniform);
}

export const bytecode: DialectEncoding = {
  readAttribute: (d) => d.fail("the quant dialect has no attributes"),
  readType: readUniform,
};
