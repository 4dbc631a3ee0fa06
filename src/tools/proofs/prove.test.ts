import assert from "node:assert/strict";
import { test } from "node:test";
import { createContext, parse } from "../../api/ir.ts";
import * as arith from "../../dialects/arith/ops.ts";
import { constantInt, producer, rule } from "../../dialects/kit.ts";
import { describeComparison } from "../values/report.ts";
import { type ProofOptions, proveFunction } from "./prove.ts";
import { describeRuleVerdict, RuleProver } from "./prove-rules.ts";
import { z3Solver } from "./z3.node.ts";

const solver = z3Solver();

/** Only the prover: no test runs first. */
function verdict(signature: string, before: string, after: string, options: ProofOptions = {}) {
  const [a, b] = [before, after].map(
    (body) => parse(`func.func @f${signature} {\n${body.replaceAll(";", "\n")}\n}`).regions[0].body.ops[0],
  );
  const proof = proveFunction("f", a, b, { solver, ...options });
  return proof.outcome === "counterexample"
    ? describeComparison(proof)
    : proof.outcome === "open"
      ? proof.reason
      : proof.outcome;
}

const BINARY = "(%x: i32, %y: i32) -> i32";
const giving = (op: string) => `%r = ${op} : i32; return %r : i32`;
const INDICES = [0, 1, 2, 3, 4].map((i) => `%c${i} = arith.constant ${i} : index;`).join("");

test("poison and undefined behaviour may be refined, but not added", () => {
  const [plain, flagged] = ["", "overflow<nsw>"].map((flag) => giving(`arith.addi %x, %y ${flag}`));
  assert.equal(verdict(BINARY, flagged, plain), "proved");
  assert.match(verdict(BINARY, plain, flagged), /becomes poison/);
  const guarded = `%zero = arith.constant 0 : i32; %ok = arith.cmpi ne, %y, %zero : i32;
    %r = scf.if %ok -> i32 { %q = arith.divui %x, %y : i32; scf.yield %q : i32 } else { scf.yield %x : i32 }; return %r : i32`;
  assert.equal(verdict(BINARY, giving("arith.divui %x, %y"), guarded), "proved");
  assert.match(verdict(BINARY, guarded, giving("arith.divui %x, %y")), /becomes undefined.*%arg1 = 0 /s);
});

test("branches and switches are followed every way", () => {
  const branches = (value: number) => `cf.switch %x : i32, [default: ^other, 7: ^seven, ${value}: ^seven];
    ^seven: return %y : i32; ^other: return %x : i32`;
  const selects = `%c7 = arith.constant 7 : i32; %big = arith.constant 70000 : i32; %a = arith.cmpi eq, %x, %c7 : i32;
    %b = arith.cmpi eq, %x, %big : i32; %c = arith.ori %a, %b : i1; ${giving("arith.select %c, %y, %x")}`;
  assert.equal(verdict(BINARY, branches(70_000), selects), "proved");
  assert.match(verdict(BINARY, branches(70_001), selects), /%arg0 = 7000[01] /);
});

