// The ops of the llvm dialect that are one instruction each, but for branches.
import { IntegerType, type Operation, type Type, type Value } from "../../../../dialects/kit.ts";
import * as llvm from "../../../../dialects/llvm/ops.ts";
import { type Operand, quoted, spellSymbol, spellType } from "../writer/spelling.ts";
import {
  binary,
  cast,
  compare,
  extractLane,
  type IrWriter,
  insertLane,
  int32,
  select,
  shuffle,
  unary,
} from "../writer/writer.ts";
import { functionAttributes, parameterAttributes, spellConvention, words } from "./attributes.ts";
import { INTRINSIC_PREFIX, writeIntrinsic } from "./intrinsics.ts";
import { refuseUnlowered } from "./refusal.ts";

type Get = (value: Value) => Operand;
type Writer = (w: IrWriter, op: Operation, args: readonly Operand[], get: Get) => Operand;

/** The flags that any op may have. */
interface Flags {
  readonly overflowFlags?: readonly string[];
  readonly noWrapFlags?: readonly string[];
  readonly fastmathFlags?: readonly string[];
  readonly isExact?: boolean;
  readonly isDisjoint?: boolean;
  readonly nonNeg?: boolean;
  readonly weak?: boolean;
  readonly volatile_?: boolean;
}

/** In the order in which LLVM writes them. */
const FAST_MATH = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"];

function flagsOf(op: Operation): string {
  const flags = op.def.view(op) as Flags;
  const fastMath = FAST_MATH.filter((flag) => flags.fastmathFlags?.includes(flag));
  return words(
    ...(flags.overflowFlags?.toReversed() ?? []),
    ...(flags.noWrapFlags ?? []),
    ...(fastMath.length === FAST_MATH.length ? ["fast"] : fastMath),
    flags.isExact && "exact",
    flags.isDisjoint && "disjoint",
    flags.nonNeg && "nneg",
    flags.weak && "weak",
    flags.volatile_ && "volatile",
  );
}

/** With its flags. */
export const opcodeOf = (op: Operation): string => words(op.name.slice("llvm.".length), flagsOf(op));

/** Fastmath flags are allowed only where the result is made of floats. */
const flagsIfFloats = (op: Operation): string =>
  op.results.some((result) => result.is(llvm.floats)) ? flagsOf(op) : "";

export function gepArguments(op: Operation, get: Get): string {
  const { elem_type, base, rawConstantIndices, dynamicIndices } = llvm.GEP.view(op);
  const indices = llvm
    .mixedIndices(rawConstantIndices, dynamicIndices)
    .map((index) => (typeof index === "number" ? int32(index) : get(index)));
  return [spellType(elem_type), get(base), ...indices].join(", ");
}

/** What LLVM assumes of a module that names no machine, where no integer needs more than four bytes. */
function defaultAlignment(type: Type): number {
  if (type instanceof IntegerType) return Math.min(llvm.layoutOf(type).alignment, 4);
  if (type instanceof llvm.ArrayType) return defaultAlignment(type.element);
  if (!(type instanceof llvm.StructType)) return llvm.layoutOf(type).alignment;
  return type.options.isPacked ? 1 : Math.max(1, ...type.members.map(defaultAlignment));
}

interface Access {
  readonly syncscope?: string;
  readonly ordering?: string;
  readonly alignment?: number;
}

const isAtomic = ({ ordering }: Access): boolean => ordering !== "not_atomic";
const scopeOf = ({ syncscope }: Access): string | undefined => syncscope && `syncscope(${quoted(syncscope)})`;

/** `operands`, and then how the access of a value of `type` is ordered and aligned. */
function accessing(operands: string, access: Access, alignment: number, orderings = access.ordering): string {
  const ordered = isAtomic(access) ? words(operands, scopeOf(access), orderings) : operands;
  return `${ordered}, align ${access.alignment || alignment}`;
}

const writeLoad: Writer = (w, op, [address]) => {
  const load = llvm.Load.view(op);
  const { type } = load.res;
  const operands = `${spellType(type)}, ${address}`;
  return w.value(
    type,
    words("load", isAtomic(load) && "atomic", flagsOf(op), accessing(operands, load, defaultAlignment(type))),
  );
};

const writeStore: Writer = (w, op, args) => {
  const store = llvm.Store.view(op);
  const rest = accessing(args.join(", "), store, defaultAlignment(store.value.type));
  return w.value(llvm.voidType, words("store", isAtomic(store) && "atomic", flagsOf(op), rest));
};

const writeAtomic: Writer = (w, op, args) => {
  const view = llvm.AtomicRMW.view(op);
  const rest = accessing(args.join(", "), view, llvm.layoutOf(view.res.type).size);
  return w.value(view.res.type, words(opcodeOf(op), view.bin_op.replace(/^_/, ""), rest));
};

