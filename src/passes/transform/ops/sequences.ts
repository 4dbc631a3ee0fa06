import { functionAttributes, functionBehavior, signatureAttributes } from "../../../dialects/shared/functions.ts";
import { describeOp } from "../../../syntax/format-diagnostic.ts";
import {
  type Block,
  type Directive,
  defineOp,
  definite,
  errorAt,
  handleOrParam,
  i32,
  integerEnum,
  lookupSymbol,
  type Note,
  noteAt,
  type OperandRef,
  type Operation,
  type OpPrinter,
  opError,
  opHandle,
  optional,
  type Payload,
  range,
  required,
  type SymbolRefAttr,
  sameItems,
  silenceable,
  symbolRefAttr,
  type Type,
  typesOf,
  unitAttr,
  type Value,
  type Verdict,
  type ViewOf,
  variadic,
} from "../kit.ts";
import type { FailureMode, Script } from "../script.ts";
import { isConsumed, isStep } from "../step.ts";
import { areOfOneKind } from "../types.ts";

export const WITH_NAMED_SEQUENCE = "transform.with_named_sequence";

const failureMode = integerEnum<FailureMode>(i32, ["propagate", "suppress"], "Silenceable error propagation policy", 1);

export const Yield = defineOp("transform.yield", {
  summary: "Ends a sequence, and gives its results",
  operands: { values: variadic(handleOrParam) },
  traits: ["terminator"],
  format: "$values attr-dict (`:` type($values)^)?",
});

function verifySteps(op: Operation, body: Block): Verdict {
  const other = body.ops.slice(0, -1).find((step) => !isStep(step));
  return (
    other &&
    opError(op, "expected children ops to implement TransformOpInterface", noteAt(other, "op without interface"))
  );
}

export type Sequence = ViewOf<typeof NamedSequence>;

export function isMarked({ arg_attrs }: Sequence, argument: number, mark: "consumed" | "readonly"): boolean {
  return arg_attrs?.[argument]?.get(`transform.${mark}`) !== undefined;
}

function verifyMarks(sequence: Sequence): Verdict {
  const { op, body, function_type } = sequence;
  for (const i of range(function_type.inputs.length)) {
    const isMarkedConsumed = isMarked(sequence, i, "consumed");
    const isReadonly = isMarked(sequence, i, "readonly");
    if (isMarkedConsumed && isReadonly)
      return errorAt(op.location, `argument #${i} cannot be both readonly and consumed`);
    if (body.isEmpty && !isMarkedConsumed && !isReadonly)
      return errorAt(op.location, "must provide consumed/readonly status for arguments of external or called ops");
    if (!body.isEmpty && isReadonly && isConsumed(body.body.arguments[i]))
      return errorAt(op.location, `argument #${i} is consumed in the body but is not marked as such`);
  }
  return undefined;
}

function verifyNamedYield({ op, body, function_type: { results } }: Sequence): Verdict {
  const { last } = body.body;
  if (!last || last.def !== Yield)
    return errorAt(op.location, "expected 'transform.yield' as terminator", noteAt(last ?? op, "terminator"));
  if (last.operandCount !== results.length)
    return errorAt(last.location, "expected terminator to have as many operands as the parent op has results");
  const i = results.findIndex((type, at) => type !== last.operand(at).type);
  return (
    i >= 0 &&
    errorAt(
      last.location,
      `the type of the terminator operand #${i} must match the type of the corresponding parent op result ('${last.operand(i).type}' vs '${results[i]}')`,
    )
  );
}

function verifyPlacement(op: Operation): Verdict {
  const table = op.findParent(({ def }) => def.is.symbolTable);
  return (
    table &&
    !table.attribute(WITH_NAMED_SEQUENCE) &&
    errorAt(
      op.location,
      `expects the parent symbol table to have the '${WITH_NAMED_SEQUENCE}' attribute`,
      noteAt(table, "symbol table operation"),
    )
  );
}

export const NamedSequence = defineOp("transform.named_sequence", {
  summary: "A sequence of steps with a name. A script starts at `@__transform_main`",
  attributes: functionAttributes,
  regions: { body: "any" },
  ...functionBehavior,
  traits: ["isolatedFromAbove", "symbol"],
  verifyScope(sequence): Verdict {
    const { op, body } = sequence;
    const bodyProblem = !body.isEmpty && (verifyNamedYield(sequence) || verifySteps(op, body.body));
    return verifyPlacement(op) || bodyProblem || verifyMarks(sequence);
  },
});

