// Loads and stores. They become transfers of one piece each, which are in bounds and run along the last dimension.
import * as arith from "../../../../dialects/arith/ops.ts";
import {
  type AffineMap,
  type Builder,
  bool,
  i1,
  type Operation,
  type RankedType,
  type Rule,
  ruleForAny,
  sameItems,
  type Value,
  VectorType,
} from "../../../../dialects/kit.ts";
import * as linalg from "../../../../dialects/linalg/ops.ts";
import * as memref from "../../../../dialects/memref/ops.ts";
import * as scf from "../../../../dialects/scf/ops.ts";
import { isMasked } from "../../../../dialects/vector/maskable.ts";
import * as vector from "../../../../dialects/vector/ops.ts";
import { indicesAt, linearIndex } from "../../../../dialects/vector/shapes.ts";
import { BROADCAST, baseDimsOf, minorIdentity } from "../../../../dialects/vector/transfer-map.ts";
import { add, all, compare, extract, type Index, insert } from "../../../single-ops.ts";
import { cornerOf } from "../moves.ts";
import { Lanes, laneIn, type Source } from "./lanes.ts";
import { type Piece, typeOfPiece } from "./pieces.ts";
import type { Cookbook, Site } from "./site.ts";

/** Any op that loads or stores a box of lanes. */
interface Access {
  readonly base: Value<RankedType>;
  readonly indices: readonly Index[];
  readonly map: AffineMap;
  readonly type: VectorType;
  readonly stored: vector.Vector | undefined;
  readonly masks: readonly vector.Vector[];
  /** For each dimension of the vector, whether it is an error to pass the end. */
  readonly inBounds: readonly boolean[];
}

const PLAIN = [vector.Load, vector.Store, vector.MaskedLoad, vector.MaskedStore];

function accessOf(outer: Operation): Access | undefined {
  const masking = vector.Mask.match(outer);
  const op = masking?.maskRegion.body.first ?? outer;
  const transfer: vector.Transfer | undefined = vector.TransferRead.match(op) ?? vector.TransferWrite.match(op);
  if (!transfer && !PLAIN.some((def) => def === op.def)) return undefined;
  const { base, indices, mask, valueToStore: stored } = op.def.view(op) as AccessView;
  const type = stored?.type ?? (op.result.type as VectorType);
  if (type.element !== base.type.element || (!transfer && type.rank > base.type.rank)) return undefined;
  return {
    base,
    indices,
    type,
    stored,
    masks: [mask ?? [], masking?.mask ?? []].flat(),
    map: transfer?.permutation_map ?? minorIdentity(base.type.rank, type.rank),
    // A plain access may run on from one row into the next.
    inBounds: transfer?.in_bounds ?? type.shape.map(() => base.type.rank === 1),
  };
}

interface AccessView {
  readonly op: Operation;
  readonly base: Value<RankedType>;
  readonly indices: readonly Index[];
  readonly mask?: vector.Vector;
  readonly valueToStore?: vector.Vector;
}

const isWhole = ({ masks, inBounds }: Access): boolean => masks.length === 0 && !inBounds.includes(false);

function isAllOn(b: Builder, mask: vector.Vector): Value {
  const { shape, elementCount } = mask.type;
  const corner = cornerOf(mask.definingOp);
  if (corner) return all(b, ...corner.map((size, dim) => compare(b, "sge", size, shape[dim] ?? 1)));
  const lanes = b.create(vector.ShapeCast, { source: mask, result: VectorType.get([elementCount], i1) });
  return b.create(vector.Reduction, { kind: "and", vector: lanes, dest: i1 });
}

/** Whether every lane is on and lies within the base. */
function isWholeNow(b: Builder, { base, indices, map, type, masks }: Access): Value {
  const sizes = linalg.sizesOf(b, base);
  const dims = baseDimsOf(map);
  const fits = indices.flatMap((start, dim) => [
    compare(b, "ult", start, sizes[dim]),
    compare(b, "ule", add(b, start, type.shape[dims.indexOf(dim)] ?? 1), sizes[dim]),
  ]);
  return all(b, ...fits, ...masks.map((mask) => isAllOn(b, mask)));
}

/** Reads a vector of `type`, or else writes `stored` and gives what results from that. */
export function transferWhole(
  b: Builder,
  { base, indices, map, type, stored }: Omit<Access, "masks" | "inBounds">,
): readonly Value[] {
  const place = { base, indices, permutation_map: map, in_bounds: type.shape.map(() => true) };
  if (stored) return b.createOp(vector.TransferWrite, { ...place, valueToStore: stored }).op.results;
  return [b.create(vector.TransferRead, { ...place, padding: arith.constant(b, type.element, 0), vector: type })];
}

