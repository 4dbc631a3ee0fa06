import {
  type Attribute,
  allocates,
  anyType,
  type Directive,
  type DirectiveArgument,
  defaulted,
  defineOp,
  type Effect,
  elementOf,
  i32ArrayAttr,
  i64Attr,
  type OperandRef,
  optionalAttr,
  reads,
  refine,
  signlessInteger,
  stringAttr,
  type Type,
  type TypeOf,
  typeKind,
  UndefinedBehavior,
  unitAttr,
  type Value,
  VectorType,
  type Verdict,
  variadic,
  withElementOf,
  writes,
} from "../kit.ts";
import { scalarConstant } from "./arithmetic-ops.ts";
import { hint, noWrapFlags, ordering } from "./attributes.ts";
import { layoutOf, offsetOfMember } from "./layout.ts";
import { Memory } from "./memory.ts";
import { ArrayType, compatible, FuncType, integers, pointer, pointers, StructType, voidType } from "./types.ts";

export const sized = refine(
  compatible,
  "LLVM type with size",
  (type) => type !== voidType && !(type instanceof FuncType),
);
const elem_type = typeKind(sized, "any type attribute");
const alignment = optionalAttr(i64Attr);

export const Alloca = defineOp("llvm.alloca", {
  summary: "Memory on the stack, until the function returns",
  operands: { arraySize: signlessInteger },
  attributes: { alignment, elem_type },
  results: { res: pointer },
  parse(p) {
    const size = p.operand();
    p.expect("x");
    const elem_type = p.type();
    const discardable = p.attrDict();
    p.expect(":");
    const { inputs, results } = p.functionType();
    if (inputs.length !== 1 || results.length !== 1)
      p.failOp("expected trailing function type with one argument and one result");
    return { arraySize: p.resolve(size, inputs[0]), elem_type, res: results[0], discardable };
  },
  print(p, { op, arraySize, elem_type, alignment, res }) {
    p.print` ${arraySize} x ${elem_type}`;
    p.attrDict(op, alignment ? ["elem_type"] : ["elem_type", "alignment"]);
    p.print` : (${arraySize.type}) -> ${res.type}`;
  },
  effects: ({ res }) => [allocates(res)],
  evaluate({ arraySize }, op, machine) {
    const count = Number(BigInt.asUintN(op.arraySize.type.width, arraySize));
    return Memory.of(machine).allocate(count * layoutOf(op.elem_type).size, "stack");
  },
});

/** In `rawConstantIndices`, stands for the next operand. */
const DYNAMIC_INDEX = -(2 ** 31);

export type GepIndex = Value | number;

interface GepIndices {
  readonly dynamicIndices: readonly Value[];
  readonly rawConstantIndices: readonly number[];
}

/** What building a `getelementptr` takes. */
export function gepIndices(
  indices: readonly GepIndex[],
): GepIndices & { dynamicIndices: Value<TypeOf<typeof integers>>[] } {
  return {
    dynamicIndices: indices.filter((index) => typeof index !== "number").map((index) => index.as(integers)),
    rawConstantIndices: indices.map((index) => (typeof index === "number" ? index : DYNAMIC_INDEX)),
  };
}

export function mixedIndices<T>(constants: readonly number[], dynamic: readonly T[]): (T | number)[] {
  let next = 0;
  return constants.map((index) => (index === DYNAMIC_INDEX ? dynamic[next++] : index));
}

const Indices: Directive = {
  parse(p): DirectiveArgument<OperandRef>[] {
    const dynamic: OperandRef[] = [];
    const parseIndex = (): number => {
      const index = p.optionalInteger();
      if (index === undefined) dynamic.push(p.operand());
      else if (Math.abs(index) >= -DYNAMIC_INDEX) p.failOp("integer value too large");
      return index ?? DYNAMIC_INDEX;
    };
    return [dynamic, i32ArrayAttr.write(p.at("]") ? [] : p.separated(parseIndex))];
  },
  print(p, dynamic, constants): void {
    const indices = mixedIndices(i32ArrayAttr.read(constants as Attribute), dynamic as readonly Value[]);
    p.separated(indices, (index) => p.print`${index}`);
  },
};

/** For each index, the type that it counts, or the struct whose member it names. Or else why it cannot. */
export function stepsOf(
  pointee: Type,
  constants: readonly number[],
): ({ counts: Type } | { bytes: number })[] | string {
  const steps = [];
  let type = pointee;
  for (const [i, index] of constants.entries()) {
    if (i > 0 && type instanceof StructType) {
      if (index === DYNAMIC_INDEX) return `expected index ${i} indexing a struct to be constant`;
      if (!type.members[index]) return `index ${i} indexing a struct is out of bounds`;
      steps.push({ bytes: offsetOfMember(type, index) });
      type = type.members[index];
      continue;
    }
    if (i > 0 && !(type instanceof ArrayType || type instanceof VectorType))
      return `type '${type}' cannot be indexed (index #${i})`;
    if (i > 0) type = (type as ArrayType | VectorType).element;
    steps.push({ counts: type });
  }
  return steps;
}

