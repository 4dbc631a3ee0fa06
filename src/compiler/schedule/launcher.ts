import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Builder,
  DenseElementsAttr,
  i1,
  isNumberType,
  lookupSymbol,
  producer,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Emitter } from "../../terms/emitter.ts";
import { everywhere, findTerms, isLoad, isReduced, type Source, type Term, type Variable } from "../../terms/term.ts";
import type { Globals } from "../plan/globals.ts";
import type { Target } from "../target.ts";
import { emitContraction, INTERLEAVED, mayInterleave } from "./contraction.ts";
import { factorOutScales } from "./factoring.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { emitGeneral } from "./general.ts";
import { Kernel } from "./kernel.ts";
import type { KernelLibrary } from "./library.ts";
import { type Nest, originOf, substituted } from "./nest.ts";
import { WeightPacker } from "./pack-weights.ts";
import { asContraction, productOf, withCoalescedReduction, withLongInnerLoop, withReduction } from "./roles.ts";
import { emitRowGroup, type RowGroup } from "./row-groups.ts";
import { workOf } from "./work.ts";

function contentsOf(source: Source): DenseElementsAttr | undefined {
  const read = producer(producer(source as Value, memref.Cast)?.source, memref.GetGlobal);
  const global = read && memref.Global.match(lookupSymbol(read.op, read.name));
  return global?.constant && global.initial_value instanceof DenseElementsAttr ? global.initial_value : undefined;
}

export const isConstant = (source: Source): boolean => contentsOf(source) !== undefined;

/** Runs the code that `emit` writes into a kernel, which does the work of `nest`. */
type Run = (kind: string, nest: Nest, emit: (kernel: Kernel) => void) => void;

/** How to launch a kernel again. */
export interface BuiltKernel {
  readonly name: string;
  readonly units: Term;
  /** The rest of the launch parameters. */
  readonly estimates: readonly Term[];
  /** Each is a number of the host's, or the position of a buffer in the nests' fingerprint. */
  readonly parameters: readonly (Term | number)[];
}

/** Emits, at one place in the host's code, the launches that do some nests. */
export class Launcher extends Emitter {
  /** The constants that have been padded to whole panels. */
  private readonly packed = new Set<Source>();

  /** `built` holds the kernels that were built under facts which still hold here, so that each layer need not build its own. */
  constructor(
    algebra: Algebra,
    builder: Builder,
    private readonly target: Target,
    private readonly globals: Globals,
    private readonly library: KernelLibrary,
    private readonly built: Map<string, BuiltKernel>,
  ) {
    super(algebra, builder);
  }

  private build(
    kind: string,
    nests: readonly Nest[],
    sources: readonly Source[],
    emit: (kernel: Kernel) => void,
  ): BuiltKernel {
    const { algebra } = this;
    const [{ location }] = nests;
    const kernel = new Kernel(algebra, this.target, location);
    emit(kernel);
    kernel.builder.create(func.Return, {});
    const { operations, bytes } = workOf(algebra, nests);
    return {
      name: this.library.nameOf(kernel.body, kind, location),
      units: kernel.units,
      estimates: [operations, bytes, kernel.scratchBytes],
      parameters: [...kernel.captured.keys()].map((value) =>
        isNumberType(value.type) ? algebra.outer(value) : sources.indexOf(value),
      ),
    };
  }

  private launch(kind: string, nests: readonly Nest[], emit: (kernel: Kernel) => void): void {
    const { text, sources } = fingerprintOf(nests, (source) =>
      this.packed.has(source) ? "packed" : isConstant(source) ? "constant" : originOf(source),
    );
    const key = `${kind} ${text}`;
    const built = this.built.get(key) ?? this.build(kind, nests, sources, emit);
    this.built.set(key, built);
    const args = [
      ...[this.algebra.integer(0), built.units].map(this.index),
      ...built.estimates.map(this.scalar),
      ...built.parameters.map((each) => (typeof each === "number" ? (sources[each] as Value) : this.scalar(each))),
    ];
    this.builder.located(nests[0].location).create(func.Call, { callee: built.name, args, results: [] });
  }

  /** Picks the kind of kernel for `nest`. Where that depends on a size, `chooser` branches on it. */
  private choose(nest: Nest, chooser: Emitter, run: Run): void {
    const { algebra, target } = this;
    const found = asContraction(algebra, target, nest, isConstant);
    if (!found) {
      run(findTerms([nest.value], isReduced, everywhere).length > 0 ? "reduce" : "map", nest, (kernel) =>
        emitGeneral(kernel, nest),
      );
      return;
    }
    const packer = new WeightPacker(algebra, target, {
      contentsOf,
      bufferOf: (contents): Source => {
        const buffer = this.globals.constant(this.builder, contents);
        this.packed.add(buffer);
        return buffer;
      },
    });
    const contraction = withCoalescedReduction(algebra, packer.packAll(withLongInnerLoop(algebra, found, isConstant)));
    const { nest: whole, rows, columns } = contraction;
    const streamed = withReduction(algebra, contraction, factorOutScales(algebra, productOf(whole).reduction)).nest;
    // With one row nothing is used twice, so the operands are streamed as they lie.
    const oneRow = {
      ...substituted(algebra, streamed, rows ? [[rows, algebra.integer(0)]] : []),
      loops: whole.loops.filter((loop) => loop !== rows),
    };
    const arePacked = findTerms([whole.value], isLoad, everywhere).some(({ source }) => this.packed.has(source));
    const runBlocked = (loop: Variable): void => {
      const blocked = (kind: string, isInterleaved: boolean) => (): void =>
        run(kind, whole, (kernel) => emitContraction(kernel, contraction, loop, this.packed, isInterleaved));
      const { minRows, maxRows } = INTERLEAVED;
      const isFew =
        !target.hasPrefetch && mayInterleave(contraction, loop, this.packed)
          ? algebra.op(arith.AndI, [
              algebra.compare("sge", loop.size, minRows),
              algebra.compare("sle", loop.size, maxRows),
            ])
          : algebra.number(i1, 0);
      chooser.branch(isFew, blocked("fewrows", true), blocked("matmul", false));
    };
    chooser.branch(
      algebra.compare("eq", rows?.size ?? 1, 1),
      () => run("matvec", oneRow, (kernel) => emitGeneral(kernel, oneRow, { loop: columns, arePacked })),
      () => rows && runBlocked(rows),
    );
  }

  launchNest(nest: Nest): void {
    this.choose(nest, this, (kind, done, emit) => this.launch(kind, [done], emit));
  }

  launchGroup(group: RowGroup, nests: readonly Nest[]): void {
    this.launch("rows", nests, (kernel) =>
      emitRowGroup(kernel, group, (member) => this.choose(member, kernel, (_kind, _nest, emit) => emit(kernel))),
    );
  }
}
