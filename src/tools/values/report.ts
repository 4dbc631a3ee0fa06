import { ShapedData } from "../../ir/data.ts";
import { RankedType, ShapedType } from "../../ir/types.ts";
import type { Agreement, Comparison, Counterexample } from "./compare.ts";
import type { Goal } from "./coverage.ts";
import type { Observed } from "./observe.ts";
import type { Difference } from "./refinement.ts";
import type { SizeRange } from "./size-ranges.ts";
import { counted, spellSnapshot } from "./spell.ts";

/** What to call the two versions. */
export type Labels = readonly [before: string, after: string];

const DEFAULT_LABELS: Labels = ["before", "after"];
const SHOWN_GOALS = 4;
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

function spellArgument({ name, type, value, overlap }: Observed): string {
  const isDynamic = type instanceof ShapedType && !(type instanceof RankedType && type.isStatic);
  const shape = isDynamic && value instanceof ShapedData ? ` of shape [${value.shape.join(", ")}]` : "";
  const distance =
    overlap && `${counted(Math.abs(overlap.distance), "element")} ${overlap.distance < 0 ? "before" : "after"}`;
  const place = overlap
    ? `, which begins ${overlap.distance === 0 ? "at" : distance} the start of %arg${overlap.other}`
    : "";
  return `${name} = ${spellSnapshot(value, type)} : ${type}${shape}${place}`;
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
  { function: name, args, difference, witness: { vscale = 1 }, isCompiled }: Counterexample,
  labels: Labels = DEFAULT_LABELS,
): string {
  const circumstances = [difference.place, vscale > 1 && `when vscale is ${vscale}`, isCompiled && "in compiled code"];
  const place = circumstances.filter(Boolean).join(", ") || undefined;
  return describeDifference(`@${name}`, { ...difference, place }, labels, args);
}

function describeSizes(sizes: readonly SizeRange[]): string {
  const ofArgument = (at: number): string => {
    const ranges = sizes.filter(({ argument }) => argument === at);
    return `%arg${at} ${ranges.map(({ least, greatest }) => (least === greatest ? least : `${least}..${greatest}`)).join(" x ")}`;
  };
  return [...new Set(sizes.map(({ argument }) => argument))].map(ofArgument).join(", ");
}

function describeUnreached(goals: readonly Goal[], label: string): string[] {
  const shown = goals.slice(0, SHOWN_GOALS).map(({ description, location }) => {
    const position = location.position;
    return `${description}${position ? ` at ${position.file}:${position.line}:${position.column}` : ` in ${label}`}`;
  });
  return goals.length > SHOWN_GOALS ? [...shown, `${goals.length - SHOWN_GOALS} more in ${label}`] : shown;
}

/** What the agreement does and does not cover, a line for each. */
function detailsOf({ extent, whyNotProved }: Agreement, labels: Labels): string[] {
  const others = extent && [
    extent.withPoison > 0 && `${counted(extent.withPoison, "input")} with poison`,
    extent.withOverlap > 0 && `${counted(extent.withOverlap, "input")} with buffers that overlap`,
  ];
  const rows = [
    ["not proved:", whyNotProved],
    ["dynamic sizes:", extent && describeSizes(extent.sizes)],
    ["vscale:", extent?.vscales.join(", ")],
    ["also tried:", others?.filter(Boolean).join(", ")],
    ...(extent?.unreached ?? [])
      .flatMap((goals, i) => describeUnreached(goals, labels[i]))
      .map((goal, i) => [i === 0 ? "never reached:" : "", goal]),
  ];
  return rows.flatMap(([label = "", text]) => (text ? `  ${label.padEnd("never reached:".length)} ${text}` : []));
}

function describeAgreement(agreement: Agreement, labels: Labels): string {
  const { function: name, inputs, isExhaustive, skipped, tolerance, compiled = 0 } = agreement;
  if (agreement.isProved) return `@${name}: proved`;
  const skips = Object.entries(SKIPS).flatMap(([reason, phrase]) => {
    const stops = skipped.filter((stop) => stop.reason === reason);
    const example = reason === "no-semantics" ? ` (${stops[0]?.message})` : "";
    return stops.length > 0 ? `; skipped ${stops.length.toLocaleString("en-US")} ${phrase}${example}` : [];
  });
  const extent = counted(inputs, "input") + (isExhaustive ? ` (all that there ${inputs === 1 ? "is" : "are"})` : "");
  const how = compiled === 0 ? "" : compiled === inputs ? " as compiled code" : ` (${compiled} as compiled code)`;
  const bounds = [
    tolerance > 0 && `within ${tolerance}`,
    agreement.allowsRounding && "as near as rounding in another order leaves them",
  ];
  const floats = bounds.some(Boolean) ? `, with floats ${bounds.filter(Boolean).join(" or ")}` : "";
  return [`@${name}: agree on ${extent}${how}${floats}${skips.join("")}`, ...detailsOf(agreement, labels)].join("\n");
}

export function describeComparison(comparison: Comparison, labels: Labels = DEFAULT_LABELS): string {
  if (comparison.outcome === "agree") return describeAgreement(comparison, labels);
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
  if (comparisons.every((each) => each.outcome === "agree" && each.isProved)) return "Proved for every input.";
  return "No counterexample found. Agreement on tested inputs is evidence, not proof.";
}
