import { UsageError } from "../../rewrite/pass.ts";
import { printChunks } from "../../syntax/print.ts";
import { defineCommand } from "../command.ts";
import { writeOutput } from "../files.ts";
import { countFlag, switchFlag, textFlag } from "../flags.ts";
import { readOnnx } from "../run/read-onnx.ts";

export const command = defineCommand({
  usage: "MODEL.onnx [-o FILE] [FLAGS]",
  flags: {
    o: textFlag("FILE", "Write here instead of to standard output"),
    "mlir-print-debuginfo": switchFlag("Print locations, which are the names of the nodes"),
    "mlir-print-op-generic": switchFlag("Print every op in the generic form"),
    "mlir-elide-elementsattrs-if-larger": countFlag("Leave out constants of more than N elements"),
  },
  async run({ flags, positionals }) {
    if (positionals.length > 1) throw new UsageError(`expected one input file, but got ${positionals.length}`);
    const text = printChunks(await readOnnx(positionals[0] ?? "-"), {
      debugInfo: flags["mlir-print-debuginfo"],
      generic: flags["mlir-print-op-generic"],
      elideElementsAbove: flags["mlir-elide-elementsattrs-if-larger"],
    });
    writeOutput(flags.o ?? "-", text);
    return 0;
  },
});
