import {
  type AttributeKind,
  arrayOf,
  denseArrayKind,
  type IndexType,
  i64,
  index,
  indexType,
  type OpParser,
  type OpPrinter,
  type Value,
} from "../kit.ts";

/**
 * What is known of some of the host's numbers: `low <= factor <= high` for one factor. Several are each at least `low`,
 * and their product, with 1 in place of each 0, is at most `high`.
 */
export interface Fact<Factor = Value<IndexType>> {
  readonly low: number;
  readonly factors: readonly Factor[];
  readonly high: number;
}

/** How an op holds its facts: all their factors in one list, and `[low, number of factors, high]` for each. */
export interface FactFields<Factor = Value<IndexType>> {
  readonly factors: readonly Factor[];
  readonly bounds: readonly (readonly number[])[];
}

export const boundsAttr: AttributeKind<FactFields["bounds"], "required"> = arrayOf(
  denseArrayKind(i64),
  "list of i64 arrays",
);

export function factFields(facts: readonly Fact[]): FactFields {
  return {
    factors: facts.flatMap(({ factors }) => factors),
    bounds: facts.map(({ low, factors, high }) => [low, factors.length, high]),
  };
}

export function factsOf<Factor>({ factors, bounds }: FactFields<Factor>): Fact<Factor>[] {
  let end = 0;
  return bounds.map(([low, count, high]) => {
    end += count;
    return { low, factors: factors.slice(end - count, end), high };
  });
}

export function areFactsWhole({ factors, bounds }: FactFields): boolean {
  const counts = bounds.map((entry) => (entry.length === 3 && entry[1] > 0 ? entry[1] : Number.NaN));
  return counts.reduce((a, b) => a + b, 0) === factors.length;
}

export function holds({ low, factors, high }: Fact<bigint>): boolean {
  const product = factors.length === 1 ? factors[0] : factors.reduce((a, b) => a * (b || 1n), 1n);
  return factors.every((factor) => factor >= low) && product <= high;
}

/** `given(0 <= %n <= 99, 0 <= %n * %m <= 999)`, or nothing */
export function parseFacts(p: OpParser): FactFields {
  const fact = (): Fact => {
    const low = p.integer();
    p.expect("<=");
    const factors: Value<IndexType>[] = [];
    do factors.push(p.resolve(p.operand(), indexType).as(index));
    while (p.eat("*"));
    p.expect("<=");
    return { low, factors, high: p.integer() };
  };
  return factFields(p.eat("given") ? p.list("(", fact) : []);
}

export function printFacts(p: OpPrinter, fields: FactFields): void {
  if (fields.bounds.length === 0) return;
  p.write(" given(");
  p.separated(factsOf(fields), ({ low, factors, high }) => {
    p.write(`${low} <= `);
    for (const [i, factor] of factors.entries()) p.print`${i > 0 ? " * " : ""}${factor}`;
    p.write(` <= ${high}`);
  });
  p.write(")");
}
