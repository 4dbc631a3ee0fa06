import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { createContext, parse } from "../../api/ir.ts";
import * as arith from "../../dialects/arith/ops.ts";
import {
  type Context,
  type Dialect,
  defineOp,
  enumAttribute,
  i32,
  integerLike,
  required,
  rule,
} from "../../dialects/kit.ts";
import { ShapedData } from "../../ir/data.ts";
import { verify } from "../../ir/verifier.ts";
import { allPasses } from "../../passes/all.ts";
import { parsePipelineText, resolvePipeline } from "../../rewrite/pipeline.ts";
import { print } from "../../syntax/print.ts";
import { Observer } from "../values/observe.ts";
import { differenceBeyondRounding } from "../values/rounding.ts";
import { fuzz } from "./campaign.ts";
import { COMPILE_PROFILE } from "./compile-profile.ts";
import { CompilerSubject } from "./compiler-subject.ts";
import { reproducerOf, titleOf } from "./findings.ts";
import { Generator } from "./generate.ts";
import { REWRITE_PROFILE } from "./palette.ts";
import { PassesSubject } from "./passes-subject.ts";
import { mainOf } from "./program.ts";
import { type Tool, ToolSubject } from "./tool-subject.ts";

const context = createContext();

const passes = (within: Context, ...pipelines: string[]) =>
  new PassesSubject(
    within,
    pipelines.map((text) => resolvePipeline("builtin.module", parsePipelineText(text), allPasses)),
  );

const generatorOf = (within: Context, ...dialects: string[]) =>
  new Generator(within, { ...REWRITE_PROFILE, dialects }, 1);

test("a program depends only on the seed and its number", () => {
  const text = (seed: number, ...numbers: number[]) => {
    const generator = new Generator(context, REWRITE_PROFILE, seed);
    return numbers.map((number) => print(generator.program(number).module)).at(-1);
  };
  assert.equal(text(1, 7), text(1, 3, 9, 7));
  assert.notEqual(text(1, 7), text(2, 7));
});

test("programs verify, read back, are mostly well defined, and reach the corners", () => {
  const generator = new Generator(context, REWRITE_PROFILE, 0);
  let [all, defined] = ["", 0];
  for (let number = 0; number < 300; number++) {
    const { module, inputs = [] } = generator.program(number);
    verify(module);
    const text = print(module);
    parse(text);
    all += text;
    if (!new Observer(required(mainOf(module), "function")).observe(inputs, 0, 100_000).stop) defined++;
  }
  assert.ok(defined > 285, `${defined} are defined`);
  for (const corner of ["tensor<i", "<0x", "<?x", "<*x", "memref<", "vector<", "ub.poison", "xi1>", "scf.for", "^bb"])
    assert.ok(all.includes(corner), corner);
});

test("the passes keep the values of generated programs", async () => {
  const pipelines = allPasses.flatMap(({ name }) => ["canonicalize,cse", `${name},canonicalize`]);
  const generator = new Generator(context, REWRITE_PROFILE, 0);
  const { findings, tally } = await fuzz(generator, passes(context, ...pipelines), { count: 600 });
  assert.deepEqual(
    findings.map((each) => reproducerOf(each, "")),
    [],
  );
  assert.ok(tally.compared > 450);
});

test("compiled programs give the interpreter's results, also at random limits on decisions", async () => {
  const generator = new Generator(context, COMPILE_PROFILE, 0);
  const { findings, tally } = await fuzz(generator, new CompilerSubject(context), { count: 50 });
  assert.deepEqual(
    findings.map((each) => reproducerOf(each, "")),
    [],
  );
  assert.ok(tally.compared > 45);
});

test("a plugin's op is generated from its definition, and its wrong rule is named and reduced", async () => {
  const Halve = defineOp("toy.halve", {
    summary: "Half, rounded as asked",
    operands: { operand: integerLike },
    attributes: { rounding: enumAttribute("toy.rounding", ["down", "inward"], "rounding") },
    results: { result: integerLike },
    traits: ["pure", "sameOperandsAndResultType"],
    evaluateElement:
      ({ rounding }) =>
      (x: bigint) =>
        rounding === "down" ? x >> 1n : x / 2n,
  });
  const asShift = rule("halve-as-shift", Halve, {
    match: ({ operand }) => operand.type === i32,
    build: (_, b, { operand }) => b.create(arith.ShRSI, { lhs: operand, rhs: arith.constant(b, i32, 1) }),
  });
  const toy: Dialect = { name: "toy", ops: [Halve], rules: [asShift] };
  const extended = createContext({ dialects: [toy] });
  const { findings } = await fuzz(generatorOf(extended, "toy"), passes(extended, "canonicalize"), { count: 200 });
  assert.deepEqual(findings.map(titleOf), ["rule 'halve-as-shift' changes a value"]);
  assert.deepEqual(findings[0].ops, ["toy.halve"]);
  assert.match(reproducerOf(findings[0], "out.mlir"), /Run: tessera opt .*--verify-values .*out\.mlir.*inward/s);
});

