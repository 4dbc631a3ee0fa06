import { tileableOf } from "../../tiling/ops/all.ts";
import { refusalOf } from "../failures.ts";
import {
  ArrayAttr,
  anyType,
  arrayOf,
  type Directive,
  defineOp,
  definite,
  dictionaryAttr,
  errorAt,
  handleOrParam,
  IntegerAttr,
  i32,
  integerEnum,
  type Note,
  noteAt,
  type Operation,
  type OpPrinter,
  opHandle,
  optionalAttr,
  type Payload,
  param,
  type Script,
  SymbolRefAttr,
  sameItems,
  silenceable,
  stringAttr,
  symbolRefAttr,
  type Type,
  typeKind,
  typesOf,
  unitAttr,
  type Verdict,
  variadic,
} from "../kit.ts";
import { areOfOneKind } from "../types.ts";
import { callSequence, isMarked, sequenceNamed } from "./sequences.ts";

const names = arrayOf(stringAttr, "string array attribute");
const symbols = arrayOf(symbolRefAttr, "symbol ref array attribute");
const typeAttr = typeKind(anyType, "any type attribute");

const INTERFACES = {
  LinalgOp: (op: Operation): boolean => op.ask("structured") !== undefined,
  TilingInterface: (op: Operation): boolean => tileableOf(op) !== undefined,
  LoopLikeInterface: (op: Operation): boolean => op.ask("loop") !== undefined,
};

/** `root` and all the ops in it, inner ones first. */
function opsWithin(root: Operation): Operation[] {
  const ops: Operation[] = [];
  root.walkPostOrder((op) => ops.push(op));
  return ops;
}

export const Match = defineOp("transform.structured.match", {
  summary: "The ops inside one that have a name, an interface, attributes or types",
  operands: { target: opHandle },
  attributes: {
    ops: optionalAttr(names),
    interface: optionalAttr(
      integerEnum(i32, ["LinalgOp", "TilingInterface", "LoopLikeInterface"], "An interface to match"),
    ),
    op_attrs: optionalAttr(dictionaryAttr),
    filter_result_type: optionalAttr(typeAttr),
    filter_operand_types: optionalAttr(arrayOf(typeAttr, "type array attribute")),
  },
  results: { results: opHandle },
  format: `(\`ops\` \`{\` $ops^ \`}\`)? (\`interface\` \`{\` $interface^ \`}\`)? (\`attributes\` $op_attrs^)?
    (\`filter_result_type\` \`=\` $filter_result_type^)? (\`filter_operand_types\` \`=\` $filter_operand_types^)?
    \`in\` $target attr-dict \`:\` functional-type($target, results)`,
  applyOnce(step, script) {
    const { ops, op_attrs, filter_result_type, filter_operand_types: operandTypes } = step;
    const targets = script.ops(step.target);
    if (targets.length !== 1) throw definite(step.op, "requires exactly one target handle");
    const hasOperandTypes = (op: Operation): boolean => {
      if (!operandTypes) return true;
      if (operandTypes.length === 1) return op.operands.every(({ type }) => type === operandTypes[0]);
      if (operandTypes.length === op.operandCount) return sameItems(operandTypes, typesOf(op.operands));
      throw definite(
        step.op,
        "If filter_operand_types contains more than a type, then it must contain as much types as the number of operands in the target ops",
      );
    };
    const matches = (op: Operation): boolean =>
      (!ops || ops.includes(op.name)) &&
      (!step.interface || INTERFACES[step.interface](op)) &&
      (op_attrs?.entries ?? []).every(([name, value]) => op.attribute(name) === value) &&
      (!filter_result_type || sameItems(typesOf(op.results), [filter_result_type])) &&
      hasOperandTypes(op);
    return [opsWithin(targets[0]).filter(matches)];
  },
});

export const MatchOperationName = defineOp("transform.match.operation_name", {
  summary: "Fails unless its one op has one of these names",
  operands: { operand_handle: opHandle },
  attributes: { op_names: names },
  format: "$operand_handle $op_names attr-dict `:` type($operand_handle)",
  applyOnce({ op, operand_handle, op_names }, script) {
    const ops = script.ops(operand_handle);
    if (ops.length !== 1)
      throw definite(op, "SingleOpMatchOpTrait requires the operand handle to point to a single payload op");
    if (!op_names.includes(ops[0].name)) throw silenceable(op, "wrong operation name");
  },
});

