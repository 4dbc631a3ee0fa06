// Whole commands against their peers: wall time and peak memory of the process. It needs GNU time.
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { median, report } from "./contest.mjs";
import { MODELS, SCRATCH, TESSERA } from "./places.mjs";
import { MIXED_PROGRAMS, PROGRAMS } from "./programs.mjs";

const MLIR_OPT = "mlir-opt-22";
const OPT = [process.execPath, TESSERA, "opt"];
const MODEL = join(MODELS, "opt-125m", "opt-125m.linalg.mlir");
/** Node reads these certificates as it starts, which takes longer than a small run. */
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;

function measure(command) {
  const start = performance.now();
  const { status, stderr } = spawnSync("time", ["-f", "%M", ...command], {
    env,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
  });
  if (status !== 0) throw new Error(`${command.join(" ")} failed: ${stderr}`);
  return { ms: performance.now() - start, mb: Number(stderr.trim().split("\n").at(-1)) / 1024 };
}

/** Runs the two commands in turn, and reports their medians. */
function compare(work, ours, peer, theirs, rounds = 5) {
  const runs = Array.from({ length: rounds }, () => [ours, theirs].map(measure));
  const [ms, mb] = ["ms", "mb"].map((field) => [0, 1].map((side) => median(runs.map((run) => run[side][field]))));
  report(work, "ms", ms[0], peer, ms[1], `${mb[0].toFixed(0)} MB against ${mb[1].toFixed(0)} MB`);
}

function saved(name, text) {
  writeFileSync(join(SCRATCH, name), text);
  return join(SCRATCH, name);
}

export function opt() {
  compare(
    "opt, ten lines",
    [...OPT, saved("small.mlir", PROGRAMS["one function"](8))],
    "node -e 0",
    [process.execPath, "-e", "0"],
    21,
  );
  const programs = Object.entries({ ...PROGRAMS, "many dialects": MIXED_PROGRAMS["many functions"] });
  for (const thousands of [100, 400])
    for (const [shape, program] of programs) {
      const file = saved("large.mlir", program(thousands * 1000));
      for (const passes of [[], ["--canonicalize", "--cse"]])
        compare(
          `opt ${passes.join(" ") || "round trip"}, ${thousands}k ops, ${shape}`,
          [...OPT, file, ...passes],
          MLIR_OPT,
          [MLIR_OPT, file, ...passes],
          3,
        );
    }
}

/** `XDSL_OPT` names the peer, if it is not on the path. */
export function optBesideXdsl() {
  const file = saved("medium.mlir", PROGRAMS["many functions"](10_000));
  const xdsl = [process.env.XDSL_OPT ?? "xdsl-opt", file, "-p", "canonicalize,cse"];
  compare("opt --canonicalize --cse, 10k ops", [...OPT, file, "--canonicalize", "--cse"], "xDSL", xdsl, 3);
}

/** mlir-opt lacks one of the model's dialects, so both read the generic form. */
export function optOnModel() {
  for (const [form, flag] of [
    ["text", "--mlir-print-op-generic"],
    ["bytecode", "--emit-bytecode"],
  ]) {
    const file = join(SCRATCH, `model.${form}`);
    const source =
      form === "text" ? [...OPT, MODEL] : [MLIR_OPT, "--allow-unregistered-dialect", join(SCRATCH, "model.text")];
    execFileSync(source[0], [...source.slice(1), flag, "-o", file]);
    const flags = [file, "--allow-unregistered-dialect", ...(form === "text" ? [] : [flag])];
    compare(`opt on OPT-125M as ${form}`, [...OPT, ...flags], MLIR_OPT, [MLIR_OPT, ...flags], 3);
  }
}

/** `IREE_COMPILE` names the peer, if it is not on the path. */
export function compileModel() {
  const output = ["-o", join(SCRATCH, "model.vmfb")];
  const iree = [
    process.env.IREE_COMPILE ?? "iree-compile",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
  ];
  compare(
    "compile OPT-125M, wasm",
    [process.execPath, TESSERA, "compile", MODEL, ...output],
    "iree-compile",
    [...iree, MODEL, ...output],
    3,
  );
}
