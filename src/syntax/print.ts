import type { Operation } from "../ir/operation.ts";
import { keywordOrString } from "../ir/spelling.ts";
import { OpPrinter, type PrintOptions } from "./op-printer.ts";
import { nameValues } from "./value-names.ts";

function printResources(p: OpPrinter): void {
  const blobs = [...p.aliases.resources].filter(([, { bytes }]) => bytes);
  if (blobs.length === 0) return;
  p.write("\n{-#\n  dialect_resources: {\n    builtin: {\n");
  blobs.forEach(([name, { bytes = new Uint8Array(), alignment }], i) => {
    p.write(`${i > 0 ? ",\n" : ""}      ${keywordOrString(name)}: "0x`);
    p.hex(new Uint8Array(Uint32Array.of(alignment).buffer));
    p.hex(bytes);
    p.write('"');
  });
  p.write("\n    }\n  }\n#-}\n");
}

/** The op whose numbering the values in `op` follow. */
function namingRoot(op: Operation, isLocal: boolean): Operation {
  let root = op;
  while (root.parentOp && !(isLocal && root.has("isolatedFromAbove"))) root = root.parentOp;
  return root;
}

/** The text of `op`, in pieces. An op with no parent is a whole file, with its aliases and resources. */
export function* printChunks(op: Operation, options: PrintOptions = {}): Generator<Uint8Array> {
  const isFile = !op.block && !options.localScope;
  const p = new OpPrinter({ ...options, localScope: !isFile });
  nameValues(namingRoot(op, options.localScope === true), options.generic === true);
  p.operation(op);
  if (isFile) {
    p.write("\n");
    printResources(p);
    yield new TextEncoder().encode(p.aliases.definitions());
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
