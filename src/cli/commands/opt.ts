import { UsageError } from "../../rewrite/pass.ts";
import { defineCommand } from "../command.ts";
import { inputPath, readSource, writeOutput } from "../files.ts";
import { helpRows } from "../flags.ts";
import { Driver } from "../opt/driver.ts";
import { flags } from "../opt/flags.ts";
import { Registry } from "../opt/registry.ts";
import { pipelineFromFlags } from "../opt/requested-pipeline.ts";
import { refuseIdleValueFlags } from "../values/flags.ts";

async function describePasses(registry: Registry): Promise<string> {
  const passes = await registry.passes(registry.passNames);
  const rows = passes.flatMap(({ name, summary, options = {} }): [string, string][] => [
    [`--${name}`, summary],
    ...Object.entries(options).map(([option, { summary: help }]): [string, string] => [`    ${option}`, help]),
  ]);
  return `Passes:\n${helpRows(rows)}`;
}

function mlirPath(positionals: readonly string[]): string {
  const path = inputPath(positionals);
  if (path.endsWith(".onnx")) throw new UsageError(`'${path}' is an ONNX model: 'tessera import' turns it into MLIR`);
  return path;
}

export const command = defineCommand({
  usage: "[FILE] [--PASS[=OPTIONS]]... [FLAGS]",
  flags,
  takesOtherFlags: true,
  moreHelp: async () => `\n${await describePasses(await Registry.withPlugins())}`,
  async run(line) {
    const { flags: given } = line;
    if (given["emit-bytecode-version"] !== undefined && !given["emit-bytecode"])
      throw new UsageError("'--emit-bytecode-version' needs '--emit-bytecode'");
    refuseIdleValueFlags(given);
    if (!given.trace && (given["trace-output"] || given["trace-filter"].length > 0))
      throw new UsageError("'--trace-output' and '--trace-filter' need '--trace'");
    if (given.trace?.endsWith(".html") && given["trace-output"])
      throw new UsageError(`'--trace=${given.trace}' names its own file, so it cannot take '--trace-output'`);
    const registry = await Registry.withPlugins(given["load-dialect-plugin"], given["load-pass-plugin"]);
    const pipeline = await pipelineFromFlags(line, registry);
    if (given["show-dialects"]) writeOutput("-", [`Available Dialects: ${registry.dialectNames}\n`]);
    else if (given["list-passes"]) writeOutput("-", [await describePasses(registry)]);
    else return new Driver(given, registry, pipeline).run(readSource(mlirPath(line.positionals)));
    return 0;
  },
});
