import assert from "node:assert/strict";
import { test } from "node:test";
import { afterPasses, programOf } from "../../testing/lowering.ts";

const strided = (shape, strides, offset = "?") => `memref<${shape}xi32, strided<[${strides}], offset: ${offset}>>`;
const GLOBAL = 'memref.global "private" @g : memref<2x3xi32> = dense<7>\n';

/** Tests a view `%v` of `type`, once as a result, and once through its metadata alone. */
function expands(title, parameters, body, type, rank, gone) {
  const base = `memref<i32${type.endsWith(", 1>") ? ", 1" : ""}>`;
  const metadata = `%e:${2 * rank + 2} = memref.extract_strided_metadata %v : ${type} -> ${base}${", index".repeat(2 * rank + 1)}`;
  // A number that the type states would be folded before any rule sees it.
  const dynamic = type
    .match(/<([?\dx]*)/)[1]
    .split("x")
    .indexOf("?");
  const read =
    dynamic < 0 ? `memref.load %e#0[] : ${base} => i32` : `arith.addi %e#${2 + dynamic}, %e#${2 + dynamic} : index`;
  test(title, () => {
    for (const use of [`%r = memref.cast %v : ${type} to ${type}`, `${metadata}; %r = ${read}`]) {
      const text = afterPasses(GLOBAL + programOf(parameters, `${body}; ${use}`), "expand-strided-metadata");
      assert.doesNotMatch(text, /subview|_shape/);
      if (gone) assert.doesNotMatch(text, gone);
    }
  });
}

const SOURCE = "memref<4x6xi32>";
const ROW = strided("2", "2");
const SIZES = "%c = arith.constant 1 : index; %i = arith.andi %k, %c : index; %n = arith.addi %i, %c : index";
const OF_OTHER = /extract_strided_metadata %(?!arg)/;

expands(
  "a slice that drops a dimension",
  `%m: ${SOURCE}, %k: index`,
  `${SIZES}; %v = memref.subview %m[%n, 1] [1, 2] [1, 2] : ${SOURCE} to ${ROW}`,
  ROW,
  1,
);

for (const [shape, sizes] of [
  ["2x?x3", "2, %n, 3"],
  ["?x?x3", "%n, %two, 3"],
])
  expands(
    `an expansion to ${shape}`,
    "%m: memref<12xi32>, %k: index",
    `${SIZES}; %two = arith.addi %c, %c : index; %six = arith.constant 6 : index; %all = arith.muli %n, %six : index
    %s = memref.reinterpret_cast %m to offset: [0], sizes: [%all], strides: [1] : memref<12xi32> to memref<?xi32>
    %v = memref.expand_shape %s [[0, 1, 2]] output_shape [${sizes}] : memref<?xi32> into memref<${shape}xi32>`,
    `memref<${shape}xi32>`,
    3,
  );

const COLUMN = strided("4x?", "6, 1", "0");
const MERGED = strided("?", "?", "0");
expands(
  "a collapse steps by the outer stride where the inner size is 1",
  `%m: ${SOURCE}, %k: index`,
  `${SIZES}; %s = memref.subview %m[0, 0] [4, %n] [1, 1] : ${SOURCE} to ${COLUMN}
  %v = memref.collapse_shape %s [[0, 1]] : ${COLUMN} into ${MERGED}`,
  MERGED,
  1,
);

for (const allocate of ["alloc", "alloca"])
  test(`the metadata of an ${allocate} is known`, () => {
    const body = `${SIZES}; %v = memref.${allocate}(%n) : memref<2x?xi32>
      %e:6 = memref.extract_strided_metadata %v : memref<2x?xi32> -> memref<i32>, index, index, index, index, index
      %f:2 = memref.extract_strided_metadata %e#0 : memref<i32> -> memref<i32>, index
      %r0 = arith.addi %e#3, %e#4 : index; %r1 = arith.addi %f#1, %e#5 : index`;
    assert.doesNotMatch(afterPasses(programOf("%k: index", body), "expand-strided-metadata"), /memref/);
  });

expands("a global", "", "%v = memref.get_global @g : memref<2x3xi32>", "memref<2x3xi32>", 2, OF_OTHER);

const ANY = strided("?", "?");
for (const [view, type] of [
  [`memory_space_cast %m : memref<?xi32> to memref<?xi32, 1>`, "memref<?xi32, 1>"],
  [`assume_alignment %m, 1 : memref<?xi32>`, "memref<?xi32>"],
  [`reinterpret_cast %m to offset: [%k], sizes: [%n], strides: [%n] : memref<?xi32> to ${ANY}`, ANY],
])
  test(`the metadata of ${view.split(" ")[0]} is that of its source`, () => {
    const base = `memref<i32${type.endsWith(", 1>") ? ", 1" : ""}>`;
    const body = `${SIZES}; %v = memref.${view}
      %e:4 = memref.extract_strided_metadata %v : ${type} -> ${base}, index, index, index
      %f:2 = memref.extract_strided_metadata %e#0 : ${base} -> ${base}, index
      %r0 = arith.addi %e#2, %e#3 : index; %r1 = memref.load %f#0[] : ${base} => i32`;
    assert.doesNotMatch(
      afterPasses(programOf("%m: memref<?xi32>, %k: index", body), "expand-strided-metadata"),
      OF_OTHER,
    );
  });

test("a slice has the pointer of its source, and a view of bytes has not", () => {
  const body = `%c = arith.constant 4 : index; %s = memref.subview %m[1] [2] [1] : memref<8xi8> to memref<2xi8, strided<[1], offset: 1>>
    %v = memref.view %m[%c][] : memref<8xi8> to memref<1xi32>
    %p = memref.extract_aligned_pointer_as_index %s : memref<2xi8, strided<[1], offset: 1>> -> index
    %q = memref.extract_aligned_pointer_as_index %v : memref<1xi32> -> index
    %r = arith.subi %q, %p : index`;
  assert.match(
    afterPasses(programOf("%m: memref<8xi8>", body), "expand-strided-metadata"),
    /as_index %arg0[\s\S]*as_index %view/,
  );
});