export function sequenceNamed(user: Operation, name: SymbolRefAttr): Sequence | undefined {
  return NamedSequence.match(lookupSymbol(user, name));
}

/** Runs the sequence that `user` refers to, and gives what it yields. */
export function callSequence(
  user: Operation,
  name: SymbolRefAttr,
  args: readonly (readonly Payload[])[],
  script: Script,
  mode?: FailureMode,
): Payload[][] {
  const { body } = required(sequenceNamed(user, name), "named sequence");
  if (body.isEmpty) throw definite(user, "unresolved external named sequence");
  return script.runBlock(body.body, args, mode);
}

function verifyIncludeTypes(op: Operation, callee: Sequence): Verdict {
  const { inputs, results } = callee.function_type;
  if (op.operandCount !== inputs.length) return errorAt(op.location, "incorrect number of operands for callee");
  const i = inputs.findIndex((type, at) => type !== op.operand(at).type);
  if (i >= 0)
    return `operand type mismatch: expected operand type '${inputs[i]}', but provided '${op.operand(i).type}' for operand number ${i}`;
  if (op.resultCount !== results.length) return errorAt(op.location, "incorrect number of results for callee");
  const wrong = op.results.find(({ type, index }) => !areOfOneKind(type, results[index]));
  if (wrong)
    return `type of result #${wrong.index} must implement the same transform dialect interface as the corresponding callee result`;
  return (
    inputs.some((_, at) => !isMarked(callee, at, "consumed") && !isMarked(callee, at, "readonly")) &&
    errorAt(op.location, "must provide consumed/readonly status for arguments of external or called ops")
  );
}

export const Include = defineOp("transform.include", {
  summary: "Runs a named sequence",
  operands: { args: variadic(handleOrParam) },
  attributes: { target: symbolRefAttr, failure_propagation_mode: failureMode, ...signatureAttributes },
  results: { results: variadic(handleOrParam) },
  format:
    "$target `failures` `(` $failure_propagation_mode `)` `(` $args `)` attr-dict `:` functional-type($args, $results)",
  verifySymbols({ op, target }) {
    const callee = sequenceNamed(op, target);
    return callee ? verifyIncludeTypes(op, callee) : "does not reference a named transform sequence";
  },
  consumes({ op, target, args }) {
    const callee = sequenceNamed(op, target);
    return args.filter((_, i) => callee && isMarked(callee, i, "consumed"));
  },
  applyOnce({ op, target, args, failure_propagation_mode }, script) {
    const payloads = args.map((handle) => script.payload(handle));
    return callSequence(op, target, payloads, script, failure_propagation_mode);
  },
});

/** `%root, %extra : (A, B)`, where the parentheses go with the extra operands. */
const sequenceOperands: Directive = {
  parse(p): ReturnType<Directive["parse"]> {
    const operands: OperandRef[] = p.operands();
    if (operands.length === 0) return [[], [], [], []];
    p.expect(":");
    const types = p.at("(") ? p.list("(", () => p.type()) : p.types();
    return [operands.slice(0, 1), types.slice(0, 1), operands.slice(1), types.slice(1)];
  },
  print(p: OpPrinter, root: readonly Value[], _: readonly Type[], extra: readonly Value[]): void {
    if (extra.length > 0) p.print`${[...root, ...extra]} : (${typesOf([...root, ...extra])})`;
    else if (root.length > 0) p.print`${root} : ${typesOf(root)}`;
  },
};

/** The notes of the error for a handle that two steps consume, if they do. */
function doubleConsumption(handle: Value): Note[] | undefined {
  const uses = handle.uses.filter(({ owner }) => owner.ask("consumes")?.includes(handle));
  return uses.length > 1
    ? uses.slice(0, 2).map(({ owner, index }) => noteAt(owner, `used here as operand #${index}`))
    : undefined;
}

