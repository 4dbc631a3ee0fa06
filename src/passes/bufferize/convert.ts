import { ToBuffer, ToTensor } from "../../dialects/bufferization/ops.ts";
import { Builder, isEffectFree, type Operation, plainError, producer, type Value } from "../../dialects/kit.ts";
import type { Describe } from "./ops/all.ts";
import { asTensor, type Site } from "./site.ts";
import { isTensor, refuseIf, touchesTensors } from "./tensors.ts";

/** Rewrites `op` and all inside it, with a `to_tensor` for each tensor result. */
export function convert(op: Operation, describe: Describe, site: Site): void {
  const isConverted = describe(op) !== undefined;
  if (isConverted) describe(op)?.enter?.(site);
  for (const { blocks } of op.regions)
    for (const block of blocks) for (const inner of block.ops) convert(inner, describe, site);
  if (!isConverted) return;

  const { previous, block } = op;
  const b = Builder.before(op);
  const values = describe(op)?.rewrite?.(b, site);
  if (!values) return;
  const built = op.previous;
  const replacement = (old: Value, value = old): Value =>
    isTensor(old) && !isTensor(value) ? asTensor(b, value, old.type) : value;
  op.replaceWith(op.results.map((old, i) => replacement(old, values[i])));
  if (built === previous) return;
  // Sizes are worked out with `tensor.dim`.
  const fresh: Operation[] = [];
  for (let each = built; each && each !== previous && each.block === block; each = each.previous) fresh.push(each);
  for (const each of fresh) if (each.name === "tensor.dim") convert(each, describe, site);
}

/** Removes the conversions that cancel or are unused. */
export function dropConversions(ops: readonly Operation[], site: Site): void {
  for (const op of ops) {
    const view = ToBuffer.match(op);
    const buffer = view && producer(view.tensor, ToTensor)?.buffer;
    if (buffer) op.replaceWith([site.convert(Builder.before(op), buffer, view.buffer.type, op)]);
  }
  for (const op of ops) if (op.def === ToTensor && !op.isUsed) op.erase();
}

/** An op may stay on tensors only if nothing depends on it. */
export function requireConverted(op: Operation): void {
  if (op.isErased || op.def === ToTensor || op.def === ToBuffer || !touchesTensors(op)) return;
  refuseIf(op, (op.isUsed || !isEffectFree(op)) && plainError(op, "op was not bufferized"));
}
