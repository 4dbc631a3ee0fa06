import { UsageError } from "../../rewrite/pass.ts";
import { defineCommand } from "../command.ts";
import { writeOutput } from "../files.ts";
import { countFlag } from "../flags.ts";
import { servePlayground } from "../playground/server.ts";

const MAX_PORT = 65535;

export const command = defineCommand({
  usage: "[FILE] [--port=N]",
  flags: { port: countFlag("Listen on this port, instead of on any free one") },
  async run({ flags: { port = 0 }, positionals }) {
    if (positionals.length > 1) throw new UsageError(`expected one input file, but got ${positionals.length}`);
    if (port > MAX_PORT) throw new UsageError(`a port is at most ${MAX_PORT}, not ${port}`);
    const url = await servePlayground(port, positionals.at(0));
    writeOutput("-", [`The playground is at ${url}\nPress Ctrl+C to stop it.\n`]);
    return 0;
  },
});
