import assert from "node:assert/strict";
import { test } from "node:test";
import { loadOnDemand } from "../../../compiler/on-demand/loaders.ts";
import { allDialects } from "../../../dialects/all.ts";
import { Context } from "../../../ir/context.ts";
import { print } from "../../../syntax/print.ts";
import { Observer } from "../../values/observe.ts";
import { withRoundingExposed } from "../meaning.ts";
import { mainOf } from "../program.ts";
import { StableHloGenerator } from "./generator.ts";

const context = new Context([...allDialects, ...(await loadOnDemand(["stablehlo"]))]);

test("StableHLO programs verify, vary, and depend only on their seed and number", () => {
  const texts = Array.from({ length: 150 }, (_, number) =>
    print(new StableHloGenerator(context, 3).program(number).module),
  );
  assert.ok(new Set(texts.join("").match(/stablehlo\.\w+/g)).size >= 40);
  assert.equal(print(new StableHloGenerator(context, 3).program(7).module), texts[7]);
});

test("they are defined on their inputs", async () => {
  for (let number = 0; number < 25; number++) {
    const { module, inputs } = new StableHloGenerator(context, 3).program(number);
    const lowered = await withRoundingExposed(module);
    assert.doesNotMatch(print(lowered), /stablehlo/);
    assert.equal(new Observer(mainOf(lowered)).observe(inputs, 0, Infinity).stop, undefined, print(module));
  }
});
