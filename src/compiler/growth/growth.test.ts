import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { range } from "../../ir/lists.ts";
import { assertCompiles, modelOf, textAfter } from "../../testing/compiled.ts";
import { LayerCounter, weightsOf } from "../../testing/layers.ts";

const CACHE = "tensor<2x?x3xf32>";
const APPEND = `
  func.func @main(%past: ${CACHE}, %new: ${CACHE}) -> (${CACHE}, ${CACHE}) {
    %present = tensor.concat dim(1) %past, %new : (${CACHE}, ${CACHE}) -> ${CACHE}
    %negated = arith.negf %present : ${CACHE}
    return %present, %negated : ${CACHE}, ${CACHE}
  }
  func.func @shortened(%past: ${CACHE}, %new: ${CACHE}) -> (${CACHE}, ${CACHE}) {
    %c1 = arith.constant 1 : index
    %length = tensor.dim %past, %c1 : ${CACHE}
    %kept = affine.max affine_map<(n) -> (n - 1, 0)>(%length)
    %head = tensor.extract_slice %past[0, 0, 0] [2, %kept, 3] [1, 1, 1] : ${CACHE} to ${CACHE}
    %present = tensor.concat dim(1) %head, %new : (${CACHE}, ${CACHE}) -> ${CACHE}
    return %present, %present : ${CACHE}, ${CACHE}
  }`;

/** A cache whose rows are known by one number each. */
const elementsOf = (rows) => [0, 1].flatMap((head) => rows.flatMap((row) => [row, head, row + head]));
const cacheOf = (rows) => ({ type: "f32", shape: [2, rows.length, 3], data: elementsOf(rows) });
const elementsIn = async (tensor, ...part) => [...(await tensor.read(...part))].map((each) => each + 0);

test("a result that appends to an argument is right for plain arrays", () =>
  assertCompiles(APPEND, [
    [0, 2],
    [5, 0],
    [4, 3],
  ]));

test("a result may begin with only some of an argument's heads", async () => {
  for (const [heads, type] of [
    ["1", "tensor<1x?x3xf32>"],
    ["%c1", "tensor<?x?x3xf32>"],
  ]) {
    const model = await modelOf(`func.func @main(%past: ${CACHE}) -> ${type} {
      %c1 = arith.constant 1 : index
      %length = tensor.dim %past, %c1 : ${CACHE}
      %head = tensor.extract_slice %past[0, 0, 0] [${heads}, %length, 3] [1, 1, 1] : ${CACHE} to ${type}
      %present = tensor.concat dim(1) %head, %head : (${type}, ${type}) -> ${type}
      return %present : ${type}
    }`);
    const [present] = await model.run([await model.upload(cacheOf([7]))]);
    assert.deepEqual(
      [present.shape, await elementsIn(present)],
      [
        [1, 2, 3],
        [7, 0, 7, 7, 0, 7],
      ],
    );
  }
});

test("a cache grows in place, and all its versions share that memory", async () => {
  const model = await modelOf(APPEND);
  const before = model.usedBytes;
  const versions = [await model.upload(cacheOf(range(400)))];
  for (const step of range(100)) {
    const [present, negated] = await model.run([versions[step], cacheOf([400 + step])], { function: "main" });
    negated.dispose();
    versions.push(present);
  }
  assert.ok(model.usedBytes - before < 3 * 4 * elementsOf(range(400)).length);
  assert.deepEqual(await elementsIn(versions[100]), elementsOf(range(500)));
  assert.deepEqual(await elementsIn(versions[1], 1200, 1207), elementsOf(range(401)).slice(1200, 1207));
  for (const version of versions) version.dispose();
  assert.equal(model.usedBytes, before);
});

