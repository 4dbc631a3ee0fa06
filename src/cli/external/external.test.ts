import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { FunctionType, f32, i8, TensorType } from "../../ir/types.ts";
import { encodeNpy } from "../../runtime/npy.ts";
import { readHarnessOutput } from "../../tools/external/llvm-harness.ts";

const folder = mkdtempSync(join(tmpdir(), "tessera-external-test-"));
after(() => rmSync(folder, { recursive: true }));

function file(name, text) {
  writeFileSync(join(folder, name), text, { mode: 0o755 });
  return join(folder, name);
}

const script = (name, body) =>
  file(`${name}.cjs`, `#!${process.execPath}\nconst fs = require("fs"), args = process.argv.slice(2);\n${body}`);
const tessera = (...args) => spawnSync(process.execPath, ["dist/tessera.js", ...args], { encoding: "utf8" });
const needsScripts = { skip: process.platform === "win32" };

test("reduce reads custom syntax through the tool's generic form, and gives it back", needsScripts, () => {
  const tool = script(
    "my-opt",
    `const text = fs.readFileSync(args.at(-1), "utf8").replace(/^ *(my\\.\\w+)$/gm, '"$1"() : () -> ()');
    if (args[0] === "--bug" && text.includes("my.bad")) process.exit(3);
    console.log(args[0] === "--mlir-print-op-generic" ? text : text.replace(/"(my\\.\\w+)".*/g, "$1"));`,
  );
  const { stdout, status } = tessera("reduce", file("in.mlir", "my.first\nmy.bad\n"), "--", tool, "--bug", "{}");
  assert.equal(stdout, "module {\n  my.bad\n}\n");
  assert.equal(status, 0);
});

test("an alias that only an unknown attribute uses is kept", () => {
  const text = `!t = i8\n#a = #my.a<!t, "#a">\n#b = #my.b<[#a], #my.a<1>>\n"my.op"() {x = #b} : () -> ()`;
  const { stdout } = tessera("opt", "--allow-unregistered-dialect", file("aliases.mlir", text));
  assert.match(stdout, /\{x = #my.b<\[#my.a<i8, "#a">\], #my.a<1>>\}/);
  const chain = Array.from({ length: 40 }, (_, i) => `#a${i + 1} = #my.a<#a${i}, #a${i}>`);
  const { stderr } = tessera("opt", "--allow-unregistered-dialect", file("chain.mlir", `#a0 = 1\n${chain.join("\n")}`));
  assert.match(stderr, /chain.mlir:\d+:\d+: error: the aliases here spell more than/);
});

test("reduce keeps a result that another compiler gets wrong", needsScripts, () => {
  const compiler = script(
    "iree-compile",
    `const text = fs.readFileSync(args.find((arg) => arg.endsWith(".mlir")), "utf8");
    fs.writeFileSync(args.at(-1), text.replace("arith.addi", "arith.subi"));`,
  );
  const zero = file("zero.npy", Buffer.concat(encodeNpy({ type: "i32", shape: [1], data: new Int32Array(1) })));
  // It knows only that a number less itself is zero.
  const runner = script(
    "iree-run-module",
    `if (fs.readFileSync(args[0].slice("--module=".length), "utf8").includes("arith.subi %arg0, %arg0"))
      fs.copyFileSync(${JSON.stringify(zero)}, args.at(-1).slice("--output=@".length));
    else { console.error("error: unsupported"); process.exit(1); }`,
  );
  const type = "tensor<1xi32>";
  const program = (op) => `func.func @f(%x: ${type}) -> ${type} {
    %unused = arith.xori %x, %x : ${type}
    %sum = ${op} %x, %x : ${type}
    return %sum : ${type}
  }`;
  const reduce = (op) =>
    tessera("reduce", file("sum.mlir", program(op)), `--run-with=${runner}`, "--input=1xi32=1", "--", compiler);
  const { stdout, status } = reduce("arith.addi");
  assert.match(stdout, /--function=f --input=1xi32=1\n.*interpreted: \[2\]\n.*compiled: +\[0\]\n.*arith.addi/s);
  assert.doesNotMatch(stdout, /xori/);
  assert.equal(status, 0);
  assert.match(reduce("arith.subi").stderr, /agrees with the interpreter on 1 input/);
});

test("fuzz refuses a compiler that fails on everything", needsScripts, () => {
  const compiler = script("iree-compile-broken", `console.error("error: no such flag"); process.exit(1);`);
  assert.match(tessera("fuzz", "--against", compiler).stderr, /the compiler fails on an empty function.*no such flag/);
});

test("a harness's results may be strided", () => {
  const signature = FunctionType.get([], [TensorType.get([2, 2], i8), f32]);
  const descriptor = new Uint8Array(new BigInt64Array([2n, 2n, 1n, 3n]).buffer);
  const bytes = Uint8Array.from([...descriptor, 1, 2, 99, 3, 255, ...new Uint8Array(Float32Array.of(1.5).buffer)]);
  const [tensor, scalar] = readHarnessOutput(bytes, { function: "f", signature, args: [] });
  assert.deepEqual([tensor.elements, scalar], [[1n, 3n, 2n, -1n], 1.5]);
  assert.throws(() => readHarnessOutput(bytes.subarray(0, 34), { function: "f", signature, args: [] }), RangeError);
});
