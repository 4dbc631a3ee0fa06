import {
  type Attribute,
  anyAttr,
  anyType,
  constantAttribute,
  defineOp,
  foldOp,
  IntegerAttr,
  type Operation,
  Value,
} from "../../dialects/kit.ts";
import { DataFlow, type Domain, type FactOf } from "./data-flow.ts";

/** A constant, and the dialect that can build it. */
export interface KnownConstant {
  readonly value: Attribute;
  readonly dialect: string;
}

type Fact = KnownConstant | "varies";

const constantIn = (fact: Fact | undefined): KnownConstant | undefined => (fact === "varies" ? undefined : fact);

/** Shows a fold a constant that the IR does not hold yet. */
const Assumed = defineOp("sccp.assumed", {
  summary: "A value that is taken to be constant",
  attributes: { value: anyAttr },
  results: { result: anyType },
  traits: ["constant", "pure"],
  constantValue: ({ value }) => value,
});

function foldOnFacts(op: Operation, factOf: FactOf<Fact>): ReturnType<typeof foldOp> {
  const { operands, uses, location } = op;
  for (const use of uses) {
    const value = constantIn(factOf(use.value))?.value;
    if (value) use.set(Assumed.instantiate({ value, result: use.value.type }, location).result);
  }
  try {
    return foldOp(op);
  } finally {
    for (const use of uses) use.set(operands[use.index]);
  }
}

const CONSTANTS: Domain<Fact> = {
  unknown: () => "varies",
  join: (known, other) => (constantIn(known)?.value === constantIn(other)?.value ? known : "varies"),
  transfer(op, factOf): (Fact | undefined)[] {
    const folded = op.has("constant") ? [op.result] : foldOnFacts(op, factOf);
    return (folded ?? []).map((outcome) => {
      const value = outcome instanceof Value ? constantAttribute(outcome) : outcome;
      const source = op.operands.map(factOf).find((fact) => constantIn(fact)?.value === value);
      return value && (source ?? { value, dialect: op.def.dialect });
    });
  },
  integerOf: (fact) => (fact !== "varies" && fact.value instanceof IntegerAttr ? fact.value.value : undefined),
};

/** For each value inside `root`, the constant that it is on every path that can run. */
export function findConstants(root: Operation): (value: Value) => KnownConstant | undefined {
  const flow = new DataFlow(root, CONSTANTS);
  return (value) => constantIn(flow.factOf(value));
}
