import {
  type AnyOpDef,
  type Context,
  DiagnosticError,
  type Operation,
  type Rule,
  RuleSet,
} from "../../dialects/kit.ts";
import { commuteChange } from "../../rewrite/commute.ts";
import { foldChange } from "../../rewrite/fold.ts";
import { Rewriter } from "../../rewrite/rewriter.ts";
import { print } from "../../syntax/print.ts";
import { moduleAround } from "../blame/excerpt.ts";
import { Random } from "../values/random.ts";
import { describeCounterexample } from "../values/report.ts";
import { searchFunction } from "../values/search.ts";
import { counted } from "../values/spell.ts";
import { type Application, bodyOf, CaseMaker, partsOf, rebuilt, spellCase } from "./cases.ts";
import { type Form, formsOf, PROVED_TYPES } from "./forms.ts";
import { type ProofOptions, proveFunction } from "./prove.ts";

// A rule is code, which reads constants as numbers, so it cannot be run on unknown ones. It is run on many small
// expressions instead, and each rewrite that it makes is proved for all values of the expression's arguments.

const MAX_ATTEMPTS = 60_000;
/** Once a rule has applied, the search ends after this many expressions without a new pattern. A fold has many patterns. */
const PATIENCE = { rule: 3000, fold: 12_000, evaluation: 100 };
/** How many variations of each pattern the rule should apply to, and how many are tried for that. */
const VARIATIONS = 60;
const VARIATIONS_PER_CASE = 15;
const MAX_VARIATIONS = 10_000;
export const DEFAULT_CASES = 8;

export interface RuleOptions extends ProofOptions {
  /** How many rewrites to prove for each type and each pattern of ops that the rule matches. */
  readonly cases?: number;
}

export interface RuleVerdict {
  readonly rule: string;
  /** How many rewrites were proved or tested. None if the rule never applied to an expression that can be run. */
  readonly cases: number;
  /** The types that proved rewrites use. */
  readonly proved: readonly string[];
  /** The widest type of each rewrite that was only tested, and one reason. */
  readonly tested: readonly string[];
  readonly reason?: string;
  /** A rewrite that is wrong, and how. */
  readonly fault?: string;
}

/** What `canonicalize` does besides a dialect's rules, as rules. */
export function foldsOf(context: Context, defs: readonly AnyOpDef[]): Rule[] {
  const folding = defs.filter(
    ({ spec, is }) => !is.constant && (spec.fold ?? spec.foldsByEvaluation ?? spec.evaluateElement),
  );
  const commutative = defs.filter(({ is }) => is.commutative);
  return [
    ...folding.map(
      (def): Rule => ({ name: `${def.name}.fold`, roots: [def], attempt: (op) => foldChange(context, op) }),
    ),
    ...(commutative.length > 0 ? [{ name: "constants-last", roots: commutative, attempt: commuteChange }] : []),
  ];
}

const functionIn = (module: Operation): Operation => module.regions[0].body.ops[0];
/** The types that a case uses, the widest last. */
function typesIn(root: Application): string[] {
  const used = partsOf(root).map(({ type }) => type);
  return PROVED_TYPES.filter((type) => used.includes(type))
    .sort((a, b) => a.width - b.width)
    .map(String);
}

/** Proves rules of ops on integers and floats. */
export class RuleProver {
  private readonly forms: readonly Form[];

  /** The expressions are made of `defs`. */
  constructor(
    private readonly context: Context,
    defs: readonly AnyOpDef[],
    private readonly options: RuleOptions,
  ) {
    this.forms = defs.flatMap(formsOf);
  }

