import { range } from "../dialects/kit.ts";
import type { Term } from "../terms/term.ts";
import type { ScalarProgram } from "./program.ts";
import type { ScalarExpr } from "./scalar.ts";
import { spellShape } from "./shapes.ts";

type Sizes = readonly ScalarExpr[];

/** NumPy's broadcasting, on sizes that may turn out to be 1 only at run time. */
export class Broadcasts {
  /** For a size that broadcasting made, the sizes that it was made from. */
  private readonly sources = new Map<Term, Sizes>();

  constructor(private readonly program: ScalarProgram) {}

  private sourcesOf(size: ScalarExpr): Sizes {
    return this.sources.get(size.term) ?? [size];
  }

  /** Whether `part` has been broadcast into `size` before. */
  absorbs(size: ScalarExpr, part: ScalarExpr): boolean {
    return this.sourcesOf(part).every((source) => this.sourcesOf(size).some((other) => other.is(source)));
  }

  private commonSize(a: ScalarExpr, b: ScalarExpr, message: () => string): ScalarExpr {
    if (a.is(1) || b.is(1) || a.is(b)) return a.is(1) ? b : a;
    const size = a.eq(1).select(b, a);
    // As one comparison, the check can tell the two sizes when it fails.
    if (!a.eq(b).or(a.eq(1)).or(b.eq(1)).known) this.program.requireEqual(size, b.eq(1).select(a, b), message());
    if (a.known !== undefined || this.absorbs(a, b)) return a;
    if (b.known !== undefined || this.absorbs(b, a)) return b;
    if (!size.is(a)) this.sources.set(size.term, [...this.sourcesOf(a), ...this.sourcesOf(b)]);
    return size;
  }

  /** The shape that all of `shapes` broadcast to. */
  common(shapes: readonly Sizes[]): ScalarExpr[] {
    const rank = shapes.reduce((most, { length }) => Math.max(most, length), 0);
    const message = (): string => `the shapes ${shapes.map(spellShape).join(" and ")} cannot be broadcast together`;
    return range(rank).map((dim) =>
      shapes.flatMap((shape) => shape.at(dim - rank) ?? []).reduce((a, b) => this.commonSize(a, b, message)),
    );
  }

  /** Requires that `shape` broadcasts to `target`, and leaves that as it is. */
  requireInto(shape: Sizes, target: Sizes): void {
    const { program } = this;
    if (shape.every((size, dim) => size.is(1) || size.is(target.at(dim - shape.length) ?? -1))) return;
    const message = `the shape ${spellShape(shape)} cannot be broadcast to ${spellShape(target)}`;
    for (const [dim, size] of shape.entries()) {
      const wanted = target.at(dim - shape.length) ?? program.int(1);
      program.requireEqual(size.eq(1).select(wanted, size), wanted, message);
    }
  }
}
