import {
  anyOf,
  anyType,
  type Data,
  defineOp,
  type Effect,
  forEachIndex,
  MemRefData,
  MemRefType,
  type OpDef,
  type Operation,
  type RankedType,
  type Region,
  rankedMemRef,
  rankedTensor,
  reads,
  type ShapedData,
  type Slots,
  sameItems,
  type Type,
  typesOf,
  UndefinedBehavior,
  type Value,
  type ValueGroup,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";

type YieldSlots = {
  [Part in keyof Slots]: Part extends "operands" ? { operands: ValueGroup<Type, "variadic"> } : Record<never, never>;
};

export function yieldOp(dialect: string): OpDef<YieldSlots> {
  return defineOp(`${dialect}.yield`, {
    summary: `Ends the region of a \`${dialect}\` op`,
    operands: { operands: variadic(anyType) },
    traits: ["pure", "returnLike", "terminator"],
    format: "attr-dict ($operands^ `:` type($operands))?",
  });
}

export const shaped = anyOf([rankedTensor, rankedMemRef]);

export interface InsAndOuts {
  readonly op: Operation;
  readonly inputs: readonly Value<RankedType>[];
  readonly outputs: readonly Value<RankedType>[];
}

const isBuffer = ({ type }: Value): boolean => type instanceof MemRefType;

/** What the ops of `tm_tensor` and `iree_linalg_ext` share: each gives a result for an output that is a tensor, and writes one that is a buffer. */
export const insAndOuts = {
  operands: { inputs: variadic(shaped), outputs: variadic(shaped) },
  results: { results: variadic(rankedTensor) },
  traits: ["recursiveEffects"],
  effects: ({ op, outputs }: { readonly op: Operation; readonly outputs: readonly Value[] }): Effect[] => [
    ...op.operands.filter(isBuffer).map(reads),
    ...outputs.filter(isBuffer).map(writes),
  ],
  destinations: ({ outputs }: InsAndOuts): readonly Value[] => outputs,
} as const;

export const INS_AND_OUTS = "(`ins` `(` $inputs^ `:` type($inputs) `)`)? `outs` `(` $outputs `:` type($outputs) `)`";
export const RESULTS = "(`->` type($results)^)?";

/** Checks the counts of operands, and that the results match the outputs. */
export function verifyInsAndOuts(
  { op, inputs, outputs }: InsAndOuts,
  inputCounts: readonly number[],
  outputCount: number,
): Verdict {
  if (!inputCounts.includes(inputs.length)) return `expected ${inputCounts.join(" or ")} input operands`;
  if (outputs.length !== outputCount) return `expected ${outputCount} output operands`;
  const operands = op.operands.filter(({ type }) => shaped.test(type));
  if (operands.every(isBuffer)) return op.resultCount > 0 && "expected no results when it works on buffers";
  if (operands.some(isBuffer)) return "expected only tensors or only buffers";
  return !sameItems(typesOf(op.results), typesOf(outputs)) && "expected results of the same types as its outputs";
}

export function verifyBody({ body, parentOp }: Region, args: readonly Type[], ...yielded: Type[]): Verdict {
  if (!sameItems(typesOf(body.arguments), args))
    return `expected its region to have arguments of types ${args.map((type) => `'${type}'`).join(", ")}`;
  const operands = body.last?.name === `${parentOp?.def.dialect}.yield` ? body.terminator.operands : [];
  const wanted = yielded.length === 1 ? "one value of type" : "values of types";
  return !sameItems(typesOf(operands), yielded) && `expected its region to yield ${wanted} '${yielded.join("', '")}'`;
}

export function checkShape(actual: readonly number[], expected: readonly number[]): void {
  if (!sameItems(actual, expected))
    throw new UndefinedBehavior(`needs an operand of shape [${expected.join(", ")}], but has [${actual.join(", ")}]`);
}

export interface InsAndOutsData {
  readonly inputs: readonly (ShapedData | MemRefData)[];
  readonly outputs: readonly (ShapedData | MemRefData)[];
}

/** Runs `update`, which writes to buffers, on operands of either kind, and gives the results. */
export function updateOutputs(
  { inputs, outputs }: InsAndOutsData,
  update: (inputs: readonly ShapedData[], outputs: readonly MemRefData[]) => void,
): Data[] {
  const buffers = outputs.map((output) => (output instanceof MemRefData ? output : MemRefData.holding(output)));
  update(
    inputs.map((input) => (input instanceof MemRefData ? input.snapshot() : input)),
    buffers,
  );
  return buffers.filter((buffer, i) => buffer !== outputs[i]).map((buffer) => buffer.snapshot());
}

/** Visits each line along `dimension`. `at` gives the indices of a place on it, and `rest` those of the other dimensions. */
export function forEachLine(
  shape: readonly number[],
  dimension: number,
  visit: (at: (position: number) => number[], rest: readonly number[]) => void,
): void {
  forEachIndex(shape.toSpliced(dimension, 1), (rest) =>
    visit((position) => rest.toSpliced(dimension, 0, position), rest),
  );
}
