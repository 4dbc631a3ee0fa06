import {
  AffineDim,
  AffineMap,
  type AnyView,
  type Block,
  DYNAMIC,
  MemRefType,
  type Operation,
  oncePerSignature,
  TensorType,
  UnrankedMemRefType,
  UnrankedTensorType,
  type Value,
  type Verdict,
} from "../kit.ts";
import { type LoopNest, loopSources, operandsOf, rankOf, scalarTypeOf, shapeOf } from "./structured.ts";

const isAnyTensor = ({ type }: Value): boolean => type instanceof TensorType || type instanceof UnrankedTensorType;
const isAnyBuffer = ({ type }: Value): boolean => type instanceof MemRefType || type instanceof UnrankedMemRefType;

/** The first complaint about an item. */
export function firstVerdict<T>(items: readonly T[], check: (item: T, position: number) => Verdict): Verdict {
  for (const [position, item] of items.entries()) {
    const verdict = check(item, position);
    if (verdict) return verdict;
  }
  return undefined;
}

/** Each init is a tensor or a buffer, and each tensor among them has a result of its type. */
export function verifyDestinations(op: Operation): Verdict {
  const inits = op.ask("destinations") ?? [];
  const firstInit = op.operandCount - inits.length;
  const stray = inits.findIndex((init) => !isAnyTensor(init) && !isAnyBuffer(init));
  if (stray >= 0) return `expected that operand #${firstInit + stray} is a tensor or a memref`;
  const tensors = inits.filter(isAnyTensor);
  if (tensors.length !== op.resultCount)
    return `expected the number of tensor results (${op.resultCount}) to be equal to the number of output tensors (${tensors.length})`;
  return firstVerdict(
    tensors,
    ({ type }, i) =>
      type !== op.resultAt(i).type &&
      `expected type of operand #${firstInit + i} ('${type}') to match type of corresponding result ('${op.resultAt(i).type}')`,
  );
}

/** With static loop ranges, the first and last iterations must fit every static dimension. */
function verifyExtents(operands: readonly Value[], maps: readonly AffineMap[], ranges: readonly number[]): Verdict {
  if (ranges.includes(DYNAMIC)) return undefined;
  const [first, last] = [ranges.map(() => 0n), ranges.map((size) => BigInt(size - 1))];
  return firstVerdict(maps, (map, operand) =>
    firstVerdict(shapeOf(operands[operand]), (size, dim) => {
      if (size === DYNAMIC || size === 0) return undefined;
      const expr = map.results[dim];
      const ends = [first, last].map((point) => Number(expr.evaluate(point) ?? 0n));
      if (Math.min(...ends) < 0) return `unexpected result less than 0 at expression #${dim} in ${map.spellBody()}`;
      const needed = Math.max(...ends) + 1;
      const isExact = expr instanceof AffineDim;
      return (
        (isExact ? needed !== size : needed > size) &&
        `inferred input/output operand #${operand} has shape's dimension #${dim} to be ${isExact ? "" : "greater than or equal to "}${needed}, but found ${size}`
      );
    }),
  );
}

function verifyMaps(operands: readonly Value[], maps: readonly AffineMap[]): Verdict {
  if (maps.length !== operands.length)
    return `expected the number of indexing_map (${maps.length}) to be equal to the number of input/output operands (${operands.length})`;
  const misfit = firstVerdict(maps, ({ symbolCount, results }, i) => {
    if (symbolCount > 0) return `unexpected symbols in indexing_map #${i}`;
    const rank = rankOf(operands[i]);
    return (
      rank !== results.length &&
      `expected operand #${i} rank (${rank}) to match the result rank of indexing_map (${results.length})`
    );
  });
  if (misfit) return misfit;
  const loopCount = Math.max(0, ...maps.map((map) => map.dimCount));
  const sources = loopSources(maps, loopCount);
  if (sources.some((each) => each.length === 0)) {
    const all = maps.flatMap((map) => map.results);
    return `invalid indexing maps are non-invertible: (${AffineMap.get(loopCount, 0, all).spellBody()})`;
  }
  const ranges = sources.map(([{ operand, dim }]) => shapeOf(operands[operand])[dim]);
  return verifyExtents(operands, maps, ranges);
}

/** Whether the operands tell the extent of every loop, and their static sizes do not contradict each other. */
export function isValidNest(nest: LoopNest): boolean {
  return nest.indexingMaps.length > 0 && !verifyMaps(operandsOf(nest), nest.indexingMaps);
}

function verifyBodyArguments(operands: readonly Value[], body: Block): Verdict {
  if (body.arguments.length !== operands.length)
    return "expected as many non-induction variable region arguments as the number of input/output operands";
  return firstVerdict(
    body.arguments,
    ({ type }, i) =>
      type !== scalarTypeOf(operands[i]) &&
      `expected type of bb argument #${i} ('${type}') to match element or self type of the corresponding operand ('${scalarTypeOf(operands[i])}')`,
  );
}

const NO_BODY = "expects to have 1 region with 1 block";

const verifyLoops = oncePerSignature(({ op }: AnyView): Verdict => {
  const wrongDestination = verifyDestinations(op);
  if (wrongDestination) return wrongDestination;
  const nest = op.ask("structured");
  if (!nest) return NO_BODY;
  const operands = operandsOf(nest);
  if (operands.length > 0 && operands.some(isAnyTensor) === operands.some(isAnyBuffer))
    return "expected to have pure tensor or buffer semantics";
  const loopCount = nest.iteratorTypes.length;
  return (
    verifyMaps(operands, nest.indexingMaps) ||
    firstVerdict(
      nest.indexingMaps,
      ({ dimCount }, i) =>
        dimCount !== loopCount &&
        `expected indexing_map #${i} to have ${loopCount} dim(s) to match the number of loops`,
    ) ||
    (operands.length === 0 && loopCount > 0 && "expected the shape-to-loops map to be non-null")
  );
});

export function verifyStructured(op: Operation): Verdict {
  const body = op.regions[0]?.entry;
  return verifyLoops({ op }) || (body ? verifyBodyArguments(op.operands, body) : NO_BODY);
}
