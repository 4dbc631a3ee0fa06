import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse } from "../../api/ir.ts";
import { type JudgeOptions, judge } from "./judge.ts";
import { describeComparison } from "./report.ts";

async function report(before: string, after: string, options: JudgeOptions = {}) {
  const [a, b] = [before, after].map((text) => parse(text).regions[0].body.ops[0]);
  return describeComparison(await judge("f", a, b, { samples: 100, maxSteps: 100_000, proofSeconds: 0, ...options }));
}

const matmul = (type: string) => `func.func @f(%a: ${type}, %b: ${type}, %c: ${type}) -> ${type} {
  %r = linalg.matmul ins(%a, %b : ${type}, ${type}) outs(%c : ${type}) -> ${type}
  return %r : ${type} }`;

/** Tiled along K. With `isBackwards`, it adds the tiles up in the other order. */
function tiled(type: string, step: number, offset = "%k", isBackwards = false) {
  const any = type.replace(/\d+x/g, "?x");
  return `func.func @f(%a: ${type}, %b: ${type}, %c: ${type}) -> ${type} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %step = arith.constant ${step} : index
    %m = tensor.dim %a, %c0 : ${type}
    %depth = tensor.dim %a, %c1 : ${type}
    %n = tensor.dim %b, %c1 : ${type}
    %r = scf.for %i = %c0 to %depth step %step iter_args(%sum = %c) -> ${type} {
      %size = affine.min affine_map<(i)[n] -> (n - i, ${step})>(%i)[%depth]
      %k = affine.apply affine_map<(i, s)[n] -> (${isBackwards ? "n - i - s" : "i"})>(%i, %size)[%depth]
      %x = tensor.extract_slice %a[0, ${offset}] [%m, %size] [1, 1] : ${type} to ${any}
      %y = tensor.extract_slice %b[%k, 0] [%size, %n] [1, 1] : ${type} to ${any}
      %z = linalg.matmul ins(%x, %y : ${any}, ${any}) outs(%sum : ${type}) -> ${type}
      scf.yield %z : ${type}
    }
    return %r : ${type} }`;
}

