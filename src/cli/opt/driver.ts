import { Context } from "../../ir/context.ts";
import { type Diagnostic, DiagnosticError, errorAt } from "../../ir/diagnostics.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Source } from "../../ir/source.ts";
import { type Instrumentation, PassManager } from "../../rewrite/pass-manager.ts";
import { type Pipeline, spellPipeline } from "../../rewrite/pipeline.ts";
import { RuleFault } from "../../rewrite/rewriter.ts";
import { isBytecode } from "../../syntax/bytecode/encoding.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import { parseSource } from "../../syntax/parse.ts";
import { printChunks } from "../../syntax/print.ts";
import type { Experiment } from "../../tools/blame/replay.ts";
import { colorDiffs } from "../color.ts";
import { type Explained, explanationOf } from "../explained-error.ts";
import { type Output, writeError, writeOutput } from "../files.ts";
import { tracingFor } from "../trace/flags.ts";
import type { Tracing } from "../trace/tracing.ts";
import { tuneEngineFor } from "../tune-engine.ts";
import { checkExpectations } from "./expected-diagnostics.ts";
import { type OptFlags, printOptionsOf, SPLIT_MARKER } from "./flags.ts";
import { irDumps } from "./ir-dumps.ts";
import type { Registry } from "./registry.ts";
import { now, Statistics, Timing } from "./reports.ts";
import { crashReproducer, reproducerOf, takeReproducerSettings } from "./reproducer.ts";
import { dialectsRequiredBy, pipelineFromText } from "./requested-pipeline.ts";
import { type Part, splitInput } from "./split-input.ts";

/** Takes each part of an input through reading, the passes and writing. */
export class Driver {
  private readonly timing = new Timing();
  private readonly statistics = new Statistics();
  private readonly dumps: Instrumentation;
  private tracing: Tracing | undefined;
  private hasFailed = false;
  /** What the passes have said and printed about the current part. */
  private readonly said: Diagnostic[] = [];
  private readonly printed: string[] = [];

  constructor(
    private readonly given: OptFlags,
    private readonly registry: Registry,
    private readonly pipeline: Pipeline,
  ) {
    this.dumps = irDumps(given, registry);
  }

  private async contextFor(source: Source): Promise<Context> {
    const { given, registry } = this;
    const names = given["run-reproducer"]
      ? registry.dialectNames
      : [...registry.namesIn(source), ...dialectsRequiredBy(this.pipeline)];
    return new Context(await registry.dialects(names), given["allow-unregistered-dialect"]);
  }

  private async read(context: Context, source: Source, part: Part): Promise<Operation> {
    const read = isBytecode(source) ? (await import("../../syntax/read.ts")).readModule : parseSource;
    const start = now();
    const top = read(context, source, { ...part, implicitModule: !this.given["no-implicit-module"] });
    this.timing.record("Parser", start);
    if (this.given["verify-roundtrip"]) (await import("./round-trip.ts")).verifyRoundTrip(context, top);
    return top;
  }

  private instrumentations(top: Operation, pipeline: Pipeline, verifyEach: boolean): Instrumentation[] {
    const { given } = this;
    const crashPath = given["mlir-pass-pipeline-crash-reproducer"];
    const isLocal = given["mlir-pass-pipeline-local-reproducer"];
    return [
      this.dumps,
      { onDiagnostic: this.said.push.bind(this.said), onText: this.printed.push.bind(this.printed) },
      ...(crashPath ? [crashReproducer(crashPath, top, pipeline, { isLocal, verifyEach })] : []),
      ...(this.tracing?.follow() ?? []),
      ...(given["mlir-pass-statistics"] ? [this.statistics] : []),
      ...(given["mlir-timing"] ? [this.timing] : []),
    ];
  }

