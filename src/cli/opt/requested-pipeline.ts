import { refuseMissingPass } from "../../passes/missing.ts";
import { UsageError } from "../../rewrite/pass.ts";
import {
  type Pipeline,
  type PipelineText,
  parsePipelineText,
  passNames,
  resolvePipeline,
} from "../../rewrite/pipeline.ts";
import { type CommandLine, unknownFlag } from "../flags.ts";
import { flags } from "./flags.ts";
import type { Registry } from "./registry.ts";

async function resolve(anchor: string, steps: readonly PipelineText[], registry: Registry): Promise<Pipeline> {
  return resolvePipeline(anchor, steps, await registry.passes(passNames(steps)));
}

/** `builtin.module(...)` */
export function pipelineFromText(text: string, registry: Registry): Promise<Pipeline> {
  const [root, ...extra] = parsePipelineText(text);
  if (!root?.steps || extra.length > 0)
    throw new UsageError("expected the pass pipeline to be wrapped in the top op's name, as in 'builtin.module(...)'");
  return resolve(root.name, root.steps, registry);
}

/** What `--pass-pipeline` or the pass flags ask for. */
export function pipelineFromFlags(
  { flags: given, others }: CommandLine<typeof flags>,
  registry: Registry,
): Promise<Pipeline> {
  const unknown = others.find(({ name }) => !registry.passNames.includes(name));
  if (unknown) {
    refuseMissingPass(unknown.name);
    throw unknownFlag(unknown.name, [...Object.keys(flags), ...registry.passNames]);
  }
  const text = given["pass-pipeline"];
  if (text && others.length > 0) throw new UsageError("'--pass-pipeline' cannot be used with individual pass flags");
  if (text) return pipelineFromText(text, registry);
  const steps = others.map(({ name, value }) => ({ name, options: value }));
  return resolve(given["no-implicit-module"] ? "any" : "builtin.module", steps, registry);
}

/** The dialects whose ops the passes of `pipeline` create. */
export function dialectsRequiredBy({ steps }: Pipeline): string[] {
  return steps.flatMap((step) => ("pass" in step ? (step.pass.requires ?? []) : dialectsRequiredBy(step)));
}
