import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { DEFAULT_SETTINGS, fromFragment, toFragment } from "./session.ts";
import { linesOfPass } from "./timeline/diff-lines.ts";
import { tokensOf } from "./tokens.ts";
import { dataflowOf } from "./work/dataflow.ts";
import { draw } from "./work/drawing.ts";

const programOf = (content) => ({ revision: 0, name: "test.mlir", content, demoteI64: false });

function changedLines(before, after) {
  const lines = linesOfPass({ before: before.join("\n"), after: after.join("\n") });
  return lines.filter(({ mark }) => "+-".includes(mark)).map(({ mark, text }) => mark + text);
}

test("a pass's diff leaves out lines that were only renumbered, and keeps changed operands", () => {
  const start = ["^bb0(%a: i8, %b: i8):", "%0 = dead %a : i8", "%1 = neg %a : i8", "%2 = sub %1, %b : i8"];
  assert.deepEqual(changedLines(start, [start[0], "%0 = neg %a : i8", "%1 = sub %0, %b : i8"]), ["-%0 = dead %a : i8"]);
  assert.deepEqual(changedLines(start, [...start.slice(0, 3), "%2 = sub %b, %1 : i8"]), [
    "-%2 = sub %1, %b : i8",
    "+%2 = sub %b, %1 : i8",
  ]);
});

test("any text survives a link, and being cut into tokens", () => {
  const property = fc.property(fc.string({ unit: "grapheme", minLength: 1 }), (text) => {
    const session = { ...DEFAULT_SETTINGS, name: text, pipeline: text, text };
    assert.deepEqual(fromFragment(toFragment(session)), session);
    assert.equal(Array.from(tokensOf(text), (token) => token.text).join(""), text);
  });
  fc.assert(property, { seed: 1 });
});

test("the graph opens up the loop around a failing use, and marks its definition", async () => {
  const { nodes } = await dataflowOf(
    programOf(`func.func @f(%n: index) {
      scf.for %i = %n to %n step %n {
        %early = arith.addi %i, %late : index
        %late = arith.muli %i, %i : index
      }
      return
    }`),
  );
  assert.deepEqual(
    nodes.filter(({ fault }) => fault).map(({ fault, types, line }) => [fault, types, line]),
    [
      ["use", "%early : index", 3],
      ["definition", "%late : index", 4],
    ],
  );
});

test("fused ops share a group, and a long graph has pages", async () => {
  const chain = Array.from({ length: 70 }, (_, i) => `%v${i + 1} = math.sqrt %v${i} : tensor<?xf32>`);
  const flow = await dataflowOf(
    programOf(
      `func.func @f(%v0: tensor<?xf32>) -> tensor<?xf32> {\n${chain.join("\n")}\nreturn %v70 : tensor<?xf32>\n}`,
    ),
  );
  assert.equal(flow.nodes[1].group, "dispatch 1");
  assert.equal(flow.nodes[2].group, "dispatch 1");
  const { pageCount, nodes } = draw(flow, { page: 1 });
  assert.equal(pageCount, 2);
  assert.equal(nodes.filter(({ otherPage }) => otherPage === 0).length, 1);
});
