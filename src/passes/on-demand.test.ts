import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, runPasses } from "../index.ts";
import { loadOnDemandPasses, ON_DEMAND_PASS_NAMES } from "./on-demand.ts";

test("each listed name loads its pass", async () => {
  const passes = await loadOnDemandPasses(ON_DEMAND_PASS_NAMES);
  assert.deepEqual(passes.map(({ name }) => name).sort(), [...ON_DEMAND_PASS_NAMES].sort());
});

test("a pass that only mlir-opt has is refused as such", () => {
  assert.throws(() => runPasses(parse(""), "convert-gpu-to-nvvm"), /a pass of mlir-opt that Tessera does not have/);
  assert.throws(() => runPasses(parse(""), "canonicalise"), /does not refer to a registered pass.*canonicalize/);
});
