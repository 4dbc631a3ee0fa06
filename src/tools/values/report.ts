import { ShapedData } from "../../ir/data.ts";
import { RankedType, ShapedType } from "../../ir/types.ts";
import type { Agreement, Comparison, Counterexample } from "./compare.ts";
import type { Observed } from "./observe.ts";
import type { Difference } from "./refinement.ts";
import { counted, spellSnapshot } from "./spell.ts";

/** What to call the two versions. */
export type Labels = readonly [before: string, after: string];

const HEADLINES = {
  value: "differs",
  shape: "differs",
  effect: "differs",
  poison: "becomes poison",
  "undefined-behavior": "becomes undefined",
};
const SKIPS = {
  "undefined-behavior": "on which the original is undefined",
  "no-semantics": "that the interpreter could not run",
  "out-of-steps": "on which the original ran too long",
};

function spellArgument({ name, type, value }: Observed): string {
  const isDynamic = type instanceof ShapedType && !(type instanceof RankedType && type.isStatic);
  const shape = isDynamic && value instanceof ShapedData ? ` of shape [${value.shape.join(", ")}]` : "";
  return `${name} = ${spellSnapshot(value, type)} : ${type}${shape}`;
}

/** A headline about `place`, and under it the input and the two outcomes. */
export function describeDifference(
  place: string,
  difference: Difference,
  [before, after]: Labels,
  args: readonly Observed[] = [],
): string {
  const rows = [
    ...args.map((arg, i) => [i === 0 ? "input:" : "", spellArgument(arg)]),
    [`${before}:`, difference.before],
    [`${after}:`, difference.after],
  ];
  const width = Math.max(...rows.map(([label]) => label.length));
  const headline = [`${place}:`, difference.subject, HEADLINES[difference.kind], difference.place ?? []]
    .flat()
    .join(" ");
  return [headline, ...rows.map(([label, text]) => `  ${label.padEnd(width)} ${text}`)].join("\n");
}

export function describeCounterexample(
  { function: name, args, difference }: Counterexample,
  labels: Labels = ["before", "after"],
): string {
  return describeDifference(`@${name}`, difference, labels, args);
}

function describeAgreement({ function: name, inputs, isExhaustive, skipped, tolerance }: Agreement): string {
  const skips = Object.entries(SKIPS).flatMap(([reason, phrase]) => {
    const stops = skipped.filter((stop) => stop.reason === reason);
    const example = reason === "no-semantics" ? ` (${stops[0]?.message})` : "";
    return stops.length > 0 ? `; skipped ${stops.length.toLocaleString("en-US")} ${phrase}${example}` : [];
  });
  const extent = counted(inputs, "input") + (isExhaustive ? ` (all that there ${inputs === 1 ? "is" : "are"})` : "");
  return `@${name}: agree on ${extent}${tolerance > 0 ? `, with floats within ${tolerance}` : ""}${skips.join("")}`;
}

export function describeComparison(comparison: Comparison, labels?: Labels): string {
  if (comparison.outcome === "agree") return describeAgreement(comparison);
  if (comparison.outcome === "counterexample") return describeCounterexample(comparison, labels);
  return `@${comparison.function}: not tested, because ${comparison.reason}`;
}

/** One sentence on all the functions. */
export function summarize(comparisons: readonly Comparison[]): string {
  const share = (outcome: Comparison["outcome"]): string | undefined => {
    const { length } = comparisons.filter((each) => each.outcome === outcome);
    if (length === 0) return undefined;
    return comparisons.length === 1 ? "" : ` for ${length} of ${comparisons.length} functions`;
  };
  const [wrong, untested] = [share("counterexample"), share("untested")];
  if (wrong !== undefined) return `Not equivalent: found a counterexample${wrong}.`;
  if (untested !== undefined)
    return `No verdict${untested}.${share("agree") ? " For the others, agreement is evidence, not proof." : ""}`;
  return "No counterexample found. Agreement on tested inputs is evidence, not proof.";
}
