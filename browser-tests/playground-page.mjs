import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { launchChromium } from "./chromium.mjs";
import { startPlayground } from "./playground.mjs";

export const MARKUP = "</script><img src=x onerror=alert(1)>";
export const TWICE = `func.func @twice(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero {note = "${MARKUP}"} : i32
  %sum = arith.addi %same, %same : i32
  return %sum : i32
}`;
export const ENDLESS = `func.func @endless(%x: i32) -> i32 {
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

export const folder = mkdtempSync(join(tmpdir(), "tessera-playground-"));
export const server = await startPlayground();
const browser = await launchChromium();
after(async () => {
  server.stop();
  await browser.close();
  rmSync(folder, { recursive: true });
});

export const tessera = (input, ...args) => spawnSync(process.execPath, ["dist/tessera.js", ...args], { input });

/** A page that must end with no uncaught error, and with no element made from the input's text. */
export async function visit(t, url = server.url) {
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
    choose: (title) => role("combobox", "Examples").selectOption(title),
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