function verifySingleConsumers(op: Operation, body: Block): Verdict {
  for (const handle of [...body.arguments, ...body.ops.flatMap(({ results }) => results)]) {
    const notes = doubleConsumption(handle);
    const fault = `#${handle.index} has more than one potential consumer`;
    if (notes && handle.definingOp) return errorAt(handle.location, `result ${fault}`, ...notes);
    if (notes) return opError(op, `block argument ${fault}`, ...notes);
  }
  return undefined;
}

const consumedInBody = ({ op }: { readonly op: Operation }): Value[] =>
  op.operands.filter((_, i) => op.regions[0].entry?.arguments[i] && isConsumed(op.regions[0].body.arguments[i]));

export const InlineSequence = defineOp("transform.sequence", {
  summary: "Runs its steps in order, and passes on or suppresses their silenceable failures",
  operands: { root: optional(opHandle), extra_bindings: variadic(handleOrParam) },
  attributes: { failure_propagation_mode: failureMode },
  results: { results: variadic(opHandle) },
  regions: { body: "oneBlock" },
  implicitTerminator: "transform.yield",
  defaultDialect: "transform",
  format:
    "custom<Operands>($root, type($root), $extra_bindings, type($extra_bindings)) (`->` type($results)^)? `failures` `(` $failure_propagation_mode `)` attr-dict-with-keyword $body",
  directives: { Operands: sequenceOperands },
  verifyRegions({ op, root, body: { body }, results }) {
    if (body.arguments.length === 0) return "expects the entry block to have at least one argument";
    if (root && !sameItems(typesOf(op.operands), typesOf(body.arguments)))
      return "expects the type of the block argument to match the type of the operand";
    if (!sameItems(typesOf(body.terminator.operands), typesOf(results)))
      return opError(
        op,
        "expects the types of the terminator operands to match the types of the result",
        noteAt(body.terminator, "terminator"),
      );
    return verifySteps(op, body);
  },
  verifyScope: ({ op, body }) => verifySingleConsumers(op, body.body),
  consumes: consumedInBody,
  applyOnce({ op, root, body: { body }, failure_propagation_mode }, script) {
    const args = root ? op.operands.map((handle) => script.payload(handle)) : [[script.root]];
    if (args.length !== body.arguments.length)
      throw definite(
        op,
        `operation expects ${body.arguments.length - 1} extra value bindings, but 0 were provided to the interpreter`,
      );
    return script.runBlock(body, args, failure_propagation_mode);
  },
});

export const Foreach = defineOp("transform.foreach", {
  summary: "Runs its steps for each item of its operands in turn",
  operands: { targets: variadic(handleOrParam) },
  attributes: { with_zip_shortest: unitAttr },
  results: { results: variadic(handleOrParam) },
  regions: { body: "oneBlock" },
  implicitTerminator: "transform.yield",
  format:
    "$targets oilist(`with_zip_shortest` $with_zip_shortest) `:` type($targets) (`->` type($results)^)? $body attr-dict",
  verifyRegions({ op, targets, body: { body }, results }) {
    const yielded = body.terminator.operands;
    if (targets.length !== body.arguments.length)
      return "expects the same number of targets as the body has block arguments";
    if (!sameItems(typesOf(targets), typesOf(body.arguments)))
      return "expects co-indexed targets and the body's block arguments to have the same op/value/param type";
    if (results.length !== yielded.length)
      return "expects the same number of results as the yield terminator has operands";
    if (!sameItems(typesOf(results), typesOf(yielded)))
      return "expects co-indexed results and yield operands to have the same op/value/param type";
    return verifySteps(op, body);
  },
  consumes: consumedInBody,
  applyOnce({ op, targets, with_zip_shortest, body, results }, script) {
    const lists = targets.map((handle) => script.payload(handle));
    const count = lists.length === 0 ? 0 : Math.min(...lists.map(({ length }) => length));
    const odd = with_zip_shortest ? -1 : lists.findIndex(({ length }) => length !== lists[0].length);
    if (odd >= 0) {
      const maker = targets[odd].definingOp;
      throw silenceable(
        op,
        `prior targets' payload size (${lists[0].length}) differs from payload size (${lists[odd].length}) of target ${maker ? describeOp(maker) : `#${odd}`}`,
      );
    }
    const rounds = range(count).map((i) =>
      script.runBlock(
        body.body,
        lists.map((list) => [list[i]]),
      ),
    );
    return results.map(({ index }) => rounds.flatMap((yielded) => yielded[index]));
  },
});
