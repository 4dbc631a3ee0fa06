import { type Operation, type Rule, ruleForAny, sameItems, type Use, type Value } from "../kit.ts";
import { dropResults } from "./region-edits.ts";
import type { FlowEdge } from "./region-flow.ts";

/** For each region argument and result, the operands that flow to it, in the order of the edges. */
type Inflows = ReadonlyMap<Value, readonly Use[]>;

function inflowsOf(op: Operation): Inflows | undefined {
  if (op.resultCount === 0 && !op.ask("loop")?.inits.length) return undefined;
  const edges: readonly FlowEdge[] = op.ask("regionFlow") ?? [];
  const inflows = new Map<Value, Use[]>();
  for (const { sources, targets } of edges)
    for (const [i, target] of targets.entries()) {
      const known = inflows.get(target);
      if (known) known.push(sources[i]);
      else inflows.set(target, [sources[i]]);
    }
  return inflows;
}

/** The one value from outside `op` that can reach `target`, however often it is passed around. */
function soleOrigin(op: Operation, inflows: Inflows, target: Value): Value | undefined {
  const reached = new Set([target]);
  let origin: Value | undefined;
  for (const value of reached) {
    const sources = inflows.get(value);
    if (sources) for (const source of sources) reached.add(source.value);
    else if (origin || op.contains(value.block?.parentOp)) return undefined;
    else origin = value;
  }
  return origin;
}

/** The used targets that `substitute` has another value for. */
function substitutions(inflows: Inflows, substitute: (target: Value) => Value | undefined): Value[][] | undefined {
  const pairs: Value[][] = [];
  for (const target of inflows.keys()) {
    const value = target.isUsed && substitute(target);
    if (value && value !== target) pairs.push([target, value]);
  }
  return pairs.length > 0 ? pairs : undefined;
}

function substituteAll(pairs: readonly Value[][]): void {
  for (const [target, value] of pairs) target.replaceUsesWith(value);
}

function firstTwin(inflows: Inflows, target: Value): Value | undefined {
  const valuesInto = (each: Value): Value[] => inflows.get(each)?.map((use) => use.value) ?? [];
  const siblings: readonly Value[] = target.definingOp?.results ?? target.block?.arguments ?? [];
  const [values, first] = [valuesInto(target), inflows.get(target)?.[0].value];
  return siblings.find((other) => inflows.get(other)?.[0].value === first && sameItems(valuesInto(other), values));
}

/** The unused targets that share no operand, even through others, with one that is used. */
function removableTargets(inflows: Inflows): Set<Value> {
  const dead = new Set([...inflows.keys()].filter((target) => !target.isUsed));
  for (let before = Number.POSITIVE_INFINITY; dead.size > 0 && dead.size < before; ) {
    before = dead.size;
    const needed = new Set([...inflows].flatMap(([target, sources]) => (dead.has(target) ? [] : sources)));
    for (const target of dead) if (inflows.get(target)?.some((source) => needed.has(source))) dead.delete(target);
  }
  return dead;
}

/** The rules that follow from the `regionFlow` of `roots`. Their names begin with `prefix`. */
export function regionFlowRules(prefix: string, roots: Rule["roots"]): Rule[] {
  /** a result or region argument that only x can reach -> x */
  const forwardSoleOrigin = ruleForAny(`${prefix}-forward-sole-origin`, roots, {
    match(op) {
      const inflows = inflowsOf(op);
      return inflows && substitutions(inflows, (target) => soleOrigin(op, inflows, target));
    },
    rewrite: substituteAll,
  });

  /** two results or region arguments that always get the same values -> the first */
  const mergeTwins = ruleForAny(`${prefix}-merge-twin-values`, roots, {
    match(op) {
      const inflows = inflowsOf(op);
      return inflows && substitutions(inflows, (target) => firstTwin(inflows, target));
    },
    rewrite: substituteAll,
  });

  /** unused results and region arguments, with the operands that feed only them -> nothing */
  const dropUnused = ruleForAny(`${prefix}-drop-unused-values`, roots, {
    match(op) {
      const inflows = inflowsOf(op);
      const dead = inflows && removableTargets(inflows);
      return dead?.size
        ? { dead, sources: new Set([...dead].flatMap((target) => inflows?.get(target) ?? [])) }
        : undefined;
    },
    rewrite({ dead, sources }, b, op) {
      for (const user of new Set([...sources].map(({ owner }) => owner)))
        user.def.dropOperands(user, (use) => sources.has(use));
      for (const { entry } of op.regions) entry?.eraseArguments((argument) => dead.has(argument));
      dropResults(b, op, (result) => dead.has(result));
    },
  });

  return [forwardSoleOrigin, mergeTwins, dropUnused];
}