/** access -> if every lane is on and in bounds { whole transfer } else { access } */
export function splittingWholeAccesses(): Rule {
  const split = new WeakSet<Operation>();
  return ruleForAny("split-whole-vector-access", [vector.Mask, vector.TransferRead, vector.TransferWrite, ...PLAIN], {
    match(op): Access | undefined {
      const access = isMasked(op) || split.has(op) ? undefined : accessOf(op);
      return access && !isWhole(access) ? access : undefined;
    },
    build: (access, b, op) =>
      scf.buildIf(
        b,
        isWholeNow(b, access).as(bool),
        (inner) => transferWhole(inner, access),
        (inner) => {
          const copy = inner.clone(op);
          split.add(copy);
          return copy.results;
        },
      ),
  });
}

/** Where the lanes of an access lie. */
class Places {
  private readonly dims: readonly number[];

  constructor(
    private readonly b: Builder,
    private readonly access: Access,
  ) {
    this.dims = baseDimsOf(access.map);
  }

  private distancesOf(lane: number): number[] {
    const at = indicesAt(this.access.type.shape, lane);
    return this.access.indices.map((_, dim) => at[this.dims.indexOf(dim)] ?? 0);
  }

  indicesOf(lane: number): Index[] {
    return this.distancesOf(lane).map((distance, dim) => add(this.b, this.access.indices[dim], distance));
  }

  /** The first of the lanes that a broadcast makes equal to `lane`. */
  original(lane: number): number {
    const { shape } = this.access.type;
    return linearIndex(
      shape,
      indicesAt(shape, lane).map((index, dim) => (this.dims[dim] === BROADCAST ? 0 : index)),
    );
  }

  /** The transfer of `piece`, if its lanes follow each other in the base. A boolean takes more room there than in a mask. */
  runOf(piece: Piece, base: Value): Omit<Access, "masks" | "inBounds" | "stored"> | undefined {
    const { type, indices } = this.access;
    const first = this.distancesOf(piece[0]);
    const follows = (lane: number, i: number): boolean =>
      sameItems(this.distancesOf(lane), first.with(-1, first[first.length - 1] + i));
    if (piece.length === 1 || type.element === i1 || indices.length === 0 || !piece.every(follows)) return undefined;
    const run = typeOfPiece(piece, type) as VectorType;
    return {
      base: base as Access["base"],
      indices: this.indicesOf(piece[0]),
      map: minorIdentity(indices.length, 1),
      type: run,
    };
  }
}

function read({ b }: Site, access: Access): Source {
  const { base, type } = access;
  const places = new Places(b, access);
  const originals = new Lanes(b, (piece) => {
    const run = places.runOf(piece, base);
    if (run) return transferWhole(b, { ...run, stored: undefined })[0];
    if (piece.length > 1) return undefined;
    const indices = places.indicesOf(piece[0]);
    return linalg.isBuffer(base) ? b.create(memref.Load, { memref: base, indices }) : extract(b, base, indices);
  });
  const source: Source = (piece) => originals.at(piece.map((lane) => places.original(lane)));
  // The corners are checked even if nothing uses them, and their checks prove most of the others.
  for (const lane of [0, type.elementCount - 1]) source([lane]);
  return source;
}

function write({ b, registers, lanesOf }: Site, access: Access, stored: Value): readonly Value[] {
  const places = new Places(b, access);
  const lanes = lanesOf(stored);
  const writeLane = (base: Value, lane: number, value: Value): Value => {
    const indices = places.indicesOf(lane);
    if (!linalg.isBuffer(base)) return insert(b, value, base, indices);
    b.create(memref.Store, { value, memref: base, indices });
    return base;
  };
  const written = registers.piecesOf(access.type).reduce<Value>((base, piece) => {
    const run = places.runOf(piece, base);
    const value = lanes.at(piece);
    if (run) return transferWhole(b, { ...run, stored: value as vector.Vector })[0] ?? base;
    return piece.reduce((updated, lane, i) => writeLane(updated, lane, laneIn(b, value, i)), base);
  }, access.base);
  return linalg.isBuffer(written) ? [] : [written];
}

export const wholeAccess: Cookbook = (op) => {
  const access = accessOf(op);
  if (!access || !isWhole(access)) return undefined;
  return (site) => (access.stored ? write(site, access, access.stored) : [read(site, access)]);
};
