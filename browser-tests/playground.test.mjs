import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { preview } from "vite";
import { startPlayground } from "./playground.mjs";
import { ENDLESS, folder, MARKUP, server, TWICE, tessera, visit } from "./playground-page.mjs";

/** An ONNX model of y = Relu(x), for two floats, field by field. */
const field = (number, ...parts) => {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.of((number << 3) | 2, body.length), body]);
};
const pair = (name) => [field(1, name), field(2, field(1, [8, 1], field(2, field(1, [8, 2]))))];
const relu = field(1, field(1, "x"), field(2, "y"), field(4, "Relu"));
const RELU = Buffer.concat([
  Buffer.of(8, 8),
  field(7, relu, field(11, ...pair("x")), field(12, ...pair("y"))),
  field(8, [16, 17]),
]);

test("editing the input or the pipeline changes the output", async (t) => {
  const { role, see, show, write } = await visit(t);
  await show("Output");
  await write(TWICE);
  await see(".token-op", "arith.addi");
  await see("[aria-label=Output]", "arith.addi %arg0, %arg0");
  await role("textbox", "Pipeline").fill("cse");
  await see("[aria-label=Output]", MARKUP);
  await role("textbox", "Pipeline").fill("canonicalise");
  await see("[role=alert]", "canonicalize");
});

test("an error is underlined as it is typed, and goes when it is undone", async (t) => {
  const { page, see, write } = await visit(t);
  await write(TWICE);
  await see(".step", "canonicalize");
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText(" %oops");
  await see(".problems .error", "Line 6");
  await page.locator(".cm-lint-marker-error").waitFor();
  await page.keyboard.press("Control+z");
  await page.locator(".problems .error").waitFor({ state: "detached" });
});

test("the timeline steps through rewrites, each with its rule and its diff", async (t) => {
  const { page, role, see, press } = await visit(t);
  await see(".step h2", "canonicalize");
  await press("Next");
  await see(".step h2", "arith.subi");
  await see(".removed", "arith.subi");
  await page.locator(".step .link").click();
  assert.match(await page.evaluate(() => String(getSelection())), /%first = arith.subi/);
  await role("searchbox", "Filter by rule or op").fill("tensor.dim");
  await role("listbox", "Passes and rewrites").press("ArrowDown");
  await see(".removed", "tensor.dim");
});

test("the graph shows dispatch groups, and a failing use with its definition", async (t) => {
  const { role, see, show } = await visit(t);
  await show("Graph");
  await see(".group", "dispatch 1");
  await role("combobox", "Examples").selectOption("Invalid IR: a use before its definition");
  await see(".node.use", "tensor.extract");
  await see(".node.definition", "%count");
});

test("the graph can be searched, shows constants on request, and pans with the arrow keys", async (t) => {
  const { page, role, see, show } = await visit(t);
  await show("Graph");
  await see(".node", "linalg.matmul");
  assert.equal(await page.locator(".node", { hasText: "arith.constant" }).count(), 0);
  await role("checkbox", "Constants").check();
  await see(".node", "%bias");
  const scrolled = () => page.locator(".canvas").evaluate(({ scrollTop }) => scrollTop);
  const before = await scrolled();
  await page.keyboard.press("ArrowDown");
  assert.ok((await scrolled()) > before);
  await role("searchbox", "Search the graph").fill("tensor.dim");
  await see("output", "1 of 2");
  await see(".node.current", "%n :");
  await page.keyboard.press("Enter");
  await see(".node.current", "%again");
});

async function compileAndRun(t, url, note) {
  const { role, see, show, press } = await visit(t, url);
  await show("Run");
  await see(".aside", note);
  await press("Compile and run");
  await see(".results", "2x4xf32=");
  await role("textbox", "Input 0").fill("4096x64xf32=0");
  await press("Compile and run");
  await see(".results", /4096x4xf32=\s\[0\.1493\d* 0\.0905\d* 0\.0905\d* 0\.6694\d*\]/);
  await see("tr:has(.bar)", "contraction");
  await role("textbox", "Input 0").fill("2x3xf32=0");
  await press("Compile and run");
  await see("[role=alert]", "must be ?x64xf32");
}

test("it compiles and runs with isolation", (t) => compileAndRun(t, server.url, "with threads"));

test("it compiles and runs from a plain static host, under a path", async (t) => {
  const host = await preview({ configFile: false, preview: { host: "127.0.0.1", port: 0 } });
  t.after(() => host.close());
  await compileAndRun(t, `${host.resolvedUrls.local[0]}playground/index.html`, "on one thread");
});

test("a matmul is tiled, vectorized and bufferized down to LLVM IR, and runs", async (t) => {
  const { role, see, show, press, choose } = await visit(t);
  await choose("A matmul, down to LLVM IR");
  await see("[aria-label='LLVM IR']", "define { ptr, ptr, i64, [2 x i64], [2 x i64] } @main(");
  await show("Timeline");
  await role("searchbox", "Filter by rule or op").fill("tile-using-for");
  await see("[role=listbox]", "tile-using-for");
  await show("Run");
  await role("checkbox", "Also after the pipeline").check();
  await press("Compile and run");
  await role("textbox", "Input 0").fill("8x16xf32=0.5");
  await role("textbox", "Input 1").fill("16x8xf32=3");
  await press("Compile and run");
  for (const title of ["Results", "Results after the pipeline"])
    await see(`[aria-label='${title}']`, /8x8xf32=(\s\[24( 24){7}\]){8}/);
});

