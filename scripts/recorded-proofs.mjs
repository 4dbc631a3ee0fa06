import { readFileSync } from "node:fs";

export const PROOFS_PAGE = "docs/reference/proofs.md";

/** For each rule on the page, the types at which it is `proved` and those at which it is only `tested`. */
export function recordedProofs() {
  const rows = readFileSync(PROOFS_PAGE, "utf8").matchAll(/^\| `(\S+)` \| [\d,]+ \| ([^|]*) \| ([^|:]*)[^|]* \|$/gm);
  return new Map(Array.from(rows, ([, rule, proved, tested]) => [rule, { proved, tested }]));
}
