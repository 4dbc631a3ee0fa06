import { closestMatch } from "leven";

/** "; did you mean 'x'?" if one of `known` is close to `name`, and nothing otherwise. */
export function suggestion(name: string, known: readonly string[], prefix = ""): string {
  const best = closestMatch(name, known, { maxDistance: Math.max(2, Math.floor(name.length / 3)) });
  return best === undefined ? "" : `; did you mean '${prefix}${best}'?`;
}
