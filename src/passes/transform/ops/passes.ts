import { findProblem } from "../../../ir/verifier.ts";
import { InvalidPassError } from "../../../rewrite/pass-manager.ts";
import { type PassStep, type Pipeline, resolvePipeline } from "../../../rewrite/pipeline.ts";
import { canonicalRules } from "../../canonicalize.ts";
import { eliminateCommonSubexpressions } from "../../cse.ts";
import { hoistInvariantsOf } from "../../loop-invariant-code-motion.ts";
import { applyPatterns } from "../../patterns.ts";
import {
  ArrayAttr,
  type Attribute,
  DialectAttr,
  DictionaryAttr,
  type Directive,
  defaulted,
  defineOp,
  definePatterns,
  definite,
  dictionaryAttr,
  FloatAttr,
  firstOperand,
  IntegerAttr,
  i1,
  i64Attr,
  isDead,
  type NamedAttribute,
  noteAt,
  type OperandRef,
  type Operation,
  type OpPrinter,
  opError,
  opHandle,
  param,
  type Rule,
  type Script,
  StringAttr,
  silenceable,
  stringAttr,
  UsageError,
  unitAttr,
  type Value,
  variadic,
  wrongKind,
} from "../kit.ts";

const TO_TARGET = "`to` $target attr-dict `:` type($target)";
const MAX_ROUNDS_WITH_CSE = 50;

function refuseToChangeScript(step: Operation, target: Operation): void {
  if (target.contains(step))
    throw definite(
      step,
      "cannot apply transform to itself (or one of its ancestors)",
      noteAt(target, "target payload op"),
    );
}

export const ApplyPatterns = defineOp("transform.apply_patterns", {
  summary: "Folds and applies sets of rules inside each op, until nothing changes",
  operands: { target: opHandle },
  attributes: { apply_cse: unitAttr, max_iterations: defaulted(i64Attr, -1), max_num_rewrites: defaulted(i64Attr, -1) },
  regions: { sets: "optionalBlock" },
  traits: ["noTerminator", "graphRegions"],
  format: "`to` $target $sets attr-dict `:` type($target)",
  verifyRegions({ op, sets }) {
    const other = sets.entry?.ops.find(({ def }) => !def.spec.patterns);
    return (
      other &&
      opError(
        op,
        "expected children ops to implement PatternDescriptorOpInterface",
        noteAt(other, "op without interface"),
      )
    );
  },
  applyToEach(target, step, { rewriter }) {
    refuseToChangeScript(step.op, target);
    const rules = (step.sets.entry?.ops ?? []).flatMap(
      (set): readonly Rule[] => set.def.spec.patterns?.(set.def.view(set), rewriter.context) ?? [],
    );
    const limit = (given: number): number => (given < 0 ? Number.POSITIVE_INFINITY : given);
    const options = { maxIterations: limit(step.max_iterations), maxRewrites: limit(step.max_num_rewrites) };
    for (let round = 0; round < MAX_ROUNDS_WITH_CSE; round++) {
      if (!applyPatterns(rewriter, target, rules, options))
        throw silenceable(target, "greedy pattern application failed");
      rewriter.hasChanged = false;
      if (step.apply_cse) eliminateCommonSubexpressions(target, rewriter);
      if (!rewriter.hasChanged) return;
    }
    throw definite(step.op, "fixpoint iteration did not converge");
  },
});

export const CanonicalizationPatterns = definePatterns(
  "canonicalization",
  "The rules of `canonicalize`",
  (context) => canonicalRules(context).rules,
);

export const ApplyCse = defineOp("transform.apply_cse", {
  summary: "Eliminates common subexpressions inside each op",
  operands: { target: opHandle },
  format: TO_TARGET,
  applyToEach(target, { op }, { rewriter }) {
    refuseToChangeScript(op, target);
    eliminateCommonSubexpressions(target, rewriter);
  },
});

export const ApplyDce = defineOp("transform.apply_dce", {
  summary: "Erases the dead ops inside each op",
  operands: { target: opHandle },
  format: TO_TARGET,
  applyToEach(target, { op }, { rewriter }) {
    refuseToChangeScript(op, target);
    const pending: Operation[] = [];
    target.walk((inner) => pending.push(inner));
    for (let next = pending.pop(); next; next = pending.pop()) {
      if (next === target || next.isErased || !target.contains(next) || !isDead(next)) continue;
      const used = [...next.operands, ...next.regions.flatMap(({ captures }) => captures)];
      if (rewriter.eraseDead(next)) pending.push(...used.flatMap(({ definingOp }) => definingOp ?? []));
    }
  },
});

