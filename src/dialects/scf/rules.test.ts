import assert from "node:assert/strict";
import { test } from "node:test";
import { assertRewrites, optimized } from "../../testing/ir.ts";

const inFunction = (body) => `func.func @f(%c: i1, %d: i1, %x: i8, %y: i8, %n: index, %t: tensor<4xi8>) {
  %true = arith.constant true
  %false = arith.constant false
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  ${body.replace(/use\((%[\w#]+): ([^)]+)\)/g, '"test.use"($1) : ($2) -> ()\n').replace(/get\((\S+?)\)/g, '"test.get"() : () -> $1\n')}
  return
}`;
const WIDE = "%w = tensor.cast %t : tensor<4xi8> to tensor<?xi8>";

const REWRITES = {
  "a loop that never runs": ["scf.for %i = %c5 to %c1 step %n { use(%i: index) }", ""],
  "a loop that runs once": ["scf.for %i = %c1 to %c5 step %c5 { use(%i: index) }", "use(%c1: index)"],
  "a loop from n to n + 1": [
    "%m = arith.addi %n, %c1 overflow<nsw> : index\n scf.for %i = %n to %m step %c1 { use(%i: index) }",
    "use(%n: index)",
  ],
  "a loop that only yields": [
    "%r = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %x) -> i8 { scf.yield %y : i8 } use(%r: i8)",
    "use(%y: i8)",
  ],
  "carried values that only swap": [
    "%r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (i8, i8) { use(%a: i8) scf.yield %b, %a : i8, i8 } use(%r#1: i8)",
    "scf.for %i = %c0 to %n step %c1 { use(%x: i8) } use(%x: i8)",
  ],
  "twin results": [
    "%r:2 = scf.if %c -> (i8, i8) { %v = get(i8) scf.yield %v, %v : i8, i8 } else { scf.yield %x, %x : i8, i8 } use(%r#1: i8) use(%r#0: i8)",
    "%r = scf.if %c -> i8 { %v = get(i8) scf.yield %v : i8 } else { scf.yield %x : i8 } use(%r: i8) use(%r: i8)",
  ],
  "a negated condition": [
    "%e = arith.xori %c, %true : i1\n scf.if %e { use(%x: i8) } else { use(%y: i8) }",
    "scf.if %c { use(%y: i8) } else { use(%x: i8) }",
  ],
  "adjacent ifs": [
    "%e = arith.xori %c, %true : i1\n scf.if %c { use(%x: i8) } scf.if %e { use(%y: i8) } scf.if %c { use(%d: i1) }",
    "scf.if %c { use(%x: i8) use(%d: i1) } else { use(%y: i8) }",
  ],
  "nested ifs": [
    "scf.if %c { scf.if %d { use(%x: i8) } }",
    "%e = arith.select %c, %d, %false : i1\n scf.if %e { use(%x: i8) }",
  ],
  "a condition used inside": ["scf.if %c { use(%c: i1) } else {}", "scf.if %c { use(%true: i1) }"],
  "an if that only picks": [
    "%r = scf.if %c -> i8 { scf.yield %x : i8 } else { scf.yield %y : i8 } use(%r: i8)",
    "%r = arith.select %c, %x, %y : i8\n use(%r: i8)",
  ],
  "a known if": ["scf.if %true { use(%x: i8) } else { use(%y: i8) }", "use(%x: i8)"],
  "a known case": ["scf.index_switch %c5 case 5 { use(%x: i8) scf.yield } default { use(%y: i8) }", "use(%x: i8)"],
  "a region of one block": ["scf.execute_region { use(%x: i8) scf.yield }", "use(%x: i8)"],
  "a region of several blocks": [
    "scf.execute_region { cf.cond_br %c, ^a, ^b ^a: use(%x: i8) scf.yield ^b: scf.yield }",
    "cf.cond_br %c, ^a, ^b ^a: use(%x: i8) cf.br ^b ^b:",
  ],
  "what a while's test has shown": [
    `%r:2 = scf.while : () -> (i1, i8) { %v = get(i8) %k = arith.cmpi slt, %v, %x : i8 scf.condition(%k) %k, %v : i1, i8 }
     do { ^bb0(%a: i1, %b: i8): %l = arith.cmpi slt, %b, %x : i8 use(%a: i1) use(%l: i1) scf.yield }`,
    `scf.while : () -> () { %v = get(i8) %k = arith.cmpi slt, %v, %x : i8 scf.condition(%k) }
     do { use(%true: i1) use(%true: i1) scf.yield }`,
  ],
  "shuffled while arguments": [
    `%r:2 = scf.while (%a = %x, %b = %c) : (i8, i1) -> (i1, i8) { scf.condition(%d) %b, %a : i1, i8 }
     do { ^bb0(%p: i1, %q: i8): use(%p: i1) use(%q: i8) %v = get(i8) %k = get(i1) scf.yield %v, %k : i8, i1 } use(%r#0: i1)`,
    `%r:2 = scf.while (%a = %x, %b = %c) : (i8, i1) -> (i8, i1) { scf.condition(%d) %a, %b : i8, i1 }
     do { ^bb0(%q: i8, %p: i1): use(%p: i1) use(%q: i8) %v = get(i8) %k = get(i1) scf.yield %v, %k : i8, i1 } use(%r#1: i1)`,
  ],
  "an if on a while's condition, forwarded twice": [
    `%r:2 = scf.while : () -> (i8, i8) { %k = get(i1)
       %v = scf.if %k -> i8 { %u = get(i8) scf.yield %u : i8 } else { scf.yield %y : i8 } scf.condition(%k) %v, %v : i8, i8 }
     do { ^bb0(%p: i8, %q: i8): use(%p: i8) use(%q: i8) scf.yield } use(%r#1: i8)`,
    "scf.while : () -> () { %k = get(i1) scf.condition(%k) } do { %u = get(i8) use(%u: i8) use(%u: i8) scf.yield } use(%y: i8)",
  ],
  "a parallel loop that runs once": [
    "scf.parallel (%i, %j) = (%c0, %c0) to (%c1, %n) step (%c1, %c1) { use(%i: index) }",
    "scf.parallel (%j) = (%c0) to (%n) step (%c1) { use(%c0: index) }",
  ],
  "nested parallel loops": [
    "scf.parallel (%i) = (%c0) to (%n) step (%c1) { scf.parallel (%j) = (%c0) to (%c5) step (%c1) { use(%i: index) } }",
    "scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c5) step (%c1, %c1) { use(%i: index) }",
  ],
  "a parallel step that folds to zero": [
    "%z = arith.subi %n, %n : index\n scf.parallel (%i) = (%c0) to (%n) step (%z) { use(%i: index) }",
    "",
  ],
  "forall bounds and idle outputs": [
    "%r = scf.forall (%i, %j) in (%c5, 1) shared_outs(%o = %t) -> tensor<4xi8> { use(%o: tensor<4xi8>) scf.forall.in_parallel {} } use(%r: tensor<4xi8>)",
    "scf.forall (%i) in (5) { use(%t: tensor<4xi8>) } use(%t: tensor<4xi8>)",
  ],
};
for (const [name, [before, after]] of Object.entries(REWRITES))
  test(`canonicalizes ${name}`, () =>
    assertRewrites(inFunction(before), optimized(inFunction(after), "canonicalize{enable-patterns=drop-true-assert}")));

