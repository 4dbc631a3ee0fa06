import assert from "node:assert/strict";
import { test } from "node:test";
import { BUFFERIZE, countOf, expanded, keepingValues } from "../../testing/buffers.ts";
import { optimized } from "../../testing/ir.ts";

const main = (results: string, body: string, others = "") =>
  expanded(`${others}; func.func @main(%t: T, %u: T, %v: i8, %p: i1) -> (${results}) {
    %c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c3 = arith.constant 3 : index; ${body} }`);
const put = (name: string, into: string, at = "%c0") => `${name} = tensor.insert %v into ${into}[${at}] : T;`;
const loop = (carried: string, types: string, body: string) =>
  `scf.for %i = %c0 to %c3 step %c1 iter_args(${carried}) -> (${types}) { ${body} };`;
const PART = "[1] [2] [1] : tensor<2xi8> into T";
const SLICE = "[1] [2] [1] : T to tensor<2xi8>";
const fill = (name: string, into: string) =>
  `${name} = linalg.fill ins(%v : i8) outs(${into} : tensor<2xi8>) -> tensor<2xi8>;`;

const CASES: readonly (readonly [name: string, allocations: number, text: string])[] = [
  ["a write to a tensor that is not read again is in place", 0, main("T", `${put("%a", "%t")} return %a : T`)],
  ["a write to a tensor that is read later copies", 1, main("T, T", `${put("%a", "%t")} return %a, %t : T, T`)],
  [
    "padding by an unknown amount may crop",
    1,
    main(
      "tensor<?xi8>",
      `%n = arith.subi %c1, %c3 : index; %a = tensor.pad %t low[%n] high[1] { ^b(%i: index): tensor.yield %v : i8 } : T to tensor<?xi8>; return %a : tensor<?xi8>`,
    ),
  ],
  ["poison gets a buffer", 1, main("tensor<?xi8>", "%a = ub.poison : tensor<?xi8>; return %a : tensor<?xi8>")],
  ["a constant is never written", 1, main("T", `%k = arith.constant dense<1> : T; ${put("%a", "%k")} return %a : T`)],
  [
    "a slice that is updated and put back stays in place",
    0,
    main(
      "T",
      `%s = tensor.extract_slice %t${SLICE}; ${fill("%f", "%s")} %a = tensor.insert_slice %f into %t${PART}; return %a : T`,
    ),
  ],
  [
    "a slice that is put back elsewhere gets its own buffer",
    1,
    main(
      "T",
      `%s = tensor.extract_slice %t[0] [2] [1] : T to tensor<2xi8>; ${fill("%f", "%s")} %a = tensor.insert_slice %f into %t${PART}; return %a : T`,
    ),
  ],
  [
    "a loop updates what it carries in place",
    0,
    main("T", `%r = ${loop("%a = %t", "T", `${put("%b", "%a", "%i")} scf.yield %b : T`)} return %r : T`),
  ],
  [
    "a write in a loop to a tensor from outside copies",
    1,
    main(
      "i8",
      `%r = ${loop("%s = %v", "i8", `${put("%b", "%t", "%i")} %e = tensor.extract %b[%c0] : T; scf.yield %e : i8`)} return %r : i8`,
    ),
  ],
  [
    "a tensor that a loop yields twice does not become one buffer",
    2,
    main(
      "T, T",
      `%r:2 = ${loop("%a = %t, %b = %u", "T, T", `${put("%x", "%a", "%i")} %e = tensor.extract %b[%i] : T; %y = tensor.splat %e : T; scf.yield %y, %y : T, T`)} return %r#0, %r#1 : T, T`,
    ),
  ],
  [
    "only one branch writes",
    0,
    main("T", `%r = scf.if %p -> T { ${put("%a", "%t")} scf.yield %a : T } else { scf.yield %t : T }; return %r : T`),
  ],
  [
    "the result of a switch may be what it yields",
    1,
    main(
      "T, T",
      `%r = scf.index_switch %c0 -> T case 0 { scf.yield %t : T } default { scf.yield %u : T }; ${put("%a", "%r")} return %a, %t : T, T`,
    ),
  ],
  [
    "an argument is read in a later block",
    1,
    main("T, T", `cf.br ^a; ^a: ${put("%a", "%t")} cf.br ^b; ^b: return %a, %t : T, T`),
  ],
  [
    "a callee that writes gets a copy",
    1,
    main(
      "T, T",
      "%a = call @f(%t, %v) : (T, i8) -> T; return %a, %t : T, T",
      `func.func private @f(%t: T, %v: i8) -> T { %c0 = arith.constant 0 : index; ${put("%a", "%t")} return %a : T }`,
    ),
  ],
  [
    "a constant that a callee returns is never written",
    1,
    main(
      "T, T",
      `%k = call @f() : () -> T; ${put("%a", "%k")} %l = call @f() : () -> T; return %a, %l : T, T`,
      "func.func private @f() -> T { %k = arith.constant dense<1> : T; return %k : T }",
    ),
  ],
  [
    "a tensor that a callee returns twice is not written through either",
    2,
    main(
      "T, T",
      `%k:2 = call @f(%v) : (i8) -> (T, T); %w = tensor.extract %t[%c0] : T; %a = tensor.insert %w into %k#0[%c0] : T; return %a, %k#1 : T, T`,
      "func.func private @f(%v: i8) -> (T, T) { %k = tensor.splat %v : T; return %k, %k : T, T }",
    ),
  ],
  [
    "an init that is only partly overwritten keeps the rest",
    1,
    main(
      "T, T",
      `%s = tensor.extract_slice %u${SLICE};
      %a = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i * 2)>], iterator_types = ["parallel"]}
        ins(%s : tensor<2xi8>) outs(%t : T) { ^b(%x: i8, %y: i8): linalg.yield %x : i8 } -> T; return %a, %t : T, T`,
    ),
  ],
  [
    "a parallel loop keeps what it does not insert",
    1,
    main(
      "T",
      `%r = scf.forall (%i) in (1) shared_outs(%o = %t) -> T { %s = tensor.extract_slice %o[0] [2] [1] : T to tensor<2xi8>; ${fill("%f", "%s")}
      scf.forall.in_parallel { tensor.parallel_insert_slice %f into %o${PART} } }; return %r : T`,
    ),
  ],
];

