import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "../../api/compile.ts";
import { assertCompiles, textAfter } from "../../testing/compiled.ts";
import { ScalarProgram } from "../../testing/elementwise.ts";

const TYPES = ["i1", "i4", "i8", "i16", "i17", "i32", "i33", "i63", "i64", "index"];
const WRAPPING = ["addi", "subi", "muli", "andi", "ori", "xori", "shli", "shrui", "shrsi"];
const ORDERING = ["maxsi", "minsi", "maxui", "minui"];
const DIVIDING = ["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"];
const PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const widthOf = (type) => Number(type.slice(1)) || 64;

for (const t of TYPES) {
  test(`arithmetic on ${t} is exact`, async () => {
    const binary = [...[...WRAPPING, ...ORDERING].map((name) => `arith.${name}`), "math.ipowi"];
    await ScalarProgram.ofEach(
      [t, t],
      [
        ...binary.map((name) => `${name} %a, %b : ${t}`),
        ...["absi", "ctlz", "cttz", "ctpop"].map((name) => `math.${name} %a : ${t}`),
        ...PREDICATES.map((predicate) => `arith.cmpi ${predicate}, %a, %b : ${t}`),
        `arith.addi %a, %b overflow<nsw> : ${t}`,
        `arith.shrui %a, %b exact : ${t}`,
      ],
    ).assertMatches();
    await ScalarProgram.ofEach(
      [t, t],
      DIVIDING.map((name) => `arith.${name} %a, %b : ${t}`),
    ).assertMatches();
  });

  test(`extended arithmetic on ${t} is exact`, async () => {
    await new ScalarProgram([t, t], [t, "i1"], `%r:2 = arith.addui_extended %a, %b : ${t}, i1`).assertMatches();
    for (const name of ["mului", "mulsi"])
      await new ScalarProgram([t, t], [t, t], `%r:2 = arith.${name}_extended %a, %b : ${t}`).assertMatches();
  });

  test(`casts from ${t} are exact`, async () => {
    const namesFor = (to) => {
      if (t === "index" || to === "index") return ["index_cast", "index_castui"];
      return widthOf(to) < widthOf(t) ? ["trunci"] : ["extsi", "extui"];
    };
    const casts = TYPES.filter((to) => to !== t).flatMap((to) =>
      namesFor(to).map((name) => `arith.${name} %a : ${t} to ${to}`),
    );
    await ScalarProgram.ofEach([t], casts).assertMatches();
  });
}

for (const name of ["andi", "xori", "minui", "maxsi", "select %less,"])
  test(`${name.split(" ")[0]} takes operands in any form, and its result is extended rightly`, () => {
    const sources = `%wrapped = arith.subi %a, %b : i3; %signed = arith.minsi %a, %b : i3
      %unsigned = arith.maxui %a, %b : i3; %negative = arith.constant -2 : i3; %less = arith.cmpi slt, %a, %b : i3`;
    const operands = ["%wrapped", "%signed", "%unsigned", "%negative"];
    const pairs = operands.flatMap((x, i) =>
      [...operands.slice(i + 1), "%a"].map((y) => `arith.${name} ${x}, ${y} : i3`),
    );
    return ScalarProgram.ofEach(
      ["i3", "i3"],
      pairs.flatMap((_, i) => ["extsi", "extui"].map((cast) => `arith.${cast} %p${i} : i3 to i32`)),
      [sources, ...pairs.map((pair, i) => `%p${i} = ${pair}`)].join(";"),
    ).assertMatches();
  });

test("a constant exponent becomes products", () =>
  ScalarProgram.ofEach(["i32"], ["math.ipowi %a, %n : i32"], "%n = arith.constant 11 : i32").assertMatches());

for (const [t, values] of [
  ["si8", [-128n, 127n]],
  ["ui4", [15n, 8n]],
  ["ui32", [2n ** 32n - 1n, 0n]],
] as const)
  test(`${t} is its bits`, () =>
    new ScalarProgram(["i1", t, t], [t], `%r = arith.select %a, %b, %c : ${t}`).assertMatches([
      [0n, ...values],
      [-1n, ...values],
    ]));

