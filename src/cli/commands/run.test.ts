import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { decodeNpy } from "../../runtime/npy.ts";

const folder = mkdtempSync(join(tmpdir(), "tessera-run-"));
after(() => rmSync(folder, { recursive: true }));
const tessera = (args, input?) =>
  spawnSync(process.execPath, [resolve("dist/tessera.js"), ...args], { cwd: folder, input });

const SCALE = `func.func @scale(%x: tensor<2x?xf32>, %by: f32) -> (tensor<2x?xf32>, f32) {
  %zero = arith.constant 0.0 : f32
  %positive = arith.cmpf ogt, %by, %zero : f32
  cf.assert %positive, "the factor must be positive"
  %y = linalg.map ins(%x : tensor<2x?xf32>) outs(%x : tensor<2x?xf32>) (%v: f32, %o: f32) {
    %w = arith.mulf %v, %by : f32
    linalg.yield %w : f32
  }
  return %y, %by : tensor<2x?xf32>, f32
}`;
writeFileSync(join(folder, "scale.mlir"), SCALE);
writeFileSync(join(folder, "scale.vmfb"), tessera(["compile", "--iree-input-demote-i64-to-i32"], SCALE).stdout);

test("run prints results as iree-run-module does, from a module, a source file or standard input", () => {
  const inputs = ["--input=2x2xf32=[1 2][3,4]", "--input=0.1"];
  const expected = "EXEC @scale\nresult[0]: hal.buffer_view\n2x2xf32=[0.1 0.2][0.3 0.4]\nresult[1]: f32=0.1\n";
  assert.equal(String(tessera(["run", "--module=scale.vmfb", "--function=scale", ...inputs]).stdout), expected);
  assert.equal(String(tessera(["run", "scale.mlir", ...inputs]).stdout), expected);
  assert.equal(
    String(tessera(["run", "--module=-", ...inputs], readFileSync(join(folder, "scale.vmfb"))).stdout),
    expected,
  );
});

test("a module is the same in a file as in a pipe", () => {
  tessera(["compile", "--iree-input-demote-i64-to-i32", "-o", "same.vmfb"], SCALE);
  assert.deepEqual(readFileSync(join(folder, "same.vmfb")), readFileSync(join(folder, "scale.vmfb")));
});

test("results go to .npy and raw files, which read back as inputs and expectations", () => {
  const run = (...args) => tessera(["run", "scale.vmfb", ...args]);
  run("--input=2x1xf32=3", "--input=f32=2", "--output=@y.npy", "--output=@by.bin");
  assert.deepEqual(decodeNpy(readFileSync(join(folder, "y.npy"))), {
    type: "f32",
    shape: [2, 1],
    data: Float32Array.of(6, 6),
  });
  assert.equal(
    run("--input=@y.npy", "--input=f32=@by.bin", "--expected_output=2x1xf32=12", "--expected_output=(ignored)").status,
    0,
  );
  assert.match(
    String(run("--input=@y.npy", "--input=1", "--expected_output=2x1xf32=6 7", "--expected_output=1").stderr),
    /1 of 2 elements differ.* is 6 and not 7/,
  );
});

test("bad input gives one message, exit status 1 and no output file", () => {
  const running = (...inputs) => [
    "run",
    "scale.vmfb",
    "--output=@out.npy",
    ...inputs.map((input) => `--input=${input}`),
  ];
  const cases = [
    [["compile", "-o", "out.vmfb"], /<stdin>:1:\d+: error: expected/, "func.func @f( {"],
    [
      ["compile", "scale.mlir", "--iree-vulkan-target=x", "-o", "out.vmfb"],
      /IREE's flag '--iree-vulkan-target' has no meaning/,
    ],
    [["run", "missing.vmfb"], /cannot read 'missing.vmfb': no such file/],
    [running("2x1xf32=1"), /takes 2 inputs, but got 1/],
    [running("3x1xf32=1", "1"), /must be 2x\?xf32, but is 3x1xf32/],
    [running("2x1xi32=1", "1"), /must be 2x\?xf32, but is 2x1xi32/],
    [running("2x1xf32=1 2 3", "1"), /has 3 elements/],
    [running("2x1xf32=one", "1"), /'one', which is not a number/],
    [running("@scale.mlir", "1"), /not a .npy file/],
    [running("2x1xf32=1", "-1"), /^<stdin>:4:3: error: the factor must be positive\n$/],
  ];
  for (const [args, message, input] of cases) {
    const { status, stderr } = tessera(args, input);
    assert.match(String(stderr), message);
    assert.doesNotMatch(String(stderr), /\n\s+at /);
    assert.equal(status, 1);
  }
  assert.deepEqual(
    readdirSync(folder).filter((name) => name.startsWith("out")),
    [],
  );
});

