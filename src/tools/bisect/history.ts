import { withoutAliases } from "./aliases.ts";
import type { Dump, PassName } from "./log.ts";
import { likeness, linesOf, nestingOf, type PrintedOp, printedOps } from "./printed-ops.ts";

/** The whole module at some moment. A version that differs in one op from the last holds only that op. */
export class Version {
  constructor(
    private readonly text: string,
    private readonly patch?: { readonly base: Version; readonly op: PrintedOp },
  ) {}

  get lines(): string[] {
    const chain: Version[] = [];
    for (let version: Version | undefined = this; version; version = version.patch?.base) chain.push(version);
    return chain.reduceRight((lines: string[], version) => version.appliedTo(lines), []);
  }

  /** `base` is the lines of the version before it. */
  appliedTo(base: readonly string[]): string[] {
    if (!this.patch) return this.text.split("\n");
    const { start, end, indent } = this.patch.op;
    // Inside an op of another dialect, `module` would not mean the builtin one.
    const own = this.text.replace(/^module\b/, "builtin.module").split("\n");
    return base.slice(0, start).concat(
      own.map((line) => indent + line),
      base.slice(end),
    );
  }

  toString(): string {
    return `${this.lines.join("\n")}\n`;
  }
}

/** One run of a pass on one op. */
export interface Step {
  /** Counts the runs of passes in the order in which they end, from 1. */
  readonly number: number;
  readonly pass: PassName;
  /** The names of the ops from the module down to the one that it ran on. */
  readonly nesting: readonly string[];
  readonly symbol: string | undefined;
  /** Where the log has its dump. */
  readonly line: number;
  readonly before: Version;
  readonly after: Version;
}

export interface History {
  /** The module before any step. Without the source, it is what the first passes made of that. */
  readonly first: Version;
  /** The steps that changed the text. */
  readonly steps: readonly Step[];
  /** How many passes ran. */
  readonly passCount: number;
  /** The pass that failed, or else the innermost that began and did not end. */
  readonly stopped: (Step & { readonly isFailed: boolean }) | undefined;
  /** How many dumps were of an op that the module did not hold. */
  readonly strayCount: number;
}

const topOf = (dump: Dump): PrintedOp | undefined => printedOps(dump.text.split("\n"))[0];

/** A log that begins with passes on functions shows no module, but each function once it has been through one. */
function firstModuleOf(dumps: readonly Dump[]): string {
  const functions = new Map<string | undefined, string>();
  for (const dump of dumps) {
    const top = topOf(dump);
    if (dump.scope || top?.name === "builtin.module") {
      if (functions.size === 0) return dump.text;
      break;
    }
    if (top && !functions.has(top.symbol)) functions.set(top.symbol, dump.text.replace(/^/gm, "  "));
  }
  return ["module {", ...functions.values(), "}"].join("\n");
}

type ModuleKind = "real" | "other";

/** The module as the passes change it. */
class Replay {
  private lines: string[];
  private ops: PrintedOp[];
  private isAside = false;

  constructor(public version: Version) {
    this.lines = version.lines;
    this.ops = printedOps(this.lines);
  }

  /** The op that `dumped` is a later form of. Several may have its name, and no symbol or the same one. */
  private originOf(dumped: PrintedOp, lines: readonly string[]): PrintedOp | undefined {
    const [root] = this.ops;
    // A pass may rename the module. Only the module is printed with the aliases of locations, or with resources.
    if (dumped.start > 0 || dumped.end < lines.length) return root;
    const candidates = this.ops.filter((op) => op.name === dumped.name && (op === root || op.symbol === dumped.symbol));
    if (candidates.length <= 1) return candidates[0];
    const scores = candidates.map((op) => likeness(this.lines.slice(op.start, op.end), lines));
    return candidates[scores.indexOf(Math.max(...scores))];
  }

  /** Puts the dump in its place. Gives the op that its pass ran on, if the module holds it. */
  apply({ text, scope }: Dump, kind: ModuleKind | undefined): PrintedOp | undefined {
    const lines = text.split("\n");
    const [dumped] = printedOps(lines);
    const op = scope ? this.ops[0] : dumped && this.originOf(dumped, lines);
    // Until the real module is back, the dumps of functions are of the other one too.
    this.isAside = kind === "real" ? false : this.isAside || (kind === "other" && op === this.ops[0]);
    if (!op || this.isAside) return undefined;
    const old = op.parent ? linesOf(op, this.lines).join("\n") : this.lines.join("\n");
    if (old.replace(/^builtin\./, "") !== text) {
      this.version = new Version(text, op.parent && { base: this.version, op });
      this.lines = this.version.appliedTo(this.lines);
      this.ops = printedOps(this.lines);
    }
    return scope ? (this.ops.find(({ name, symbol }) => name === scope.op && symbol === scope.symbol) ?? op) : op;
  }
}

/**
 * A pass may make a module for its own use, as IREE's does that evaluates constants. Such a one lacks every public
 * function of the real one, which a later dump has again.
 */
function kindsOfModules(dumps: readonly Dump[], first: Version): Map<Dump, ModuleKind> {
  const { lines } = first;
  const isEntry = ({ parent, start }: PrintedOp): boolean => parent !== undefined && !/\bprivate\b/.test(lines[start]);
  const entries = new Set(
    printedOps(lines)
      .filter(isEntry)
      .flatMap(({ symbol }) => symbol ?? []),
  );
  const modules = dumps.flatMap((dump) => {
    const ops = printedOps(dump.text.split("\n"));
    const hasEntry = ops.some(({ symbol }) => symbol !== undefined && entries.has(symbol));
    return ops[0]?.name === "builtin.module" ? { dump, hasEntry } : [];
  });
  const earlier = modules.slice(0, modules.findLastIndex(({ hasEntry }) => hasEntry) + 1);
  return new Map(earlier.map(({ dump, hasEntry }) => [dump, hasEntry ? "real" : "other"]));
}

/** Puts the dumps of single ops back into the module. `source` is the input, as MLIR prints it. */
export function historyOf(dumps: readonly Dump[], source?: string): History {
  const first = new Version(source === undefined ? firstModuleOf(dumps) : withoutAliases(source.trimEnd()));
  const replay = new Replay(first);
  const kinds = kindsOfModules(dumps, first);
  const steps: Step[] = [];
  const running: Step[] = [];
  let passCount = 0;
  let strayCount = 0;
  for (const dump of dumps) {
    const before = replay.version;
    const op = replay.apply(dump, kinds.get(dump));
    const { pass, line, when, isFailed } = dump;
    const nesting = op ? nestingOf(op) : [];
    const step = { number: passCount + 1, pass, nesting, symbol: op?.symbol, line, before, after: replay.version };
    if (when === "Before") {
      // What changed since the last dump is the work of a pass that runs others, and is still running.
      const outer = running.at(-1);
      if (outer && step.after !== before) steps.push({ ...outer, number: step.number, line, after: step.after });
      running.push({ ...step, before: step.after });
      continue;
    }
    passCount++;
    const position = running.findLastIndex((each) => each.pass.title === pass.title);
    const [begun] = position < 0 ? [] : running.splice(position, 1);
    if (isFailed) {
      const stopped = { ...step, before: begun?.before ?? before, isFailed };
      return { first, steps, passCount, stopped, strayCount };
    }
    if (!op) strayCount++;
    else if (step.after !== before) steps.push(step);
  }
  // With only `--mlir-print-ir-before-all`, no pass is ever seen to end.
  const unfinished = running.at(-1);
  const stopped = unfinished && { ...unfinished, number: passCount + 1, isFailed: false };
  return { first, steps, passCount, stopped, strayCount };
}
