import {
  anyAttr,
  anyType,
  asScalar,
  type DerivedType,
  type Directive,
  defineOp,
  elementOf,
  type IndexType,
  index,
  OpDef,
  type OpParser,
  type OpPrinter,
  poison,
  rankedTensor,
  ShapedData,
  StringAttr,
  stringAttr,
  type Type,
  type Value,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { checkedSlice, readSlice, type Slice, writeSlice } from "../shared/slices.ts";
import type { Ranked } from "../tensor/types.ts";
import { dimsOfEach, parseDims, printDims, verifyDims } from "../util/tied-results.ts";
import { reinterpret, verifySameSize } from "./bits.ts";
import { shapeWith, withDims, withShape } from "./sizes.ts";

const dims = variadic(index);
const ATTRIBUTES = "attr-dict-with-keyword";

function verifyIndices({ type }: Ranked, ...lists: (readonly Value<IndexType>[])[]): Verdict {
  return lists.some(({ length }) => length !== type.rank) && `needs an index for each dimension of '${type}'`;
}

function verifyAlike(a: Ranked, b: Ranked): Verdict {
  const isAlike = a.type.rank === b.type.rank && a.type.element === b.type.element;
  return !isAlike && `needs tensors of one rank and element type, but has '${a.type}' and '${b.type}'`;
}

const elementOfTensor = <const Name>(from: Name): DerivedType<Name> => ({
  from,
  summary: "value type matches the element type of the tensor",
  derive: elementOf,
});

export const [TensorEmpty, TensorAlloca] = ["empty", "alloca"].map((mnemonic) =>
  defineOp(`flow.tensor.${mnemonic}`, {
    summary: "A tensor whose elements are not defined",
    operands: { result_dims: dims },
    results: { result: rankedTensor },
    traits: mnemonic === "empty" ? ["noMemoryEffect"] : [],
    format: `\`:\` ${withDims("result")} ${ATTRIBUTES}`,
    verify: ({ result, result_dims }) => verifyDims([result], result_dims),
    evaluate: ({ result_dims }, { result }) => ShapedData.filled(shapeWith(result.type, result_dims), poison),
  }),
);

export const TensorSplat = defineOp("flow.tensor.splat", {
  summary: "A tensor with one value everywhere",
  operands: { value: anyType, result_dims: dims },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  derivedTypes: { value: elementOfTensor("result") },
  format: `$value \`:\` ${withDims("result")} ${ATTRIBUTES}`,
  verify: ({ result, result_dims }) => verifyDims([result], result_dims),
  evaluate: ({ value, result_dims }, { result }) =>
    ShapedData.filled(shapeWith(result.type, result_dims), asScalar(value)),
});

const unchanged = {
  operands: { operand: rankedTensor, operand_dims: dims },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  sameTypes: [["operand", "result"]],
  verify: (op: { operand: Ranked; operand_dims: readonly Value[] }): Verdict =>
    verifyDims([op.operand], op.operand_dims),
  evaluate: (args: { operand: ShapedData; operand_dims: readonly bigint[] }, op: { operand: Ranked }): ShapedData =>
    withShape(args.operand, op.operand.type, args.operand_dims),
} as const;
const OPERAND = `$operand \`:\` ${withDims("operand")}`;

export const TensorClone = defineOp("flow.tensor.clone", {
  summary: "A copy of a tensor",
  ...unchanged,
  format: `${OPERAND} ${ATTRIBUTES}`,
});

export const TensorBarrier = defineOp("flow.tensor.barrier", {
  summary: "A tensor, which must be on a given device",
  ...unchanged,
  attributes: { target: anyAttr },
  format: `${OPERAND} \`on\` $target ${ATTRIBUTES}`,
});

export const TensorTransfer = defineOp("flow.tensor.transfer", {
  summary: "A tensor, moved to a given device",
  ...unchanged,
  attributes: { target: anyAttr },
  format: `${OPERAND} \`to\` $target ${ATTRIBUTES}`,
});

const conversionSlots = {
  operands: { source: rankedTensor, source_dims: dims, result_dims: dims },
  results: { result: rankedTensor },
};
export type ConversionSlots = typeof conversionSlots & {
  attributes: Record<never, never>;
  regions: Record<never, never>;
  successors: Record<never, never>;
};

/** An op that gives the bits of a tensor under another type. */
export function conversion(name: string, summary: string, keepsElements: boolean): OpDef<ConversionSlots> {
  return new OpDef<ConversionSlots>(name, {
    summary,
    ...conversionSlots,
    traits: ["noMemoryEffect"],
    format: `$source \`:\` ${withDims("source")} \`->\` ${withDims("result")} ${ATTRIBUTES}`,
    verify: ({ source, source_dims, result, result_dims }) =>
      verifyDims([source], source_dims) ||
      verifyDims([result], result_dims) ||
      (keepsElements && source.type.element !== result.type.element && "cannot change the element type") ||
      verifySameSize(source.type, result.type),
    evaluate: (args, { source, result }) =>
      reinterpret(
        withShape(args.source, source.type, args.source_dims),
        source.type,
        result.type,
        shapeWith(result.type, args.result_dims),
      ),
  });
}

export const TensorReshape = conversion("flow.tensor.reshape", "The same elements in another shape", true);
export const TensorBitcast = conversion(
  "flow.tensor.bitcast",
  "The same bits as another shape and element type",
  false,
);
export const TensorEncode = conversion("flow.tensor.encode", "The same tensor under another encoding", true);

export const TensorLoad = defineOp("flow.tensor.load", {
  summary: "An element of a tensor",
  operands: { source: rankedTensor, source_dims: dims, indices: variadic(index) },
  results: { result: anyType },
  traits: ["noMemoryEffect"],
  derivedTypes: { result: elementOfTensor("source") },
  format: `$source (\`[\` $indices^ \`]\`)? \`:\` ${withDims("source")} ${ATTRIBUTES}`,
  verify: ({ source, source_dims, indices }) => verifyDims([source], source_dims) || verifyIndices(source, indices),
  evaluate: ({ source, indices }) => source.at(indices),
});

/** The slice of `shape` that has these sizes and skips nothing. */
const block = (
  starts: readonly bigint[],
  sizes: readonly (number | bigint)[],
  shape: readonly number[],
): Slice<number> =>
  checkedSlice({ offsets: starts.map(Number), sizes: sizes.map(Number), strides: sizes.map(() => 1) }, shape);

export const TensorStore = defineOp("flow.tensor.store", {
  summary: "A tensor with one element replaced",
  operands: { value: anyType, target: rankedTensor, target_dims: dims, indices: variadic(index) },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  sameTypes: [["target", "result"]],
  derivedTypes: { value: elementOfTensor("target") },
  format: `$value \`,\` $target (\`[\` $indices^ \`]\`)? \`:\` ${withDims("target")} ${ATTRIBUTES}`,
  verify: ({ target, target_dims, indices }) => verifyDims([target], target_dims) || verifyIndices(target, indices),
  evaluate: ({ value, target, indices }) =>
    new ShapedData(target.shape, Array.from(target.elements).with(target.positionOf(indices), asScalar(value))),
});

export const TensorSlice = defineOp("flow.tensor.slice", {
  summary: "A block of a tensor",
  operands: { source: rankedTensor, source_dims: dims, start_indices: dims, lengths: dims, result_dims: dims },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  format: `$source \`[\` $start_indices \`for\` $lengths \`]\` \`:\` ${withDims("source")} \`->\` ${withDims("result")} ${ATTRIBUTES}`,
  verify: ({ source, source_dims, start_indices, lengths, result, result_dims }) =>
    verifyDims([source], source_dims) ||
    verifyDims([result], result_dims) ||
    verifyIndices(source, start_indices, lengths) ||
    verifyAlike(source, result),
  evaluate: ({ source, start_indices, lengths }) => readSlice(source, block(start_indices, lengths, source.shape)),
});

/** `%target as type`, or the type alone. */
const TiedTarget: Directive = {
  parse(p: OpParser): Type[][] {
    if (p.optionalOperand()) p.expect("as");
    return [[p.type()]];
  },
  print(p: OpPrinter, [target]: readonly Value[]): void {
    p.print`${target} as ${target.type}`;
  },
};

export const TensorUpdate = defineOp("flow.tensor.update", {
  summary: "A tensor with another written over a block of it",
  operands: { target: rankedTensor, target_dims: dims, start_indices: dims, update: rankedTensor, update_dims: dims },
  results: { result: rankedTensor },
  traits: ["noMemoryEffect"],
  sameTypes: [["target", "result"]],
  format: `$update \`,\` $target \`[\` $start_indices \`]\` \`:\` ${withDims("update")} \`->\` custom<TiedTarget>(ref($target), type($target)) (\`{\` $target_dims^ \`}\`)? ${ATTRIBUTES}`,
  directives: { TiedTarget },
  verify: ({ target, target_dims, start_indices, update, update_dims }) =>
    verifyDims([target], target_dims) ||
    verifyDims([update], update_dims) ||
    verifyIndices(target, start_indices) ||
    verifyAlike(update, target),
  evaluate: ({ target, start_indices, update }) =>
    writeSlice(update, target, block(start_indices, update.shape, target.shape)),
});

export const TensorTrace = defineOp("flow.tensor.trace", {
  summary: "Marks tensors for IREE's runtime to log, and does nothing here",
  operands: { values: variadic(rankedTensor), value_dims: dims },
  attributes: { key: stringAttr },
  effects: () => [writes()],
  parse(p) {
    const key = p.string();
    p.expect("=");
    const items = p.list("[", () => {
      const value = p.resolve(p.operand(), p.colonType());
      return { value, sizes: parseDims(p, value.type) };
    });
    const values = items.map(({ value }) => value);
    return { key, values, value_dims: items.flatMap(({ sizes }) => sizes), discardable: p.attrDictWithKeyword() };
  },
  print(p, { op, key, values, value_dims }) {
    const sizes = dimsOfEach(values, value_dims);
    p.print` ${StringAttr.get(key)} = [`;
    p.separated(values, (value, i) => {
      p.print`${value} : ${value.type}`;
      printDims(p, sizes[i]);
    });
    p.write("]");
    p.attrDict(op, ["key"], true);
  },
  verify: ({ values, value_dims }) => verifyDims(values, value_dims),
  evaluate: () => undefined,
});
