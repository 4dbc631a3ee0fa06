import { type Type, Value } from "../../../dialects/kit.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { Polynomial, polynomialOf } from "../../../terms/polynomial.ts";
import { childrenOf, dependsOn, type Readable, type Reduction, type Term, type Variable } from "../../../terms/term.ts";

/** Stand-ins by position, so that routines which do the same are written with the very same terms. */
export class StandIns {
  private readonly values = new Map<string, Value>();
  private readonly loops = new Map<string, Variable>();
  private readonly accumulators = new Map<Type, Variable>();

  constructor(readonly algebra: Algebra) {}

  value(position: number, type: Type): Value {
    const key = `${position} ${type.id}`;
    const value = this.values.get(key) ?? new Value(type, undefined, position);
    this.values.set(key, value);
    return value;
  }

  accumulator(type: Type): Variable {
    const accumulator = this.accumulators.get(type) ?? this.algebra.accumulator(type);
    this.accumulators.set(type, accumulator);
    return accumulator;
  }

  loop(position: number, size: Term): Variable {
    const key = `${position} ${size.id}`;
    const loop = this.loops.get(key) ?? this.algebra.loop(size);
    this.loops.set(key, loop);
    return loop;
  }
}

/**
 * Rewrites a kernel's terms for a routine. Buffers, and whatever does not vary with the routine's own loops, become its
 * parameters. Constants stay, since an instruction can hold them.
 */
export class Parameters {
  /** What the kernel passes for each. */
  readonly args: (Term | Value)[] = [];
  readonly values: Value[] = [];
  /** The parameters that count something, and so are sizes. */
  readonly counts: Term[] = [];
  /** Equal for routines that were asked for the same terms. */
  key = "";
  private readonly algebra: Algebra;
  private readonly ownLoops: Variable[] = [];
  private readonly rewritten = new Map<Term, Term>();

  constructor(private readonly standIns: StandIns) {
    this.algebra = standIns.algebra;
  }

  private add(arg: Term | Value): Value {
    const value = this.standIns.value(this.args.length, arg.type);
    this.args.push(arg);
    this.values.push(value);
    return value;
  }

  private noted<T extends Term>(term: T): T {
    this.key += ` ${term.id}`;
    return term;
  }

  buffer(source: Readable): Value {
    const known = this.values[this.args.indexOf(source as Value)];
    const value = known ?? this.add(source as Value);
    this.key += ` %${value.index}`;
    return value;
  }

  /** A parameter for `term`, even if it is a constant here. */
  number(term: Term): Term {
    return this.noted(this.algebra.outer(this.add(term)));
  }

  /** Makes `loop` one of the routine's own. One that `isOpen` may have another size in each call. */
  loop(loop: Variable, isOpen = false): Variable {
    const size = isOpen || loop.size.kind !== "constant" ? this.number(loop.size) : loop.size;
    if (size.kind !== "constant") this.counts.push(size);
    const own = this.standIns.loop(this.ownLoops.length, size);
    this.ownLoops.push(loop);
    this.rewritten.set(loop, own);
    return this.noted(own);
  }

  /** Each product of the routine's loops gets one stride, and the rest is one offset. */
  private ofSum(term: Term): Term {
    const { algebra } = this;
    const strides = new Map<Term, Polynomial>();
    const varies = (atom: Term): boolean => dependsOn(atom, this.ownLoops);
    for (const { coefficient, atoms } of polynomialOf(term).monomials) {
      const part = algebra.mul(...atoms.filter(varies));
      const stride = Polynomial.of({ coefficient, atoms: atoms.filter((atom) => !varies(atom)) });
      strides.set(part, stride.add(strides.get(part) ?? 0n));
    }
    const parts = [...strides].map(([part, stride]) => {
      const { atoms } = polynomialOf(part).monomials[0];
      return algebra.mul(this.rewrite(algebra.sum(stride)), ...atoms.map((atom) => this.rewrite(atom)));
    });
    return algebra.add(...parts);
  }

  /** For one with a single accumulator. */
  private ofReduction({ loops, accumulators: [total], inits, steps }: Reduction): Term {
    const own = loops.map((loop) => (this.rewritten.get(loop) as Variable | undefined) ?? this.loop(loop));
    const accumulator = this.standIns.accumulator(total.type);
    this.rewritten.set(total, accumulator);
    const [init, step] = [inits[0], steps[0]].map((term) => this.rewrite(term));
    return this.algebra.reduced({ loops: own, accumulators: [accumulator], inits: [init], steps: [step], guards: [] });
  }

  private build(term: Term): Term {
    const { algebra } = this;
    if (!dependsOn(term, this.ownLoops)) return algebra.outer(this.add(term));
    if (term.kind === "sum") return this.ofSum(term);
    if (term.kind === "reduced") return this.ofReduction(term.reduction);
    const children = childrenOf(term).map((child) => this.rewrite(child));
    if (term.kind === "load") return algebra.load(this.buffer(term.source), children, term.type);
    if (term.kind === "apply") return algebra.apply(term.sample, children, term.result);
    throw new TypeError(`a routine's terms hold no ${term.kind}`);
  }

  private rewrite(term: Term): Term {
    if (term.kind === "constant") return term;
    const rewritten = this.rewritten.get(term) ?? this.build(term);
    this.rewritten.set(term, rewritten);
    return rewritten;
  }

  /** `term`, as the routine sees it. Its loops must have been named before. */
  term(term: Term): Term {
    return this.noted(this.rewrite(term));
  }
}
