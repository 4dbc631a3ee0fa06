import type { Operation } from "../ir/operation.ts";
import type { AliasPlan } from "./aliases.ts";
import { externalResources, printFileMetadata } from "./file-metadata.ts";
import { OpPrinter, type PrintOptions } from "./op-printer.ts";
import { nameValues } from "./value-names.ts";

const NO_ALIASES: AliasPlan = new Map();

/** The op whose numbering the values in `op` follow. */
function namingRoot(op: Operation, isLocal: boolean): Operation {
  let root = op;
  while (root.parentOp && !(isLocal && root.has("isolatedFromAbove"))) root = root.parentOp;
  return root;
}

/** The text of `op`, in pieces. An op with no parent is a whole file, with its aliases and resources. */
export function* printChunks(op: Operation, options: PrintOptions = {}): Generator<Uint8Array> {
  const isFile = !op.block && !options.localScope;
  nameValues(namingRoot(op, options.localScope === true), options.generic === true);
  let p = new OpPrinter(options, isFile ? undefined : NO_ALIASES);
  p.operation(op);
  if (isFile) {
    const plan = p.aliases.plan();
    const isFinal = p.aliases.follows(plan);
    if (!isFinal) p = new OpPrinter(options, plan);
    yield new TextEncoder().encode(p.aliases.definitions(plan, true));
    if (!isFinal) p.operation(op);
    p.write(`\n${p.aliases.definitions(plan, false)}`);
    printFileMetadata(p, externalResources.get(op));
  }
  yield* p.chunks();
}

/** The text of `op`. A string holds about 500 MB: for models with their weights, use `printChunks`. */
export function print(op: Operation, options: PrintOptions = {}): string {
  const decoder = new TextDecoder();
  let text = "";
  for (const chunk of printChunks(op, options)) text += decoder.decode(chunk);
  return text;
}
