import {
  AffineMap,
  type AnyView,
  anyType,
  DictionaryAttr,
  defineOp,
  index,
  type MemRefData,
  type MemRefType,
  type OperandRef,
  type Operation,
  type OpParser,
  type OpPrinter,
  poison,
  rankedMemRef,
  reads,
  required,
  typesOf,
  UndefinedBehavior,
  type Value,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { type DmaEndpoint, memorySpaceNumber, transferElements } from "../memref/dma-ops.ts";
import { type AppliedMap, evaluateMap, type Index } from "./applied-map.ts";
import { parseIndex, parseInlineMap, spellInlineMap } from "./syntax.ts";
import { areValidDims } from "./validity.ts";

// These ops have one flat list of operands: each memref with the inputs of its map, and then some counts.
// The maps are plain attributes, as upstream has them.

const ROLES = { src: "source", dst: "destination", tag: "tag" };
type Role = keyof typeof ROLES;

export interface DmaPlace extends AppliedMap {
  readonly memref: Value<MemRefType>;
  /** The position of `memref` among the op's operands. */
  readonly at: number;
}

export interface DmaParts {
  readonly places: readonly DmaPlace[];
  /** The number of elements, and perhaps a stride and the number of elements in each stride. */
  readonly counts: readonly Index[];
}

const rolesOf = ({ name }: Operation): Role[] => (name === "affine.dma_wait" ? ["tag"] : ["src", "dst", "tag"]);
const isIndex = (value: Value): value is Index => value.is(index);

/** The parts of `op`, or what is wrong with them. */
function readParts(op: Operation): DmaParts | string {
  const { operands } = op;
  const roles = rolesOf(op);
  const places: DmaPlace[] = [];
  let at = 0;
  for (const role of roles) {
    const [memref, map] = [operands.at(at), op.attribute(`${role}_map`)];
    if (!(map instanceof AffineMap)) return `requires attribute '${role}_map'`;
    if (!memref?.is(rankedMemRef)) return `expected DMA ${ROLES[role]} to be of memref type`;
    const inputs = operands.slice(at + 1, at + 1 + map.inputCount);
    if (!inputs.every(isIndex))
      return `${roles.length > 1 ? `${role} index to dma_start` : "index to dma_wait"} must have 'index' type`;
    places.push({ memref, map, operands: inputs, at });
    at += 1 + map.inputCount;
  }
  const counts = operands.slice(at);
  if (counts.length !== 1 && !(counts.length === 3 && roles.length > 1)) return "incorrect number of operands";
  return counts.every(isIndex) ? { places, counts } : "expected its counts to have 'index' type";
}

export function dmaParts(op: Operation): DmaParts {
  const parts = readParts(op);
  return required(typeof parts === "string" ? undefined : parts, "parts of a DMA op");
}

/** Upstream's verifier does not ask for this, so neither does ours. */
export function hasAllSubscripts({ places }: DmaParts): boolean {
  return places.every(({ map, memref }) => map.results.length === memref.type.rank);
}

function parseDma(p: OpParser, roles: readonly Role[]): { operands: Value[]; discardable: DictionaryAttr } {
  const places = roles.map((): AppliedMap & { ref: OperandRef } => {
    const place = { ref: p.operand(), ...parseInlineMap(p, "[") };
    p.expect(",");
    return place;
  });
  const counts = roles.length > 1 ? p.separated(() => parseIndex(p)) : [parseIndex(p)];
  if (counts.length !== 1 && counts.length !== 3) p.failOp("expected two stride related operands", p.opStart);
  const types = p.colonTypes();
  if (types.length !== roles.length) p.failOp(`expected ${roles.length > 1 ? "three types" : "one type"}`, p.opStart);
  if (roles.length === 1 && !rankedMemRef.test(types[0])) p.failOp("expected tag to be of memref type", p.opStart);
  return {
    operands: [...places.flatMap(({ ref, operands }, i) => [p.resolve(ref, types[i]), ...operands]), ...counts],
    discardable: DictionaryAttr.get(places.map(({ map }, i) => [`${roles[i]}_map`, map])),
  };
}

const dma = {
  operands: { operands: variadic(anyType) },
  print(p: OpPrinter, { op }: AnyView): void {
    const { places, counts } = dmaParts(op);
    for (const place of places) p.print` ${place.memref}[${spellInlineMap(p, place)}],`;
    p.print` ${counts} : ${typesOf(places.map(({ memref }) => memref))}`;
  },
  verify({ op }: AnyView): Verdict {
    const parts = readParts(op);
    return typeof parts === "string" && parts;
  },
  verifyScope({ op }: AnyView): Verdict {
    const roles = rolesOf(op);
    const at = dmaParts(op).places.findIndex(({ operands }) => !areValidDims(op, operands));
    return at >= 0 && `${roles.length > 1 ? `${roles[at]} ` : ""}index must be a valid dimension or symbol identifier`;
  },
};

export const DmaStart = defineOp("affine.dma_start", {
  summary: "Starts to copy elements between two memrefs",
  ...dma,
  parse: (p) => parseDma(p, ["src", "dst", "tag"]),
  effects({ op }) {
    const [source, destination, tag] = dmaParts(op).places;
    return [reads(source.memref), writes(destination.memref), reads(tag.memref)];
  },
  evaluate({ operands: data }, { op }) {
    if (data.includes(poison)) throw new UndefinedBehavior("an operand is poison");
    const { places, counts } = dmaParts(op);
    if (!hasAllSubscripts({ places, counts }))
      throw new UndefinedBehavior("has subscripts that do not fit its memrefs");
    const [source, destination] = places;
    const endpoint = ({ at, map }: DmaPlace): DmaEndpoint => ({
      buffer: data[at] as MemRefData,
      indices: evaluateMap(map, data.slice(at + 1, at + 1 + map.inputCount) as bigint[]),
    });
    const [count, distance, run] = data.slice(-counts.length).map(Number);
    const onSource = memorySpaceNumber(source.memref.type) <= memorySpaceNumber(destination.memref.type);
    const stride = counts.length > 1 ? { distance, run, onSource } : undefined;
    return transferElements(endpoint(source), endpoint(destination), count, stride);
  },
});

export const DmaWait = defineOp("affine.dma_wait", {
  summary: "Waits for the copy that a tag stands for",
  ...dma,
  parse: (p) => parseDma(p, ["tag"]),
  evaluate: () => undefined,
});