test("a run that never ends can be cancelled", async (t) => {
  const { see, show, press, write } = await visit(t);
  await show("Run");
  await write(ENDLESS);
  await press("Compile and run");
  await press("Cancel");
  await see("[role=status]", "Cancelled");
  await write(TWICE);
  await press("Try again");
  await see(".results", "i32=2");
});

test("results are marked once the program has changed", async (t) => {
  const { page, see, show, press, write } = await visit(t);
  await show("Run");
  await write(TWICE);
  await press("Compile and run");
  await see(".results", "i32=2");
  await write(TWICE.replace("addi %same, %same", "subi %same, %same"));
  await see("[role=status]", "Out of date: the program has changed");
  await see(".stale", "i32=2");
  await press("Compile and run");
  await see(".results", "i32=0");
  assert.equal(await page.locator(".stale, .notice").count(), 0);
});

test("a model runs on sizes that are searched for, and on .npy files", async (t) => {
  const { page, see, show, press } = await visit(t);
  await page.locator("input[accept*=mlir]").setInputFiles("examples/opt-tiny/opt-tiny.linalg.mlir");
  await see("strong", "opt-tiny");
  await show("Run");
  await press("Compile and run");
  await see(".results", "x200xf32=");
  const arrays = readdirSync("examples/opt-tiny/decode").map((name) => `examples/opt-tiny/decode/${name}`);
  await page.locator("input[accept='.npy']").setInputFiles(arrays);
  const flags = arrays.filter((path) => path.includes("input")).map((path) => `--input=@${path}`);
  const printed = String(tessera("", "run", "examples/opt-tiny/opt-tiny.linalg.mlir", ...flags).stdout);
  const [, type, first] = /(\S+x200xf32=)\[+(-?\d\.\d{3})/.exec(printed);
  await see(".results", new RegExp(`${type}\\s\\[+${first}`));
});

test("typed text outlasts a reload, an example and a dropped file", async (t) => {
  const { page, role, see, press, write, choose, drop } = await visit(t);
  await write(TWICE);
  await role("textbox", "Pipeline").fill("symbol-dce");
  await page.reload();
  await see("[aria-label=Input]", "@twice");
  await choose("Fault 1: a fold that changes a type");
  await see("[aria-label=Input]", "@only_element");
  await page.reload();
  await press("Back to classifier.mlir");
  await see("[aria-label=Input]", "@twice");
  assert.equal(await role("textbox", "Pipeline").inputValue(), "symbol-dce");
  await drop("endless.mlir", ENDLESS);
  await see("[aria-label=Input]", "@endless");
  await role("textbox", "Input").press("Control+z");
  await see("[aria-label=Input]", "@twice");
});

test("text, bytecode and ONNX can be dropped, and a bad file is reported", async (t) => {
  const { see, drop } = await visit(t);
  await see(".step", "canonicalize");
  await drop(`${MARKUP}.mlir`, TWICE);
  await see("strong", MARKUP);
  await drop("twice.mlirbc", tessera(TWICE, "opt", "--emit-bytecode").stdout);
  await see("[aria-label=Input]", "@twice(%arg0: i32)");
  await drop("relu.onnx", RELU);
  await see("[aria-label=Input]", "tensor<2xf32>");
  await drop("cut.onnx", RELU.subarray(0, 20));
  await see("[role=alert]", "cut.onnx");
  await drop("photo.png", Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"));
  await see("[role=alert]", "'photo.png' is not MLIR");
  await see("[aria-label=Input]", "tensor<2xf32>");
});

test("a link carries the input and the pipeline", async (t) => {
  const { page, role, see, press, write } = await visit(t);
  await write(TWICE);
  await role("textbox", "Pipeline").fill("symbol-dce");
  await press("Copy link");
  await see("button", "Link copied");
  const other = await visit(t, await page.evaluate(() => navigator.clipboard.readText()));
  await other.see(".step h2", "symbol-dce");
  await other.see(".diff", MARKUP);
  await (await visit(t, `${server.url}#text=`)).see("[role=alert]", "holds no input");
  await other.write(ENDLESS);
  await other.page.waitForURL(server.url);
  await other.page.reload();
  await other.see("[aria-label=Input]", "@endless");
});

test("an input that is too long for a link is not said to be copied", async (t) => {
  const { page, see, press } = await visit(t);
  const noise = createHash("shake256", { outputLength: 600_000 }).digest("base64").replace(/.{80}/g, "// $&\n");
  await page
    .locator("input[accept*=mlir]")
    .setInputFiles({ name: "long.mlir", mimeType: "text/plain", buffer: Buffer.from(noise) });
  await see("strong", "long.mlir");
  await press("Copy link");
  await see("[role=alert]", "too long for a link");
  await see("button", "Copy link");
});

test("the command's file opens in the editor", async (t) => {
  writeFileSync(join(folder, "twice.mlir"), TWICE);
  const named = await startPlayground(join(folder, "twice.mlir"));
  t.after(named.stop);
  await (await visit(t, named.url)).see("[aria-label=Input]", "@twice");
});