test("bench gives its figures and each kernel's as JSON", () => {
  const { stdout } = tessera([
    "bench",
    "scale.vmfb",
    "--input=2x50xf32=1",
    "--input=2",
    "--threads=1",
    "--runs=3",
    "--profile",
    "--json",
  ]);
  const { runs, min_ms, median_ms, peak_rss_mb, kernels } = JSON.parse(stdout);
  assert.ok(runs === 3 && min_ms <= median_ms && peak_rss_mb > 0);
  assert.deepEqual(
    kernels.map(({ location, launches }) => [location, launches]),
    [["<stdin>:5:8", 1]],
  );
});

test("the demo matches PyTorch", () => {
  const { stdout, status } = spawnSync(process.execPath, ["examples/demo.mjs"], { encoding: "utf8" });
  assert.deepEqual([stdout.match(/matches PyTorch/g)?.length, status], [3, 0]);
});

test("check runs each test from fresh globals, and fails if one does", () => {
  const counting = (name, expected) => `func.func @${name}() {
    %n = util.global.load @n : tensor<i32>
    %twice = arith.addi %n, %n : tensor<i32>
    util.global.store %twice, @n : tensor<i32>
    check.expect_eq_const(%twice, dense<${expected}> : tensor<i32>) : tensor<i32>
    return
  }`;
  const check = (last) =>
    tessera(
      ["check", "--module=-"],
      `util.global mutable @n = dense<1> : tensor<i32>\n${counting("a", 2)}${counting("b", last)}`,
    );
  assert.equal(check(2).status, 0);
  const { status, stdout, stderr } = check(4);
  assert.deepEqual([status, String(stdout)], [1, "[  OK  ] a\n[FAILED] b\n1 passed, 1 failed\n"]);
  assert.match(String(stderr), /:12:5: error: in @b: expectation failed.*2 must equal 4/);
});

test("every result is checked, or is said to be ignored", () => {
  const args = ["run", "scale.vmfb", "--input=2x1xf32=1", "--input=2", "--expected_output=2x1xf32=2"];
  const { status, stdout, stderr } = tessera(args);
  assert.deepEqual([status, String(stdout)], [1, ""]);
  assert.match(String(stderr), /2 results, but only 1 would be checked/);
  assert.equal(tessera([...args, "--expected_output=(ignored)"]).status, 0);
});

test("run reads back what it wrote, in types that NumPy lacks", () => {
  const types = ["bf16", "f8E5M2", "i4", "index"].map((type) => `tensor<2x${type}>`);
  const names = types.map((_, i) => `%x${i}`);
  const same = `func.func @same(${types.map((type, i) => `${names[i]}: ${type}`)}) -> (${types}) { return ${names} : ${types} }`;
  const each = (flag) => types.map((_, i) => `--${flag}=@back${i}.npy`);
  const inputs = types.map((type) => `--input=${type.slice(7, -1)}=-2,3`);
  assert.equal(tessera(["run", "-", ...inputs, ...each("output")], same).status, 0);
  const { stdout } = tessera(["run", "-", ...each("input"), ...each("expected_output"), "--output=-"], same);
  assert.match(String(stdout), /2xbf16=-2 3\n\[SUCCESS\]/);
});

