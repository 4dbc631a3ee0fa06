import assert from "node:assert/strict";
import { test } from "node:test";
import { DYNAMIC } from "../kit.ts";
import { reassociationBetween } from "./reshapes.ts";
import { droppedDims } from "./slices.ts";

test("outer unit dimensions are dropped first, unless they cannot be", () => {
  assert.deepEqual(droppedDims([1, 1, 5], [1, 5]), [true, false, false]);
  assert.deepEqual(
    droppedDims([1, 1, 5], [1, 5], (dim) => dim !== 1),
    [false, true, false],
  );
  assert.deepEqual(droppedDims([1, DYNAMIC, 1], [1, DYNAMIC]), [false, false, true]);
  assert.equal(droppedDims([2, 5], [5]), undefined);
});

test("shapes give a reassociation only where they leave no doubt", () => {
  assert.deepEqual(reassociationBetween([2, DYNAMIC, 3, 4], [DYNAMIC, 12]), [
    [0, 1],
    [2, 3],
  ]);
  assert.equal(reassociationBetween([DYNAMIC, 2, DYNAMIC], [DYNAMIC, DYNAMIC]), undefined);
  assert.equal(reassociationBetween([2, 3, 5], [5, 6]), undefined);
});
