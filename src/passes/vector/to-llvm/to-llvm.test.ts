import assert from "node:assert/strict";
import { test } from "node:test";
import { COMBINING_KINDS } from "../../../dialects/vector/ops.ts";
import { optimized } from "../../../testing/on-demand.ts";
import { afterPasses, contraction, opsOf, vectorProgram } from "../../../testing/vectors.ts";

const lowered = (program, options = "") => afterPasses(program, `convert-vector-to-llvm{${options}}`);

/** Tests that the pass keeps the values of a program, and leaves of its vector ops these of the llvm dialect. */
function lowers(title, parameters, body, type, expected, options?) {
  test(title, () => {
    const text = lowered(vectorProgram(parameters, body, type), options);
    assert.equal(opsOf("vector", text.replaceAll("llvm.intr.vector", "")), "");
    assert.match(opsOf("llvm", text), expected);
  });
}

const ZERO = "%z = arith.constant 0 : index";

lowers(
  "a scalar fills every row",
  "%x: i32",
  "%r = vector.broadcast %x : i32 to V<2x3>",
  "V<2x3>",
  /shufflevector insertvalue/,
);
lowers(
  "a lane at an index that is not known",
  "%a: V<2x3>, %i: index",
  "%x = vector.extract %a[1, %i] : i32 from V<2x3>; %r = vector.insert %x, %a[0, %i] : i32 into V<2x3>",
  "V<2x3>",
  /extractelement insertelement insertvalue/,
);
lowers(
  "a shuffle of rows, one of them poison",
  "%a: V<2x2>, %b: V<1x2>",
  "%r = vector.shuffle %a, %b [2, -1, 0] : V<2x2>, V<1x2>",
  "V<3x2>",
  /extractvalue insertvalue/,
);
lowers(
  "slices",
  "%a: V<3x4>, %b: V<2x2x3>",
  `%s = vector.extract_strided_slice %a {offsets = [1, 1], sizes = [2, 2], strides = [1, 1]} : V<3x4> to V<2x2>
  %r = vector.insert_strided_slice %s, %b {offsets = [1, 0, 1], strides = [1, 1]} : V<2x2> into V<2x2x3>`,
  "V<2x2x3>",
  /shufflevector/,
);
for (const [row, double, expected] of [
  ["2", "4", /shufflevector/],
  ["[2]", "[4]", /deinterleave2 intr.vector.interleave2/],
])
  lowers(
    `interleaving rows of ${double}`,
    `%a: V<2x${double}>`,
    `%even, %odd = vector.deinterleave %a : V<2x${double}> -> V<2x${row}>
    %r = vector.interleave %odd, %even : V<2x${row}> -> V<2x${double}>`,
    `V<2x${double}>`,
    expected,
  );
lowers(
  "elements",
  "%a: V<2x2>",
  "%e:4 = vector.to_elements %a : V<2x2>; %r = vector.from_elements %e#3, %e#0, %e#0, %e#1 : V<2x2>",
  "V<2x2>",
  /extractelement.*insertelement/,
);
lowers(
  "runs of a scalable vector",
  "%a: V<[4]>",
  "%s = vector.scalable.extract %a[2] : V<2> from V<[4]>; %r = vector.scalable.insert %s, %a[0] : V<2> into V<[4]>",
  "V<[4]>",
  /vector.extract intr.vector.insert/,
);
lowers("a bitcast", "%a: V<2x1>", "%r = vector.bitcast %a : V<2x1> to vector<2x4xi8>", "vector<2x4xi8>", /bitcast/);
lowers(
  "a multiply-add",
  "%a: vector<2x2xf32>",
  "%r = vector.fma %a, %a, %a : vector<2x2xf32>",
  "vector<2x2xf32>",
  /fmuladd/,
);
lowers("a fixed step is a constant", "", "%r = vector.step : vector<3xindex>", "vector<3xindex>", /^$/);
lowers("a scalable step", "", "%r = vector.step : vector<[3]xindex>", "vector<[3]xindex>", /stepvector/);
lowers("a scalable mask", "%i: index", "%r = vector.create_mask %i : M<[4]>", "M<[4]>", /stepvector/);
lowers(
  "a mask of one column",
  "%i: index",
  "%one = arith.constant 1 : index; %r = vector.create_mask %i, %one : M<2x1>",
  "M<2x1>",
  /insertvalue/,
);

