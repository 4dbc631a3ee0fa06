import {
  ancestorIn,
  type Builder,
  constantInt,
  definePass,
  dominates,
  errorAt,
  isEffectFree,
  type Operation,
  Refusal,
  type Rewriter,
  required,
  typesOf,
  type Value,
} from "../../dialects/kit.ts";
import { For, Forall, Parallel, Reduce, updatesIn } from "../../dialects/scf/ops.ts";
import { withResultTypes } from "../../dialects/shared/region-edits.ts";
import { type Bound, dimensionsOf } from "../analysis/induction.ts";
import { mayAlias, underlying } from "../buffers/aliasing.ts";
import { opsInside } from "../ops-inside.ts";
import { differentIterations, mayInterfere } from "./interference.ts";
import { holdsParallelLoop } from "./parallel-tiling.ts";

function sameBound(a: Bound, b: Bound): boolean {
  const [first, second] = [a, b].map((bound) =>
    typeof bound === "number" ? BigInt(bound) : (constantInt(bound) ?? bound),
  );
  return first === second;
}

function haveSameIterations(a: Operation, b: Operation): boolean {
  const [ours, theirs] = [a, b].map(dimensionsOf);
  const [ourCount, theirCount] = [a, b].map(({ regions }) => regions[0]?.entry?.arguments[0]?.type);
  const isAlike =
    a.def === b.def &&
    ourCount === theirCount &&
    ["unsignedCmp", "mapping"].every((name) => a.attribute(name) === b.attribute(name));
  return (
    isAlike &&
    ours.length > 0 &&
    ours.length === theirs.length &&
    ours.every((dimension, i) =>
      (["lower", "upper", "step"] as const).every((part) => sameBound(dimension[part], theirs[i][part])),
    )
  );
}

const INITS = new Map([
  [For.name, "initArgs"],
  [Forall.name, "outputs"],
  [Parallel.name, "initVals"],
]);

function mergeTerminators(b: Builder, first: Operation, second: Operation): void {
  const [ours, theirs] = [first, second].map(({ regions }) => regions[0].body.terminator);
  const operands = [...ours.operands, ...theirs.operands];
  if (first.def === For) ours.setOperands(operands);
  else if (first.def === Forall)
    for (const update of updatesIn(Forall.view(second))) ours.regions[0].body.insert(update);
  else {
    b.atEnd(first.regions[0].body).create(Reduce, { operands, reductions: [...ours.regions, ...theirs.regions] });
    ours.erase();
  }
  theirs.erase();
}

/** Replaces two loops with the same iterations by one, where `b` is, that runs the body of `first` and then `second`. */
function merge(b: Builder, first: Operation, second: Operation): Operation {
  const group = required(INITS.get(first.name), "loop");
  const initsOf = (op: Operation): Value[] => op.operands.slice(op.def.operandRange(op, group).start);
  const inits = [...initsOf(first), ...initsOf(second)];
  const count = dimensionsOf(first).length;
  const [ours, theirs] = [first, second].map(({ regions }) => regions[0].body);
  const carried = theirs.arguments.slice(count).map(({ type, location }) => ours.addArgument(type, location));
  mergeTerminators(b, first, second);
  theirs.inlineInto(ours, ours.terminator, [...ours.arguments.slice(0, count), ...carried]);
  first.def.update(first, { [group]: inits });
  const fused = withResultTypes(b, first, typesOf(inits));
  first.replaceWith(fused.results.slice(0, first.resultCount));
  second.replaceWith(fused.results.slice(first.resultCount));
  return fused;
}

/** Whether the results of `early` are only used after `late`, which is in the same block. */
function isOnlyUsedAfter(early: Operation, late: Operation): boolean {
  const isAfter = (user: Operation): boolean => {
    const place = ancestorIn(late.block?.region, user);
    return place?.block !== late.block || (place !== undefined && late.isBefore(place));
  };
  return early.results.every(({ users }) => users.every(isAfter));
}

function opsBetween(a: Operation, b: Operation): Operation[] {
  const [first, last] = a.isBefore(b) ? [a, b] : [b, a];
  const ops: Operation[] = [];
  for (let op = first.next; op && op !== last; op = op.next) ops.push(op);
  return ops;
}

/** Why `target` cannot be fused into `source`. Buffers that are not views of each other are taken to be distinct. */
function siblingFusionFault(target: Operation, source: Operation): string | undefined {
  if (target === source) return "target and source need to be different loops";
  if (target.block !== source.block) return "target and source are not in the same block";
  const isEarlier = target.isBefore(source);
  const isMissing = (value: Value): boolean => !dominates(value, source);
  if (isEarlier && !isOnlyUsedAfter(target, source))
    return "user of results of target should be properly dominated by source";
  if (target.operands.some(isMissing)) return "operands of target should be properly dominated by source";
  if (target.regions.some(({ captures }) => captures.some(isMissing)))
    return "values used inside regions of target should be properly dominated by source";
  if (target.def === Parallel || !haveSameIterations(target, source)) return "operations cannot be fused";
  const mayAlias = (a: Value, b: Value): boolean => underlying(a) === underlying(b);
  const reorderings = isEarlier ? differentIterations(target, source, dimensionsOf(target).length) : undefined;
  const isReordered =
    mayInterfere(target, source, { mayAlias, reorderings }) ||
    opsBetween(target, source).some((op) => mayInterfere(target, op, { mayAlias }));
  return isReordered ? "fusing the loops may change the order of their accesses to memory" : undefined;
}

/** Fuses two loops at the place of `source`. Throws a `Refusal` if that could change what they do. */
export function fuseSiblings(rewriter: Rewriter, target: Operation, source: Operation): Operation | undefined {
  const fault = siblingFusionFault(target, source);
  if (fault) throw new Refusal(errorAt(target.location, fault));
  return rewriter.applyAndGet("fuse-sibling-loops", source, (b) => merge(b, target, source));
}

function canFuseParallel(first: Operation, second: Operation): boolean {
  if (!haveSameIterations(first, second) || !isOnlyUsedAfter(first, second)) return false;
  const reorderings = differentIterations(first, second, dimensionsOf(first).length);
  return !mayInterfere(first, second, { mayAlias, reorderings });
}

/** Each fusion takes time for all that the loop holds, so one that has grown this large takes in no more. */
const MAX_FUSED_OPS = 512;

export const parallelLoopFusion = definePass({
  name: "scf-parallel-loop-fusion",
  summary: "Fuses neighbouring `scf.parallel` loops with the same bounds, if no iteration depends on another",
  run(root, rewriter) {
    const blocks = [root, ...opsInside(root)].flatMap(({ regions }) => regions.flatMap((region) => region.blocks));
    for (const block of blocks.reverse()) {
      let previous: Operation | undefined;
      for (const op of block.ops) {
        const first = previous;
        if (op.def !== Parallel || holdsParallelLoop(op)) {
          if (op.def === Parallel || !isEffectFree(op)) previous = undefined;
          continue;
        }
        const canFuse = first && opsInside(first).length <= MAX_FUSED_OPS && canFuseParallel(first, op);
        previous = (canFuse && rewriter.applyAndGet("fuse-parallel-loops", op, (b) => merge(b, first, op))) || op;
      }
    }
  },
});
