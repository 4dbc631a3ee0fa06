// Puts into words why a call failed.
import { CheckFailure, type Memory } from "./backend.ts";
import { spellTensorType, type TensorData } from "./elements.ts";
import { RuntimeError } from "./errors.ts";
import type { Signature, Site } from "./module-format.ts";

type Input = Pick<TensorData, "type" | "shape">;

const DEMANDS: Readonly<Record<string, string>> = {
  "==": "equal",
  "!=": "not be",
  "<": "be less than",
  "<=": "be at most",
  ">": "be more than",
  ">=": "be at least",
};
const MAX_LISTED_INPUTS = 6;

const labelOf = ({ inputs }: Signature, position: number): string =>
  `input ${inputs[position].name ? `'${inputs[position].name}'` : position}`;

/** For each slot of a call, the size that it holds, if it does. */
function sizesInSlots(signature: Signature): (string | undefined)[] {
  return signature.inputs.flatMap(({ shape }, i) => [
    undefined,
    ...shape.flatMap((size, dim) => (size === null ? `dimension ${dim} of ${labelOf(signature, i)}` : [])),
  ]);
}

function describeComparison(
  { relation = "", areFloats, slots }: Site,
  failure: CheckFailure,
  signature: Signature,
): string {
  const compared = BigInt64Array.of(failure.first, failure.second);
  const [first, second] = areFloats ? new Float64Array(compared.buffer) : compared;
  const [firstSize, secondSize] = (slots ?? []).map((slot) =>
    slot === null ? undefined : sizesInSlots(signature)[slot],
  );
  const subject = firstSize ? `${firstSize} is ${first}, but` : first;
  // Compared without a sign, a negative number is too large.
  const isNegative = relation.startsWith("unsigned <") && first < 0;
  const demand = `${isNegative ? "not be negative, and " : ""}${DEMANDS[relation.replace("unsigned ", "")]}`;
  if (relation === "!=" && !firstSize && !secondSize) return `the value is ${first}`;
  return `${subject} must ${demand} ${second}${secondSize ? `, which is ${secondSize}` : ""}`;
}

/** The inputs whose sizes the caller chose. */
function describeInputs(signature: Signature, inputs: readonly Input[]): string {
  const chosen = inputs.flatMap((input, i) =>
    signature.inputs[i].shape.includes(null) ? `${labelOf(signature, i)} is ${spellTensorType(input)}` : [],
  );
  return [...chosen.slice(0, MAX_LISTED_INPUTS), ...(chosen.length > MAX_LISTED_INPUTS ? ["..."] : [])].join(", ");
}

function locationOf({ location, layers }: Site, memory: Memory): string | undefined {
  if (!layers) return location;
  const { buffer, byteOffset } = memory.view(memory.dataAddress + layers.numberAt, Int32Array.BYTES_PER_ELEMENT);
  return layers.locations[new DataView(buffer).getInt32(byteOffset, true)] ?? location;
}

/** The error to give for `error`, which came out of compiled code that was given `inputs`. */
export function explain(
  error: unknown,
  sites: readonly Site[],
  signature: Signature,
  inputs: readonly Input[],
  memory: Memory,
): unknown {
  if (error instanceof WebAssembly.RuntimeError) return new RuntimeError(`the program crashed: ${error.message}`);
  if (error instanceof RangeError && /call stack/.test(error.message))
    return new RuntimeError("calls are nested too deeply");
  if (!(error instanceof CheckFailure)) return error;
  const site = sites[error.site];
  const { text = "", relation, slots } = site;
  const details = [
    relation && describeComparison(site, error, signature),
    !slots && /size|shape|dimension/.test(text) && describeInputs(signature, inputs),
  ].filter(Boolean);
  return new RuntimeError(details.length > 0 ? `${text} (${details.join("; ")})` : text, locationOf(site, memory));
}
