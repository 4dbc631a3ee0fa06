// A chat with a small language model, all in the page. It needs `npm install @huggingface/transformers vite`.
// Usage: npx vite examples/chat
import { pipeline, TextStreamer } from "tessera-mlir/transformers";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

const form = document.querySelector("form");
const controls = document.querySelector("fieldset");
const status = document.querySelector("[role=status]");
const messages = [];

function addMessage(role, text) {
  const paragraph = Object.assign(document.createElement("p"), { className: role, textContent: text });
  return document.querySelector("#log").appendChild(paragraph);
}

/** Keeps the form shut while `action` runs, and shows its result or its error. */
async function busyWith(action) {
  controls.disabled = true;
  status.textContent = await action().catch((error) => error.message);
  controls.disabled = false;
  form.message.focus();
}

async function answer(generate, content) {
  messages.push({ role: "user", content });
  addMessage("user", content);
  const reply = addMessage("assistant", "");
  let tokens = 0;
  const streamer = new TextStreamer(generate.tokenizer, {
    skip_prompt: true,
    callback_function: (text) => reply.append(text),
    token_callback_function: () => tokens++,
  });
  const start = performance.now();
  await generate(messages, { max_new_tokens: 128, streamer });
  messages.push({ role: "assistant", content: reply.textContent });
  return `${((1000 * tokens) / (performance.now() - start)).toFixed(1)} tokens a second`;
}

busyWith(async () => {
  const generate = await pipeline("text-generation", MODEL, {
    dtype: "q4",
    progress_callback({ status: step, progress }) {
      if (step === "progress_total") status.textContent = `Downloading: ${progress.toFixed(0)}%`;
    },
    session_options: {
      onProgress(done, total) {
        status.textContent = `Preparing the model: ${((100 * done) / total).toFixed(0)}%`;
      },
    },
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { value } = form.message;
    form.reset();
    busyWith(() => answer(generate, value));
  });
  return "Ready";
});