export const GEP = defineOp("llvm.getelementptr", {
  summary: "The address of an element or a member",
  operands: { base: pointers, dynamicIndices: variadic(integers) },
  attributes: { rawConstantIndices: i32ArrayAttr, elem_type, noWrapFlags },
  results: { res: pointers },
  traits: ["pure"],
  format:
    "($noWrapFlags^)? $base `[` custom<Indices>($dynamicIndices, $rawConstantIndices) `]` attr-dict" +
    "`:` functional-type(operands, results) `,` $elem_type",
  directives: { Indices },
  verify({ op, base, dynamicIndices, rawConstantIndices, elem_type, res }) {
    if (rawConstantIndices.filter((index) => index === DYNAMIC_INDEX).length !== dynamicIndices.length)
      return "expected as many dynamic indices as specified in 'rawConstantIndices'";
    const lanes = op.operands.filter(({ type }) => type instanceof VectorType);
    const pointee = elementOf(base.type);
    if (lanes.length > 0 ? lanes.some(({ type }) => withElementOf(type, pointee) !== res.type) : res.type !== base.type)
      return "expected a result with the address space of the base and the lanes of the operands";
    const steps = stepsOf(elem_type, rawConstantIndices);
    return typeof steps === "string" && steps;
  },
  fold({ base, dynamicIndices, rawConstantIndices, res }) {
    const [index, ...others] = mixedIndices(rawConstantIndices, dynamicIndices);
    const isZero = typeof index === "object" ? scalarConstant(index) === 0n : index === 0;
    return isZero && others.length === 0 && base.type === res.type && base;
  },
  foldsByEvaluation: false,
  evaluateElement({ elem_type, rawConstantIndices }) {
    const steps = stepsOf(elem_type, rawConstantIndices);
    if (typeof steps === "string") throw new UndefinedBehavior(steps);
    let fixed = 0n;
    const scales: bigint[] = [];
    for (const [i, step] of steps.entries()) {
      if ("bytes" in step) fixed += BigInt(step.bytes);
      else if (rawConstantIndices[i] === DYNAMIC_INDEX) scales.push(BigInt(layoutOf(step.counts).size));
      else fixed += BigInt(rawConstantIndices[i]) * BigInt(layoutOf(step.counts).size);
    }
    return (base: bigint, ...indices: bigint[]) =>
      BigInt.asIntN(
        64,
        indices.reduce((address, index, i) => address + index * scales[i], base + fixed),
      );
  },
});

export const accessAttributes = {
  alignment,
  volatile_: unitAttr,
  syncscope: optionalAttr(stringAttr),
  access_groups: hint,
  alias_scopes: hint,
  noalias_scopes: hint,
  tbaa: hint,
};
const plainAccess = { ...accessAttributes, nontemporal: unitAttr, ordering: defaulted(ordering, "not_atomic") };

export const VOLATILE = "(`volatile` $volatile_^)?";
export const SCOPE = "(`syncscope` `(` $syncscope^ `)`)?";
const ATOMIC = `(\`atomic\` ${SCOPE} $ordering^)?`;

/** What another thread or a device could notice stays in order with every other access. */
const orderingEffects = (op: { volatile_: boolean; ordering: string }): Effect[] =>
  op.volatile_ || op.ordering !== "not_atomic" ? [reads(), writes()] : [];

const verifyAtomic = (op: { ordering: string; alignment: number | undefined }): Verdict =>
  op.ordering !== "not_atomic" && op.alignment === undefined && "expected alignment for atomic access";

export const Load = defineOp("llvm.load", {
  summary: "Reads memory",
  operands: { addr: pointer },
  attributes: { ...plainAccess, invariant: unitAttr },
  results: { res: sized },
  format: `${VOLATILE} $addr ${ATOMIC} (\`invariant\` $invariant^)? attr-dict \`:\` type($addr) \`->\` type($res)`,
  verify: verifyAtomic,
  effects: (op) => [reads(op.addr), ...orderingEffects(op)],
  evaluate: ({ addr }, { res }, machine) => Memory.of(machine).load(addr as bigint, res.type),
});

export const Store = defineOp("llvm.store", {
  summary: "Writes memory",
  operands: { value: anyType, addr: pointer },
  attributes: plainAccess,
  format: `${VOLATILE} $value \`,\` $addr ${ATOMIC} attr-dict \`:\` type($value) \`,\` type($addr)`,
  verify: (op) =>
    sized.test(op.value.type) ? verifyAtomic(op) : `operand #0 must be ${sized.summary}, but got '${op.value.type}'`,
  effects: (op) => [writes(op.addr), ...orderingEffects(op)],
  evaluate: ({ value, addr }, op, machine) => Memory.of(machine).store(addr as bigint, op.value.type, value),
});
