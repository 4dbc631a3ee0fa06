import type { Operation } from "./operation.ts";
import { symbolName } from "./symbols.ts";

/** Gives out names that a module does not have yet. */
export class Symbols {
  private readonly taken: Set<string | undefined>;
  private readonly counts = new Map<string, number>();

  constructor(readonly module: Operation) {
    this.taken = new Set(module.regions[0].body.ops.map(symbolName));
  }

  freshName(prefix: string): string {
    let count = this.counts.get(prefix) ?? 0;
    while (this.taken.has(`${prefix}_${count}`)) count++;
    this.counts.set(prefix, count + 1);
    return this.take(`${prefix}_${count}`);
  }

  /** `stem` itself if it is free. */
  nameLike(stem: string): string {
    return this.taken.has(stem) ? this.freshName(stem) : this.take(stem);
  }

  private take(name: string): string {
    this.taken.add(name);
    return name;
  }
}
