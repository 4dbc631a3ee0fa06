import {
  type AffineMap,
  affineMapAttr,
  anyType,
  anyVector,
  type DictionaryAttr,
  defineOp,
  index,
  type MemRefType,
  type OperandRef,
  type Operation,
  type OpParser,
  type OpPrinter,
  rankedMemRef,
  reads,
  refine,
  type Value,
  type VectorType,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { prefetchHints } from "../memref/access-ops.ts";
import { loadLanes, storeLanes } from "../vector/memory-ops.ts";
import { evaluateMap, type Index } from "./applied-map.ts";
import { parseInlineMap, spellInlineMap } from "./syntax.ts";
import { areValidDims, verifyDimsAndSymbols } from "./validity.ts";

/** The parts that every op which addresses one place in a memref has. */
export interface Access {
  readonly op: Operation;
  readonly memref: Value<MemRefType>;
  readonly indices: readonly Index[];
  readonly map: AffineMap;
}

const addressed = { memref: rankedMemRef, indices: variadic(index) };
const mapped = { map: affineMapAttr };
const lanes = refine(anyVector, anyVector.summary, ({ rank }) => rank > 0);

/** `%memref[subscripts] MIDDLE {attributes} : type` */
function parseAccess<Middle>(
  p: OpParser,
  parseMiddle?: () => Middle,
): Omit<Access, "op"> & { discardable: DictionaryAttr; middle?: Middle } {
  const ref = p.operand();
  const { map, operands: indices } = parseInlineMap(p, "[");
  const middle = parseMiddle?.();
  const discardable = p.attrDict();
  p.expect(":");
  const memref = p.resolve(ref, p.typeOfKind(rankedMemRef)).as(rankedMemRef);
  return { memref, indices, map, discardable, middle };
}

function printAccess(
  p: OpPrinter,
  { op, memref, map, indices }: Access,
  printAttributes = (): void => p.attrDict(op, ["map"]),
): void {
  p.print` ${memref}[${spellInlineMap(p, { map, operands: indices })}]`;
  printAttributes();
  p.print` : ${memref.type}`;
}

function parseStoredValue(p: OpParser): OperandRef {
  const ref = p.operand();
  p.expect(",");
  return ref;
}

function parseVectorType(p: OpParser): VectorType {
  p.expect(",");
  return p.typeOfKind(anyVector);
}

function verifySubscripts({ memref, map, indices }: Access): Verdict {
  if (map.results.length !== memref.type.rank) return "affine map num results must equal memref rank";
  return map.inputCount !== indices.length && "expects as many subscripts as affine map inputs";
}

function verifyVectorAccess(access: Access, vector: VectorType): Verdict {
  return (
    verifySubscripts(access) ||
    (access.memref.type.element !== vector.element && "requires memref and vector types of the same elemental type")
  );
}

const verifyScope = ({ op, indices, map }: Access): Verdict => verifyDimsAndSymbols(op, indices, map.dimCount);

export const Load = defineOp("affine.load", {
  summary: "Reads one element of a memref, at affine subscripts",
  operands: addressed,
  attributes: mapped,
  results: { result: anyType },
  inferResults: ({ memref }) => [memref.type.element],
  parse: (p) => parseAccess(p),
  print: printAccess,
  effects: ({ memref }) => [reads(memref)],
  verify: (op) =>
    verifySubscripts(op) ||
    (op.result.type !== op.memref.type.element && "result type must match element type of memref"),
  verifyScope,
  evaluate: ({ memref, indices }, { map }) => memref.load(evaluateMap(map, indices)),
});

export const Store = defineOp("affine.store", {
  summary: "Writes one element of a memref, at affine subscripts",
  operands: { value: anyType, ...addressed },
  attributes: mapped,
  parse(p) {
    const [ref, access] = [parseStoredValue(p), parseAccess(p)];
    return { ...access, value: p.resolve(ref, access.memref.type.element) };
  },
  print(p, op) {
    p.print` ${op.value},`;
    printAccess(p, op);
  },
  effects: ({ memref }) => [writes(memref)],
  verify: (op) =>
    (op.value.type !== op.memref.type.element && "value to store must have the same type as memref element type") ||
    verifySubscripts(op),
  verifyScope,
  evaluate({ value, memref, indices }, { map }) {
    memref.store(evaluateMap(map, indices), value);
    return undefined;
  },
});

export const VectorLoad = defineOp("affine.vector_load", {
  summary: "Reads a vector that lies along the last dimensions of a memref, at affine subscripts",
  operands: addressed,
  attributes: mapped,
  results: { result: lanes },
  parse: (p) => ({ ...parseAccess(p), result: parseVectorType(p) }),
  print(p, op) {
    printAccess(p, op);
    p.print`, ${op.result.type}`;
  },
  effects: ({ memref }) => [reads(memref)],
  verify: (op) => verifyVectorAccess(op, op.result.type),
  verifyScope,
  evaluate: ({ memref, indices }, { map, result }) => loadLanes(memref, evaluateMap(map, indices), result.type.shape),
});

export const VectorStore = defineOp("affine.vector_store", {
  summary: "Writes a vector along the last dimensions of a memref, at affine subscripts",
  operands: { value: lanes, ...addressed },
  attributes: mapped,
  parse(p) {
    const [ref, access] = [parseStoredValue(p), parseAccess(p)];
    return { ...access, value: p.resolve(ref, parseVectorType(p)) };
  },
  print(p, op) {
    p.print` ${op.value},`;
    printAccess(p, op);
    p.print`, ${op.value.type}`;
  },
  effects: ({ memref }) => [writes(memref)],
  verify: (op) => verifyVectorAccess(op, op.value.type),
  verifyScope,
  evaluate({ value, memref, indices }, { map }) {
    storeLanes(memref, evaluateMap(map, indices), value);
    return undefined;
  },
});

export const Prefetch = defineOp("affine.prefetch", {
  summary: "Hints that an element of a memref will soon be used",
  operands: addressed,
  attributes: { ...prefetchHints.attributes, ...mapped },
  parse(p) {
    const { middle, ...access } = parseAccess(p, () => prefetchHints.parse(p));
    return { ...access, ...middle };
  },
  print: (p, op) => printAccess(p, op, () => prefetchHints.print(p, op, ["map"])),
  verify({ memref, map, indices }) {
    if (map.results.length !== memref.type.rank) return "affine.prefetch affine map num results must equal memref rank";
    return map.inputCount !== indices.length && "too few operands";
  },
  verifyScope: ({ op, indices }) =>
    !areValidDims(op, indices) && "index must be a valid dimension or symbol identifier",
  evaluate: () => undefined,
});
