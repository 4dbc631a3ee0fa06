import * as cf from "../../dialects/cf/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import { constantInt, FloatType, type Location, type Operation, producer, Value } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { isReductionLoop, isScalarArithmetic, Lifter } from "../../terms/lifter.ts";
import { type Rewrite, Substitution } from "../../terms/substitution.ts";
import {
  everywhere,
  findTerms,
  type Guard,
  isLoad,
  type Load,
  type Source,
  type Term,
  type Variable,
} from "../../terms/term.ts";

/** buffer[address] = value */
export interface Store {
  readonly buffer: Source;
  readonly address: Term;
  readonly value: Term;
  readonly guards: readonly Guard[];
}

/** A store for each iteration of independent loops, outermost first. */
export interface Nest extends Store {
  readonly loops: readonly Variable[];
  readonly location: Location;
}

export const termsOf = ({ address, value, guards }: Store): Term[] => [
  address,
  ...guards.map(({ condition }) => condition),
  value,
];

export function substituted<S extends Store>(
  algebra: Algebra,
  store: S,
  replacements: Iterable<readonly [Term, Term]>,
  rewrite?: Rewrite,
): S {
  const substitution = new Substitution(algebra, replacements, rewrite);
  return {
    ...store,
    address: substitution.of(store.address),
    guards: substitution.ofGuards(store.guards),
    value: substitution.of(store.value),
  };
}

/** Whether a buffer is one that the function has allocated, one from outside it, or might be either. */
export function originOf(source: Source): "own" | "outside" | "either" {
  if (!(source instanceof Value)) return "either";
  if (source.definingOp?.def === memref.Alloc) return "own";
  const { definingOp, block } = producer(source, memref.Cast)?.source ?? source;
  const isOutside = definingOp
    ? definingOp.def === memref.GetGlobal
    : block?.isEntry && block.parentOp?.def === func.Func;
  return isOutside ? "outside" : "either";
}

/** Unless it may, an iteration can be done twice. */
export function mayReadOwnStores(store: Store): boolean {
  const mayBeBuffer = ({ source }: Load): boolean => source === store.buffer || originOf(source) === "either";
  return originOf(store.buffer) !== "own" || findTerms(termsOf(store), isLoad, everywhere).some(mayBeBuffer);
}

/** A kernel recomputes no longer a chain of the host's scalar code than this. */
const MAX_HOST_DEPTH = 12;

function isLiftable(op: Operation): boolean {
  if (isReductionLoop(op)) return op.regions[0].body.ops.slice(0, -1).every(isLiftable);
  return isScalarArithmetic(op) || op.def === cf.Assert || op.def === memref.Load;
}

/** Follows a function's scalar code, to know what its sizes are, and turns its parallel loops into nests. */
export class NestLifter extends Lifter {
  protected liftOther(op: Operation): Term {
    const { memref: source, indices } = memref.Load.view(op);
    return this.algebra.load(source, indices.map(this.termOf), op.result.type);
  }

  protected guardHere({ condition }: Guard): void {
    this.algebra.assume(condition);
  }

  /** Learns from an op of the host's code. */
  follow(op: Operation): void {
    if (op.def !== cf.Assert && !isScalarArithmetic(op)) return;
    this.lift(op);
    const isOpaque = (value: Value): boolean =>
      this.termOf(value).depth > (value.type instanceof FloatType ? 0 : MAX_HOST_DEPTH);
    for (const result of op.results.filter(isOpaque)) this.bind(result, this.algebra.outer(result));
  }

  /** The sizes of a parallel loop that only computes a value and stores it. Nothing for any other op. */
  sizesOfNest(op: Operation): Term[] | undefined {
    const loop = scf.Parallel.match(op);
    if (!loop || op.results.length > 0) return undefined;
    const ops = loop.region.body.ops.slice(0, -1);
    const isCounted =
      loop.lowerBound.every((bound) => constantInt(bound) === 0n) &&
      loop.step.every((step) => constantInt(step) === 1n);
    return isCounted && ops.at(-1)?.def === memref.Store && ops.slice(0, -1).every(isLiftable)
      ? loop.upperBound.map(this.termOf)
      : undefined;
  }

  nestOf(op: Operation, sizes: readonly Term[]): Nest {
    const { algebra } = this;
    const { body } = op.regions[0];
    const indices = sizes.map((size) => (size === algebra.integer(1) ? algebra.integer(0) : algebra.loop(size)));
    const loops = indices.filter((index) => index.kind === "variable");
    const store = body.terminator.previous as Operation;
    const {
      value: [value, address],
      guards,
    } = this.inLoops(loops, () => this.liftBody(body, indices, store));
    return { loops, buffer: memref.Store.view(store).memref, address, value, guards, location: op.location };
  }
}
