import assert from "node:assert/strict";
import { test } from "node:test";
import { diagnosticsOf, matching, withScript } from "../../testing/scripts.ts";
import { afterPasses, afterPatterns, contraction, opsOf, vectorProgram } from "../../testing/vectors.ts";

/** Tests that `patterns` keep the values of `program`, and leave these vector ops. */
function leaves(title, patterns, program, expected) {
  test(`${patterns}: ${title}`, () => assert.equal(opsOf("vector", afterPatterns(program, patterns)), expected));
}

const unary = (op, from, to) => vectorProgram(`%a: ${from}`, `%r = vector.${op} : ${from} to ${to}`, to);
const transpose = (order, from, to) => unary(`transpose %a, [${order}]`, from, to);

function contract(formula, lhs, rhs, acc, mask?) {
  const op = `${contraction(formula)} %a, %b, %c : ${lhs}, ${rhs} into ${acc}`;
  const parameters = `%a: ${lhs}, %b: ${rhs}, %c: ${acc}${mask ? `, %m: ${mask}` : ""}`;
  return vectorProgram(parameters, `%r = ${mask ? `vector.mask %m { ${op} } : ${mask} -> ${acc}` : op}`, acc);
}

const MATMUL = contract("ik,kj->ij", "V<2x3>", "V<3x2>", "V<2x2>");
const lowerContraction = (strategy) => `lower_contraction lowering_strategy = "${strategy}"`;

leaves("a product", "lower_contraction", MATMUL, "transpose extract outerproduct");
leaves("a product", lowerContraction("dot"), MATMUL, "transpose extract reduction insert");
leaves("then its outer products", "lower_contraction; lower_outerproduct", MATMUL, "extract broadcast insert");
leaves(
  "a masked product of narrow factors",
  "lower_contraction",
  contract("ki,k->i", "vector<3x2xi8>", "vector<3xi8>", "V<2>", "M<2x3>"),
  "transpose extract mask outerproduct",
);
leaves("a dot product", lowerContraction("dot"), contract("k,k->", "V<3>", "V<3>", "i32"), "reduction");
leaves(
  "a batch",
  lowerContraction("dot"),
  contract("ik,ki->i", "V<2x3>", "V<3x2>", "V<2>"),
  "extract insert reduction",
);
leaves(
  "sums of one term",
  lowerContraction("parallelarith"),
  contract("ik,k->i", "V<2x1>", "V<1>", "V<2>"),
  "broadcast transpose extract",
);
leaves(
  "scalable columns cannot be listed",
  lowerContraction("dot"),
  contract("ik,k->i", "V<[2]x3>", "V<3>", "V<[2]>"),
  "contract",
);

function reduce(dims, from, to) {
  const mask = from.replace("V", "M");
  const op = `vector.multi_reduction <maxsi>, %a, %c [${dims}] : ${from} to ${to}`;
  return vectorProgram(`%a: ${from}, %c: ${to}, %m: ${mask}`, `%r = vector.mask %m { ${op} } : ${mask} -> ${to}`, to);
}

leaves("scattered dimensions", "lower_multi_reduction", reduce("0, 2", "V<2x3x2>", "V<3>"), "transpose extract");
leaves(
  "every dimension",
  'lower_multi_reduction lowering_strategy = "innerreduction"',
  reduce("0, 1", "V<2x3>", "i32"),
  "shape_cast mask reduction",
);

test("lower-vector-multi-reduction takes its strategy", () => {
  const pipeline = "func.func(lower-vector-multi-reduction{lowering-strategy=inner-reduction})";
  assert.equal(opsOf("vector", afterPasses(reduce("1", "V<2x3>", "V<2>"), pipeline)), "extract mask reduction insert");
});

leaves("whole rows move", "lower_transpose", transpose("1, 0, 2", "V<2x3x2>", "V<3x2x2>"), "extract insert");
leaves("one column", "lower_transpose", transpose("1, 0", "V<3x1>", "V<1x3>"), "shape_cast");
leaves(
  "a matrix among unit dimensions",
  "lower_transpose lowering_strategy = shuffle_1d",
  transpose("2, 1, 0", "V<2x1x3>", "V<3x1x2>"),
  "shape_cast shuffle",
);
leaves(
  "16 by 16",
  "lower_transpose lowering_strategy = shuffle_16x16",
  transpose("1, 0", "V<16x16>", "V<16x16>"),
  "extract shuffle insert",
);
for (const [rows, expected] of [
  [4, "extract shuffle insert shape_cast"],
  [8, "extract shuffle insert"],
])
  leaves(
    `${rows} by 8`,
    "lower_transpose avx2_lowering_strategy = true",
    transpose("1, 0", `vector<${rows}x8xf32>`, `vector<8x${rows}xf32>`),
    expected,
  );

