import { findProblem } from "../../../ir/verifier.ts";
import { print } from "../../../syntax/print.ts";
import { placeOfArgument } from "../handles.ts";
import {
  anyHandle,
  defineOp,
  definite,
  type Location,
  type Note,
  noteAt,
  opHandle,
  optional,
  optionalAttr,
  param,
  type Script,
  silenceable,
  stringAttr,
  UnitAttr,
  unitAttr,
} from "../kit.ts";

function remark(script: Script, location: Location, message: string, ...notes: Note[]): void {
  script.rewriter.report({ severity: "remark", location, message, notes });
}

export const Print = defineOp("transform.print", {
  summary: "Prints some ops, or the whole program",
  operands: { target: optional(opHandle) },
  attributes: {
    name: optionalAttr(stringAttr),
    assume_verified: unitAttr,
    use_local_scope: unitAttr,
    skip_regions: unitAttr,
  },
  format: "$target attr-dict (`:` type($target)^)?",
  applyOnce({ target, name, use_local_scope, skip_regions }, script) {
    const options = { localScope: use_local_scope, skipRegions: skip_regions };
    const title = `[[[ IR printer: ${name === undefined ? "" : `${name} `}${target ? "" : "top-level "}]]]`;
    const texts = (target ? script.ops(target) : [script.root]).map((op) => print(op, options));
    script.rewriter.show(`${[title, ...texts].join("\n")}\n`);
  },
});

export const EmitRemarkAt = defineOp("transform.debug.emit_remark_at", {
  summary: "Gives a remark at each op or value",
  operands: { at: anyHandle },
  attributes: { message: stringAttr },
  format: "$at `,` $message attr-dict `:` type($at)",
  applyOnce({ at, message }, script) {
    for (const { location } of script.ops(at)) remark(script, location, message);
    for (const value of script.values(at)) {
      const role = value.definingOp
        ? `an op result #${value.index}`
        : `a block argument ${placeOfArgument(value, "in")}`;
      remark(script, value.location, message, { message: `value handle points to ${role}` });
    }
  },
});

export const EmitParamAsRemark = defineOp("transform.debug.emit_param_as_remark", {
  summary: "Gives parameters as a remark",
  operands: { param, anchor: optional(opHandle) },
  attributes: { message: optionalAttr(stringAttr) },
  format: "$param (`,` $message^)? (`at` $anchor^)? attr-dict `:` type($param) (`,` type($anchor)^)?",
  applyOnce({ op, param, anchor, message }, script) {
    const text = (message === undefined ? "" : `${message} `) + script.params(param).join(", ");
    for (const { location } of anchor ? script.ops(anchor) : [op]) remark(script, location, text);
  },
});

export const Annotate = defineOp("transform.annotate", {
  summary: "Sets an attribute of each op",
  operands: { target: opHandle, param: optional(param) },
  attributes: { name: stringAttr },
  format: "$target $name attr-dict (`=` $param^)? `:` type($target) (`,` type($param)^)?",
  applyOnce({ op, target, name, param }, script) {
    const targets = script.ops(target);
    const values = param ? script.params(param) : [UnitAttr.instance];
    if (values.length !== 1 && values.length !== targets.length)
      throw silenceable(
        op,
        `parameter and target have different payload lengths (${values.length} vs ${targets.length})`,
      );
    for (const [i, each] of targets.entries())
      script.rewriter.apply("annotate", each, () => each.setAttribute(name, values[i] ?? values[0]));
  },
});

export const Verify = defineOp("transform.verify", {
  summary: "Fails unless each op is valid",
  operands: { target: opHandle },
  format: "$target attr-dict `:` type($target)",
  applyToEach(target, { op }, script) {
    const problem = findProblem(target);
    if (!problem) return;
    script.rewriter.report(problem);
    throw definite(op, "failed to verify payload op", noteAt(target, "payload op"));
  },
});
