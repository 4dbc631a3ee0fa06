import {
  applyGreedily,
  definePass,
  integerOption,
  type Operation,
  type Rewriter,
  stringOption,
} from "../dialects/kit.ts";
import { type Pipeline, parsePipelineText, resolvePipeline } from "../rewrite/pipeline.ts";
import { CallGraph, calleeOf, walkOwnOps } from "./call-graph.ts";
import { canonicalize, canonicalRules } from "./canonicalize.ts";
import { cse } from "./cse.ts";
import { inlineCall } from "./inline-call.ts";
import { checkIsSymbolTable } from "./symbol-dce.ts";

export interface InlineOptions {
  /** Runs on each callable before and after calls are inlined into it. Canonicalizes unless set. */
  readonly simplify?: (callable: Operation) => void;
  /** Rounds of simplifying and inlining in one callable. */
  readonly maxIterations?: number;
  /** The largest callee, as a percentage of its caller's size. */
  readonly threshold?: number;
}

const DEFAULT_ITERATIONS = 4;
/**
 * Inlining callees first copies each op once for every level above it. Past this many levels, a callable that has one
 * use waits for its caller, which takes the whole chain from the top.
 */
const MAX_COPIES = 16;

/** The callees that were inlined to bring a call here, last first. Meeting one again would never end. */
interface History {
  readonly callee: Operation;
  readonly earlier: History | undefined;
}

function includes(history: History | undefined, callee: Operation): boolean {
  for (let step = history; step; step = step.earlier) if (step.callee === callee) return true;
  return false;
}

function sizeOf(callable: Operation): number {
  let size = 0;
  callable.ask("callableBody")?.walk(() => size++);
  return size;
}

/** Gives the callees that were inlined. */
function inlineInto(caller: Operation, graph: CallGraph, rewriter: Rewriter, threshold?: number): Set<Operation> {
  const inlined = new Set<Operation>();
  const calls: { call: Operation; history?: History }[] = [];
  walkOwnOps(caller, (call) => {
    if (call.def.spec.call) calls.push({ call });
  });
  // Last first, so that splitting a block at a call moves only the ops up to the next call.
  for (let site = calls.pop(); site; site = calls.pop()) {
    const { call, history } = site;
    const callee = calleeOf(call);
    if (!callee || graph.calls(callee, callee) || graph.calls(callee, caller)) continue;
    // A cycle of calls is entered at a callable that has another use, so a long chain need not be searched.
    if (!graph.diesWithItsOneUse(callee) && includes(history, callee)) continue;
    if (threshold !== undefined && Math.floor((100 * sizeOf(callee)) / sizeOf(caller)) > threshold) continue;
    const ops = inlineCall(call, callee, rewriter);
    if (!ops) continue;
    inlined.add(callee);
    for (const op of ops) if (op.def.spec.call) calls.push({ call: op, history: { callee, earlier: history } });
  }
  return inlined;
}

/** Inlines the calls inside `root`, callees first, and erases the private callables that this leaves unused. */
export function inlineCalls(root: Operation, rewriter: Rewriter, options: InlineOptions = {}): void {
  const {
    simplify = (callable: Operation): unknown => applyGreedily(rewriter, callable, canonicalRules(rewriter.context)),
    maxIterations = DEFAULT_ITERATIONS,
    threshold,
  } = options;
  const graph = new CallGraph(root);
  const eraseIfDead = (callable: Operation): void => {
    if (callable.isErased || !graph.isDead(callable)) return;
    if (rewriter.apply("erase-dead-callable", callable, () => callable.erase())) graph.recountUses(callable);
  };
  const inlineWithin = (component: readonly Operation[]): void => {
    let changed = true;
    for (let round = 0; changed && round < Math.max(maxIterations, 1); round++) {
      changed = false;
      for (const callable of component) {
        if (callable.isErased || !callable.has("isolatedFromAbove")) continue;
        simplify(callable);
        graph.recountUses(callable);
      }
      component.forEach(eraseIfDead);
      for (const caller of component) {
        const inlined = caller.isErased ? undefined : inlineInto(caller, graph, rewriter, threshold);
        if (!inlined?.size) continue;
        changed = true;
        graph.recountUses(caller);
        inlined.forEach(eraseIfDead);
      }
    }
  };
  const waiting: Operation[] = [];
  const heights = new Map<Operation, number>();
  for (const component of graph.components()) {
    const [callable] = component;
    const height = 1 + graph.calleesOf(callable).reduce((most, each) => Math.max(most, heights.get(each) ?? 0), 0);
    heights.set(callable, height);
    const isLink = component.length === 1 && threshold === undefined && graph.diesWithItsOneUse(callable);
    if (isLink && height > MAX_COPIES) waiting.push(callable);
    else inlineWithin(component);
  }
  // These are left where their one call could not be inlined.
  for (const callable of waiting.reverse()) inlineWithin([callable]);
}

export const inline = definePass({
  name: "inline",
  summary: "Replaces calls by the bodies of their callees",
  requires: ["cf"],
  options: {
    "default-pipeline": stringOption("canonicalize", "What simplifies each callable: canonicalize, cse, both or none"),
    "op-pipelines": stringOption("", "The same for one kind of callable, as in func.func(cse)"),
    "max-iterations": integerOption(DEFAULT_ITERATIONS, "Rounds of simplifying and inlining in one callable"),
    "inlining-threshold": integerOption(-1, "The largest callee as a percentage of its caller, or -1 for no limit"),
  },
  run(op, rewriter, options) {
    checkIsSymbolTable(op, "the inliner");
    const pipelineOf = (text: string): Pipeline => resolvePipeline("any", parsePipelineText(text), [canonicalize, cse]);
    const general = pipelineOf(options["default-pipeline"]);
    const specific = pipelineOf(options["op-pipelines"]).steps.filter((step) => "anchor" in step);
    inlineCalls(op, rewriter, {
      simplify(callable): void {
        const { steps } = specific.find(({ anchor }) => anchor === callable.name) ?? general;
        for (const step of steps) if ("pass" in step) step.pass.run(callable, rewriter, step.options);
      },
      maxIterations: options["max-iterations"],
      threshold: options["inlining-threshold"] < 0 ? undefined : options["inlining-threshold"],
    });
  },
});