const COMPARISONS = {
  eq: { words: "equal to", holds: (difference: bigint): boolean => difference === 0n },
  ne: { words: "not equal to", holds: (difference: bigint): boolean => difference !== 0n },
  lt: { words: "less than", holds: (difference: bigint): boolean => difference < 0n },
  le: { words: "less than or equal to", holds: (difference: bigint): boolean => difference <= 0n },
  gt: { words: "greater than", holds: (difference: bigint): boolean => difference > 0n },
  ge: { words: "greater than or equal to", holds: (difference: bigint): boolean => difference >= 0n },
};

export const MatchParamCmpI = defineOp("transform.match.param.cmpi", {
  summary: "Fails unless its integer parameters compare so",
  operands: { param, reference: param },
  attributes: {
    predicate: integerEnum(
      i32,
      ["eq", "ne", "lt", "le", "gt", "ge"],
      "allowed 32-bit signless integer cases: 0, 1, 2, 3, 4, 5",
    ),
  },
  sameTypes: [["param", "reference"]],
  format: "$predicate $param `,` $reference attr-dict `:` type($param)",
  applyOnce(step, script) {
    const values = script.params(step.param);
    const references = script.params(step.reference);
    if (values.length !== references.length)
      throw silenceable(
        step.op,
        `parameters have different payload lengths (${values.length} vs ${references.length})`,
      );
    const { words, holds } = COMPARISONS[step.predicate];
    for (const [i, value] of values.entries()) {
      const reference = references[i];
      if (!(value instanceof IntegerAttr && reference instanceof IntegerAttr))
        throw definite(step.op, "non-integer parameter value not expected");
      if (!holds(value.value - reference.value))
        throw silenceable(
          step.op,
          `expected parameter to be ${words} ${reference.value}, got ${value.value}`,
          noteAt(step.param, `value # ${i} associated with the parameter defined here`),
        );
    }
  },
});

/** What the matcher yields for `args`, or nothing if it fails silenceably. */
function tryMatcher(
  user: Operation,
  matcher: SymbolRefAttr,
  args: Payload[][],
  script: Script,
): Payload[][] | undefined {
  let yielded: Payload[][] | undefined;
  refusalOf(() => {
    yielded = callSequence(user, matcher, args, script);
  });
  return yielded;
}

const fit = (a: readonly Type[], b: readonly Type[]): boolean =>
  a.length === b.length && a.every((type, i) => areOfOneKind(type, b[i]));

export const CollectMatching = defineOp("transform.collect_matching", {
  summary: "What a named sequence yields for each op that it does not fail on",
  operands: { root: opHandle },
  attributes: { matcher: symbolRefAttr },
  results: { results: variadic(handleOrParam) },
  format: "$matcher `in` $root attr-dict `:` functional-type($root, $results)",
  verifySymbols({ op, root, matcher, results }) {
    const sequence = sequenceNamed(op, matcher);
    if (!sequence) return errorAt(op.location, `unresolved matcher symbol ${matcher}`);
    if (!fit(sequence.function_type.inputs, [root.type]))
      return errorAt(op.location, "expected the matcher to take one operation handle argument");
    if (!isMarked(sequence, 0, "readonly"))
      return errorAt(op.location, "expected the matcher argument to be marked readonly");
    const yielded = sequence.function_type.results;
    return (
      !fit(yielded, typesOf(results)) &&
      errorAt(
        op.location,
        `expected the matcher to yield as many values as op has results (${results.length}), got ${yielded.length}`,
      )
    );
  },
  applyOnce({ op, root, matcher, results }, script) {
    const candidates = script.ops(root).flatMap(opsWithin);
    const found = candidates.map((each) => tryMatcher(op, matcher, [[each]], script));
    return results.map(({ index }) => found.flatMap((yielded) => yielded?.[index] ?? []));
  },
});