  /** Expressions that `rule` applies to, with an argument wherever it does not look. */
  private casesOf(rule: Rule): Application[] {
    const { cases: quota = DEFAULT_CASES, seed = 0 } = this.options;
    const random = new Random(seed);
    const maker = new CaseMaker(random, this.forms);
    const applies = (root: Application | undefined): root is Application => !!root && !!rule.attempt(bodyOf(root).op);
    const generalized = (root: Application): Application => {
      for (const target of partsOf(root).filter((part) => part !== root && part.kind !== "argument")) {
        const simpler = rebuilt(root, (part, original) =>
          original === target ? { kind: "argument", type: part.type } : part,
        );
        if (applies(simpler)) return generalized(simpler);
      }
      return root;
    };
    const patterns = new Map<string, Map<string, Application>>();
    const counts = new Map<string, number>();
    const keep = (root: Application): void => {
      const pattern = spellCase(root, false);
      const found = patterns.get(pattern) ?? new Map<string, Application>();
      patterns.set(pattern, found);
      // Each choice of types gets its quota, and each predicate or flag of each op is seen at least once.
      const typing = `${pattern} ${typesIn(root)}`;
      const settings = partsOf(root).flatMap((part, at) =>
        part.kind === "application" ? part.form.sample.properties.map((each) => `${pattern} ${at} ${each}`) : [],
      );
      const isWanted = (counts.get(typing) ?? 0) < quota || settings.some((key) => !counts.has(key));
      if (isWanted && found.size < found.set(spellCase(root, true), root).size)
        for (const key of [typing, ...settings]) counts.set(key, (counts.get(key) ?? 0) + 1);
    };
    const roots = [...new Set(this.forms.map(({ def }) => def))].filter(
      (def) => new RuleSet([rule]).for(def).length > 0,
    );
    for (const def of roots) {
      const patience = PATIENCE[rule.name !== `${def.name}.fold` ? "rule" : def.spec.fold ? "fold" : "evaluation"];
      const most = Math.min(MAX_ATTEMPTS / roots.length, 20 * patience);
      for (let i = 0, end = most; i < end; i++) {
        const known = patterns.size;
        const root = maker.fresh(def);
        if (applies(root)) keep(generalized(root));
        if (patterns.size > known) end = Math.min(most, i + patience);
      }
    }
    for (const found of patterns.values())
      for (let i = 0, wanted = VARIATIONS + VARIATIONS_PER_CASE * quota; i < MAX_VARIATIONS && wanted > 0; i++) {
        const root = maker.varied(random.pick([...found.values()]));
        if (!applies(root)) continue;
        keep(root);
        wanted--;
      }
    return [...patterns.values()].flatMap((found) => [...found.values()]);
  }

  /** Why the rewrite of `root` is only tested, or what is wrong with it. "untested" if it cannot be run. */
  private check(
    rule: Rule,
    root: Application,
    options: ProofOptions,
  ): Pick<RuleVerdict, "reason" | "fault"> | "untested" {
    const before = moduleAround(bodyOf(root).body);
    const { body, op } = bodyOf(root);
    const after = moduleAround(body);
    const fault = (problem: string): { fault: string } => ({
      fault: `${problem}\n${print(before)}${print(after)}`.trimEnd(),
    });
    try {
      const change = rule.attempt(op);
      if (change) new Rewriter(this.context).apply(rule.name, op, change);
    } catch (error) {
      if (error instanceof DiagnosticError) return fault(error.message);
      throw error;
    }
    const pair = ["f", functionIn(before), functionIn(after)] as const;
    const proof = proveFunction(...pair, options);
    if (proof.outcome === "proved") return {};
    const tested = proof.outcome === "open" ? searchFunction(...pair, options) : proof;
    if (tested.outcome === "counterexample") return fault(describeCounterexample(tested));
    return tested.outcome === "agree" && proof.outcome === "open" ? { reason: proof.reason } : "untested";
  }

  prove(rule: Rule): RuleVerdict {
    const isProvedAt = new Map<string, boolean>();
    let reason: string | undefined;
    let cases = 0;
    for (const root of this.casesOf(rule)) {
      const types = typesIn(root);
      const type = types[types.length - 1];
      // A type at which the solver has failed once is only tested, and the time is saved.
      const outcome = this.check(
        rule,
        root,
        isProvedAt.get(type) === false ? { ...this.options, proofSeconds: 0 } : this.options,
      );
      if (outcome === "untested") continue;
      cases++;
      if (outcome.fault) return { rule: rule.name, cases, proved: [], tested: [], fault: outcome.fault };
      if (outcome.reason) isProvedAt.set(type, false);
      else for (const each of types) isProvedAt.set(each, isProvedAt.get(each) ?? true);
      reason ??= outcome.reason;
    }
    const typesWhere = (isProved: boolean): string[] =>
      PROVED_TYPES.map(String).filter((type) => isProvedAt.get(type) === isProved);
    return { rule: rule.name, cases, proved: typesWhere(true), tested: typesWhere(false), reason };
  }
}

export function describeRuleVerdict({ rule, cases, proved, tested, reason, fault }: RuleVerdict): string {
  if (fault) return `${rule}: wrong\n${fault.replace(/^/gm, "  ")}`;
  if (cases === 0) return `${rule}: not tested, because it applies to no expression of numbers that can be interpreted`;
  const parts = [
    proved.length > 0 && `proved at ${proved.join(", ")}`,
    tested.length > 0 && `only tested at ${tested.join(", ")}, because ${reason}`,
  ];
  return `${rule}: ${parts.filter(Boolean).join("; ")} (${counted(cases, "rewrite")})`;
}
