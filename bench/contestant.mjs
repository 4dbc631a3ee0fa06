// What a contest asks of an engine, in Node or on a page.

const ONNX_TYPES = { f32: "float32", i64: "int64", i32: "int32", i1: "bool" };

/** `loadModel` gives a Tessera model. */
export async function openTessera(loadModel) {
  const start = performance.now();
  const model = await loadModel();
  return {
    loadMs: performance.now() - start,
    prepare: (inputs) => Promise.all(inputs.map((input) => model.upload(input))),
    discard: (inputs) => inputs.map((input) => input.dispose()),
    async following(inputs, leading) {
      const [first, ...cache] = await model.run(inputs);
      this.discard([first, ...inputs]);
      return [...leading, ...cache];
    },
    async run(inputs, wantsResult) {
      const results = await model.run(inputs);
      const first = wantsResult && (await results[0].read(-wantsResult));
      for (const result of results) result.dispose();
      return first;
    },
  };
}

/** `readModel` gives what ONNX Runtime makes a session from: a `model`, and perhaps its `externalData`. */
export async function openOnnxRuntime(ort, readModel, threads) {
  ort.env.wasm.numThreads = threads;
  ort.env.logLevel = "error";
  const start = performance.now();
  const { model, externalData } = readModel();
  const options = { graphOptimizationLevel: "all", intraOpNumThreads: threads, externalData };
  const session = await ort.InferenceSession.create(model, options);
  return {
    loadMs: performance.now() - start,
    prepare: (inputs) =>
      Object.fromEntries(
        inputs.map(({ type, data, shape }, i) => [
          session.inputNames[i],
          new ort.Tensor(ONNX_TYPES[type], data, shape),
        ]),
      ),
    discard: () => undefined,
    async following(inputs, leading) {
      const results = await session.run(inputs);
      const names = session.inputNames.slice(Object.keys(leading).length);
      return { ...leading, ...Object.fromEntries(names.map((name, i) => [name, results[session.outputNames[i + 1]]])) };
    },
    async run(inputs, wantsResult) {
      const results = await session.run(inputs);
      return wantsResult && results[session.outputNames[0]].data.slice(-wantsResult);
    },
  };
}

/** The requests that contest.mjs makes. `open` turns its options into one of the above. */
export function handlersFor(open) {
  let engine;
  let inputs;
  return {
    async open(options) {
      engine = await open(options);
      return engine.loadMs;
    },
    /**
     * Takes new inputs, and gives the last `count` elements of the first result. With `next`, the inputs are those and
     * the cache that a step on `tensors` has left, as in a real decoding loop.
     */
    async prepare({ tensors, next, count }) {
      if (inputs) engine.discard(inputs);
      inputs = await engine.prepare(tensors);
      if (next) inputs = await engine.following(inputs, await engine.prepare(next));
      return engine.run(inputs, count);
    },
    async time(ms) {
      const times = [];
      for (const end = performance.now() + ms; performance.now() < end; ) {
        const start = performance.now();
        await engine.run(inputs, 0);
        times.push(performance.now() - start);
      }
      return times;
    },
  };
}
