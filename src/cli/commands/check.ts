import { UsageError } from "../../rewrite/pass.ts";
import { RuntimeError } from "../../runtime/errors.ts";
import type { Model } from "../../runtime/model.ts";
import { defineCommand } from "../command.ts";
import { writeError, writeOutput } from "../files.ts";
import { switchFlag } from "../flags.ts";
import { refuseOtherFlags } from "../run/iree-flags.ts";
import { modelFlags, modelLoader } from "../run/open-model.ts";

const flags = { ...modelFlags, expect_failure: switchFlag("Exit with 0 only if some test fails") };

async function passes(model: Model, name: string): Promise<boolean> {
  try {
    await model.run([], { function: name });
    return true;
  } catch (error) {
    if (!(error instanceof RuntimeError)) throw error;
    writeError(`${error.location ?? "tessera"}: error: in @${name}: ${error.reason}\n`);
    return false;
  } finally {
    model.dispose();
  }
}

export const command = defineCommand({
  usage: "FILE [FLAGS]",
  flags,
  takesOtherFlags: true,
  async run(line) {
    refuseOtherFlags(line, flags);
    const loadModel = await modelLoader(line);
    const model = await loadModel();
    const tests = model.functions.filter(({ inputs }) => inputs.length === 0);
    model.dispose();
    if (tests.length === 0) throw new UsageError("the module has no tests: it exports no function without arguments");
    let failed = 0;
    for (const { name } of tests) {
      // Each test starts from the initial values of the globals.
      const passed = await passes(await loadModel(), name);
      if (!passed) failed++;
      writeOutput("-", [`[${passed ? "  OK  " : "FAILED"}] ${name}\n`]);
    }
    writeOutput("-", [`${tests.length - failed} passed, ${failed} failed\n`]);
    return failed > 0 === line.flags.expect_failure ? 0 : 1;
  },
});
