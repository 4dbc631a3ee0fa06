import type { Builder } from "../../ir/builder.ts";
import type { OpDef } from "../../ir/op-definition.ts";
import type { Slots, View } from "../../ir/op-spec.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Value } from "../../ir/value.ts";
import { type Change, definedRules, type Rule } from "../rule.ts";
import type { ConversionSite } from "./site.ts";
import type { TypeConverter } from "./type-converter.ts";

/** A rule that may change types. It is tried only on ops whose operands and results have types that convert. */
export interface ConversionRule<Types extends TypeConverter = TypeConverter> extends Pick<Rule, "name" | "roots"> {
  /** Only reads. Gives the change to make, if the rule applies. */
  readonly attemptAt: (op: Operation, site: ConversionSite<Types>) => Change | undefined;
}

/** The op keeps its original operands, and `site` gives the converted ones. Without `match`, the rule always applies. */
export type ConversionBody<Op, Types extends TypeConverter, Match> = {
  match?(op: Op, types: Types): Match | undefined | null | false;
} & (
  | {
      /** Builds the values, of converted types, that replace the op's results. The op is then erased. */
      build(op: Op, b: Builder, site: ConversionSite<Types>, matched: Match): Value | readonly Value[];
    }
  | {
      /** Makes any change, with `site.replace` for each op whose results change type. */
      rewrite(op: Op, b: Builder, site: ConversionSite<Types>, matched: Match): void;
    }
);

function ruleSeeing<Op, Types extends TypeConverter, Match>(
  name: string,
  roots: Rule["roots"],
  body: ConversionBody<Op, Types, Match>,
  viewOf: (op: Operation) => Op,
): ConversionRule<Types> {
  definedRules.set(name, "build" in body ? body.build : body.rewrite);
  return {
    name,
    roots,
    attemptAt(op, site): Change | undefined {
      const view = viewOf(op);
      const matched = body.match ? body.match(view, site.types) : (true as Match);
      if (matched === undefined || matched === null || matched === false) return undefined;
      if ("rewrite" in body) return (b) => body.rewrite(view, b, site, matched);
      return (b) => site.replace(op, body.build(view, b, site, matched));
    },
  };
}

/** A conversion rule for one kind of op, or for several kinds with the same parts. */
export function conversionRule<S extends Slots, Match = true, Types extends TypeConverter = TypeConverter>(
  name: string,
  root: OpDef<S> | readonly OpDef<S>[],
  body: ConversionBody<View<S>, Types, Match>,
): ConversionRule<Types> {
  return ruleSeeing(name, [root].flat(), body, (op) => op.def.view(op) as View<S>);
}

/** A conversion rule for ops of unlike kinds, which sees each as a plain operation. */
export function conversionRuleForAny<Match = true, Types extends TypeConverter = TypeConverter>(
  name: string,
  roots: Rule["roots"],
  body: ConversionBody<Operation, Types, Match>,
): ConversionRule<Types> {
  return ruleSeeing(name, roots, body, (op) => op);
}
