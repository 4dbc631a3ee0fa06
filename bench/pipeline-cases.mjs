// What is asked of transformers.js, in Node and in a page alike. `library` is its exports, on one engine or another.

const SENTENCES = [
  "The quick brown fox jumps over the lazy dog.",
  "A compiler turns a model into fast code, and the model gives the same answers sooner.",
  "I did not enjoy this film at all.",
  "Paris is the capital of France, and its largest city.",
];
const TOKENS = 48;
const exactly = (tokens) => ({ max_new_tokens: tokens, min_new_tokens: tokens });

function image({ RawImage }) {
  const [width, height] = [320, 240];
  const shade = (x, y, channel) =>
    Math.hypot(x - 160, y - 120) < 60 ? [230, 130, 20][channel] : (x * (channel + 1) + y) % 200;
  const pixel = (_, i) => shade(Math.floor(i / 3) % width, Math.floor(i / 3 / width), i % 3);
  return new RawImage(Uint8ClampedArray.from({ length: width * height * 3 }, pixel), width, height, 3);
}

/** Five seconds of gliding tones. */
const audio = () =>
  Float32Array.from({ length: 80_000 }, (_, i) => 0.3 * Math.sin(i / 12 + 40 * Math.sin(i / 900)) * Math.sin(i / 2500));

const embedding = (dtype, tolerance, more) => ({
  task: "feature-extraction",
  model: "minilm",
  options: { dtype, ...more },
  tolerance,
  units: SENTENCES.length,
  run: async (pipe) => (await pipe(SENTENCES, { pooling: "mean", normalize: true })).tolist(),
});
const generation = (dtype) => ({
  task: "text-generation",
  model: "smollm2",
  options: { dtype },
  units: TOKENS,
  run: (pipe, _, tokens) =>
    pipe([{ role: "user", content: "What is a compiler?" }], { ...exactly(tokens), do_sample: false }),
});

/** `units` is how many sentences or tokens a run makes. Numbers may differ by `tolerance`, and all else must be equal. */
export const CASES = {
  "MiniLM f32": embedding("fp32"),
  // Two engines that round activations to 8 or 16 bits drift apart.
  "MiniLM 8-bit": embedding("q8", 0.03),
  "MiniLM f16": embedding("fp16", 0.002),
  "MiniLM q4": embedding("q4", 0.005),
  "MiniLM q4f16": embedding("q4f16", 0.005),
  "MiniLM bnb4": embedding("bnb4"),
  "MiniLM optimized": embedding("fp32", undefined, { model_file_name: "model_O2" }),
  "text classification": { task: "text-classification", model: "sst2", run: (pipe) => pipe(SENTENCES) },
  "fill-mask": { task: "fill-mask", model: "fill-mask", run: (pipe) => pipe("The capital of France is [MASK].") },
  "question answering": {
    task: "question-answering",
    model: "squad",
    run: (pipe) => pipe("What is the capital of France?", SENTENCES.join(" ")),
  },
  "SmolLM2 f32": generation("fp32"),
  "SmolLM2 q4": generation("q4"),
  "SmolLM2 sampled": {
    ...generation("fp32"),
    run(pipe, { random }) {
      random.seed(1);
      return pipe("Once upon a time", { max_new_tokens: 16, do_sample: true, top_k: 20 });
    },
  },
  T5: {
    task: "text2text-generation",
    model: "t5",
    run: (pipe) => pipe(SENTENCES.slice(0, 2).map((sentence) => `translate English to German: ${sentence}`)),
  },
  Whisper: {
    task: "automatic-speech-recognition",
    model: "whisper",
    units: TOKENS,
    run: (pipe, _, tokens) => pipe(audio(), { ...exactly(tokens), language: "en" }),
  },
  "image classification": {
    task: "image-classification",
    model: "resnet",
    run: (pipe, library) => pipe(image(library)),
  },
  "object detection": {
    task: "object-detection",
    model: "detr",
    run: (pipe, library) => pipe(image(library), { threshold: 0.05, percentage: true }),
  },
};

/** Answers the requests of pipelines.mjs. */
export function contestant(library, shared) {
  let once;
  return {
    /** The first answer, and how long it took. */
    async start(name, tokens = TOKENS) {
      const { task, model, options, run } = CASES[name];
      const began = performance.now();
      const pipe = await library.pipeline(task, model, { dtype: "fp32", ...options, ...shared });
      once = () => run(pipe, library, tokens);
      return { answer: JSON.stringify(await once()), ms: performance.now() - began };
    },
    /** The longest that the event loop waits while Tessera compiles, stores and loads a file. */
    async stall(file) {
      let tick = performance.now();
      let ms = 0;
      const timer = setInterval(() => {
        ms = Math.max(ms, performance.now() - tick);
        tick = performance.now();
      }, 1);
      // No model has this symbol, but it makes the cache miss.
      const options = { executionProviders: [shared.device], freeDimensionOverrides: { [Math.random()]: 1 } };
      await globalThis[Symbol.for("onnxruntime")].InferenceSession.create(
        `${library.env.localModelPath}${file}`,
        options,
      );
      await new Promise((resolve) => setTimeout(resolve, 5));
      clearInterval(timer);
      return { ms };
    },
    /** Up to the first token. */
    startBriefly(name) {
      return this.start(name, 1);
    },
    /** The mean of as many runs as fill half a second. */
    async time() {
      const began = performance.now();
      let runs = 0;
      for (; performance.now() - began < 500; runs++) await once();
      return (performance.now() - began) / runs;
    },
  };
}
