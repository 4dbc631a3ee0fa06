import fc from "fast-check";

/** For a longer search, set FUZZ_RUNS and FUZZ_SEED. */
export const fuzzing = { numRuns: Number(process.env.FUZZ_RUNS ?? 400), seed: Number(process.env.FUZZ_SEED ?? 1) };

/** `items` with a few short runs replaced. */
function garbled<T>(items: readonly T[], replacement: fc.Arbitrary<T>): fc.Arbitrary<readonly T[]> {
  const edit = fc.tuple(fc.noBias(fc.nat(items.length)), fc.nat(1), fc.array(replacement, { maxLength: 1 }));
  return fc
    .array(edit, { minLength: 1, maxLength: 2 })
    .map((edits) => edits.reduce((result, [at, removed, added]) => result.toSpliced(at, removed, ...added), items));
}

/** `text` with a few tokens replaced by others of its own, or by one of `extras`. */
export function garbledText(text: string, extras: readonly string[]): fc.Arbitrary<string> {
  const tokens = text.match(/[%^#!@]?\w+|\s+|./g) ?? [];
  const replacement = fc.oneof(fc.constantFrom(...tokens), fc.constantFrom(...extras));
  return garbled(tokens, replacement).map((parts) => parts.join(""));
}
