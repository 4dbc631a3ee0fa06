import { llvmIrChunks } from "../../compiler/targets/llvm/translate/translate.ts";
import { Context } from "../../ir/context.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { readModule } from "../../syntax/read.ts";
import { defineCommand } from "../command.ts";
import { inputPath, readSource, writeOutput } from "../files.ts";
import { switchFlag, textFlag } from "../flags.ts";
import { Registry } from "../opt/registry.ts";

export const command = defineCommand({
  usage: "--mlir-to-llvmir [FILE] [-o FILE]",
  flags: {
    "mlir-to-llvmir": switchFlag("Write the llvm dialect as LLVM IR"),
    o: textFlag("FILE", "Write here instead of to standard output"),
    "allow-unregistered-dialect": switchFlag("Accept attributes of unknown dialects"),
  },
  async run({ flags, positionals }) {
    if (!flags["mlir-to-llvmir"]) throw new UsageError("name the translation: there is only '--mlir-to-llvmir'");
    const source = readSource(inputPath(positionals));
    const registry = await Registry.withPlugins();
    const context = new Context(await registry.dialectsFor([source]), flags["allow-unregistered-dialect"]);
    writeOutput(flags.o ?? "-", llvmIrChunks(readModule(context, source)));
    return 0;
  },
});
