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

test("an op with regions moves as a whole", () => {
  const known = "%k = arith.constant true\n";
  hoists(nest(known, "", choice("%k")), nest(known + choice("%k"), "", ""));
});

const STAYING = {
  "a load": nest("", "", "%v = memref.load %m[] : memref<index>"),
  "a division that may be by zero": nest("", "", "%v = arith.divui %n, %n : index"),
  "a branch on an argument, for which a caller may pass poison": nest("", "", choice("%c")),
  "a branch on what may be poison": nest("%p = ub.poison : i1", "", choice("%p")),
};
for (const [name, text] of Object.entries(STAYING)) test(`${name} stays`, () => hoists(text, text));

const loopOver = (bound, outside, inside) => `func.func @f(%t: tensor<?xi8>, %u: tensor<?xi8>, %s: tensor<4xi8>,
    %m: memref<?xi8>, %n: index, %v: i8, %c: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = tensor.dim %t, %c0 : tensor<?xi8>
  ${outside}
  scf.for %i = %c0 to ${bound} step %c1 {
    ${inside}
  }
  return
}`;

const MAY_FAIL = [
  "tensor.extract %t[%c0] : tensor<?xi8>",
  "tensor.insert %v into %s[%n] : tensor<4xi8>",
  "arith.addi %t, %u : tensor<?xi8>",
  "tensor.cast %t : tensor<?xi8> to tensor<4xi8>",
  "tensor.empty(%n) : tensor<?xi8>",
  "tensor.extract_slice %t[0] [2] [1] : tensor<?xi8> to tensor<2xi8>",
  "tensor.expand_shape %t [[0, 1]] output_shape [%n, 2] : tensor<?xi8> into tensor<?x2xi8>",
  "tensor.pad %s low[%n] high[0] { ^b(%j: index): tensor.yield %v : i8 } : tensor<4xi8> to tensor<?xi8>",
  "memref.subview %m[0] [2] [1] : memref<?xi8> to memref<2xi8, strided<[1]>>",
  "memref.cast %m : memref<?xi8> to memref<4xi8>",
];

test("an op that can fail leaves only a loop in which it is sure to run", () => {
  for (const op of MAY_FAIL.map((each) => `%r = ${each}`)) {
    hoists(loopOver("%n", "", op), loopOver("%n", "", op));
    hoists(loopOver("%c1", "", op), loopOver("%c1", op, ""));
    const guarded = loopOver("%c1", "", `cf.assert %c, "checked"\n${op}`);
    hoists(guarded, guarded);
  }
});

test("a tensor op that cannot fail leaves any loop", () => {
  for (const op of [
    "%r = tensor.extract %s[%c1] : tensor<4xi8>",
    "%r = arith.addi %t, %t : tensor<?xi8>",
    "%r = tensor.empty(%size) : tensor<?xi8>",
    "%r = tensor.cast %s : tensor<4xi8> to tensor<?xi8>",
    "%r = tensor.extract_slice %s[1] [2] [1] : tensor<4xi8> to tensor<2xi8>",
  ])
    hoists(loopOver("%n", "", op), loopOver("%n", op, ""));
});
