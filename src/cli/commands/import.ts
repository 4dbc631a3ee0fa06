import { printChunks } from "../../syntax/print.ts";
import { defineCommand } from "../command.ts";
import { inputPath, writeOutput } from "../files.ts";
import { countFlag, switchFlag, textFlag } from "../flags.ts";
import { onnxFlags, specializationOf } from "../run/onnx-flags.ts";
import { readOnnx } from "../run/read-onnx.ts";

export const command = defineCommand({
  usage: "MODEL.onnx [-o FILE] [FLAGS]",
  flags: {
    o: textFlag("FILE", "Write here instead of to standard output"),
    "mlir-print-debuginfo": switchFlag("Print locations, which are the names of the nodes"),
    "mlir-print-op-generic": switchFlag("Print every op in the generic form"),
    "mlir-elide-elementsattrs-if-larger": countFlag("Leave out constants of more than N elements"),
    ...onnxFlags,
  },
  async run({ flags, positionals }) {
    const text = printChunks(await readOnnx(inputPath(positionals), specializationOf(flags), "print"), {
      debugInfo: flags["mlir-print-debuginfo"],
      generic: flags["mlir-print-op-generic"],
      elideElementsAbove: flags["mlir-elide-elementsattrs-if-larger"],
    });
    writeOutput(flags.o ?? "-", text);
    return 0;
  },
});
