import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { createContext, parse, print } from "../index.ts";
import { DiagnosticError } from "../ir/diagnostics.ts";
import { Source } from "../ir/source.ts";
import { fuzzing, garbledText } from "../testing/garbling.ts";
import { CATALOGUE, PROGRAM } from "../testing/samples.ts";
import { formatDiagnostic } from "./format-diagnostic.ts";
import { OpParser } from "./op-parser.ts";
import { parseFile } from "./parse.ts";

const printed = (text) => print(parse(text, { allowUnregistered: true }), { debugInfo: false });
const inFunction = (...lines) => `func.func @f(%a: i32, %b: i32, %w: i64, %i: index, %j: index, %m: memref<?x?xf32>) {
${lines.join("\n")}
return
}`;

test("a repeated line gives what it gives on first sight", () => {
  const body = inFunction(
    "%0 = arith.subi %a, %b : i32",
    "%1 = arith.subi %b, %0 : i32",
    "%2 = arith.subi %1, %1 : i32 // twice",
    "%3 = affine.load %m[%i, %i] : memref<?x?xf32>",
    "%4 = affine.load %m[%i, %j] : memref<?x?xf32>",
    "%5 = affine.load %m[%j, %i] : memref<?x?xf32>",
    '"t.op"(%a) {text = "%a", raw = #t.raw<%a>} : (i32) -> ()',
    '"t.op"(%b) {text = "%b", raw = #t.raw<%b>} : (i32) -> ()',
    '"t.op"(%a) {text = "%a"} : (i32) -> ()',
    '"t.op"(%b) {text = "%b"} : (i32) -> ()',
    '"t.op"(%a) {text = "%a"} : (i32) -> ()',
  );
  const eachLineUnlike = body.replace(/ : /g, (colon, at) => " ".repeat(at % 97) + colon);
  assert.equal(printed(body), printed(eachLineUnlike));
});

test("a repeated line may go on below", () => {
  const text = printed(
    inFunction("%0 = memref.alloc()", ": memref<f32>", "scf.execute_region {", "scf.yield", "}") +
      `func.func @g(%a: i32) -> i32 {
        %0 = scf.execute_region -> i32 {
          scf.execute_region {
            scf.yield
          }
          scf.yield
          %a : i32
        }
        return %0 : i32
      }`,
  );
  assert.match(text, /scf.yield %arg0 : i32/);
});

test("a repeated line still checks its operands, and has its own location", () => {
  const twice = (second) => inFunction("%0 = arith.subi %a, %b : i32", second, "%2 = arith.subi %a, %b : i32");
  assert.throws(() => printed(twice("%1 = arith.subi %a, %w : i32")), /expects different type/);
  assert.throws(() => printed(twice("%1 = arith.subi %a, %x : i32")), /undeclared SSA value/);
  const located = print(parse(twice("%1 = arith.subi %b, %a : i32")), { debugInfo: true, localScope: true });
  assert.match(located, /%1 = arith.subi %arg1, %arg0 : i32 loc\(".*":3:6\)/);
});

class PlainParser extends OpParser {
  protected override readonly knownOps = undefined;
}

const context = createContext({ allowUnregistered: true });

function outcomeOf(Parser, text) {
  try {
    return print(parseFile(new Parser(context, new Source("input", text)), {}), { generic: true, debugInfo: true });
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    return formatDiagnostic(error.diagnostic);
  }
}

const inModule = (text) => print(parse(text, { allowUnregistered: true }), { localScope: true });
const GENERIC = print(parse(PROGRAM, { allowUnregistered: true }), { localScope: true, generic: true });

for (const [name, text] of Object.entries({ PROGRAM: inModule(PROGRAM), CATALOGUE: inModule(CATALOGUE), GENERIC }))
  test(`a garbled copy of lines that are known is read as it is without the cache: ${name}`, () => {
    // The cache may only grow with the file.
    const room = `// ${"-".repeat(8 * text.length)}\n`;
    const copies = garbledText(text, ["\n", "\r\n", " // %a\n", " loc(unknown)", "#0", " {a}", ", ", '"']);
    const agrees = (copy) => {
      const twice = `${room}${text}\n${copy}`;
      assert.equal(outcomeOf(OpParser, twice), outcomeOf(PlainParser, twice));
    };
    fc.assert(fc.property(copies, agrees), { ...fuzzing, numRuns: fuzzing.numRuns / 4 });
  });
