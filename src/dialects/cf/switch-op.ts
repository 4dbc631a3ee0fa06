import {
  anyInteger,
  anyType,
  DenseElementsAttr,
  defineOp,
  type Fields,
  IntegerType,
  i32ArrayAttr,
  Jump,
  type OpParser,
  type OpPrinter,
  optionalAttr,
  product,
  rawKind,
  type Target,
  typesOf,
  type Value,
  VectorType,
  type View,
  variadic,
  wrapInteger,
} from "../kit.ts";

export interface SwitchCase extends Target {
  readonly value: bigint;
}

export const switchSlots = {
  operands: { flag: anyInteger, defaultOperands: variadic(anyType), caseOperands: variadic(anyType) },
  attributes: {
    case_values: optionalAttr(
      rawKind(DenseElementsAttr, "integer elements attribute", ({ type }) => type.element instanceof IntegerType),
    ),
    case_operand_segments: i32ArrayAttr,
  },
  results: {},
  regions: {},
  successors: { defaultDestination: "block", caseDestinations: "block[]" },
} as const;

type SwitchView = View<typeof switchSlots>;

/** Where the operands for each successor lie, the default first. */
function operandRanges({ defaultOperands, case_operand_segments }: SwitchView): { start: number; count: number }[] {
  let end = 1;
  return [defaultOperands.length, ...case_operand_segments].map((count) => {
    end += count;
    return { start: end - count, count };
  });
}

function caseValue({ case_values }: SwitchView, i: number): bigint {
  return BigInt(case_values?.stored[case_values.isSplat ? 0 : i] ?? 0);
}

export function switchCases(view: SwitchView): SwitchCase[] {
  const { operands, successors } = view.op;
  return operandRanges(view)
    .slice(1)
    .map(({ start, count }, i) => ({
      value: caseValue(view, i),
      block: successors[i + 1],
      args: operands.slice(start, start + count),
    }));
}

/** What building a `cf.switch` takes. */
export function switchFields(
  flag: Value<IntegerType>,
  fallback: Target,
  cases: readonly SwitchCase[],
): Fields<typeof switchSlots> {
  const values = cases.map(({ value }) => wrapInteger(flag.type, value));
  return {
    flag,
    defaultDestination: fallback.block,
    defaultOperands: fallback.args,
    caseDestinations: cases.map(({ block }) => block),
    caseOperands: cases.flatMap(({ args }) => args),
    case_operand_segments: cases.map(({ args }) => args.length),
    case_values:
      cases.length > 0 ? DenseElementsAttr.get(VectorType.get([cases.length], flag.type), values) : undefined,
  };
}

export function parseTarget(p: OpParser): Target {
  const block = p.successor();
  if (!p.eat("(")) return { block, args: [] };
  const args = p.resolveAll(p.operands(), p.colonTypes());
  p.expect(")");
  return { block, args };
}

export function parseCase(p: OpParser): SwitchCase {
  const value = p.optionalBigInteger() ?? p.failOp("expected integer value");
  p.expect(":");
  return { value, ...parseTarget(p) };
}

export function printTarget(p: OpPrinter, { block, args }: Target): void {
  p.print` ${block}`;
  if (args.length > 0) p.print`(${args} : ${typesOf(args)})`;
}

export function printCase(p: OpPrinter, label: string | bigint, target: Target): void {
  p.newline();
  p.print`  ${label}:`;
  printTarget(p, target);
}

export const Switch = defineOp("cf.switch", {
  summary: "Jumps to the block whose case equals an integer, or else to the default",
  ...switchSlots,
  traits: ["pure", "terminator"],
  parse(p) {
    const ref = p.operand();
    p.expect(":");
    const flag = p.resolve(ref, p.typeOfKind(anyInteger)).as(anyInteger);
    for (const token of [",", "[", "default", ":"]) p.expect(token);
    const fallback = parseTarget(p);
    const cases: SwitchCase[] = [];
    while (p.eat(",")) cases.push(parseCase(p));
    p.expect("]");
    return { ...switchFields(flag, fallback, cases), discardable: p.attrDict() };
  },
  print(p, view) {
    const { op, flag, defaultDestination, defaultOperands } = view;
    p.print` ${flag} : ${flag.type}, [`;
    printCase(p, "default", { block: defaultDestination, args: defaultOperands });
    for (const each of switchCases(view)) {
      p.write(",");
      printCase(p, BigInt.asUintN(flag.type.width, each.value), each);
    }
    if (view.case_values) p.newline();
    p.write("]");
    p.attrDict(op, Object.keys(switchSlots.attributes));
  },
  verify({ flag, case_values, caseDestinations, caseOperands, case_operand_segments: sizes }) {
    if (sizes.some((size) => size < 0)) return "'case_operand_segments' attribute cannot have negative elements";
    const total = sizes.reduce((sum, size) => sum + size, 0);
    if (total !== caseOperands.length)
      return `caseOperands count (${caseOperands.length}) does not match with the total size (${total}) specified in attribute 'case_operand_segments'`;
    if (case_values && case_values.type.element !== flag.type)
      return `'flag' type ('${flag.type}') should match case value type ('${case_values.type.element}')`;
    const count = case_values ? product(case_values.type.shape) : 0;
    if (count !== caseDestinations.length)
      return `number of case values (${count}) should match number of case destinations (${caseDestinations.length})`;
    return sizes.length !== count && "expects one operand segment for each case";
  },
  successorOperands: operandRanges,
  retarget:
    (view) =>
    ([fallback, ...targets]): void => {
      const cases = switchCases(view).map((each, i) => ({ ...each, ...targets[i] }));
      view.op.def.update(view.op, switchFields(view.flag, fallback, cases));
    },
  beforeDroppingOperands(view, isDropped) {
    const { op } = view;
    const sizes = operandRanges(view).map(
      ({ start, count }) => op.uses.slice(start, start + count).filter((use) => !isDropped(use)).length,
    );
    op.setAttribute("case_operand_segments", i32ArrayAttr.write(sizes.slice(1)));
  },
  evaluate({ flag, defaultOperands, caseOperands }, view) {
    const successor = view.caseDestinations.findIndex((_, i) => caseValue(view, i) === flag) + 1;
    const { start, count } = operandRanges(view)[successor];
    return new Jump(successor, [flag, ...defaultOperands, ...caseOperands].slice(start, start + count));
  },
});