for (const [name, allocations, text] of CASES)
  test(name, () => {
    assert.equal(countOf("memref.alloc", keepingValues(text, BUFFERIZE)), allocations);
    keepingValues(text, "one-shot-bufferize{bufferize-function-boundaries copy-before-write}");
  });

test("an op that cannot be bufferized is refused, or kept between conversions", () => {
  const text = main("T", "%a = arith.addi %t, %u : T; return %a : T");
  assert.throws(() => optimized(text, BUFFERIZE), /\d+:\d+: op was not bufferized/);
  assert.match(keepingValues(text, "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops}"), /to_buffer/);
});

test("a shape result is still compared whole once the signature has changed", () => {
  const text = main(
    "!shape.shape",
    "%s = shape.value_as_shape %n : tensor<2xindex> -> !shape.shape; return %s : !shape.shape",
  );
  const withSizes = text.replace("%s =", "%n = tensor.from_elements %c1, %c3 : tensor<2xindex>\n%s =");
  keepingValues(withSizes, "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops}");
});

test("a loop that passes on another buffer is refused unless that is allowed", () => {
  const text = main("T", `%r = ${loop("%a = %t", "T", "scf.yield %u : T")} return %r : T`);
  assert.throws(() => optimized(text, "one-shot-bufferize"), /Yield operand #0 is not equivalent/);
});

test("the analysis alone writes its decisions", () => {
  const text = main("T, T", `${put("%a", "%t")} return %a, %t : T, T`);
  assert.match(
    optimized(text, "one-shot-bufferize{bufferize-function-boundaries test-analysis-only}"),
    /\["none", "false", "none"\]/,
  );
});

test("an op that stays on tensors does not see a later write, even once it has folded away", () => {
  const text = main("T, T", `%a = arith.bitcast %t : T to T; ${put("%b", "%t")} return %a, %b : T, T`);
  keepingValues(text, "one-shot-bufferize{bufferize-function-boundaries allow-unknown-ops},canonicalize");
});

test("a function does not free the buffer that its caller lent it", () => {
  const callee = "func.func @free(%t: T) { bufferization.dealloc_tensor %t : T; return }";
  const text = main("T", "func.call @free(%t) : (T) -> (); return %t : T", callee);
  assert.throws(() => optimized(text, BUFFERIZE), /cannot free a buffer that may still be in use/);
  assert.match(optimized(expanded(callee), BUFFERIZE), /memref.dealloc/);
});
