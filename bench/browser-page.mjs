// The page of browser.mjs, which holds both engines. Tessera is called from the main thread, as an application would.
import { load } from "../dist/runtime.js";
import { handlersFor, openOnnxRuntime, openTessera } from "./contestant.mjs";

const PEER_SCRIPT = "/ort.wasm.min.mjs";

window.contestants = [
  handlersFor((threads) => openTessera(() => load("/model.vmfb", { threads }))),
  handlersFor(async (threads) => openOnnxRuntime(await import(PEER_SCRIPT), () => ({ model: "/model.onnx" }), threads)),
];
