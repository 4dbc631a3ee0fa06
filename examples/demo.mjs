// Compiles a tiny OPT model, runs it at three shapes, and compares every result with what PyTorch gave.
import { readFileSync } from "node:fs";
import { compile, decodeNpy, load } from "tessera-mlir";

const TOLERANCE = 1e-3;
const read = (path) => readFileSync(new URL(`opt-tiny/${path}`, import.meta.url));

const start = performance.now();
const bytes = await compile(read("opt-tiny.linalg.mlir"), { demoteI64: true });
console.log(`Compiled opt-tiny.linalg.mlir to ${bytes.length} bytes in ${Math.round(performance.now() - start)} ms.`);

const model = await load(bytes);
const { inputs, outputs } = model.signature();
for (const name of ["prefill", "decode", "padded"]) {
  const results = await model.run(inputs.map((_, i) => decodeNpy(read(`${name}/input-${i}.npy`))));
  let worst = 0;
  for (const i of outputs.keys()) {
    const [actual, expected] = [await results[i].read(), decodeNpy(read(`${name}/output-${i}.npy`)).data];
    worst = expected.reduce((most, value, at) => Math.max(most, Math.abs(value - actual[at])), worst);
  }
  const verdict = worst <= TOLERANCE ? "matches" : "DIFFERS FROM";
  console.log(
    `${name}: logits ${results[0].shape.join("x")}, ${verdict} PyTorch (largest difference ${worst.toExponential(1)})`,
  );
  if (!(worst <= TOLERANCE)) process.exitCode = 1;
}
