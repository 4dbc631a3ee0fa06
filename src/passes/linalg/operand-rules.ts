import { Constant } from "../../dialects/arith/ops.ts";
import {
  type Builder,
  constantNumber,
  isEffectFree,
  producer,
  type Rule,
  range,
  rankedTensor,
  ruleForAny,
  type Value,
} from "../../dialects/kit.ts";
import {
  filledBy,
  Generic,
  genericOp,
  initMapsOf,
  inlineBody,
  inputMapsOf,
  isAllParallel,
  isOnTensors,
  isValidNest,
  type LoopNest,
  overwritesInit,
  readsOperand,
  type Structured,
  sameLoops,
  writesEachElementOnce,
} from "../../dialects/linalg/ops.ts";
import * as tensor from "../../dialects/tensor/ops.ts";

// Rules that simplify the operands of one `linalg.generic`.

/** A rule for generics on tensors, which sees each as a loop nest. */
export function genericRule<Match>(
  name: string,
  match: (nest: Structured) => Match | undefined | false,
  rewrite: (matched: Match, b: Builder, nest: Structured) => void,
): Rule {
  return ruleForAny(name, [Generic], {
    match(op) {
      const nest = op.ask("structured");
      const matched = nest && isOnTensors(nest) ? match(nest) : undefined;
      return nest && matched !== undefined && matched !== false && { nest, matched };
    },
    rewrite: ({ nest, matched }, b) => rewrite(matched, b, nest),
  });
}

const positionsOf = (values: readonly Value[]): number[] => range(values.length);

function withoutOperand({ inputs, inits, indexingMaps, iteratorTypes }: LoopNest, operand: number): LoopNest {
  return {
    inputs: inputs.filter((_, i) => i !== operand),
    inits: inits.filter((_, i) => inputs.length + i !== operand),
    indexingMaps: indexingMaps.toSpliced(operand, 1),
    iteratorTypes,
  };
}

/** Whether the other operands tell the extent of every loop. */
const isDispensable = (nest: LoopNest, operand: number): boolean => isValidNest(withoutOperand(nest, operand));

/** Drops an input, with `element` for whatever the body reads from it. */
function dropInput(nest: Structured, input: number, element?: Value): void {
  const { inputs, indexingMaps } = withoutOperand(nest, input);
  if (element) nest.body.arguments[input].replaceUsesWith(element);
  nest.body.eraseArguments(({ index }) => index === input);
  Generic.update(nest.op, { inputs, indexing_maps: indexingMaps });
}

/** generic(x, y) { uses only x } -> generic(x) */
const unusedInput = genericRule(
  "linalg-unused-input",
  (nest) => positionsOf(nest.inputs).find((i) => !readsOperand(nest, i) && isDispensable(nest, i)),
  (input, _, nest) => dropInput(nest, input),
);

/** generic(x, x) -> generic(x), under one map */
const repeatedInput = genericRule(
  "linalg-repeated-input",
  ({ inputs, indexingMaps }) =>
    positionsOf(inputs)
      .map((input) => ({
        input,
        first: inputs.findIndex((each, i) => each === inputs[input] && indexingMaps[i] === indexingMaps[input]),
      }))
      .find(({ input, first }) => first < input),
  ({ input, first }, _, nest) => dropInput(nest, input, nest.body.arguments[first]),
);

/** generic ins(t) outs(t) { reads the input } -> { reads the init }, where each element is written once */
const inputAsInit = genericRule(
  "linalg-input-as-init",
  (nest) => {
    const { inputs, inits, indexingMaps } = nest;
    const twinOf = (input: number): number =>
      initMapsOf(nest).findIndex(
        (map, i) => inits[i] === inputs[input] && map === indexingMaps[input] && writesEachElementOnce(nest, i),
      );
    return positionsOf(inputs)
      .map((input) => ({ input, init: twinOf(input) }))
      .find(({ input, init }) => init >= 0 && readsOperand(nest, input));
  },
  ({ input, init }, _, { inputs, body }) => body.arguments[input].replaceUsesWith(body.arguments[inputs.length + init]),
);

/** generic(x, splat c) -> generic(x) { uses c } */
const constantInput = genericRule(
  "linalg-inline-constant-input",
  (nest) =>
    nest.inputs
      .map((operand, input) => ({ input, value: constantNumber(operand) }))
      .find(
        ({ input, value }) =>
          value?.type === nest.body.arguments[input].type &&
          producer(nest.inputs[input], Constant) &&
          isDispensable(nest, input),
      ),
  ({ input, value }, b, nest) => dropInput(nest, input, value && b.create(Constant, { value })),
);

/** generic(fill(v)) -> generic(fill(v)) { uses v } */
const filledInput = genericRule(
  "linalg-inline-filled-input",
  (nest) =>
    nest.inputs
      .flatMap((operand, i) => {
        const value = readsOperand(nest, i) && filledBy(operand)?.value;
        return value ? [{ argument: nest.body.arguments[i], value }] : [];
      })
      .at(0),
  ({ argument, value }) => argument.replaceUsesWith(value),
);