export const ApplyLicm = defineOp("transform.apply_licm", {
  summary: "Moves what does not change between iterations out of each loop",
  operands: { target: opHandle },
  format: TO_TARGET,
  applyToEach(target, { op }, { rewriter }) {
    if (!target.ask("loop")) throw wrongKind(op, target);
    hoistInvariantsOf(target, rewriter);
  },
});

/** Stands in the options of a pass for an operand. */
export const paramOperand = (position: number): DialectAttr =>
  DialectAttr.get("transform", `param_operand<index = ${position} : i64>`);

function operandPosition(attribute: Attribute): number | undefined {
  const digits = attribute instanceof DialectAttr && /^param_operand<index = (\d+)/.exec(attribute.body);
  return digits ? Number(digits[1]) : undefined;
}

/** `{"name" = 1, "other" = %param, "list" = [%param, 2]}` */
const passOptions: Directive = {
  parse(p): ReturnType<Directive["parse"]> {
    const operands: OperandRef[] = [];
    const value = (): Attribute => {
      if (p.at("[")) return ArrayAttr.get(p.list("[", value));
      const operand = p.optionalOperand();
      return operand ? paramOperand(operands.push(operand) - 1) : p.attribute();
    };
    const entries = p.list("{", (): NamedAttribute => {
      const name = p.optionalString() ?? p.keyword();
      p.expect("=");
      return [name, value()];
    });
    return [DictionaryAttr.get(entries), operands];
  },
  print(p: OpPrinter, { entries }: DictionaryAttr, operands: readonly Value[]): void {
    const printValue = (value: Attribute): void => {
      if (value instanceof ArrayAttr) {
        p.write("[");
        p.separated(value.items, printValue);
        p.write("]");
      } else p.print`${operands[operandPosition(value) ?? -1] ?? value}`;
    };
    p.write("{");
    p.separated(entries, ([name, value]) => {
      p.print`${StringAttr.get(name)} = `;
      printValue(value);
    });
    p.write("}");
  },
};

/** The value of an option as it is written on a command line. */
function spellOption(value: Attribute, params: readonly (readonly Attribute[])[]): string {
  const items = value instanceof ArrayAttr ? value.items : params[operandPosition(value) ?? -1];
  if (items) return items.map((item) => spellOption(item, params)).join(",");
  if (value instanceof IntegerAttr && value.type === i1) return String(value.value !== 0n);
  const isPlain = value instanceof StringAttr || value instanceof IntegerAttr || value instanceof FloatAttr;
  return String(isPlain ? value.value : value);
}

function runPipeline({ steps }: Pipeline, op: Operation, script: Script): void {
  for (const step of steps) {
    if ("pass" in step) runPass(step, op, script);
    else
      for (const inner of op.regions.flatMap(({ blocks }) => blocks).flatMap(({ ops }) => ops))
        if (inner.name === step.anchor) runPipeline(step, inner, script);
  }
}

function runPass({ pass, options }: PassStep, op: Operation, { rewriter }: Script): void {
  pass.run(op, rewriter, options);
  const problem = findProblem(op);
  if (problem) throw new InvalidPassError(pass, problem);
}

export const ApplyRegisteredPass = defineOp("transform.apply_registered_pass", {
  summary: "Runs a pass on each op",
  operands: { target: opHandle, dynamic_options: variadic(param) },
  attributes: { pass_name: stringAttr, options: defaulted(dictionaryAttr, DictionaryAttr.empty) },
  results: { result: opHandle },
  format:
    "$pass_name (`with` `options` `=` custom<Options>($options, $dynamic_options)^)? `to` $target attr-dict `:` functional-type(operands, results)",
  directives: { Options: passOptions },
  consumes: firstOperand,
  applyToEach(target, { op, pass_name: name, options, dynamic_options }, script) {
    if (!script.passes.some((pass) => pass.name === name)) throw definite(op, `unknown pass or pass pipeline: ${name}`);
    refuseToChangeScript(op, target);
    const params = dynamic_options.map((handle) => script.params(handle));
    const settings = options.entries.map(([option, value]) => `${option}={${spellOption(value, params)}}`);
    try {
      runPipeline(resolvePipeline(target.name, [{ name, options: settings.join(" ") }], script.passes), target, script);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      throw definite(op, `failed to add pass or pass pipeline to pipeline: ${name}`, { message: error.message });
    }
    return [target];
  },
});
