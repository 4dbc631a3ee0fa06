import { ToTensor } from "../../dialects/bufferization/ops.ts";
import { Func } from "../../dialects/func/ops.ts";
import { definePass, type Operation, type Rewriter, symbolName } from "../../dialects/kit.ts";
import { nameValues } from "../../syntax/value-names.ts";
import { annotateAliasSets, annotateConflicts, annotateFunction, annotateOperands } from "./analysis/annotate.ts";
import { Decisions } from "./analysis/decisions.ts";
import { Facts } from "./analysis/facts.ts";
import { calleesFirst, summarize } from "./analysis/functions.ts";
import { orderOfDecisions } from "./analysis/heuristics.ts";
import { BufferTypes } from "./buffer-types.ts";
import { convert, dropConversions, requireConverted } from "./convert.ts";
import { insertCopies, planCopies } from "./copies.ts";
import type { ConstantGlobals } from "./globals.ts";
import type { Summary } from "./model.ts";
import { type Describe, describer } from "./ops/all.ts";
import { hasTensorSignature } from "./ops/func.ts";
import { checkOptions, isDialectSelected, OPTIONS, type Options } from "./options.ts";
import { Site } from "./site.ts";
import { refuseIf, touchesTensors } from "./tensors.ts";

const childrenOf = (op: Operation): Operation[] => op.regions.flatMap(({ blocks }) => blocks.flatMap(({ ops }) => ops));

class Bufferizer {
  private readonly describe: Describe;
  private readonly summaries = new Map<Operation, Summary>();
  private readonly globals = new Map<Operation, ConstantGlobals>();
  private conflictCount = 0;

  constructor(private readonly options: Options) {
    this.describe = describer(options);
  }

  run(root: Operation): void {
    if (this.options["dump-alias-sets"]) nameValues(root, false);
    if (!this.options["bufferize-function-boundaries"]) {
      this.bufferize(() => childrenOf(root));
      return;
    }
    const { ordered, recursive } = calleesFirst(childrenOf(root).filter(({ def }) => def === Func));
    for (const fn of ordered) this.bufferize(() => [fn], fn);
    for (const fn of recursive) this.bufferize(() => [fn]);
    this.bufferize(() => childrenOf(root).filter(({ def }) => def !== Func && !def.is.symbolTable));
  }

  private factsOf(roots: readonly Operation[]): Facts {
    return new Facts(roots, this.describe, (callee) => this.summaries.get(callee));
  }

  private decide(facts: Facts): Decisions {
    const { options } = this;
    for (const op of facts.ops)
      if (ToTensor.match(op)?.restrict === false && op.isUsed)
        refuseIf(op, "to_tensor ops without `restrict` are not supported by One-Shot Analysis");
    const decisions = new Decisions(facts, orderOfDecisions(facts, options), options["check-parallel-regions"]);
    for (const op of facts.ops) refuseIf(op, facts.modelOf(op).verify?.(decisions));
    if (!options["allow-return-allocs-from-loops"])
      for (const op of facts.ops) refuseIf(op, facts.modelOf(op).verifyCarried?.(decisions));
    return decisions;
  }

  private annotate(facts: Facts, decisions: Decisions): void {
    for (const op of facts.ops) annotateOperands(op, decisions);
    if (this.options["dump-alias-sets"]) annotateAliasSets(facts, decisions);
    if (this.options["print-conflicts"]) annotateConflicts(facts, decisions, this.conflictCount);
    this.conflictCount += decisions.conflicts.length;
  }

  /** `callee` is the one root, if that is a function whose callers all come later. */
  private bufferize(roots: () => readonly Operation[], callee?: Operation): void {
    const { options, describe } = this;
    const facts = this.factsOf(roots());
    const isExempt = (op: Operation): boolean => options["no-analysis-func-filter"].includes(symbolName(op) ?? "");
    const decisions = options["copy-before-write"] || roots().some(isExempt) ? undefined : this.decide(facts);
    const summary = callee && decisions && summarize(callee, decisions);
    if (summary) this.summaries.set(callee, summary);
    if (options["test-analysis-only"]) {
      if (decisions) this.annotate(facts, decisions);
      if (summary) annotateFunction(callee, summary);
      return;
    }

    const originals = insertCopies(planCopies(facts, decisions));
    const types = new BufferTypes(originals.size > 0 ? this.factsOf(roots()) : facts, options, originals, roots());
    const infersResults = callee !== undefined && options["function-boundary-type-conversion"] === "infer-layout-map";
    const site = new Site(types, options, this.globals, infersResults);
    for (const op of roots()) convert(op, describe, site);

    const ops: Operation[] = [];
    for (const root of roots()) root.walkPostOrder((op) => ops.push(op));
    dropConversions(ops, site);
    if (!options["allow-unknown-ops"])
      for (const op of ops) if (isDialectSelected(op.def.dialect, options)) requireConverted(op);
  }
}

/** Replaces the tensors inside `root` by buffers. */
export function bufferize(rewriter: Rewriter, root: Operation, options: Options): void {
  checkOptions(options);
  let hasTensors = false;
  root.walk((op) => {
    hasTensors ||= touchesTensors(op) || hasTensorSignature(op);
  });
  // It is one rewrite, since a program that is half in place has no meaning.
  if (hasTensors) rewriter.apply("one-shot-bufferize", root, () => new Bufferizer(options).run(root));
}

export const oneShotBufferize = definePass({
  name: "one-shot-bufferize",
  summary: "Replaces tensors by buffers, and copies only where a write would change what is still to be read",
  options: OPTIONS,
  requires: ["affine", "arith", "bufferization", "linalg", "memref", "scf", "tensor"],
  run: (root, rewriter, options) => bufferize(rewriter, root, options),
});
