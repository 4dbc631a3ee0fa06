import { Builder, plainError, type Use, type Value, type Verdict } from "../../../dialects/kit.ts";
import { For, Forall, forallDimensions, While } from "../../../dialects/scf/ops.ts";
import { constantOfMixed, type Mixed } from "../../../dialects/shared/mixed.ts";
import { withResultTypes } from "../../../dialects/shared/region-edits.ts";
import type { Replacement } from "../model.ts";
import { always, type Knowledge, type Model, model, type Outcome } from "../model.ts";
import { asTensor } from "../site.ts";
import { isTensor } from "../tensors.ts";
import { passingOn } from "./control.ts";

/** A terminator's operands, and the block arguments that they should be the buffers of. */
interface Carried {
  readonly noun: string;
  readonly passed: readonly Use[];
  readonly args: readonly Value[];
}

function isKept({ passed, args }: Carried, i: number, known: Knowledge): boolean {
  return (
    i < args.length &&
    i < passed.length &&
    passed[i].value.type === args[i].type &&
    known.areSame(passed[i].value, args[i])
  );
}

function verifyKept(carried: Carried, known: Knowledge): Verdict {
  const i = carried.passed.findIndex(({ value }, at) => isTensor(value) && !isKept(carried, at, known));
  return (
    i >= 0 &&
    plainError(carried.passed[i].owner, `${carried.noun} #${i} is not equivalent to the corresponding iter bbArg`)
  );
}

/**
 * The next iteration writes to what it is given, so nothing else may hold that buffer. The `fresh` arguments are new
 * buffers in each iteration, and may change places.
 */
function sharedAmong({ passed, args }: Carried, outcome: Outcome, fresh: readonly Value[] = []): Use[] {
  const taken = new Set<readonly Value[]>();
  return passed.filter(({ value, owner: { block } }, i) => {
    if (!isTensor(value)) return false;
    const aliases = outcome.aliasesOf(value);
    const isOwn = (alias: Value): boolean =>
      alias === args[i] ||
      (fresh.includes(alias) && fresh.includes(args[i])) ||
      (block?.region?.contains(alias.block) === true && (alias.definingOp !== undefined || alias.block !== block));
    if (taken.has(aliases) || !outcome.isWritable(value) || !aliases.every(isOwn)) return true;
    taken.add(aliases);
    return false;
  });
}

/** Whether a loop is known to go further than `distance` from its start. */
function exceeds(lower: Mixed, upper: Mixed, distance: Mixed): boolean | undefined {
  const [from, to, by] = [lower, upper, distance].map(constantOfMixed);
  return from === undefined || to === undefined || by === undefined ? undefined : from + by < to;
}

const forLoop = model(For, ({ op, lowerBound, upperBound, initArgs, unsignedCmp, region: { body } }) => {
  const first = op.operandCount - initArgs.length;
  const carried = { noun: "Yield operand", passed: body.terminator.uses, args: body.arguments.slice(1) };
  const isEntered = !unsignedCmp && exceeds(lowerBound as Mixed, upperBound as Mixed, 0);
  return {
    ...passingOn(op),
    repeats: true,
    reads: ({ index }, known) => !isEntered || known.isRead(carried.args[index - first]),
    writes: always,
    aliases: ({ index }) => [op.resultAt(index - first)],
    isPartial: ({ index }, _, known) => !isKept(carried, index - first, known),
    verifyCarried: (outcome) => verifyKept(carried, outcome),
    escaping: (outcome) => sharedAmong(carried, outcome),
  };
});

const whileLoop = model(While, ({ op, before, after }) => {
  const tested = { noun: "Condition arg", passed: before.body.terminator.uses.slice(1), args: before.body.arguments };
  const yielded = { noun: "Yield operand", passed: after.body.terminator.uses, args: after.body.arguments };
  const goesRound = (i: number, known: Knowledge): boolean => isKept(tested, i, known) && isKept(yielded, i, known);
  return {
    ...passingOn(op),
    repeats: true,
    reads: always,
    writes: always,
    aliases: ({ index, value }) => (op.results[index]?.type === value.type ? [op.resultAt(index)] : []),
    isPartial: ({ index }, _, known) => !goesRound(index, known),
    verifyCarried: (outcome) => verifyKept(tested, outcome) || verifyKept(yielded, outcome),
    escaping(outcome): Use[] {
      const shared = new Set(sharedAmong(tested, outcome));
      const moved = tested.passed.filter(
        (use, i) => shared.has(use) || (isTensor(use.value) && !goesRound(i, outcome)),
      );
      const fresh = moved.map(({ index }) => yielded.args[index - 1]);
      return [...moved, ...sharedAmong(yielded, outcome, fresh)];
    },
  };
});

const forall = model(Forall, (view) => {
  const { op, outputs, region } = view;
  const first = op.operandCount - outputs.length;
  const shared: readonly Value[] = region.body.arguments.slice(region.body.arguments.length - outputs.length);
  const repeats = forallDimensions(view).some(({ lower, upper, step }) => exceeds(lower, upper, step) !== false);
  return {
    repeats,
    isParallel: repeats,
    reads: always,
    writes: always,
    aliases: ({ index }) => [op.resultAt(index - first)],
    bufferType: (value, types) => types.of(outputs[value.definingOp ? value.index : shared.indexOf(value)]),
    enter(site): void {
      const start = Builder.before(op).atStart(region.body);
      for (const [i, argument] of shared.entries())
        argument.replaceUsesWith(asTensor(start, site.buffer(outputs[i]), argument.type));
    },
    rewrite(b, site): Replacement {
      if (outputs.length === 0) return undefined;
      const buffers = outputs.map((output) => site.buffer(output));
      region.body.eraseArguments((argument) => shared.includes(argument));
      Forall.update(withResultTypes(b, op, []), { outputs: [] });
      return buffers;
    },
  };
});

export const loopModels: readonly Model[] = [forLoop, whileLoop, forall];
