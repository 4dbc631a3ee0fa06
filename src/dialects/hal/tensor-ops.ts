import { reinterpret, verifySameSize } from "../flow/bits.ts";
import { shapeWith, withDims, withShape } from "../flow/sizes.ts";
import {
  anyAttr,
  type Data,
  type Directive,
  defineOp,
  index,
  indexAttr,
  NoSemantics,
  type OpParser,
  type OpPrinter,
  optional,
  optionalAttr,
  rankedTensor,
  ShapedData,
  sameItems,
  stringAttr,
  type TensorType,
  type Type,
  TypeAttr,
  typeKind,
  typesOf,
  UndefinedBehavior,
  unitAttr,
  type Value,
  type Verdict,
  variadic,
} from "../kit.ts";
import type { Ranked } from "../tensor/types.ts";
import { verifyDims } from "../util/tied-results.ts";
import { bufferView, fence, storage } from "./types.ts";

const affinity = optionalAttr(anyAttr);
const ON = "(`on` `(` $affinity^ `)`)?";
const WAIT = "(`wait` `(` $wait_fence^ `)` `=` `` `>`)?";

/** The type that callers see, where it differs from the tensor's own in sign, say. */
const encoding = typeKind(rankedTensor, "ranked tensor type attribute");

/** `type`, or `encoding as type`. */
const Encoded: Directive = {
  parse(p: OpParser): [TypeAttr, Type[]] {
    const outer = p.type();
    return [TypeAttr.get(outer), [p.eat("as") ? p.type() : outer]];
  },
  print(p: OpPrinter, { value }: TypeAttr, [type]: readonly Type[]): void {
    if (value !== type) p.print`${value} as `;
    p.type(type);
  },
};

function verifyEncoded(tensor: Ranked, dims: readonly Value[], outer: TensorType): Verdict {
  return verifyDims([tensor], dims) || verifyDims([{ type: outer }], dims) || verifySameSize(outer, tensor.type);
}

function contentsOf(buffer: Data): ShapedData {
  if (buffer instanceof ShapedData) return buffer;
  throw new NoSemantics("the interpreter needs a tensor for a buffer");
}

export const TensorImport = defineOp("hal.tensor.import", {
  summary: "The tensor that a caller's buffer holds",
  operands: {
    source: storage,
    target_dims: variadic(index),
    wait_fence: optional(fence),
    byte_offset: optional(index),
  },
  attributes: { target_encoding: encoding, name: optionalAttr(stringAttr), consume: unitAttr, affinity },
  results: { target: rankedTensor },
  traits: ["noMemoryEffect"],
  format: `${ON} ${WAIT} (\`consume\` $consume^)? $source (\`offset\` \`(\` $byte_offset^ \`)\`)? ($name^)? \`:\` type($source) \`->\` custom<Encoded>($target_encoding, type($target)) (\`{\` $target_dims^ \`}\`)? attr-dict`,
  directives: { Encoded },
  verify: ({ target, target_dims, target_encoding }) => verifyEncoded(target, target_dims, target_encoding),
  evaluate({ source, target_dims, byte_offset }, { target: { type }, target_encoding }) {
    if (byte_offset) throw new NoSemantics("the interpreter reads a buffer only from its start");
    const outer = withShape(contentsOf(source), target_encoding, target_dims);
    return reinterpret(outer, target_encoding, type, shapeWith(type, target_dims));
  },
});

export const TensorExport = defineOp("hal.tensor.export", {
  summary: "A buffer for the caller, which holds a tensor",
  operands: { source: rankedTensor, source_dims: variadic(index) },
  attributes: { source_encoding: encoding, name: optionalAttr(stringAttr), affinity },
  results: { target: storage },
  traits: ["noMemoryEffect"],
  format: `${ON} $source ($name^)? \`:\` custom<Encoded>($source_encoding, type($source)) (\`{\` $source_dims^ \`}\`)? \`->\` type($target) attr-dict`,
  directives: { Encoded },
  verify: ({ source, source_dims, source_encoding }) => verifyEncoded(source, source_dims, source_encoding),
  evaluate: ({ source, source_dims }, { source: { type }, source_encoding }) =>
    reinterpret(withShape(source, type, source_dims), type, source_encoding, shapeWith(source_encoding, source_dims)),
});

const placed = {
  attributes: { affinity },
  results: { result: rankedTensor },
  sameTypes: [["source", "result"]],
  verify: (op: { source: Ranked; source_dims: readonly Value[] }): Verdict => verifyDims([op.source], op.source_dims),
  evaluate: ({ source }: { source: ShapedData }): ShapedData => source,
} as const;
const SOURCE = `$source \`:\` ${withDims("source")}`;

export const TensorAlias = defineOp("hal.tensor.alias", {
  summary: "A tensor, which IREE also writes to a caller's buffer",
  operands: { source: rankedTensor, source_dims: variadic(index), storage, wait_fence: optional(fence) },
  ...placed,
  format: `${ON} ${WAIT} ${SOURCE} \`to\` $storage \`:\` type($storage) attr-dict`,
});

export const TensorTransients = defineOp("hal.tensor.transients", {
  summary: "A tensor, with a buffer for IREE to use as scratch while computing it",
  operands: { source: rankedTensor, source_dims: variadic(index), storage },
  ...placed,
  format: `${ON} ${SOURCE} \`from\` $storage \`:\` type($storage) attr-dict`,
});

export const TensorBarrier = defineOp("hal.tensor.barrier", {
  summary: "Its tensors, and a fence that is signalled once they are ready",
  operands: { sources: variadic(rankedTensor), signal_fence: fence },
  results: { results: variadic(rankedTensor) },
  inferResults: ({ sources }) => typesOf(sources),
  format:
    "`join` `(` $sources `:` type($sources) `)` `=` `` `>` $signal_fence `:` type($signal_fence) attr-dict-with-keyword",
  verify: ({ sources, results }) =>
    !sameItems(typesOf(sources), typesOf(results)) && "must have the same operand and result types",
  evaluate: ({ sources }) => sources,
});

const VIEW = "`<` $buffer_view `:` type($buffer_view) `>` ``";

export const BufferViewDim = defineOp("hal.buffer_view.dim", {
  summary: "A size of the tensor that a buffer holds",
  operands: { buffer_view: bufferView },
  attributes: { index: indexAttr },
  results: { result: index },
  traits: ["noMemoryEffect"],
  format: `${VIEW} \`[\` $index \`]\` \`:\` type($result) attr-dict-with-keyword`,
  evaluate({ buffer_view }, view) {
    const size = contentsOf(buffer_view).shape[view.index];
    if (size === undefined) throw new UndefinedBehavior(`the buffer has no dimension ${view.index}`);
    return BigInt(size);
  },
});

export const BufferViewRank = defineOp("hal.buffer_view.rank", {
  summary: "The rank of the tensor that a buffer holds",
  operands: { buffer_view: bufferView },
  results: { result: index },
  traits: ["pure"],
  format: `${VIEW} \` \` \`:\` type($result) attr-dict-with-keyword`,
  evaluate: ({ buffer_view }) => BigInt(contentsOf(buffer_view).shape.length),
});
