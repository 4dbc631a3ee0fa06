import { loadOnDemand } from "../../compiler/on-demand/loaders.ts";
import { ON_DEMAND_NAMES, onDemandNamesIn } from "../../compiler/on-demand/names.ts";
import { DIALECT_NAMES, loadDialects } from "../../dialects/lazy.ts";
import { dialectsMentioned } from "../../dialects/mentioned.ts";
import type { Dialect } from "../../ir/context.ts";
import type { Source } from "../../ir/source.ts";
import { PASS_LOADERS } from "../../passes/lazy.ts";
import { refuseMissingPass } from "../../passes/missing.ts";
import { loadOnDemandPasses, ON_DEMAND_PASS_NAMES } from "../../passes/on-demand.ts";
import { type Pass, UsageError } from "../../rewrite/pass.ts";
import { unknownPass } from "../../rewrite/pipeline.ts";
import { suggestion } from "../../rewrite/suggestion.ts";

const BUILT_IN_NAMES = [...new Set([...DIALECT_NAMES, ...ON_DEMAND_NAMES])];

function refuseRepeats(kind: string, names: readonly string[]): void {
  const repeated = names.find((name, i) => names.indexOf(name) < i);
  if (repeated) throw new UsageError(`there are two ${kind} named '${repeated}'`);
}

/** The dialects and passes that are on offer: the built-in ones, loaded when they are needed, and those of plugins. */
export class Registry {
  readonly dialectNames: readonly string[];
  readonly passNames: readonly string[];

  static async withPlugins(dialectPaths: readonly string[] = [], passPaths: readonly string[] = []): Promise<Registry> {
    if (dialectPaths.length + passPaths.length === 0) return new Registry([], []);
    const { dialectsOfPlugin, passesOfPlugin } = await import("./plugins.ts");
    const [dialects, passes]: [Dialect[], Pass[]] = [[], []];
    for (const path of dialectPaths) dialects.push(...(await dialectsOfPlugin(path)));
    for (const path of passPaths) passes.push(...(await passesOfPlugin(path)));
    return new Registry(dialects, passes);
  }

  private constructor(
    readonly pluginDialects: readonly Dialect[],
    readonly pluginPasses: readonly Pass[],
  ) {
    this.dialectNames = [...BUILT_IN_NAMES, ...pluginDialects.map(({ name }) => name)].sort();
    this.passNames = [
      ...Object.keys(PASS_LOADERS),
      ...ON_DEMAND_PASS_NAMES,
      ...pluginPasses.map(({ name }) => name),
    ].sort();
    refuseRepeats("dialects", this.dialectNames);
    refuseRepeats("passes", this.passNames);
  }

  checkPassNames(names: readonly string[]): void {
    const unknown = names.find((name) => !this.passNames.includes(name));
    if (unknown === undefined) return;
    refuseMissingPass(unknown);
    throw unknownPass(unknown, this.passNames);
  }

  async passes(names: readonly string[]): Promise<Pass[]> {
    this.checkPassNames(names);
    const loaded = [...this.pluginPasses, ...(await loadOnDemandPasses(names))];
    return Promise.all(names.map((name) => loaded.find((pass) => pass.name === name) ?? PASS_LOADERS[name]()));
  }

  /** The named dialects, those of plugins, and all that they require. */
  async dialects(names: readonly string[]): Promise<Dialect[]> {
    const wanted = [...names, ...this.pluginDialects.flatMap(({ requires }) => requires ?? [])];
    const unknown = wanted.find((name) => !this.dialectNames.includes(name));
    if (unknown)
      throw new UsageError(
        `a plugin requires the unknown dialect '${unknown}'${suggestion(unknown, this.dialectNames)}`,
      );
    const onDemand = await loadOnDemand(wanted);
    const needed = [...wanted, ...onDemand.flatMap(({ requires }) => requires ?? [])];
    const core = await loadDialects(needed.filter((name) => DIALECT_NAMES.includes(name)));
    return [...core, ...onDemand, ...this.pluginDialects];
  }

  /** The built-in dialects that `source` may use. */
  namesIn(source: Source): readonly string[] {
    return dialectsMentioned(source, BUILT_IN_NAMES);
  }

  /** Every dialect, but of the on-demand ones only those that `sources` use. */
  dialectsFor(sources: readonly Source[]): Promise<Dialect[]> {
    return this.dialects([...DIALECT_NAMES, ...sources.flatMap(onDemandNamesIn)]);
  }
}
