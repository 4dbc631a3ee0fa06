// Nests of loops over a few shared buffers, whose iterations depend on each other as those of stencils and products do.
import type { Index } from "../../../dialects/affine/applied-map.ts";
import * as affine from "../../../dialects/affine/ops.ts";
import * as arith from "../../../dialects/arith/ops.ts";
import {
  AffineConstant,
  AffineDim,
  type AffineExpr,
  AffineMap,
  AffineSymbol,
  type Builder,
  IntegerSet,
  type IntegerType,
  i32,
  index,
  indexType,
  MemRefType,
  range,
  rankedMemRef,
  ShapedData,
  StridedLayoutAttr,
  typesOf,
  type Value,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { giveUp } from "../draft.ts";
import type { Writer } from "../writer.ts";
import { type Recipe, recipe } from "./recipe.ts";

type Buffer = Value<MemRefType>;
type Word = Value<IntegerType>;

/** Variables stay below this, which leaves room for a shift. */
const END = 7;
const SIZE = END + 2;

const word = (value: Value): Word => value as Word;

/** It is not commutative, so that a change of order shows. */
function mix(b: Builder, lhs: Word, rhs: Word): Word {
  const scaled = b.create(arith.MulI, { lhs, rhs: arith.constant(b, i32, 3) });
  return word(b.create(arith.SubI, { lhs: scaled, rhs }));
}

const wordOf = (b: Builder, variable: Value): Word =>
  variable.is(index) ? word(b.create(arith.IndexCast, { in: variable, out: i32 })) : word(variable);

class NestWriter {
  private readonly buffers: Buffer[];
  /** How often a choice is an unusual one. Passes apply to the tame programs, and must decline the wild ones. */
  private readonly wildness: number;
  private readonly start: number;
  private readonly end: number;
  private readonly symbol: Index;
  private latest: Buffer;

  constructor(private readonly w: Writer) {
    const { random } = w;
    this.wildness = random.pick([0.02, 0.1, 0.1, 0.3]);
    this.start = random.between(0, 1);
    this.end = random.between(4, END);
    this.symbol = w.index(random.between(2, END));
    const rank = random.between(1, 2);
    this.buffers = random.several(2, 4, (i) => this.buffer(this.isWild() ? random.below(3) : rank, i === 0));
    this.latest = this.buffers[0];
    if (this.isWild()) this.buffers.push(this.aliasOf(random.pick(this.buffers)));
  }

  private isWild(): boolean {
    return this.w.random.chance(this.wildness);
  }

  private buffer(rank: number, isArgument: boolean): Buffer {
    const { w } = this;
    const shape = range(rank).map(() => SIZE);
    const type = MemRefType.get(shape, i32);
    if (isArgument || w.random.chance(0.6)) {
      const contents = ShapedData.generate(shape, () => BigInt(w.random.below(1000)));
      return (w.source(type, contents) ?? giveUp()).as(rankedMemRef);
    }
    const layout = w.random.chance(0.2) ? StridedLayoutAttr.get([1, SIZE + 1].slice(0, rank), 2) : undefined;
    const local = w.b.create(memref.Alloc, { dynamicSizes: [], symbolOperands: [], memref: type.withLayout(layout) });
    if (w.random.chance(0.5)) this.fill(w.b, local, []);
    return local;
  }

  private aliasOf(source: Buffer): Buffer {
    if (source.type.layout) return source;
    const { shape } = source.type;
    return memref.reinterpretCast(this.w.b, source, 0, shape, [1, SIZE].slice(0, shape.length));
  }

  private fill(b: Builder, buffer: Buffer, indices: readonly Index[]): void {
    if (indices.length < buffer.type.rank) {
      const bounds = [0, SIZE].map((end) => ({ map: AffineMap.constant(end), operands: [] }));
      this.loop(b, bounds, 1, [], (inner, i) => void this.fill(inner, buffer, [...indices, i]));
      return;
    }
    const value = indices.reduce((sum, i) => mix(b, sum, wordOf(b, i)), arith.constant(b, i32, 5));
    b.create(affine.Store, { value, memref: buffer, map: AffineMap.identity(indices.length), indices });
  }

  private subscript(dim: number, rank: number, depth: number): AffineExpr {
    const { random } = this.w;
    const any = (): AffineExpr => AffineDim.get(random.below(depth));
    if (depth === 0) return AffineConstant.get(random.below(SIZE));
    const usual = dim < depth && (depth <= rank || random.chance(0.7)) ? AffineDim.get(dim) : any();
    if (!this.isWild() && !this.isWild()) return usual;
    const before = usual.add(this.start > 0 ? -1 : 2);
    return random.pick([
      usual.add(1),
      before,
      usual.add(1),
      before,
      any(),
      AffineConstant.get(random.below(SIZE)),
      AffineConstant.get(END).sub(usual),
      usual.floorDiv(2),
      usual.mod(3),
      usual.mul(2).mod(SIZE),
      usual.add(any()).floorDiv(2),
    ]);
  }

  private place(
    buffer: Buffer,
    indices: readonly Index[],
  ): { memref: Buffer; map: AffineMap; indices: readonly Index[] } {
    const { rank } = buffer.type;
    const results = range(rank).map((dim) => this.subscript(dim, rank, indices.length));
    return { memref: buffer, map: AffineMap.get(indices.length, 0, results), indices };
  }

  private load(b: Builder, buffer: Buffer, indices: readonly Index[]): Word {
    const place = this.place(buffer, indices);
    if (!(this.isWild() && this.isWild())) return word(b.create(affine.Load, place));
    return word(b.create(memref.Load, { memref: buffer, indices: affine.expandMap(b, place.map, indices) }));
  }

  /** Mostly it reads what was last written, as a chain of stages does. */
  private statement(b: Builder, indices: readonly Index[], extra: readonly Value[] = []): void {
    const { random } = this.w;
    const inputs = [this.latest, ...random.several(0, 1, () => random.pick(this.buffers))];
    const terms = [...inputs.map((buffer) => this.load(b, buffer, indices)), ...extra.map(word)];
    if (indices.length > 0 && random.chance(0.4)) terms.push(wordOf(b, random.pick(indices)));
    const output = random.pick(this.buffers);
    const place = this.place(output, indices);
    if (random.chance(0.2)) terms.push(word(b.create(affine.Load, place)));
    b.create(affine.Store, {
      ...place,
      value: terms.reduce((sum, term) => mix(b, sum, term), arith.constant(b, i32, 1)),
    });
    if (random.chance(0.8)) this.latest = output;
  }

  private bounds(indices: readonly Index[]): affine.AppliedMap[] {
    const { random } = this.w;
    return [this.start, this.end].map((usual) => {
      if (!this.isWild()) return { map: AffineMap.constant(usual), operands: [] };
      if (random.chance(0.5)) return { map: AffineMap.constant(random.between(1, END)), operands: [] };
      const limit = random.several(0, 1, () => AffineConstant.get(usual));
      if (indices.length > 0 && random.chance(0.5))
        return { map: AffineMap.get(1, 0, [AffineDim.get(0), ...limit]), operands: [random.pick(indices)] };
      return { map: AffineMap.get(0, 1, [AffineSymbol.get(0), ...limit]), operands: [this.symbol] };
    });
  }

  private loop(
    b: Builder,
    [lower, upper]: readonly affine.AppliedMap[],
    step: number,
    inits: readonly Value[],
    fill: (inner: Builder, variable: Index, carried: readonly Value[]) => readonly Value[] | undefined,
  ): readonly Value[] {
    return b.create(affine.For, {
      lowerBoundMap: lower.map,
      lowerBoundOperands: lower.operands,
      upperBoundMap: upper.map,
      upperBoundOperands: upper.operands,
      step: BigInt(step),
      inits,
      results: typesOf(inits),
      region: b.region([indexType, ...typesOf(inits)], (inner, [variable, ...carried]) =>
        inner.create(affine.Yield, { operands: fill(inner, variable.as(index), carried) ?? [] }),
      ),
    });
  }

  private conditional(b: Builder, indices: readonly Index[]): void {
    const { random } = this.w;
    const expr = this.subscript(0, 1, indices.length).sub(this.subscript(1, 1, indices.length).add(random.below(3)));
    const [thenRegion, elseRegion] = range(2).map((side) =>
      b.region([], (inner) => {
        if (side === 0 || random.chance(0.5)) this.statement(inner, indices);
        inner.create(affine.Yield, { operands: [] });
      }),
    );
    const condition = IntegerSet.get(indices.length, 0, [{ expr, isEquality: random.chance(0.3) }]);
    b.create(affine.If, { condition, operands: indices, thenRegion, elseRegion, results: [] });
  }

  private reduction(b: Builder, indices: readonly Index[], depth: number, init: Word): Word {
    const [total] = this.loop(b, this.bounds(indices), 1, [init], (inner, i, [sum]) => {
      const zero = (): Word => arith.constant(inner, i32, 0);
      const at = [...indices, i];
      const rhs = depth > 1 ? this.reduction(inner, at, depth - 1, zero()) : this.load(inner, this.latest, at);
      return [this.isWild() ? mix(inner, word(sum), rhs) : inner.create(arith.AddI, { lhs: word(sum), rhs })];
    });
    return word(total);
  }

  /** Writes `depth` more loops, and what is in and between them. */
  nest(b: Builder, indices: readonly Index[], depth: number): void {
    const { random } = this.w;
    if (this.isWild()) this.statement(b, indices);
    if (depth === 0) {
      if (this.isWild() && random.chance(0.5)) this.conditional(b, indices);
      else for (let count = random.pick([1, 1, 2]); count > 0; count--) this.statement(b, indices);
    } else if (random.chance(0.08)) {
      this.statement(b, indices, [this.reduction(b, indices, depth, arith.constant(b, i32, 7))]);
    } else {
      const step = this.isWild() ? random.between(2, 3) : 1;
      this.loop(b, this.bounds(indices), step, [], (inner, i) => void this.nest(inner, [...indices, i], depth - 1));
      if (indices.length > 0 && this.isWild()) this.nest(b, indices, depth);
    }
  }

  program(): void {
    const { random } = this.w;
    const usual = Math.max(1, this.latest.type.rank);
    for (let count = random.between(1, 4); count > 0; count--)
      this.nest(this.w.b, [], random.chance(0.7) ? usual : random.between(1, 3));
    // What ends in a local buffer only shows if something passes it on.
    if (this.latest.definingOp) {
      this.buffers.length = 1;
      this.nest(this.w.b, [], usual);
    }
  }
}

/** A perfect nest of `scf.for` that folds its variables into one number. Its bounds may cross. */
function countedNest(w: Writer): void {
  const { random } = w;
  const type = random.pick([indexType, indexType, i32]);
  const number = (least: number, most: number): Word =>
    word(w.source(type, BigInt(random.between(least, most))) ?? giveUp());
  const ranges = random.several(2, 3, () => ({
    lowerBound: number(-2, 2),
    upperBound: number(-2, 5),
    step: number(1, 3),
  }));
  const nest = (b: Builder, depth: number, total: Value, seen: readonly Value[]): Value => {
    if (depth === ranges.length) return seen.reduce<Word>((sum, each) => mix(b, sum, wordOf(b, each)), word(total));
    const region = b.region([type, i32], (inner, [variable, carried]) => {
      const used = random.chance(0.2) ? [variable, carried] : [variable];
      inner.create(scf.Yield, { results: [nest(inner, depth + 1, carried, [...seen, ...used])] });
    });
    return b.create(scf.For, { ...ranges[depth], initArgs: [total], region })[0];
  };
  nest(w.b, 0, arith.constant(w.b, i32, 1), []);
}

export const loopNestRecipes: readonly Recipe[] = [
  recipe(affine.For, 4, (w) => (w.depth === 0 ? new NestWriter(w).program() : giveUp())),
  recipe(scf.For, 1, countedNest),
];
