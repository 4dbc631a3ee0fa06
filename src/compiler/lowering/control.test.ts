import assert from "node:assert/strict";
import { test } from "node:test";
import { assertCompiles, assertFails, launchesOf, mainOf, modelOf } from "../../testing/compiled.ts";

const SIZE = `%zero = index.constant 0
  %one = index.constant 1
  %n = tensor.dim %a, %zero : tensor<?xi32>`;
const SIZES = [[0], [1], [2], [7]];

test("index_switch and execute_region", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<?xi32>",
      "index",
      `${SIZE}
    %r = scf.index_switch %n -> index
    case 7 { scf.yield %zero : index }
    case 0 { scf.yield %one : index }
    default {
      %v = scf.execute_region -> index {
        %c = index.cmp eq(%n, %one)
        cf.cond_br %c, ^done(%n : index), ^more
      ^more:
        %square = index.mul %n, %n
        scf.yield %square : index
      ^done(%x: index):
        scf.yield %x : index
      }
      scf.yield %v : index
    }`,
    ),
    SIZES,
  ));

test("forall, and parallel with a reduction", () =>
  assertCompiles(
    mainOf(
      "%a: tensor<?xi32>",
      "tensor<?xi32>",
      `${SIZE}
    %start = arith.constant 3 : i32
    %sum = scf.parallel (%i) = (%zero) to (%n) step (%one) init (%start) -> i32 {
      %x = tensor.extract %a[%i] : tensor<?xi32>
      scf.reduce(%x : i32) {
      ^bb0(%p: i32, %q: i32):
        %s = arith.addi %p, %q : i32
        scf.reduce.return %s : i32
      }
    }
    %r = scf.forall (%i) = (0) to (%n) step (2) shared_outs(%o = %a) -> tensor<?xi32> {
      %part = tensor.from_elements %sum : tensor<1xi32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %o[%i] [1] [1] : tensor<1xi32> into tensor<?xi32>
      }
    }`,
    ),
    SIZES,
  ));

test("branches that loop, enter a loop twice, and carry tensors and buffers", () =>
  assertCompiles(
    `func.func @main(%a: tensor<?xi32>) -> (tensor<?xi32>, index) {
    ${SIZE}
    %flag = arith.index_cast %n : index to i32
    cf.switch %flag : i32, [default: ^start, 0: ^early, 2: ^start]
  ^early:
    return %a, %n : tensor<?xi32>, index
  ^start:
    %m = memref.alloc() : memref<index>
    memref.store %zero, %m[] : memref<index>
    %twice = arith.addi %a, %a : tensor<?xi32>
    %isOne = index.cmp eq(%n, %one)
    cf.cond_br %isOne, ^body(%zero, %twice : index, tensor<?xi32>), ^test(%zero, %a : index, tensor<?xi32>)
  ^test(%i: index, %t: tensor<?xi32>):
    %goesOn = index.cmp slt(%i, %n)
    cf.cond_br %goesOn, ^body(%i, %t : index, tensor<?xi32>), ^exit
  ^body(%j: index, %u: tensor<?xi32>):
    %x = tensor.extract %twice[%j] : tensor<?xi32>
    %v = tensor.insert %x into %u[%j] : tensor<?xi32>
    %next = index.add %j, %one
    memref.store %j, %m[] : memref<index>
    cf.br ^test(%next, %v : index, tensor<?xi32>)
  ^never:
    cf.br ^exit
  ^exit:
    %last = memref.load %m[] : memref<index>
    return %t, %last : tensor<?xi32>, index
  }`,
    SIZES,
  ));

test("reaching unreachable code is an error", () =>
  assertFails("func.func @main() -> i32 { ub.unreachable }", [], /unreachable code/));

test("recursion, util.func and indirect calls", () =>
  assertCompiles(
    `
  util.func private @double(%t: tensor<?xi32>, %n: index) -> tensor<?xi32> {
    %zero = index.constant 0
    %one = index.constant 1
    %isDone = index.cmp eq(%n, %zero)
    cf.cond_br %isDone, ^done, ^again
  ^again:
    %less = index.sub %n, %one
    %u = util.call @double(%t, %less) : (tensor<?xi32>, index) -> tensor<?xi32>
    %v = arith.addi %u, %u : tensor<?xi32>
    util.return %v : tensor<?xi32>
  ^done:
    util.return %t : tensor<?xi32>
  }
  func.func private @same(%n: index) -> index { return %n : index }
  func.func private @square(%n: index) -> index {
    %s = index.mul %n, %n
    return %s : index
  }
  ${mainOf(
    "%a: tensor<?xi32>",
    "tensor<?xi32>",
    `${SIZE}
    %f = func.constant @same : (index) -> index
    %g = func.constant @square : (index) -> index
    %two = index.constant 2
    %c = index.cmp eq(%n, %two)
    %h = arith.select %c, %g, %f : (index) -> index
    %k = func.call_indirect %h(%n) : (index) -> index
    %r = util.call @double(%a, %k) : (tensor<?xi32>, index) -> tensor<?xi32>`,
  )}`,
    SIZES,
  ));

test("a function without a body is refused by name", () =>
  assert.rejects(
    modelOf("func.func private @outside()\nfunc.func @main() {\n call @outside() : () -> ()\n return }"),
    /@outside has no body/,
  ));

