import { isatty } from "node:tty";
import { compileModule, compileTo } from "../../compiler/compile.ts";
import { STAGES } from "../../compiler/pipeline.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { PREAMBLE_BYTES } from "../../runtime/module-format.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { printChunks } from "../../syntax/print.ts";
import { defineCommand } from "../command.ts";
import { inputPath, type Output, writeOutput } from "../files.ts";
import { choiceFlag, countFlag, switchFlag, textFlag } from "../flags.ts";
import { withProgress } from "../progress.ts";
import { followedBy, openSource } from "../run/compile-source.ts";
import { compilerFlags } from "../run/compiler-flags.ts";
import { refuseOtherFlags } from "../run/iree-flags.ts";
import { withTracing } from "../trace/flags.ts";
import { refuseIdleValueFlags, valueFlags } from "../values/flags.ts";

const flags = {
  o: textFlag("FILE", "Write here instead of to standard output"),
  ...compilerFlags,
  "compile-to": choiceFlag(STAGES, "Stop after this stage, and print its MLIR"),
  "mlir-print-debuginfo": switchFlag("With --compile-to, print locations"),
  "mlir-print-op-generic": switchFlag("With --compile-to, print every op in the generic form"),
  "mlir-elide-elementsattrs-if-larger": countFlag("With --compile-to, leave out constants of more than N elements"),
  "verify-values": switchFlag(
    "Interpret each stage and run the code, and name the first decision, stage or kernel that changed a result",
  ),
  ...valueFlags,
};

function* fileOf(image: ModuleImage): Output {
  yield { length: PREAMBLE_BYTES, bytes: (): Uint8Array => image.preamble() };
  yield* image.afterPreamble();
}

export const command = defineCommand({
  usage: "FILE [-o MODULE] [FLAGS]",
  flags,
  takesOtherFlags: true,
  async run(line) {
    refuseOtherFlags(line, flags);
    const { flags: given, positionals } = line;
    refuseIdleValueFlags(given);
    const [path = "-", stage] = [given.o, given["compile-to"]];
    const input = inputPath(positionals);
    if (!stage && path === "-" && isatty(1))
      throw new UsageError("a module is binary: write it to a file with -o FILE");
    const output = await withProgress(async (): Promise<Output> => {
      const compilation = await openSource(input, given);
      const { context, module, options } = compilation;
      const image = await withTracing(given, async (followers) => {
        if (given["verify-values"])
          return (await import("../values/verify-compilation.ts")).compileVerifying(
            compilation,
            given,
            stage,
            followers,
          );
        if (!stage) return compileModule(context, module, followedBy(options, followers), "file");
        compileTo(context, module, stage, followedBy(options, followers));
        return undefined;
      });
      if (image) return fileOf(image);
      return printChunks(module, {
        debugInfo: given["mlir-print-debuginfo"],
        generic: given["mlir-print-op-generic"],
        elideElementsAbove: given["mlir-elide-elementsattrs-if-larger"],
      });
    });
    writeOutput(path, output, stage && "mlir");
    return 0;
  },
});