  /** `readAgain` gives the input as it was, so that nothing is kept for blame until a pass fails. */
  private async transform(
    context: Context,
    top: Operation,
    readAgain: () => Promise<Operation>,
  ): Promise<Explained | undefined> {
    const { given } = this;
    const stored = given["run-reproducer"] ? takeReproducerSettings(top) : undefined;
    const pipeline = stored ? await pipelineFromText(stored.pipeline, this.registry) : this.pipeline;
    const verifyEach = stored?.verifyEach ?? given["verify-each"];
    if (pipeline.anchor !== "any" && pipeline.anchor !== top.name)
      throw new DiagnosticError(
        errorAt(top.location, `can't run '${pipeline.anchor}' pass manager on '${top.name}' op`),
      );
    if (given["dump-pass-pipeline"])
      writeError(`Pass Manager with ${pipeline.steps.length} passes:\n${spellPipeline(pipeline)}\n\n`);
    const reproducerPath = given["mlir-generate-reproducer"];
    if (reproducerPath) writeOutput(reproducerPath, reproducerOf(top, pipeline, verifyEach));
    const instrumentations = this.instrumentations(top, pipeline, verifyEach);
    const experiment = async (): Promise<Experiment> => {
      const input = await readAgain();
      if (stored) takeReproducerSettings(input);
      return { context, pipeline, input };
    };
    try {
      new PassManager(context, { verifyEach, instrumentations }).run(pipeline, top);
    } catch (error) {
      if (!(error instanceof RuleFault) || given["verify-diagnostics"] || given["mlir-disable-diagnostic-notes"])
        throw error;
      const explained = (await import("./blaming.ts")).explainFailure(await experiment(), given);
      if (!explained) throw error;
      return explained;
    }
    return given["verify-values"]
      ? (await import("./blaming.ts")).verifyValues(await experiment(), top, given)
      : undefined;
  }

  private async serialize(top: Operation): Promise<Output[]> {
    const { given } = this;
    if (!given["emit-bytecode"]) return [printChunks(top, printOptionsOf(given)), ["\n"]];
    const { bytecodeChunks } = await import("../../syntax/bytecode/write.ts");
    const options = {
      version: given["emit-bytecode-version"],
      elideResources: given["elide-resource-data-from-bytecode"],
    };
    return [bytecodeChunks(top, options)];
  }

  private report(diagnostic: Diagnostic, details = ""): void {
    const withNotes = !this.given["mlir-disable-diagnostic-notes"];
    const op = withNotes && this.given["mlir-print-op-on-diagnostic"] ? diagnostic.op : undefined;
    writeError(formatDiagnostic({ ...diagnostic, op, notes: withNotes ? diagnostic.notes : [] }) + colorDiffs(details));
    if (diagnostic.severity === "error") this.hasFailed = true;
  }

  /** A part that fails has no output. */
  private async process(context: Context, source: Source, part: Part): Promise<Output[]> {
    let outputs: Output[] = [];
    let failure: Explained | undefined;
    try {
      const read = (): Promise<Operation> => this.read(context, source, part);
      const top = await read();
      failure = await this.transform(context, top, read);
      if (!failure) outputs = await this.serialize(top);
    } catch (error) {
      if (!(error instanceof DiagnosticError)) throw error;
      failure = explanationOf(error);
    }
    this.tracing?.endPart(failure);
    const mode = this.given["verify-diagnostics"];
    const said = this.said.splice(0);
    const emitted = failure ? [...said, failure.diagnostic] : said;
    for (const diagnostic of mode ? checkExpectations(source, part, emitted, mode === "only-expected") : said)
      this.report(diagnostic);
    if (failure && !mode) this.report(failure.diagnostic, failure.details);
    const printed = this.printed.splice(0);
    if ((this.given.o ?? "-") === "-") return [printed, ...outputs];
    writeOutput("-", printed);
    return outputs;
  }

  /** Gives the exit status. */
  async run(source: Source): Promise<number> {
    const { given, timing } = this;
    const context = await this.contextFor(source);
    await tuneEngineFor("opt", source);
    this.tracing = await tracingFor(given, "rewrite");
    const outputs: Output[] = [];
    for (const [i, part] of splitInput(source, isBytecode(source) ? undefined : given["split-input-file"]).entries()) {
      const marker = given["output-split-marker"] ?? SPLIT_MARKER;
      if (i > 0 && marker) outputs.push([`${marker}\n`]);
      outputs.push(...(await this.process(context, source, part)));
    }
    const [path, start] = [given.o ?? "-", now()];
    if (!this.hasFailed || path === "-") writeOutput(path, chained(outputs), "mlir");
    timing.record("Output", start);
    this.tracing?.end();
    if (given["mlir-pass-statistics"])
      writeError(this.statistics.report(given["mlir-pass-statistics-display"] === "list"));
    if (given["mlir-timing"]) writeError(timing.report(given["mlir-timing-display"] === "list"));
    return this.hasFailed ? 1 : 0;
  }
}

function* chained(outputs: readonly Output[]): Output {
  for (const output of outputs) yield* output;
}
