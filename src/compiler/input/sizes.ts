import type { Operation } from "../../dialects/kit.ts";
import { cannotCompile } from "../unsupported.ts";

/** Compiling a function takes about 5 KB of JavaScript heap for each op. A large model has some 10,000. */
const MAX_FUNCTION_OPS = 500_000;

export function refuseHugeFunctions(module: Operation): void {
  for (const fn of module.regions[0].body.ops) {
    let count = 0;
    fn.walk(() => count++);
    if (count > MAX_FUNCTION_OPS)
      cannotCompile(fn, `it has ${count} ops, counting those inlined, and a function may have ${MAX_FUNCTION_OPS}`);
  }
}
