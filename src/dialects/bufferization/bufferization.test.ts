import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRewrites, assertRoundTrips, errorOf, interpretMain } from "../../testing/ir.ts";
import { poison } from "../kit.ts";

const [T, M] = ["tensor<?xf32>", "memref<?xf32>"];
const inFunction = (body) =>
  `func.func @f(%arg0: ${T}, %arg1: ${M}, %arg2: index, %arg3: i1, %arg4: f32) {\n${body}\nreturn\n}`;
const use = (type, value = "%r") => `"test.use"(${value}) : (${type}) -> ()`;
const rewrites = (name, before, after) => test(name, () => assertRewrites(inFunction(before), inFunction(after)));
const keeps = (name, body) => rewrites(name, body, body);

test("each op round-trips", () => {
  assertRoundTrips(
    inFunction(`%0 = bufferization.alloc_tensor(%arg2) size_hint=%arg2 : ${T}
      %1 = bufferization.alloc_tensor() copy(%arg0) {memory_space = 1 : i64} : ${T}
      bufferization.dealloc_tensor %1 : ${T}
      %2 = bufferization.clone %arg1 : ${M} to ${M}
      %3 = bufferization.to_tensor %arg1 restrict writable : ${M} to ${T}
      %4 = bufferization.to_buffer %arg0 read_only : ${T} to ${M}
      %5 = bufferization.materialize_in_destination %arg0 in %0 : (${T}, ${T}) -> ${T}
      bufferization.materialize_in_destination %arg0 in restrict writable %arg1 : (${T}, ${M}) -> ()
      %6 = bufferization.dealloc (%2 : ${M}) if (%arg3) retain (%arg1 : ${M})`),
  );
});

for (const [text, message] of [
  [`%0 = bufferization.alloc_tensor(%arg2) copy(%arg0) : ${T}`, /dynamic sizes not needed/],
  [`%0 = bufferization.to_tensor %arg1 : ${M} to tensor<2xf32>`, /shapes do not match/],
  [`bufferization.materialize_in_destination %arg0 in %arg1 : (${T}, ${M}) -> ()`, /'writable' must be specified/],
  [`bufferization.dealloc (%arg1 : ${M}) if (%arg3, %arg3)`, /same number of conditions/],
])
  test(`the verifier reports ${message}`, () => assert.match(errorOf(inFunction(text)), message));

test("dealloc frees what is not retained, and hands over the rest", () => {
  const loading = (buffer) => `func.func @main() -> (i1, i32) {
    %true = arith.constant true
    %t = arith.constant dense<7> : tensor<i32>
    %a = bufferization.to_buffer %t : tensor<i32> to memref<i32>
    %b = bufferization.clone %a : memref<i32> to memref<i32>
    %owned = bufferization.dealloc (%a, %b : memref<i32>, memref<i32>) if (%true, %true) retain (%b : memref<i32>)
    %x = memref.load ${buffer}[] : memref<i32>
    return %owned, %x : i1, i32
  }`;
  assert.deepEqual(interpretMain(loading("%b")), [-1n, 7n]);
  assert.throws(() => interpretMain(loading("%a")), /freed/);
});

const TO_BUFFER = `%b = bufferization.to_buffer %arg0 : ${T} to ${M}`;
const TO_TENSOR = `%t = bufferization.to_tensor %arg1 : ${M} to ${T}`;
const WRITE = `memref.store %arg4, %b[%arg2] : ${M}`;
const READ = `%r = memref.load %b[%arg2] : ${M} ${use("f32")}`;
const READ_BACK = `%r = bufferization.to_tensor %b : ${M} to ${T} ${use(T)}`;
const ZERO = "%c = arith.constant 0 : index";

