import assert from "node:assert/strict";
import { test } from "node:test";
import { explanationOf } from "../../cli/explained-error.ts";
import { compileVerifying } from "../../cli/values/verify-compilation.ts";
import { arith, Builder, compile, createContext, parse, RewriteLimit, Tracer } from "../../index.ts";
import { formatDiagnostic } from "../../syntax/format-diagnostic.ts";
import { assertCompiles } from "../../testing/compiled.ts";

const T = "tensor<?x4xf32>";
const PROGRAM = `func.func @main(%a: ${T}, %w: tensor<4x4xf32>, %v: tensor<1x4xf32>) -> ${T} {
  %square = arith.mulf %a, %a : ${T}
  %less = arith.subf %square, %a : ${T}
  %product = linalg.matmul ins(%less, %w : ${T}, tensor<4x4xf32>) outs(%a : ${T}) -> ${T}
  %sum = arith.addf %product, %a : ${T}
  %r = tensor.insert_slice %v into %sum[0, 0] [1, 4] [1, 1] : tensor<1x4xf32> into ${T}
  return %r : ${T}
}`;

async function decisionsByStage() {
  const tracer = new Tracer({ keep: (_, isDecision) => isDecision });
  await compile(PROGRAM, { instrumentations: [tracer] });
  return new Map(tracer.trace.passes.map(({ name, rewrites }) => [name, rewrites]));
}

const swapSubtractions = (module) =>
  module.walk((op) => {
    const { lhs, rhs } = arith.SubF.match(op) ?? {};
    if (lhs) op.replaceWith([Builder.before(op).create(arith.SubF, { lhs: rhs, rhs: lhs })]);
  });

/** Makes the decision `number` a wrong one: if it is taken, its stage ends with `spoil`. */
function planted(number, spoil = swapSubtractions) {
  let taken = 0;
  let isDue = false;
  return {
    beforePass({ name }) {
      if (name === "input") taken = 0;
      isDue = false;
    },
    afterDecision() {
      isDue ||= ++taken === number;
    },
    afterPass: (_, module) => isDue && spoil(module),
  };
}

/** What `tessera compile --verify-values` prints, given a compiler with a fault. */
async function reportOf(fault, flags = {}) {
  const compilation = { context: createContext(), module: parse(PROGRAM), options: { instrumentations: [fault] } };
  const given = { input: [], samples: 4, ...flags };
  const error = await compileVerifying(compilation, given as never, undefined, []).then(
    assert.fail,
    (thrown) => thrown,
  );
  return formatDiagnostic(error.diagnostic) + explanationOf(error).details;
}

for (const stage of ["fuse", "plan", "schedule"])
  test(`a wrong decision in ${stage} is named, with its place and its reason`, async () => {
    const decisions = (await decisionsByStage()).get(stage);
    for (const { number, rule, location, decision } of new Set([decisions[0], decisions.at(-1)])) {
      const report = await reportOf(planted(number));
      assert.ok(report.startsWith(`${location}: error: the decision '${rule}' changed what @main does`), report);
      assert.ok(report.includes(`decision: #${number} ${rule} in '${stage}' at ${location}`), report);
      assert.ok(report.includes(`because:   ${decision.reason}`), report);
      assert.ok(report.includes(`--rewrite-limit=${number - 1} stops before it`), report);
    }
  });

test("a decision that leaves invalid IR is named", async () => {
  const [{ number }] = (await decisionsByStage()).get("fuse");
  const sinkProducer = (module) => module.walk((op) => arith.SubF.match(op) && op.moveBefore(op.block.first));
  assert.match(await reportOf(planted(number, sinkProducer)), new RegExp(`dominate.*decision: #${number} `, "s"));
});

test("where the interpreter is too slow, the decision is found by comparing compiled code", async () => {
  const [{ number }] = (await decisionsByStage()).get("plan");
  const report = await reportOf(planted(number), { "max-steps": 1, input: ["3x4xf32=2", "4x4xf32=1", "1x4xf32=1"] });
  assert.match(report, new RegExp(`plain: .*compiled: .*decision: #${number} `, "s"));
});

test("the module is right at every limit, and the limit takes just the decisions that the trace numbers", async () => {
  const all = [...(await decisionsByStage()).values()].flat();
  assert.deepEqual(
    all.map(({ number }) => number),
    all.map((_, i) => i + 1),
  );
  for (const [count, { rule }] of all.entries()) {
    const limit = new RewriteLimit(count);
    await assertCompiles(PROGRAM, [[1], [5]], { instrumentations: [limit] });
    assert.deepEqual([limit.count, limit.nextRule], [count, rule]);
  }
});