const STATE = `
  util.global private @step = dense<[1, 2]> : tensor<2xi32>
  util.global private @scale : i32
  ml_program.global private mutable @total(dense<10> : tensor<2xi32>) : tensor<2xi32>
  util.initializer {
    %three = arith.constant 3 : i32
    util.global.store %three, @scale : i32
    %start = arith.constant dense<100> : tensor<2xi32>
    ml_program.global_store @total = %start : tensor<2xi32>
    util.return
  }
  func.func @advance() -> tensor<2xi32> {
    %old = ml_program.global_load @total : tensor<2xi32>
    %step = util.global.load @step : tensor<2xi32>
    %new = arith.addi %old, %step : tensor<2xi32>
    ml_program.global_store @total = %new : tensor<2xi32>
    return %old : tensor<2xi32>
  }
  func.func @scale_of() -> i32 {
    %s = util.global.load @scale : i32
    return %s : i32
  }`;

test("globals are initialized once and keep their values between calls", async () => {
  const model = await modelOf(STATE);
  const seen = [];
  for (const name of ["advance", "scale_of", "advance", "advance"]) {
    const [result] = await model.run([], { function: name });
    seen.push([...(await result.toData()).data]);
  }
  assert.deepEqual(seen, [[100, 100], [3], [101, 102], [102, 104]]);
});

test("a variable of a dynamic shape is refused", () =>
  assert.rejects(
    modelOf(`util.global private mutable @g : tensor<?xf32>
    func.func @main(%a: tensor<?xf32>) { util.global.store %a, @g : tensor<?xf32>\n return }`),
    /needs a number or a static shape/,
  ));

test("shapes, sizes and witnesses", async () => {
  const text = mainOf(
    "%a: tensor<?x?xf32>, %b: tensor<?xf32>",
    "tensor<?xindex>, index, index, i1, i1",
    `
    %s = shape.shape_of %a : tensor<?x?xf32> -> !shape.shape
    %any = tensor.cast %b : tensor<?xf32> to tensor<*xf32>
    %t = shape.shape_of %any : tensor<*xf32> -> tensor<?xindex>
    %w = shape.cstr_broadcastable %s, %t : !shape.shape, tensor<?xindex>
    %yes = shape.const_witness true
    %both = shape.assuming_all %w, %yes
    %u = shape.assuming %both -> !shape.shape {
      %v = shape.broadcast %s, %t : !shape.shape, tensor<?xindex> -> !shape.shape
      shape.assuming_yield %v : !shape.shape
    }
    %one = shape.const_size 1
    %two = shape.const_size 2
    %fixed = shape.const_shape [2, 9] : !shape.shape
    %most = shape.max %u, %fixed : !shape.shape, !shape.shape -> !shape.shape
    %last = index.constant -1
    %head, %tail = "shape.split_at"(%most, %last) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
    %count = shape.num_elements %u : !shape.shape -> !shape.size
    %half = shape.div %count, %two : !shape.size, !shape.size -> !shape.size
    %rank = shape.rank %u : !shape.shape -> !shape.size
    %width = shape.get_extent %u, %one : !shape.shape, !shape.size -> !shape.size
    %beyond = shape.dim %a, %two : tensor<?x?xf32>, !shape.size -> !shape.size
    %tied = shape.with_shape %a, %s : tensor<?x?xf32>, !shape.shape
    %again = shape.shape_of %tied : !shape.value_shape -> !shape.shape
    %list = shape.from_extents %half, %rank, %width : !shape.size, !shape.size, !shape.size
    %joined = shape.concat %tail, %list : !shape.shape, !shape.shape -> !shape.shape
    %sum = shape.reduce(%head, %one) : !shape.shape -> !shape.size {
    ^bb0(%i: index, %extent: !shape.size, %total: !shape.size):
      %next = shape.add %total, %extent : !shape.size, !shape.size -> !shape.size
      shape.yield %next : !shape.size
    }
    %r = shape.to_extent_tensor %joined : !shape.shape -> tensor<?xindex>
    %x = shape.size_to_index %sum : !shape.size
    %y = shape.size_to_index %beyond : !shape.size
    %same = shape.shape_eq %again, %u : !shape.shape, !shape.shape
    %fits = shape.is_broadcastable %s, %fixed : !shape.shape, !shape.shape`,
    "%r, %x, %y, %same, %fits",
  );
  await assertCompiles(text, [
    [3, 1, 4],
    [2, 9, 1],
    [1, 5, 5],
  ]);
  await assertFails(text, [2, 3, 4], /constraint on shapes/);
});

test("a branch updates in place a tensor that nothing after it needs, and frees it otherwise", async () => {
  const text = mainOf(
    "%a: tensor<?xi32>",
    "tensor<?xi32>",
    `${SIZE}
    %start = arith.addi %a, %a : tensor<?xi32>
    %r = scf.for %i = %zero to %n step %one iter_args(%t = %start) -> tensor<?xi32> {
      %x = tensor.extract %a[%i] : tensor<?xi32>
      %isOdd = arith.trunci %x : i32 to i1
      %u = scf.if %isOdd -> tensor<?xi32> {
        %v = tensor.insert %x into %t[%i] : tensor<?xi32>
        scf.yield %v : tensor<?xi32>
      } else {
        scf.yield %t : tensor<?xi32>
      }
      scf.yield %u : tensor<?xi32>
    }`,
  );
  assert.equal(launchesOf(text).length, 1);
  await assertCompiles(text, SIZES);
  await assertCompiles(text.replace("scf.yield %t :", "scf.yield %a :"), SIZES);
});
