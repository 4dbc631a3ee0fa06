import type { Operation } from "../ir/operation.ts";
import { type Pass, UsageError } from "./pass.ts";
import { suggestion } from "./suggestion.ts";

/** A pass with values for its options. */
export interface PassStep {
  readonly pass: Pass;
  readonly options: Readonly<Record<string, unknown>>;
}

/** Steps to run on each op named `anchor`, or on every op that is isolated from above if that is "any". */
export interface Pipeline {
  readonly anchor: string;
  readonly steps: readonly (PassStep | Pipeline)[];
}

/** A pipeline as written, before its passes are looked up. */
export interface PipelineText {
  readonly name: string;
  readonly options?: string;
  readonly steps?: readonly PipelineText[];
}

/** `text` is as in `top-down=false max-iterations=3`. */
function configure(pass: Pass, text = ""): PassStep {
  const known = pass.options ?? {};
  const options = Object.fromEntries(Object.entries(known).map(([name, option]) => [name, option.defaultValue]));
  for (const [, name, written = ""] of text.matchAll(/([^\s=]+)(?:=(\{.*?\}(?!\S)|"[^"]*"|'[^']*'|\S*))?/g)) {
    if (!Object.hasOwn(known, name))
      throw new UsageError(`pass '${pass.name}' has no option '${name}'${suggestion(name, Object.keys(known))}`);
    options[name] = known[name].parse(written.replace(/^\{(.*)\}$|^"(.*)"$|^'(.*)'$/s, "$1$2$3"));
    if (options[name] === undefined)
      throw new UsageError(`'${written}' is not a value of the option '${name}' of pass '${pass.name}'`);
  }
  return { pass, options };
}

/** Reads `a, b{option=1}, func.func(c)`. */
export function parsePipelineText(text: string): PipelineText[] {
  let rest = text;
  const fail = (what: string): never => {
    throw new UsageError(`expected ${what} in the pass pipeline, at '${rest}'`);
  };
  const take = (pattern: RegExp): string | undefined => {
    const found = pattern.exec(rest.trimStart())?.[0];
    if (found !== undefined) rest = rest.trimStart().slice(found.length);
    return found;
  };
  const options = (): string | undefined => {
    if (!take(/^\{/)) return undefined;
    let [end, depth] = [0, 1];
    for (; depth > 0; end++)
      depth += rest[end] === "{" ? 1 : rest[end] === "}" ? -1 : end < rest.length ? 0 : fail("'}'");
    const inside = rest.slice(0, end - 1);
    rest = rest.slice(end);
    return inside;
  };
  const steps = (): PipelineText[] => {
    const list: PipelineText[] = [];
    if (/^\s*(\)|$)/.test(rest)) return list;
    do {
      const name = take(/^[\w.-]+/) ?? fail("a name");
      if (!take(/^\(/)) list.push({ name, options: options() });
      else if (list.push({ name, steps: steps() }) && !take(/^\)/)) fail("')'");
    } while (take(/^,/));
    return list;
  };
  const all = steps();
  return rest.trim() === "" ? all : fail("','");
}

/** The text that `parsePipelineText` reads. Options that are at their defaults are left out. */
export function spellPipeline(step: Pipeline | PassStep): string {
  if (!("pass" in step)) return `${step.anchor}(${step.steps.map(spellPipeline)})`;
  const { pass, options } = step;
  const settings = Object.entries(options)
    .filter(([name, value]) => String(value) !== String(pass.options?.[name].defaultValue))
    .map(([name, value]) => (/\s/.test(String(value)) ? `${name}={${value}}` : `${name}=${value}`));
  return settings.length > 0 ? `${pass.name}{${settings.join(" ")}}` : pass.name;
}

/** The names of the passes in `steps`, at any depth. */
export function passNames(steps: readonly PipelineText[]): string[] {
  return steps.flatMap((step) => (step.steps ? passNames(step.steps) : step.name));
}

export function unknownPass(name: string, known: readonly string[]): UsageError {
  return new UsageError(`'${name}' does not refer to a registered pass${suggestion(name, known)}`);
}

/** Looks up the passes of `steps`. A pass that needs another kind of op than `anchor` is nested under that kind. */
export function resolvePipeline(anchor: string, steps: readonly PipelineText[], passes: readonly Pass[]): Pipeline {
  const resolve = (step: PipelineText): PassStep | Pipeline => {
    if (step.steps) return resolvePipeline(step.name, step.steps, passes);
    const pass = passes.find(({ name }) => name === step.name);
    if (!pass)
      throw unknownPass(
        step.name,
        passes.map(({ name }) => name),
      );
    const configured = configure(pass, step.options);
    return pass.anchor && pass.anchor !== anchor && anchor !== "any"
      ? { anchor: pass.anchor, steps: [configured] }
      : configured;
  };
  return { anchor, steps: steps.map(resolve) };
}

/** The pipeline that runs just `step` on `op`, starting from the top-level op. */
export function pipelineReaching(op: Operation, step: PassStep | Pipeline): Pipeline {
  const pipeline = { anchor: op.name, steps: [step] };
  return op.parentOp ? pipelineReaching(op.parentOp, pipeline) : pipeline;
}
