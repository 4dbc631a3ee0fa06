import {
  ArrayAttr,
  type Attribute,
  type Block,
  ComplexType,
  DenseElementsAttr,
  DenseResourceAttr,
  FloatAttr,
  FloatType,
  IntegerAttr,
  isNumberType,
  type Operation,
  required,
  StringAttr,
  SymbolRefAttr,
  type Type,
  type Value,
  VectorType,
} from "../../../../dialects/kit.ts";
import * as llvm from "../../../../dialects/llvm/ops.ts";
import { braced, Operand, quoted, spellNumber, spellSymbol, spellType } from "../writer/spelling.ts";
import { gepArguments, opcodeOf } from "./instructions.ts";
import { cannotTranslate } from "./refusal.ts";

const ZERO = "zeroinitializer";
const isZero = ({ name }: Operand): boolean => [ZERO, "null", "false", "0", "0.000000e+00"].includes(name);

function spellZero(type: Type): string {
  if (type instanceof llvm.PointerType) return "null";
  if (!isNumberType(type)) return ZERO;
  return spellNumber(type instanceof FloatType ? FloatAttr.get(type, 0) : IntegerAttr.get(type, 0n));
}

/** A vector, an array or a struct of these members. */
function composite(type: Type, members: readonly Operand[]): Operand {
  if (members.every(isZero)) return new Operand(type, ZERO);
  if (type instanceof llvm.StructType) return new Operand(type, braced(type, members));
  if (!(type instanceof VectorType)) return new Operand(type, `[${members.join(", ")}]`);
  const isSplat = members.every(({ name }) => name === members[0].name);
  return new Operand(type, isSplat ? `splat (${members[0]})` : `<${members.join(", ")}>`);
}

const memberTypes = (type: VectorType | llvm.AggregateType): readonly Type[] =>
  type instanceof llvm.StructType
    ? type.members
    : new Array(type instanceof VectorType ? type.elementCount : type.length).fill(type.element);

/** More than this is spelled only if it is all zeros. */
const MAX_SPELLED_BYTES = 2 ** 26;

function denseConstant(dense: DenseElementsAttr, whole: Type, op: Operation): Operand {
  const partCount = dense.type.element instanceof ComplexType ? 2 : 1;
  const isAllZero = dense.bytes.every((byte) => byte === 0);
  if (isAllZero) return new Operand(whole, ZERO);
  if (llvm.layoutOf(whole).size > MAX_SPELLED_BYTES)
    cannotTranslate(op, `a constant of more than ${MAX_SPELLED_BYTES} bytes would be too long as text`);
  let next = 0;
  const build = (type: Type): Operand => {
    if (type instanceof VectorType || llvm.isAggregate(type)) return composite(type, memberTypes(type).map(build));
    return new Operand(type, spellNumber(dense.part(dense.isSplat ? next++ % partCount : next++), type));
  };
  return build(whole);
}

/** `value`, which `op` holds, as a constant of `type`. */
export function constantOf(value: Attribute, type: Type, op: Operation): Operand {
  if (value instanceof IntegerAttr || value instanceof FloatAttr) return new Operand(type, spellNumber(value, type));
  if (value instanceof SymbolRefAttr) return new Operand(type, spellSymbol(value.path[0]));
  if (value instanceof StringAttr) return new Operand(type, `c${quoted(value.value)}`);
  if (value === llvm.zeroAttr) return new Operand(type, spellZero(type));
  if (value === llvm.undefAttr) return new Operand(type, "undef");
  if (value === llvm.poisonAttr) return new Operand(type, "poison");
  if (value instanceof ArrayAttr && llvm.isAggregate(type))
    return composite(
      type,
      value.items.map((item, i) => constantOf(item, llvm.memberType(type, i), op)),
    );
  const dense = value instanceof DenseResourceAttr ? value.toDense() : value;
  if (!(dense instanceof DenseElementsAttr)) cannotTranslate(op, "the file does not hold its elements");
  return denseConstant(dense, type, op);
}

/** A constant whose members may have been set one by one. */
interface Built {
  readonly whole: Operand;
  readonly members?: readonly Built[];
}

function withMember(
  { whole, members }: Built,
  [index, ...rest]: readonly number[],
  member: Built,
  op: Operation,
): Built {
  if (index === undefined) return member;
  const type = whole.type as llvm.AggregateType;
  if (!members && ![ZERO, "undef", "poison"].includes(whole.name))
    cannotTranslate(op, "an initializer can only insert into zero, undef or poison");
  const blank = (part: Type): Built => ({
    whole: new Operand(part, whole.name === ZERO ? spellZero(part) : whole.name),
  });
  const before = members ?? memberTypes(type).map(blank);
  return { whole, members: before.with(index, withMember(before[index], rest, member, op)) };
}

const spellBuilt = ({ whole, members }: Built): Operand =>
  members ? composite(whole.type, members.map(spellBuilt)) : whole;

const CONSTANT_CASTS: readonly unknown[] = [llvm.PtrToInt, llvm.IntToPtr, llvm.Bitcast, llvm.AddrSpaceCast];

/** What a global's region computes, as a constant expression. */
export function initialValueOf(block: Block): Operand {
  const built = new Map<Value, Built>();
  const builtOf = (value: Value): Built => required(built.get(value), "constant");
  const get = (value: Value): Operand => spellBuilt(builtOf(value));
  const build = (op: Operation): Built => {
    const value = op.ask("constantValue");
    const insertion = llvm.InsertValue.match(op);
    const expression = (text: string): Built => ({ whole: new Operand(op.result.type, `${opcodeOf(op)} (${text})`) });
    if (value) return { whole: constantOf(value, op.result.type, op) };
    if (insertion) return withMember(builtOf(insertion.container), insertion.position, builtOf(insertion.value), op);
    if (op.def === llvm.GEP) return expression(gepArguments(op, get));
    if (CONSTANT_CASTS.includes(op.def)) return expression(`${get(op.operand(0))} to ${spellType(op.result.type)}`);
    return cannotTranslate(op, "LLVM has no such constant expression");
  };
  for (const op of block.ops.slice(0, -1)) built.set(op.results[0], build(op));
  return get(block.terminator.operand(0));
}