for (const [sign, first, last] of [
  ["", -100, 127],
  ["unsigned", 100, -1],
])
  test(`a loop from ${first} to ${last} counts in i8 and carries narrow values`, () =>
    assertCompiles(`func.func @main(%a: i5, %x: f16) -> (i5, f16) {
      %first = arith.constant ${first} : i8
      %last = arith.constant ${last} : i8
      %step = arith.constant 50 : i8
      %r:2 = scf.for ${sign} %i = %first to %last step %step iter_args(%n = %a, %y = %x) -> (i5, f16) : i8 {
        %low = arith.trunci %i : i8 to i5
        %isLess = arith.cmpi slt, %n, %low : i5
        %m = scf.if %isLess -> i5 { %p = arith.muli %n, %low : i5  scf.yield %p : i5 } else { scf.yield %low : i5 }
        %f = arith.sitofp %i : i8 to f16
        %z = arith.addf %y, %f : f16
        scf.yield %m, %z : i5, f16
      }
      return %r#0, %r#1 : i5, f16
    }`));

test("narrow values pass through calls and while loops", () =>
  assertCompiles(`func.func private @triple(%n: i6, %times: i3) -> i6 {
      %zero = arith.constant 0 : i3
      %one = arith.constant 1 : i3
      %three = arith.constant 3 : i6
      %isDone = arith.cmpi eq, %times, %zero : i3
      %r = scf.if %isDone -> i6 { scf.yield %n : i6 } else {
        %m = arith.muli %n, %three : i6
        %left = arith.addi %times, %one : i3
        %deeper = func.call @triple(%m, %left) : (i6, i3) -> i6
        scf.yield %deeper : i6
      }
      return %r : i6
    }
    func.func @main(%a: i6, %b: i3) -> i6 {
      %start = func.call @triple(%a, %b) : (i6, i3) -> i6
      %step = arith.constant 7 : i6
      %r = scf.while (%n = %start) : (i6) -> i6 {
        %goesOn = arith.cmpi ugt, %n, %step : i6
        scf.condition(%goesOn) %n : i6
      } do { ^next(%n: i6):
        %m = arith.addi %n, %step : i6
        scf.yield %m : i6
      }
      return %r : i6
    }`));

test("narrow ops extend no more than they must", () => {
  const opsFor = (program) =>
    textAfter(program.text, "legalize")
      .match(/tessera\.dispatch.*tessera\.store/s)[0]
      .match(/(?<=arith\.)(?!constant|index_cast)\w+/g)
      .join(" ");
  assert.equal(opsFor(ScalarProgram.ofEach(["i8"], ["arith.extui %a : i8 to i32"])), "extui");
  assert.equal(opsFor(ScalarProgram.ofEach(["i4"], ["arith.uitofp %a : i4 to f32"])), "extui andi sitofp");
  const chain = "%p = arith.muli %a, %a : i8; %q = arith.subi %p, %a : i8";
  assert.equal(opsFor(ScalarProgram.ofEach(["i8"], ["arith.xori %q, %p : i8"], chain)), "extui muli subi xori trunci");
  assert.equal(opsFor(ScalarProgram.ofEach(["f16"], ["arith.bitcast %a : f16 to i16"])), "extui trunci");
});

test("flags are dropped, and narrow types only meet memory", () => {
  const ops = [
    "arith.addi %a, %a overflow<nsw> : i32",
    "arith.divsi %b, %b exact : i8",
    "arith.shrui %a, %a exact : i32",
  ];
  const text = textAfter(ScalarProgram.ofEach(["i32", "i8"], ops).text, "legalize");
  assert.doesNotMatch(text, /overflow<|exact/);
  for (const line of text.match(/arith\..*\bi8\b.*/g)) assert.match(line, /i8 to i32$|i32 to i8$/);
});

test("a number wider than 64 bits is refused where it is", () =>
  assert.rejects(
    compile(
      `func.func @main(%a: i64) -> i64 {
        %wide = arith.extsi %a : i64 to i128
        %square = arith.muli %wide, %wide : i128
        %r = arith.trunci %square : i128 to i64
        return %r : i64
      }`,
      { fileName: "wide.mlir" },
    ),
    /wide\.mlir:2:\d+.*'i128' is wider than 64 bits/,
  ));
