import {
  AffineDim,
  type AffineMap,
  type Block,
  type Builder,
  defaulted,
  type OpDef,
  type Operation,
  plainError,
  range,
  ShapedType,
  sameItems,
  type Value,
  type Verdict,
} from "../kit.ts";
import { type Cast, castAttr, indexingMapsAttr } from "./attributes.ts";
import { type NamedSlots, namedOp, parseIndexingMaps, printIndexingMaps } from "./named.ts";
import { mapsOf } from "./notation.ts";
import { binary, convert } from "./scalar-functions.ts";
import { isAllParallel, rankOf, type Structured } from "./structured.ts";
import { firstVerdict } from "./verify-structured.ts";

/** sum + lhs * rhs in the type of the sum. If zero points follow the factors, they are subtracted first. */
export function multiplyAccumulate(b: Builder, args: readonly Value[], cast?: Cast): Value {
  const sum = args[args.length - 1];
  const widened = (i: number): Value => convert(b, args[i], sum.type, cast);
  const factor = (i: number): Value => (args.length > 3 ? binary(b, "sub", widened(i), widened(i + 2)) : widened(i));
  return binary(b, "add", sum, binary(b, "mul", factor(0), factor(1)));
}

const SEMIRINGS = ["arith.mulf arith.addf", "arith.muli arith.addi", "complex.mul complex.add", "arith.andi arith.ori"];

/** `value` before any conversions. */
function unconverted(value: Value): Value {
  let source = value;
  // Dominance is not verified yet, so only steps to earlier ops are sure to end.
  for (
    let op = value.definingOp;
    op?.uses.length === 1;
    op = source.definingOp?.isBefore(op) ? source.definingOp : undefined
  )
    source = op.operand(0);
  return source;
}

function isMultiplyAccumulate({ arguments: [lhs, rhs, sum], terminator }: Block): boolean {
  const termsOf = (op: Operation | undefined): Value[] => (op?.uses.length === 2 ? op.operands.map(unconverted) : []);
  const add = unconverted(terminator.operand(0)).definingOp;
  const mul = termsOf(add).find((term) => term !== sum)?.definingOp;
  const uses = (op: Operation | undefined, value: Value): boolean => termsOf(op).includes(value);
  return SEMIRINGS.includes(`${mul?.name} ${add?.name}`) && uses(add, sum) && uses(mul, lhs) && uses(mul, rhs);
}

function contractionProblem(nest: Structured | undefined): string | false {
  if (nest?.inputs.length !== 2 || nest.inits.length !== 1) return "expected op with 2 inputs and 1 output";
  if (isAllParallel(nest)) return "expected at least 1 reduction";
  if (nest.indexingMaps.some((map) => !map.projectedDims)) return "expected indexing maps to be projected permutations";
  return !isMultiplyAccumulate(nest.body) && "expected add/mul op in the body";
}

function verifyContraction({ op }: { op: Operation }): Verdict {
  const problem = contractionProblem(op.ask("structured"));
  return problem && plainError(op, problem);
}

function product(mnemonic: string, notation: string, summary: string): OpDef<NamedSlots> {
  const maps = mapsOf(notation);
  return namedOp(mnemonic, {
    summary,
    attributes: {},
    maps: () => maps,
    showsMemoizedMaps: true,
    arity: () => maps.length - 1,
    body: (b, args) => multiplyAccumulate(b, args),
    verifyRegions: maps.length === 3 ? verifyContraction : undefined,
  });
}

export const Dot = product("dot", "k, k -> ", "The dot product of two vectors");
export const Matvec = product("matvec", "mk, k -> m", "A matrix times a vector");
export const Vecmat = product("vecmat", "k, kn -> n", "A vector times a matrix");
export const BatchMatvec = product("batch_matvec", "bmk, bk -> bm", "Matrices times vectors");
export const BatchVecmat = product("batch_vecmat", "bk, bkn -> bn", "Vectors times matrices");
export const Mmt4D = product("mmt4d", "MKmk, NKnk -> MNmn over MNKmnk", "A tiled matrix times a transposed one");
export const BatchMmt4D = product("batch_mmt4d", "bMKmk, bNKnk -> bMNmn over bMNKmnk", "A batch of mmt4d products");
export const QuantizedMatmul = product("quantized_matmul", "mk, kn, _, _ -> mn", "A matrix product with zero points");
export const QuantizedBatchMatmul = product(
  "quantized_batch_matmul",
  "bmk, bkn, _, _ -> bmn",
  "Matrix products with zero points",
);

const picksFrom = (map: AffineMap, usual: AffineMap): boolean =>
  map.results.every((expr) => usual.results.includes(expr));
/** Whether the results of `map` follow these loops. */
const follows = (map: AffineMap, loops: readonly number[]): boolean =>
  map.results.length === loops.length && loops.every((loop, i) => map.results[i].mentions(AffineDim.get(loop)));

function verifyMatmulMaps(maps: readonly AffineMap[], usual: readonly AffineMap[]): Verdict {
  return firstVerdict(maps.slice(0, 2), (map, i) => {
    if (!picksFrom(map, usual[i])) return "Unexpected dim expression in map result.";
    return map.results.length < 2 && !follows(map, [2]) && "Invalid broadcast requested, should be (d2).";
  });
}

