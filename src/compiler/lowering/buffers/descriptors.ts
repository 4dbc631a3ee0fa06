import * as arith from "../../../dialects/arith/ops.ts";
import {
  type Builder,
  DYNAMIC,
  index,
  indexType,
  MemRefType,
  type OpDef,
  type Operation,
  type Rule,
  range,
  rankedMemRef,
  ruleForAny,
  type Slots,
  StringAttr,
  type Type,
  UnrankedMemRefType,
  type Value,
  type View,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import type { Mixed } from "../../../dialects/shared/mixed.ts";
import * as tensor from "../../../dialects/tensor/ops.ts";
import * as util from "../../../dialects/util/ops.ts";
import { type Retyping, viewedAs } from "../../retyping/retype.ts";
import { add, compare, ensure, type Index, indexValues, mul, productOf, some } from "../../single-ops.ts";
import { cannotCompile } from "../../unsupported.ts";
import type { Buffer } from "./buffers.ts";

/** A buffer of any rank and layout. Element `i` lies at `offset + i · strides` in `memory`, which has `capacity` elements. */
export interface Descriptor {
  readonly memory: Buffer;
  readonly capacity: Mixed;
  readonly offset: Mixed;
  readonly sizes: readonly Mixed[];
  readonly strides: readonly Mixed[];
}

/** The memory space that tells the buffers which these rules make from those that they replace. */
const FLAT = StringAttr.get("tessera.flat");

export const flatType = (element: Type, size = DYNAMIC): MemRefType => MemRefType.get([size], element, undefined, FLAT);
export const isStrided = ({ type }: Pick<Value, "type">): boolean =>
  type instanceof MemRefType && type.memorySpace !== FLAT;
const partTypes = ({ element, rank }: MemRefType): Type[] => [
  flatType(element),
  ...range(2 + 2 * rank).map(() => indexType),
];

export const onlyPassesBuffers = ({ def }: Operation): boolean =>
  ["func", "scf"].includes(def.dialect) || def === util.OptimizationBarrier;

/** A buffer becomes the parts of its descriptor. */
export const flatBuffers: Retyping = {
  name: "flatten-buffers",
  convert(type): Type[] {
    if (!(type instanceof MemRefType)) return [type];
    const parts = isStrided({ type }) ? partTypes(type) : [type];
    return parts.map((part) => (part instanceof MemRefType ? MemRefType.get(part.shape, part.element) : part));
  },
  rebuild(_, op): undefined {
    const buffer = [...op.operands, ...op.results].find(isStrided);
    if (buffer && !onlyPassesBuffers(op)) cannotCompile(op);
  },
};

export function describe(b: Builder, buffer: Value): Descriptor {
  const { type } = buffer.as(rankedMemRef);
  const [memory, ...parts] = viewedAs(b, [buffer], partTypes(type));
  const layout = memref.stridesAndOffset(type);
  const stated = [DYNAMIC, layout?.offset, ...type.shape, ...(layout?.strides ?? [])];
  const [capacity, offset, ...rest] = parts.map(
    (part, i): Mixed => (stated[i] === DYNAMIC ? undefined : stated[i]) ?? part.as(index),
  );
  return {
    memory: memory.as(rankedMemRef),
    capacity,
    offset,
    sizes: rest.slice(0, type.rank),
    strides: rest.slice(type.rank),
  };
}

export function assemble(b: Builder, { memory, capacity, offset, sizes, strides }: Descriptor, type: Type): Buffer {
  return viewedAs(b, [memory, ...indexValues(b, [capacity, offset, ...sizes, ...strides])], [type])[0].as(rankedMemRef);
}

export function denseStrides(b: Builder, sizes: readonly Mixed[], innermost: Mixed = 1): Mixed[] {
  return sizes.map((_, dim) => productOf(b, [innermost, ...sizes.slice(dim + 1)]));
}

export function checkSizes(b: Builder, sizes: readonly Mixed[]): void {
  // Fusion checks the sizes of every new tensor, and stores none that is not read.
  tensor.empty(b, sizes, indexType);
}

export const isEmpty = (b: Builder, sizes: readonly Mixed[]): Value =>
  some(b, ...sizes.map((size) => compare(b, "eq", size, 0)));

export function linearized(
  b: Builder,
  { offset, strides }: Pick<Descriptor, "offset" | "strides">,
  at: readonly Mixed[],
): Index {
  return arith.indexValue(
    b,
    at.reduce((sum, i, dim) => add(b, sum, mul(b, i, strides[dim])), offset),
  );
}

/** The checked place of an element. */
export function placeOf(b: Builder, buffer: Value, at: readonly Index[]): { memref: Buffer; indices: Index[] } {
  const descriptor = describe(b, buffer);
  for (const [dim, size] of descriptor.sizes.entries())
    ensure(b, compare(b, "ult", at[dim], size), `an index is out of range along dimension ${dim}`);
  const position = linearized(b, descriptor, at);
  ensure(b, compare(b, "ult", position, descriptor.capacity), "an element lies outside its allocation");
  return { memref: descriptor.memory, indices: [position] };
}

/** A rule for an op whose one result is a buffer, from the descriptor that it has. */
export function describing<S extends Slots>(
  name: string,
  roots: OpDef<S> | readonly OpDef<S>[],
  build: (b: Builder, view: View<S>) => Descriptor,
): Rule {
  return ruleForAny(name, [roots].flat(), {
    match: ({ result, operands }) =>
      isStrided(result) && !operands.some(({ type }) => type instanceof UnrankedMemRefType),
    build: (_, b, op) => assemble(b, build(b, op.def.view(op) as View<S>), op.result.type),
  });
}
