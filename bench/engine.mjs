// One engine with one model, in a process of its own so that its memory can be told apart. contest.mjs drives it.
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { handlersFor, openOnnxRuntime, openTessera } from "./contestant.mjs";

/** The bytes of an ONNX file, and of the weights beside it. */
function readOnnx(path) {
  const weights = [`${path}.data`].filter(existsSync);
  return {
    model: readFileSync(path),
    externalData: weights.map((file) => ({ path: basename(file), data: readFileSync(file) })),
  };
}

async function open({ engine, path, threads }, read = () => readOnnx(path)) {
  if (engine !== "tessera")
    return openOnnxRuntime(
      await import(engine),
      engine === "onnxruntime-web" ? read : () => ({ model: path }),
      threads,
    );
  const isSource = path.endsWith(".onnx");
  const { load, compileAndLoad } = await import(isSource ? "../dist/index.js" : "../dist/runtime.js");
  return openTessera(() => {
    if (!isSource) return load(path, { threads, allowNative: true });
    const { model, externalData } = read();
    return compileAndLoad(model, { threads, externalData: () => externalData[0]?.data });
  });
}

/** Its `loadMs` runs from having the file's bytes, through importing the library, to having read a result. */
async function openAndRun(options) {
  const files = readOnnx(options.path);
  const start = performance.now();
  const engine = await open(options, () => files);
  await engine.run(await engine.prepare(options.firstInputs), 1);
  return { ...engine, loadMs: performance.now() - start };
}

const handlers = {
  ...handlersFor((options) => (options.firstInputs ? openAndRun(options) : open(options))),
  // Unlike maxRSS, this mark is not inherited from the parent. It needs Linux.
  peakMb: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) / 1024,
};
process.on("message", async ([name, argument]) => process.send(await handlers[name](argument)));
