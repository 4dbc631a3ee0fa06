import { createContext, pipelineFor } from "../../api/ir.ts";
import type { Operation } from "../../ir/operation.ts";
import { findProblem } from "../../ir/verifier.ts";
import { type Instrumentation, PassManager } from "../../rewrite/pass-manager.ts";
import { print } from "../../syntax/print.ts";
import { excerptAround } from "../../tools/blame/excerpt.ts";
import { copyOf } from "../../tools/reduce/search.ts";
import {
  type Comparison,
  checkModule,
  describeComparison,
  firstCounterexample,
  recordModule,
  type ValueOptions,
} from "../../tools/values/index.ts";
import { ON_DEMAND } from "../on-demand.ts";
import { narrowVariants } from "./variants.ts";

/** A rule is left alone once this many of its rewrites have agreed, or this many have been tried. */
const WANTED_AGREEMENTS = 4;
const MAX_ATTEMPTS = 12;
const SAMPLING: ValueOptions = { samples: 12, maxSteps: 6000, exhaustiveBits: 6 };
const EXCERPT_DEPTH = 2;
const BOOKKEEPING = new Set(["erase-dead-op", "merge-constants", "hoist-constant"]);

/** They trade accuracy away, so their own tests compare them within a tolerance. */
const APPROXIMATIONS: ReadonlySet<string> = new Set([
  ..."sinh cosh tanh tan asinh acosh atanh exp2 rsqrt fma powf fpowi".split(" ").map((name) => `expand-${name}`),
  ...["expm1", "log1p", "rsqrt"].map((name) => `math.${name}-to-llvm`),
  "expand-complex-div-by-textbook",
  "libm-rsqrt",
]);

type Choice = (rule: string, op: Operation) => boolean;

interface Tally {
  attempts: number;
  agreements: number;
  /** Why an attempt came to nothing. */
  obstacle?: string;
}

/** Runs passes, and compares the program just before and just after single rewrites. */
export class Audit {
  private readonly tallies: Map<string, Tally> = new Map();
  /** One for each rule that changed a value. */
  private readonly faults: Map<string, string> = new Map();
  /** Small programs of the rules that fired, by their text. */
  private readonly excerpts = new Map<string, { readonly excerpt: Operation; readonly pipeline: string }>();
  private readonly context = createContext({ ...ON_DEMAND, allowUnregistered: true });

  constructor(private readonly wantedAgreements: number = WANTED_AGREEMENTS) {}

  private tallyOf(rule: string): Tally {
    const tally = this.tallies.get(rule) ?? { attempts: 0, agreements: 0 };
    this.tallies.set(rule, tally);
    return tally;
  }

  /** Gives what to call once the rewrite has been made. */
  private expect(rule: string, module: Operation, options: ValueOptions): () => void {
    const [before, baselines, tally] = [copyOf(module), recordModule(module, options), this.tallyOf(rule)];
    return (): void => {
      const comparisons = findProblem(module) ? [] : checkModule(baselines, module);
      const found = firstCounterexample(comparisons);
      const untested = comparisons.find(({ outcome }) => outcome === "untested");
      tally.attempts++;
      if (found) this.faults.set(rule, `${describeComparison(found)}\n${print(before)}${print(module)}`);
      else if (untested) tally.obstacle = describeComparison(untested);
      else if (comparisons.length > 0) tally.agreements++;
    };
  }

  private watcher(module: Operation, options: ValueOptions, isWanted: Choice): Instrumentation {
    const pending: ((() => void) | false)[] = [];
    return {
      beforeRewrite: (rule, op): undefined => {
        // A rewrite inside another one sees the program half changed.
        pending.push(
          pending.length === 0 && isWanted(rule, op) && !findProblem(module) && this.expect(rule, module, options),
        );
      },
      afterRewrite(): void {
        const check = pending.pop();
        if (check) check();
      },
    };
  }

  private runWatching(module: Operation, pipeline: string, options: ValueOptions, isWanted: Choice): void {
    const instrumentations = [this.watcher(module, options, isWanted)];
    new PassManager(this.context, { instrumentations }).run(pipelineFor(module, pipeline, ON_DEMAND.passes), module);
  }

  wantsMoreOf(rule: string): boolean {
    const { attempts, agreements } = this.tallyOf(rule);
    return !APPROXIMATIONS.has(rule) && agreements < this.wantedAgreements && attempts < MAX_ATTEMPTS;
  }

  /** The same for the rewrites of whatever is given this and then changes `module`, such as the compiler. */
  follow(module: Operation, options: ValueOptions, isWanted: (rule: string) => boolean): Instrumentation {
    return this.watcher(module, { ...SAMPLING, ...options }, (rule) => isWanted(rule) && this.wantsMoreOf(rule));
  }

  /** Takes the comparison of a whole program with what `rules` together made of it. */
  judgeTogether(rules: readonly string[], comparisons: readonly Comparison[], text: string): void {
    const found = firstCounterexample(comparisons);
    if (found) this.faults.set(rules.join("' or '"), `${describeComparison(found)}\n${text}`);
    for (const tally of rules.map((rule) => this.tallyOf(rule))) {
      tally.attempts++;
      if (comparisons.some(({ outcome }) => outcome === "agree")) tally.agreements++;
    }
  }

  /** For each of `rules` that has not been seen to keep values, a line that says why. */
  unchecked(rules: Iterable<string>, onlyHasToFire: (rule: string) => boolean): string {
    return [...rules]
      .filter((rule) => !APPROXIMATIONS.has(rule))
      .filter((rule) => !this.tallies.get(rule)?.[onlyHasToFire(rule) ? "attempts" : "agreements"])
      .map((rule) => `${rule}: ${this.tallies.get(rule)?.obstacle ?? "never fired"}\n`)
      .join("");
  }

  get unsound(): string {
    return [...this.faults].map(([rule, fault]) => `'${rule}' is unsound: ${fault}\n`).join("");
  }

  /** Uses `module` up. */
  run(module: Operation, pipeline: string): void {
    this.runWatching(module, pipeline, SAMPLING, (rule, op) => {
      if (!this.wantsMoreOf(rule)) return false;
      const excerpt = op.def.spec.evaluateElement && excerptAround(op, EXCERPT_DEPTH);
      if (excerpt) this.excerpts.set(print(excerpt), { excerpt, pipeline });
      return true;
    });
  }

  /** Runs the integer rules that have fired on every input at small widths. Gives how many programs that took. */
  runExhaustively(): number {
    const seen = new Set<string>();
    for (const { excerpt, pipeline } of this.excerpts.values())
      for (const { module, inputs } of narrowVariants(excerpt))
        if (seen.size < seen.add(print(module)).size)
          this.runWatching(module, pipeline, { inputs }, (rule) => !BOOKKEEPING.has(rule));
    return seen.size;
  }
}
