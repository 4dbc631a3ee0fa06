import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { allDialects } from "../../dialects/all.ts";
import { Context } from "../../ir/context.ts";
import { defineOp } from "../../ir/op-definition.ts";
import { Analysis } from "./analysis.ts";
import { hoverAt } from "./hover.ts";
import { outline } from "./outline.ts";
import { findProblems } from "./problems.ts";
import { RenameError, rename } from "./rename.ts";

const context = new Context(allDialects, true);
const analyze = (text) => new Analysis(context, text);

/** The analysis of `marked`, and the offset of the `|` in it. */
function atCursor(marked) {
  const text = marked.replace("|", "");
  return { text, analysis: analyze(text), offset: marked.indexOf("|") };
}

const edited = (text, edits) =>
  edits.reduceRight((whole, edit) => whole.slice(0, edit.span.start) + edit.text + whole.slice(edit.span.end), text);

function renamed(marked, name) {
  const { text, analysis, offset } = atCursor(marked);
  return edited(text, rename(analysis, offset, name));
}

function hover(marked) {
  const { analysis, offset } = atCursor(marked);
  return hoverAt(analysis, offset)?.markdown;
}

/** In `marked`, the mentions of one name are «so», and its definition is «*so». Each must lead to all of them. */
function assertMentions(marked) {
  const text = marked.replace(/«\*?|»/g, "");
  const analysis = analyze(text);
  const marks = [...marked.matchAll(/«(\*?)(.*?)»/g)];
  const spans = marks.map(({ 2: name, index }) => {
    const start = marked.slice(0, index).replace(/«\*?|»/g, "").length;
    return { start, end: start + name.length };
  });
  const definition = spans[marks.findIndex(([, star]) => star)];
  for (const offset of spans.flatMap(({ start, end }) => [start, end])) {
    assert.deepEqual(analysis.definitionAt(offset), definition);
    assert.deepEqual(analysis.referencesAt(offset), spans);
  }
  assert.equal(analysis.referencesAt(definition.start, false).length, spans.length - 1);
  return analysis;
}

const assertValidMentions = (marked) => assert.deepEqual(assertMentions(marked).problems, []);

/** Each problem and note as `token: message`. */
function problemsIn(text) {
  return analyze(text)
    .problems.flatMap((problem) => [problem, ...problem.notes])
    .map(({ span, message }) => `${text.slice(span.start, span.end)}: ${message}`);
}

const LOOP = `#twice = affine_map<(d0) -> (d0 * 2)>
!pair = tensor<2xf32>
func.func private @sink(!pair)
func.func @sum(%n: index, %t: !pair) -> index {
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %c1, %u = %t) -> (index, !pair) {
    %j = affine.apply #twice(%i)
    scf.yield %j, %u : index, !pair
  }
  call @sink(%r#1) : (!pair) -> ()
  cf.br ^done(%r#0 : index)
^done(%out: index):
  return %out : index loc(#here)
}
#here = loc("sum.py":3:1)
`;

const GENERIC = `// größe 大きさ 😀
module @outer {
  "func.func"() <{sym_name = "é", function_type = () -> ()}> ({
    %0 = "my.op"() {to = @outer::@"é", as = #my.ref<@g, "]">} : () -> !my.t<i8>
    "func.return"() : () -> ()
  }) : () -> ()
}
// -----
memref.global @g : memref<2xi8> = dense<[1, 2]>
`;

test("a syntax error underlines its token, and has its notes", () => {
  assert.deepEqual(problemsIn('%a = "t.a"() : () -> i8\n%b = arith.negf %a : f32'), [
    "%a: use of value '%a' expects different type than prior uses: 'f32' vs 'i8'",
    '"t.a": prior use here',
  ]);
  assert.deepEqual(problemsIn("func.func private @f(!missing )"), ["!missing: undefined symbol alias id 'missing'"]);
  assert.deepEqual([LOOP, GENERIC, ""].flatMap(problemsIn), []);
});

test("each function gets its verifier error, in the document whatever its location says", () => {
  const wrong = (name) => `func.func @${name}() -> i8 {\n  return loc("model.py":1:1)\n}\n`;
  const message = (name) => `return: 'func.return' op has 0 operands, but enclosing function (@${name}) returns 1`;
  assert.deepEqual(problemsIn(wrong("f") + wrong("g")), [message("f"), message("g")]);
});

test("split markers separate programs, and longer rules of dashes do not", () => {
  const text = "func.func @f(\n// -----\nfunc.func private @f()\n// -----// IR Dump\nfunc.func private @f()\nbad";
  assert.equal(problemsIn(text).length, 2);
  assert.match(problemsIn(text)[1], /^bad: custom op 'bad' is unknown/);
  assert.deepEqual(problemsIn("module {\n// ----------\n}"), []);
  assertValidMentions("!t = i8\n// -----\n«*!t» = i1\nfunc.func private @f(«!t»)");
});