/** `@matcher -> @action`, a pair a line. */
const matcherPairs: Directive = {
  parse(p): ReturnType<Directive["parse"]> {
    const pairs = p.separated(() => {
      const matcher = SymbolRefAttr.get(p.symbolName());
      p.expect("->");
      return [matcher, SymbolRefAttr.get(p.symbolName())];
    });
    return [0, 1].map((side) => ArrayAttr.get(pairs.map((pair) => pair[side])));
  },
  print(p: OpPrinter, matchers: ArrayAttr, actions: ArrayAttr): void {
    p.separated(matchers.items, (matcher, i) => {
      p.newline();
      p.print`    ${matcher} -> ${actions.items[i]}`;
    });
  },
};

function verifyPair(op: Operation, matcherName: SymbolRefAttr, actionName: SymbolRefAttr): Verdict {
  const matcher = sequenceNamed(op, matcherName);
  const action = sequenceNamed(op, actionName);
  const fault = (message: string): Verdict => errorAt(op.location, message);
  if (!matcher) return fault(`unresolved matcher symbol ${matcherName}`);
  if (!action) return fault(`unresolved action symbol ${actionName}`);
  const { inputs, results } = matcher.function_type;
  if (!fit(inputs, typesOf(op.operands)))
    return fault(
      `the number of operands (${op.operandCount}) doesn't match the number of matcher arguments (${inputs.length}) for ${matcherName}`,
    );
  const consumed = inputs.findIndex((_, i) => isMarked(matcher, i, "consumed"));
  if (consumed >= 0) return `does not expect matcher symbol to consume its operand #${consumed}`;
  if (!fit(results, action.function_type.inputs))
    return fault(
      `mismatching number of matcher results and action arguments between ${matcherName} (${results.length}) and ${actionName} (${action.function_type.inputs.length})`,
    );
  const outputs = action.function_type.results;
  return (
    !fit(outputs, typesOf(op.results.slice(1))) &&
    fault(
      `the number of action results (${outputs.length}) for ${actionName} doesn't match the number of extra op results (${op.resultCount - 1})`,
    )
  );
}

export const ForeachMatch = defineOp("transform.foreach_match", {
  summary: "For each op inside another, runs the action of the first matcher that accepts it",
  operands: { root: opHandle, forwarded_inputs: variadic(handleOrParam) },
  attributes: { restrict_root: unitAttr, flatten_results: unitAttr, matchers: symbols, actions: symbols },
  results: { updated: opHandle, forwarded_outputs: variadic(handleOrParam) },
  format: `oilist(\`restrict_root\` $restrict_root | \`flatten_results\` $flatten_results) \`in\` $root
    (\`,\` $forwarded_inputs^)? custom<Pairs>($matchers, $actions) attr-dict \`:\` functional-type(operands, results)`,
  directives: { Pairs: matcherPairs },
  resultNames: "updated_root",
  verify: ({ matchers, actions }) =>
    matchers.length !== actions.length && "expected the same number of matchers and actions",
  verifySymbols: ({ op, matchers, actions }) =>
    matchers.map((name, i) => verifyPair(op, name, actions[i])).find(Boolean),
  consumes: ({ root }) => [root],
  applyOnce(step, script) {
    const { op, matchers, actions } = step;
    const roots = script.ops(step.root);
    const inputs = step.forwarded_inputs.map((handle) => script.payload(handle));
    const outputs = step.forwarded_outputs.map((): Payload[] => []);
    const failures: Note[] = [];
    const act = (action: SymbolRefAttr, args: Payload[][]): void => {
      for (const [i, items] of callSequence(op, action, args, script).entries()) {
        if (items.length !== 1 && !step.flatten_results)
          throw definite(
            op,
            `action ${action} has results associated with multiple payload entities, but flattening was not requested`,
          );
        outputs[i].push(...items);
      }
    };
    for (const candidate of roots.flatMap((root) => opsWithin(root).slice(0, step.restrict_root ? undefined : -1)))
      for (const [i, matcher] of matchers.entries()) {
        const matched = !candidate.isErased && tryMatcher(op, matcher, [[candidate], ...inputs], script);
        if (!matched) continue;
        const refusal = refusalOf(() => act(actions[i], matched));
        if (refusal)
          failures.push(
            noteAt(sequenceNamed(op, actions[i])?.op ?? op, `failed action: ${refusal.diagnostic.message}`),
            noteAt(candidate, "when applied to this matching payload"),
          );
        break;
      }
    if (failures.length > 0) throw silenceable(op, "actions failed", ...failures);
    return [roots, ...outputs];
  },
});
