// Lowers each program in a folder that has `// OUTPUT:` lines with `tessera opt`, runs the result with mlir-runner, and
// compares its values with those lines. Build first.
//
//   node scripts/check-lowering.mjs FOLDER
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const RUNNER = "mlir-runner-22";
const LIBRARY = "/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1";
const PIPELINE = [
  "--convert-elementwise-to-linalg",
  "--one-shot-bufferize=bufferize-function-boundaries",
  "--convert-linalg-to-loops",
  "--convert-vector-to-scf",
  "--expand-strided-metadata",
  "--lower-affine",
  "--convert-scf-to-cf",
  "--arith-expand",
  "--convert-vector-to-llvm",
  "--convert-to-llvm",
  "--reconcile-unrealized-casts",
];
/** The runner prints six digits of a float. */
const TOLERANCE = 1e-5;

/** The tensors of the lines such as `// INPUT: 2x2xi32=1 2 3 4`. */
function tensorsAfter(key, text) {
  return Array.from(text.matchAll(new RegExp(`^// ${key}: (\\w+)=(.*)$`, "gm")), ([, type, numbers]) => {
    const shape = type.split("x");
    const element = shape.pop();
    return { type: `tensor<${type}>`, shape: shape.map(Number), element, numbers: numbers.trim().split(/\s+/) };
  });
}

const positionsIn = (shape) =>
  shape.reduce((outer, size) => outer.flatMap((at) => Array.from({ length: size }, (_, i) => [...at, i])), [[]]);

/** A function that calls `@main` on `inputs`, and prints the sizes and then the elements of each result. */
function driverFor(text, inputs, outputs) {
  const [, parameters, results] = text.match(/func\.func @main\((.*)\) -> (.*) \{/);
  const [inputTypes, outputTypes] = [parameters, results].map((list) => list.match(/tensor<[^>]*>/g) ?? []);
  const lines = [];
  const define = (op) => `%v${lines.push(`%v${lines.length + 1} = ${op}`)}`;
  const index = (number) => define(`arith.constant ${number} : index`);
  const args = inputs.map(({ type, element, numbers }, i) => {
    const spelled = numbers.map((number) => (element.startsWith("i") ? number : Number(number).toExponential(17)));
    const elements = spelled.map((number) => define(`arith.constant ${number} : ${element}`));
    return define(`tensor.cast ${define(`tensor.from_elements ${elements} : ${type}`)} : ${type} to ${inputTypes[i]}`);
  });
  lines.push(`%results:${outputs.length} = func.call @main(${args}) : (${inputTypes}) -> (${outputTypes})`);
  for (const [i, { shape, element }] of outputs.entries()) {
    for (const dim of shape.keys()) {
      const size = define(`tensor.dim %results#${i}, ${index(dim)} : ${outputTypes[i]}`);
      lines.push(`vector.print ${size} : index`);
    }
    for (const position of positionsIn(shape)) {
      const number = define(`tensor.extract %results#${i}[${position.map(index)}] : ${outputTypes[i]}`);
      lines.push(`vector.print ${number} : ${element}`);
    }
  }
  return `func.func @driver() {\n${lines.join("\n")}\nreturn\n}\n`;
}

function agrees(printed, { number, isFloat }) {
  return isFloat ? Math.abs(printed - number) <= TOLERANCE * Math.max(1, Math.abs(number)) : printed === String(number);
}

/** What is wrong with the lowered program, if anything. */
function faultOf(text) {
  const outputs = tensorsAfter("OUTPUT", text);
  const run = (command, args, input) => execFileSync(command, args, { input, encoding: "utf8", stdio: "pipe" });
  const source = driverFor(text, tensorsAfter("INPUT", text), outputs) + text;
  const lowered = run(process.execPath, ["dist/tessera-opt.js", ...PIPELINE], source);
  const printed = run(RUNNER, ["-e", "driver", "-entry-point-result=void", `-shared-libs=${LIBRARY}`], lowered)
    .trim()
    .split("\n");
  const expected = outputs.flatMap(({ shape, element, numbers }) => [
    ...shape.map((number) => ({ number })),
    ...numbers.map((number) => ({ number, isFloat: !element.startsWith("i") })),
  ]);
  const isRight = printed.length === expected.length && expected.every((each, i) => agrees(printed[i], each));
  return isRight
    ? undefined
    : `printed ${printed.join(" ")}, and not ${expected.map(({ number }) => number).join(" ")}`;
}

const [folder] = process.argv.slice(2);
const programs = readdirSync(folder)
  .filter((name) => name.endsWith(".mlir"))
  .map((name) => ({ name, text: readFileSync(join(folder, name), "utf8") }))
  .filter(({ text }) => /^\/\/ OUTPUT:/m.test(text));
let passed = 0;
for (const { name, text } of programs) {
  let fault;
  try {
    fault = faultOf(text);
  } catch (error) {
    fault = error.message;
  }
  if (fault) console.log(`FAIL ${name}: ${fault}`);
  else passed++;
}
console.log(`lowered and run ${passed}/${programs.length}`);
process.exitCode = passed > 0 && passed === programs.length ? 0 : 1;