test("masks compare in 32 bits unless told otherwise", () => {
  const program = vectorProgram(
    "%i: i8",
    "%n = arith.index_cast %i : i8 to index; %r = vector.create_mask %n : M<4>",
    "M<4>",
  );
  assert.match(lowered(program), /cmpi .* vector<4xi32>/);
  assert.match(lowered(program, "force-32bit-vector-indices=false"), /cmpi .* vector<4xi64>/);
});

test("the bound of a mask may need more than 32 bits", () => {
  const program = vectorProgram("%n: index", "%r = vector.create_mask %n : M<4>", "M<4>");
  const inputs = [3n, 4n, 2n ** 31n, 2n ** 32n, 4n - 2n ** 32n].map((bound) => [bound]);
  assert.match(afterPasses(program, "convert-vector-to-llvm", { inputs }), /maxsi.*minsi/s);
});

test("every kind of reduction keeps its value, with and without a mask and an accumulator", () => {
  const floats = COMBINING_KINDS.filter((kind) => /^(add|mul)$|f$/.test(kind)).map((kind) => [kind, "f32"]);
  const integers = COMBINING_KINDS.filter((kind) => !kind.endsWith("f")).map((kind) => [kind, "i8"]);
  for (const [kind, type] of [...floats, ...integers]) {
    const reduce = (acc) => `vector.reduction <${kind}>, %a${acc} : vector<2x${type}> into ${type}`;
    const body = `%x = vector.mask %m { ${reduce("")} } : M<2> -> ${type}; %r = ${reduce(", %x")}`;
    assert.doesNotMatch(lowered(vectorProgram(`%a: vector<2x${type}>, %m: M<2>`, body, type)), / vector\./);
  }
});

test("the lanes that a mask leaves off never win a maximum", () => {
  const body = "%r = vector.mask %m { vector.reduction <maximumf>, %a : vector<2xf32> into f32 } : M<2> -> f32";
  assert.match(lowered(vectorProgram("%a: vector<2xf32>, %m: M<2>", body, "f32")), /dense<0xFF800000>/);
});

lowers(
  "a masked reduction of a scalable vector",
  "%a: vector<[2]xindex>, %m: M<[2]>",
  "%r = vector.mask %m { vector.reduction <add>, %a : vector<[2]xindex> into index } : M<[2]> -> index",
  "index",
  /vscale intr.vp.reduce.add/,
);

test("reassociate-fp-reductions frees the order of a sum", () => {
  const program = vectorProgram("%a: vector<2xf32>", "%r = vector.reduction <add>, %a : vector<2xf32> into f32", "f32");
  assert.match(lowered(program, "reassociate-fp-reductions"), /fastmath<reassoc>/);
});

lowers(
  "a product by LLVM's intrinsic, which counts by columns",
  "%a: V<2x3>, %b: V<3x2>, %c: V<2x2>",
  `%r = ${contraction("ik,kj->ij")} %a, %b, %c : V<2x3>, V<3x2> into V<2x2>`,
  "V<2x2>",
  /matrix.multiply/,
  "vector-contract-lowering=llvmintr",
);
lowers(
  "a transpose by LLVM's intrinsic",
  "%a: V<2x3>",
  "%r = vector.transpose %a, [1, 0] : V<2x3> to V<3x2>",
  "V<3x2>",
  /matrix.transpose/,
  "vector-transpose-lowering=llvmintr",
);

// A memref pads each of these elements to whole bytes, and LLVM's vectors do not.
for (const element of ["i32", "i1", "i4", "i12"]) {
  const buffer = `memref<4x${element}>`;
  const row = `vector<3x${element}>`;
  const parameters = `%b: ${buffer}, %v: ${row}, %m: M<3>`;
  const accesses = (title, read, write, expected) =>
    lowers(
      `${title} of ${element}`,
      parameters,
      `${ZERO}; %one = arith.constant 1 : index; %r = ${read}; ${write}`,
      row,
      expected,
    );
  const masked = (name) => `vector.${name} %b[%z], %m, %v : ${buffer}, M<3>, ${row}`;
  accesses(
    "loads and stores",
    `vector.load %b[%one] : ${buffer}, ${row}`,
    `vector.store %v, %b[%z] : ${buffer}, ${row}`,
    /load.* store/,
  );
  accesses(
    "masked accesses",
    `${masked("maskedload")} into ${row}`,
    masked("maskedstore"),
    /masked.load.* intr.masked.store/,
  );
  accesses(
    "packed accesses",
    `${masked("expandload")} into ${row}`,
    masked("compressstore"),
    /expandload.*compressstore/,
  );
}

