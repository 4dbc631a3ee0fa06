import {
  Block,
  Builder,
  DYNAMIC,
  elementBytes,
  index,
  type Location,
  MemRefType,
  type Type,
  type Value,
} from "../../../dialects/kit.ts";
import * as memref from "../../../dialects/memref/ops.ts";
import * as scf from "../../../dialects/scf/ops.ts";
import { ALIGNMENT } from "../../../runtime/module-format.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { termType } from "../../../terms/table.ts";
import { integerOf, type Readable, staticSize, type Term, type Variable } from "../../../terms/term.ts";
import type { Target } from "../../target.ts";
import { VectorEmitter } from "./vector-emitter.ts";

/** A kernel or a routine that is being built. Values from outside become its parameters as it turns out to need them. */
export class Kernel extends VectorEmitter {
  /** The outside value for each parameter after the first ones. */
  readonly captured: Map<Value, Value> = new Map();
  private readonly inScratch = new Map<Readable, Value>();
  /** Counts the elements of a vector. */
  readonly lane: Variable;
  private isInUnit = false;
  units: Term;
  scratchBytes: Term;

  constructor(
    algebra: Algebra,
    target: Target,
    location: Location,
    firstParameters: readonly Type[],
    readonly body: Block = new Block(firstParameters, location),
  ) {
    super(algebra, new Builder(body, undefined, location), target);
    this.lane = algebra.lane(target.lanes);
    this.units = algebra.integer(1);
    this.scratchBytes = algebra.integer(0);
  }

  protected override resolve(source: Readable): Value {
    return this.capture(source as Value);
  }

  /** What stands for `outside` in here. */
  capture(outside: Value): Value {
    const value = this.inScratch.get(outside) ?? outside;
    if (value.block === this.body) return value;
    const parameter = this.captured.get(value) ?? this.body.addArgument(termType(value.type), this.builder.location);
    this.captured.set(value, parameter);
    return parameter;
  }

  /** A buffer that each thread has to itself. `count` must be the same for every unit. */
  scratch(element: Type, count: Term): Value {
    this.scratchBytes = this.algebra.add(this.scratchBytes, this.algebra.mul(count, elementBytes(element)), ALIGNMENT);
    return this.atLevel(0, () =>
      this.builder.create(memref.Alloca, {
        dynamicSizes: [this.index(count)],
        memref: MemRefType.get([DYNAMIC], element),
      }),
    );
  }

  private get hasScratch(): boolean {
    return integerOf(this.scratchBytes) !== 0n;
  }

  /** Has scratch stand in for one of the host's buffers. */
  keepInScratch(buffer: Readable, element: Type, count: Term): void {
    this.inScratch.set(buffer, this.scratch(element, count));
  }

  /** Makes each iteration of `loops` a unit, which any thread may run. Inside a unit, they are plain loops. */
  forEachUnit(loops: readonly Variable[], emitUnit: () => void): void {
    if (this.isInUnit) {
      this.forEach(loops, () => this.within(this.builder, [], true, emitUnit));
      return;
    }
    this.isInUnit = true;
    const { loop, replacements } = this.algebra.flatten(loops);
    const [lower, upper] = this.body.arguments.slice(0, 2).map((bound) => bound.as(index));
    this.units = loop.size;
    scf.buildFor(this.builder, { lower, upper }, [], (inner, unit) =>
      this.within(inner, [[loop, unit]], false, () => {
        const indices = loops.map((each, i) => [each, this.index(replacements[i][1])] as const);
        // Scratch changes from unit to unit, so loads from it must stay inside.
        this.within(inner, indices, this.hasScratch, emitUnit);
      }),
    );
  }

  /** Runs `body` for each index below `count`, with no loop if there is just one. */
  repeat(count: Term, body: (index: Term) => void): void {
    const known = staticSize(count);
    if (known === 1) body(this.algebra.integer(0));
    else if (known !== 0) this.forEach([this.algebra.loop(count)], ([index]) => body(index));
  }

  forEach(loops: readonly Variable[], body: (loops: readonly Variable[]) => void): void {
    this.loopNest(loops, [], () => {
      body(loops);
      return [];
    });
  }

  /** Runs `emit` with `variable` having the value of `term`. */
  binding(variable: Variable, term: Term, emit: () => void): void {
    this.within(this.builder, [[variable, this.index(term)]], false, emit);
  }
}
