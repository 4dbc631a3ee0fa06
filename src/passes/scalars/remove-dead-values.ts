import { Call, Func, Return } from "../../dialects/func/ops.ts";
import {
  Builder,
  booleanOption,
  definePass,
  FunctionType,
  isRemovable,
  type Operation,
  type Rewriter,
  RuleSet,
  symbolVisibility,
  targetsOf,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import { dropResults } from "../../dialects/shared/region-edits.ts";
import { Poison } from "../../dialects/ub/ops.ts";
import { returnsOf } from "../bufferize/analysis/functions.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { opsInside } from "../ops-inside.ts";
import { canonicalRulesNamed } from "../patterns.ts";
import { usersOfSymbols } from "../symbol-dce.ts";

/** The calls of each private function that is used in no other way, so that its signature may change. */
type Callers = ReadonlyMap<Operation, readonly Operation[]>;

function callersIn(root: Operation): Callers {
  const users = usersOfSymbols(root);
  const callers = new Map<Operation, readonly Operation[]>();
  root.walk((fn) => {
    const calls = users.get(fn) ?? [];
    const isPrivate = fn !== root && fn.def === Func && symbolVisibility(fn) === "private" && !fn.regions[0].isEmpty;
    if (isPrivate && calls.every(({ def }) => def === Call)) callers.set(fn, calls);
  });
  return callers;
}

/** Such an op is needed for as long as the op around it is. */
const endsRegion = (op: Operation): boolean => op.has("terminator") || op.def.spec.parallelUpdate !== undefined;

/** What is needed for an effect or a visible result. An operand that is only passed on is needed if its target is. */
class Liveness {
  readonly live = new Set<Value | Operation>();
  readonly passed = new Set<Use>();
  private readonly sources = new Map<Value, Use[]>();
  /** The results at one position of all the calls of a function, which stay or go together. */
  private readonly siblings = new Map<Value, readonly Value[]>();

  constructor(root: Operation, callers: Callers) {
    for (const [fn, calls] of callers) this.connectCalls(fn, calls);
    for (const op of opsInside(root)) {
      this.connect(op);
      if (this.isRoot(op, root)) this.live.add(op);
    }
    for (const item of this.live) {
      if ("def" in item) this.followOp(item, root);
      else this.followValue(item, root);
    }
  }

  private pass(uses: readonly Use[], targets: readonly Value[]): void {
    for (const [i, use] of uses.entries()) {
      this.passed.add(use);
      if (targets[i]) entryOf(this.sources, targets[i], () => []).push(use);
    }
  }

  private connectCalls(fn: Operation, calls: readonly Operation[]): void {
    for (const call of calls) this.pass(call.uses, fn.regions[0].body.arguments);
    for (const exit of returnsOf(fn)) if (exit.def === Return) this.pass(exit.uses, calls[0]?.results ?? []);
    for (const first of calls[0]?.results ?? []) {
      const results = calls.map((call) => call.resultAt(first.index));
      for (const result of results) this.siblings.set(result, result === first ? results : [first]);
    }
  }

  private connect(op: Operation): void {
    for (const { sources, targets } of op.ask("regionFlow") ?? []) this.pass(sources, targets);
    for (const [i, { start, count }] of (op.ask("successorOperands") ?? []).entries())
      this.pass(op.uses.slice(start, start + count), op.successors[i].arguments);
  }

  private isRoot(op: Operation, root: Operation): boolean {
    return endsRegion(op) ? op.parentOp === root : !isRemovable(op);
  }

  private followOp(op: Operation, root: Operation): void {
    for (const use of op.uses) if (!this.passed.has(use)) this.live.add(use.value);
    for (const { blocks } of op.regions)
      for (const inner of blocks.flatMap(({ ops }) => ops)) if (endsRegion(inner)) this.live.add(inner);
    if (op.parentOp && op.parentOp !== root) this.live.add(op.parentOp);
  }

  private followValue(value: Value, root: Operation): void {
    const { definingOp } = value;
    if (definingOp && definingOp !== root && root.contains(definingOp)) this.live.add(definingOp);
    for (const sibling of this.siblings.get(value) ?? []) this.live.add(sibling);
    for (const use of this.sources.get(value) ?? []) this.live.add(use.value);
  }
}

/** Erases the dead ops, and passes poison where a dead value was passed. */
function eraseDeadOps(root: Operation, { live }: Liveness): void {
  const ops = opsInside(root).reverse();
  const branches = ops.filter((op) => live.has(op) && op.successors.length > 0);
  const targets = new Set(branches.flatMap(({ successors }) => successors));
  const editable = new Set(
    [...targets].filter(({ predecessors }) => predecessors.every(({ def }) => def.spec.retarget)),
  );
  for (const branch of branches)
    branch.ask("retarget")?.(
      targetsOf(branch).map(({ block, args }) => ({
        block,
        args: args.filter((_, i) => !editable.has(block) || live.has(block.arguments[i])),
      })),
    );
  for (const block of editable) block.eraseArguments((argument) => !live.has(argument));
  for (const op of ops) {
    if (!live.has(op)) op.erase();
    else
      for (const use of op.uses)
        if (!live.has(use.value)) use.set(Builder.before(op).create(Poison, { result: use.value.type }));
  }
}

function dropFromSignature(fn: Operation, calls: readonly Operation[], { live }: Liveness): void {
  const { function_type, arg_attrs, res_attrs, body } = Func.view(fn);
  const inputs = body.body.arguments.map((argument) => live.has(argument));
  const results = function_type.results.map((_, i) => calls.some((call) => live.has(call.resultAt(i))));
  const kept = <T>(items: readonly T[], mask: readonly boolean[]): T[] => items.filter((_, i) => mask[i]);
  const keptAttributes = <T>(items: readonly T[] | undefined, mask: readonly boolean[]): T[] | undefined =>
    items && mask.includes(true) ? kept(items, mask) : undefined;
  for (const exit of returnsOf(fn)) if (exit.def === Return) exit.setOperands(kept(exit.operands, results));
  body.body.eraseArguments((argument) => !live.has(argument));
  Func.update(fn, {
    function_type: FunctionType.get(kept(function_type.inputs, inputs), kept(function_type.results, results)),
    arg_attrs: keptAttributes(arg_attrs, inputs),
    res_attrs: keptAttributes(res_attrs, results),
  });
  for (const call of calls) {
    const view = Call.view(call);
    Call.update(call, {
      args: kept(view.args, inputs),
      arg_attrs: keptAttributes(view.arg_attrs, inputs),
      res_attrs: keptAttributes(view.res_attrs, results),
    });
    dropResults(Builder.before(call), call, ({ index }) => !results[index]);
  }
}

function removeFrom(root: Operation, rewriter: Rewriter): void {
  const callers = callersIn(root);
  const liveness = new Liveness(root, callers);
  const { live, passed } = liveness;
  const hasDead = [...passed].some(({ value }) => !live.has(value)) || opsInside(root).some((op) => !live.has(op));
  if (hasDead) rewriter.apply("erase-dead-values", root, () => eraseDeadOps(root, liveness));
  for (const [fn, calls] of callers) {
    const { body, function_type } = Func.view(fn);
    const results = function_type.results.map((_, i) => calls[0]?.resultAt(i));
    const dead = [...body.body.arguments, ...results].filter((value) => !value || !live.has(value));
    if (dead.length > 0 && dead.every((value) => !value?.isUsed))
      rewriter.apply("drop-dead-signature-values", fn, () => dropFromSignature(fn, calls, liveness));
  }
}

export const removeDeadValues = definePass({
  name: "remove-dead-values",
  summary: "Removes the values that no effect or visible result needs, also from loops, blocks and private functions",
  options: { canonicalize: booleanOption(true, "Also drops the dead values that loops and conditionals pass on") },
  requires: ["ub"],
  run(root, rewriter, { canonicalize }) {
    removeFrom(root, rewriter);
    if (!canonicalize) return;
    const rules = new RuleSet(canonicalRulesNamed(rewriter.context, ["scf-drop-unused-values"]));
    for (const op of opsInside(root).reverse()) {
      const [rule] = rules.for(op.def);
      const change = rule?.attempt(op);
      if (change) rewriter.apply(rule.name, op, change);
    }
    for (const op of opsInside(root)) if (op.def === Poison && !op.isUsed) rewriter.eraseDead(op);
  },
});
