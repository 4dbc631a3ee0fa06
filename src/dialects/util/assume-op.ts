import {
  type Attribute,
  type AttributeParser,
  arrayOf,
  attributeKind,
  DialectAttr,
  defineOp,
  type OpPrinter,
  type RequiredKind,
  range,
  sameItems,
  signlessIntegerOrIndex,
  typesOf,
  UndefinedBehavior,
  variadic,
} from "../kit.ts";

const BOUNDS = ["umin", "umax", "udiv"] as const;
/** The least and greatest value of an integer without its sign, and a number that divides it. */
type Assumption = Partial<Record<(typeof BOUNDS)[number], bigint>>;

const MNEMONIC = "int.assumption";

const spell = (assumption: Assumption): string =>
  `<${BOUNDS.flatMap((name) => (name in assumption ? `${name} = ${assumption[name]}` : [])).join(", ")}>`;

function parseAssumption(p: AttributeParser): Assumption {
  const entries = p.list("<", () => {
    const name = p.optionalKeyword(BOUNDS) ?? p.failExpected("'umin', 'umax' or 'udiv'");
    p.expect("=");
    return [name, BigInt.asUintN(64, p.optionalBigInteger() ?? p.failExpected("an integer"))];
  });
  return Object.fromEntries(entries);
}

const attributeOf = (assumption: Assumption): Attribute => DialectAttr.get("util", MNEMONIC + spell(assumption));

const assumptionAttr: RequiredKind<Assumption> = attributeKind(DialectAttr, "integer assumption", {
  test: ({ dialect, body }) => dialect === "util" && body.startsWith(MNEMONIC),
  read: ({ body }) =>
    Object.fromEntries([...body.matchAll(/(\w+) = (\d+)/g)].map(([, name, value]) => [name, BigInt(value)])),
  write: attributeOf,
});

export const assumptionSyntax = { [MNEMONIC]: (p: AttributeParser): Attribute => attributeOf(parseAssumption(p)) };

function holds({ umin = 0n, umax, udiv = 1n }: Assumption, value: bigint): boolean {
  return value >= umin && value <= (umax ?? value) && (udiv === 0n || value % udiv === 0n);
}

/** Several operands take a line each. */
function printLines(p: OpPrinter, lines: readonly string[]): void {
  if (lines.length === 1) {
    p.write(`${lines[0]} `);
    return;
  }
  p.indented(() => {
    p.indented(() =>
      p.separated(lines, (line) => {
        p.newline();
        p.write(line);
      }),
    );
    p.newline();
  });
}

export const AssumeInt = defineOp("util.assume.int", {
  summary: "Its operands, which must together meet one column of a table of bounds and divisors",
  operands: { operands: variadic(signlessIntegerOrIndex) },
  attributes: {
    assumptions: arrayOf(arrayOf(assumptionAttr, "assumptions"), "an array of assumptions for each operand"),
  },
  results: { results: variadic(signlessIntegerOrIndex) },
  traits: ["noMemoryEffect"],
  parse(p) {
    const rows = p.separated(() => ({
      ref: p.operand(),
      row: p.at("[") ? p.list("[", () => parseAssumption(p)) : [parseAssumption(p)],
    }));
    const results = p.colonTypes();
    const operands = p.resolveAll(
      rows.map(({ ref }) => ref),
      results,
    );
    return { operands, results, assumptions: rows.map(({ row }) => row), discardable: p.attrDict() };
  },
  print(p, { op, operands, assumptions }) {
    const spellRow = (row: readonly Assumption[]): string =>
      row.length === 1 ? spell(row[0]) : `[${row.map(spell).join(", ")}]`;
    p.write(" ");
    printLines(
      p,
      assumptions.map((row, i) => p.nameOf(operands[i]) + spellRow(row)),
    );
    p.print`: ${typesOf(operands)}`;
    p.attrDict(op, ["assumptions"]);
  },
  verify: ({ operands, results, assumptions }) =>
    (!sameItems(typesOf(operands), typesOf(results)) && "must have the same operand and result types") ||
    ((operands.length === 0 || assumptions.length !== operands.length) &&
      "needs a row of assumptions for each operand"),
  evaluate({ operands }, { assumptions, results }) {
    const values = operands.map((value, i) => BigInt.asUintN(results[i].type.width, value));
    const columns = Math.max(1, ...assumptions.map(({ length }) => length));
    const isMet = (column: number): boolean =>
      values.every((value, i) => holds(assumptions[i][column] ?? assumptions[i][0] ?? {}, value));
    if (!range(columns).some(isMet))
      throw new UndefinedBehavior(`its assumptions do not hold of ${operands.join(", ")}`);
    return operands;
  },
});
