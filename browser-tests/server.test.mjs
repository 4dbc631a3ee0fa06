import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { after, test } from "node:test";
import { startPlayground } from "./playground.mjs";

const server = await startPlayground("src/playground/examples/classifier.mlir");
after(server.stop);

async function ask(path, options = {}) {
  const [response] = await once(request(server.url, { path, ...options }).end(), "response");
  return response.resume();
}

test("the server gives out the page and the named file, isolated", async () => {
  assert.match(server.url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal((await ask("/")).headers.location, "/?file=classifier.mlir");
  for (const path of ["/?file=classifier.mlir", "/app.js", "/input"]) {
    const { statusCode, headers } = await ask(path);
    assert.deepEqual([statusCode, headers["cross-origin-embedder-policy"]], [200, "require-corp"]);
  }
});

test("it gives out nothing else, and to no other host name", async () => {
  for (const path of ["/../tessera.js", "/%2e%2e/tessera.js", "/changed-type.mlir", "/package.json"])
    assert.equal((await ask(path)).statusCode, 404);
  assert.equal((await ask("/input", { headers: { Host: "localhost.example" } })).statusCode, 403);
  assert.equal((await ask("/input", { method: "PUT" })).statusCode, 405);
});

test("a missing file, a folder and a port in use are plain errors", () => {
  for (const [argument, message] of [
    ["absent.mlir", /^tessera: error: cannot read 'absent.mlir'/],
    ["src", /^tessera: error: cannot read 'src'/],
    [`--port=${new URL(server.url).port}`, /^tessera: error: cannot serve the playground/],
  ]) {
    const { status, stderr } = spawnSync(process.execPath, ["dist/tessera.js", "playground", argument]);
    assert.equal(status, 1);
    assert.match(String(stderr), message);
  }
});
