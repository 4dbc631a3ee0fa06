import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { DIALECT_NAMES } from "../../dialects/lazy.ts";
import { Context } from "../../ir/context.ts";
import { range } from "../../ir/lists.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { type Pipeline, spellPipeline } from "../../rewrite/pipeline.ts";
import { fuzz, type Outcome, type ProgramSource, type Tally } from "../../tools/fuzz/campaign.ts";
import { COMPILE_PROFILE } from "../../tools/fuzz/compile-profile.ts";
import { CompilerSubject } from "../../tools/fuzz/compiler-subject.ts";
import { type Finding, reproducerOf, titleOf } from "../../tools/fuzz/findings.ts";
import { Generator } from "../../tools/fuzz/generate.ts";
import { STABLEHLO } from "../../tools/fuzz/meaning.ts";
import { type Profile, REWRITE_PROFILE } from "../../tools/fuzz/palette.ts";
import { PassesSubject } from "../../tools/fuzz/passes-subject.ts";
import { INTERPRETER, SCRIPT_PROFILE, ScriptGenerator } from "../../tools/fuzz/scripts/generator.ts";
import { StableHloGenerator } from "../../tools/fuzz/stablehlo/generator.ts";
import type { Subject } from "../../tools/fuzz/subject.ts";
import { suitedTo, TOOLCHAIN_PROFILE } from "../../tools/fuzz/toolchain-profile.ts";
import { ToolchainSubject } from "../../tools/fuzz/toolchain-subject.ts";
import { counted } from "../../tools/values/spell.ts";
import { defineCommand } from "../command.ts";
import { runWithFlag } from "../external/toolchains.ts";
import { accessing, writeOutput } from "../files.ts";
import { countFlag, type FlagValues, listFlag, switchFlag, textFlag } from "../flags.ts";
import { externalSubject } from "../fuzz/external-subject.ts";
import { Registry } from "../opt/registry.ts";
import { dialectsRequiredBy, pipelineFromText } from "../opt/requested-pipeline.ts";
import { clearProgress, showProgress, withProgress } from "../progress.ts";
import { spellTarget, targetFlags, targetOf } from "../run/target-flags.ts";

const DEFAULT_SECONDS = 60;

const flags = {
  seed: countFlag("Generate other programs"),
  count: countFlag("Stop after this many programs", 1),
  time: countFlag(`Stop after this many seconds; ${DEFAULT_SECONDS} unless --count is given`, 1),
  dialects: textFlag("A,B", "Take ops from these dialects, which may include stablehlo"),
  o: textFlag("DIR", "Write each reproducer to a file here, instead of to standard output"),
  "pass-pipeline": textFlag("PIPELINE", "Test this, instead of canonicalize, cse and each other pass in turn"),
  against: textFlag("COMMAND", "Test another tool, such as 'mlir-opt --canonicalize'. No shell runs it"),
  "run-with": runWithFlag,
  compile: switchFlag("Test the compiler against the interpreter"),
  ...targetFlags,
  "load-dialect-plugin": listFlag("FILE", "Add the dialects that a TypeScript or JavaScript module exports"),
  "load-pass-plugin": listFlag("FILE", "Add the passes that a TypeScript or JavaScript module exports"),
};
type Given = FlagValues<typeof flags>;

const TALLY_WORDS: Record<keyof Tally, string> = {
  compared: "kept their values",
  unchanged: "were not changed",
  verified: "passed, but had no values to compare",
  refused: "could not be tested",
  failed: "failed",
  avoided: "more were left out, as likely to meet a known crash or hang",
};

const ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops allow-return-allocs-from-loops}";
/** Without these options, bufferization refuses most programs. */
const BUFFERIZATIONS = [
  ONE_SHOT,
  `${ONE_SHOT},buffer-loop-hoisting,buffer-deallocation-pipeline`,
  `${ONE_SHOT},buffer-deallocation-pipeline{private-function-dynamic-ownership}`,
  `eliminate-empty-tensors,${ONE_SHOT},buffer-hoisting,promote-buffers-to-stack,buffer-deallocation-pipeline`,
];