leaves("a column", "lower_broadcast", unary("broadcast %a", "V<2x1>", "V<2x2x3>"), "extract broadcast insert");
leaves("scalable rows cannot be listed", "lower_broadcast", unary("broadcast %a", "V<2>", "V<[2]x2>"), "broadcast");
leaves(
  "rows with a common factor",
  "lower_shape_cast",
  unary("shape_cast %a", "V<2x6>", "V<3x4>"),
  "extract extract_strided_slice insert_strided_slice insert",
);
leaves("rows with none", "lower_shape_cast", unary("shape_cast %a", "V<2x3>", "V<3x2>"), "extract insert");
leaves(
  "scalable rows",
  "lower_shape_cast",
  unary("shape_cast %a", "V<3x[4]>", "V<2x[6]>"),
  "extract scalable.extract scalable.insert insert",
);

leaves(
  "sizes that are not known",
  "lower_create_mask",
  vectorProgram("%i: index, %j: index", "%r = vector.create_mask %i, %j : M<2x3>", "M<2x3>"),
  "create_mask insert",
);
leaves("constants", "lower_masks", vectorProgram("", "%r = vector.constant_mask [1, 2] : M<2x3>", "M<2x3>"), "");

const ZERO = "%z = arith.constant 0 : index";
const along = (dims) => `permutation_map = affine_map<(i, j) -> (${dims})>`;
const BUFFER = "memref<2x3xi32>";

function read(type, attributes, mask?) {
  const op = `vector.transfer_read %b[%z, %z], %x${mask ? ", %m" : ""} {${attributes}} : ${BUFFER}, ${type}`;
  return vectorProgram(`%b: ${BUFFER}, %x: i32${mask ? `, %m: ${mask}` : ""}`, `${ZERO}; %r = ${op}`, type);
}

function write(type, attributes, mask?) {
  const op = `vector.transfer_write %v, %b[%z, %z]${mask ? ", %m" : ""} {${attributes}} : ${type}, ${BUFFER}`;
  return vectorProgram(`%b: ${BUFFER}, %v: ${type}${mask ? `, %m: ${mask}` : ""}`, `${ZERO}; ${op}`);
}

const PERMUTATIONS = "transfer_permutation_patterns";
leaves("a transposed read", PERMUTATIONS, read("V<4x2>", along("j, i"), "M<2x4>"), "transfer_read transpose");
leaves(
  "a repeated read",
  PERMUTATIONS,
  read("V<2x4>", `${along("0, j")}, in_bounds = [true, false]`),
  "transfer_read broadcast",
);
leaves("a write of a column", PERMUTATIONS, write("V<3>", along("i"), "M<3>"), "broadcast transpose transfer_write");
leaves("a masked read", "lower_transfer", read("V<3>", "", "M<3>"), "broadcast maskedload");
leaves("a write", "lower_transfer max_transfer_rank = 2", write("V<2x3>", ""), "store");
leaves("a write past the end stays", "lower_transfer", write("V<4>", ""), "transfer_write");
leaves("a read", "transfer_to_scf full_unroll = true", read("V<2x3>", ""), "broadcast transfer_read insert");

test("a negative rank is refused", () => {
  const steps = `${matching("f", "func.func")}
    transform.apply_patterns to %f { transform.apply_patterns.vector.transfer_to_scf max_transfer_rank = -1 } : OP`;
  assert.match(diagnosticsOf(withScript(read("V<3>", ""), steps))[0], /non-negative/);
});

const MASKED_ACCESSES = vectorProgram(
  "%b: memref<4xi32>, %x: i32, %m: M<2>, %n: M<2>",
  `${ZERO}; %at = arith.constant dense<[3, 1]> : V<2>
  %v = vector.mask %m { vector.transfer_read %b[%z], %x, %n : memref<4xi32>, V<2> } : M<2> -> V<2>
  vector.mask %n { vector.transfer_write %at, %b[%z] : V<2>, memref<4xi32> } : M<2>
  %r = vector.mask %m { vector.gather %b[%z][%at], %n, %v : memref<4xi32>, V<2>, M<2>, V<2> into V<2> } : M<2> -> V<2>`,
  "V<2>",
);
leaves(
  "an op's own mask still counts",
  "lower_masked_transfers",
  MASKED_ACCESSES,
  "transfer_read transfer_write gather",
);

