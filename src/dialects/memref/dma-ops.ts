import {
  anyType,
  defineOp,
  type Indices,
  IntegerAttr,
  index,
  indexType,
  MemRefData,
  MemRefType,
  type OperandRef,
  poison,
  rankedMemRef,
  type Type,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";

/** The element that a transfer starts at. */
export interface DmaEndpoint {
  readonly buffer: MemRefData;
  readonly indices: Indices;
}

/** Copies `count` elements. With a `stride`, the side in the lower memory space is accessed in runs that far apart. */
export function transferElements(
  source: DmaEndpoint,
  target: DmaEndpoint,
  count: number,
  stride?: { readonly distance: number; readonly run: number; readonly onSource: boolean },
): undefined {
  const runsFrom = ({ buffer, indices }: DmaEndpoint, isStrided: boolean): ((i: number) => [MemRefData, number[]]) => {
    const start = buffer.strides.reduce((sum, step, dim) => sum + step * Number(indices[dim]), buffer.offset);
    const { distance, run } = stride && isStrided ? stride : { distance: 1, run: 1 };
    const runs = new MemRefData(buffer.storage, start, [count, run], [distance, 1]);
    return (i) => [runs, [Math.floor(i / run), i % run]];
  };
  const [from, to] = [runsFrom(source, stride?.onSource === true), runsFrom(target, stride?.onSource === false)];
  for (let i = 0; i < count; i++) {
    const [[read, readAt], [written, writtenAt]] = [from(i), to(i)];
    written.store(writtenAt, read.load(readAt));
  }
}

const rankOf = (value: Value | undefined): number => (value?.is(rankedMemRef) ? value.type.rank : 0);

/** Where each part of `dma_start` begins: a memref is followed by its indices. */
function dmaPositions(operands: readonly Value[]): { target: number; count: number; tag: number; stride: number } {
  const target = 1 + rankOf(operands[0]);
  const count = target + 1 + rankOf(operands[target]);
  return { target, count, tag: count + 1, stride: count + 2 + rankOf(operands[count + 1]) };
}

function verifyDmaStart(operands: readonly Value[]): Verdict {
  const { target, count, tag, stride } = dmaPositions(operands);
  const areIndices = (start: number, end?: number): boolean =>
    operands.slice(start, end).every((each) => each.is(index));
  const verifyAccess = (role: string, start: number, end: number, least: number): Verdict => {
    if (!operands[start].is(rankedMemRef)) return `expected ${role} to be of memref type`;
    if (operands.length < least) return `expected at least ${least} operands`;
    return !areIndices(start + 1, end) && `expected ${role} indices to be of index type`;
  };
  return (
    (operands.length < 4 && "expected at least 4 operands") ||
    verifyAccess("source", 0, target, target + 3) ||
    verifyAccess("destination", target, count, count + 2) ||
    (!areIndices(count, tag) && "expected num elements to be of index type") ||
    verifyAccess("tag", tag, stride, stride) ||
    (operands.length !== stride && operands.length !== stride + 2 && "incorrect number of operands") ||
    (!areIndices(stride) && "expected stride and num elements per stride to be of type index")
  );
}

export function memorySpaceNumber(type: Type): bigint {
  return type instanceof MemRefType && type.memorySpace instanceof IntegerAttr ? type.memorySpace.value : 0n;
}

export const DmaStart = defineOp("memref.dma_start", {
  summary: "Starts a transfer between two buffers",
  operands: { operands: variadic(anyType) },
  parse(p) {
    const access = (): OperandRef[] => [p.operand(), ...p.operands("[")];
    const afterComma = <T>(part: () => T): T => {
      p.expect(",");
      return part();
    };
    const [source, target, count, tag] = [
      access(),
      afterComma(access),
      afterComma(() => p.operand()),
      afterComma(access),
    ];
    const stride = p.eat(",") ? p.operands() : [];
    if (stride.length !== 0 && stride.length !== 2) p.failOp("expected two stride related operands", p.opStart);
    const [discardable, types] = [p.attrDict(), p.colonTypes()];
    if (types.length !== 3) p.failOp("fewer/more types expected", p.opStart);
    const resolved = (refs: readonly OperandRef[], first: Type = indexType): Value[] =>
      refs.map((ref, i) => p.resolve(ref, i === 0 ? first : indexType));
    const parts = [
      resolved(source, types[0]),
      resolved(target, types[1]),
      resolved([count]),
      resolved(tag, types[2]),
      resolved(stride),
    ];
    return { operands: parts.flat(), discardable };
  },
  print(p, { op, operands }) {
    const { target, count, tag, stride } = dmaPositions(operands);
    const access = (start: number, end: number): void =>
      p.print` ${operands[start]}[${operands.slice(start + 1, end)}]`;
    access(0, target);
    p.write(",");
    access(target, count);
    p.print`, ${operands[count]},`;
    access(tag, stride);
    if (operands.length > stride) p.print`, ${operands.slice(stride)}`;
    p.attrDict(op);
    p.print` : ${[0, target, tag].map((at) => operands[at].type)}`;
  },
  verify: ({ operands }) => verifyDmaStart(operands),
  evaluate({ operands: data }, { operands }) {
    if (data.includes(poison)) throw new UndefinedBehavior("an operand is poison");
    const { target, count, stride } = dmaPositions(operands);
    const endpoint = (start: number, end: number): DmaEndpoint => ({
      buffer: data[start] as MemRefData,
      indices: data.slice(start + 1, end).map(Number),
    });
    const [distance, run] = data.slice(stride).map(Number);
    const onSource = memorySpaceNumber(operands[0].type) <= memorySpaceNumber(operands[target].type);
    const strided = data.length > stride ? { distance, run, onSource } : undefined;
    return transferElements(endpoint(0, target), endpoint(target, count), Number(data[count]), strided);
  },
});

export const DmaWait = defineOp("memref.dma_wait", {
  summary: "Waits for the transfer that has a tag",
  operands: { tagMemRef: rankedMemRef, tagIndices: variadic(index), numElements: index },
  format: "$tagMemRef `[` $tagIndices `]` `,` $numElements attr-dict `:` type($tagMemRef)",
  verify: ({ tagMemRef: { type }, tagIndices }) =>
    tagIndices.length !== type.rank &&
    `expected tagIndices to have the same number of elements as the tagMemRef rank, expected ${type.rank}, but got ${tagIndices.length}`,
  evaluate: () => undefined,
});
