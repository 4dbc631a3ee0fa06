import { dominates, producer, type Rule, type Use } from "../../dialects/kit.ts";
import * as linalg from "../../dialects/linalg/ops.ts";
import { destinationOf } from "../../dialects/shared/result-shapes.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { genericRule } from "./operand-rules.ts";

/** No more ops than this are followed back from one input, which keeps the time linear. */
const MAX_CHAIN = 64;

/** Where the ops that compute an input in place start from a `tensor.empty`. */
function startOf(input: Use): Use | undefined {
  let use: Use | undefined = input;
  for (let length = 0; use && !producer(use.value, tensor.Empty); length++) {
    if (length === MAX_CHAIN) return undefined;
    const destination = destinationOf(use.value);
    const uses: readonly Use[] = use.value.definingOp?.uses ?? [];
    use = destination?.type === input.value.type ? uses.findLast(({ value }) => value === destination) : undefined;
  }
  return use === input ? undefined : use;
}

function findExchange(nest: linalg.Structured, input: number): { input: number; init: number; start: Use } | undefined {
  const { op, inputs, inits, indexingMaps } = nest;
  const start = startOf(op.use(input));
  // Elsewhere the op may not run, and then the sizes of its operands need not agree.
  if (!start || (start.owner.block !== op.block && !(linalg.isTensor(start.value) && start.value.type.isStatic)))
    return undefined;
  const init = inits.findIndex(
    (each, i) =>
      each.type === start.value.type &&
      !producer(each, tensor.Empty) &&
      indexingMaps[inputs.length + i] === indexingMaps[input] &&
      indexingMaps[input].isPermutation &&
      !linalg.readsOperand(nest, inputs.length + i) &&
      dominates(each, start.owner),
  );
  return init < 0 ? undefined : { input, init: inputs.length + init, start };
}

/** generic ins(f outs(empty)) outs(t) -> generic ins(empty) outs(f outs(t)), which then needs no buffer but that of t */
export const computeInputInInit: Rule = genericRule(
  "linalg-compute-input-in-init",
  (nest) => nest.inputs.map((_, input) => findExchange(nest, input)).find(Boolean),
  ({ input, init, start }, _, { op, body }) => {
    const empty = start.value;
    start.set(op.operand(init));
    op.setOperand(init, op.operand(input));
    op.setOperand(input, empty);
    body.arguments[input].replaceUsesWith(body.arguments[init]);
  },
);
