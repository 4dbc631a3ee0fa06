import {
  type Attribute,
  anyFloat,
  anyTensor,
  attributeKind,
  type Directive,
  dataOfAttribute,
  defaulted,
  defineOp,
  type Effect,
  ElementsAttr,
  FloatAttr,
  f32,
  type OpParser,
  type OpPrinter,
  poison,
  type RequiredKind,
  rawKind,
  type ShapedData,
  signlessInteger,
  tensorOf,
  UndefinedBehavior,
  writes,
} from "../kit.ts";
import { firstDifference } from "./compare.ts";

export * from "./compare.ts";

const reports = { effects: (): Effect[] => [writes()] };

function failIf(problem: string | false | undefined): undefined {
  if (problem) throw new UndefinedBehavior(`failed: ${problem}`);
}

export const [ExpectTrue, ExpectFalse] = [true, false].map((expected) =>
  defineOp(`check.expect_${expected}`, {
    summary: `Fails a test unless an integer is ${expected ? "not " : ""}zero`,
    operands: { operand: signlessInteger },
    ...reports,
    format: "`(` $operand `)` attr-dict `:` type($operand)",
    evaluate: ({ operand }) => failIf((operand !== 0n) !== expected && `the value is ${operand}`),
  }),
);

export const ExpectAllTrue = defineOp("check.expect_all_true", {
  summary: "Fails a test if any element is zero",
  operands: { operand: tensorOf(signlessInteger) },
  ...reports,
  format: "`(` $operand `)` attr-dict `:` type($operand)",
  evaluate({ operand }) {
    const at = Array.from(operand.elements).findIndex((element) => element === 0n || element === poison);
    return failIf(at >= 0 && `element ${at} is not true`);
  },
});

const expectedValue = rawKind(ElementsAttr, "constant vector/tensor attribute");

const elementsOf = (value: ElementsAttr): ShapedData => dataOfAttribute(value) as ShapedData;

export const ExpectEq = defineOp("check.expect_eq", {
  summary: "Fails a test unless two tensors are identical",
  operands: { lhs: anyTensor, rhs: anyTensor },
  ...reports,
  sameTypes: [["lhs", "rhs"]],
  format: "`(` $lhs `,` $rhs `)` attr-dict `:` type($lhs)",
  evaluate: ({ lhs, rhs }) => failIf(firstDifference(lhs, rhs)),
});

export const ExpectEqConst = defineOp("check.expect_eq_const", {
  summary: "Fails a test unless a tensor is identical to a constant",
  operands: { lhs: anyTensor },
  attributes: { value: expectedValue },
  ...reports,
  sameTypes: [["lhs", "value"]],
  format: "`(` $lhs `,` $value `)` attr-dict `:` type($lhs)",
  evaluate: ({ lhs }, { value }) => failIf(firstDifference(lhs, elementsOf(value))),
});

const f32Attr: RequiredKind<number> = {
  ...attributeKind(FloatAttr, "32-bit float attribute", {
    test: ({ type }) => type === f32,
    read: ({ value }) => value,
    write: (value) => FloatAttr.get(f32, value),
  }),
  valueType: f32,
};

const tolerances = { atol: defaulted(f32Attr, 1e-4), rtol: defaulted(f32Attr, 0) };

/** `, atol 0.1, rtol 0.2`, where either may be left out. */
const Tolerances: Directive = {
  parse(p: OpParser): (Attribute | undefined)[] {
    const given = new Map<string, Attribute>();
    while (p.eat(","))
      given.set(p.optionalKeyword(["atol", "rtol"]) ?? p.failOp("expected 'atol' or 'rtol'"), p.attribute(f32));
    return [given.get("atol"), given.get("rtol")];
  },
  print(p: OpPrinter, atol: FloatAttr, rtol: FloatAttr): void {
    const hasRelative = rtol !== tolerances.rtol.defaultValue;
    if (hasRelative || atol !== tolerances.atol.defaultValue) p.print`, atol ${atol.spellValue()}`;
    if (hasRelative) p.print`, rtol ${rtol.spellValue()}`;
  },
};

export const ExpectAlmostEq = defineOp("check.expect_almost_eq", {
  summary: "Fails a test unless two tensors are close",
  operands: { lhs: tensorOf(anyFloat), rhs: tensorOf(anyFloat) },
  attributes: tolerances,
  ...reports,
  sameTypes: [["lhs", "rhs"]],
  format: "`(` $lhs `,` $rhs `` custom<Tolerances>($atol, $rtol) `)` attr-dict `:` type($lhs)",
  directives: { Tolerances },
  evaluate: ({ lhs, rhs }, view) => failIf(firstDifference(lhs, rhs, view)),
});

export const ExpectAlmostEqConst = defineOp("check.expect_almost_eq_const", {
  summary: "Fails a test unless a tensor is close to a constant",
  operands: { lhs: tensorOf(anyFloat) },
  attributes: { value: expectedValue, ...tolerances },
  ...reports,
  sameTypes: [["lhs", "value"]],
  format: "`(` $lhs `,` $value `` custom<Tolerances>($atol, $rtol) `)` attr-dict `:` type($lhs)",
  directives: { Tolerances },
  evaluate: ({ lhs }, view) => failIf(firstDifference(lhs, elementsOf(view.value), view)),
});
