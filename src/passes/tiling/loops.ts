// The loops that go through the tiles of an op.
import { foldedApply, foldedMin } from "../../dialects/affine/ops.ts";
import { indexValue } from "../../dialects/arith/ops.ts";
import {
  AffineDim,
  AffineMap,
  AffineSymbol,
  type ArrayAttr,
  Block,
  Builder,
  type IndexType,
  index,
  indexType,
  type Operation,
  Region,
  rankedTensor,
  required,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { constantOfMixed, type Mixed } from "../../dialects/shared/mixed.ts";
import { sliceFields } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { greater, lesser, reindex, times } from "./arithmetic.ts";
import { type Box, boxOf, type Span, sliceIn, whole } from "./boxes.ts";

/** How one loop of an op is cut. With `threads`, there are that many tiles, of which the last may be empty. */
export interface Cut {
  readonly loop: number;
  readonly extent: Mixed;
  readonly size: Mixed;
  readonly threads?: Mixed;
}

/** One `scf.for` inside another, or one `scf.forall`. */
export type LoopKind = { readonly forall?: false } | { readonly forall: true; readonly mapping?: ArrayAttr };

/** Loops whose body is still to be written. */
export interface TileLoops {
  /** Outermost first. */
  readonly loops: readonly Operation[];
  readonly body: Builder;
  /** One for each cut. */
  readonly indices: readonly Value<IndexType>[];
  /** What the inits are called inside. */
  readonly carried: readonly Value[];
  /** Ends the body by writing each of `parts` to a box of its carried tensor. */
  write(parts: readonly Value[], boxes: readonly Box[]): void;
}

const d0 = AffineDim.get(0);
const [s0, s1] = [0, 1].map(AffineSymbol.get);
const REST_OR_SIZE = AffineMap.get(1, 2, [s0.sub(d0), s1]);
const REST = AffineMap.get(1, 1, [s0.sub(d0)]);

const UNCOVERED = AffineMap.get(1, 2, [s1.sub(d0.mul(s0))]);

function forLoops(b: Builder, cuts: readonly Cut[], inits: readonly Value[]): TileLoops {
  const lowers = cuts.map(() => indexValue(b, 0));
  const uppers = cuts.map(({ extent }) => indexValue(b, extent));
  const steps = cuts.map(({ size }) => indexValue(b, size));
  const loops: Operation[] = [];
  let carried = inits;
  let body = b;
  for (const i of cuts.keys()) {
    const range = { lower: lowers[i], upper: uppers[i], step: steps[i] };
    const results = scf.buildFor(body, range, carried, (_, __, args) => args);
    const loop = required(body.anchor?.previous, "loop");
    if (i > 0) body.block.terminator.setOperands(results);
    const block = loop.regions[0].body;
    loops.push(loop);
    carried = block.arguments.slice(1);
    body = Builder.before(block.terminator);
  }
  return {
    loops,
    body,
    indices: loops.map(({ regions }) => regions[0].body.arguments[0].as(index)),
    carried,
    write(parts, boxes): void {
      const updated = parts.map((part, i) =>
        tensor.insertSlice(
          body,
          part.as(rankedTensor),
          carried[i].as(rankedTensor),
          sliceIn(body, carried[i], boxes[i]),
        ),
      );
      body.block.terminator.setOperands(updated);
    },
  };
}

function forallLoop(b: Builder, cuts: readonly Cut[], inits: readonly Value[], mapping?: ArrayAttr): TileLoops {
  const dimensions = cuts.map(({ extent, size, threads }) =>
    threads === undefined ? { lower: 0, upper: extent, step: size } : { lower: 0, upper: threads, step: 1 },
  );
  const updates = new Block();
  const region = b.region([...cuts.map(() => indexType), ...typesOf(inits)], (inner) => {
    inner.create(scf.InParallel, { region: new Region(updates) });
  });
  const outputs = inits.map((init) => init.as(rankedTensor));
  const loop = b.createOp(scf.Forall, { ...scf.forallBounds(dimensions), outputs, mapping, region });
  const body = Builder.before(loop.region.body.terminator);
  const carried = scf.sharedArguments(loop);
  return {
    loops: [loop.op],
    body,
    indices: cuts.map((_, i) => loop.region.body.arguments[i].as(index)),
    carried,
    write(parts, boxes): void {
      for (const [i, part] of parts.entries())
        b.atEnd(updates).create(tensor.ParallelInsertSlice, {
          source: part.as(rankedTensor),
          dest: carried[i].as(rankedTensor),
          ...sliceFields(sliceIn(body, carried[i], boxes[i])),
        });
    },
  };
}

/** Loops over the tiles of at least one cut, the first outermost, that carry `inits`. */
export function openLoops(b: Builder, cuts: readonly Cut[], inits: readonly Value[], kind: LoopKind): TileLoops {
  return kind.forall ? forallLoop(b, cuts, inits, kind.mapping) : forLoops(b, cuts, inits);
}

function spanAt(b: Builder, { extent, size }: Cut, offset: Mixed): Span {
  const step = constantOfMixed(size);
  const divides = step === 1 || (constantOfMixed(extent) ?? Number.NaN) % (step ?? Number.NaN) === 0;
  return { offset, size: divides ? size : foldedMin(b, REST_OR_SIZE, [offset, indexValue(b, extent), size]) };
}

function spanOfThread(b: Builder, { extent, size }: Cut, threads: Mixed, thread: Mixed): Span {
  const offset = times(b, thread, size);
  const divides = foldedApply(b, UNCOVERED, [threads, size, extent]) === 0;
  const rest = divides ? size : lesser(b, foldedApply(b, REST, [offset, extent]), size);
  const [total, each, count] = [extent, size, threads].map((item) => constantOfMixed(item) ?? Number.NaN);
  return { offset, size: each * (count - 1) < total ? rest : greater(b, 0, rest) };
}

/** The iterations that one pass through the body of `loops` does. */
export function currentBox({ body, indices }: TileLoops, cuts: readonly Cut[], extents: readonly Mixed[]): Box {
  const spans = extents.map(whole);
  for (const [i, cut] of cuts.entries())
    spans[cut.loop] =
      cut.threads === undefined ? spanAt(body, cut, indices[i]) : spanOfThread(body, cut, cut.threads, indices[i]);
  return boxOf(spans);
}

/** Makes an `scf.forall` that starts at zero count its tiles by ones. */
export function countTiles(op: Operation): void {
  const loop = scf.Forall.view(op);
  const dimensions = scf.forallDimensions(loop);
  if (dimensions.every(({ step }) => constantOfMixed(step) === 1)) return;
  const b = Builder.before(op);
  const counts = dimensions.map(({ upper, step }) =>
    foldedApply(b, (extent, size) => extent.ceilDiv(size), [upper, step]),
  );
  const inner = b.atStart(loop.region.body);
  for (const [i, { step }] of dimensions.entries())
    reindex(inner, loop.region.body.arguments[i], (count) => times(inner, count, step));
  scf.Forall.update(op, scf.forallBounds(counts.map((upper) => ({ lower: 0, upper, step: 1 }))));
}
