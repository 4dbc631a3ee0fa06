// Whether cost grows linearly: every pass, and the compiler, on programs of three shapes and several sizes.
import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SCRATCH, TESSERA } from "./places.mjs";
import { MIXED_PROGRAMS } from "./programs.mjs";

const SIZES = (process.env.SIZES ?? "10000,100000,1000000").split(",").map(Number);
const TIME_LIMIT_MS = 1000 * Number(process.env.TIME_LIMIT ?? 300);

function secondsOf(args) {
  const start = performance.now();
  const { status } = spawnSync(process.execPath, [TESSERA, ...args], { stdio: "ignore", timeout: TIME_LIMIT_MS });
  return status === 0 ? (performance.now() - start) / 1000 : Number.NaN;
}

/** `ONLY` is a pattern for the rows to run. A row stops at a size that fails or runs out of time. */
export function scaling() {
  const passes = execFileSync(process.execPath, [TESSERA, "opt", "--list-passes"], { encoding: "utf8" });
  const jobs = [["opt"], ...passes.match(/(?<=^ {2})--\S+/gm).map((pass) => ["opt", pass]), ["compile"]];
  for (const [shape, program] of Object.entries(MIXED_PROGRAMS)) {
    const files = SIZES.map((size) => join(SCRATCH, `${size}.mlir`));
    for (const [i, file] of files.entries()) writeFileSync(file, program(SIZES[i]));
    for (const job of jobs) {
      const work = `${job.join(" ")}, ${shape}`;
      if (!new RegExp(process.env.ONLY ?? "").test(work)) continue;
      const times = [];
      for (const file of files) times.push(Number.isNaN(times.at(-1)) ? Number.NaN : secondsOf([...job, file]));
      const spelled = times.map((time) => (Number.isNaN(time) ? "failed" : `${time.toFixed(2)} s`)).join(", ");
      const growth = (times.at(-1) / times.at(-2)).toFixed(1);
      console.log(`| ${work} | ${spelled} | | | | ${growth} times as long for the last size |`);
    }
  }
}
