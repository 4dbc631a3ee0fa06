import { closest, distance } from "fastest-levenshtein";

/** "; did you mean 'x'?" if one of `known` is close to `name`, and nothing otherwise. */
export function suggestion(name: string, known: readonly string[], prefix = ""): string {
  const best = known.length > 0 ? closest(name, known) : undefined;
  return best !== undefined && distance(name, best) <= Math.max(2, name.length / 3)
    ? `; did you mean '${prefix}${best}'?`
    : "";
}
