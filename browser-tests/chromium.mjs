import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** Headless Chromium: the program that CHROMIUM names, or the one on PATH. With a `profile` folder, it stores on disk. */
export function launchChromium(profile, flags = ["--disable-gpu"]) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("there is no 'chromium' on PATH: install it, or set CHROMIUM to its path");
  const options = { executablePath, args: [...flags, "--disable-quic"] };
  return profile ? chromium.launchPersistentContext(profile, options) : chromium.launch(options);
}

export const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/** With WebGPU, which runs in software, on SwiftShader, where there is no GPU. */
export const launchWithWebGpu = () => launchChromium(undefined, ["--enable-unsafe-webgpu", "--ignore-gpu-blocklist"]);
