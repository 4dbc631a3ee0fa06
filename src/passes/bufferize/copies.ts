import { indexValue } from "../../dialects/arith/ops.ts";
import { AllocTensor } from "../../dialects/bufferization/ops.ts";
import {
  Builder,
  DYNAMIC,
  type IndexType,
  type Operation,
  plainError,
  rankedTensor,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import { Dim } from "../../dialects/tensor/ops.ts";
import type { Ranked } from "../../dialects/tensor/types.ts";
import { Mask } from "../../dialects/vector/ops.ts";
import type { Decisions } from "./analysis/decisions.ts";
import type { Facts } from "./analysis/facts.ts";
import { UNKNOWN } from "./ops/all.ts";
import { refuseIf, tensorUses } from "./tensors.ts";

/** The dynamic sizes of `tensor`, from the operands of its op where that can tell them. */
export function dynamicSizesOf(b: Builder, tensor: Ranked): Value<IndexType>[] {
  const sizes = tensor.definingOp?.ask("resultShapes")?.(b)[tensor.index];
  return tensor.type.shape.flatMap((size, dim) => {
    if (size !== DYNAMIC) return [];
    return sizes ? indexValue(b, sizes[dim]) : b.create(Dim, { source: tensor, index: indexValue(b, dim) });
  });
}

/** An operand that gets a buffer of its own. */
interface Copy {
  readonly use: Use;
  readonly keepsContents: boolean;
  /** The op's result, if it is only a view. That is copied instead, since it may be smaller. */
  readonly view?: Value;
}

/** Whether a later fold could hand an operand's buffer to the users of a result. Nothing folds an unregistered op. */
function mayFoldToOperand({ def, results, operands }: Operation): boolean {
  return def.isRegistered && results.some(({ isUsed, type }) => isUsed && operands.some((each) => each.type === type));
}

/** Without decisions, every operand that is written is copied. */
export function planCopies(facts: Facts, decisions: Decisions | undefined): Copy[] {
  const isCopied = (use: Use): boolean =>
    decisions ? !decisions.isInPlace(use) : facts.writes(use) && !facts.modelOf(use.owner).isPinned?.(use);
  const copyOf = (use: Use): Copy => {
    const aliases = facts.aliases(use);
    const [alias] = aliases;
    const isView =
      aliases.length === 1 &&
      alias.definingOp &&
      alias.is(rankedTensor) &&
      !facts.writes(use) &&
      facts.sourcesOf(alias).length === 1;
    const keepsContents = facts.isNeeded(use) && (!decisions || facts.definitionsOf(use.value).length > 0);
    return { use, keepsContents, view: isView ? alias : undefined };
  };
  return facts.ops.flatMap((op) => {
    const model = facts.modelOf(op);
    // An op that stays on tensors writes no buffer.
    if (model === UNKNOWN && !mayFoldToOperand(op)) return [];
    const escaping = (decisions && model.escaping?.(decisions)) ?? [];
    return [...tensorUses(op).filter(isCopied).map(copyOf), ...escaping.map((use) => ({ use, keepsContents: true }))];
  });
}

function builderBefore(op: Operation): Builder {
  return Builder.before(op.parentOp?.def === Mask ? op.parentOp : op);
}

/** Makes each copy a `bufferization.alloc_tensor`. Gives the tensor that each of those stands in for. */
export function insertCopies(copies: readonly Copy[]): Map<Value, Value> {
  const originals = new Map<Value, Value>();
  for (const { use, keepsContents, view } of copies) {
    const { owner } = use;
    const original = view ?? use.value;
    refuseIf(owner, !original.is(rankedTensor) && plainError(owner, "copying of unranked tensors is not implemented"));
    const tensor = original.as(rankedTensor);
    const uses = view ? view.uses.filter((each) => each.owner.def !== Dim) : [use];
    const b = view ? Builder.after(owner) : builderBefore(owner);
    const contents = keepsContents ? { copy: tensor } : { dynamic_sizes: dynamicSizesOf(b, tensor) };
    const copy = b.create(AllocTensor, { ...contents, result: tensor.type });
    for (const each of uses) each.set(copy);
    originals.set(copy, original);
  }
  return originals;
}
