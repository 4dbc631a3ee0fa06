import assert from "node:assert/strict";
import { test } from "node:test";
import { formatKernelRows, kernelRows } from "./profile-table.ts";

const site = (kernel, milliseconds) => ({
  kernel,
  location: "m.mlir:1:1",
  launches: 2,
  milliseconds,
  operations: 8e6,
  bytes: 4e6,
});
const cellsOf = (profile) =>
  formatKernelRows(kernelRows(profile, 2))
    .trimEnd()
    .split("\n")
    .slice(1)
    .map((line) => line.split(/ +/));

test("a kernel that is too short for the clock has no rates", () => {
  assert.deepEqual(cellsOf([site("map_0", 0), site("reduce_0", 2)]), [
    ["reduce_0", "1", "1.000", "100.0%", "4.0", "2.0", "m.mlir:1:1"],
    ["map_0", "1", "0.000", "0.0%", "-", "-", "m.mlir:1:1"],
  ]);
});

test("a profile without any time has no shares", () => {
  assert.deepEqual(cellsOf([site("map_0", 0)]), [["map_0", "1", "0.000", "-", "-", "-", "m.mlir:1:1"]]);
});
