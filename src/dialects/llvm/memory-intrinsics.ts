import {
  type ArrayAttr,
  arrayOf,
  asScalar,
  bool,
  boolAttr,
  type Data,
  type Directive,
  type DirectiveArgument,
  defaulted,
  defineOp,
  exactly,
  type IntegerType,
  i1,
  i8,
  i32ArrayAttr,
  i32Attr,
  type Machine,
  OpDef,
  type OperandRef,
  optional,
  optionalAttr,
  poison,
  reads,
  type Scalar,
  type ShapedData,
  sameItems,
  signlessInteger,
  stringAttr,
  type Type,
  UndefinedBehavior,
  unitAttr,
  type Value,
  type VectorType,
  type Verdict,
  variadic,
  withElementOf,
  writes,
} from "../kit.ts";
import { signatureAttributes } from "../shared/functions.ts";
import type { NoParts, SlotsOf } from "./arithmetic-ops.ts";
import { layoutOf } from "./layout.ts";
import { Memory } from "./memory.ts";
import { compatible, lanesOf, pointer, vector } from "./types.ts";
import { vectorOfLanes } from "./values.ts";

const byteCount = (length: bigint, { len }: { len: Value<IntegerType> }): number =>
  Number(BigInt.asUintN(len.type.width, length));

const copying = {
  operands: { dst: pointer, src: pointer, len: signlessInteger },
  attributes: { isVolatile: boolAttr, ...signatureAttributes },
};
type CopySlots = SlotsOf<typeof copying.operands, typeof copying.attributes, NoParts>;

const copy = (name: string, summary: string): OpDef<CopySlots> =>
  new OpDef<CopySlots>(`llvm.intr.${name}`, {
    summary,
    ...copying,
    effects: ({ dst, src }) => [reads(src), writes(dst)],
    evaluate: ({ dst, src, len }, op, machine) =>
      Memory.of(machine).copy(dst as bigint, src as bigint, byteCount(len, op)),
  });

export const Memcpy = copy("memcpy", "Copies bytes that do not overlap");
export const Memmove = copy("memmove", "Copies bytes that may overlap");

export const Memset = defineOp("llvm.intr.memset", {
  summary: "Fills memory with a byte",
  operands: { dst: pointer, val: exactly(i8, "8-bit signless integer"), len: signlessInteger },
  attributes: copying.attributes,
  effects: ({ dst }) => [writes(dst)],
  evaluate: ({ dst, val, len }, op, machine) => Memory.of(machine).fill(dst as bigint, val, byteCount(len, op)),
});

const mask = lanesOf(bool);

const verifyMask = ({ type }: Value, data: Value): Verdict =>
  type !== withElementOf(data.type, i1) && `expected a mask with the lanes of '${data.type}', but got '${type}'`;

/** The address of each lane that is accessed. */
type Addressing = (lane: number, activeBefore: number, laneSize: number) => Scalar;

const contiguous =
  (base: Data): Addressing =>
  (lane, _, size): bigint =>
    (base as bigint) + BigInt(lane * size);
const compressed =
  (base: Data): Addressing =>
  (_, activeBefore, size): bigint =>
    (base as bigint) + BigInt(activeBefore * size);
const scattered =
  ({ elements }: ShapedData): Addressing =>
  (lane): Scalar =>
    elements[lane];

function activeAddresses(mask: ShapedData, addressing: Addressing, { element }: VectorType): (bigint | undefined)[] {
  let active = 0;
  return Array.from(mask.elements, (isActive, lane) => {
    const address = isActive === 0n ? undefined : addressing(lane, active++, layoutOf(element).size);
    if (isActive === poison || address === poison) throw new UndefinedBehavior("the mask or an address is poison");
    return address as bigint | undefined;
  });
}

function loadLanes(
  at: Addressing,
  mask: ShapedData,
  rest: ShapedData | undefined,
  type: VectorType,
  machine: Machine,
): Data {
  const memory = Memory.of(machine);
  return vectorOfLanes(
    activeAddresses(mask, at, type).map((address, lane) =>
      address === undefined ? (rest?.elements[lane] ?? poison) : asScalar(memory.load(address, type.element)),
    ),
  );
}

function storeLanes(
  at: Addressing,
  mask: ShapedData,
  value: ShapedData,
  type: VectorType,
  machine: Machine,
): undefined {
  for (const [lane, address] of activeAddresses(mask, at, type).entries())
    if (address !== undefined) Memory.of(machine).store(address, type.element, value.elements[lane]);
}

const PLAIN_CALL = "operands attr-dict `:` functional-type(operands, results)";

export const MaskedLoad = defineOp("llvm.intr.masked.load", {
  summary: "Reads the lanes that a mask selects",
  operands: { data: pointer, mask, pass_thru: optional(vector) },
  attributes: { alignment: i32Attr, nontemporal: unitAttr },
  results: { res: vector },
  format: PLAIN_CALL,
  verify: ({ mask, res }) => verifyMask(mask, res),
  effects: ({ data }) => [reads(data)],
  evaluate: ({ data, mask, pass_thru }, { res }, machine) =>
    loadLanes(contiguous(data), mask, pass_thru, res.type, machine),
});

export const MaskedStore = defineOp("llvm.intr.masked.store", {
  summary: "Writes the lanes that a mask selects",
  operands: { value: vector, data: pointer, mask },
  attributes: { alignment: i32Attr },
  format: "$value `,` $data `,` $mask attr-dict `:` type($value) `,` type($mask) `into` type($data)",
  verify: ({ mask, value }) => verifyMask(mask, value),
  effects: ({ data }) => [writes(data)],
  evaluate: ({ value, data, mask }, op, machine) => storeLanes(contiguous(data), mask, value, op.value.type, machine),
});

