import type { Builder } from "../ir/builder.ts";
import type { AnyOpDef, OpDef } from "../ir/op-definition.ts";
import type { Results, Slots, View } from "../ir/op-spec.ts";
import type { Operation } from "../ir/operation.ts";
import { Value } from "../ir/value.ts";

/** A change to the IR. Its builder inserts before the op that the change is about. */
export type Change = (b: Builder) => void;

/** A named rewrite. */
export interface Rule {
  readonly name: string;
  /** The kinds of op that it starts from, or a test that picks them. */
  readonly roots: readonly AnyOpDef[] | ((def: AnyOpDef) => boolean);
  /** Only reads. Gives the change to make, if the rule applies. */
  attempt(op: Operation): Change | undefined;
}

declare module "../ir/context.ts" {
  interface Dialect {
    /** What `canonicalize` applies. For one op, earlier rules are tried first. */
    readonly rules?: readonly Rule[];
  }
}

type NoMatch = undefined | null | false;

/** `match` only reads, and what follows cannot decline, so nothing is left half done. */
export type RuleBody<Op, Match, Replacement> = { match(op: Op): Match | NoMatch } & (
  | {
      /** Builds the values that replace the op's results. The op is then erased. */
      build(matched: Match, b: Builder, op: Op): Replacement;
    }
  | {
      /** Makes any change through the IR's own methods. The op stays, unless this erases it. */
      rewrite(matched: Match, b: Builder, op: Op): void;
    }
);

function attemptWith<Op, Match>(
  body: RuleBody<Op, Match, Value | readonly Value[]>,
  op: Operation,
  view: Op,
): Change | undefined {
  const matched = body.match(view);
  if (matched === undefined || matched === null || matched === false) return undefined;
  if ("rewrite" in body) return (b) => body.rewrite(matched, b, view);
  return (b) => {
    const replacement = body.build(matched, b, view);
    op.replaceWith(replacement instanceof Value ? [replacement] : replacement);
  };
}

/** The `match` of each rule that has been defined, by name. Where that function is written is where the rule is. */
export const definedRules: Map<string, (...args: never[]) => unknown> = new Map();

/** The rules themselves, also those that only a pass knows of. */
export const everyRule: Map<string, Rule> = new Map();

function defined(made: Rule, match: (op: never) => unknown): Rule {
  definedRules.set(made.name, match);
  everyRule.set(made.name, made);
  return made;
}

/** A rule for one kind of op, or for several kinds with the same parts. */
export function rule<S extends Slots, Match>(
  name: string,
  root: OpDef<S> | readonly OpDef<S>[],
  body: RuleBody<View<S>, Match, NoInfer<NonNullable<Results<S>>>>,
): Rule {
  const attempt: Rule["attempt"] = (op) =>
    attemptWith(body as RuleBody<View<S>, Match, readonly Value[]>, op, op.def.view(op) as View<S>);
  return defined({ name, roots: [root].flat(), attempt }, body.match);
}

/** A rule for ops of unlike kinds, which sees each as a plain operation. */
export function ruleForAny<Match>(
  name: string,
  roots: Rule["roots"],
  body: RuleBody<Operation, Match, Value | readonly Value[]>,
): Rule {
  return defined({ name, roots, attempt: (op) => attemptWith(body, op, op) }, body.match);
}

/** Rules by the kind of op that they start from. */
export class RuleSet<R extends Pick<Rule, "roots"> = Rule> {
  private readonly byRoot = new Map<AnyOpDef, readonly R[]>();

  constructor(readonly rules: readonly R[]) {}

  for(def: AnyOpDef): readonly R[] {
    let rules = this.byRoot.get(def);
    if (!rules) {
      rules = this.rules.filter(({ roots }) => (typeof roots === "function" ? roots(def) : roots.includes(def)));
      this.byRoot.set(def, rules);
    }
    return rules;
  }
}