/** What is left of a broadcast lhs or rhs, where the loops are batch, m, n and k. */
const BATCH_BROADCASTS = [
  [[3], [0, 3], [1, 3]],
  [[3], [0, 3], [3, 2]],
];

function verifyBatchMaps(maps: readonly AffineMap[], usual: readonly AffineMap[]): Verdict {
  if (maps.length !== 3) return "Indexing_map attribute must have 3 affine maps.";
  const wrongInput = firstVerdict(maps.slice(0, 2), (map, i) => {
    if (!picksFrom(map, usual[i])) return "Unexpected result dim expression (outside the set of default result dims).";
    if (map.results.length > 3) return "no. of result dim expressions exceeds 3.";
    if (map.results.length === 3) return map.results[0] !== AffineDim.get(0) && "Invalid batch dimension expression.";
    return !BATCH_BROADCASTS[i].some((loops) => follows(map, loops)) && "Invalid broadcast requested.";
  });
  const [given, expected] = [maps[2].results.length, usual[2].results.length];
  return (
    wrongInput ||
    (given !== expected && `expects ${expected} dims, but got (${given}).`) ||
    (!follows(maps[2], usual[2].projectedDims ?? []) && "Invalid output map result dimension.")
  );
}

type MatmulSlots = NamedSlots<{
  indexing_maps: ReturnType<typeof defaulted<readonly AffineMap[]>>;
  cast: typeof castAttr;
}>;

/** A product whose inputs may be transposed or broadcast by maps of its own. */
function matmul(mnemonic: string, notation: string, summary: string, verifyMaps = verifyBatchMaps): OpDef<MatmulSlots> {
  const usual = mapsOf(notation);
  return namedOp(mnemonic, {
    summary,
    attributes: { indexing_maps: defaulted(indexingMapsAttr, usual), cast: castAttr },
    maps: (op) => op.indexing_maps,
    arity: () => 2,
    body: (b, args, { cast }) => multiplyAccumulate(b, args, cast),
    verify: (op) => verifyMaps(op.indexing_maps, usual),
    verifyRegions: verifyContraction,
    prefix: {
      names: ["indexing_maps"],
      parse: parseIndexingMaps,
      print(p, { indexing_maps }) {
        if (!sameItems(indexing_maps, usual)) printIndexingMaps(p, indexing_maps);
      },
    },
  });
}

export const Matmul = matmul("matmul", "mk, kn -> mn", "A matrix product", verifyMatmulMaps);
export const BatchMatmul = matmul("batch_matmul", "bmk, bkn -> bmn", "A batch of matrix products");
export const BatchReduceMatmul = matmul(
  "batch_reduce_matmul",
  "bmk, bkn -> mn over bmnk",
  "The sum of a batch of matrix products",
);

function contractProblem(operands: readonly Value[], maps: readonly AffineMap[]): Verdict {
  const wrongMap = firstVerdict(maps.slice(0, operands.length), (map, i) => {
    if (!map.projectedDims) return "provided affine_map is not a projected permutation";
    if (map.results.length !== rankOf(operands[i]))
      return operands[i].type instanceof ShapedType
        ? "ranks of shaped operand and results of corresponding affine_map differ"
        : "affine_map specifies shaped access while operand has non-shaped type";
    return map.dimCount !== maps[0].dimCount && "iteration spaces of provided affine_maps differ";
  });
  if (wrongMap) return wrongMap;
  const counts = range(maps[0]?.dimCount ?? 0).map((loop) => {
    const [lhs, rhs, out] = range(3).map((i) => (maps[i]?.results.includes(AffineDim.get(loop)) ? 1 : 0));
    return { read: lhs + rhs, written: out };
  });
  const wrongLoop = firstVerdict(counts, ({ read, written }, loop) => {
    const problem =
      read === 0 ? "not used to access any operand" : "is neither a contracting dim nor of parallel iteration type";
    return written === 0 && read < 2 && `iteration space dim at index ${loop} ${problem}`;
  });
  return (
    wrongLoop ||
    (counts.every(({ written }) => written > 0) && "'indexing_maps' do not specify a contracting dimension")
  );
}

export const Contract = namedOp("contract", {
  summary: "Any sum of products, given by indexing maps",
  attributes: { indexing_maps: indexingMapsAttr, cast: castAttr },
  maps: (op) => op.indexing_maps,
  arity: () => 2,
  body: (b, args, { cast }) => multiplyAccumulate(b, args, cast),
  verify({ op, indexing_maps }) {
    const problem = contractProblem(op.operands, indexing_maps);
    return typeof problem === "string" && plainError(op, problem);
  },
  verifyRegions: verifyContraction,
  prefix: {
    names: ["indexing_maps"],
    parse: (p) => (p.at("indexing_maps") ? parseIndexingMaps(p) : p.failOp("expected 'indexing_maps' attribute")),
    print: (p, op) => printIndexingMaps(p, op.indexing_maps),
  },
});
