import {
  anyType,
  bool,
  DenseArrayAttr,
  type Directive,
  defineOp,
  i1,
  i64,
  i64ArrayAttr,
  index,
  type Operation,
  type OpParser,
  type OpPrinter,
  opError,
  Region,
  typesOf,
  unitAttr,
  type Verdict,
  variadic,
} from "../kit.ts";
import { alternativesFlow, verifyRegionFlow } from "../shared/region-flow.ts";
import { isWellDefined } from "./well-defined.ts";

export const Yield = defineOp("scf.yield", {
  summary: "Ends a region, and hands values to the op around it",
  operands: { results: variadic(anyType) },
  traits: ["pure", "returnLike", "terminator"],
  parents: ["scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while"],
  format: "attr-dict ($results^ `:` type($results))?",
});

export const ExecuteRegion = defineOp("scf.execute_region", {
  summary: "Runs a region of any number of blocks once",
  attributes: { no_inline: unitAttr },
  results: { results: variadic(anyType) },
  regions: { region: "any" },
  traits: ["recursiveEffects"],
  parse: (p) => ({
    results: p.optionalArrowTypes(),
    no_inline: p.eat("no_inline"),
    region: p.region(),
    discardable: p.attrDict(),
  }),
  print(p, { op, results, no_inline, region }) {
    p.optionalArrowTypes(typesOf(results));
    p.write(no_inline ? " no_inline " : " ");
    p.region(region, { entryArguments: false });
    p.attrDict(op, ["no_inline"]);
  },
  verify({ region }) {
    if (region.isEmpty) return "region needs to have at least one block";
    return region.body.arguments.length > 0 && "region cannot have any arguments";
  },
  // It may have any number of blocks, which is too many to check after each rewrite.
  verifyScope: verifyRegionFlow,
  regionFlow: ({ op }) => alternativesFlow(op),
  evaluate: (_, { region }, machine) => machine.run(region, []),
});

export const If = defineOp("scf.if", {
  summary: "Runs one of two regions",
  operands: { condition: bool },
  results: { results: variadic(anyType) },
  regions: { thenRegion: "oneBlock", elseRegion: "optionalBlock" },
  traits: ["recursiveEffects", "singleBlock", "noRegionArguments"],
  implicitTerminator: "scf.yield",
  parse: (p) => ({
    condition: p.resolve(p.operand(), i1),
    results: p.optionalArrowTypes(),
    thenRegion: p.ensureTerminator(p.region()),
    elseRegion: p.eat("else") ? p.ensureTerminator(p.region()) : new Region(),
    discardable: p.attrDict(),
  }),
  print(p, { op, condition, results, thenRegion, elseRegion }) {
    const style = { entryArguments: false, terminators: results.length > 0 };
    p.print` ${condition}`;
    if (results.length > 0) p.print` -> (${typesOf(results)})`;
    p.write(" ");
    p.region(thenRegion, style);
    if (!elseRegion.isEmpty) {
      p.write(" else ");
      p.region(elseRegion, style);
    }
    p.attrDict(op);
  },
  verify: ({ results, elseRegion }) =>
    results.length > 0 && elseRegion.isEmpty && "must have an else block if defining values",
  verifyRegions: verifyRegionFlow,
  // Branching on poison is undefined behaviour.
  speculatable: ({ condition }) => isWellDefined(condition),
  regionFlow: ({ op, condition, thenRegion, elseRegion }) =>
    alternativesFlow(op, (known) => {
      const holds = known(condition);
      return holds === undefined ? undefined : holds ? thenRegion : elseRegion;
    }),
  evaluate({ condition }, { thenRegion, elseRegion }, machine) {
    const chosen = condition ? thenRegion : elseRegion;
    return chosen.isEmpty ? [] : machine.run(chosen, []);
  },
});

const switchCases: Directive = {
  parse(p: OpParser): [DenseArrayAttr, Region[]] {
    const values: bigint[] = [];
    const regions: Region[] = [];
    while (p.eat("case")) {
      const start = p.offset;
      const value = p.optionalBigInteger() ?? p.failOp("expected integer value");
      if (value !== BigInt.asIntN(64, value)) p.failOp("integer value too large", start);
      values.push(value);
      regions.push(p.ensureTerminator(p.region()));
    }
    return [DenseArrayAttr.ofIntegers(i64, values), regions];
  },
  print(p: OpPrinter, cases: DenseArrayAttr, regions: readonly Region[]): void {
    for (const [i, region] of regions.entries()) {
      p.newline();
      p.print`case ${cases.items[i].value} `;
      p.region(region, { entryArguments: false });
    }
  },
};

/** The case values of an `scf.index_switch`, which a JavaScript number may not hold. */
export function switchValues(op: Operation): bigint[] {
  const cases = op.attribute("cases");
  return cases instanceof DenseArrayAttr ? cases.items.map(({ value }) => BigInt(value)) : [];
}

/** The region that an `scf.index_switch` runs for `value`. */
export function switchRegionFor(op: Operation, value: bigint): Region {
  return op.regions[switchValues(op).indexOf(value) + 1];
}

function verifySwitchRegion(op: Operation, region: Region, position: number): Verdict {
  const name = position === 0 ? "default region" : `case region #${position - 1}`;
  const { terminator, arguments: args } = region.body;
  const { location, operands } = terminator;
  if (!Yield.match(terminator)) return `expected region to end with scf.yield, but got ${terminator.name}`;
  if (operands.length !== op.resultCount) {
    const message = `expected each region to return ${op.resultCount} values, but ${name} returns ${operands.length}`;
    return opError(op, message, { message: "see yield operation here", location });
  }
  const wrong = op.results.find(({ type }, i) => type !== operands[i].type);
  if (!wrong) return args.length > 0 && `expected ${name} to have no arguments`;
  const note = { message: `${name} returns '${operands[wrong.index].type}' here`, location };
  return opError(op, `expected result #${wrong.index} of each region to be '${wrong.type}'`, note);
}

export const IndexSwitch = defineOp("scf.index_switch", {
  summary: "Runs the region whose case equals an index, or else the default",
  operands: { arg: index },
  attributes: { cases: i64ArrayAttr },
  results: { results: variadic(anyType) },
  regions: { defaultRegion: "oneBlock", caseRegions: "oneBlock[]" },
  traits: ["recursiveEffects"],
  implicitTerminator: "scf.yield",
  format:
    "$arg attr-dict (`->` type($results)^)? custom<SwitchCases>($cases, $caseRegions) `\\n` `` `default` $defaultRegion",
  directives: { SwitchCases: switchCases },
  verify({ op, cases, caseRegions }) {
    if (cases.length !== caseRegions.length)
      return `has ${caseRegions.length} case regions but ${cases.length} case values`;
    const seen = new Set<bigint>();
    for (const value of switchValues(op)) {
      if (seen.has(value)) return `has duplicate case value: ${value}`;
      seen.add(value);
    }
    return op.regions.map((region, i) => verifySwitchRegion(op, region, i)).find(Boolean);
  },
  verifyRegions: verifyRegionFlow,
  regionFlow: ({ op, arg }) =>
    alternativesFlow(op, (known) => {
      const value = known(arg);
      return value === undefined ? undefined : switchRegionFor(op, value);
    }),
  evaluate: ({ arg }, { op }, machine) => machine.run(switchRegionFor(op, arg), []),
});
