import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { range } from "../dialects/kit.ts";
import { findRuns } from "./repeats.ts";

const LEAST_LENGTH = 3;
const SEEDED = { seed: 1, numRuns: 300 };

const outside = (value, isWeights = false) => ({ value, producer: -1, output: 0, isWeights });
const from = (producer) => (producer < 0 ? outside("input") : { value: producer, producer, output: 0 });

/** A chain of items with weights of their own. Each also reads the item that lies `skip` before it. */
const chainOf = (steps) =>
  steps.map(({ kind, skip }, i) => ({ kind, inputs: [from(i - 1), from(i - skip), outside(`w${i}`, true)] }));

const repeated = (layer, count) => range(count).flatMap(() => layer);

/** Asserts that the first layer of `run`, given each layer's parameters, does what that layer does. */
function assertStandsForAll(items, { start, length, count, parameters }) {
  const inputAt = (layer, { item, input }) => items[start + layer * length + item].inputs[input];
  for (const layer of range(count))
    for (const item of range(length)) {
      const first = items[start + item];
      assert.equal(items[start + layer * length + item].kind, first.kind);
      for (const [input, { value, producer }] of first.inputs.entries()) {
        const actual = inputAt(layer, { item, input });
        const places = parameters.find((each) => each.some((place) => place.item === item && place.input === input));
        if (producer >= start) assert.equal(actual.producer, producer + layer * length);
        else {
          assert.ok(actual.producer < start + layer * length, "a parameter is made before its layer");
          assert.equal(actual.value, places ? inputAt(layer, places[0]).value : value);
        }
      }
    }
}

test("whatever is found in nearly equal layers is equal layers, which do not overlap", () => {
  const step = fc.record({ kind: fc.nat(3), skip: fc.integer({ min: 1, max: 9 }) });
  const layers = fc.array(step, { minLength: LEAST_LENGTH, maxLength: 7 });
  const changes = fc.array(fc.tuple(fc.nat(), step), { maxLength: 3 });
  let found = 0;
  fc.assert(
    fc.property(layers, fc.integer({ min: 2, max: 8 }), changes, (layer, count, changed) => {
      const steps = repeated(layer, count);
      for (const [place, other] of changed) steps[place % steps.length] = other;
      const items = chainOf(steps);
      let end = 0;
      for (const run of findRuns(items, LEAST_LENGTH)) {
        assert.ok(run.start >= end && run.length >= LEAST_LENGTH && run.count >= 2);
        assertStandsForAll(items, run);
        end = run.start + run.length * run.count;
        found++;
      }
    }),
    SEEDED,
  );
  assert.ok(found > SEEDED.numRuns / 4, `only ${found} runs were found`);
});

test("equal layers are all found, between other items", () => {
  const lengths = fc.integer({ min: LEAST_LENGTH, max: 40 });
  fc.assert(
    fc.property(lengths, fc.integer({ min: 2, max: 30 }), fc.nat(5), fc.nat(5), (length, count, before, after) => {
      const distinct = (first, many) => range(many).map((i) => ({ kind: first + i, skip: 1 }));
      const steps = [...distinct(100, before), ...repeated(distinct(0, length), count), ...distinct(200, after)];
      const runs = findRuns(chainOf(steps), LEAST_LENGTH);
      assert.deepEqual(
        runs.map((run) => [run.start, run.length, run.count]),
        [[before, length, count]],
      );
    }),
    SEEDED,
  );
});

test("layers without weights, and ones that do not feed each other, are left to fusion", () => {
  const kinds = repeated(range(4), 5);
  const weightless = kinds.map((kind, i) => ({ kind, inputs: [from(i - 1)] }));
  const sideBySide = kinds.map((kind, i) => ({ kind, inputs: [from(kind ? i - 1 : -1), outside(`w${i}`, true)] }));
  assert.deepEqual(findRuns(weightless, LEAST_LENGTH), []);
  assert.deepEqual(findRuns(sideBySide, LEAST_LENGTH), []);
});
