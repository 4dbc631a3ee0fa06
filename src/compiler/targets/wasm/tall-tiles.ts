import * as arith from "../../../dialects/arith/ops.ts";
import { type Block, Builder, Cloner, index, type Operation, range, type Value } from "../../../dialects/kit.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { TILE_LOOP } from "../../schedule/contraction.ts";

/** Writes several iterations of one loop side by side. Each copy has a `Cloner`, which knows that copy's values. */
class Jammer {
  constructor(private readonly copies: readonly Cloner[]) {}

  private inEachCopy(values: readonly Value[]): Value[] {
    return this.copies.flatMap((copy) => values.map((value) => copy.lookup(value)));
  }

  private dealOut(originals: readonly Value[], values: readonly Value[]): void {
    for (const [i, copy] of this.copies.entries()) copy.map(originals, values.slice(i * originals.length));
  }

  /** What the first copy has computed from the same operands is shared. */
  private copyOps(b: Builder, ops: readonly Operation[]): void {
    const [first] = this.copies;
    for (const copy of this.copies)
      for (const op of ops) {
        const isShared = copy !== first && op.operands.every((value) => copy.lookup(value) === first.lookup(value));
        if (isShared) copy.map(op.results, op.results.map(first.lookup, first));
        else b.clone(op, copy);
      }
  }

  private mergeLoops(b: Builder, op: Operation): void {
    const { lowerBound, upperBound, step, initArgs, region } = scf.For.view(op);
    const [lower, upper, stride] = [lowerBound, upperBound, step].map((bound) =>
      this.copies[0].lookup(bound).as(index),
    );
    const [counter, ...carried] = region.body.arguments;
    const results = scf.buildFor(b, { lower, upper, step: stride }, this.inEachCopy(initArgs), (inner, i, values) => {
      for (const copy of this.copies) copy.map([counter], [i]);
      this.dealOut(carried, values);
      return this.copyBlock(inner, region.body);
    });
    this.dealOut(op.results, results);
  }

  /** Gives what the copies yield. */
  copyBlock(b: Builder, block: Block): Value[] {
    const straight: Operation[] = [];
    for (const op of block.ops.slice(0, -1))
      if (op.def === scf.For) {
        this.copyOps(b, straight.splice(0));
        this.mergeLoops(b, op);
      } else straight.push(op);
    this.copyOps(b, straight);
    return this.inEachCopy(block.terminator.operands);
  }
}

/** `loop` is left with the tiles that do not fill a tall one. */
function stackTilesOf(loop: Operation, factor: number): void {
  const { upperBound, region } = scf.For.view(loop);
  const b = Builder.before(loop);
  const [lower, step] = [0, factor].map((value) => arith.indexValue(b, value));
  const whole = b.create(arith.DivUI, { lhs: upperBound.as(index), rhs: step });
  const upper = b.create(arith.MulI, { lhs: whole, rhs: step }).as(index);
  scf.buildFor(b, { lower, upper, step }, [], (inner, first) => {
    const tiles = range(factor).map((i) => inner.create(arith.AddI, { lhs: first, rhs: arith.indexValue(inner, i) }));
    return new Jammer(tiles.map((tile) => new Cloner().map(region.body.arguments, [tile]))).copyBlock(
      inner,
      region.body,
    );
  });
  scf.For.update(loop, { lowerBound: upper });
}

/** Makes the contractions of `kernels` run `factor` register tiles at once. Gives whether there were any. */
export function stackTiles(kernels: readonly Operation[], factor: number): boolean {
  const loops: Operation[] = [];
  for (const kernel of kernels) kernel.walk((op) => op.attribute(TILE_LOOP) && loops.push(op));
  for (const loop of loops) stackTilesOf(loop, factor);
  return loops.length > 0;
}
