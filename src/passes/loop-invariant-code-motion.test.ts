import { test } from "node:test";
import { assertRewrites } from "../testing/ir.ts";

const nest = (outside, between, inside) => `func.func @f(%n: index, %m: memref<index>, %c: i1) {
  ${outside}
  scf.for %i = %n to %n step %n {
    ${between}
    affine.for %j = 0 to 4 {
      ${inside}
      memref.store %v, %m[] : memref<index>
    }
  }
  return
}`;
const hoists = (before, after) => assertRewrites(before, after, "loop-invariant-code-motion");
const choice = (condition) =>
  `%v = scf.if ${condition} -> index { scf.yield %n : index } else { scf.yield %n : index }`;

test("each op leaves as many loops as it can", () => {
  const [square, sum] = ["%u = arith.muli %n, %n : index", "%v = arith.addi %u, %i : index"];
  hoists(nest("", "", `${square}\n${sum}`), nest(square, sum, ""));
});

test("an op with regions moves as a whole", () => hoists(nest("", "", choice("%c")), nest(choice("%c"), "", "")));

const STAYING = {
  "a load": nest("", "", "%v = memref.load %m[] : memref<index>"),
  "a division that may be by zero": nest("", "", "%v = arith.divui %n, %n : index"),
  "a branch on what may be poison": nest("%p = ub.poison : i1", "", choice("%p")),
};
for (const [name, text] of Object.entries(STAYING)) test(`${name} stays`, () => hoists(text, text));