/** Whether what the body reads from an init goes nowhere but back into it. */
function feedsOnlyItself({ inputs, body }: Structured, init: number): boolean {
  const goesBack = (value: Value): boolean =>
    value.uses.every(({ owner, index }) => owner === body.terminator && index === init);
  return body.arguments[inputs.length + init].uses.every(({ owner, index }) =>
    owner === body.terminator
      ? index === init
      : owner.block === body && isEffectFree(owner) && owner.results.every(goesBack),
  );
}

/** Rebuilds the op without an init. The users of its result take that of `twin`. */
function dropInit(b: Builder, nest: Structured, init: number, twin?: number): void {
  const { op, body } = nest;
  const argument = body.arguments[nest.inputs.length + init];
  if (twin !== undefined) op.resultAt(init).replaceUsesWith(op.resultAt(twin));
  body.terminator.setOperands(body.terminator.operands.toSpliced(init, 1));
  for (const user of new Set(argument.users)) user.erase();
  body.eraseArguments((each) => each === argument);
  const { inputs, inits, indexingMaps } = withoutOperand(nest, nest.inputs.length + init);
  const { iterator_types, doc, library_call, region } = Generic.view(op);
  const outputs = inits.map((each) => each.as(rankedTensor));
  const fields = { inputs, outputs, indexing_maps: indexingMaps, iterator_types, doc, library_call, region };
  const results = b.create(Generic, { ...fields, discardable: op.attributes });
  for (const [i, result] of op.results.toSpliced(init, 1).entries()) result.replaceUsesWith(results[i]);
  op.erase();
}

/** r, unused = generic -> r = generic */
const unusedResult = genericRule(
  "linalg-unused-result",
  (nest) =>
    nest.inits.length > 1 &&
    positionsOf(nest.inits).find(
      (i) => !nest.op.results[i].isUsed && feedsOnlyItself(nest, i) && isDispensable(nest, nest.inputs.length + i),
    ),
  (init, b, nest) => dropInit(b, nest, init),
);

/** r, s = generic(t, t) { yield v, v } -> r = generic(t) { yield v } */
const repeatedResult = genericRule(
  "linalg-repeated-result",
  (nest) => {
    const { inputs, inits, body } = nest;
    const [maps, yielded] = [initMapsOf(nest), body.terminator.operands];
    const unread = positionsOf(inits).filter((i) => !readsOperand(nest, inputs.length + i));
    const twinOf = (init: number): number | undefined =>
      unread.find(
        (i) => i < init && inits[i] === inits[init] && maps[i] === maps[init] && yielded[i] === yielded[init],
      );
    return unread.map((init) => ({ init, twin: twinOf(init) })).find(({ twin }) => twin !== undefined);
  },
  ({ init, twin }, b, nest) => dropInit(b, nest, init, twin),
);

function emptyLike(b: Builder, value: Value): Value {
  const shaped = value.as(rankedTensor);
  return tensor.empty(b, tensor.sizesOf(b, shaped), shaped.type.element, shaped.type.encoding);
}

/** generic outs(t) -> generic outs(empty), where all of t is overwritten and none is read */
const overwrittenInit = genericRule(
  "linalg-overwritten-init",
  (nest) => {
    const stale = positionsOf(nest.inits).filter(
      (i) => !producer(nest.inits[i], tensor.Empty) && overwritesInit(nest, i),
    );
    return stale.length > 0 && stale;
  },
  (stale, b, { op, inputs, inits }) => {
    for (const i of stale) op.setOperand(inputs.length + i, emptyLike(b, inits[i]));
  },
);

/** generic outs(t) { reads t } -> generic ins(t) outs(empty), where each element is written once */
export const initToInput: Rule = genericRule(
  "linalg-init-to-input",
  (nest) => {
    const isMovable = (i: number): boolean =>
      readsOperand(nest, nest.inputs.length + i) && writesEachElementOnce(nest, i);
    const moved = isAllParallel(nest) ? positionsOf(nest.inits).filter(isMovable) : [];
    return moved.length > 0 && moved;
  },
  (moved, b, nest) => {
    const maps = initMapsOf(nest);
    const inputs = [...nest.inputs, ...moved.map((i) => nest.inits[i])];
    const inits = nest.inits.map((init, i) => (moved.includes(i) ? emptyLike(b, init) : init));
    const indexingMaps = [...inputMapsOf(nest), ...moved.map((i) => maps[i]), ...maps];
    const rebuilt = genericOp(b, { inputs, inits, indexingMaps }, (inner, args) => {
      const initArgs = inits.map(
        (_, i) => args[moved.includes(i) ? nest.inputs.length + moved.indexOf(i) : inputs.length + i],
      );
      return inlineBody(inner, nest, [...args.slice(0, nest.inputs.length), ...initArgs], sameLoops);
    });
    rebuilt.setAttributes(rebuilt.properties, nest.op.attributes);
    nest.op.replaceWith(rebuilt.results);
  },
);

/** Drop the inputs that a generic can do without. */
export const inputPruningRules: readonly Rule[] = [repeatedInput, unusedInput, inputAsInit];

/** Drop what a generic has no use for. */
export const pruningRules: readonly Rule[] = [repeatedInput, unusedInput, unusedResult, repeatedResult];
/** Cut a generic's ties to the ops that made its operands. */
export const decouplingRules: readonly Rule[] = [filledInput, constantInput, overwrittenInit];
