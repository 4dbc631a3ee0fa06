// MLIR's pipelines beside mlir-opt, at two sizes ten times apart, in CPU time of the whole process. It needs GNU time.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { median, report } from "./contest.mjs";
import { SCRATCH, TESSERA } from "./places.mjs";
import { lines } from "./programs.mjs";

const MLIR_OPT = "mlir-opt-22";
const LAYERS = Number(process.env.LAYERS ?? 200);
const ROUNDS = Number(process.env.ROUNDS ?? 3);
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;

const T = "tensor<16x16xf32>";
const M = "memref<64xf32>";

/** A product into a new tensor, and a sum with the layer's input. */
const layer = (i) => `  %e${i} = tensor.empty() : ${T}
  %z${i} = linalg.fill ins(%zero : f32) outs(%e${i} : ${T}) -> ${T}
  %p${i} = linalg.matmul ins(%t${i}, %w : ${T}, ${T}) outs(%z${i} : ${T}) -> ${T}
  %t${i + 1} = linalg.add ins(%p${i}, %t${i} : ${T}, ${T}) outs(%p${i} : ${T}) -> ${T}`;

const network = (count) => `func.func @main(%t0: ${T}, %w: ${T}) -> ${T} {
  %zero = arith.constant 0.0 : f32
${lines(count, layer)}
  return %t${count} : ${T}
}
`;

const SCRIPT = `!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %products = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tiles, %loops:3 = transform.structured.tile_using_for %products tile_sizes [4, 8, 4] : (!op) -> (!op, !op, !op, !op)
    %main = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %vectorized = transform.structured.vectorize_children_and_apply_patterns %main : (!op) -> !op
    transform.yield
  }
}
`;

/** A producer and its consumer, with a buffer between them that fusion shrinks. */
const stages = (i) => `  %b${i} = memref.alloc() : ${M}
  affine.for %i = 0 to 64 {
    %x = affine.load %in[%i] : ${M}
    %square = arith.mulf %x, %x : f32
    affine.store %square, %b${i}[%i] : ${M}
  }
  affine.for %i = 0 to 64 {
    %square = affine.load %b${i}[%i] : ${M}
    affine.store %square, %out[${i}, %i] : memref<?x64xf32>
  }`;

const nests = (count) => `func.func @main(%in: ${M}, %out: memref<?x64xf32>) {\n${lines(count, stages)}\n  return\n}\n`;

const BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries";
const LOWER =
  `convert-linalg-to-loops expand-strided-metadata lower-affine convert-scf-to-cf arith-expand convert-to-llvm
  reconcile-unrealized-casts`.split(/\s+/);

const WORK = {
  "bufferize and deallocate": [network, [BUFFERIZE, "--buffer-deallocation-pipeline"]],
  "lower to LLVM": [network, [BUFFERIZE, ...LOWER.map((pass) => `--${pass}`)]],
  "tile and vectorize": [(count) => network(count) + SCRIPT, ["--transform-interpreter"]],
  "fuse affine loops": [nests, ["--pass-pipeline=builtin.module(func.func(affine-loop-fusion{mode=producer}))"]],
};

const TIME_LIMIT_S = 120;

/** Infinite past the time limit. */
function cpuMilliseconds(command) {
  const limited = ["-c", `ulimit -t ${TIME_LIMIT_S}; exec "$@"`, "sh", ...command];
  const { status, stderr } = spawnSync("time", ["-f", "%U %S", "sh", ...limited], {
    env,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
  });
  const [user, system] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
  if (status === 0) return 1000 * (user + system);
  if (user + system >= TIME_LIMIT_S - 1) return Infinity;
  throw new Error(`${command.join(" ")} failed: ${stderr}`);
}

/** `LAYERS` is the smaller size, `ROUNDS` the runs to take the median of, and `ONLY` a pattern for the rows to run. */
export function passPipelines() {
  const file = join(SCRATCH, "layers.mlir");
  for (const [work, [program, flags]] of Object.entries(WORK)) {
    if (!new RegExp(process.env.ONLY ?? "").test(work)) continue;
    let smaller;
    for (const count of [LAYERS, 10 * LAYERS]) {
      writeFileSync(file, program(count));
      const runs = Array.from({ length: ROUNDS }, () =>
        [[process.execPath, TESSERA, "opt"], [MLIR_OPT]].map((tool) => cpuMilliseconds([...tool, file, ...flags])),
      );
      const times = [0, 1].map((side) => median(runs.map((run) => run[side])));
      const growth = smaller && times.map((time, side) => (time / smaller[side]).toFixed(1));
      const note = growth ? `${growth[0]} times as long as before, against ${growth[1]}` : "";
      report(`${work}, ${count} layers`, "ms", times[0], MLIR_OPT, times[1], note);
      smaller = times;
    }
  }
}