/** By default these passes do little to loops as short as the programs'. */
const AFFINE_VARIANTS = [
  "affine-loop-tile{tile-sizes=2,3 separate}",
  "affine-loop-unroll-jam{unroll-jam-factor=2}",
  "affine-loop-fusion{maximal}",
];

const TO_BRANCHES =
  "convert-linalg-to-loops,convert-vector-to-scf,expand-strided-metadata,lower-affine,convert-scf-to-cf";

/** Little becomes LLVM before the rest has been lowered. */
const LOWERINGS = [
  `${ONE_SHOT},${TO_BRANCHES},arith-expand,convert-to-llvm,reconcile-unrealized-casts`,
  "arith-expand{include-bf16 include-f8e8m0 include-f4e2m1}",
  "math-expand-ops{ops=ceil,round,roundeven,ctlz,clampf}",
];

/** It trades accuracy away, so only its exact expansions are tried. */
const APPROXIMATING = "math-expand-ops";

const SCRIPT_TURNS = 20;

/** Every other program gets the usual clean-up. The rest get each other pass, before or after it. */
function defaultPipelines({ passNames }: Registry): string[] {
  const others = [
    ...passNames.filter((name) => !["canonicalize", INTERPRETER, APPROXIMATING].includes(name)),
    ...BUFFERIZATIONS,
    ...AFFINE_VARIANTS,
    ...LOWERINGS,
  ];
  // A script is written for the program as it is, and stands for many passes.
  const scripts = range(SCRIPT_TURNS).map(() => `${INTERPRETER},canonicalize`);
  return [...others.flatMap((name) => [`${name},canonicalize`, `canonicalize,${name}`]), ...scripts]
    .flatMap((steps) => ["canonicalize,cse", steps])
    .map((steps) => `builtin.module(${steps})`);
}

async function registerRequired(pipelines: readonly Pipeline[], registry: Registry, context: Context): Promise<void> {
  for (const dialect of await registry.dialects(pipelines.flatMap(dialectsRequiredBy)))
    if (context.dialect(dialect.name)?.isPartial ?? true) context.register(dialect);
}

async function subjectOf(given: Given, registry: Registry, context: Context): Promise<Subject> {
  const pipeline = given["pass-pipeline"];
  if ([pipeline, given.against, given.compile || undefined].filter((each) => each !== undefined).length > 1)
    throw new UsageError("give only one of '--pass-pipeline', '--compile' and '--against'");
  if (given.compile) return new CompilerSubject(context, { target: await targetOf(given), flags: spellTarget(given) });
  if (given.against !== undefined) return externalSubject(context, given.against, given["run-with"]);
  if (given["run-with"] !== undefined) throw new UsageError("'--run-with' needs '--against'");
  const pipelines: Pipeline[] = [];
  for (const text of pipeline === undefined ? defaultPipelines(registry) : [pipeline])
    pipelines.push(await pipelineFromText(text, registry));
  await registerRequired(pipelines, registry, context);
  return new PassesSubject(context, pipelines);
}

function profileFor(subject: Subject): Profile {
  if (subject instanceof ToolchainSubject) return TOOLCHAIN_PROFILE;
  return subject instanceof CompilerSubject ? COMPILE_PROFILE : REWRITE_PROFILE;
}

/** A StableHLO program holds no other dialect, so if others are named too, the two kinds take turns. */
function sourceOf(context: Context, profile: Profile, seed: number): ProgramSource {
  const dialects = profile.dialects.filter((name) => name !== STABLEHLO);
  const sources = [
    ...(dialects.length > 0 ? [new Generator(context, { ...profile, dialects }, seed)] : []),
    ...(profile.dialects.includes(STABLEHLO) ? [new StableHloGenerator(context, seed)] : []),
  ];
  return { seed, program: (number) => sources[number % sources.length].program(number) };
}