test("another tool's crashes, hangs, errors and wrong values are told apart", async () => {
  const faults = { "index.xor": "SIGSEGV", "index.rems": "time-out", "index.or": 1 };
  const tool: Tool = {
    command: "tool",
    async run(input, mode) {
      const outputs: string[] = [];
      let ending: string | number = 0;
      for (const chunk of input.split("// -----\n")) {
        const fault = Object.entries(faults).find(([name]) => mode !== "bare" && chunk.includes(`${name} `))?.[1];
        ending = fault ?? ending;
        outputs.push(fault ? "" : chunk.replaceAll("index.maxs", "index.mins"));
        if (typeof fault === "string") break;
      }
      const message = ending === 1 ? "error: no 'index.or' here" : undefined;
      return { ending, message, matched: undefined, seconds: 0, output: outputs.join("// -----\n") };
    },
  };
  const { findings } = await fuzz(generatorOf(context, "index"), await ToolSubject.of(context, tool), { count: 300 });
  const causes = new Set(findings.map(titleOf));
  for (const cause of [
    "the tool dies of SIGSEGV (index.xor)",
    "the tool does not end (index.rems)",
    "no 'index.or' here (index.or)",
    "the tool changes a value (index.maxs)",
  ])
    assert.ok(causes.has(cause), `${cause} is not among ${[...causes].join("; ")}`);
});

test("a tool's output is compared also when it is lowered, and an op that it cannot lower is no finding", async () => {
  const lowered = `llvm.func @main(%x: i8) -> i8 { %r = llvm.sub %x, %x : i8 \n llvm.return %r : i8 }`;
  const tool: Tool = {
    command: "lower",
    async run(input) {
      const message = input.includes("muli") ? "error: failed to legalize operation 'arith.muli'" : undefined;
      const output = input.includes("@main") ? lowered : "module {}";
      return { ending: message ? 1 : 0, message, matched: undefined, seconds: 0, output };
    },
  };
  const subject = await ToolSubject.of(createContext(), tool);
  const verdictOn = async (name: string) => {
    const module = parse(`func.func @main(%x: i8) -> i8 { %r = arith.${name} %x, %x : i8 \n return %r : i8 }`);
    return inspect(await subject.test([{ number: 0, module, inputs: [3n] }]));
  };
  assert.match(await verdictOn("subi"), /compared/);
  assert.match(await verdictOn("addi"), /changes a value/);
  assert.match(await verdictOn("muli"), /declines it/);
});

test("rounding excuses a small error in a float sum, and nothing else", () => {
  const module = parse(`func.func @main(%x: tensor<3xf32>, %zero: tensor<f32>) -> (tensor<f32>, tensor<3xf32>) {
    %sum = linalg.reduce { arith.addf } ins(%x : tensor<3xf32>) outs(%zero : tensor<f32>) dimensions = [0]
    %twice = arith.addf %x, %x : tensor<3xf32>
    return %sum, %twice : tensor<f32>, tensor<3xf32>
  }`);
  const inputs = [new ShapedData([3], [1, 2, 3]), new ShapedData([], [0])];
  const { values } = new Observer(required(mainOf(module), "function")).observe(inputs, 0, 1000);
  const wrongResult = (sum: number, last: number) =>
    differenceBeyondRounding(required(mainOf(module), "function"), inputs, values, [
      new ShapedData([], [sum]),
      new ShapedData([3], [2, 4, last]),
    ])?.subject;
  assert.equal(wrongResult(6 + 2 ** -21, 6), undefined);
  assert.equal(wrongResult(6.01, 6), "result #0");
  assert.equal(wrongResult(6, 6 + 2 ** -21), "result #1");
});
