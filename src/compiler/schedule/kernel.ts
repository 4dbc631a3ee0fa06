import {
  Block,
  Builder,
  DYNAMIC,
  elementBytes,
  f64,
  i64,
  index,
  indexType,
  type Location,
  MemRefType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import * as scf from "../../dialects/scf/ops.ts";
import { ALIGNMENT } from "../../runtime/module-format.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { termType } from "../../terms/table.ts";
import { integerOf, type Source, staticSize, type Term, type Variable } from "../../terms/term.ts";
import type { Target } from "../target.ts";
import { VectorEmitter } from "./vector-emitter.ts";

/** On a function: it is a kernel, and each call of it is a launch. */
export const KERNEL = "tessera.kernel";

/**
 * A kernel is a function whose first parameters are these: the range of units to run; and, for the runtime only, the
 * operations and bytes of the whole launch, and the scratch bytes that each thread needs.
 */
export const LAUNCH_PARAMETERS: readonly Type[] = [indexType, indexType, f64, f64, i64];

/** A kernel being built. The host's values become its parameters as it turns out to need them. */
export class Kernel extends VectorEmitter {
  /** The host's value for each parameter after the launch parameters. */
  readonly captured: Map<Value, Value> = new Map();
  private readonly inScratch = new Map<Source, Value>();
  private isInUnit = false;
  units: Term;
  scratchBytes: Term;

  constructor(
    algebra: Algebra,
    target: Target,
    location: Location,
    readonly body: Block = new Block(LAUNCH_PARAMETERS, location),
  ) {
    super(algebra, new Builder(body, undefined, location), target);
    this.units = algebra.integer(1);
    this.scratchBytes = algebra.integer(0);
  }

  protected override resolve(source: Source): Value {
    const value = this.inScratch.get(source) ?? (source as Value);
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

  /** Has scratch stand in for one of the host's buffers. */
  keepInScratch(buffer: Source, element: Type, count: Term): void {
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
        this.within(inner, indices, integerOf(this.scratchBytes) !== 0n, emitUnit);
      }),
    );
  }

  /** Runs `body` for each index below `count`, with no loop if there is just one. */
  repeat(count: Term, body: (index: Term) => void): void {
    const known = staticSize(count);
    if (known === 1) body(this.algebra.integer(0));
    else if (known !== 0) this.forEach([this.algebra.loop(count)], ([index]) => body(index));
  }

  forEach(loops: readonly Variable[], body: (loops: readonly Variable[]) => void, depth = 0): void {
    if (depth === loops.length) body(loops);
    else
      this.loop(loops[depth], [], () => {
        this.forEach(loops, body, depth + 1);
        return [];
      });
  }
}
