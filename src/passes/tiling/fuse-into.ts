// Fusion of given producers into an op that already slices their results, which is usually a loop.
import {
  ancestorIn,
  Builder,
  isEffectFree,
  type Operation,
  plainError,
  Refusal,
  type Rewriter,
  rankedTensor,
  required,
  type TensorType,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { sliceFields, sliceOf } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { isMasked } from "../../dialects/vector/maskable.ts";
import { carriedAs, isOwnSlice } from "./carried.ts";
import { isKnownToPartition, notePartitioned, partitions } from "./coverage.ts";
import { refusal } from "./cuts.ts";
import { type Fusion, fusionOf, fusionOfInit } from "./producers.ts";

export interface FusedInto {
  /** The tiles and copies of the producers. */
  readonly ops: readonly Operation[];
  /** The op that holds them. It is a new one if it has gained a result. */
  readonly container: Operation;
}

/**
 * The destinations for a tile of `produced`. If the loop around `slice` starts from the same tensor, and this iteration
 * writes that very slice of it, the tile is computed there and needs no memory of its own.
 */
function sharedDestinations(produced: Value, slice: tensor.Extraction): readonly Value[] | undefined {
  const op = required(produced.definingOp, "producer");
  const inits = op.ask("destinations");
  const nest = op.ask("structured");
  const loop = slice.op.parentOp;
  // Earlier iterations of an `scf.for` may have changed the tensor.
  const ignoresChanges = loop?.def === scf.Forall || (nest && linalg.overwritesInit(nest, produced.index));
  if (!inits || !ignoresChanges) return inits;
  const shared = loop?.ask("loop")?.iterArgs.find((argument) => {
    const carried = carriedAs(argument);
    const isSame =
      carried?.init.value === inits[produced.index] && (carried.loops.length === 1 || loop.def === scf.For);
    return isSame && isOwnSlice(carried, sliceOf(slice));
  });
  return shared ? inits.with(produced.index, shared) : inits;
}

/** The uses of `produced` after `loop`, if the tiles that replace `slice` can be put together to serve them. */
function laterUses(produced: Value, slice: tensor.Extraction, loop: Operation): Use[] {
  const isEligible = produced.definingOp?.def === linalg.Generic && loop.def === scf.Forall;
  if (!isEligible || slice.op.parentOp !== loop) return [];
  const later = produced.uses.filter(({ owner }) => {
    const user = ancestorIn(loop.block?.region, owner);
    return user !== undefined && user.block === loop.block && loop.isBefore(user);
  });
  return later.length > 0 && partitions([loop], sliceOf(slice), produced) ? later : [];
}

/** Rebuilds a forall with one more shared tensor, which starts as `init`. */
function withSharedTensor(op: Operation, init: Value<TensorType>): scf.ForallView {
  const loop = scf.Forall.view(op);
  const wasKnown = isKnownToPartition([op]);
  loop.region.body.addArgument(init.type, op.location);
  const grown = Builder.before(op).createOp(scf.Forall, {
    ...scf.forallBounds(scf.forallDimensions(loop)),
    outputs: [...loop.outputs, init],
    mapping: loop.mapping,
    region: loop.region,
  });
  grown.op.setAttributes(grown.op.properties, op.attributes);
  op.replaceWith(grown.results.slice(0, -1));
  if (wasKnown) notePartitioned([grown.op]);
  return grown;
}

/** Fuses so that the forall around `slice` also puts the tiles together, and gives the whole to `later`. */
function fuseAndYield(b: Builder, fusion: Fusion, slice: tensor.Extraction, later: readonly Use[]): FusedInto {
  const produced = slice.source;
  const inits = required(produced.definingOp?.ask("destinations"), "destinations");
  const loop = withSharedTensor(required(slice.op.parentOp, "loop"), inits[produced.index].as(rankedTensor));
  const { body } = loop.region;
  const dest = body.arguments[body.arguments.length - 1].as(rankedTensor);
  const { op, value } = fusion(b, inits.with(produced.index, dest));
  const update = { source: value.as(rankedTensor), dest, ...sliceFields(sliceOf(slice)) };
  b.atEnd(body.terminator.regions[0].body).create(tensor.ParallelInsertSlice, update);
  for (const use of later) use.set(loop.results[loop.results.length - 1]);
  return { ops: [op], container: loop.op };
}

class Fuser {
  readonly ops: Operation[] = [];
  /** Uses that have been dealt with, and are still there. */
  private readonly settled = new Set<Use>();

  constructor(
    private readonly rewriter: Rewriter,
    public container: Operation,
  ) {}

  usesOf({ results }: Operation): Use[] {
    return results
      .flatMap(({ uses }) => uses)
      .filter((use) => this.container.contains(use.owner) && !this.settled.has(use));
  }

  private within(op: Operation): FusedInto {
    return { ops: [op], container: this.container };
  }

  private apply(rule: string, use: Use, at: Operation, change: (b: Builder) => FusedInto): true {
    const made = this.rewriter.applyAndGet(rule, at, change);
    this.ops.push(...(made?.ops ?? []));
    this.container = made?.container ?? this.container;
    this.settled.add(use);
    return true;
  }

  private fuseSlice(use: Use): boolean {
    const produced = use.value;
    const slice = tensor.ExtractSlice.match(use.owner);
    const fusion = slice && fusionOf(produced, slice);
    if (!slice || !fusion) return false;
    const later = laterUses(produced, slice, this.container);
    return this.apply("fuse-producer", use, slice.op, (b) => {
      const fused =
        later.length > 0
          ? fuseAndYield(b, fusion, slice, later)
          : this.within(fusion(b, sharedDestinations(produced, slice)).op);
      slice.op.erase();
      return fused;
    });
  }

  /** For a producer of what the container's carried tensor starts as. */
  private fuseInit(use: Use): boolean {
    const loop = use.owner === this.container ? use.owner.ask("loop") : undefined;
    const argument = loop?.iterArgs[loop.inits.indexOf(use)];
    const slice = argument && sliceOfCarried(argument);
    const carried = slice && carriedAs(slice.source, this.container);
    if (!slice || carried?.init !== use) return false;
    // Each iteration of a forall sees the tensor as it started, so the tile is right even if the producer must stay.
    const isShared = use.owner.def === scf.Forall;
    const fusion = fusionOfInit(carried, slice) ?? (isShared ? fusionOf(use.value, slice) : undefined);
    if (!fusion) return false;
    return this.apply("fuse-producer", use, slice.op, (b) => {
      const { op } = fusion(b);
      slice.op.erase();
      return this.within(op);
    });
  }

  private copy(use: Use): boolean {
    const { owner, value } = use;
    const original = required(value.definingOp, "producer");
    if (owner === this.container || !isEffectFree(original)) return false;
    // These regions hold only their own kind of op.
    const isConfined = owner.parentOp?.def === scf.InParallel || isMasked(owner);
    const place = (isConfined && owner.parentOp) || owner;
    return this.apply("copy-producer", use, place, (b) => {
      const copy = b.clone(original);
      use.set(copy.resultAt(value.index));
      return this.within(copy);
    });
  }

  /** Deals with one of `uses`: by a tile if it can, and otherwise by a copy of the whole producer. */
  fuseOne(uses: readonly Use[]): boolean {
    return (
      uses.some((use) => this.fuseSlice(use)) ||
      uses.some((use) => this.fuseInit(use)) ||
      uses.some((use) => this.copy(use))
    );
  }
}

/** A slice of a loop's argument, in that loop or in the inner ones that it is passed to. */
function sliceOfCarried(argument: Value): tensor.Extraction | undefined {
  for (const use of argument.uses) {
    const inner = use.owner.ask("loop");
    const passed = inner?.iterArgs[inner.inits.indexOf(use)];
    const slice = passed ? sliceOfCarried(passed) : tensor.ExtractSlice.match(use.owner);
    if (slice) return slice;
  }
  return undefined;
}

/**
 * Computes inside `container` what it uses of `producers`, which may also feed each other. A slice becomes a tile, and
 * any other use gets a copy of the whole op. Throws a `Refusal` at the first producer for which neither is possible.
 */
export function fuseInto(rewriter: Rewriter, producers: readonly Operation[], container: Operation): FusedInto {
  const fuser = new Fuser(rewriter, container);
  const inner = producers.find((op) => container.contains(op) || op.contains(container));
  if (inner) throw refusal(inner, `is not outside the '${container.name}' that it is to be fused into`);
  const remaining = new Set(producers);
  while (remaining.size > 0) {
    const next = [...remaining].find((op) => fuser.usesOf(op).length > 0);
    if (!next) throw new Refusal(plainError(fuser.container, "could not find next producer to fuse into container"));
    const uses = fuser.usesOf(next);
    if (uses.length === 1) remaining.delete(next);
    if (!fuser.fuseOne(uses)) throw refusal(next, `could not be fused into '${container.name}'`);
  }
  return { ops: fuser.ops, container: fuser.container };
}
