import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext } from "../api/ir.ts";
import { FOLDING_RULE_NAMES, foldingRules } from "./patterns.ts";

test("every rule that is listed as a fold exists", () => {
  const found = foldingRules(createContext()).map(({ name }) => name);
  assert.deepEqual(found.toSorted(), FOLDING_RULE_NAMES.toSorted());
});
