import type { Operation, Value } from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { factsOf } from "../../dialects/tessera/facts.ts";
import { isSizeArithmetic, MAX_SIZE_DEPTH } from "../../dialects/tessera/layers.ts";
import * as tessera from "../../dialects/tessera/ops.ts";
import { Lifter } from "../../terms/lifter.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import type { Term } from "../../terms/term.ts";
import type { Nest } from "./nest.ts";

/** Reads dispatches on buffers as nests. Of the host's code it sees only how sizes are added and multiplied. */
export class DispatchReader extends Lifter {
  private depth = 0;

  protected override unbound(value: Value): Term {
    const op = value.definingOp;
    const isSeenThrough = op && isSizeArithmetic(op) && this.depth < MAX_SIZE_DEPTH;
    this.depth++;
    const term = isSeenThrough ? this.liftArithmetic(op)[0] : this.algebra.outer(value);
    this.depth--;
    this.bind(value, term);
    return term;
  }

  protected liftOther(op: Operation): Term[] {
    const reduce = tessera.Reduce.match(op);
    if (reduce) return this.liftReduction(reduce.extents.map(this.termOf), reduce.inits, reduce.body.body);
    const { memref: source, indices } = memref.Load.view(op);
    return [this.algebra.load(source, indices.map(this.termOf), op.result.type)];
  }

  /** A dispatch has no guard outside its loops. */
  protected guardHere(): void {}

  extentsOf(dispatch: Operation): Term[] {
    return tessera.Dispatch.view(dispatch).extents.map(this.termOf);
  }

  /** Assumes the facts of `dispatch`, and gives text that is equal for equal facts. */
  assumeFacts(dispatch: Operation): string {
    const { algebra } = this;
    const facts = factsOf(tessera.Dispatch.view(dispatch)).map((fact) => ({
      ...fact,
      factors: fact.factors.map(this.termOf),
    }));
    for (const { low, factors, high } of facts)
      if (factors.length === 1) algebra.assumeBetween(low, factors[0], high);
      else if (factors.every((factor) => polynomialOf(factor).atoms[0] === factor))
        algebra.facts.learnProduct({ atoms: factors, limit: high });
    return facts.map(({ low, factors, high }) => `${low} ${factors.map(({ id }) => id)} ${high}`).join();
  }

  nestOf(dispatch: Operation): Nest {
    const { dest, kind, body } = tessera.Dispatch.view(dispatch);
    const loops = this.extentsOf(dispatch).map((size) => this.algebra.loop(size));
    const { value: stored, guards } = this.inLoops(loops, () => this.liftBody(body.body, loops));
    const [value, address] = stored;
    return {
      loops,
      kind: kind as tessera.DispatchKind,
      buffer: dest,
      address,
      value,
      guards,
      location: dispatch.location,
    };
  }
}
