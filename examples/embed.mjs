// Ranks sentences by how near they are in meaning to the first. It needs `npm install @huggingface/transformers`.
// Usage: node examples/embed.mjs QUERY SENTENCE...
import { cos_sim, pipeline } from "tessera-mlir/transformers";

const sentences = process.argv.slice(2);
if (sentences.length < 2) {
  console.error("usage: node examples/embed.mjs QUERY SENTENCE...");
  process.exit(1);
}
const embed = await pipeline("feature-extraction", process.env.MODEL ?? "Xenova/all-MiniLM-L6-v2");
const [query, ...others] = (await embed(sentences, { pooling: "mean", normalize: true })).tolist();
const ranked = others.map((vector, i) => ({ sentence: sentences[i + 1], score: cos_sim(query, vector) }));
for (const { sentence, score } of ranked.sort((a, b) => b.score - a.score)) console.log(score.toFixed(3), sentence);
