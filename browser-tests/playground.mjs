import { spawn } from "node:child_process";
import { once } from "node:events";

/** Starts `tessera playground`, and gives its address and a way to stop it. */
export async function startPlayground(...args) {
  const child = spawn(process.execPath, ["dist/tessera.js", "playground", ...args], { stdio: ["ignore", "pipe", 2] });
  const [greeting] = await once(child.stdout, "data");
  return { url: /http\S+/.exec(greeting)[0], stop: () => child.kill() };
}
