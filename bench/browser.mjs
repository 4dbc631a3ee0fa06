// OPT-125M in Chromium, against onnxruntime-web's Wasm back end on the same page.
import { once } from "node:events";
import { createReadStream, existsSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { ISOLATION, launchChromium } from "../browser-tests/chromium.mjs";
import { race, report } from "./contest.mjs";
import { decoderInputs } from "./inputs.mjs";
import { compiled, MODELS, SCRATCH } from "./places.mjs";

const PEER = "onnxruntime-web";
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};
const nearby = (path) => fileURLToPath(new URL(path, import.meta.url));

/** The page's files, by their names in URLs. */
export async function pageFiles(entry, peerFiles) {
  const [page, script] = ["index.html", "page.js"].map((name) => join(SCRATCH, name));
  writeFileSync(page, '<!doctype html><script type="module" src="page.js"></script>');
  await build({
    entryPoints: [nearby(entry)],
    bundle: true,
    format: "esm",
    outfile: script,
  });
  const workers = ["engine", "kernel"].map((name) => nearby(`../dist/${name}.worker.js`));
  const peer = peerFiles.map((name) => nearby(`node_modules/${PEER}/dist/${name}`));
  return new Map([page, script, ...workers, ...peer].map((path) => [`/${basename(path)}`, path]));
}

export async function serve(files) {
  const server = createServer((request, response) => {
    const [url] = request.url.split("?");
    if (!files.has(url)) return response.writeHead(404).end();
    response.writeHead(200, {
      ...ISOLATION,
      "Content-Type": TYPES[extname(url)] ?? "application/octet-stream",
      "Content-Length": statSync(files.get(url)).size,
    });
    createReadStream(files.get(url)).pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function contest(page, name, threads) {
  const engines = [0, 1].map((position) => ({
    ask: (request, argument) =>
      page.evaluate(([at, method, value]) => window.contestants[at][method](value), [position, request, argument]),
  }));
  const where = `Chromium, ${threads} thread${threads > 1 ? "s" : ""}`;
  const compare = (work, [ours, theirs]) => report(`${name} ${work}, ${where}`, "ms", ours, PEER, theirs);
  compare("URL to ready", [await engines[0].ask("open", threads), await engines[1].ask("open", threads)]);
  compare("prefill 128", await race(engines, decoderInputs(1, 128, 0)));
  compare("decode at 128", await race(engines, decoderInputs(1, 1, 128)));
}

export async function inChromium(names, threadCounts) {
  const files = await pageFiles("browser-page.mjs", [
    "ort.wasm.min.mjs",
    "ort-wasm-simd-threaded.mjs",
    "ort-wasm-simd-threaded.wasm",
  ]);
  const [server, browser] = await Promise.all([serve(files), launchChromium()]);
  try {
    for (const name of names) {
      const model = join(MODELS, name, `${name}.onnx`);
      if (!existsSync(model)) {
        console.log(`| ${name}: not exported (see export/README.md) |`);
        continue;
      }
      files.set("/model.onnx", model).set("/model.vmfb", compiled(model, "wasm"));
      for (const threads of threadCounts) {
        const page = await browser.newPage();
        await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
        await contest(page, name, threads);
        await page.close();
      }
    }
  } finally {
    await browser.close();
    server.close();
  }
}
