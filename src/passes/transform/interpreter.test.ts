import assert from "node:assert/strict";
import { test } from "node:test";
import { assertTransforms, diagnosticsOf, matching, transformed, withScript } from "../../testing/scripts.ts";

const LOOP = `func.func @main(%a: i32, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %unused = %a) -> (i32, i32) {
    %square = arith.muli %a, %a : i32
    %sum = arith.addi %x, %square : i32
    scf.yield %sum, %unused : i32, i32
  }
  return %r#0 : i32
}`;
const HANDLES = [
  matching("f", "func.func"),
  matching("loop", "scf.for"),
  matching("sum", "arith.addi"),
  matching("constants", "arith.constant"),
].join("\n");
const CANONICALIZE = "transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : OP";
const remark = (handle) => `transform.debug.emit_remark_at %${handle}, "here" : OP`;
const run = (steps, sequences?, options?) =>
  diagnosticsOf(withScript(LOOP, `${HANDLES}\n${steps}`, sequences), options);

test("a handle follows an op that a rule rebuilds", () => {
  assert.deepEqual(run(`${CANONICALIZE}\n${remark("loop")}`), ["4: here"]);
});

test("a handle that cannot follow its op is an error only if it is used again", () => {
  const program = `func.func @main(%a: i32) -> i32 {
    %zero = arith.constant 0 : i32
    %sum = arith.addi %a, %zero : i32
    return %sum : i32
  }`;
  assert.deepEqual(diagnosticsOf(withScript(program, `${HANDLES}\n${CANONICALIZE}`)), []);
  assert.match(
    diagnosticsOf(withScript(program, `${HANDLES}\n${CANONICALIZE}\n${remark("sum")}`))[0],
    /failed to find replacement/,
  );
});

test("consuming a handle invalidates those to the ops inside, whatever the options", () => {
  const steps = `%g = transform.apply_registered_pass "cse" to %f : (OP) -> OP\n${remark("g")}\n${remark("sum")}`;
  for (const options of ["", "disable-expensive-checks"]) {
    const [first, second] = run(steps, "", options);
    assert.equal(first, "1: here");
    assert.match(second, /uses a handle invalidated by a previously executed transform op/);
  }
});

test("a sequence suppresses or propagates a silenceable failure", () => {
  const sequence = (mode) => `transform.sequence %constants : OP failures(${mode}) {
  ^bb0(%each: OP):
    %parent = transform.get_parent_op %each {op_name = "scf.for"} : (OP) -> OP
    ${remark("sum")}
  }`;
  assert.deepEqual(run(sequence("suppress")), ["6: here"]);
  assert.match(run(sequence("propagate")).join(), /^\d+: could not find a parent op that matches all requirements$/);
});

test("foreach and foreach_match visit ops in order", () => {
  const parents = `%all = transform.foreach %constants : OP -> OP {
  ^bb0(%each: OP):
    %users = transform.get_consumers_of_result %each[0] : (OP) -> OP
    transform.yield %users : OP
  }`;
  assert.deepEqual(run(`${parents}\n${remark("all")}`), ["4: here", "4: here"]);
  const sequences = `transform.named_sequence @is(%op: OP {transform.readonly}) -> OP {
    transform.match.operation_name %op ["arith.muli", "arith.addi"] : OP
    transform.yield %op : OP
  }
  transform.named_sequence @act(%op: OP {transform.readonly}) {
    ${remark("op")}
    transform.yield
  }`;
  assert.deepEqual(run("transform.foreach_match in %f @is -> @act : (OP) -> OP", sequences), ["5: here", "6: here"]);
});

test("handles are split, merged, counted and cast", () => {
  const steps = `%a, %b = transform.split_handle %constants : (OP) -> (OP, OP)
    %all = transform.merge_handles deduplicate %b, %sum, %b : OP
    %count = transform.num_associations %all : (OP) -> !transform.param<i64>
    transform.debug.emit_param_as_remark %count, "count" at %a : !transform.param<i64>, OP
    %wrong = transform.cast %all : OP to !transform.op<"arith.constant">`;
  const [count, cast] = run(steps);
  assert.equal(count, "2: count 2 : i64");
  assert.match(cast, /incompatible payload operation name expected arith.constant vs arith.addi/);
});

test("the entry point takes what the options bind", () => {
  const other = `transform.named_sequence @other(%root: OP, %ops: OP, %sizes: !transform.any_param) {
    transform.debug.emit_param_as_remark %sizes at %ops : !transform.any_param, OP
    transform.yield
  }`;
  assert.deepEqual(run("", other, "entry-point=other debug-bind-trailing-args=arith.muli,#1;2"), [
    "5: 1 : i64, 2 : i64",
  ]);
});

test("a script may not recur, or consume what it only borrows", () => {
  const again = "transform.include @__transform_main failures(propagate) (%root) : (OP) -> ()";
  assert.match(run(again)[0], /recursion not allowed/);
  assert.match(
    run('transform.apply_registered_pass "cse" to %root : (OP) -> OP')[0],
    /consumed in the body but is not marked/,
  );
});

test("loop invariants are hoisted, and dead code is erased", () => {
  assert.match(transformed(LOOP, `${HANDLES}\ntransform.apply_licm to %loop : OP`), /arith.muli.*\n.*scf.for/);
  assertTransforms(
    "func.func @main(%a: i32) { %b = arith.addi %a, %a : i32\n %c = arith.muli %b, %b : i32\n return }",
    `${HANDLES}\ntransform.apply_dce to %f : OP`,
    "func.func @main(%a: i32) { return }",
  );
});
