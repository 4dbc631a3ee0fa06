// IREE writes a tensor's dynamic sizes after its type, and names the operand whose storage a result takes over.
import {
  arrayOf,
  indexAttr,
  indexType,
  type OperandRef,
  type OpParser,
  type OpPrinter,
  optionalAttr,
  TensorType,
  type Type,
  type Value,
  type Verdict,
} from "../kit.ts";

/** For each result, the position of the argument that it is tied to, or -1. */
export const tiedOperands = optionalAttr(arrayOf(indexAttr, "64-bit integer array attribute"));
export type Ties = readonly number[] | undefined;

export const dynamicCountOf = (type: Type): number => (type instanceof TensorType ? type.dynamicCount : 0);

/** For each of `values`, its own run of `dims`. */
export function dimsOfEach<T>(values: readonly { readonly type: Type }[], dims: readonly T[]): T[][] {
  let end = 0;
  return values.map(({ type }) => {
    const start = end;
    end += dynamicCountOf(type);
    return dims.slice(start, end);
  });
}

export function verifyDims(values: readonly { readonly type: Type }[], { length }: readonly Value[]): Verdict {
  const expected = values.reduce((count, { type }) => count + dynamicCountOf(type), 0);
  return length !== expected && `has ${length} dynamic sizes, but its types need ${expected}`;
}

export function verifyTies(ties: Ties, argumentCount: number, resultCount: number): Verdict {
  const fits = !ties?.length || (ties.length === resultCount && ties.every((at) => at >= -1 && at < argumentCount));
  return !fits && "needs the position of an argument, or -1, as the tied operand of each result";
}

/** `{%a, %b}`, if `type` has dynamic sizes. */
export function parseDims(p: OpParser, type: Type): Value[] {
  return dynamicCountOf(type) > 0 ? p.resolveAll(p.operands("{"), indexType) : [];
}

export function printDims(p: OpPrinter, dims: readonly Value[]): void {
  if (dims.length > 0) p.print`{${dims}}`;
}

export interface TiedType {
  readonly type: Type;
  readonly tie: number;
}

/** `type`, `%argument` or `%argument as type`. */
export function parseTiedType(p: OpParser, args: readonly { ref: OperandRef; type: Type }[]): TiedType {
  const named = p.optionalOperand();
  if (!named) return { type: p.type(), tie: -1 };
  const tie = args.findIndex(({ ref }) => ref.word === named.word && ref.number === named.number);
  if (tie < 0) p.failOp("tied operand not found for result reference", named.offset);
  return { type: p.eat("as") ? p.type() : args[tie].type, tie };
}

export function printTiedType(p: OpPrinter, type: Type, tied: Value | undefined): void {
  if (tied) p.print`${tied}${tied.type === type ? "" : " as "}`;
  if (tied?.type !== type) p.type(type);
}

/** The parts of a call or a dispatch that its type gives. */
export interface Signature {
  readonly args: readonly Value[];
  readonly argument_dims: readonly Value[];
  readonly result_dims: readonly Value[];
  readonly tied_operands: Ties;
}

/** `(types) -> results`, for the operands `refs`. `dims` reads what follows each type. */
export function parseSignature(
  p: OpParser,
  refs: readonly OperandRef[],
  dims: typeof parseDims,
): Signature & { readonly results: Type[] } {
  const withDims = <T extends { readonly type: Type }>(item: T): T & { dims: Value[] } => ({
    ...item,
    dims: dims(p, item.type),
  });
  const inputs = p.list("(", () => withDims({ type: p.type() }));
  const args = p.resolveAll(
    refs,
    inputs.map(({ type }) => type),
  );
  const named = args.map(({ type }, i) => ({ ref: refs[i], type }));
  const result = (): TiedType & { dims: Value[] } => withDims(parseTiedType(p, named));
  p.expect("->");
  const results = p.at("(") ? p.list("(", result) : [result()];
  return {
    args,
    argument_dims: inputs.flatMap((each) => each.dims),
    result_dims: results.flatMap((each) => each.dims),
    results: results.map(({ type }) => type),
    tied_operands: results.length > 0 ? results.map(({ tie }) => tie) : undefined,
  };
}

export function printSignature(p: OpPrinter, signature: Signature, results: readonly Value[]): void {
  const { args, tied_operands } = signature;
  const argumentDims = dimsOfEach(args, signature.argument_dims);
  const resultDims = dimsOfEach(results, signature.result_dims);
  p.write("(");
  p.separated(args, ({ type }, i) => {
    p.type(type);
    printDims(p, argumentDims[i]);
  });
  p.write(results.length === 1 ? ") -> " : ") -> (");
  p.separated(results, ({ type }, i) => {
    printTiedType(p, type, args[tied_operands?.[i] ?? -1]);
    printDims(p, resultDims[i]);
  });
  if (results.length !== 1) p.write(")");
}
