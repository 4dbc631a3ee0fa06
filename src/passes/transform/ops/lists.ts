import { describeOp } from "../../../syntax/format-diagnostic.ts";
import {
  anyAttr,
  boolAttr,
  defaulted,
  defineOp,
  elementOf,
  handleOrParam,
  IntegerAttr,
  i64,
  i64Attr,
  opHandle,
  optionalAttr,
  param,
  silenceable,
  stringAttr,
  TypeAttr,
  typesOf,
  unitAttr,
  valueHandle,
  variadic,
} from "../kit.ts";
import { areOfOneKind, mismatchOf } from "../types.ts";

export const Cast = defineOp("transform.cast", {
  summary: "The same ops, in a handle of another type",
  operands: { input: opHandle },
  results: { output: opHandle },
  format: "$input attr-dict `:` type($input) `to` type($output)",
  applyOnce: ({ input }, script) => [script.ops(input)],
});

export const Select = defineOp("transform.select", {
  summary: "Those of its ops that have a name",
  operands: { target: opHandle },
  attributes: { op_name: stringAttr },
  results: { result: opHandle },
  format: "$op_name `in` $target attr-dict `:` functional-type(operands, results)",
  applyOnce: ({ target, op_name }, script) => [script.ops(target).filter(({ name }) => name === op_name)],
});

export const SplitHandle = defineOp("transform.split_handle", {
  summary: "A handle for each item of another",
  operands: { handle: handleOrParam },
  attributes: {
    pass_through_empty_handle: defaulted(boolAttr, true),
    fail_on_payload_too_small: defaulted(boolAttr, true),
    overflow_result: optionalAttr(i64Attr),
  },
  results: { results: variadic(handleOrParam) },
  format: "$handle attr-dict `:` functional-type(operands, results)",
  verify({ handle, results, overflow_result: overflow }) {
    if (overflow !== undefined && !results[overflow]) return "overflow_result is not a valid result index";
    return (
      results.some(({ type }) => !areOfOneKind(type, handle.type)) &&
      "expects result types to implement the same transform interface as the operand type"
    );
  },
  applyOnce(step, script) {
    const { handle, results, overflow_result } = step;
    const items = script.payload(handle);
    const mayBeShort = !step.fail_on_payload_too_small || (items.length === 0 && step.pass_through_empty_handle);
    if (items.length < results.length ? !mayBeShort : items.length > results.length && overflow_result === undefined)
      throw silenceable(
        step.op,
        `${handle.definingOp ? describeOp(handle.definingOp) : "the handle"} expected to contain ${results.length} payloads but it contains ${items.length} payloads`,
      );
    return results.map(({ index }) => [
      ...items.slice(index, index + 1),
      ...(index === overflow_result ? items.slice(results.length) : []),
    ]);
  },
});

export const MergeHandles = defineOp("transform.merge_handles", {
  summary: "One handle for the items of several",
  operands: { handles: variadic(handleOrParam) },
  attributes: { deduplicate: unitAttr },
  results: { result: handleOrParam },
  traits: ["sameOperandsAndResultType"],
  format: "(`deduplicate` $deduplicate^)? $handles attr-dict `:` type($result)",
  fold: ({ handles, deduplicate }) => !deduplicate && handles.length === 1 && handles[0],
  applyOnce({ handles, deduplicate }, script) {
    const items = handles.flatMap((handle) => script.payload(handle));
    return [deduplicate ? [...new Set(items)] : items];
  },
});

export const Replicate = defineOp("transform.replicate", {
  summary: "The items of each handle, once for each op of another",
  operands: { pattern: opHandle, handles: variadic(handleOrParam) },
  results: { replicated: variadic(handleOrParam) },
  format: "`num` `(` $pattern `)` $handles attr-dict `:` type($pattern) `,` type($handles)",
  inferResults: ({ handles }) => typesOf(handles),
  applyOnce: ({ pattern, handles }, script) =>
    handles.map((handle) => script.ops(pattern).flatMap(() => script.payload(handle))),
});

export const NumAssociations = defineOp("transform.num_associations", {
  summary: "How many items a handle has",
  operands: { handle: handleOrParam },
  results: { num: param },
  format: "$handle attr-dict `:` functional-type(operands, results)",
  verify: ({ num }) => mismatchOf(num.type, IntegerAttr.get(i64, 0))?.message,
  applyOnce: ({ handle }, script) => [IntegerAttr.get(i64, script.payload(handle).length)],
});

export const ParamConstant = defineOp("transform.param.constant", {
  summary: "An attribute as a parameter",
  attributes: { value: anyAttr },
  results: { param },
  format: "$value attr-dict `->` type($param)",
  applyOnce: ({ value }) => [value],
});

export const GetType = defineOp("transform.get_type", {
  summary: "The type, or the element type, of each value",
  operands: { value: valueHandle },
  attributes: { elemental: unitAttr },
  results: { type_param: param },
  format: "(`elemental` $elemental^)? $value attr-dict `:` functional-type(operands, results)",
  applyOnce: ({ value, elemental }, script) => [
    script.values(value).map(({ type }) => TypeAttr.get(elemental ? elementOf(type) : type)),
  ],
});
