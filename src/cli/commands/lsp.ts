import { Console } from "node:console";
import { createConnection } from "vscode-languageserver/node";
import { Context } from "../../ir/context.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { defineCommand } from "../command.ts";
import { countFlag, switchFlag } from "../flags.ts";
import { serve } from "../lsp/server.ts";
import { flags as optFlags } from "../opt/flags.ts";
import { Registry } from "../opt/registry.ts";

export const command = defineCommand({
  usage: "[FLAGS]",
  flags: {
    "load-dialect-plugin": optFlags["load-dialect-plugin"],
    stdio: switchFlag("Talk over standard input and output, which is the default"),
    // The protocol's library reads this one from the command line itself.
    clientProcessId: countFlag("Exit when the editor's process does"),
  },
  async run({ flags, positionals }) {
    if (positionals.length > 0) throw new UsageError(`unexpected '${positionals[0]}': the editor sends the files`);
    // Standard output carries the protocol, which a plugin's logging would corrupt.
    globalThis.console = new Console(process.stderr);
    const registry = await Registry.withPlugins(flags["load-dialect-plugin"]);
    const context = new Context(await registry.dialects(registry.dialectNames), true);
    serve(createConnection(process.stdin, process.stdout), context);
    return 0;
  },
});
