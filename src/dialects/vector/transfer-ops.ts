import {
  AffineMap,
  affineMapAttr,
  anyShaped,
  anyType,
  anyVector,
  arrayOf,
  boolAttr,
  type Data,
  type DictionaryAttr,
  defineOp,
  elementOf,
  forEachIndex,
  type IndexType,
  type Indices,
  index,
  indexType,
  isNumberType,
  type Machine,
  type MemRefData,
  MemRefType,
  NoSemantics,
  type OperandRef,
  type Operation,
  type OpParser,
  type OpPrinter,
  optional,
  poison,
  RankedType,
  rankedTensor,
  reads,
  type Scalar,
  ShapedData,
  type ShapedType,
  sameItems,
  TensorType,
  type Type,
  type Value,
  VectorType,
  type Verdict,
  variadic,
  writes,
} from "../kit.ts";
import { accessing, checkIndexCount } from "./access.ts";
import { enabledLanes, isMasked, laneTest } from "./maskable.ts";
import { permuted, rowBits } from "./shape-ops.ts";
import { generate, laneCount, lanesOf, maskWithDims, shapeOf, type Vector } from "./shapes.ts";
import {
  BROADCAST,
  baseDimsOf,
  defaultMap,
  isMinorIdentity,
  maskedDims,
  permutationFault,
  transferMaskType,
} from "./transfer-map.ts";

/** What a read and a write have in common. */
export interface Transfer {
  readonly op: Operation;
  readonly base: Value<ShapedType>;
  readonly indices: readonly Value<IndexType>[];
  readonly mask: Vector | undefined;
  readonly permutation_map: AffineMap;
  readonly in_bounds: readonly boolean[];
}

const attributes = { permutation_map: affineMapAttr, in_bounds: arrayOf(boolAttr, "1-bit boolean array attribute") };

interface ParsedTransfer {
  readonly base: Value;
  readonly indices: Value[];
  readonly mask: Value | undefined;
  readonly permutation_map: AffineMap;
  readonly in_bounds: boolean[];
  readonly discardable: DictionaryAttr;
}

/** Reads from the optional mask to the end. `vectorAt` is the vector's place among the two types. */
function parseTail(
  p: OpParser,
  base: OperandRef,
  indices: readonly OperandRef[],
  vectorAt: 0 | 1,
): [ParsedTransfer, VectorType] {
  const mask = p.eat(",") ? p.operand() : undefined;
  const discardable = p.attrDict();
  const start = p.offset;
  const types = p.colonTypes();
  const fail = (message: string): never => p.failOp(message, start);
  if (types.length !== 2) fail("requires two types");
  const [vector, memory] = [types[vectorAt], types[1 - vectorAt]];
  const isRanked = memory instanceof MemRefType || memory instanceof TensorType;
  if (!(vector instanceof VectorType) && (isRanked || vectorAt === 0)) return fail("requires vector type");
  if (!isRanked || !(vector instanceof VectorType)) return fail("requires memref or ranked tensor type");
  const given = discardable.get("permutation_map");
  const map =
    (given instanceof AffineMap ? given : defaultMap(memory, vector)) ??
    fail("expected a custom permutation_map when rank(source) != rank(destination)");
  if (mask && memory.element instanceof VectorType)
    p.failOp("does not support masks with vector element type", mask.offset);
  if (mask && vector.rank !== map.results.length)
    fail("expected the same rank for the vector and the results of the permutation map");
  const parsed = {
    base: p.resolve(base, memory),
    indices: p.resolveAll(indices, indexType),
    mask: mask && p.resolve(mask, transferMaskType(vector, map)),
    permutation_map: map,
    in_bounds: map.results.map(() => false),
    discardable,
  };
  return [parsed, vector];
}

function printTail(p: OpPrinter, { op, mask, permutation_map, in_bounds }: Transfer, types: readonly Type[]): void {
  if (mask) p.print`, ${mask}`;
  p.attrDict(op, [
    ...(isMinorIdentity(permutation_map) ? ["permutation_map"] : []),
    ...(in_bounds.includes(true) ? [] : ["in_bounds"]),
  ]);
  p.print` : ${types}`;
}

