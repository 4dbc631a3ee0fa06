import type { Pass } from "../../rewrite/pass.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";

/** Where upstream's name for a pass does not follow from its flag. */
const TITLES = new Map([
  ["canonicalize", "Canonicalizer"],
  ["cse", "CSE"],
  ["inline", "Inliner"],
  ["sccp", "SCCP"],
  ["symbol-dce", "SymbolDCE"],
]);

/** What reports and dumps call a pass. */
export function titleOf({ name }: Pass): string {
  return TITLES.get(name) ?? name.replace(/(?:^|-)(.)/g, (_, initial: string) => initial.toUpperCase());
}

function banner(title: string): string {
  const rule = `===${"-".repeat(73)}===\n`;
  return `${rule}${" ".repeat(25)}... ${title} ...\n${rule}`;
}

function addTo<Key>(totals: Map<Key, number>, key: Key, amount: number): void {
  totals.set(key, (totals.get(key) ?? 0) + amount);
}

/** In seconds. `performance` would load a module at every start. */
export const now = (): number => process.uptime();

/** Adds up the time that each pass, and each other phase, takes. */
export class Timing implements Instrumentation {
  private readonly start = now();
  private readonly totals = new Map<string, number>();
  private passStart = 0;

  /** Ends a phase that began at `start`. */
  record(phase: string, start: number): void {
    addTo(this.totals, phase, now() - start);
  }

  beforePass(): void {
    this.passStart = now();
  }

  afterPass(pass: Pass): void {
    this.record(titleOf(pass), this.passStart);
  }

  report(longestFirst: boolean): string {
    const total = now() - this.start;
    const rows = [...this.totals];
    if (longestFirst) rows.sort(([, a], [, b]) => b - a);
    rows.push(["Rest", rows.reduce((rest, [, time]) => rest - time, total)], ["Total", total]);
    const seconds = (time: number): string => time.toFixed(4);
    const lines = rows.map(
      ([name, time]) => `${seconds(time).padStart(10)} (${((100 * time) / total).toFixed(1).padStart(5)}%)  ${name}\n`,
    );
    return `${banner("Execution time report")}  Total Execution Time: ${seconds(total)} seconds\n\n  ----Wall Time----  ----Name----\n${lines.join("")}`;
  }
}

/** Counts how often each pass applies each rule. */
export class Statistics implements Instrumentation {
  private readonly byPass = new Map<string, Map<string, number>>();
  private counts = new Map<string, number>();

  beforePass(pass: Pass): void {
    this.counts = this.byPass.get(titleOf(pass)) ?? new Map();
    this.byPass.set(titleOf(pass), this.counts);
  }

  afterRewrite(rule: string): void {
    addTo(this.counts, rule, 1);
  }

  report(sortPasses: boolean): string {
    const byName = ([a]: readonly [string, unknown], [b]: readonly [string, unknown]): number => (a < b ? -1 : 1);
    const passes = sortPasses ? [...this.byPass].sort(byName) : [...this.byPass];
    const lines = passes.flatMap(([title, counts]) => [
      `${title}\n`,
      ...[...counts].sort(byName).map(([rule, count]) => `  (S) ${count} ${rule}\n`),
    ]);
    return `${banner("Pass statistics report")}${lines.join("")}\n`;
  }
}
