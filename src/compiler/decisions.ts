import type { Location } from "../dialects/kit.ts";
import type { Instrumentation } from "../rewrite/pass-manager.ts";

/** A kind of choice that the compiler makes for speed. Each has a plainer alternative, so any of them can be refused. */
export interface DecisionKind {
  readonly name: string;
  /** What taking it does. */
  readonly summary: string;
  /** What happens if it is refused. */
  readonly otherwise: string;
}

/** One choice, at one place of the program. */
export interface Decision {
  readonly kind: DecisionKind;
  readonly location: Location;
  /** Why it is taken here, or on what. */
  readonly reason: string;
}

declare module "../rewrite/pass-manager.ts" {
  interface Instrumentation {
    /** Returning false makes the compiler take the safe alternative. */
    beforeDecision?(decision: Decision): boolean | undefined;
    /** Comes if no listener has refused. */
    afterDecision?(decision: Decision): void;
  }
}

/** Every kind of decision that has been defined, by name. */
export const decisionKinds: Map<string, DecisionKind> = new Map();

export function defineDecision(name: string, text: Omit<DecisionKind, "name">): DecisionKind {
  const kind = { name, ...text };
  decisionKinds.set(name, kind);
  return kind;
}

/** What the stages ask before each choice. Whichever are refused, the module stays right. */
export class Decisions {
  private readonly listeners: readonly Instrumentation[];

  constructor(instrumentations: readonly Instrumentation[] = []) {
    this.listeners = instrumentations.filter((each) => each.beforeDecision ?? each.afterDecision);
  }

  /** Whether anything listens. If not, every decision is taken. */
  get areFollowed(): boolean {
    return this.listeners.length > 0;
  }

  /** Whether to take a choice that the compiler wants to. A `reason` that is a function is only called for a listener. */
  take(kind: DecisionKind, location: Location, reason: string | (() => string)): boolean {
    if (!this.areFollowed) return true;
    const decision = { kind, location, reason: typeof reason === "string" ? reason : reason() };
    if (this.listeners.some((listener) => listener.beforeDecision?.(decision) === false)) return false;
    for (const listener of this.listeners) listener.afterDecision?.(decision);
    return true;
  }
}
