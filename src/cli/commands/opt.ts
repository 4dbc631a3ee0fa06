import { dialectsMentioned, loadDialects } from "../../dialects/lazy.ts";
import { Context } from "../../ir/context.ts";
import { DiagnosticError } from "../../ir/diagnostics.ts";
import type { Source } from "../../ir/source.ts";
import { PASS_LOADERS } from "../../passes/lazy.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { PassManager } from "../../rewrite/pass-manager.ts";
import {
  type PipelineText,
  parsePipelineText,
  passNames,
  resolvePipeline,
  unknownPass,
} from "../../rewrite/pipeline.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import { parseSource } from "../../syntax/parse.ts";
import { printChunks } from "../../syntax/print.ts";
import { defineCommand } from "../command.ts";
import { type Output, readSource, writeError, writeOutput } from "../files.ts";
import { type CommandLine, countFlag, switchFlag, textFlag, unknownFlag } from "../flags.ts";

const SPLIT_MARKER = "// -----";

const flags = {
  o: textFlag("FILE", "Write here instead of to standard output"),
  "pass-pipeline": textFlag("PIPELINE", "Passes to run, as in builtin.module(func.func(cse))"),
  "allow-unregistered-dialect": switchFlag("Keep ops, types and attributes of unknown dialects as they are"),
  "split-input-file": switchFlag(`Treat the parts between '${SPLIT_MARKER}' lines as separate inputs`),
  "verify-each": switchFlag("Verify everything after each pass", true),
  "mlir-print-op-generic": switchFlag("Print every op in the generic form"),
  "mlir-print-debuginfo": switchFlag("Print locations"),
  "mlir-print-local-scope": switchFlag("Print without aliases"),
  "mlir-elide-elementsattrs-if-larger": countFlag("Leave out the data of constants with more than N elements"),
};

function pipelineSteps({
  flags: { "pass-pipeline": text },
  others,
}: CommandLine<typeof flags>): readonly PipelineText[] {
  const unknown = others.find(({ name }) => !Object.hasOwn(PASS_LOADERS, name));
  if (unknown) throw unknownFlag(unknown.name, [...Object.keys(flags), ...Object.keys(PASS_LOADERS)]);
  if (text === undefined) return others.map(({ name, value }) => ({ name, options: value }));
  if (others.length > 0) throw new UsageError("'--pass-pipeline' cannot be used with individual pass flags");
  const [root, ...extra] = parsePipelineText(text);
  if (!root?.steps || extra.length > 0 || !["builtin.module", "any"].includes(root.name))
    throw new UsageError("expected the pass pipeline to be wrapped in the top op's name, as in 'builtin.module(...)'");
  return root.steps;
}

function splitRanges({ bytes, start }: Source): { start: number; end: number }[] {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const starts = [start];
  for (let at = buffer.indexOf(SPLIT_MARKER); at >= 0; at = buffer.indexOf(SPLIT_MARKER, at + 1)) starts.push(at);
  return starts.map((from, i) => ({ start: from, end: starts[i + 1] ?? bytes.length }));
}

export const command = defineCommand({
  usage: "[FILE] [--PASS[=OPTIONS]]... [FLAGS]",
  flags,
  takesOtherFlags: true,
  async run(line) {
    const { flags: given, positionals } = line;
    if (positionals.length > 1) throw new UsageError(`expected one input file, but got ${positionals.length}`);
    const steps = pipelineSteps(line);
    const passes = await Promise.all(
      passNames(steps).map((name) => {
        if (!Object.hasOwn(PASS_LOADERS, name)) throw unknownPass(name, Object.keys(PASS_LOADERS));
        return PASS_LOADERS[name]();
      }),
    );
    const pipeline = resolvePipeline("builtin.module", steps, passes);
    const source = readSource(positionals[0] ?? "-");
    const dialects = await loadDialects([
      ...dialectsMentioned(source.bytes),
      ...passes.flatMap((pass) => pass.requires ?? []),
    ]);
    const context = new Context(dialects, given["allow-unregistered-dialect"]);
    const manager = new PassManager(context, { verifyEach: given["verify-each"] });
    const printOptions = {
      generic: given["mlir-print-op-generic"],
      debugInfo: given["mlir-print-debuginfo"],
      localScope: given["mlir-print-local-scope"],
      elideElementsAbove: given["mlir-elide-elementsattrs-if-larger"],
    };

    const outputs = (given["split-input-file"] ? splitRanges(source) : [{}]).map((range): Output | undefined => {
      try {
        const module = parseSource(context, source, range);
        manager.run(pipeline, module);
        return printChunks(module, printOptions);
      } catch (error) {
        if (!(error instanceof DiagnosticError)) throw error;
        writeError(formatDiagnostic(error.diagnostic));
        return undefined;
      }
    });
    function* joined(): Output {
      for (const [i, output] of outputs.entries()) {
        if (i > 0) yield `${SPLIT_MARKER}\n`;
        if (output) yield* output;
        if (output) yield "\n";
      }
    }
    const failed = outputs.includes(undefined);
    const path = given.o ?? "-";
    if (!failed || path === "-") writeOutput(path, joined());
    return failed ? 1 : 0;
  },
});