const carrying = (next) => `${WIDE}
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %w) -> tensor<?xi8> { %v = ${next} scf.yield %v : tensor<?xi8> } use(%r: tensor<?xi8>)`;
const sharing = (offset) => `${WIDE}
  %s = get(tensor<1xi8>) %r = scf.forall (%i) in (%n) shared_outs(%o = %w) -> tensor<?xi8> {
    scf.forall.in_parallel { tensor.parallel_insert_slice %s into %o[${offset}] [1] [1] : tensor<1xi8> into tensor<?xi8> }
  } use(%r: tensor<?xi8>)`;

const OUTCOMES = {
  "a loop that keeps its tensor's size carries the static type": [
    carrying("tensor.insert %x into %a[%i] : tensor<?xi8>"),
    /-> \(tensor<4xi8>\)/,
  ],
  "a loop that may resize its tensor keeps the dynamic type": [carrying("get(tensor<?xi8>)"), /-> \(tensor<\?xi8>\)/],
  "a forall shares the static type": [sharing("%i"), /-> \(tensor<4xi8>\)/],
  "a forall whose slice would not fit keeps the dynamic type": [sharing("7"), /-> \(tensor<\?xi8>\)/],
  "an inner condition that may be poison stays guarded": [
    "%s = arith.shli %x, %y : i8\n %e = arith.cmpi eq, %s, %x : i8\n scf.if %c { scf.if %e { use(%x: i8) } }",
    /arith\.select [^\n]*%false[^}]*scf\.if/,
  ],
  "a loop from n to n + 1 stays if the sum may wrap": [
    "%m = arith.addi %n, %c1 : index\n scf.for %i = %n to %m step %c1 { use(%i: index) }",
    /scf\.for/,
  ],
  "an unsigned loop over i1 runs": [
    "%no = arith.constant false\n scf.for unsigned %i = %no to %true step %true : i1 { use(%x: i8) }",
    /test\.use/,
  ],
  "a loop that may not run keeps its init": [
    "%r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> i8 { scf.yield %y : i8 } use(%r: i8)",
    /scf\.for/,
  ],
};
for (const [name, [body, expected]] of Object.entries(OUTCOMES))
  test(name, () => assert.match(optimized(inFunction(body), "canonicalize"), expected));
