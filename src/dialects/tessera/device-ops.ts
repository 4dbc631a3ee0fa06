import {
  anyType,
  arrayOf,
  defineOp,
  index,
  rankedMemRef,
  reads,
  stringAttr,
  unitAttr,
  variadic,
  writes,
} from "../kit.ts";

export const Launch = defineOp("tessera.launch", {
  summary: "Runs a shader on a GPU, over some workgroups. It does what its region does",
  operands: { groups: index, work: variadic(anyType), numbers: variadic(anyType), buffers: variadic(rankedMemRef) },
  attributes: {
    kernel: stringAttr,
    plan: stringAttr,
    accesses: arrayOf(stringAttr, "list of strings"),
    shader: stringAttr,
  },
  regions: { body: "oneBlock" },
  traits: ["recursiveEffects"],
  format:
    "$kernel `by` $plan `over` $groups `work` `(` $work `:` type($work) `)` (`numbers` `(` $numbers^ `:` type($numbers) `)`)? (`buffers` `(` $buffers^ `:` type($buffers) `)`)? $body attr-dict",
  verify: ({ accesses, buffers }) => accesses.length !== buffers.length && "needs an access for each buffer",
  evaluate(_, { body }, machine) {
    machine.run(body, []);
    return undefined;
  },
});

export const Fetch = defineOp("tessera.fetch", {
  summary:
    "Waits until the host has what a GPU wrote to a buffer. If the host writes it, the GPU's copy is out of date",
  operands: { buffer: rankedMemRef },
  attributes: { written: unitAttr },
  format: "$buffer (`written` $written^)? attr-dict `:` type($buffer)",
  effects: ({ buffer }) => [reads(buffer), writes(buffer)],
  evaluate: () => undefined,
});
