// One engine with one model, in a process of its own so that its memory can be told apart. contest.mjs drives it.
import { readFileSync } from "node:fs";
import { handlersFor, openOnnxRuntime, openTessera } from "./contestant.mjs";

async function open({ engine, path, threads }) {
  if (engine !== "tessera")
    return openOnnxRuntime(
      await import(engine),
      () => (engine === "onnxruntime-web" ? readFileSync(path) : path),
      threads,
    );
  const isSource = path.endsWith(".onnx");
  const { load, compileAndLoad } = await import(isSource ? "../dist/index.js" : "../dist/runtime.js");
  return openTessera(() =>
    isSource ? compileAndLoad(readFileSync(path), { threads }) : load(path, { threads, allowNative: true }),
  );
}

const handlers = {
  ...handlersFor(open),
  // Unlike maxRSS, this mark is not inherited from the parent. It needs Linux.
  peakMb: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) / 1024,
};
process.on("message", async ([name, argument]) => process.send(await handlers[name](argument)));
