import { readUpTo } from "../../runtime/byte-source.ts";
import { borrow, giveAway, link } from "../../runtime/worker-link.ts";
import { compileHere, type DialectLoader } from "../compile-here.ts";
import type { CompilerService, InputService } from "./compile-in-worker.ts";
import { compilerErrors } from "./errors.ts";

/** Makes this worker compile what the page sends it. */
export function serveCompiler(loadDialects: DialectLoader): void {
  const page = link<InputService, CompilerService>(
    self,
    {
      async compile(inputBytes, options, hasExternalData): Promise<Uint8Array<ArrayBuffer>> {
        const input = new Uint8Array(inputBytes);
        await readUpTo(borrow(page), input);
        const externalData = hasExternalData ? page.externalData : undefined;
        return giveAway((await compileHere(input, { ...options, externalData }, "file", loadDialects)).toBytes());
      },
    },
    compilerErrors(),
  );
}
