// A contestant in a Python process. PYTHON names an interpreter that has the peer.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** Nothing if the peer cannot open the model. `driver` makes or reads the inputs itself. */
export async function startPeer(name, driver, args) {
  const script = fileURLToPath(new URL(driver, import.meta.url));
  const child = spawn(process.env.PYTHON ?? "python3", [script, ...args], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const answer = async () => JSON.parse((await lines.next()).value ?? "null");
  const ask = (request, argument) => {
    child.stdin.write(`${JSON.stringify([request, argument.count ?? argument])}\n`);
    return answer();
  };
  const compileMs = await answer();
  if (compileMs !== null) return { name, compileMs, ask, stop: () => child.stdin.end() };
  console.log(`| ${name} failed on ${args.join(" ")} |`);
}
