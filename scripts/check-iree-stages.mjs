// Has `iree-compile` print programs at each of its stages up to `flow`, and checks what Tessera makes of each print:
// `tessera run` gives the expected results, and `iree-opt` reads what `tessera opt` prints.
// Usage: check-iree-stages.mjs [--flag=FLAG]... [FOLDER...]
// A folder holds model.mlir, input_N.npy and output_N.npy. examples/opt-tiny is always checked. IREE's tools must be on
// PATH. Each FLAG goes to `tessera run`.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";

const STAGES = ["input", "abi", "preprocessing", "global-optimization", "dispatch-creation", "flow"];
const TARGET = [
  "--iree-hal-target-device=local",
  "--iree-hal-local-target-device-backends=llvm-cpu",
  "--iree-llvmcpu-target-cpu=generic",
];
const TOLERANCES = ["--expected_f32_threshold=5e-4", "--expected_rtol=5e-4"];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { flag: { type: "string", multiple: true, default: [] } },
});
const scratch = mkdtempSync(join(tmpdir(), "iree-stages-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** The first line of the command's complaint, if it fails. */
function attempt(command, ...args) {
  const { status, stderr, error } = spawnSync(command, args, { encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] });
  if (error) throw error;
  return status === 0 ? undefined : stderr.split("\n")[0].slice(0, 300) || `exit status ${status}`;
}

const tessera = (...args) => attempt(process.execPath, "dist/tessera.js", ...args);

function arraysIn(folder, stem, flag) {
  const names = readdirSync(folder).filter((name) => name.startsWith(stem));
  return names
    .sort(new Intl.Collator("en", { numeric: true }).compare)
    .map((name) => `--${flag}=@${join(folder, name)}`);
}

function problemWith(file, data) {
  const printed = join(scratch, "printed.mlir");
  const arrays = [...arraysIn(data, "input", "input"), ...arraysIn(data, "output", "expected_output")];
  return (
    tessera("run", file, ...arrays, ...TOLERANCES, ...values.flag) ??
    tessera("opt", file, "-o", printed) ??
    attempt("iree-opt", printed)
  );
}

const programs = [
  { name: "opt-tiny", model: "examples/opt-tiny/opt-tiny.linalg.mlir", data: "examples/opt-tiny/decode" },
  ...positionals.map((folder) => ({ name: basename(folder), model: join(folder, "model.mlir"), data: folder })),
];
const counts = { passed: 0, failed: 0, "not printed by IREE": 0 };
for (const { name, model, data } of programs)
  for (const stage of STAGES) {
    const file = join(scratch, `${name}.${stage}.mlir`);
    const refusal = attempt("iree-compile", ...TARGET, `--compile-to=${stage}`, model, "-o", file);
    const problem = refusal ?? problemWith(file, data);
    const verdict = refusal ? "not printed by IREE" : problem ? "failed" : "passed";
    counts[verdict]++;
    if (problem) console.log(`${name} at ${stage}: ${verdict}: ${problem}`);
  }
console.log(
  Object.entries(counts)
    .map(([verdict, count]) => `${count} ${verdict}`)
    .join(", "),
);
process.exitCode = counts.failed === 0 && counts.passed > 0 ? 0 : 1;
