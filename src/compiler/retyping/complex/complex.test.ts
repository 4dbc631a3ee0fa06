import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeNpy, dialectsFor, encodeNpy, parse, print, runPasses } from "../../../index.ts";
import { mainOf, modelOf } from "../../../testing/compiled.ts";
import { assertGives, assertTensor, tensorFrom } from "../../../testing/examples.ts";
import { formatTensor } from "../../../tools/calls/tensor-text.ts";

const C = "complex<f64>";

test("each op of the dialect, at 3 + 4i", async () => {
  const turn = Math.atan2(4, 3);
  const polar = (size, angle) => `${C}=(${size * Math.cos(angle)},${size * Math.sin(angle)})`;
  const results = {
    "abs %z": "f64=5",
    "angle %z": `f64=${turn}`,
    "conj %z": `${C}=(3,-4)`,
    "exp %z": polar(Math.exp(3), 4),
    "log %z": `${C}=(${Math.log(5)},${turn})`,
    "log1p %z": `${C}=(${Math.log(32) / 2},${Math.PI / 4})`,
    "sqrt %z": `${C}=(2,1)`,
    "rsqrt %z": `${C}=(0.4,-0.2)`,
    "sign %z": `${C}=(0.6,0.8)`,
    "sin %z": `${C}=(${Math.sin(3) * Math.cosh(4)},${Math.cos(3) * Math.sinh(4)})`,
    "tanh %z": `${C}=(${[Math.sinh(6), Math.sin(8)].map((part) => part / (Math.cosh(6) + Math.cos(8)))})`,
    "mul %z, %i": `${C}=(-4,3)`,
    "div %z, %i": `${C}=(4,-3)`,
    "pow %z, %i": polar(Math.exp(-turn), Math.log(5)),
    "neq %z, %i": "i1=1",
  };
  const ops = Object.keys(results).map((op, k) => `%${k} = complex.${op} : ${C}`);
  const body = [`%i = complex.constant [0.0, 1.0] : ${C}`, ...ops].join("\n");
  const types = Object.values(results).map((result) => result.split("=")[0]);
  const text = mainOf(`%z: ${C}`, types.join(), body, ops.map((_, k) => `%${k}`).join());
  await assertGives(text, [`${C}=(3,4)`], Object.values(results), 1e-12);
});

test("complex values go through tensors, named ops, loops, buffers and globals", () => {
  const E = "complex<f32>";
  const T = `tensor<?x${E}>`;
  return assertGives(
    `util.global private @turn = dense<[[(0.0, 1.0), (0.0, 0.0)], [(0.0, 0.0), (2.0, 0.0)]]> : tensor<2x2x${E}>
    func.func @main(%x: ${T}) -> (${T}, i64) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %zero = complex.constant [0.0 : f32, 0.0 : f32] : ${E}
      %turn = util.global.load @turn : tensor<2x2x${E}>
      %twice = scf.for %i = %c0 to %c2 step %c1 iter_args(%v = %x) -> ${T} {
        %zeros = linalg.fill ins(%zero : ${E}) outs(%v : ${T}) -> ${T}
        %next = linalg.matvec ins(%turn, %v : tensor<2x2x${E}>, ${T}) outs(%zeros : ${T}) -> ${T}
        scf.yield %next : ${T}
      }
      %cell = memref.alloca() : memref<${E}>
      %first = tensor.extract %x[%c0] : ${T}
      memref.store %first, %cell[] : memref<${E}>
      %kept = memref.load %cell[] : memref<${E}>
      %padded = tensor.pad %twice low[0] high[1] {
      ^bb0(%i: index):
        tensor.yield %kept : ${E}
      } : ${T} to ${T}
      %bits = complex.bitcast %kept : ${E} to i64
      return %padded, %bits : ${T}, i64
    }`,
    [`2x${E}=(1,2) (3,4)`],
    [`3x${E}=(-1,-2) (12,16) (1,2)`, "i64=0x400000003f800000"],
  );
});

test("callers still see complex<f64> when it is demoted", async () => {
  const model = await modelOf(mainOf(`%z: ${C}`, C, `%r = complex.mul %z, %z : ${C}`), { demoteF64: true });
  const [square] = await model.run([{ shape: [], data: [1, 2] }]);
  assertTensor(await square.toData(), `${C}=(-3,4)`);
});

test("the parts of a new number fold", async () => {
  const text = mainOf("%a: f64, %b: f64", "f64", `%z = complex.create %a, %b : ${C}\n%r = complex.im %z : ${C}`);
  const dialects = await dialectsFor(text);
  const module = parse(text, { dialects });
  runPasses(module, "canonicalize", { dialects });
  assert.match(print(module), /\{\s+return %arg1 : f64/);
});

test(".npy files hold complex numbers as NumPy does", () => {
  const text = "2x2xcomplex<f32>=[(1,2) (3,4)][(5,6) (7,8)]";
  const file = Buffer.concat(encodeNpy(tensorFrom(text)));
  assert.match(file.toString("latin1"), /'descr': '<c8'/);
  assert.equal(formatTensor(decodeNpy(file), 9), text);
  const byColumns = Buffer.from(file.toString("latin1").replace("False", "True "), "latin1");
  assertTensor(decodeNpy(byColumns), "2x2xcomplex<f32>=(1,2) (5,6) (3,4) (7,8)");
});
