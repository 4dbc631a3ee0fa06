import { compile, DiagnosticError, formatDiagnostic } from "tessera-mlir";
import ort from "tessera-mlir/onnx";
import { load, RuntimeError } from "tessera-mlir/runtime";

const SQUARE = `func.func @square(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %a, %c0 : tensor<?x?xf32>
  %empty = tensor.empty(%n, %n) : tensor<?x?xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %p = linalg.matmul ins(%a, %a : tensor<?x?xf32>, tensor<?x?xf32>) outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %p : tensor<?x?xf32>
}`;

/** Counts in twos up to `%n`, which never ends if that is odd. */
const COUNT = `func.func @count(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c2 = arith.constant 2 : i64
  %r = scf.while (%i = %c0) : (i64) -> i64 {
    %more = arith.cmpi ne, %i, %n : i64
    scf.condition(%more) %i : i64
  } do { ^bb0(%i: i64):
    %next = arith.addi %i, %c2 : i64
    scf.yield %next : i64
  }
  return %r : i64
}`;

const ones = (rows, columns) => ({ shape: [rows, columns], data: new Float32Array(rows * columns).fill(1) });
const failureOf = (promise) => promise.catch((error) => error);

/** Uses the library as an application would, and says what happened. */
window.exercise = async () => {
  const bytes = await compile(SQUARE, { fileName: "square.mlir" });
  let progress;
  const model = await load(new Response(bytes), { threads: 2, onProgress: (done, total) => (progress = done / total) });
  let square;
  const profile = await model.profile(async () => ([square] = await model.run([ones(300, 300)])));
  const [fourth] = await model.run([square]);
  const misfit = await failureOf(model.run([ones(2, 3)]));
  const invalid = await failureOf(compile("func.func @f() -> i32 {\n  return\n}", { fileName: "bad.mlir" }));
  const truncated = await failureOf(load(bytes.subarray(0, bytes.length - 64)));
  window.finish = async () => {
    model.dispose();
    fourth.dispose();
    return (await failureOf(model.run([ones(1, 1)]))).message;
  };
  return {
    progress,
    values: [...new Set(await fourth.read())],
    hasProfile: profile.some(({ operations }) => operations > 0),
    holdsTensors: model.usedBytes >= 2 * 300 * 300 * 4,
    misfit: misfit instanceof RuntimeError && misfit.location,
    invalid: invalid instanceof DiagnosticError && formatDiagnostic(invalid.diagnostic),
    truncated: truncated instanceof RuntimeError && truncated.reason,
  };
};

/** Compiles a file here, and runs it on a row of ones. */
window.firstResult = async (bytes) => {
  const model = await load(await compile(Uint8Array.from(bytes)), { threads: 1 });
  const [result] = await model.run([ones(1, 4)]);
  return [...(await result.read())];
};

/** Why a call that never ends was rejected, and what the next one gives. */
window.cancel = async () => {
  const model = await load(await compile(COUNT), { threads: 1 });
  const { name } = await failureOf(model.run([1], { signal: AbortSignal.timeout(100) }));
  const [result] = await model.run([4]);
  return `${name} ${await result.read()}`;
};

/** Runs an ONNX model on a `float16` input and then on its own output, and says whether that took a compile. */
window.useSession = async (bytes) => {
  let source = "cached";
  const onProgress = (_done, _total, step) => {
    if (step === "read") source = "compiled";
  };
  const session = await ort.InferenceSession.create(Uint8Array.from(bytes), { onProgress });
  const x = new ort.Tensor("float16", [0]);
  x.data[0] = 1.5;
  const { y } = await session.run({ x: (await session.run({ x })).y });
  await session.release();
  return `${y.data} ${source}`;
};

/** The distinct elements of a model's results, for one row and for nine rows of `depth` equal values. */
window.distinctResults = async (bytes, type, depth, value) => {
  const session = await ort.InferenceSession.create(Uint8Array.from(bytes));
  const results = [];
  for (const rows of [1, 9]) {
    const { y } = await session.run({ x: new ort.Tensor(type, new Array(rows * depth).fill(value), [rows, depth]) });
    results.push(...y.data);
  }
  await session.release();
  return [...new Set(results)];
};

/** The distinct elements of the fourth power of a matrix of ones. */
window.squareOnGpu = async () => {
  const { webgpuTarget } = await import("tessera-mlir/webgpu");
  const model = await load(await compile(SQUARE, { target: webgpuTarget }));
  const [fourth] = await model.run(await model.run([ones(70, 70)]));
  return [...new Set(await fourth.read())];
};

/** As `useSession`, and says where the output was. */
window.preferGpu = async (bytes) => {
  const options = { executionProviders: ["webgpu", "wasm"], preferredOutputLocation: "gpu-buffer" };
  const session = await ort.InferenceSession.create(Uint8Array.from(bytes), options);
  const x = new ort.Tensor("float16", [0]);
  x.data[0] = 1.5;
  const { y } = await session.run({ x: (await session.run({ x })).y });
  const { location } = y;
  return `${await y.getData()} ${location}`;
};