const writeExchange: Writer = (w, op, args) => {
  const view = llvm.CmpXchg.view(op);
  const orderings = words(view.success_ordering, view.failure_ordering);
  return w.value(
    view.res.type,
    words(opcodeOf(op), accessing(args.join(", "), view, llvm.layoutOf(view.val.type).size, orderings)),
  );
};

const writeFence: Writer = (w, op) => {
  const fence = llvm.Fence.view(op);
  return w.value(llvm.voidType, words("fence", scopeOf(fence), fence.ordering));
};

const writeAlloca: Writer = (w, op, [count]) => {
  const { elem_type, alignment, res } = llvm.Alloca.view(op);
  const parts = [spellType(elem_type), count, `align ${alignment || llvm.layoutOf(elem_type).alignment}`];
  const space = res.type.addressSpace === 0 ? [] : [`addrspace(${res.type.addressSpace})`];
  return w.value(res.type, `alloca ${[...parts, ...space].join(", ")}`);
};

const writeCall: Writer = (w, op, operands) => {
  const { callee, var_callee_type, TailCallKind, CConv, arg_attrs, res_attrs, result } = llvm.Call.view(op);
  const target = callee === undefined ? operands[0].name : spellSymbol(callee);
  const args = operands
    .slice(callee === undefined ? 1 : 0)
    .map(({ type, name }, i) => words(spellType(type), parameterAttributes(arg_attrs?.[i], op), name));
  const type = result?.type ?? llvm.voidType;
  const head = words(TailCallKind !== "none" && TailCallKind, "call", flagsIfFloats(op), spellConvention(CConv));
  const called = words(parameterAttributes(res_attrs?.[0], op), spellType(var_callee_type ?? type), target);
  return w.value(type, words(head, `${called}(${args.join(", ")})`, functionAttributes(op)));
};

const writeMember: Writer = (w, op, args) => {
  const { position } = (op.def === llvm.InsertValue ? llvm.InsertValue : llvm.ExtractValue).view(op);
  return position.length === 0
    ? args[args.length - 1]
    : w.value(op.result.type, `${opcodeOf(op)} ${[...args, ...position].join(", ")}`);
};

const writeUnary: Writer = (w, op, [source]) => unary(w, opcodeOf(op), source);
const writeBinary: Writer = (w, op, [a, b]) => binary(w, opcodeOf(op), a, b);
const writeCast: Writer = (w, op, [source]) => cast(w, opcodeOf(op), source, op.result.type);

const writeComparison: Writer = (w, op, [a, b]) => {
  const { predicate } = (op.def === llvm.ICmp ? llvm.ICmp : llvm.FCmp).view(op);
  return compare(w, `${opcodeOf(op)} ${predicate.replace("_", "")}`, a, b);
};

const each = (names: string, writer: Writer): Record<string, Writer> =>
  Object.fromEntries(names.split(" ").map((name) => [name, writer]));

const WRITERS: Readonly<Record<string, Writer | undefined>> = {
  ...each("add sub mul udiv sdiv urem srem and or xor shl lshr ashr fadd fsub fmul fdiv frem", writeBinary),
  ...each(
    "sext zext trunc fpext fptrunc sitofp uitofp fptosi fptoui ptrtoint inttoptr bitcast addrspacecast",
    writeCast,
  ),
  ...each("fneg freeze", writeUnary),
  ...each("icmp fcmp", writeComparison),
  ...each("insertvalue extractvalue", writeMember),
  select: (w, op, [condition, a, b]) => select(w, condition, a, b, words("select", flagsIfFloats(op))),
  extractelement: (w, _, [source, lane]) => extractLane(w, source, lane),
  insertelement: (w, _, [whole, element, lane]) => insertLane(w, whole, element, lane),
  shufflevector: (w, op, [a, b]) => shuffle(w, a, llvm.ShuffleVector.view(op).mask, b),
  getelementptr: (w, op, _, get) => w.value(op.result.type, `${opcodeOf(op)} ${gepArguments(op, get)}`),
  alloca: writeAlloca,
  load: writeLoad,
  store: writeStore,
  atomicrmw: writeAtomic,
  cmpxchg: writeExchange,
  fence: writeFence,
  call: writeCall,
};

/** Gives its result, which is of the type `void` if it has none. */
export function writeInstruction(w: IrWriter, op: Operation, get: Get): Operand {
  if (op.def.dialect !== "llvm" || !op.def.isRegistered) refuseUnlowered(op);
  const args = op.operands.map(get);
  if (op.name.startsWith(INTRINSIC_PREFIX)) return writeIntrinsic(w, op, args, words("call", flagsOf(op)));
  return (WRITERS[op.name.slice("llvm.".length)] ?? refuseUnlowered(op))(w, op, args, get);
}