lowers(
  "a read past the end is masked",
  "%b: memref<?xi32>, %x: i32",
  `${ZERO}; %r = vector.transfer_read %b[%z], %x : memref<?xi32>, V<4>`,
  "V<4>",
  /masked.load/,
);
lowers(
  "gathers and scatters",
  "%b: memref<4xi32>, %v: V<2x2>, %m: M<2x2>, %n: M<2>",
  `${ZERO}; %at = arith.constant dense<[[3, 1], [0, 0]]> : V<2x2>; %to = arith.constant dense<[2, 0]> : V<2>
  %r = vector.gather %b[%z][%at], %m, %v : memref<4xi32>, V<2x2>, M<2x2>, V<2x2> into V<2x2>
  vector.scatter %b[%z][%to], %n, %to : memref<4xi32>, V<2>, M<2>, V<2>`,
  "V<2x2>",
  /masked.gather.*masked.scatter/,
);

test("an access is aligned as its elements are, unless told otherwise", () => {
  const program = vectorProgram("%b: memref<4xi32>", `${ZERO}; %r = vector.load %b[%z] : memref<4xi32>, V<4>`, "V<4>");
  assert.match(lowered(program), /alignment = 4 /);
  assert.match(lowered(program, "use-vector-alignment"), /alignment = 16 /);
});

function typeCast(shape) {
  const cast = `vector.type_cast %b : memref<${shape}xi32> to memref<V<${shape}>>`;
  return vectorProgram(
    `%b: memref<${shape}xi32>`,
    `%c = ${cast}; %r = memref.load %c[] : memref<V<${shape}>>`,
    `V<${shape}>`,
  );
}

test("a type_cast is lowered only if the rows that it makes have no padding", () => {
  assert.equal(opsOf("vector", lowered(typeCast("3x2"))), "");
  assert.equal(opsOf("vector", lowered(typeCast("2x3"))), "type_cast");
});

test("a masked load with a stride is left, since LLVM's has none", () => {
  const buffer = "memref<4xi32, strided<[2]>>";
  const body = `${ZERO}; %r = vector.maskedload %b[%z], %m, %v : ${buffer}, M<2>, V<2> into V<2>`;
  assert.equal(
    opsOf("vector", lowered(vectorProgram(`%b: ${buffer}, %m: M<2>, %v: V<2>`, body, "V<2>"))),
    "maskedload",
  );
});

test("printing calls the runner's library", () => {
  const body = `vector.print %x : f16 punctuation <comma>; vector.print %n : i8; vector.print str "done"`;
  const calls = optimized(vectorProgram("%x: f16, %n: i8", body), "convert-vector-to-llvm").match(/(?<=call @)\w+/g);
  assert.deepEqual(calls, ["printF16", "printComma", "printI64", "printNewline", "printString"]);
});

test("convert-to-llvm lowers the ops on rows by itself", () => {
  const program = vectorProgram("%a: V<2>", "%r = vector.reduction <mul>, %a : V<2> into i32", "i32");
  assert.equal(opsOf("llvm", optimized(program, "convert-to-llvm")), "func intr.vector.reduce.mul return");
});

test("an extraction of poison, or of everything, is not traced through the op before it", () => {
  const body = `%s = vector.shuffle %a, %a [0, 3] : V<2>, V<2>; %all = vector.extract %s[] : V<2> from V<2>
    %c = vector.shape_cast %all : V<2> to V<2x1>; %r = vector.extract %c[-1, 0] : i32 from V<2x1>`;
  assert.doesNotMatch(optimized(vectorProgram("%a: V<2>", body, "i32"), "convert-to-llvm"), /vector\.extract/);
});

test("an op that is too large to take apart is refused at once", () => {
  const huge = "V<100000x100000>";
  for (const [body, type] of [
    [`%r = vector.transpose %a, [1, 0] : ${huge} to ${huge}`, huge],
    [`%r = vector.broadcast %x : i32 to ${huge}`, huge],
    [`%r = ${contraction("ik,kj->ij")} %m, %m, %m : V<512x512>, V<512x512> into V<512x512>`, "V<512x512>"],
  ])
    assert.throws(
      () => optimized(vectorProgram(`%a: ${huge}, %m: V<512x512>, %x: i32`, body, type), "convert-vector-to-llvm"),
      /^[^\n]*'vector\.\w+' op works on more than 1048576 lanes/,
    );
});
