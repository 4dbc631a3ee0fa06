import { test } from "node:test";
import { assertRewrites } from "../../testing/ir.ts";

const ARGS =
  "%m: memref<4x6xf32>, %d: memref<?xf32>, %bytes: memref<64xi8>, %shape: memref<1xindex>, %n: index, %x: f32";
const inFunction = (body) => `func.func @f(${ARGS}) {\n${body}\nreturn\n}`;
const use = (type, value = "%r") => `"test.use"(${value}) : (${type}) -> ()`;
const constant = (value) => `%c = arith.constant ${value} : index`;

const rewrites = (name, before, after) => test(name, () => assertRewrites(inFunction(before), inFunction(after)));
const keeps = (name, body) => rewrites(name, body, body);

rewrites(
  "allocate-static-sizes",
  `${constant(3)} %r = memref.alloca(%c) : memref<?xf32> ${use("memref<?xf32>")}`,
  `%a = memref.alloca() : memref<3xf32> %r = memref.cast %a : memref<3xf32> to memref<?xf32> ${use("memref<?xf32>")}`,
);
rewrites(
  "view-static-sizes",
  `${constant(3)} %r = memref.view %bytes[%n][%c] : memref<64xi8> to memref<?xf32> ${use("memref<?xf32>")}`,
  `%a = memref.view %bytes[%n][] : memref<64xi8> to memref<3xf32>
   %r = memref.cast %a : memref<3xf32> to memref<?xf32> ${use("memref<?xf32>")}`,
);
for (const op of [
  "alloc(%c) :",
  "view %bytes[%n][%c] : memref<64xi8> to",
  "subview %d[0] [%c] [1] : memref<?xf32> to",
  "reinterpret_cast %d to offset: [0], sizes: [%c], strides: [1] : memref<?xf32> to",
])
  keeps(
    `a negative size stays out of the type: ${op}`,
    `${constant(-2)} %r = memref.${op} memref<?xf32> ${use("memref<?xf32>")}`,
  );

rewrites(
  "erase-unread-buffer",
  "%a = memref.alloc() : memref<f32> memref.store %x, %a[] : memref<f32> memref.dealloc %a : memref<f32>",
  "",
);

const STACK = `%r = memref.alloca() : memref<f32> ${use("memref<f32>")}`;
rewrites("inline-alloca-scope", `memref.alloca_scope { ${STACK} }`, STACK);
keeps("a scope that is followed by more work stays", `memref.alloca_scope { ${STACK} } ${use("f32", "%x")}`);
rewrites(
  "hoist-alloca",
  `"test.region"() ({ memref.alloca_scope { ${STACK} } "test.end"() : () -> () }) : () -> ()`,
  `%r = memref.alloca() : memref<f32>
   "test.region"() ({ memref.alloca_scope { ${use("memref<f32>")} } "test.end"() : () -> () }) : () -> ()`,
);

const ERASED = "%e = memref.cast %m : memref<4x6xf32> to memref<?x?xf32>";
rewrites(
  "fold-memref-cast",
  `${ERASED} memref.store %x, %e[%n, %n] : memref<?x?xf32>`,
  "memref.store %x, %m[%n, %n] : memref<4x6xf32>",
);
keeps(
  "casts whose ends disagree are not merged",
  `${ERASED} %r = memref.cast %e : memref<?x?xf32> to memref<5x6xf32> ${use("memref<5x6xf32>")}`,
);
keeps(
  "a stored buffer keeps its cast",
  `%holder = "test.make"() : () -> memref<memref<?x?xf32>> ${ERASED} memref.store %e, %holder[] : memref<memref<?x?xf32>>`,
);
rewrites(
  "merge-memory-space-casts",
  `%a = memref.memory_space_cast %d : memref<?xf32> to memref<?xf32, 1>
   %r = memref.memory_space_cast %a : memref<?xf32, 1> to memref<?xf32> ${use("memref<?xf32>")}`,
  use("memref<?xf32>", "%d"),
);
rewrites(
  "merge-memref-transposes",
  `%a = memref.transpose %m (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>
   %r = memref.transpose %a (i, j) -> (j, i) : memref<6x4xf32, strided<[1, 6]>> to memref<4x6xf32> ${use("memref<4x6xf32>")}`,
  use("memref<4x6xf32>", "%m"),
);
rewrites("erase-idle-copy", "memref.copy %d, %d : memref<?xf32> to memref<?xf32>", "");

const LOOSE = "memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>";
const MAKE_LOOSE = `%a = "test.make"() : () -> ${LOOSE}`;
rewrites(
  "dim-of-given-size, where a trailing unit dimension is dropped and the strides do not tell",
  `${constant(1)} ${MAKE_LOOSE}
   %s = memref.subview %a[0, 0, 0] [1, %n, 1] [1, 1, 1] : ${LOOSE} to memref<1x?xf32, strided<[?, ?], offset: ?>>
   %r = memref.dim %s, %c : memref<1x?xf32, strided<[?, ?], offset: ?>> ${use("index")}`,
  `${MAKE_LOOSE} ${use("index", "%n")}`,
);

const RESHAPE = "%s = memref.reshape %d(%shape) : (memref<?xf32>, memref<1xindex>) -> memref<?xf32>";
const OVERWRITE = "memref.store %n, %shape[%n] : memref<1xindex>";
rewrites(
  "dim-of-memref-reshape reads the shape before it is overwritten",
  `${RESHAPE} ${OVERWRITE} %r = memref.dim %s, %n : memref<?xf32> ${use("index")}`,
  `%r = memref.load %shape[%n] : memref<1xindex> ${OVERWRITE} ${use("index")}`,
);
keeps(
  "an axis that is computed after the reshape",
  `${RESHAPE} %i = "test.make"() : () -> index %r = memref.dim %s, %i : memref<?xf32> ${use("index")}`,
);
keeps(
  "a dim that may not run does not become a load that always does",
  `${RESHAPE} "test.region"() ({ %r = memref.dim %s, %n : memref<?xf32> ${use("index")} }) : () -> ()`,
);

