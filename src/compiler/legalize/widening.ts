import * as arith from "../../dialects/arith/ops.ts";
import {
  type Block,
  Builder,
  constantNumber,
  FloatAttr,
  FloatType,
  FunctionType,
  IntegerType,
  i1,
  i32,
  i64,
  indexType,
  Operation,
  required,
  type Type,
  TypeAttr,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import { Bool, Int, Real } from "../../dialects/math/formula.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { isScalarArithmetic } from "../../terms/lifter.ts";
import { cannotCompile } from "../unsupported.ts";
import { type Carried, CarriedFloat, CarriedInteger, carrierOf, needsCarrier, passed, widthOf } from "./carriers.ts";
import type { Conversion, Conversions } from "./conversion.ts";
import { computeAndRound, FLOAT_CONVERSIONS } from "./float-conversions.ts";
import { INTEGER_CONVERSIONS, sharedForm } from "./integer-conversions.ts";

function constantInteger(b: Builder, type: Type, value: bigint): CarriedInteger {
  const width = widthOf(type);
  const of = (extended: bigint): Int => new Int(b, arith.constant(b, carrierOf(IntegerType.get(width)), extended));
  const [low, signed] = [BigInt.asUintN(width, value), BigInt.asIntN(width, value)];
  const unsigned = of(low);
  return new CarriedInteger(width, unsigned, { unsigned, signed: signed === low ? unsigned : of(signed) });
}

const constant: Conversion = ({ op: { result }, b }) => {
  const number = required(constantNumber(result), "number");
  if (!(number instanceof FloatAttr)) return constantInteger(b, result.type, number.value);
  const real = new Real(b, arith.constant(b, carrierOf(number.type), number.value));
  return new CarriedFloat(number.type, real, constantInteger(b, number.type, number.bits));
};

const bitcast: Conversion = ({ op: { result }, integers, floats }) => {
  const pattern = integers[0] ?? floats[0].pattern;
  return result.type instanceof FloatType ? CarriedFloat.fromPattern(result.type, pattern) : pattern;
};

const select: Conversion = ({ op, b, integers: [, ...integers], floats: [x, y] }) => {
  const condition = new Bool(b, op.operand(0));
  const pick = ([first, second]: readonly CarriedInteger[]): CarriedInteger => {
    const form = sharedForm(first, second);
    return CarriedInteger.inForm(form, first.width, second[form].unless(condition, first[form]));
  };
  return x ? new CarriedFloat(x.type, y.real.unless(condition, x.real), pick([x.pattern, y.pattern])) : pick(integers);
};

const CONVERSIONS: Conversions = {
  ...INTEGER_CONVERSIONS,
  ...FLOAT_CONVERSIONS,
  "arith.constant": constant,
  "arith.bitcast": bitcast,
  "arith.select": select,
};

const TAKES_BOOLEANS = /^arith\.(andi|ori|xori|select|ext[su]i)$/;

/** Whether targets lack this form of an op on machine types. */
function isIllegalForm(op: Operation): boolean {
  const from = op.operandCount > 0 ? op.operand(0).type : undefined;
  const to = op.result.type;
  if (op.def === arith.IndexCast) return from !== i64 && to !== i64;
  if (op.def === arith.TruncF) return op.attribute("roundingmode") !== undefined;
  if (op.def === arith.CmpI) return from === i1 && !["eq", "ne"].includes(arith.CmpI.view(op).predicate);
  if (op.def === arith.FPToSI || op.def === arith.FPToUI) return to === i1;
  if (op.def === arith.IndexCastUI || op.def === arith.ScalingExtF || op.def === arith.ScalingTruncF) return true;
  return op.uses.some(({ value }) => value.type === i1) && !TAKES_BOOLEANS.test(op.name);
}

function touchesNarrowType(op: Operation): boolean {
  for (let i = 0; i < op.operandCount; i++) if (needsCarrier(op.operand(i).type)) return true;
  for (let i = 0; i < op.resultCount; i++) if (needsCarrier(op.resultAt(i).type)) return true;
  return false;
}

function hasOverflowFlags(op: Operation): boolean {
  const flags = op.attribute("overflowFlags");
  return flags !== undefined && flags !== arith.overflowFlags.defaultValue;
}

/** The lower bound, upper bound and step lead the operands of `scf.for`. */
const LOOP_BOUNDS = 3;

const passedType = (type: Type): Type => (needsCarrier(type) ? carrierOf(type) : type);

/** `wide` as the carrier of a number of `type`. */
function received(b: Builder, wide: Value, type: Type): Carried {
  return type instanceof FloatType
    ? new CarriedFloat(type, new Real(b, wide))
    : new CarriedInteger(widthOf(type), new Int(b, wide));
}

/** For an `i1`, or an `i8` or `i16` that was just loaded. */
function extended(b: Builder, value: Value): CarriedInteger {
  const [unsigned, signed] = [arith.ExtUI, arith.ExtSI].map(
    (def) => new Int(b, b.create(def, { in: value, out: i32 })),
  );
  return new CarriedInteger(widthOf(value.type), unsigned, { unsigned, signed });
}

/** Moves one function's numbers into machine types. The old ops stay until nothing is left that reads them. */
class Widener {
  private readonly carried = new Map<Value, Carried>();
  private readonly replacedOps: Operation[] = [];
  private readonly replacedArguments = new Set<Value>();

  constructor(private readonly fn: Operation) {}

  private read(b: Builder, value: Value): Carried {
    const { type } = value;
    if (needsCarrier(type)) return required(this.carried.get(value), "carrier").at(b);
    if (type === i1) return extended(b, value);
    return received(b, type === indexType ? b.create(arith.IndexCast, { in: value, out: i64 }) : value, type);
  }

  private define(old: Value, fresh: Carried | Bool): void {
    if (fresh instanceof Bool) old.replaceUsesWith(fresh.value);
    else if (needsCarrier(old.type)) this.carried.set(old, fresh);
    else old.replaceUsesWith(passed(fresh).cast(old.type === indexType ? arith.IndexCast : arith.TruncI, old.type));
  }

  private convertArithmetic(b: Builder, op: Operation): void {
    const operands = op.operands.map((value) => this.read(b, value));
    const integers = operands.filter((x) => x instanceof CarriedInteger);
    const floats = operands.filter((x) => x instanceof CarriedFloat);
    const conversion = CONVERSIONS[op.name] ?? computeAndRound;
    const results = [conversion({ op, b, integers, floats })].flat();
    for (const old of op.results) this.define(old, results[old.index]);
    this.replacedOps.push(op);
  }

  /** An op that only hands its operands on, to regions, to a function or to its parent. */
  private convertControlFlow(b: Builder, op: Operation): Operation {
    const bounds = op.def === scf.For && op.operand(0).type !== indexType ? LOOP_BOUNDS : 0;
    const operands = op.operands.map((value, i) => {
      if (i >= bounds && !needsCarrier(value.type)) return value;
      const x = this.read(b, value);
      const isBound = i < bounds && x instanceof CarriedInteger;
      return (isBound ? x[op.attribute("unsignedCmp") ? "unsigned" : "signed"] : passed(x)).value;
    });
    const types = typesOf(op.results).map(passedType);
    const fresh = b.insert(
      new Operation(op.def, op.location, operands, types, op.properties, op.attributes, op.regions),
    );
    for (const [i, old] of op.results.entries())
      if (needsCarrier(old.type)) this.define(old, received(b, fresh.results[i], old.type));
      else old.replaceUsesWith(fresh.results[i]);
    this.replacedOps.push(op);
    return fresh;
  }

  private convertStore(b: Builder, op: Operation): void {
    const value = op.operand(0);
    if (value.definingOp?.def !== memref.Load)
      op.setOperand(0, passed(this.read(b, value)).cast(arith.TruncI, value.type));
  }

  /** Gives the op that now holds the regions. */
  private convertOp(op: Operation): Operation {
    const isNarrow = touchesNarrowType(op);
    if (isScalarArithmetic(op)) {
      if (isNarrow || isIllegalForm(op)) this.convertArithmetic(Builder.before(op), op);
      else if (hasOverflowFlags(op)) op.def.update(op, { overflowFlags: [] });
      else if (op.attribute("isExact")) op.def.update(op, { isExact: false });
    } else if (
      ["scf", "cf", "func"].includes(op.def.dialect) ||
      op.def === tessera.Reduce ||
      op.def === tessera.Yield
    ) {
      if (isNarrow || (op.def === scf.For && op.operand(0).type === i1))
        return this.convertControlFlow(Builder.before(op), op);
    } else if (isNarrow) {
      if (op.def === memref.Load) this.define(op.result, extended(Builder.after(op), op.result));
      else if (op.def === memref.Store || op.def === tessera.Store) this.convertStore(Builder.before(op), op);
      else cannotCompile(op);
    }
    return op;
  }

  private convertBlock(block: Block, owner: Operation): void {
    const { ops } = block;
    const b = new Builder(block, block.first, owner.location);
    for (const old of block.arguments) {
      const isCounter = owner.def === scf.For && old.index === 0;
      const type = isCounter ? owner.operand(0).type : passedType(old.type);
      if (type === old.type) continue;
      this.define(old, received(b, block.addArgument(type, old.location, old.index), old.type));
      this.replacedArguments.add(old);
    }
    for (const op of ops) this.convertRegions(this.convertOp(op));
  }

  private convertRegions(op: Operation): void {
    for (const region of op.regions) for (const block of region.blocks) this.convertBlock(block, op);
  }

  convert(): void {
    const { fn } = this;
    this.convertRegions(fn);
    for (const op of this.replacedOps.reverse()) op.erase();
    for (const block of new Set([...this.replacedArguments].map((argument) => argument.block)))
      block?.eraseArguments((argument) => this.replacedArguments.has(argument));
    const { body } = fn.regions[0];
    const type = FunctionType.get(typesOf(body.arguments), typesOf(body.terminator.operands));
    fn.setAttribute("function_type", TypeAttr.get(type));
  }
}

/** Leaves `i1`, `i32`, `i64`, `index`, `f32` and `f64`, and `i8` and `i16` on their way to and from memory. */
export function widenNumbers(fn: Operation): void {
  new Widener(fn).convert();
}
