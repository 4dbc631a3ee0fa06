import { readFile } from "node:fs/promises";

/** The features of this Linux machine's processor, as LLVM spells them. */
export async function cpuFeatures(): Promise<string[]> {
  const [, listed = ""] = /^(?:flags|Features)\s*:(.*)/m.exec(await readFile("/proc/cpuinfo", "utf8")) ?? [];
  // Linux's sse4_2 is LLVM's sse4.2, its avx512_vnni is avx512vnni, and its asimddp is dotprod.
  return listed.replaceAll("sse4_", "sse4.").replaceAll("_", "").replace("asimddp", "dotprod").trim().split(" ");
}
