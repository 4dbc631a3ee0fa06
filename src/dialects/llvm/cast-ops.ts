import { NON_NEGATIVE } from "../../syntax/llvm-24.ts";
import * as arith from "../arith/ops.ts";
import {
  type AttributeSlots,
  DictionaryAttr,
  elementOf,
  IntegerAttr,
  type IntegerType,
  isNumberType,
  type OpBehavior,
  OpDef,
  type Operation,
  refine,
  type Type,
  type TypeConstraint,
  UnitAttr,
  unitAttr,
  type Value,
  VectorType,
  type Verdict,
} from "../kit.ts";
import { type NoParts, type SlotsOf, scalarConstant } from "./arithmetic-ops.ts";
import { OVERFLOW, overflowFlags } from "./attributes.ts";
import { reinterpret } from "./encoding.ts";
import { like } from "./twins.ts";
import { compatible, floats, integers, isAggregate, PointerType, pointers } from "./types.ts";

export type CastSlots<A extends AttributeSlots = NoParts> = SlotsOf<
  { arg: TypeConstraint },
  A,
  { res: TypeConstraint }
>;
type CastView = { readonly arg: Value; readonly res: Value };

interface Cast<A extends AttributeSlots> extends OpBehavior<CastSlots<A>> {
  readonly from: TypeConstraint;
  readonly to: TypeConstraint;
  readonly attributes?: A;
  readonly flagsBefore?: string;
  readonly flagsAfter?: string;
}

const laneCount = (type: Type): number => (type instanceof VectorType ? type.elementCount : 1);

function verifyLanes({ arg, res }: CastView): Verdict {
  if (arg.type instanceof VectorType !== res.type instanceof VectorType)
    return "requires that the input and the output are both vectors, or both scalars";
  return laneCount(arg.type) !== laneCount(res.type) && "input and output vectors are of incompatible shape";
}

const verifyWidths =
  (relation: "larger" | "smaller") =>
  (op: CastView): Verdict => {
    const growth = arith.widthOf(op.res) - arith.widthOf(op.arg);
    const holds = relation === "larger" ? growth > 0 : growth < 0;
    return verifyLanes(op) || (!holds && `requires an output type of ${relation} width than the input type`);
  };

function cast<A extends AttributeSlots = NoParts>(name: string, spec: Cast<A>): OpDef<CastSlots<A>> {
  const { from, to, flagsBefore = "", flagsAfter = "", ...rest } = spec;
  return new OpDef<CastSlots<A>>(`llvm.${name}`, {
    operands: { arg: from },
    results: { res: to },
    traits: ["pure"],
    format: `${flagsBefore} $arg ${flagsAfter} attr-dict \`:\` type($arg) \`to\` type($res)`,
    verify: verifyLanes,
    foldsByEvaluation: false,
    ...rest,
  });
}

const onIntegers = { from: integers, to: integers };
const onFloats = { from: floats, to: floats };
const nonNegative = { attributes: { nonNeg: unitAttr }, flagsBefore: "(`nneg` $nonNeg^)?" };
const promiseOfSign = ({ nonNeg }: { op: Operation; nonNeg: boolean }): object =>
  nonNeg ? { discardable: DictionaryAttr.get([[NON_NEGATIVE, UnitAttr.instance]]) } : {};

export const SExt = cast("sext", {
  summary: "Widens an integer with its sign",
  ...onIntegers,
  verify: verifyWidths("larger"),
  ...like(arith.ExtSI),
});

export const ZExt = cast("zext", {
  summary: "Widens an integer with zeros",
  ...onIntegers,
  ...nonNegative,
  verify: verifyWidths("larger"),
  fold({ arg, res }) {
    const value = scalarConstant(arg);
    return value !== undefined && IntegerAttr.get(res.type as IntegerType, BigInt.asUintN(arith.widthOf(arg), value));
  },
  ...like(arith.ExtUI, promiseOfSign),
});

export const Trunc = cast("trunc", {
  summary: "Narrows an integer",
  ...onIntegers,
  attributes: { overflowFlags },
  flagsAfter: OVERFLOW,
  verify: verifyWidths("smaller"),
  ...like(arith.TruncI, (view: { op: Operation; overflowFlags: unknown }) => ({ overflowFlags: view.overflowFlags })),
});

export const FPExt = cast("fpext", {
  summary: "Widens a float",
  ...onFloats,
  verify: verifyWidths("larger"),
  ...like(arith.ExtF),
});
export const FPTrunc = cast("fptrunc", {
  summary: "Narrows a float",
  ...onFloats,
  verify: verifyWidths("smaller"),
  ...like(arith.TruncF),
});

const toFloats = { from: integers, to: floats };
const toIntegers = { from: floats, to: integers };

export const SIToFP = cast("sitofp", { summary: arith.SIToFP.spec.summary, ...toFloats, ...like(arith.SIToFP) });
export const UIToFP = cast("uitofp", {
  summary: arith.UIToFP.spec.summary,
  ...toFloats,
  ...nonNegative,
  ...like(arith.UIToFP, promiseOfSign),
});
export const FPToSI = cast("fptosi", { summary: arith.FPToSI.spec.summary, ...toIntegers, ...like(arith.FPToSI) });
export const FPToUI = cast("fptoui", { summary: arith.FPToUI.spec.summary, ...toIntegers, ...like(arith.FPToUI) });

const POINTER_WIDTH = 64;
const bitsOf = (type: Type): number => {
  const element = elementOf(type);
  return laneCount(type) * (isNumberType(element) ? element.width : POINTER_WIDTH);
};
const zeroExtended = ({ arg }: CastView): ((value: bigint) => bigint) => {
  const width = bitsOf(elementOf(arg.type));
  return (value) => BigInt.asUintN(width, value);
};

export const PtrToInt = cast("ptrtoint", {
  summary: "A pointer's address",
  from: pointers,
  to: integers,
  evaluateElement: zeroExtended,
});

export const IntToPtr = cast("inttoptr", {
  summary: "A pointer to an address",
  from: integers,
  to: pointers,
  evaluateElement(op) {
    const extend = zeroExtended(op);
    return (value: bigint) => BigInt.asIntN(POINTER_WIDTH, extend(value));
  },
});

/** cast(x) = x, and cast(cast(x)) = x, where the types allow. */
function undoneCast({ op, arg, res }: CastView & { readonly op: Operation }): Value | false {
  const source = arg.type === res.type ? arg : arg.definingOp?.def === op.def && arg.definingOp.operand(0);
  return source && source.type === res.type && source;
}

export const AddrSpaceCast = cast("addrspacecast", {
  summary: "The same pointer in another address space",
  from: pointers,
  to: pointers,
  fold: undoneCast,
  evaluateElement: () => (address: bigint) => address,
});

const firstClass = refine(compatible, "LLVM-compatible non-aggregate type", (type) => !isAggregate(type));

export const Bitcast = cast("bitcast", {
  summary: "Reads the bits of a value as another type of the same size",
  from: firstClass,
  to: firstClass,
  verify({ arg, res }) {
    const from = elementOf(arg.type);
    const to = elementOf(res.type);
    if (from instanceof PointerType !== to instanceof PointerType) return "can only cast pointers from and to pointers";
    if (from instanceof PointerType && from !== to)
      return "cannot cast pointers of different address spaces, use 'llvm.addrspacecast' instead";
    return bitsOf(arg.type) !== bitsOf(res.type) && "requires an input and an output of the same size";
  },
  fold: undoneCast,
  evaluate: ({ arg }, op) => reinterpret(arg, op.arg.type, op.res.type),
});
