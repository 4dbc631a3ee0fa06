import * as arith from "../arith/ops.ts";
import {
  type AnyOpDef,
  anyOf,
  defineOp,
  elementEvaluatorIn,
  elementOf,
  FloatType,
  i1,
  mapElements,
  NoSemantics,
  optionalAttr,
  poison,
  reads,
  signlessInteger,
  stringAttr,
  UndefinedBehavior,
  unitAttr,
  Value,
  writes,
} from "../kit.ts";
import { instantiateOn } from "../shared/instantiate.ts";
import { atomicKind, ordering } from "./attributes.ts";
import { Memory } from "./memory.ts";
import { accessAttributes, SCOPE, sized, VOLATILE } from "./memory-ops.ts";
import { pointer, structType } from "./types.ts";
import { aggregateOf } from "./values.ts";

const COMBINERS: Partial<Record<string, AnyOpDef>> = {
  add: arith.AddI,
  sub: arith.SubI,
  _and: arith.AndI,
  _or: arith.OrI,
  _xor: arith.XOrI,
  max: arith.MaxSI,
  min: arith.MinSI,
  umax: arith.MaxUI,
  umin: arith.MinUI,
  fadd: arith.AddF,
  fsub: arith.SubF,
  fmax: arith.MaxNumF,
  fmin: arith.MinNumF,
  fmaximum: arith.MaximumF,
  fminimum: arith.MinimumF,
};

export const AtomicRMW = defineOp("llvm.atomicrmw", {
  summary: "Combines a value with memory in one step, and gives what was there",
  operands: { ptr: pointer, val: sized },
  attributes: { bin_op: atomicKind, ordering, ...accessAttributes },
  results: { res: sized },
  sameTypes: [["val", "res"]],
  format: `${VOLATILE} $bin_op $ptr \`,\` $val ${SCOPE} $ordering attr-dict \`:\` type($ptr) \`,\` type($val)`,
  verify({ bin_op, val }) {
    const wantsFloat = bin_op.startsWith("f");
    if (bin_op === "xchg" || wantsFloat === elementOf(val.type) instanceof FloatType) return undefined;
    return `expected LLVM IR ${wantsFloat ? "floating point" : "integer"} type`;
  },
  effects: () => [reads(), writes()],
  evaluate({ ptr, val }, { op, bin_op, res }, machine) {
    const memory = Memory.of(machine);
    const old = memory.load(ptr as bigint, res.type);
    const def = COMBINERS[bin_op];
    if (!def && bin_op !== "xchg") throw new NoSemantics(`the interpreter lacks the atomic operation '${bin_op}'`);
    const stand = new Value(res.type, undefined, 0);
    const combine = def && elementEvaluatorIn(machine, instantiateOn(def, [stand, stand], res.type, {}, op));
    memory.store(ptr as bigint, res.type, combine ? mapElements([old, val], 1, combine)[0] : val);
    return old;
  },
});

export const CmpXchg = defineOp("llvm.cmpxchg", {
  summary: "Writes memory if it holds a given value, and gives what was there and whether it did",
  operands: { ptr: pointer, cmp: anyOf([signlessInteger, pointer]), val: anyOf([signlessInteger, pointer]) },
  attributes: { success_ordering: ordering, failure_ordering: ordering, weak: unitAttr, ...accessAttributes },
  results: { res: sized },
  sameTypes: [["cmp", "val"]],
  derivedTypes: {
    res: { from: "val", summary: "the result is the value and a flag", derive: (type) => structType([type, i1]) },
  },
  format:
    `(\`weak\` $weak^)? ${VOLATILE} $ptr \`,\` $cmp \`,\` $val ${SCOPE} $success_ordering $failure_ordering` +
    " attr-dict `:` type($ptr) `,` type($val)",
  effects: () => [reads(), writes()],
  evaluate({ ptr, cmp, val }, op, machine) {
    const memory = Memory.of(machine);
    const old = memory.load(ptr as bigint, op.val.type);
    if (old === poison) throw new UndefinedBehavior("compares with poison");
    if (old === cmp) memory.store(ptr as bigint, op.val.type, val);
    return aggregateOf([old, old === cmp ? -1n : 0n]);
  },
});

export const Fence = defineOp("llvm.fence", {
  summary: "Orders memory accesses between threads",
  attributes: { ordering, syncscope: optionalAttr(stringAttr) },
  format: `${SCOPE} $ordering attr-dict`,
  evaluate: () => undefined,
});
