// Single changes to a program's text, after the slips that rewrites make. Some leave it invalid.

const nearby = (number, random) => random.pick([number + 1, number - 1, number * 2, Math.floor(number / 2), 0]);
const swap = (...pairs) =>
  Object.fromEntries(
    pairs.flatMap(([a, b]) => [
      [a, b],
      [b, a],
    ]),
  );
const OPPOSITES = swap(
  ["arith.addi", "arith.subi"],
  ["arith.addf", "arith.subf"],
  ["arith.muli", "arith.andi"],
  ["arith.mulf", "arith.divf"],
  ["arith.maxsi", "arith.maxui"],
  ["arith.maximumf", "arith.maxnumf"],
  ["arith.extsi", "arith.extui"],
  ["affine.min", "affine.max"],
  ["<add>", "<mul>"],
  ["<maxsi>", "<minsi>"],
  ["floordiv", "ceildiv"],
);

/** Each finds its places with `pattern`, and gives what stands at one of them instead. */
const MUTATIONS = [
  // A constant, or a number in an affine map
  {
    pattern: /(?<=arith\.constant )-?\d+(?= :)|(?<=affine_map<.*[ (])\d+\b/g,
    change: (old, random) => nearby(Number(old), random),
  },
  // An offset, size or stride that is static, and an offset that is dropped
  { pattern: /(?<=(_slice|subview) .*[[ ])\d+(?=[,\]])/g, change: (old, random) => nearby(Number(old), random) },
  { pattern: /(?<=(_slice|subview) .*[[ ])%\w+(?=[,\]])/g, change: () => 0 },
  // Another value in place of an operand
  {
    pattern: /(?<!^ *(%\w+, )*|func\.func.*|\^bb.*|scf\.for )%\w+(?!\w| =)/gm,
    change: (_, random, before) => random.pick(before.match(/%\w+/g).slice(-40)),
  },
  { pattern: /(?<![\w%])%\w+, %\w+(?=[\] ])/g, change: (old) => old.split(", ").reverse().join(", ") },
  { pattern: new RegExp(Object.keys(OPPOSITES).join("|"), "g"), change: (old) => OPPOSITES[old] },
  { pattern: /(?<=affine_map<.*->.*) [-+] /g, change: (old) => (old === " + " ? " - " : " + ") },
  // A bounds check, or a whole store, that is dropped
  { pattern: /(?<=in_bounds = \[[\w, ]*)false/g, change: () => "true" },
  { pattern: /^ *(memref\.copy|memref\.store|linalg\.fill|vector\.transfer_write) .*\n/gm, change: () => "" },
];

export function mutate(text, random) {
  for (;;) {
    const { pattern, change } = random.pick(MUTATIONS);
    const places = [...text.matchAll(pattern)];
    if (places.length === 0) continue;
    const { 0: old, index } = random.pick(places);
    const before = text.slice(0, index);
    const replacement = change(old, random, before);
    return {
      text: before + replacement + text.slice(index + old.length),
      change: `line ${before.split("\n").length}: '${old.trim().slice(0, 30)}' became '${replacement}'`,
    };
  }
}
