import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import { type Context, DiagnosticError, type Operation, UsageError } from "../../dialects/kit.ts";
import { Source } from "../../ir/source.ts";
import { print } from "../../syntax/print.ts";
import { readModule } from "../../syntax/read.ts";
import { describeOutcome, type Outcome, TIME_OUT } from "../reduce/failure.ts";
import { Expectation, failureOfValues } from "./expectation.ts";
import type { Program } from "./program.ts";
import {
  type Failure,
  generalized,
  halves,
  NO_RULE_FOR_OP,
  refusedBecause,
  type Subject,
  type Verdict,
} from "./subject.ts";

export interface ToolRun extends Outcome {
  readonly output: string;
  readonly seconds: number;
}

/** Another program that reads MLIR and prints MLIR. */
export interface Tool {
  /** As the user would type it. */
  readonly command: string;
  /** "split" adds `--split-input-file`, and "bare" leaves out every flag, so that the tool only reads and verifies. */
  run(input: string, mode: "whole" | "split" | "bare", limitSeconds: number): Promise<ToolRun>;
}

const SEPARATOR = "// -----\n";
const EMPTY_MODULE = "module {\n}\n";
const BATCH_SIZE = 250;
/** A tool that is stopped may not have printed the results of this many programs that it had finished. */
const UNPRINTED = 12;
/** A run hangs if it takes this many times as long as the slowest that ended, and at least these seconds. */
const PATIENCE = { factor: 8, least: 2 };
const FIRST_LIMIT_SECONDS = 60;

/** Another tool, such as `mlir-opt --canonicalize`. Its output is read back and run in the interpreter. */
export class ToolSubject implements Subject {
  /** For each error, whether the tool also gives it without running any pass. */
  private readonly isRefusal = new Map<string, boolean>();
  private readonly slowest: Record<"one" | "many", number>;

  static async of(context: Context, tool: Tool): Promise<ToolSubject> {
    const run = await tool.run(EMPTY_MODULE, "whole", FIRST_LIMIT_SECONDS);
    if (run.ending !== 0) throw new UsageError(`'${tool.command}' fails on an empty module: ${describeOutcome(run)}`);
    if (!run.output.includes("module"))
      throw new UsageError(`'${tool.command}' must print the MLIR that it makes to standard output`);
    const split = await tool.run(EMPTY_MODULE + SEPARATOR + EMPTY_MODULE, "split", FIRST_LIMIT_SECONDS);
    const canSplit = split.ending === 0 && split.output.split(SEPARATOR).length === 2;
    return new ToolSubject(context, tool, canSplit ? BATCH_SIZE : 1, run.seconds);
  }

  private constructor(
    private readonly context: Context,
    private readonly tool: Tool,
    readonly batchSize: number,
    startSeconds: number,
  ) {
    this.slowest = { one: startSeconds, many: 4 * startSeconds };
  }

  private async run(texts: readonly string[]): Promise<ToolRun> {
    const size = texts.length > UNPRINTED ? "many" : "one";
    const limit = Math.max(PATIENCE.least, PATIENCE.factor * this.slowest[size]);
    const run = await this.tool.run(texts.join(SEPARATOR), texts.length > 1 ? "split" : "whole", limit);
    if (typeof run.ending === "number") this.slowest[size] = Math.max(this.slowest[size], run.seconds);
    return run;
  }

  async test(programs: readonly Program[]): Promise<Verdict[]> {
    if (programs.length === 0) return [];
    const texts = programs.map(({ module }) => print(module));
    const run = await this.run(texts);
    if (programs.length === 1)
      return [
        run.ending === 0 ? await this.judge(programs[0], texts[0], run.output) : await this.failureOf(run, texts[0]),
      ];
    const outputs = run.output.split(SEPARATOR);
    const isComplete = typeof run.ending === "number" && outputs.length === programs.length;
    const finished = isComplete ? outputs : outputs.slice(0, Math.min(outputs.length, programs.length) - 1);
    const verdicts: Verdict[] = [];
    // A program that the tool failed on leaves no output, and is run alone for its message.
    for (const [i, output] of finished.entries())
      verdicts.push(
        ...(output.trim() ? [await this.judge(programs[i], texts[i], output)] : await this.test([programs[i]])),
      );
    const rest = programs.slice(finished.length);
    const isLocated = finished.length > 0 && rest.length > 2 * UNPRINTED;
    for (const part of isLocated ? [rest.slice(0, UNPRINTED), rest.slice(UNPRINTED)] : halves(rest))
      verdicts.push(...(await this.test(part)));
    return verdicts;
  }

  private async failureOf(run: ToolRun, text: string): Promise<Verdict> {
    const message = generalized(run.message?.replace(/^error: /, "") ?? "");
    const failure = (kind: Failure["kind"], cause: string): Failure => ({
      kind,
      cause,
      isNamed: false,
      detail: describeOutcome(run),
      command: this.tool.command,
    });
    if (run.ending === TIME_OUT) return failure("hang", "the tool does not end");
    if (typeof run.ending === "string")
      return failure("crash", `the tool dies of ${run.ending}${message && `: ${message}`}`);
    if (NO_RULE_FOR_OP.test(message)) return refusedBecause(`the tool declines it: ${message}`);
    if (!this.isRefusal.has(message))
      this.isRefusal.set(message, (await this.tool.run(text, "bare", FIRST_LIMIT_SECONDS)).message === run.message);
    return this.isRefusal.get(message)
      ? refusedBecause(`the tool cannot read it: ${message}`)
      : failure("error", message || `exit status ${run.ending}`);
  }

  private async judge(program: Program, input: string, output: string): Promise<Verdict> {
    if (output.trim() === input.trim()) return "unchanged";
    const source = new Source("<output>", output);
    await registerOnDemand(this.context, source);
    let module: Operation;
    try {
      module = readModule(this.context, source);
    } catch (error) {
      // The tool verified it, and may know ops that Tessera does not.
      if (error instanceof DiagnosticError) return "verified";
      throw error;
    }
    const found = new Expectation(program).check(module);
    if (typeof found === "string") return found;
    const failure = failureOfValues(found, undefined, "");
    return { ...failure, command: this.tool.command, detail: `${failure.detail}\n\nIts output:\n${output}` };
  }
}
