import * as arith from "../../dialects/arith/ops.ts";
import * as func from "../../dialects/func/ops.ts";
import {
  type Block,
  Builder,
  DenseElementsAttr,
  DictionaryAttr,
  Equivalence,
  FunctionType,
  isNumberType,
  lookupSymbol,
  type Operation,
  OpHasher,
  producer,
  Region,
  typesOf,
  UnitAttr,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { eraseDeadOps, functionsOf } from "../functions.ts";
import { Globals } from "../plan/globals.ts";
import type { Target } from "../target.ts";
import { Algebra } from "../terms/algebra.ts";
import { Emitter } from "../terms/emitter.ts";
import { everywhere, findTerms, isReduced, type Source, type Term } from "../terms/term.ts";
import { emitContraction } from "./contraction.ts";
import { emitGeneral } from "./general.ts";
import { Kernel } from "./kernel.ts";
import { splitLoops } from "./loops.ts";
import { type Nest, NestLifter, substituted } from "./nest.ts";
import { type Constants, WeightPacker } from "./pack-weights.ts";
import { asContraction, withLongInnerLoop } from "./roles.ts";
import { workOf } from "./work.ts";

/** On a function: it is a kernel, and each call of it is a launch. */
export const KERNEL = "tessera.kernel";

function contentsOf(source: Source): DenseElementsAttr | undefined {
  const read = producer(producer(source as Value, memref.Cast)?.source, memref.GetGlobal);
  const global = read && memref.Global.match(lookupSymbol(read.op, read.name));
  return global?.constant && global.initial_value instanceof DenseElementsAttr ? global.initial_value : undefined;
}

/** The kernels of a module. Layers that differ only in their weights share one. */
class KernelLibrary {
  private readonly hasher = new OpHasher();
  private readonly byHash = new Map<number, { fn: Operation; name: string }[]>();

  constructor(private readonly globals: Globals) {}

  nameOf(body: Block, kind: string, { location }: Nest): string {
    eraseDeadOps(body);
    const discardable = DictionaryAttr.get([[KERNEL, UnitAttr.instance]]);
    const function_type = FunctionType.get(typesOf(body.arguments), []);
    const fn = func.Func.instantiate(
      { sym_name: kind, sym_visibility: "private", function_type, body: new Region(body), discardable },
      location,
    );
    const hash = this.hasher.hash(fn);
    // A check's location is part of its message.
    const checksOf = (op: Operation): string => {
      const locations: string[] = [];
      op.walk((inner) => inner.name === "cf.assert" && locations.push(String(inner.location)));
      return locations.join();
    };
    const twin = this.byHash
      .get(hash)
      ?.find(
        (other) => new Equivalence().regions(other.fn.regions[0], fn.regions[0]) && checksOf(other.fn) === checksOf(fn),
      );
    if (twin) return twin.name;
    const name = this.globals.freshName(kind);
    func.Func.update(fn, { sym_name: name });
    this.globals.module.regions[0].body.insert(fn);
    this.byHash.set(hash, [...(this.byHash.get(hash) ?? []), { fn, name }]);
    return name;
  }
}

class Scheduler {
  private readonly algebra = new Algebra();
  private readonly lifter = new NestLifter(this.algebra);

  constructor(
    private readonly target: Target,
    private readonly globals: Globals,
    private readonly library: KernelLibrary,
  ) {}

  private launch(host: Emitter, nest: Nest, kind: string, emit: (kernel: Kernel) => void): void {
    const { algebra } = this;
    const kernel = new Kernel(algebra, this.target, nest.location);
    emit(kernel);
    const { operations, bytes } = workOf(algebra, nest);
    const captured = [...kernel.captured.keys()] as Value[];
    const args = [
      ...[algebra.integer(0), kernel.units].map(host.index),
      ...[operations, bytes, kernel.scratchBytes].map(host.scalar),
      ...captured.map((value) => (isNumberType(value.type) ? host.scalar(algebra.outer(value)) : value)),
    ];
    host.builder.create(func.Call, { callee: this.library.nameOf(kernel.body, kind, nest), args, results: [] });
  }

  private scheduleNest(host: Emitter, given: Nest): void {
    const { algebra, target } = this;
    const nest = splitLoops(algebra, given);
    const found = asContraction(algebra, target, nest, (source) => contentsOf(source) !== undefined);
    if (!found) {
      this.launch(host, nest, findTerms([nest.value], isReduced, everywhere).length > 0 ? "reduce" : "map", (kernel) =>
        emitGeneral(kernel, nest),
      );
      return;
    }
    const constants: Constants = { contentsOf, bufferOf: (contents) => this.globals.constant(host.builder, contents) };
    const packer = new WeightPacker(algebra, target, constants);
    const contraction = packer.packAll(withLongInnerLoop(algebra, found));
    const { rows, columns } = contraction;
    // With one row nothing is used twice, so the operands are streamed as they lie.
    const oneRow = {
      ...substituted(algebra, contraction.nest, rows ? [[rows, algebra.integer(0)]] : []),
      loops: contraction.nest.loops.filter((loop) => loop !== rows),
    };
    host.branch(
      algebra.compare("eq", rows?.size ?? 1, 1),
      () => this.launch(host, oneRow, "matvec", (kernel) => emitGeneral(kernel, oneRow, columns)),
      () =>
        rows &&
        this.launch(host, contraction.nest, "matmul", (kernel) =>
          emitContraction(kernel, contraction, rows, packer.packed),
        ),
    );
  }

  /** Replaces a parallel loop by a launch. Kernels may take every loop to have an iteration. */
  private replace(op: Operation, sizes: readonly Term[]): void {
    const { algebra } = this;
    const host = new Emitter(algebra, Builder.before(op));
    const conditions = sizes.map((size) => algebra.compare("sgt", size, 0));
    host.branch(
      conditions.reduce((a, b) => algebra.op(arith.AndI, [a, b])),
      () =>
        algebra.scoped(() => {
          for (const condition of conditions) algebra.assume(condition);
          this.scheduleNest(host, this.lifter.nestOf(op, sizes));
        }),
    );
    op.erase();
  }

  scheduleBlock(block: Block): void {
    for (const op of block.ops) {
      const sizes = this.lifter.sizesOfNest(op);
      if (sizes) this.replace(op, sizes);
      else {
        this.lifter.follow(op);
        for (const inner of op.regions.flatMap((region) => region.blocks))
          this.algebra.scoped(() => this.scheduleBlock(inner));
      }
    }
  }
}

/** Turns each parallel loop into a tiled, vectorized kernel for `target`, and packs the weights that it reads. */
export function schedule(module: Operation, target: Target): void {
  const globals = new Globals(module);
  const library = new KernelLibrary(globals);
  for (const {
    regions: [{ body }],
  } of functionsOf(module)) {
    new Scheduler(target, globals, library).scheduleBlock(body);
    eraseDeadOps(body);
  }
}