rewrites("to_tensor undoes to_buffer", `${TO_BUFFER} ${READ_BACK}`, use(T, "%arg0"));
keeps("to_tensor after a write", `${TO_BUFFER} ${WRITE} ${READ_BACK}`);
rewrites("load-of-to-buffer", `${TO_BUFFER} ${READ}`, `%r = tensor.extract %arg0[%arg2] : ${T} ${use("f32")}`);
keeps("a load after a write", `${TO_BUFFER} ${WRITE} ${READ}`);
rewrites(
  "dim-of-to-buffer",
  `${TO_BUFFER} %r = memref.dim %b, %arg2 : ${M} ${use("index")}`,
  `%r = tensor.dim %arg0, %arg2 : ${T} ${use("index")}`,
);
rewrites(
  "dim-of-to-tensor",
  `${TO_TENSOR} %r = tensor.dim %t, %arg2 : ${T} ${use("index")}`,
  `%r = memref.dim %arg1, %arg2 : ${M} ${use("index")}`,
);
rewrites(
  "dim-of-alloc-tensor",
  `${ZERO} %t = bufferization.alloc_tensor(%arg2) : ${T} %r = tensor.dim %t, %c : ${T} ${use("index")}`,
  `%t = bufferization.alloc_tensor(%arg2) : ${T} ${use("index", "%arg2")}`,
);
rewrites(
  "alloc-tensor-static-sizes and to-buffer-of-cast",
  `${ZERO} %t = bufferization.alloc_tensor(%c) : ${T} %r = bufferization.to_buffer %t : ${T} to ${M} ${use(M)}`,
  `%t = bufferization.alloc_tensor() : tensor<0xf32> %b = bufferization.to_buffer %t : tensor<0xf32> to memref<0xf32>
   %r = memref.cast %b : memref<0xf32> to ${M} ${use(M)}`,
);
rewrites(
  "to-buffer-of-to-tensor copies to another memory space",
  `${TO_TENSOR} %r = bufferization.to_buffer %t : ${T} to memref<?xf32, 1> ${use("memref<?xf32, 1>")}`,
  `${ZERO} %n = memref.dim %arg1, %c : ${M} %r = memref.alloc(%n) : memref<?xf32, 1>
   memref.copy %arg1, %r : ${M} to memref<?xf32, 1> ${use("memref<?xf32, 1>")}`,
);

test("whether a buffer that has been freed is owned is not known", () => {
  const text = `func.func @main() -> (i1, i1) {
    %true = arith.constant true
    %gone = memref.alloc() : memref<f32>
    memref.dealloc %gone : memref<f32>
    %a = memref.alloc() : memref<f32>
    %r:2 = bufferization.dealloc (%a : memref<f32>) if (%true) retain (%a, %gone : memref<f32>, memref<f32>)
    return %r#0, %r#1 : i1, i1 }`;
  assert.deepEqual(interpretMain(text), [-1n, poison]);
});

const CLONE = `%r = bufferization.clone %arg1 : ${M} to ${M}`;
rewrites("erase-redundant-clone", `${CLONE} ${use(M)} memref.dealloc %r : ${M}`, use(M, "%arg1"));
keeps("a clone that is written", `${CLONE} memref.store %arg4, %r[%arg2] : ${M} ${use(M)} memref.dealloc %r : ${M}`);
keeps("a clone that outlives its source", `${CLONE} memref.dealloc %arg1 : ${M} ${use(M)} memref.dealloc %r : ${M}`);
rewrites(
  "dealloc loses repeated, false and unused operands",
  `%false = arith.constant false %a = memref.alloc() : memref<f32>
   %r:2 = bufferization.dealloc (%arg1, %arg1, %a : ${M}, ${M}, memref<f32>) if (%arg3, %arg3, %arg3) retain (%arg1, %arg1 : ${M}, ${M})
   bufferization.dealloc (%arg1 : ${M}) if (%false) ${use("i1", "%r#1")}`,
  `%r = bufferization.dealloc (%arg1 : ${M}) if (%arg3) retain (%arg1 : ${M}) ${use("i1")}`,
);
