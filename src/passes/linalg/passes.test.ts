import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { generic, main, opsAfter } from "../../testing/linalg.ts";

const FUSE = "linalg-fuse-elementwise-ops";
const UNIT_DIMS = "linalg-fold-unit-extent-dims";
const shaped = (shape, kind = "tensor") => `${kind}<${[...shape, "index"].join("x")}>`;
const [V, M] = [shaped([3]), shaped([3, 3])];

/** A body that depends on the input, on each loop index, and on the init if `readsInit`. */
function mixing(loopCount, readsInit = false) {
  const steps = Array.from(
    { length: loopCount },
    (_, loop) => `%i${loop} = linalg.index ${loop} : index
    %m${loop} = arith.muli %s${loop}, %ten : index
    %s${loop + 1} = arith.addi %m${loop}, %i${loop} : index`,
  );
  return `(%s0: index, %out: index): %ten = arith.constant 10 : index\n${steps.join("\n")}
    %y = arith.addi %s${loopCount}, ${readsInit ? "%out" : "%ten"} : index\nlinalg.yield %y : index`;
}

function step(name, maps, [input, from], [init, to], readsInit = false) {
  const body = mixing(maps.split(":")[0].split(",").length, readsInit);
  return `${name} = ${generic(maps, `ins(${input} : ${from}) outs(${init} : ${to})`, body, to)}\n`;
}

const left = (pipeline, body, type = M, more = "") =>
  opsAfter(pipeline, main(`%v: ${V}, %m: ${M}, %n: ${M}${more}`, body, type));

test("fusion keeps indices and inits right under any maps", () => {
  const producers = fc.constantFrom("i, j: i, j; i, j", "i, j: i, j; j, i", "i, j: j, j; j, i");
  const consumers = fc.constantFrom(
    "i, j: j, i; i, j",
    "i, j: i, i; i, j",
    "i, j, K: K, i; j, i",
    "i, j: 2 - i, 1; i, j",
  );
  const fuses = (first, second, firstReads, secondReads) => {
    const body =
      step("%0", first, ["%m", M], ["%n", M], firstReads) + step("%r", second, ["%0", M], ["%m", M], secondReads);
    const count = left(FUSE, body).match(/generic/g).length;
    assert.ok(count === 1 || second.includes("K"));
  };
  fc.assert(fc.property(producers, consumers, fc.boolean(), fc.boolean(), fuses), { seed: 1, numRuns: 40 });
});

test("a reduction, or a value with other users, is not fused", () => {
  const reduced = step("%0", "i, J: i, J; i", ["%m", M], ["%v", V], true);
  assert.equal(left(FUSE, reduced + step("%r", "i: i; i", ["%0", V], ["%v", V], true), V), "generic generic");
  const shared = step("%0", "i: i; i", ["%v", V], ["%v", V], true) + step("%r", "i: i; i", ["%0", V], ["%0", V], true);
  assert.equal(left(FUSE, shared, V), "generic generic");
});

test("an init is forgotten only if all of it is overwritten", () => {
  assert.equal(left(FUSE, step("%r", "i, j: i; i, j", ["%v", V], ["%m", M])), "empty generic");
  assert.equal(left(FUSE, step("%r", "i: i; i, i", ["%v", V], ["%m", M])), "generic");
});

test("fills, splats and unused results leave a generic", () => {
  const operands = `ins(%0, %1, %v, %v : ${V}, ${V}, ${V}, ${V}) outs(%v, %v : ${V}, ${V})`;
  const body = `(%a: index, %b: index, %c: index, %d: index, %e: index, %f: index):
    %p = arith.muli %a, %c : index
    %q = arith.muli %b, %d : index
    %s = arith.addi %p, %q : index
    %t = arith.addi %s, %e : index
    %u = arith.addi %f, %c : index
    linalg.yield %t, %u : index, index`;
  const text = `%0 = linalg.fill ins(%k : index) outs(%v : ${V}) -> ${V}
    %1 = arith.constant dense<4> : ${V}
    %r, %unused = ${generic("i: i; i; i; i; i; i", operands, body, `${V}, ${V}`)}`;
  assert.equal(left(FUSE, text, V, ", %k: index"), "generic");
});

test("reshapes move out of the way of fusion", () => {
  const F = shaped([9]);
  const collapsed = `%0 = tensor.collapse_shape %m [[0, 1]] : ${M} into ${F}\n${step("%r", "i: i; i", ["%0", F], ["%f", F], true)}`;
  assert.equal(left(FUSE, collapsed, F, `, %f: ${F}`), "expand_shape generic collapse_shape");
  const expanded = `${step("%0", "i: i; i", ["%f", F], ["%f", F], true)}%r = tensor.expand_shape %0 [[0, 1]] output_shape [3, 3] : ${F} into ${M}`;
  assert.equal(left(FUSE, expanded, M, `, %f: ${F}`), "expand_shape expand_shape generic");
});

test("an expansion moves above a collapse of other dimensions", () => {
  const [from, middle, to] = [shaped([2, "?", 6]), shaped(["?", 6]), shaped(["?", 2, 3])];
  const text = `%0 = tensor.collapse_shape %t [[0, 1], [2]] : ${from} into ${middle}
    %six = arith.constant 6 : index
    %r = tensor.expand_shape %0 [[0], [1, 2]] output_shape [%six, 2, 3] : ${middle} into ${to}`;
  assert.match(left(FUSE, text, to, `, %t: ${from}`), /^expand_shape collapse_shape/);
});

test("a transposed constant is a constant", () => {
  const [from, to] = [shaped([1, 2, 3]), shaped([3, 1, 2])];
  const text = `%0 = arith.constant dense<[[[1, 2, 3], [4, 5, 6]]]> : ${from}
    %r = linalg.transpose ins(%0 : ${from}) outs(%t : ${to}) permutation = [2, 0, 1]`;
  assert.equal(left(FUSE, text, to, `, %t: ${to}`), "");
});

test("unit dimensions go, by reshapes or by slices", () => {
  const [from, to] = [shaped([1, "?", 1]), shaped(["?", 1, 1])];
  const text = step("%r", "i, j, k: i, j, 0; j, i, k", ["%a", from], ["%b", to]);
  const more = `, %a: ${from}, %b: ${to}`;
  assert.equal(left(UNIT_DIMS, text, to, more), "collapse_shape collapse_shape generic expand_shape");
  const sliced = left(`${UNIT_DIMS}{use-rank-reducing-slices}`, text, to, more);
  assert.equal(sliced, "extract_slice extract_slice generic insert_slice");
});

test("pads and slices lose their unit dimensions", () => {
  const [row, wide] = [shaped([1, 3]), shaped([1, 5])];
  const text = `%0 = tensor.extract_slice %m[1, 0] [1, 3] [1, 1] : ${M} to ${row}
    %r = tensor.pad %0 low[0, 2] high[0, 0] { ^bb0(%i: index, %j: index): tensor.yield %k : index } : ${row} to ${wide}`;
  assert.equal(left(UNIT_DIMS, text, wide, ", %k: index"), "extract_slice pad expand_shape");
});

test("loops do what the op on buffers did", () => {
  const [from, to] = [shaped([6], "memref"), shaped(["?", 3], "memref")];
  const op = generic("i, j: i + j; j, i", `ins(%a : ${from}) outs(%b : ${to})`, mixing(2, true));
  assert.equal(
    opsAfter("convert-linalg-to-loops", `func.func @main(%a: ${from}, %b: ${to}) {\n${op}\nreturn\n}`),
    "for",
  );
});
