import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { createProtocolConnection } from "vscode-languageserver/node";

const uri = "file:///trip.mlir";
const range = (line, from, to) => ({ start: { line, character: from }, end: { line, character: to } });

const LINES = [
  "\ufefffunc.func @trip(%km: f64) -> f64 {",
  '\t"log.日😀"(%km) : (f64) -> ()',
  "\t%m = units.convert %km from <km> to <m> : f64",
  "\treturn %m : f64",
  "}",
];

test("an editor's session, with a plugin that logs", { timeout: 60_000 }, async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tessera-lsp-"));
  const plugin = join(folder, "units.ts");
  writeFileSync(plugin, `${readFileSync("examples/plugin/units.ts")}\nconsole.log("loaded\\r\\n\\r\\n");`);
  const server = spawn(process.execPath, ["dist/tessera.js", "lsp", `--load-dialect-plugin=${plugin}`]);
  t.after(() => {
    server.kill();
    rmSync(folder, { recursive: true });
  });
  const client = createProtocolConnection(server.stdout, server.stdin);
  client.listen();
  const ask = (method, line, character, more = {}) =>
    client.sendRequest(`textDocument/${method}`, { textDocument: { uri }, position: { line, character }, ...more });
  const diagnosticsAfter = (method, params) =>
    new Promise((resolve) => {
      client.onNotification("textDocument/publishDiagnostics", ({ diagnostics }) => resolve(diagnostics));
      client.sendNotification(`textDocument/${method}`, params);
    });
  let version = 1;
  const change = (edit) =>
    diagnosticsAfter("didChange", { textDocument: { uri, version: ++version }, contentChanges: [edit] });

  const { capabilities } = await client.sendRequest("initialize", { processId: null, capabilities: {} });
  assert.equal(capabilities.hoverProvider, true);
  const textDocument = { uri, languageId: "mlir", version, text: LINES.join("\r\n") };
  assert.deepEqual(await diagnosticsAfter("didOpen", { textDocument }), []);

  const [definition, ...uses] = [range(0, 17, 20), range(1, 11, 14), range(2, 20, 23)];
  assert.match((await ask("hover", 2, 8)).contents.value, /Expresses a length in another unit/);
  assert.equal(await ask("hover", 99, 99), null);
  assert.deepEqual(await ask("definition", 1, 12), { uri, range: definition });
  assert.deepEqual(
    await ask("references", 1, 12, { context: { includeDeclaration: false } }),
    uses.map((each) => ({ uri, range: each })),
  );
  assert.deepEqual(await ask("prepareRename", 1, 12), uses[0]);
  assert.deepEqual(await ask("rename", 1, 12, { newName: "far" }), {
    changes: { [uri]: [definition, ...uses].map((each) => ({ range: each, newText: "%far" })) },
  });
  await assert.rejects(ask("rename", 1, 12, { newName: "m" }), /'%m' is already in use/);
  const [latest] = await ask("completion", 3, 10);
  assert.deepEqual([latest.detail, latest.textEdit], ["f64", { range: range(3, 8, 10), newText: "%m" }]);
  const [symbol] = await ask("documentSymbol");
  assert.deepEqual([symbol.name, symbol.selectionRange], ["@trip", range(0, 11, 16)]);

  const [error] = await change({ range: range(1, 19, 22), text: "f32" });
  assert.match(error.message, /expects different type/);
  assert.deepEqual(error.range, uses[0]);
  assert.deepEqual(error.relatedInformation, [{ location: { uri, range: definition }, message: "prior use here" }]);

  const [remark] = await change({ text: " ".repeat(4_000_001) });
  assert.match(remark.message, /not analysed/);
  assert.equal(await ask("hover", 0, 0), null);
  assert.deepEqual(await diagnosticsAfter("didClose", { textDocument: { uri } }), []);

  await client.sendRequest("shutdown");
  client.sendNotification("exit");
  assert.deepEqual(await once(server, "exit"), [0, null]);
});
