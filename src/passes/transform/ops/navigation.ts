import { describeOp } from "../../../syntax/format-diagnostic.ts";
import {
  type AnyOpDef,
  type Attribute,
  confined,
  DenseArrayAttr,
  type Directive,
  defaulted,
  defineOp,
  definite,
  denseArrayKind,
  i64,
  i64Attr,
  noteAt,
  type Operation,
  type OpPrinter,
  opHandle,
  optionalAttr,
  range,
  silenceable,
  stringAttr,
  TARGET_FORMAT,
  UnitAttr,
  unitAttr,
  type Value,
  valueHandle,
} from "../kit.ts";

export const GetParentOp = defineOp("transform.get_parent_op", {
  summary: "The nearest op around each that meets some conditions",
  operands: { target: opHandle },
  attributes: {
    isolated_from_above: unitAttr,
    allow_empty_results: unitAttr,
    op_name: optionalAttr(stringAttr),
    deduplicate: unitAttr,
    nth_parent: defaulted(
      confined(i64Attr, "whose value is positive", (count) => count > 0),
      1,
    ),
  },
  results: { parent: opHandle },
  format: TARGET_FORMAT,
  applyOnce(step, script) {
    const qualifies = (op: Operation): boolean =>
      (!step.isolated_from_above || op.def.is.isolatedFromAbove) && op.name === (step.op_name ?? op.name);
    const parents: Operation[] = [];
    for (const target of script.ops(step.target)) {
      let parent: Operation | undefined = target;
      for (let count = 0; parent && count < step.nth_parent; count++) parent = parent.findParent(qualifies);
      if (!parent && step.allow_empty_results) break;
      if (!parent)
        throw silenceable(
          step.op,
          "could not find a parent op that matches all requirements",
          noteAt(target, "target op"),
        );
      parents.push(parent);
    }
    return [step.deduplicate ? [...new Set(parents)] : parents];
  },
});

export const GetProducerOfOperand = defineOp("transform.get_producer_of_operand", {
  summary: "The op that makes an operand of each",
  operands: { target: opHandle },
  attributes: { operand_number: i64Attr },
  results: { producer: opHandle },
  format: "$target `[` $operand_number `]` attr-dict `:` functional-type(operands, results)",
  applyToEach(target, { op, operand_number }) {
    const maker = target.operands[operand_number]?.definingOp;
    if (maker) return [maker];
    throw silenceable(
      op,
      `could not find a producer for operand number: ${operand_number} of ${describeOp(target)}`,
      noteAt(target, "target op"),
    );
  },
});

export const GetConsumersOfResult = defineOp("transform.get_consumers_of_result", {
  summary: "The ops that use a result of one op",
  operands: { target: opHandle },
  attributes: { result_number: i64Attr },
  results: { consumers: opHandle },
  format: "$target `[` $result_number `]` attr-dict `:` functional-type(operands, results)",
  applyOnce({ op, target, result_number }, script) {
    const ops = script.ops(target);
    if (ops.length === 0) return [];
    if (ops.length > 1) throw definite(op, "handle must be mapped to exactly one payload op");
    const result = ops[0].results[result_number];
    if (!result) throw definite(op, "result number overflow");
    return [result.users];
  },
});

export const GetDefiningOp = defineOp("transform.get_defining_op", {
  summary: "The op that makes each value",
  operands: { target: valueHandle },
  results: { result: opHandle },
  format: TARGET_FORMAT,
  applyOnce: ({ op, target }, script) => [
    script.values(target).map((value) => {
      if (value.definingOp) return value.definingOp;
      throw silenceable(op, "cannot get defining op of block argument", noteAt(value, "target value"));
    }),
  ],
});

/** `0, -1`, `except(0)` or `all`. */
const positionList: Directive = {
  parse(p): ReturnType<Directive["parse"]> {
    const array = (items: number[]): DenseArrayAttr => DenseArrayAttr.ofIntegers(i64, items);
    if (p.optionalKeyword(["all"])) return [array([]), undefined, UnitAttr.instance];
    if (p.optionalKeyword(["except"])) return [array(p.list("(", () => p.integer())), UnitAttr.instance, undefined];
    return [array(p.separated(() => p.integer())), undefined, undefined];
  },
  print(p: OpPrinter, { numbers }: DenseArrayAttr, isInverted?: Attribute, isAll?: Attribute): void {
    p.write(isAll ? "all" : isInverted ? `except(${numbers.join(", ")})` : numbers.join(", "));
  },
};

/** Positions among `count`, of which the negative ones count from the end. */
function resolvePositions(step: Operation, target: Operation, written: readonly number[], count: number): number[] {
  const positions = written.map((position) => (position < 0 ? position + count : position));
  const refuse = (message: string): Error =>
    silenceable(step, message, noteAt(target, "while considering positions of this payload operation"));
  for (const [i, position] of positions.entries()) {
    const which = `${position} (updated from ${written[i]})`;
    if (position >= count) throw refuse(`position overflow ${which} for maximum ${count}`);
    if (position < 0) throw refuse(`position underflow ${which}`);
    if (positions.indexOf(position) < i) throw refuse(`repeated position ${which}`);
  }
  return positions;
}

function defineGetter(role: string, valuesOf: (op: Operation) => readonly Value[]): AnyOpDef {
  return defineOp(`transform.get_${role}`, {
    summary: `Some ${role}s of each op`,
    operands: { target: opHandle },
    attributes: { raw_position_list: denseArrayKind(i64), is_inverted: unitAttr, is_all: unitAttr },
    results: { result: valueHandle },
    format:
      "$target `[` custom<Positions>($raw_position_list, $is_inverted, $is_all) `]` attr-dict `:` functional-type(operands, results)",
    directives: { Positions: positionList },
    verify({ raw_position_list: list, is_inverted, is_all }) {
      if (is_all && is_inverted) return "cannot request both 'all' and 'inverted' values in the list";
      if (is_all && list.length > 0) return "cannot both request 'all' and specific values in the list";
      if (!is_all && list.length === 0) return "must request specific values in the list if 'all' is not specified";
      return new Set(list).size < list.length && "expected the listed values to be unique";
    },
    applyToEach(target, { op, raw_position_list, is_inverted, is_all }) {
      const values = valuesOf(target);
      const listed = resolvePositions(op, target, raw_position_list, values.length);
      const positions = is_all || is_inverted ? range(values.length).filter((i) => !listed.includes(i)) : listed;
      return [positions.map((i) => values[i])];
    },
  });
}

export const GetOperand = defineGetter("operand", (op) => op.operands);
export const GetResult = defineGetter("result", (op) => op.results);
