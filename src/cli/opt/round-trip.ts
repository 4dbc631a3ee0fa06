import type { Context } from "../../ir/context.ts";
import { DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import { Source } from "../../ir/source.ts";
import { bytecodeChunks } from "../../syntax/bytecode/write.ts";
import { printChunks } from "../../syntax/print.ts";
import { readModule } from "../../syntax/read.ts";

const genericText = (top: Operation): Buffer => Buffer.concat([...printChunks(top, { generic: true })]);

/** Throws unless `top` reads back the same from its text and from its bytecode. */
export function verifyRoundTrip(context: Context, top: Operation): void {
  const expected = genericText(top);
  for (const [form, chunks] of Object.entries({ text: printChunks(top), bytecode: bytecodeChunks(top) })) {
    const copy = readModule(context, new Source(`<${form}>`, Buffer.concat([...chunks])), { implicitModule: false });
    if (!genericText(copy).equals(expected))
      throw new DiagnosticError(errorAt(top.location, `the IR does not read back the same from its ${form}`));
  }
}
