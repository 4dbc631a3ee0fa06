import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { preview } from "vite";
import { launchChromium } from "./chromium.mjs";
import { startPlayground } from "./playground.mjs";

const MARKUP = "</script><img src=x onerror=alert(1)>";
const TWICE = `func.func @twice(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero {note = "${MARKUP}"} : i32
  %sum = arith.addi %same, %same : i32
  return %sum : i32
}`;
const ENDLESS = `func.func @endless(%x: i32) -> i32 {
  %last = scf.while (%a = %x) : (i32) -> i32 {
    %more = arith.cmpi eq, %a, %x : i32
    scf.condition(%more) %a : i32
  } do {
  ^bb0(%b: i32):
    %square = arith.muli %b, %b : i32
    scf.yield %square : i32
  }
  return %last : i32
}`;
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

const folder = mkdtempSync(join(tmpdir(), "tessera-playground-"));
const [server, browser] = await Promise.all([startPlayground(), launchChromium()]);
after(async () => {
  server.stop();
  await browser.close();
  rmSync(folder, { recursive: true });
});

const opt = (input, ...args) => spawnSync(process.execPath, ["dist/tessera-opt.js", ...args], { input });

/** A page that must end with no uncaught error, and with no element made from the input's text. */
async function visit(t, url = server.url) {
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  t.after(async () => {
    const images = await page.locator("img[src=x]").count();
    await page.close();
    assert.deepEqual([faults, images], [[], 0]);
  });
  await page.goto(url);
  const role = (kind, name) => page.getByRole(kind, { name, exact: true });
  return {
    page,
    role,
    see: (selector, hasText) => page.locator(selector).filter({ hasText, visible: true }).first().waitFor(),
    press: (name) => role("button", name).click(),
    show: (name) => role("tab", name).click(),
    write: (text) => role("textbox", "Input").fill(text),
    drop: (name, bytes) =>
      role("textbox", "Input").evaluate(
        (editor, [fileName, content]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([Uint8Array.from(content)], fileName));
          editor.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        },
        [name, [...Buffer.from(bytes)]],
      ),
  };
}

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
  await page.keyboard.type(" %oops");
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
  await role("combobox", "Examples").selectOption("Fault 3, gone wrong: a use before its definition");
  await see(".node.use", "tensor.extract");
  await see(".node.definition", "%count");
});

test("the three faults do not happen", async (t) => {
  const { role, see, show, press } = await visit(t);
  const choose = (index) => role("combobox", "Examples").selectOption({ index });
  await choose(2);
  await show("Output");
  await see("[aria-label=Output]", /vector\.extract.*return %arg0 : vector<4xf32>/);
  await choose(3);
  await show("Output");
  await see("[aria-label=Output]", /@of_memref(?!.*tensor\.dim.*@of_tensor).*@of_tensor.*tensor\.dim/);
  await choose(4);
  await press("Compile and run");
  await see(".results", "2xi64=2 2");
});

async function compileAndRun(t, url, note) {
  const { role, see, show, press } = await visit(t, url);
  await show("Run");
  await see(".aside", note);
  await press("Compile and run");
  await see(".results", "4x4xf32=");
  await role("textbox", "Input 0").fill("4096x64xf32=0");
  await press("Compile and run");
  await see(".results", /4096x4xf32=\s\[0\.1493\d* 0\.0905\d* 0\.0905\d* 0\.6694\d*\]/);
  await see("tr:has(.bar)", "matmul");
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

test("a run that never ends can be cancelled", async (t) => {
  const { see, show, press, write } = await visit(t);
  await show("Run");
  await write(ENDLESS);
  await press("Compile and run");
  await press("Cancel");
  await see("[role=status]", "Cancelled");
  await write(TWICE);
  await press("Compile and run");
  await see(".results", "i32=2");
});

test("text, bytecode and ONNX can be dropped, and a bad file is reported", async (t) => {
  const { see, drop } = await visit(t);
  await see(".step", "canonicalize");
  await drop(`${MARKUP}.mlir`, TWICE);
  await see("strong", MARKUP);
  await drop("twice.mlirbc", opt(TWICE, "--emit-bytecode").stdout);
  await see("[aria-label=Input]", "@twice(%arg0: i32)");
  await drop("relu.onnx", RELU);
  await see("[aria-label=Input]", "tensor<2xf32>");
  await drop("cut.onnx", RELU.subarray(0, 20));
  await see("[role=alert]", "cut.onnx");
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
});

test("the command's file opens in the editor", async (t) => {
  writeFileSync(join(folder, "twice.mlir"), TWICE);
  const named = await startPlayground(join(folder, "twice.mlir"));
  t.after(named.stop);
  await (await visit(t, named.url)).see("[aria-label=Input]", "@twice");
});

test("--trace=FILE.html writes the timeline as one file", async (t) => {
  const path = join(folder, "report.html");
  assert.equal(opt(TWICE, "--canonicalize", `--trace=${path}`).status, 0);
  const { see, press } = await visit(t, pathToFileURL(path).href);
  await press("Next");
  await see(".step h2", "arith.addi");
  await see(".removed", MARKUP);
});