test("no order of growing, branching, overlapping and disposing changes a tensor", async () => {
  const model = await modelOf(APPEND);
  const before = model.usedBytes;
  const kinds = ["main", "main", "main", "shortened", "as-rows", "dispose", "give-up", "twice"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.nat(2), fc.nat(2), fc.boolean()), {
    minLength: 12,
    maxLength: 30,
  });
  const follow = async (steps) => {
    const alive = [{ rows: range(24), tensor: await model.upload(cacheOf(range(24))) }];
    let next = 100;
    const grow = async (from, kind, count, signal) => {
      const added = range(count).map(() => next++);
      const inputs = kind === "as-rows" ? [cacheOf(added), from.tensor] : [from.tensor, cacheOf(added)];
      const rows = { "as-rows": [...added, ...from.rows], shortened: [...from.rows.slice(0, -1), ...added] }[kind] ?? [
        ...from.rows,
        ...added,
      ];
      const [tensor, other] = await model.run(inputs, { function: kind === "shortened" ? kind : "main", signal });
      assert.deepEqual(
        await elementsIn(other),
        elementsOf(rows).map((each) => (kind === "shortened" ? each : 0 - each)),
      );
      other.dispose();
      alive.push({ rows, tensor });
    };
    for (const [kind, back, count, isElsewhere] of steps) {
      const at = Math.max(alive.length - 1 - back, 0);
      const start = () => grow(alive[at], kind, count, isElsewhere ? new AbortController().signal : undefined);
      const calls = range({ dispose: 0, twice: 2 }[kind] ?? 1).map(start);
      if (kind === "give-up" || (kind === "dispose" && alive.length > 1)) alive.splice(at, 1)[0].tensor.dispose();
      await Promise.all(calls);
      for (const { rows, tensor } of alive) assert.deepEqual(await elementsIn(tensor), elementsOf(rows));
    }
    for (const { tensor } of alive) tensor.dispose();
    assert.equal(model.usedBytes, before);
  };
  await fc.assert(fc.asyncProperty(steps, follow), { seed: 15, numRuns: 60 });
  model.dispose();
});

test("a failed call leaves the cache as it was, and its message has the cache's own size", async () => {
  const model = await modelOf(`func.func @main(%past: tensor<?x?xf32>, %new: tensor<?x?xf32>) -> tensor<?x?xf32> {
    %r = tensor.concat dim(0) %past, %new : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    return %r : tensor<?x?xf32>
  }`);
  const [past] = await model.run([
    await model.upload({ type: "f32", shape: [7, 1], data: range(7) }),
    { shape: [1, 1], data: [7] },
  ]);
  await assert.rejects(model.run([past, { shape: [1, 2], data: [1, 2] }]), /disagree at dimension 1/);
  const [present] = await model.run([past, { shape: [1, 1], data: [8] }]);
  model.dispose();
  assert.deepEqual(await elementsIn(past), range(8));
  assert.deepEqual(await elementsIn(present), range(9));
});

test("equal layers grow their own caches", async () => {
  const layers = range(16);
  const layer = (i) => `
    %w${i} = arith.constant dense<[[${weightsOf(3, i)}], [1.0, 2.0, 3.0]]> : tensor<2x3xf32>
    %x${i}_0 = linalg.broadcast ins(%w${i} : tensor<2x3xf32>) outs(%x${i} : ${CACHE}) dimensions = [1]
    ${range(20)
      .map((j) => `%x${i}_${j + 1} = arith.${j % 7 === 3 || j === 0 ? "subf" : "addf"} %x${i}_${j}, %x${i} : ${CACHE}`)
      .join("\n")}
    %present${i} = tensor.concat dim(1) %past${i}, %x${i}_20 : (${CACHE}, ${CACHE}) -> ${CACHE}
    %x${i + 1} = math.sin %x${i}_20 : ${CACHE}`;
  // The caller reads one past and one present itself, and does not return another.
  const returned = layers.map((i) => (i === 5 ? "%sum" : `%present${i}`));
  const text = `func.func @main(%x0: ${CACHE}, ${layers.map((i) => `%past${i}: ${CACHE}`)}) -> (${layers.map(() => CACHE)}, ${CACHE}) {
    ${layers.map(layer).join("")}
    %sum = arith.addf %present3, %present5 : ${CACHE}
    return ${returned}, %past2 : ${layers.map(() => CACHE)}, ${CACHE}
  }`;
  const counter = new LayerCounter();
  assert.ok(/func private @layer[\s\S]*tessera.reuse/.test(textAfter(text, "fuse", { instrumentations: [counter] })));
  assert.ok(counter.count > 10);
  const model = await modelOf(text);
  let pasts = await Promise.all(layers.map((i) => model.upload(cacheOf(range(20).map((row) => row + i)))));
  for (const step of range(8)) {
    const copies = await Promise.all(pasts.map((past) => past.toData()));
    const [grown, plain] = [
      await model.run([cacheOf([step]), ...pasts]),
      await model.run([cacheOf([step]), ...copies]),
    ];
    for (const [i, tensor] of grown.entries()) assert.deepEqual(await tensor.toData(), await plain[i].toData());
    pasts = grown.slice(0, -1);
  }
});
