import assert from "node:assert/strict";
import { test } from "node:test";
import { optimized } from "../../testing/ir.ts";

const TYPES = {
  $row: "vector<4xi8>",
  $one: "vector<1xi8>",
  $grid: "vector<2x4xi8>",
  $mask: "vector<4xi1>",
  $tensor: "tensor<8xi8>",
  $memref: "memref<8xi8>",
  $gapped: "memref<8xi8, strided<[2]>>",
};
const PARAMETERS = `%x: i8, %y: i8, %i: index, %v: $row, %w: $row, %u: $one, %g: $grid, %m: $mask, %on: vector<1xi1>,
  %t: $tensor, %b: $memref, %gaps: $gapped, %cell: vector<i8>, %column: vector<2x1xi8>`;
const PRELUDE = `%c0 = arith.constant 0 : index; %c2 = arith.constant 2 : index; %c4 = arith.constant 4 : index;
  %yes = arith.constant dense<true> : $mask; %no = arith.constant dense<false> : $mask;
  %step = vector.step : vector<4xindex>`;

/** The names of the ops that `pipeline` leaves of `body`, constants aside, and then the argument that `%r` has become. */
function remains(body, pipeline = "canonicalize") {
  const type =
    body.includes("%r = ") &&
    body
      .split(/ : | to | into | -> |, (?=[$v])/)
      .at(-1)
      .split(" from ")[0];
  const text = `func.func @f(${PARAMETERS}) { ${PRELUDE}; ${body}; ${type ? `"test.keep"(%r) : (${type}) -> ()` : ""}; return }`;
  const printed = optimized(
    text.replaceAll(";", "\n").replace(/\$\w+/g, (name) => TYPES[name]),
    pipeline,
  );
  const names = Array.from(printed.matchAll(/(?<!#)\b(?:vector|arith|tensor|memref)\.(\w+)/g), ([, name]) => name);
  const argument = printed.match(/keep"\(%arg(\d+)/)?.[1];
  const kept = argument ? [PARAMETERS.match(/%\w+/g)[argument]] : [];
  return [...names.filter((name) => name !== "constant"), ...kept].join(" ");
}

const slice = (source, offset, size, from = "$row") =>
  `vector.extract_strided_slice ${source} {offsets = [${offset}], sizes = [${size}], strides = [1]} : ${from} to`;
const insertSlice = (part, dest, offset) =>
  `vector.insert_strided_slice ${part}, ${dest} {offsets = [${offset}], strides = [1]} : $one into $row`;
const write = (value, base, at, mask = "") => `vector.transfer_write ${value}, ${base}[${at}]${mask} : $row, $tensor`;
const read = (base, at, mask = "") => `vector.transfer_read ${base}[${at}], %x${mask} : $tensor, $row`;
const dot = (kind) => `%z = arith.constant 0 : i8;
  %d = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
    iterator_types = ["reduction"], kind = #vector.kind<${kind}>} %v, %w, %z : $row, $row into i8`;
const gather = (base, type, mask) =>
  `%r = vector.gather ${base}[%i] [%step], ${mask}, %v : ${type}, vector<4xindex>, $mask, $row into $row`;
const SPLAT = "%s = vector.broadcast %x : i8 to $row";

// biome-ignore format: one case a line
const REWRITES = [
  ["%e = vector.extract %g[1] : $row from $grid; %r = vector.extract %e[2] : i8 from $row", "extract"],
  ["%e = vector.insert %x, %v[2] : i8 into $row; %f = vector.insert %y, %e[1] : i8 into $row; %r = vector.extract %f[%c2] : i8 from $row", "%x"],
  ["%e = vector.transpose %g, [1, 0] : $grid to vector<4x2xi8>; %r = vector.extract %e[3, 1] : i8 from vector<4x2xi8>", "extract"],
  ["%e = vector.broadcast %cell : vector<i8> to $grid; %r = vector.extract %e[1, %i] : i8 from $grid", "extract"],
  ["%e = vector.broadcast %u : $one to $grid; %r = vector.extract %e[%i] : $row from $grid", "broadcast"],
  ["%e = vector.shuffle %v, %u [4, 0] : $row, $one; %r = vector.extract %e[0] : i8 from vector<2xi8>", "extract"],
  ["%e = vector.shape_cast %g : $grid to vector<8xi8>; %r = vector.extract %e[5] : i8 from vector<8xi8>", "extract"],
  ["%e = vector.shape_cast %g : $grid to vector<1x8xi8>; %r = vector.extract %e[0] : vector<8xi8> from vector<1x8xi8>", "shape_cast"],
  [`%e = ${slice("%v", 3, 1)} $one; %r = vector.extract %e[0] : i8 from $one`, "extract"],
  [`%e = ${insertSlice("%u", "%v", 2)}; %r = vector.extract %e[2] : i8 from $row`, "extract"],
  ["%e = vector.from_elements %x, %y : vector<2x1xi8>; %r = vector.extract %e[1, 0] : i8 from vector<2x1xi8>", "%y"],
  ["%e = vector.from_elements %x, %y, %y, %x : vector<2x2xi8>; %r = vector.extract %e[1] : vector<2xi8> from vector<2x2xi8>", "from_elements"],
  ["%e = vector.create_mask %c2, %i : vector<3x4xi1>; %r = vector.extract %e[1] : $mask from vector<3x4xi1>", "create_mask"],
  ["%e = vector.insert %x, %v[%i] : i8 into $row; %r = vector.insert %y, %e[%i] : i8 into $row", "insert"],
  ["%e = ub.poison : vector<1x1xi8>; %r = vector.insert %u, %e[0] : $one into vector<1x1xi8>", "broadcast"],
  [`${SPLAT}; %e = vector.broadcast %x : i8 to $grid; %r = vector.insert %s, %e[0] : $row into $grid`, "broadcast"],
  ["%e = vector.insert %v, %g[0] : $row into $grid; %r = vector.insert %w, %e[1] : $row into $grid", "to_elements to_elements from_elements"],
  ["%e:4 = vector.to_elements %v : $row; %r = vector.from_elements %e#0, %e#1, %e#2, %e#3 : $row", "%v"],
  ["%e = vector.from_elements %x, %y : vector<2xi8>; %f, %r = vector.to_elements %e : vector<2xi8>; %k = arith.addi %r, %r : i8", "%y"],
  [`${SPLAT}; %e:4 = vector.to_elements %s : $row; %r = vector.from_elements %e#0, %e#3 : vector<2xi8>`, "broadcast"],
  ["%e = vector.extract %column[0, 0] : i8 from vector<2x1xi8>; %f = vector.extract %column[1, 0] : i8 from vector<2x1xi8>; %r = vector.from_elements %e, %f : vector<2xi8>", "shape_cast"],
  ["%e = vector.shape_cast %v : $row to vector<1x4xi8>; %r = vector.broadcast %e : vector<1x4xi8> to $grid", "broadcast"],
  [`${SPLAT}; %e = vector.broadcast %s : $row to $grid; %r = vector.shape_cast %e : $grid to vector<8xi8>`, "broadcast"],
  ["%e = vector.transpose %column, [1, 0] : vector<2x1xi8> to vector<1x2xi8>; %r = vector.shape_cast %e : vector<1x2xi8> to vector<2xi8>", "shape_cast"],
  ["%e = vector.bitcast %v : $row to vector<1xf32>; %r = vector.bitcast %e : vector<1xf32> to $row", "%v"],
  ["%e = vector.transpose %g, [1, 0] : $grid to vector<4x2xi8>; %r = vector.transpose %e, [1, 0] : vector<4x2xi8> to $grid", "%g"],
  ["%e = vector.broadcast %v : $row to vector<2x3x4xi8>; %r = vector.transpose %e, [1, 0, 2] : vector<2x3x4xi8> to vector<3x2x4xi8>", "broadcast"],
  ["%e = vector.shuffle %v, %w [0, 4, 1, 5, 2, 6, 3, 7] : $row, $row; %r = vector.shape_cast %e : vector<8xi8> to $grid", "interleave shape_cast"],
  ["%r = vector.shuffle %cell, %cell [1] : vector<i8>, vector<i8>; %k = arith.addi %r, %r : $one", "broadcast"],
  [`%e = ${insertSlice("%u", "%v", 2)}; %r = ${slice("%e", 2, 1)} $one`, "%u"],
  [`%e = ${slice("%v", 2, 1)} $one; %r = ${insertSlice("%e", "%v", 2)}`, "%v"],
  [`${SPLAT}; %e = ${slice("%s", 2, 1)} $one; %r = ${insertSlice("%e", "%s", 0)}`, "broadcast"],
  [`%r = ${slice("%g", 1, 1, "$grid")} vector<1x4xi8>`, "extract shape_cast"],
  ["%e = vector.create_mask %c2, %c0 : vector<4x1xi1>; %r = vector.transpose %e, [1, 0] : vector<4x1xi1> to vector<1x4xi1>", ""],
  ["%e = vector.constant_mask [2, 1] : vector<4x1xi1>; %r = vector.shape_cast %e : vector<4x1xi1> to $mask", "constant_mask"],
  [`%e = vector.create_mask %i : $mask; %r = ${slice("%e", 1, 2, "$mask")} vector<2xi1>`, "subi create_mask"],
  ["%e = vector.vscale; %f = arith.muli %c4, %e : index; %r = vector.create_mask %f : vector<[4]xi1>", ""],
  ["%r = vector.mask %m, %w { vector.yield %v : $row } : $mask -> $row", "select"],
  ["%r = vector.mask %yes { vector.reduction <add>, %v : $row into i8 } : $mask -> i8", "reduction"],
  ["%r = vector.mask %on { vector.reduction <maxui>, %u, %x : $one into i8 } : vector<1xi1> -> i8", "extract extract maxui select"],
  [`${dot("add")}; %r = arith.addi %x, %d : i8`, "contract"],
  ["%e = arith.constant dense<4> : vector<4xindex>; %r = arith.cmpi ult, %step, %e : vector<4xindex>; %k = arith.andi %r, %r : $mask", ""],
  ["%e = memref.cast %b : $memref to memref<?xi8>; %r = vector.load %e[%i] : memref<?xi8>, $row", "load"],
  ["%r = vector.expandload %b[%i], %yes, %v : $memref, $mask, $row into $row", "load"],
  ["%r = vector.maskedload %b[%i], %no, %v : $memref, $mask, $row into $row", "%v"],
  ["vector.compressstore %b[%i], %no, %v : $memref, $mask, $row", ""],
  ["vector.scatter %b[%i] [%step], %yes, %v : $memref, vector<4xindex>, $mask, $row", "store"],
  ["%r = vector.scatter %t[%i] [%step], %no, %v : $tensor, vector<4xindex>, $mask, $row -> $tensor", "%t"],
  [gather("%b", "$memref", "%m"), "maskedload"],
  [gather("%t", "$tensor", "%no"), "%v"],
  [`%e = ${write("%v", "%t", "%c0", ", %yes")}; %f = ${write("%w", "%e", "%c4")}; %r = ${read("%f", "%c0")}`, "%v"],
  [`%e = ${read("%t", "%i")}; %r = ${write("%e", "%t", "%i")}`, "%t"],
  [`%e = ${write("%v", "%t", "%i")}; %r = ${write("%w", "%e", "%i")}`, "transfer_write"],
  ["%e = tensor.cast %t : $tensor to tensor<?xi8>; %r = vector.transfer_read %e[%i], %x : tensor<?xi8>, $row", "transfer_read"],
  [`%e = ${write("%v", "%t", "%c0")}; %r = vector.transfer_read %e[%c0], %x {permutation_map = affine_map<(d) -> (0, d)>} : $tensor, $grid`, "broadcast"],
  [`%z = tensor.empty() : tensor<4xi8>; %e = vector.transfer_write %v, %z[%c0] : $row, tensor<4xi8>;
    %f = tensor.extract_slice %e[0] [%i] [1] : tensor<4xi8> to tensor<?xi8>;
    %r = tensor.insert_slice %f into %t[2] [%i] [1] : tensor<?xi8> into $tensor`, "extract_slice transfer_write insert_slice"],
];

// biome-ignore format: one case a line
const UNSOUND_NEIGHBOURS = [
  ["a position out of bounds stays dynamic", "%r = vector.extract %v[%c4] : i8 from $row", "extract"],
  ["an insertion at an unknown position may overwrite", "%e = vector.insert %x, %v[%i] : i8 into $row; %r = vector.extract %e[0] : i8 from $row", "insert extract"],
  ["a poison element is no number", "%p = ub.poison : i8; %e = arith.constant dense<1> : $row; %r = vector.insert %p, %e[0] : i8 into $row", "insert"],
  ["a huge splat is not expanded", "%k = arith.constant 2 : i8; %e = arith.constant dense<1> : vector<1000000000000xi8>; %r = vector.insert %k, %e[0] : i8 into vector<1000000000000xi8>", "insert"],
  ["a reshaped broadcast may repeat in another pattern", "%e = vector.broadcast %column : vector<2x1xi8> to $grid; %r = vector.shape_cast %e : $grid to vector<4x2x1xi8>", "broadcast shape_cast"],
  ["a slice that begins before an insertion can reach into it", `%h = ${slice("%w", 0, 3)} vector<3xi8>; %e = vector.insert_strided_slice %h, %v {offsets = [0], strides = [1]} : vector<3xi8> into $row; %f = ${insertSlice("%u", "%e", 1)}; %r = ${slice("%f", 0, 2)} vector<2xi8>`, "extract_strided_slice insert_strided_slice insert_strided_slice extract_strided_slice"],
  ["a scalable mask is not full at its base size", "%r = vector.create_mask %c4 : vector<[4]xi1>", "create_mask"],
  ["a scalable step has no last lane", "%s = vector.step : vector<[4]xindex>; %e = arith.constant dense<4> : vector<[4]xindex>; %r = arith.cmpi ult, %s, %e : vector<[4]xindex>; %k = arith.andi %r, %r : vector<[4]xi1>", "step cmpi"],
  ["a masked-off element is not its own sum", "%r = vector.mask %on { vector.reduction <add>, %u : $one into i8 } : vector<1xi1> -> i8", "mask reduction"],
  ["reducing no dimension still adds the accumulator", "%r = vector.multi_reduction <add>, %v, %w [] : $row to $row", "addi"],
  ["only a sum takes an addend", `${dot("maxsi")}; %r = arith.addi %x, %d : i8`, "contract addi"],
  ["a gapped memref has no plain load", "%r = vector.maskedload %gaps[%i], %yes, %v : $gapped, $mask, $row into $row", "maskedload"],
  ["a tensor has no masked load", gather("%t", "$tensor", "%m"), "step gather"],
  ["a masked read written back stores padding", `%e = ${read("%t", "%c0", ", %m")}; %r = ${write("%e", "%t", "%c0")}`, "transfer_read transfer_write"],
  ["a read under vector.mask is not the written vector", `%e = ${write("%v", "%t", "%c0")}; %r = vector.mask %m { ${read("%e", "%c0")} } : $mask -> $row`, "transfer_write mask transfer_read"],
  ["a write under vector.mask keeps part of the last", `%e = ${write("%v", "%t", "%i")}; %r = vector.mask %m { ${write("%w", "%e", "%i")} } : $mask -> $tensor`, "transfer_write mask transfer_write"],
  ["writes that overlap are not passed", `%e = ${write("%v", "%t", "%c0")}; %f = ${write("%w", "%e", "%c2")}; %r = ${read("%f", "%c0")}`, "transfer_write transfer_write transfer_read"],
];

for (const [body, expected] of REWRITES) test(body, () => assert.equal(remains(body), expected));
for (const [name, body, expected] of UNSOUND_NEIGHBOURS) test(name, () => assert.equal(remains(body), expected));

test("a masked op is not merged with its unmasked twin", () => {
  const sum = "vector.reduction <add>, %v : $row into i8";
  const body = `%e = ${sum}; %f = vector.mask %m { ${sum} } : $mask -> i8; %r = arith.subi %e, %f : i8`;
  assert.equal(remains(body, "cse"), "reduction mask reduction subi");
});

test("a scalable transfer is not known to be in bounds", () => {
  const text = `func.func @f(%b: memref<4xi8>, %v: vector<[4]xi8>) {
    %c0 = arith.constant 0 : index
    vector.transfer_write %v, %b[%c0] : vector<[4]xi8>, memref<4xi8>
    return
  }`;
  assert.doesNotMatch(optimized(text, "canonicalize"), /in_bounds/);
  assert.match(optimized(text.replaceAll("[4]", "4"), "canonicalize"), /in_bounds = \[true\]/);
});

test("moving constant elements keeps the payload of a NaN", () => {
  const text = `func.func @f() -> vector<2xf16> {
    %v = arith.constant dense<[0x7D01, 1.0]> : vector<2xf16>
    %r = vector.shuffle %v, %v [1, 0] : vector<2xf16>, vector<2xf16>
    return %r : vector<2xf16>
  }`;
  assert.match(optimized(text, "canonicalize"), /dense<\[1.000000e\+00, 0x7D01\]>/);
});

test("a masked write keeps the cast of its destination, since the mask holds one op", () => {
  const text = `func.func @f(%m: vector<2xi1>, %v: vector<2xf32>, %i: index, %t: tensor<4xf32>) -> tensor<?xf32> {
    %d = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
    %r = vector.mask %m { vector.transfer_write %v, %d[%i] : vector<2xf32>, tensor<?xf32> } : vector<2xi1> -> tensor<?xf32>
    return %r : tensor<?xf32>
  }`;
  assert.match(optimized(text, "canonicalize"), /tensor\.cast.*vector\.mask/s);
});
