// What this machine can do at best: multiply-adds in registers. A plain sum gives a yardstick for reading memory.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { race, startEngine } from "./contest.mjs";
import { compiled, SCRATCH } from "./places.mjs";

const [LANES, STEPS, STREAMED] = [1 << 14, 1 << 14, 1 << 27];

/** Independent chains of x = x * a + b, which touch no memory. */
const ARITHMETIC = `func.func @main(%x: tensor<${LANES}xf32>, %a: tensor<f32>) -> tensor<${LANES}xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant ${STEPS} : index
  %k = tensor.extract %a[] : tensor<f32>
  %r = tensor.generate { ^bb0(%i: index):
    %start = tensor.extract %x[%i] : tensor<${LANES}xf32>
    %end = scf.for %j = %c0 to %steps step %c1 iter_args(%v = %start) -> f32 {
      %p = arith.mulf %v, %k fastmath<contract> : f32
      %s = arith.addf %p, %k fastmath<contract> : f32
      scf.yield %s : f32
    }
    tensor.yield %end : f32
  } : tensor<${LANES}xf32>
  return %r : tensor<${LANES}xf32>
}`;

const STREAMING = `func.func @main(%x: tensor<1024x${STREAMED / 1024}xf32>, %sums: tensor<1024xf32>) -> tensor<1024xf32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<1024x${STREAMED / 1024}xf32>) outs(%sums : tensor<1024xf32>) dimensions = [1]
  return %r : tensor<1024xf32>
}`;

async function millisecondsOf(name, text, shapes, target, threads) {
  const source = join(SCRATCH, `${name}.mlir`);
  writeFileSync(source, text);
  const engine = await startEngine({ engine: "tessera", path: compiled(source, target), threads });
  const inputs = shapes.map((shape) => ({
    type: "f32",
    shape,
    data: new Float32Array(shape.reduce((a, b) => a * b, 1)).fill(0.5),
  }));
  const [ms] = await race([engine], inputs);
  engine.stop();
  return ms;
}

/** Cores share no arithmetic, so one is timed. They do share the memory. */
export async function machineLimits(target, threads) {
  const arithmetic = (await millisecondsOf("arithmetic", ARITHMETIC, [[LANES], []], target, 1)) / threads;
  const streaming = await millisecondsOf("streaming", STREAMING, [[1024, STREAMED / 1024], [1024]], target, threads);
  return { gflops: (2 * LANES * STEPS) / arithmetic / 1e6, gbPerSecond: (4 * STREAMED) / streaming / 1e6 };
}