function checkElements(element: Type, vector: VectorType, { mask, permutation_map }: Transfer): Verdict {
  const holdsVectors = element instanceof VectorType;
  const unit = holdsVectors ? element : VectorType.get([], element);
  if ((holdsVectors || isNumberType(element)) && rowBits(vector) % rowBits(unit) !== 0)
    return `requires the bitwidth of the minor 1-D vector to be an integral multiple of the bitwidth of the ${holdsVectors ? "minor 1-D vector of the source" : "source element type"}`;
  if (unit.rank > vector.rank) return "requires source vector element and vector result ranks to match.";
  if (permutation_map.results.length !== vector.rank - unit.rank)
    return "requires a permutation_map with result dims of the same rank as the vector type";
  return holdsVectors && mask && "does not support masks with vector element type";
}

function checkTransfer(transfer: Transfer, vector: VectorType): Verdict {
  const { op, base, mask, permutation_map: map, in_bounds } = transfer;
  if (op.attribute("masked")) return "masked attribute has been removed. Use in_bounds instead.";
  if (!(base.type instanceof RankedType) || base.type instanceof VectorType)
    return "requires source to be a memref or ranked tensor type";
  const maskType = transferMaskType(vector, map);
  return (
    checkElements(base.type.element, vector, transfer) ||
    (map.symbolCount > 0 && "requires permutation_map without symbols") ||
    (map.dimCount !== base.type.rank &&
      "requires a permutation_map with input dims of the same rank as the source type") ||
    (mask &&
      mask.type !== maskType &&
      `inferred mask type ('${maskType}') and mask operand type ('${mask.type}') don't match`) ||
    (in_bounds.length !== map.results.length &&
      `expects the in_bounds attr of same rank as permutation_map results: ${map} vs inBounds of size: ${in_bounds.length}`)
  );
}

function checkPadding({ type }: Value, element: Type): Verdict {
  if (element instanceof VectorType)
    return type !== element && "requires source element type and padding type to match.";
  if (!isNumberType(type) && type !== element) return "requires valid padding vector elemental type";
  return type !== element && "requires formal padding and source of the same elemental type";
}

/** The indices of an element, or why it is not accessed: it is padding, or the `vector.mask` around disables it. */
type Place = Indices | "padding" | "disabled";

/** The place of each element of the base that the vector spans, in the vector's order. */
function placesOf(
  transfer: Transfer,
  vector: VectorType,
  memory: MemRefData,
  args: { readonly indices: readonly bigint[]; readonly mask: ShapedData | undefined },
  machine: Machine,
): Place[] {
  const { op, base, permutation_map: map, in_bounds } = transfer;
  const [baseDims, masked] = [baseDimsOf(map), maskedDims(map)];
  const { element } = base.type;
  if (elementOf(element) !== vector.element || !sameItems(vector.shape.slice(baseDims.length), shapeOf(element)))
    throw new NoSemantics("the interpreter does not reinterpret the elements of a transfer");
  const [isOn, isEnabled] = [laneTest(args.mask), enabledLanes(op, machine)];
  const lanes = new ShapedData(permuted(vector.shape, masked), []);
  const places: Place[] = [];
  forEachIndex(vector.shape.slice(0, baseDims.length), (at) => {
    const place = args.indices.map((start, dim) => Number(start) + (at[baseDims.indexOf(dim)] ?? 0));
    const isPast = baseDims.some((dim, i) => dim !== BROADCAST && !in_bounds[i] && place[dim] >= memory.shape[dim]);
    const lane = lanes.positionOf(permuted(at, masked));
    if (isEnabled(lane)) places.push(isOn(lane) && !isPast ? place : "padding");
    else places.push("disabled");
  });
  return places;
}

const isOnTensor = ({ base }: Pick<Transfer, "base">): boolean => base.type instanceof TensorType;