const METADATA =
  "%base, %offset, %size, %stride = memref.extract_strided_metadata %d : memref<?xf32> -> memref<f32>, index, index, index";
rewrites("static-metadata", `${METADATA} ${use("index", "%stride")}`, `${constant(1)} ${use("index", "%c")}`);
rewrites(
  "reinterpret-base-buffer",
  `${METADATA} %r = memref.reinterpret_cast %base to offset: [0], sizes: [%size], strides: [1] : memref<f32> to memref<?xf32> ${use("memref<?xf32>")}`,
  use("memref<?xf32>", "%d"),
);
rewrites(
  "reinterpret-underlying-buffer and reinterpret-static-operands",
  `${constant(24)} ${ERASED}
   %r = memref.reinterpret_cast %e to offset: [0], sizes: [%c], strides: [1] : memref<?x?xf32> to memref<?xf32> ${use("memref<?xf32>")}`,
  `%a = memref.reinterpret_cast %m to offset: [0], sizes: [24], strides: [1] : memref<4x6xf32> to memref<24xf32, strided<[1]>>
   %r = memref.cast %a : memref<24xf32, strided<[1]>> to memref<?xf32> ${use("memref<?xf32>")}`,
);
const SPACED = "memref<2xf32, strided<[?]>>";
keeps(
  "a reinterpret_cast to the same type may change a dynamic stride",
  `%a = "test.make"() : () -> ${SPACED}
   %r = memref.reinterpret_cast %a to offset: [0], sizes: [2], strides: [%n] : ${SPACED} to ${SPACED} ${use(SPACED)}`,
);

rewrites(
  "subview-static-operands drops the same dimension as before",
  `${constant(1)} %r = memref.subview %m[0, 0] [%c, 1] [1, 1] : memref<4x6xf32> to memref<?xf32, strided<[6]>> ${use("memref<?xf32, strided<[6]>>")}`,
  `%a = memref.subview %m[0, 0] [1, 1] [1, 1] : memref<4x6xf32> to memref<1xf32, strided<[6]>>
   %r = memref.cast %a : memref<1xf32, strided<[6]>> to memref<?xf32, strided<[6]>> ${use("memref<?xf32, strided<[6]>>")}`,
);
rewrites(
  "subview-of-cast and subview-of-whole",
  `${ERASED} %r = memref.subview %e[0, 0] [4, 6] [1, 1] : memref<?x?xf32> to memref<4x6xf32, strided<[?, 1]>> ${use("memref<4x6xf32, strided<[?, 1]>>")}`,
  `%r = memref.cast %m : memref<4x6xf32> to memref<4x6xf32, strided<[?, 1]>> ${use("memref<4x6xf32, strided<[?, 1]>>")}`,
);
keeps(
  "a subview that overruns the source of its cast",
  `${ERASED} %r = memref.subview %e[0, 0] [5, 6] [1, 1] : memref<?x?xf32> to memref<5x6xf32, strided<[?, 1]>> ${use("memref<5x6xf32, strided<[?, 1]>>")}`,
);

rewrites(
  "merge-memref-expansions",
  `%a = memref.expand_shape %bytes [[0, 1]] output_shape [8, 8] : memref<64xi8> into memref<8x8xi8>
   %r = memref.expand_shape %a [[0], [1, 2]] output_shape [8, 2, 4] : memref<8x8xi8> into memref<8x2x4xi8> ${use("memref<8x2x4xi8>")}`,
  `%r = memref.expand_shape %bytes [[0, 1, 2]] output_shape [8, 2, 4] : memref<64xi8> into memref<8x2x4xi8> ${use("memref<8x2x4xi8>")}`,
);
const flatten = (value, type) => `%r = memref.collapse_shape ${value} : ${type} into memref<24xf32>`;
rewrites(
  "collapse-of-memref-expand",
  `%a = memref.expand_shape %m [[0], [1, 2]] output_shape [4, 2, 3] : memref<4x6xf32> into memref<4x2x3xf32>
   ${flatten("%a [[0, 1, 2]]", "memref<4x2x3xf32>")} ${use("memref<24xf32>")}`,
  `${flatten("%m [[0, 1]]", "memref<4x6xf32>")} ${use("memref<24xf32>")}`,
);
rewrites(
  "collapse-of-memref-cast",
  `${ERASED} %r = memref.collapse_shape %e [[0, 1]] : memref<?x?xf32> into memref<?xf32> ${use("memref<?xf32>")}`,
  `${flatten("%m [[0, 1]]", "memref<4x6xf32>")} %k = memref.cast %r : memref<24xf32> to memref<?xf32> ${use("memref<?xf32>", "%k")}`,
);
const splitBy = (rows) =>
  `${constant(rows)} %e = memref.cast %bytes : memref<64xi8> to memref<?xi8>
   %r = memref.expand_shape %e [[0, 1]] output_shape [%c, 8] : memref<?xi8> into memref<?x8xi8> ${use("memref<?x8xi8>")}`;
rewrites(
  "expansion-of-memref-cast",
  splitBy(8),
  `%a = memref.expand_shape %bytes [[0, 1]] output_shape [8, 8] : memref<64xi8> into memref<8x8xi8>
   %r = memref.cast %a : memref<8x8xi8> to memref<?x8xi8> ${use("memref<?x8xi8>")}`,
);
keeps("sizes that do not multiply out stay dynamic", splitBy(7));
