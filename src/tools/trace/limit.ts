import type { Decision } from "../../compiler/decisions.ts";
import type { Pass } from "../../rewrite/pass.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";

/**
 * Holds back every rewrite after the first `limit`, over all passes. In the compiler's stages it counts and refuses
 * decisions instead, so the module is right at any limit.
 */
export class RewriteLimit implements Instrumentation {
  /** How many rewrites or decisions have been made. */
  count = 0;
  lastRule: string | undefined;
  /** The first rule, or kind of decision, that was held back. */
  nextRule: string | undefined;
  private isInStage = false;

  constructor(readonly limit: number) {}

  private allows(rule: string): boolean {
    if (this.count >= this.limit) this.nextRule ??= rule;
    return this.count < this.limit;
  }

  private made(rule: string): void {
    this.count++;
    this.lastRule = rule;
  }

  beforePass({ isStage = false }: Pass): void {
    this.isInStage = isStage;
  }

  beforeRewrite(rule: string): boolean {
    return this.isInStage || this.allows(rule);
  }

  afterRewrite(rule: string): void {
    if (!this.isInStage) this.made(rule);
  }

  beforeDecision({ kind }: Decision): boolean {
    return this.allows(kind.name);
  }

  afterDecision({ kind }: Decision): void {
    this.made(kind.name);
  }
}
