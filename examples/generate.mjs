// Generates text with a compiled decoder. The key-value cache never leaves the model's memory.
// Usage: node examples/generate.mjs MODULE TOKENIZER_FOLDER PROMPT [COUNT]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { load } from "tessera-mlir/runtime";

const [modulePath, tokenizerFolder, prompt, count = "32"] = process.argv.slice(2);
if (prompt === undefined) {
  console.error("usage: node examples/generate.mjs MODULE TOKENIZER_FOLDER PROMPT [COUNT]");
  process.exit(1);
}
const readJson = (name) => JSON.parse(readFileSync(join(tokenizerFolder, name), "utf8"));
const tokenizer = new Tokenizer(readJson("tokenizer.json"), readJson("tokenizer_config.json"));
const model = await load(modulePath);

const tokens = tokenizer.encode(prompt).ids;
const emptyPast = ({ type, shape: [, heads, , size] }) => model.upload({ type, shape: [1, heads, 0, size], data: [] });
let cache = await Promise.all(model.signature().inputs.slice(2).map(emptyPast));
let fresh = [...tokens];
for (let step = 0; step < Number(count); step++) {
  const ids = { shape: [1, fresh.length], data: fresh };
  const mask = { shape: [1, tokens.length], data: tokens.map(() => 1) };
  const [logits, ...present] = await model.run([ids, mask, ...cache]);
  const last = await logits.read(-logits.shape[2]);
  for (const tensor of [logits, ...cache]) tensor.dispose();
  cache = present;
  fresh = [last.reduce((best, value, token) => (value > last[best] ? token : best), 0)];
  tokens.push(...fresh);
}
console.log(tokenizer.decode(tokens));