test("an op that throws becomes a problem", () => {
  const verify = () => assert.fail("oops");
  const faulty = new Context([...allDialects, { name: "my", ops: [defineOp("my.op", { summary: "Throws", verify })] }]);
  assert.match(new Analysis(faulty, '"my.op"() : () -> ()').problems[0].message, /^internal error: .*oops/);
});

test("values are told apart by scope, also on repeated lines", () => {
  const body = (x) => ["a", "b", "c"].map((name) => `  %${name} = arith.addi ${x}, ${x} : i8\n`).join("");
  assertValidMentions(
    `func.func @f(%x: i8) {\n${body("%x")}  return\n}\nfunc.func @g(«*%x»: i8) {\n${body("«%x»")}  return\n}`,
  );
  assertValidMentions(LOOP.replace("%r:2", "«*%r»:2").replace(/%r#/g, "«%r»#"));
  assertValidMentions(LOOP.replace("%i =", "«*%i» =").replace("(%i)", "(«%i»)"));
});

test("a value may be used ahead of its definition, past another of its name", () => {
  assertValidMentions(`"t.use"(«%x») ({ %x = "t.inner"() : () -> i1 }) : (i8) -> ()\n«*%x» = "t.def"() : () -> i8`);
});

test("blocks and aliases are found, in repeated types and unregistered ones too", () => {
  assertValidMentions(LOOP.replace("br ^done", "br «^done»").replace("\n^done", "\n«*^done»"));
  assertValidMentions(LOOP.replace("(#here)", "(«#here»)").replace("\n#here", "\n«*#here»"));
  assertValidMentions(`«*#e» = "x"\n!e = i1
    func.func private @f(tensor<1xi8, «#e»>, tensor<1xi8, «#e»>, !my.t<"é #e", «#e», #e<1>>, !e)`);
});

test("symbols are looked up in the nearest table, along paths, and in the generic form", () => {
  const program = (outer, inner) => `func.func private ${outer("*")}()
    module @m {
      func.func @user() { call ${inner("")}() : () -> ()\n return }
      func.func private ${inner("*")}()
    }
    "t.op"() {a = ${outer("")}, b = [@m::${inner("")}]} : () -> ()`;
  const [marked, plain] = [(star) => `«${star}@f»`, () => "@f"];
  assertValidMentions(program(marked, plain));
  assertValidMentions(program(plain, marked));
  assertValidMentions(`#a = «@k»\n"t.kernel"() {note = "k", sym_name = «*"k"»} : () -> ()`);
});

test("offsets count UTF-16 units, after a byte order mark, tabs, CRLF and other scripts", () => {
  const head = '\ufeff// ключ 😀\r\n\t«*%v» = "t.a"() {s = "日本語😀\ud800é"} : () -> i8\r\n';
  assertValidMentions(`${head}\t"t.😀"(«%v») : (i8) -> ()\r\n// -----\r\n"t.b"() : () -> ()`);
  assert.deepEqual(problemsIn('\ufeff// 😀\n// -----\n"t.é😀"(%nope) : (i8) -> ()'), [
    "%nope: use of undeclared SSA value name",
  ]);
  assert.deepEqual(problemsIn("module { 😀 }"), ["😀: unexpected character"]);
});

test("names before a syntax error are still known, but cannot be renamed", () => {
  const cut = "func.func @f(%n: index) {\n  scf.for %i = %n to %n step %n {\n    func.call @f(%i) : (index) -> ()\n  %";
  assert.equal(assertMentions(cut.replaceAll("%n", "«%n»").replace("«", "«*")).problems.length, 1);
  assertMentions(cut.replaceAll("@f", "«@f»").replace("«", "«*"));
  assert.match(hover(cut.replace("(%i)", "(%|i)")), /%i: index/);
  assert.throws(() => renamed(cut.replace("(%i)", "(%|i)"), "j"), /fix the syntax error first/);
});

test("hover describes values, blocks, symbols, aliases and ops", () => {
  const over = (written) => hover(LOOP.replace(written.replace("|", ""), written)).replace(/```\w+\n|\n```(?!\w)/g, "");
  assert.match(over("%r#|1"), /^%r#1: tensor<2xf32>\n\nResult 1 of\n\n%r:2 = scf.for .* \{ \.\.\. \}$/);
  assert.match(over("%|r:2"), /^%r#0: index\n%r#1: tensor<2xf32>\n\nResults 0, 1 of/);
  assert.match(over("%|u :"), /^%u: tensor<2xf32>\n\nBlock argument 2 of\n\n%r:2 = scf.for/);
  assert.match(over("br ^|done"), /^\^done\(index\)\n\nBlock with 1 predecessor in\n\nfunc.func @sum/);
  assert.equal(over("call @|sink"), "func.func private @sink(!pair)");
  assert.equal(over("apply #|twice"), "#twice = affine_map<(d0) -> (d0 * 2)>");
  assert.ok(over("ret|urn").startsWith(`func.return (values...)\n\n${context.op("func.return").spec.summary}`));
  assert.equal(hover(LOOP.replace("step", "st|ep")), undefined);
});

test("hover keeps the document's text inside its code block, and stays short", () => {
  assert.equal(hover('#|a = "``` <b>"'), '````mlir\n#a = "``` <b>"\n````');
  const doublings = Array.from({ length: 20 }, (_, i) => `!t${i + 1} = tuple<!t${i}, !t${i}>\n`).join("");
  assert.ok(hover(`!t0 = i1\n${doublings}%|v = "t.a"() : () -> !t20`).length < 2000);
});

test("rename changes every mention, and takes a name with or without its sigil", () => {
  for (const [from, to] of [
    ["%r", "%7"],
    ["^done", "^exit"],
    ["@sink", '@"a b"'],
    ["#twice", "#double"],
    ["!pair", "!twice"],
  ])
    for (const name of [to, to.slice(1)])
      assert.equal(renamed(LOOP.replace(from, `|${from}`), name), LOOP.replaceAll(from, to));
  assert.equal(
    renamed('"t.k"() {sym_name = "|k", self = @k} : () -> ()', "j"),
    '"t.k"() {sym_name = "j", self = @j} : () -> ()',
  );
  assert.equal(renamed(LOOP.replace("%out", "|%out"), "j"), LOOP.replaceAll("%out", "%j"));
});

test("rename refuses names that are invalid or in use", () => {
  const attempt = (from, to) => () => renamed(LOOP.replace(from, `|${from}`), to);
  for (const [from, to] of [
    ["%r", ""],
    ["%r", "1a"],
    ["%r", "é"],
    ["%r", "^r"],
    ["#twice", "a.b"],
    ["@sink", "a b"],
  ])
    assert.throws(attempt(from, to), /is not a valid/);
  for (const [from, to] of [
    ["%j", "n"],
    ["%c1", "j"],
    ["#twice", "here"],
    ["@sink", "sum"],
  ])
    assert.throws(attempt(from, to), /is already in use/);
  assert.throws(attempt("step", "x"), /no value, block, symbol or alias/);
});

test("the outline nests symbols, and leaves out anonymous modules and locations", () => {
  const spell = (items) => items.map(({ kind, name, children }) => `${kind} ${name}(${spell(children)})`).join(" ");
  assert.equal(spell(outline(analyze(LOOP))), "attribute #twice() type !pair() function @sink() function @sum()");
  assert.equal(spell(outline(analyze(GENERIC))), 'module @outer(function "é"()) global @g()');
  assert.equal(spell(outline(analyze("module { func.func @cut("))), "function @cut()");
});

function assertSurvives(text, cursor) {
  const analysis = analyze(text);
  const [first] = findProblems(context, text);
  // Only the analysis goes on past an unknown op.
  if (analysis.parts.length === 1 && !/custom op .* is unknown|not found for custom op/.test(first?.message))
    assert.deepEqual(findProblems(context, text), analysis.problems);
  for (const { span, message } of analysis.problems) {
    assert.doesNotMatch(message, /internal error/, text);
    assert.ok(0 <= span.start && span.start <= span.end && span.end <= text.length, text);
  }
  for (const { extent, nameSpan } of outline(analysis).flatMap((item) => [item, ...item.children]))
    assert.ok(extent.start <= nameSpan.start && nameSpan.end <= extent.end, text);
  for (const { span } of analysis.parts.flatMap(({ mentions }) => mentions)) {
    assert.match(text[span.start], /[%^@#!"]/, text);
    hoverAt(analysis, span.start);
  }
  try {
    const after = edited(text, rename(analysis, cursor, "fresh"));
    assert.equal(analyze(after).problems.length, analysis.problems.length, text);
  } catch (error) {
    if (!(error instanceof RenameError)) throw error;
  }
}

test("every truncation of a program is survived", () => {
  for (const text of [LOOP, GENERIC])
    for (let end = 0; end < text.length; end++) assertSurvives(text.slice(0, end), end);
});

test("random edits are survived", () => {
  const typed = fc.constantFrom("", ...'%^@#!"\\{}()<>:,=0x \n😀', "::", "loc(", "%r#9", "// -----\n", "{-#");
  const edits = fc.array(fc.tuple(fc.nat(LOOP.length), fc.nat(8), typed), { minLength: 1, maxLength: 3 });
  const apply = (text, [at, removed, added]) => text.slice(0, at) + added + text.slice(at + removed);
  fc.assert(
    fc.property(fc.constantFrom(LOOP, GENERIC), edits, fc.nat(LOOP.length), (text, list, cursor) =>
      assertSurvives(list.reduce(apply, text), cursor),
    ),
    { seed: 1, numRuns: 500 },
  );
});