/** Puts programs with a transform script in the place of those that the subject gives to the interpreter. */
async function withScripts(
  source: ProgramSource,
  subject: Subject,
  given: Given,
  registry: Registry,
  context: Context,
): Promise<ProgramSource> {
  const commands = subject instanceof PassesSubject ? subject.pipelines.map(spellPipeline) : [given.against ?? ""];
  const runsScript = commands.map((command) => command.includes(INTERPRETER));
  if (!runsScript.includes(true)) return source;
  const interpreter = await pipelineFromText(`builtin.module(${INTERPRETER})`, registry);
  await registerRequired([interpreter], registry, context);
  const dialects = given.dialects?.split(",") ?? SCRIPT_PROFILE.dialects;
  const scripts = new ScriptGenerator(context, interpreter, { ...SCRIPT_PROFILE, dialects }, source.seed);
  return { ...source, program: (number) => (runsScript[number % commands.length] ? scripts : source).program(number) };
}

function say(text: string): void {
  clearProgress();
  writeOutput("-", [text]);
}

function report(
  finding: Finding,
  position: number,
  seconds: number,
  directory: string | undefined,
  subject: Subject,
): void {
  const path = join(directory ?? "", `${position}-${finding.failure.kind}.mlir`);
  const text = reproducerOf(finding, path, subject.printOptions);
  const heading = `Finding ${position}, in program ${finding.number}, after ${seconds.toFixed(1)} s`;
  if (directory === undefined) say(`// ${heading}\n${text}\n`);
  else {
    writeOutput(path, [text]);
    say(`${heading}: ${titleOf(finding)}\n  ${path}\n`);
  }
}

function summaryOf({ tested, tally, refusals, findings }: Outcome, seed: number, seconds: number): string {
  const reasons = [...refusals].sort((a, b) => b[1] - a[1]).map(([reason, count]) => `    ${count}: ${reason}\n`);
  const ends = Object.entries(TALLY_WORDS).flatMap(([end, words]) => {
    const count = tally[end as keyof Tally];
    return count > 0 ? `  ${count.toLocaleString("en-US")} ${words}\n${end === "refused" ? reasons.join("") : ""}` : [];
  });
  const causes = findings.map((each, i) => `  ${i + 1}. ${titleOf(each)}: ${counted(each.count, "program")}\n`);
  return [
    `Tested ${counted(tested, "program")} of seed ${seed} in ${seconds.toFixed(1)} s:\n`,
    ...ends,
    findings.length > 0 ? `${counted(findings.length, "finding")}:\n` : "No findings.\n",
    ...causes,
  ].join("");
}

export const command = defineCommand({
  usage: "[FLAGS]",
  flags,
  async run({ flags: given, positionals }) {
    if (positionals.length > 0) throw new UsageError(`fuzz makes its own programs, but got '${positionals[0]}'`);
    const { seed = 0, count = Infinity, time = given.count ? Infinity : DEFAULT_SECONDS, o: directory } = given;
    const registry = await Registry.withPlugins(given["load-dialect-plugin"], given["load-pass-plugin"]);
    const named = given.dialects?.split(",");
    const context = new Context(
      await registry.dialects([...DIALECT_NAMES, ...(named?.includes(STABLEHLO) ? [STABLEHLO] : [])]),
    );
    const subject = await subjectOf(given, registry, context);
    const profile = profileFor(subject);
    const plugins = registry.pluginDialects.map(({ name }) => name);
    const dialects = named ?? [...profile.dialects, ...plugins];
    const plain = sourceOf(context, { ...profile, dialects }, seed);
    const source = await withScripts(plain, subject, given, registry, context);
    const generator = subject instanceof ToolchainSubject ? suitedTo(subject.toolchain, source) : source;
    if (directory !== undefined) accessing("write", directory, () => mkdirSync(directory, { recursive: true }));
    const start = performance.now();
    const seconds = (): number => (performance.now() - start) / 1000;
    const stop = new AbortController();
    process.once("SIGINT", () => stop.abort());
    const outcome = await withProgress(() =>
      fuzz(generator, subject, {
        count,
        signal: stop.signal,
        deadline: start + 1000 * time,
        onFinding: (finding, position) => report(finding, position, seconds(), directory, subject),
        onProgress({ tested, findings }) {
          const rate = Math.round(tested / seconds());
          showProgress(`${counted(tested, "program")}, ${rate} a second, ${counted(findings.length, "finding")}`);
          // Signals are only noticed between turns of the event loop.
          return setImmediate();
        },
      }),
    );
    say(summaryOf(outcome, seed, seconds()));
    return outcome.findings.length > 0 ? 1 : 0;
  },
});