test("compile and run trace their decisions, and give the same results at a limit", () => {
  const inputs = ["--input=2x2xf32=1,2,3,4", "--input=2"];
  const traced = tessera(["run", "scale.mlir", ...inputs, "--trace=decisions"]);
  assert.match(String(traced.stderr), /^#1 [a-z-]+ {2}at scale\.mlir:\d+:\d+\n.*\n {2}does: .*\n {2}because: /m);
  const limited = tessera(["compile", "scale.mlir", "--rewrite-limit=0", "-o", "plain.vmfb"]);
  assert.match(String(limited.stderr), /stopped after 0 decisions; the next would be by '/);
  assert.equal(String(tessera(["run", "plain.vmfb", ...inputs]).stdout), String(traced.stdout));
  assert.match(String(tessera(["run", "plain.vmfb", "--trace"]).stderr), /give the source file/);
});

const PAIR = `func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  return %b, %a : tensor<2xf32>, tensor<2xf32>
}
func.func @widen(%a: tensor<3xi4>) -> (tensor<3xi32>, tensor<3xi4>) {
  %0 = arith.extsi %a : tensor<3xi4> to tensor<3xi32>
  return %0, %a : tensor<3xi32>, tensor<3xi4>
}`;
writeFileSync(join(folder, "pair.vmfb"), tessera(["compile"], PAIR).stdout);
const runPair = (...args) => tessera(["run", "pair.vmfb", "--function=main", ...args]);
const printedBy = (result) => String(result.stdout).match(/^\d\w+=.*/gm);

test("one file holds several values, which + and * read in turn", () => {
  runPair("--input=2xf32=+1", "--input=2xf32=2", "--output=@both.npy", "--output=+both.npy");
  assert.deepEqual(printedBy(runPair("--input=@both.npy", "--input=+both.npy")), ["2xf32=1 1", "2xf32=2 2"]);
  assert.equal(runPair("--input=2xf32=1", "--input=2xf32=2", "--expected_output=*both.npy").status, 0);
  runPair("--input=*both.npy", "--output=+both.bin", "--output=+both.bin");
  assert.deepEqual(printedBy(runPair("--input=2xf32=@both.bin", "--input=2xf32=+both.bin")), [
    "2xf32=2 2",
    "2xf32=1 1",
  ]);
  assert.match(String(runPair("--input=*both.npy", "--input=+both.npy").stderr), /one more array than the file holds/);
});

test("raw files of i4 are packed, or have a byte for each element", () => {
  for (const bytes of [
    [0xf1, 0x07],
    [1, 0xff, 7],
  ]) {
    writeFileSync(join(folder, "i4.bin"), Uint8Array.from(bytes));
    const result = tessera([
      "run",
      "pair.vmfb",
      "--function=widen",
      "--input=3xi4=@i4.bin",
      "--output=-",
      "--output=@out.bin",
    ]);
    assert.deepEqual(printedBy(result), ["3xi32=1 -1 7"]);
    assert.deepEqual([...readFileSync(join(folder, "out.bin"))], [0xf1, 0x07]);
  }
});

test("an expected value has a relative tolerance too, unless it is infinite", () => {
  const statusFor = (expected, ...flags) =>
    runPair(
      "--input=2xf32=0",
      "--input=2xf32=1000",
      `--expected_output=2xf32=${expected}`,
      "--expected_output=(ignored)",
      ...flags,
    ).status;
  assert.equal(statusFor(1000.005), 0);
  assert.equal(statusFor(1000.005, "--expected_rtol=0"), 1);
  assert.equal(statusFor(1000.00005, "--equality_mode=exact"), 1);
  assert.equal(statusFor("inf"), 1);
});

test("a flag file has a flag on each line, however it was saved", () => {
  writeFileSync(join(folder, "inputs.txt"), '\uFEFF# inputs\r\n  --input=2xf32=1 2\r\n\r\n--input="2xf32=3 4"');
  assert.deepEqual(printedBy(runPair("--flagfile=inputs.txt")), ["2xf32=3 4", "2xf32=1 2"]);
  writeFileSync(join(folder, "again.txt"), "--flagfile=again.txt");
  assert.match(String(runPair("--flagfile", "again.txt").stderr), /includes itself/);
});

test("IREE's tuning flags are accepted, and those that would change the program are refused by name", () => {
  const tuning = [
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-opt-const-eval=false",
    "--iree-input-type=auto",
  ];
  const tuned = tessera(
    ["compile", ...tuning, "--iree-hal-target-backends=vmvx", "--iree-input-promote-f16-to-f32=false"],
    PAIR,
  );
  assert.deepEqual(tuned.stdout, readFileSync(join(folder, "pair.vmfb")));
  assert.match(
    String(tessera(["compile", "--iree-input-demote-f32-to-f16"], PAIR).stderr),
    /f32-to-f16' would compute/,
  );
  assert.match(String(tessera(["compile", "--iree-opt-import-parameter=w"], PAIR).stderr), /did you mean/);
});

test("a plugin's passes run before the compiler does", () => {
  const [plugin, program] = ["units.ts", "trip.mlir"].map((name) => resolve("examples/plugin", name));
  const result = tessera([
    "run",
    program,
    `--load-dialect-plugin=${plugin}`,
    `--load-pass-plugin=${plugin}`,
    "--input=2",
  ]);
  assert.match(String(result.stdout), /f64=(2000|1999\.9+\d*)\b/);
});