test("sizes grow past two of the new version's tiles, and the verdict says how far", async () => {
  const type = "tensor<?x?xi32>";
  assert.match(await report(matmul(type), tiled(type, 200, "0")), /result #0 differs.*of shape \[2, 201\]/s);
  assert.match(
    await report(matmul(type), tiled(type, 200)),
    /agree.*dynamic sizes: %arg0 \d\.\.\d+ x \d\.\.[45]\d\d,/s,
  );
});

test("a sum may round in another order, but not lose a term, also in a narrow type", async () => {
  for (const type of ["tensor<?x?xf32>", "tensor<2x2xf32>", "tensor<?x?xbf16>"]) {
    const options = { samples: 30, maxSteps: 5000 };
    assert.match(await report(matmul(type), tiled(type, 1, "%k", true), options), /agree.*rounding in another order/);
    assert.match(await report(matmul(type), tiled(type, 1, "%k", true), { ...options, tolerance: 0 }), /differs/);
    assert.match(await report(matmul(type), tiled(type, 1, "0", true), options), /differs/);
  }
});

const scalar = (signature: string, body: string) => `func.func @f${signature} {\n${body.replaceAll(";", "\n")}\n}`;

test("a tolerance does not hide a dropped clamp", async () => {
  const product = "%p = arith.mulf %x, %y fastmath<fast> : f32;";
  const clamp = "%limit = arith.constant 900.0 : f32; %r = arith.minimumf %p, %limit : f32; return %r : f32";
  const of = (body: string) => scalar("(%x: f32, %y: f32) -> f32", product + body);
  assert.match(await report(of(clamp), of("return %p : f32")), /before: 900\n/);
});

test("an argument may be poison, unless that is ruled out", async () => {
  const of = (op: string) =>
    scalar("(%c: i1, %x: i1) -> i1", `%false = arith.constant false; %r = ${op} : i1; return %r : i1`);
  const versions = [of("arith.select %c, %x, %false"), of("arith.andi %c, %x")] as const;
  assert.match(await report(...versions), /becomes poison.*%arg1 = poison/s);
  assert.match(await report(...versions, { poison: false }), /agree/);
});

test("buffers may overlap, unless the original takes them to be apart", async () => {
  const of = (attribute: string, order: number[]) => {
    const stores = ["memref.store %x, %a[%c0] : memref<4xi8>;", "memref.store %y, %b[%c3] : memref<4xi8>;"];
    const body = `%c0 = arith.constant 0 : index; %c3 = arith.constant 3 : index; ${order.map((i) => stores[i]).join("")} return`;
    return scalar(`(%a: memref<4xi8> ${attribute}, %b: memref<4xi8>, %x: i8, %y: i8)`, body);
  };
  assert.match(
    await report(of("", [0, 1]), of("", [1, 0]), { samples: 300 }),
    /which begins 3 elements before the start of %arg0/,
  );
  assert.match(await report(of("", [0, 1]), of("", [1, 0]), { overlap: false }), /agree/);
  assert.match(await report(of("{llvm.noalias}", [0, 1]), of("", [1, 0])), /agree/);
});

test("scalable vectors are tried at several lengths", async () => {
  const of = (mask: string) =>
    scalar(
      "(%v: vector<[4]xi32>) -> vector<[4]xi32>",
      `%c4 = arith.constant 4 : index; %s = vector.vscale; %n = arith.muli %s, %c4 : index; %m = ${mask} : vector<[4]xi1>;
      %zero = arith.constant dense<0> : vector<[4]xi32>; %r = arith.select %m, %v, %zero : vector<[4]xi1>, vector<[4]xi32>;
      return %r : vector<[4]xi32>`,
    );
  const all = of("vector.constant_mask [4]");
  assert.match(await report(all, of("vector.create_mask %n"), { samples: 10 }), /agree.*vscale: +1, 2, 4, 16/s);
  assert.match(await report(all, of("vector.create_mask %c4")), /differs when vscale is 2/);
});

test("coverage leads to a size that no constant names, and says what it never reached", async () => {
  const of = (wanted: number) =>
    scalar(
      "(%t: tensor<?xi8>) -> i1",
      `%c0 = arith.constant 0 : index; %n = tensor.dim %t, %c0 : tensor<?xi8>; %m = affine.apply affine_map<(n) -> (n * 4 + 150)>(%n);
      %w = arith.constant ${wanted} : index; %r = arith.cmpi eq, %m, %w : index; return %r : i1`,
    );
  assert.match(await report(of(-1), of(1002), { samples: 300 }), /of shape \[213\]/);
  assert.match(
    await report(of(-1), of(-2), { samples: 20 }),
    /never reached: a true result of 'arith.cmpi' at .*:\d+:\d+/,
  );
});

test("tensors may become buffers, and results out-parameters or updates in place", async () => {
  const buffer = "memref<?xi8, strided<[?], offset: ?>>";
  const tensors = scalar(
    "(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8>",
    "%r = linalg.add ins(%a, %a : tensor<?xi8>, tensor<?xi8>) outs(%b : tensor<?xi8>) -> tensor<?xi8>; return %r : tensor<?xi8>",
  );
  const lowered = (rest: string, into: string, end = "return") =>
    scalar(
      `(%a: ${buffer}, %b: ${buffer}${rest}`,
      `linalg.add ins(%a, %a : ${buffer}, ${buffer}) outs(${into} : ${buffer}); ${end}`,
    );
  for (const [rest, right, end] of [
    [`) -> ${buffer}`, "%b", `return %b : ${buffer}`],
    [`, %out: ${buffer})`, "%out"],
    [")", "%b"],
  ]) {
    assert.match(await report(tensors, lowered(rest, right, end), { samples: 20 }), /agree/);
    assert.match(await report(tensors, lowered(rest, "%a", end)), /result #0 (differs|becomes poison)/);
  }
});

test("what is too large for the interpreter is compared as compiled code", async () => {
  const type = "tensor<24x24xf32>";
  const options = { maxSteps: 1000, compiler: { context: async () => createContext() } };
  assert.match(
    await report(matmul(type), tiled(type, 8), { maxSteps: 1000 }),
    /not tested, because the original does not finish/,
  );
  assert.match(await report(matmul(type), tiled(type, 8, "%k", true), options), /agree on 8 inputs as compiled code/);
  assert.match(await report(matmul(type), tiled(type, 8, "0"), options), /differs at \[0, 0\].*in compiled code/);
});

test("sizes stay affordable beside large static ones, and may have to be 0", async () => {
  const wide = scalar("(%t: tensor<?x?x?x2000xi8>)", "return");
  assert.match(await report(wide, wide, { samples: 30, maxSteps: 20_000 }), /agree/);
  const empty = scalar("(%t: tensor<?xi8>)", "%e = tensor.cast %t : tensor<?xi8> to tensor<0xi8>; return");
  assert.match(await report(empty, empty), /agree.*dynamic sizes: %arg0 0\n?/s);
});
