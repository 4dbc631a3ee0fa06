import type { Instrumentation } from "../../rewrite/pass-manager.ts";

/** Holds back every rewrite after the first `limit`, over all passes. */
export class RewriteLimit implements Instrumentation {
  /** How many rewrites have been made. */
  count = 0;
  lastRule: string | undefined;
  /** The first rule that was held back. */
  nextRule: string | undefined;

  constructor(readonly limit: number) {}

  beforeRewrite(rule: string): boolean {
    if (this.count >= this.limit) this.nextRule ??= rule;
    return this.count < this.limit;
  }

  afterRewrite(rule: string): void {
    this.count++;
    this.lastRule = rule;
  }
}