export const MaskedGather = defineOp("llvm.intr.masked.gather", {
  summary: "Reads each lane that a mask selects from its own address",
  operands: { ptrs: lanesOf(pointer), mask, pass_thru: optional(vector) },
  attributes: { alignment: i32Attr },
  results: { res: vector },
  format: PLAIN_CALL,
  verify: ({ ptrs, mask, res }) => verifyMask(mask, res) || verifyMask(mask, ptrs),
  effects: () => [reads()],
  evaluate: ({ ptrs, mask, pass_thru }, { res }, machine) =>
    loadLanes(scattered(ptrs), mask, pass_thru, res.type, machine),
});

export const MaskedScatter = defineOp("llvm.intr.masked.scatter", {
  summary: "Writes each lane that a mask selects to its own address",
  operands: { value: vector, ptrs: lanesOf(pointer), mask },
  attributes: { alignment: i32Attr },
  format: "$value `,` $ptrs `,` $mask attr-dict `:` type($value) `,` type($mask) `into` type($ptrs)",
  verify: ({ value, ptrs, mask }) => verifyMask(mask, value) || verifyMask(mask, ptrs),
  effects: () => [writes()],
  evaluate: ({ value, ptrs, mask }, op, machine) => storeLanes(scattered(ptrs), mask, value, op.value.type, machine),
});

export const MaskedExpandLoad = defineOp("llvm.intr.masked.expandload", {
  summary: "Reads consecutive elements into the lanes that a mask selects",
  operands: { ptr: pointer, mask, passthru: vector },
  attributes: signatureAttributes,
  results: { res: vector },
  sameTypes: [["passthru", "res"]],
  verify: ({ mask, res }) => verifyMask(mask, res),
  effects: ({ ptr }) => [reads(ptr)],
  evaluate: ({ ptr, mask, passthru }, { res }, machine) =>
    loadLanes(compressed(ptr), mask, passthru, res.type, machine),
});

export const MaskedCompressStore = defineOp("llvm.intr.masked.compressstore", {
  summary: "Writes the lanes that a mask selects to consecutive elements",
  operands: { value: vector, ptr: pointer, mask },
  attributes: signatureAttributes,
  verify: ({ mask, value }) => verifyMask(mask, value),
  effects: ({ ptr }) => [writes(ptr)],
  evaluate: ({ value, ptr, mask }, op, machine) => storeLanes(compressed(ptr), mask, value, op.value.type, machine),
});

export const Prefetch = defineOp("llvm.intr.prefetch", {
  summary: "Hints that memory will soon be used",
  operands: { addr: pointer },
  attributes: { rw: i32Attr, hint: i32Attr, cache: i32Attr },
  evaluate: () => undefined,
});

export const StackSave = defineOp("llvm.intr.stacksave", {
  summary: "Marks the top of the stack",
  results: { res: pointer },
  format: "attr-dict `:` type($res)",
  evaluate: (_, __, machine) => Memory.of(machine).allocate(0, "stack"),
});

export const StackRestore = defineOp("llvm.intr.stackrestore", {
  summary: "Frees what was put on the stack since a mark",
  operands: { ptr: pointer },
  format: "$ptr attr-dict `:` type($ptr)",
  evaluate: ({ ptr }, _, machine) => Memory.of(machine).restoreStack(ptr as bigint),
});

/** `["tag"(%a, %b : type, type)]`, or nothing. Lowering writes at most one bundle. */
const Bundle: Directive = {
  parse(p): DirectiveArgument<OperandRef>[] {
    if (!p.eat("[")) return [[], [], undefined, i32ArrayAttr.write([])];
    const tag = p.string();
    p.expect("(");
    const operands = p.operands();
    const types = p.optionalColonTypes();
    p.expect(")");
    p.expect("]");
    return [operands, types, tags.write([tag]), i32ArrayAttr.write([operands.length])];
  },
  print(p, operands, types, tag): void {
    const [name] = (tag as ArrayAttr).items;
    p.print`[${name}(${operands as readonly Value[]} : ${types as readonly Type[]})]`;
  },
};

const tags = arrayOf(stringAttr, "array attribute");

export const Assume = defineOp("llvm.intr.assume", {
  summary: "Promises that a condition holds, and what a bundle such as `align` says",
  operands: { cond: bool, op_bundle_operands: variadic(compatible) },
  attributes: { op_bundle_tags: optionalAttr(tags), op_bundle_sizes: defaulted(i32ArrayAttr, []) },
  format:
    "$cond (custom<Bundle>($op_bundle_operands, type($op_bundle_operands), $op_bundle_tags, $op_bundle_sizes)^)? `:` type($cond) attr-dict",
  directives: { Bundle },
  verify: ({ op_bundle_tags = [], op_bundle_sizes, op_bundle_operands: { length } }) =>
    (op_bundle_tags.length !== op_bundle_sizes.length || !sameItems(op_bundle_sizes, length > 0 ? [length] : [])) &&
    "expects one bundle of all its operands, or none",
  evaluate({ cond }) {
    if (!cond) throw new UndefinedBehavior("assumes what is false");
    return undefined;
  },
});

export const Trap = defineOp("llvm.intr.trap", {
  summary: "Stops the program",
  format: "attr-dict",
  evaluate() {
    throw new UndefinedBehavior("stops the program");
  },
});
