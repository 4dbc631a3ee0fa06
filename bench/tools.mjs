// What has no peer: the cost of a call, the interpreter, the reducer and the fuzzer.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compileAndLoad, interpret, parse, ShapedData, symbolIn } from "../dist/index.js";
import { median } from "./contest.mjs";
import { SCRATCH, TESSERA } from "./places.mjs";
import { MIXED_PROGRAMS } from "./programs.mjs";

const row = (work, figure) => console.log(`| ${work} | ${figure} | | | | |`);

async function secondsOf(action, rounds = 3) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await action();
    times.push((performance.now() - start) / 1000);
  }
  return median(times);
}

async function call() {
  const model = await compileAndLoad(`func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
    %r = arith.addf %x, %x : tensor<4xf32>
    return %r : tensor<4xf32> }`);
  const [input, calls] = [{ type: "f32", shape: [4], data: new Float32Array(4) }, 100_000];
  const seconds = await secondsOf(async () => {
    for (let i = 0; i < calls; i++) {
      const [result] = await model.run([input]);
      await result.read();
      result.dispose();
    }
  });
  row("a call of a tiny function, with its copies in and out", `${((1e6 * seconds) / calls).toFixed(1)} µs`);
}

async function interpreter() {
  const size = 128;
  const type = `tensor<${size}x${size}xf32>`;
  const module = parse(`func.func @main(%x: ${type}) -> ${type} {
    %r = linalg.matmul ins(%x, %x : ${type}, ${type}) outs(%x : ${type}) -> ${type}
    return %r : ${type} }`);
  const seconds = await secondsOf(() => interpret(symbolIn(module, "main"), [ShapedData.filled([size, size], 0.5)]));
  row("the interpreter, on a matmul", `${(size ** 3 / seconds / 1e6).toFixed(1)} million steps a second`);
}

const tessera = (...args) => execFileSync(process.execPath, [TESSERA, ...args], { stdio: "ignore" });

async function reducer() {
  const file = join(SCRATCH, "large.mlir");
  writeFileSync(file, MIXED_PROGRAMS.wide(10_000).replace("arith.constant 96.5", "arith.constant 4.25"));
  const failsOnOneConstant = ["sh", "-c", '! grep -q "constant 4.25" "$0"', "{}"];
  const seconds = await secondsOf(() => tessera("reduce", file, "--", ...failsOnOneConstant), 1);
  row("reduce, from 10k ops to one", `${seconds.toFixed(1)} s`);
}

async function fuzzer(count, ...flags) {
  const seconds = await secondsOf(() => tessera("fuzz", `--count=${count}`, ...flags), 1);
  row(["fuzz", ...flags].join(" "), `${(count / seconds).toFixed(0)} programs a second`);
}

export async function tools() {
  await call();
  await interpreter();
  await reducer();
  await fuzzer(3000);
  await fuzzer(500, "--compile");
}