export const TransferRead = defineOp("vector.transfer_read", {
  summary: "Reads a vector along any dimensions of a memref or tensor, with padding past its end and where masked off",
  operands: { base: anyShaped, indices: variadic(index), padding: anyType, mask: optional(maskWithDims) },
  attributes,
  results: { vector: anyVector },
  parse(p) {
    const [base, indices] = [p.operand(), p.operands("[")];
    p.expect(",");
    const padding = p.operand();
    const [parsed, vector] = parseTail(p, base, indices, 1);
    return { ...parsed, padding: p.resolve(padding, elementOf(parsed.base.type)), vector };
  },
  print(p, op) {
    p.print` ${op.base}[${op.indices}], ${op.padding}`;
    printTail(p, op, [op.base.type, op.vector.type]);
  },
  effects: (op) => (isOnTensor(op) ? [] : [reads(op.base)]),
  speculatable: isOnTensor,
  maskType: ({ vector, permutation_map }) => transferMaskType(vector.type, permutation_map),
  verify: (op) =>
    checkIndexCount(op.base.type, op.indices) ||
    checkTransfer(op, op.vector.type) ||
    checkPadding(op.padding, op.base.type.element) ||
    permutationFault(op.permutation_map),
  evaluate: (args, op, machine) =>
    accessing(args.base, (memory) => {
      const { type } = op.vector;
      const passthru = isMasked(op.op) ? op.op.parentOp?.operands[1] : undefined;
      const size = laneCount(op.base.type.element);
      const places = placesOf(op, type, memory, args, machine);
      // Poison as a whole has one lane that stands for all.
      const laneOf = (data: Data, i: number): Scalar => lanesOf(data).elements[i] ?? poison;
      return generate(type, (i) => {
        const at = places[Math.floor(i / size)];
        if (at === "disabled" && passthru) return laneOf(machine.read(passthru), i);
        return laneOf(typeof at === "string" ? args.padding : memory.load(at), i % size);
      });
    }),
});

export const TransferWrite = defineOp("vector.transfer_write", {
  summary: "Writes a vector along any dimensions of a memref or tensor, except past its end and where masked off",
  operands: { valueToStore: anyVector, base: anyShaped, indices: variadic(index), mask: optional(maskWithDims) },
  attributes,
  results: { result: optional(rankedTensor) },
  parse(p) {
    const value = p.operand();
    p.expect(",");
    const [parsed, vector] = parseTail(p, p.operand(), p.operands("["), 0);
    return { ...parsed, valueToStore: p.resolve(value, vector) };
  },
  print(p, op) {
    p.print` ${op.valueToStore}, ${op.base}[${op.indices}]`;
    printTail(p, op, [op.valueToStore.type, op.base.type]);
  },
  inferResults: (op) => (isOnTensor(op) ? [op.base.type] : []),
  effects: (op) => (isOnTensor(op) ? [] : [writes(op.base)]),
  speculatable: isOnTensor,
  destinations: ({ base }) => [base],
  maskType: ({ valueToStore, permutation_map }) => transferMaskType(valueToStore.type, permutation_map),
  verify: (op) =>
    checkIndexCount(op.base.type, op.indices) ||
    (op.permutation_map.results.some((result) => result.evaluate([]) === 0n) &&
      "should not have broadcast dimensions") ||
    checkTransfer(op, op.valueToStore.type) ||
    permutationFault(op.permutation_map) ||
    (op.result?.type !== (isOnTensor(op) ? op.base.type : undefined) &&
      "expected a result of the base's type exactly when the base is a tensor"),
  evaluate: (args, op, machine) =>
    accessing(args.base, (memory) => {
      const { element } = op.base.type;
      for (const [part, at] of placesOf(op, op.valueToStore.type, memory, args, machine).entries())
        if (typeof at !== "string")
          memory.store(
            at,
            generate(element, (i) => args.valueToStore.elements[part * laneCount(element) + i]),
          );
      return op.result && memory.snapshot();
    }),
});