test("lower-vector-mask leaves no vector.mask around an access", () => {
  assert.doesNotMatch(afterPasses(MASKED_ACCESSES, "func.func(lower-vector-mask)"), /vector\.mask /);
});

const TRIM = "cast_away_vector_leading_one_dim";
const box = "{offsets = [0, 1], sizes = [1, 2], strides = [1, 1]}";

test("leading unit dimensions are left only on arguments and results", () => {
  const program = vectorProgram(
    `%b: ${BUFFER}, %x: i32, %a: V<1x3>`,
    `${ZERO}; %m = vector.constant_mask [1, 2] : M<1x3>
    %v = vector.transfer_read %b[%z, %z], %x, %m : ${BUFFER}, V<1x3>
    %sum = arith.addi %v, %a : V<1x3>
    %part = vector.extract_strided_slice %sum ${box} : V<1x3> to V<1x2>
    %moved = vector.insert_strided_slice %part, %a {offsets = [0, 0], strides = [1, 1]} : V<1x2> into V<1x3>
    %w = vector.insert %x, %moved[0, 2] : i32 into V<1x3>
    vector.transfer_write %w, %b[%z, %z] : V<1x3>, ${BUFFER}`,
  );
  const withUnits = afterPatterns(program, TRIM).match(/= [\w.]+.*vector<1x/g) ?? [];
  assert.equal(opsOf("vector", withUnits.join("\n")), "extract");
});

leaves("a contraction", TRIM, contract("ik,kj->ij", "V<1x3>", "V<3x2>", "V<1x2>"), "extract contract broadcast");
leaves(
  "a unit dimension that may be out of bounds stays",
  TRIM,
  vectorProgram(
    `%b: ${BUFFER}, %v: V<1x3>, %i: index`,
    `${ZERO}; vector.transfer_write %v, %b[%i, %z] : V<1x3>, ${BUFFER}`,
  ),
  "transfer_write",
);

leaves(
  "a product, as vectorization writes it",
  "reduction_to_contract",
  vectorProgram(
    "%a: V<2x3>, %b: V<3x4>, %c: V<2x4>",
    `%wide = vector.broadcast %a : V<2x3> to V<4x2x3>
    %x = vector.transpose %wide, [1, 2, 0] : V<4x2x3> to V<2x3x4>
    %y = vector.broadcast %b : V<3x4> to V<2x3x4>
    %terms = arith.muli %x, %y : V<2x3x4>
    %r = vector.multi_reduction <add>, %terms, %c [1] : V<2x3x4> to V<2x4>`,
    "V<2x4>",
  ),
  "contract",
);
leaves(
  "a transposed result",
  "reduction_to_contract",
  vectorProgram(
    "%a: V<2x3>, %b: V<3x4>, %c: V<4x2>",
    `%start = vector.transpose %c, [1, 0] : V<4x2> to V<2x4>
    %sums = ${contraction("ik,kj->ij")} %a, %b, %start : V<2x3>, V<3x4> into V<2x4>
    %r = vector.transpose %sums, [1, 0] : V<2x4> to V<4x2>`,
    "V<4x2>",
  ),
  "contract",
);

for (const [title, move, type] of [
  ["a transpose", "transpose %a, [1, 0] : V<2x3>", "V<3x2>"],
  ["a broadcast", "broadcast %a : V<2x3>", "V<2x2x3>"],
])
  test(`sink_ops: ${title} moves after arithmetic`, () => {
    const body = `%x = vector.${move} to ${type}; %two = arith.constant dense<2> : ${type}; %r = arith.subi %x, %two : ${type}`;
    assert.match(
      afterPatterns(vectorProgram("%a: V<2x3>", body, type), "sink_ops"),
      /subi.*vector<2x3xi32>\n.*vector\./,
    );
  });

test("sink_ops: only the lane that is read is computed", () => {
  const body = "%x = arith.muli %a, %a : V<3>; %r = vector.extract %x[1] : i32 from V<3>";
  assert.match(afterPatterns(vectorProgram("%a: V<3>", body, "i32"), "sink_ops"), /muli .* : i32/);
});
