import * as cf from "../../dialects/cf/ops.ts";
import {
  type AnyOpDef,
  Block,
  Builder,
  elementOf,
  i64,
  isNumberType,
  Operation,
  Region,
  typesOf,
  UnrankedTensorType,
} from "../../dialects/kit.ts";
import * as scf from "../../dialects/scf/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Symbols } from "../../ir/symbol-names.ts";
import { isScalarArithmetic } from "../../terms/lifter.ts";
import type { Decisions } from "../decisions.ts";
import type { Target } from "../target.ts";
import { cannotCompile } from "../unsupported.ts";
import { checkLoopStep } from "./checks.ts";
import { Fusion, isTensor } from "./fusion.ts";
import { IntegerProducts } from "./integer-products.ts";
import type { LazyTensor } from "./lazy-tensor.ts";
import { dispatchStoringLoop, isStoringLoop } from "./parallel-loops.ts";
import { rebuildTransfer, transferOf, usesRegisters } from "./registers.ts";
import { SharedLayers } from "./shared-layers.ts";
import { lazyResults } from "./structured.ts";
import { TENSOR_OPS } from "./tensor-ops.ts";

/** The ops that stay as they are. Planning and the targets know each of them. */
const KEPT =
  /^(func\.(call|return)|scf\.(for|if|while|condition|yield|parallel|reduce)|memref\.(alloca?|dealloc|load|store|get_global|cast|view|extract_aligned_pointer_as_index))$/;
/** A longer chain of scalar ops is cut, since terms are walked recursively. */
const MAX_SCALAR_DEPTH = 100;

const LIFTED: readonly AnyOpDef[] = [cf.Assert, tensor.Extract, tensor.Dim, tensor.Rank];

/**
 * Rebuilds one function in program order, with scalars as terms and tensors lazy. An op's work is only ever put off to a
 * later place, which its operands still dominate, so no choice of fusion can break dominance.
 */
export class Fuser {
  private readonly fusion: Fusion;
  private readonly layers: SharedLayers;
  private readonly products: IntegerProducts;

  constructor(symbols: Symbols, target: Target, decisions: Decisions) {
    this.fusion = new Fusion(decisions);
    this.products = new IntegerProducts(this.fusion, target.byteDots);
    this.layers = new SharedLayers(this.fusion, symbols, (op) => this.visit(op), !target.device);
  }

  /** Lets the checks on a loop's indices be proved. */
  private assumeLoopBounds(op: Operation, block: Block): void {
    const { algebra, termOf } = this.fusion;
    const loop = scf.For.match(op);
    const parallel = scf.Parallel.match(op);
    if (loop?.op.attribute("unsignedCmp")) return;
    const [lower, upper] = loop
      ? [[loop.lowerBound], [loop.upperBound]]
      : [parallel?.lowerBound ?? [], parallel?.upperBound ?? []];
    for (const [i, bound] of lower.entries()) {
      const index = termOf(block.arguments[i]);
      if (index.type !== i64) continue;
      algebra.assume(algebra.compare("sle", termOf(bound), index));
      algebra.assume(algebra.compare("slt", index, termOf(upper[i])));
    }
  }

  /** The rebuilt `block` of a region of `owner`. */
  rebuild(block: Block, owner: Operation): Block {
    const { fusion } = this;
    const fresh = new Block(typesOf(block.arguments), owner.location);
    fusion.inside(new Builder(fresh, undefined, owner.location), () => {
      for (const argument of block.arguments) fusion.adopt(argument, fresh.arguments[argument.index], owner);
      this.assumeLoopBounds(owner, block);
      for (let op = block.first; op; op = op.next) this.visit(op);
    });
    return fresh;
  }

  private keep(op: Operation): void {
    const { fusion } = this;
    const { emitter, tensors, tensorOf } = fusion;
    for (const captured of op.regions.flatMap((region) => region.captures).filter(isTensor))
      if (!tensorOf(captured).elements) tensors.settle(tensorOf(captured));
    checkLoopStep(fusion, op);
    const unranked = op.operands.find(({ type }) => type instanceof UnrankedTensorType);
    if (unranked) cannotCompile(op, `the rank of '${unranked.type}' is not known`);
    const operands = op.operands.map(fusion.rebuilt);
    const regions = op.regions.map((region) => new Region(...region.blocks.map((block) => this.rebuild(block, op))));
    const fresh = emitter.builder.insert(
      new Operation(op.def, op.location, operands, typesOf(op.results), op.properties, op.attributes, regions),
    );
    for (const result of op.results) fusion.adopt(result, fresh.results[result.index], op);
  }

  private define(op: Operation, lazyResultsOf: () => readonly LazyTensor[]): void {
    const lazies = this.fusion.inBody(lazyResultsOf);
    for (const result of op.results) this.fusion.define(result, lazies[result.index]);
  }

  private visit(op: Operation): void {
    const { fusion } = this;
    const { emitter, algebra } = fusion;
    emitter.builder = emitter.builder.located(op.location);
    const stray = [...op.operands, ...op.results].find(({ type }) => !isNumberType(elementOf(type)));
    if (stray) cannotCompile(op, `values of type '${stray.type}' are not supported`);
    const nest = op.ask("structured");
    const makesTensor = op.results.some(isTensor) ? TENSOR_OPS.get(op.def) : undefined;
    const layer = this.layers.layerOf(op);
    const transfer = transferOf(op);
    if (nest) this.define(op, () => lazyResults(fusion, this.products, nest));
    else if (makesTensor) this.define(op, () => [makesTensor(fusion, op)]);
    else if (layer) this.layers.call(op, layer);
    else if (isScalarArithmetic(op) || LIFTED.includes(op.def)) fusion.lift(op);
    else if (isStoringLoop(op)) dispatchStoringLoop(fusion, op);
    else if (transfer) rebuildTransfer(fusion, op, transfer);
    else if (KEPT.test(op.name) || usesRegisters(op)) this.keep(op);
    else cannotCompile(op);
    for (const result of op.results)
      if (isNumberType(result.type) && fusion.termOf(result).depth > MAX_SCALAR_DEPTH)
        fusion.bind(result, algebra.outer(emitter.scalar(fusion.termOf(result))));
  }
}