test("loops are unrolled, and tensors and vectors are taken element by element", () => {
  const signature = "(%t: tensor<4xi16>, %x: i16) -> i16";
  const loop = `${INDICES} %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %x) -> i16 {
    %e = tensor.extract %t[%i] : tensor<4xi16>; %n = arith.maxsi %e, %s : i16; scf.yield %n : i16 }; return %r : i16`;
  const reduction = (
    start: string,
  ) => `${INDICES} %v = vector.transfer_read %t[${start}], %x : tensor<4xi16>, vector<4xi16>;
    %r = vector.reduction <maxsi>, %v, %x : vector<4xi16> into i16; return %r : i16`;
  assert.equal(verdict(signature, loop, reduction("%c0")), "proved");
  assert.match(verdict(signature, loop, reduction("%c1")), /result #0 differs/);
});

test("a position or a mask may depend on the input", () => {
  const signature = "(%t: tensor<4xi8>, %i: index, %x: i8) -> i8";
  const roundTrip =
    "%u = tensor.insert %x into %t[%i] : tensor<4xi8>; %r = tensor.extract %u[%i] : tensor<4xi8>; return %r : i8";
  assert.equal(verdict(signature, roundTrip, "return %x : i8"), "proved");
  assert.match(verdict(signature, "return %x : i8", roundTrip), /becomes (undefined|poison)/);
  const sum = (
    op: string,
  ) => `%m = vector.create_mask %i : vector<4xi1>; %zero = arith.constant dense<0> : vector<4xi8>;
    %kept = arith.select %m, %v, %zero : vector<4xi1>, vector<4xi8>; %r = ${op}; return %r : i8`;
  const masked = sum("vector.mask %m { vector.reduction <add>, %v : vector<4xi8> into i8 } : vector<4xi1> -> i8");
  const of = (source: string) =>
    verdict(
      "(%v: vector<4xi8>, %i: index) -> i8",
      masked,
      sum(`vector.reduction <add>, ${source} : vector<4xi8> into i8`),
    );
  assert.equal(of("%kept"), "proved");
  assert.match(of("%v"), /result #0 (differs|becomes poison)/);
});

test("a proof holds however the buffers overlap", () => {
  const type = "memref<4xi8>";
  const [store, load] = [`memref.store %x, %b[%c3] : ${type};`, `%r = memref.load %a[%c1] : ${type};`];
  const of = (before: string, after: string, options = {}) =>
    verdict(
      `(%a: ${type}, %b: ${type}, %x: i8) -> i8`,
      `${INDICES + before} return %r : i8`,
      `${INDICES + after} return %r : i8`,
      options,
    );
  assert.equal(of(store + store + load, store + load), "proved");
  assert.match(of(store + load, load + store), /begins 2 elements before the start of %arg0/);
  assert.equal(of(store + load, load + store, { overlap: false }), "proved");
});

test("an affine map is what it is lowered to", () => {
  const of = (op: string) =>
    verdict(
      "(%i: index) -> index",
      "%r = affine.apply affine_map<(i) -> (i floordiv 4)>(%i); return %r : index",
      `${INDICES} %r = ${op} : index; return %r : index`,
    );
  assert.equal(of("arith.shrsi %i, %c2"), "proved");
  assert.match(of("arith.divsi %i, %c4"), /%arg0 = -/);
});

test("what is no proof says why", () => {
  const sum = "%s = arith.addi %x, %y : i32; %r = arith.subi %s, %y : i32; return %r : i32";
  assert.match(verdict(BINARY, sum, "return %x : i32", { solver: undefined }), /npm install z3-solver/);
  assert.match(
    verdict(BINARY, sum, "return %x : i32", { solver: { milliseconds: 0, run: () => undefined } }),
    /took more than 10 s/,
  );
  assert.match(verdict("(%t: tensor<?xi8>)", "return", "return"), /dynamic size/);
  const counted = `${INDICES} scf.for %i = %c0 to %n step %c1 { }; return`;
  assert.match(verdict("(%n: index)", counted, counted), /'scf.for' must know a value that depends on the input/);
  const float = (op: string) => `%r = ${op} : f16; return %r : f16`;
  const unary = "(%x: f16) -> f16";
  assert.match(
    verdict(unary, float("arith.addf %x, %x"), float("arith.addf %x, %x fastmath<nsz>")),
    /the fastmath flag 'nsz'/,
  );
  assert.equal(verdict(unary, float("math.exp %x"), float("math.exp %x")), "proved");
  assert.match(
    verdict(unary, float("math.cos %x"), `%y = arith.negf %x : f16; ${float("math.cos %y")}`),
    /cannot rule out/,
  );
});

test("a rule is proved at each width, or refuted", () => {
  const prover = new RuleProver(createContext(), [arith.AddI, arith.SubI], { solver, cases: 1 });
  const cancel = rule("cancel", arith.SubI, {
    match: ({ lhs, rhs }) => producer(lhs, arith.AddI)?.rhs === rhs && producer(lhs, arith.AddI)?.lhs,
    build: (x) => x,
  });
  assert.match(describeRuleVerdict(prover.prove(cancel)), /^cancel: proved at i1, i8, i16, i32, i64, index/);
  const negate = rule("subtract-by-adding", arith.SubI, {
    match: ({ rhs }) => constantInt(rhs),
    build: (c, b, { lhs, overflowFlags }) =>
      b.create(arith.AddI, { lhs, rhs: arith.constant(b, lhs.type, -c), overflowFlags }),
  });
  assert.match(describeRuleVerdict(prover.prove(negate)), /wrong\n.*becomes poison/);
});
