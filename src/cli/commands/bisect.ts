import { UsageError } from "../../rewrite/pass.ts";
import { historyOf } from "../../tools/bisect/history.ts";
import { Bisection, bisectFlags, STATUS } from "../bisect/bisection.ts";
import { dumpsIn, evidenceOfCommand, printedSource } from "../bisect/evidence.ts";
import { isIreeLog, pastedCommand, toolOfLog } from "../bisect/setting.ts";
import { defineCommand } from "../command.ts";
import { protectFilesOf, withLauncher } from "../external/launcher.ts";
import { Reader } from "../external/reader.ts";
import { TOOLCHAIN_LIMIT_SECONDS, withIreeDefaults } from "../external/toolchains.ts";
import { isIreeCompile, skipStackTraces } from "../external/words.ts";
import { showProgress, withProgress } from "../progress.ts";
import { isRewritable } from "../reduce/output.ts";

export const command = defineCommand({
  usage: "[LOG | FILE] [FLAGS] [-- COMMAND [ARGUMENT]...]",
  flags: bisectFlags,
  takesCommand: true,
  errorStatus: STATUS.unknown,
  moreHelp: () =>
    "\nLOG is what --mlir-print-ir-after-all printed. Without one, COMMAND runs on FILE, or on the .mlir file that it names.\n",
  async run({ flags: given, positionals, rest }) {
    if (positionals.length > 1) throw new UsageError(`expected one log or program, but got ${positionals.length}`);
    const pasted = rest.length > 0 ? pastedCommand(rest) : undefined;
    const path = positionals[0] ?? pasted?.input;
    if (path === undefined)
      throw new UsageError("expected a log, or a command such as: -- mlir-opt --inline --canonicalize input.mlir");
    const source = given.source ?? pasted?.input;
    for (const input of [path, source ?? path]) isRewritable(given.o ?? "-", input);
    const dumps = positionals.length > 0 ? await dumpsIn(path) : [];
    const isLog = dumps.length > 0;
    if (!isLog && (!pasted || path === "-"))
      throw new UsageError(
        `'${path}' has no dump of --mlir-print-ir-after-all, as UTF-8 text; for a program, name its file and give the command after '--'`,
      );
    const words = pasted?.command ?? toolOfLog(dumps);
    const tool = words && isIreeCompile(words) ? withIreeDefaults(words) : words;
    const isIree = isIreeLog(dumps) || (tool !== undefined && isIreeCompile(tool));
    const limitSeconds = given.timeout ?? TOOLCHAIN_LIMIT_SECONDS;
    skipStackTraces();
    protectFilesOf(rest);
    return withLauncher((launcher) =>
      withProgress(async () => {
        const readWith = given["read-with"];
        const reader = tool || readWith !== undefined ? Reader.of(launcher, tool ?? [], readWith) : undefined;
        showProgress(isLog ? "Reading the log" : "Running the command", true);
        const evidence =
          !isLog && tool && reader
            ? await evidenceOfCommand(launcher, tool, path, reader, limitSeconds)
            : { history: historyOf(dumps, source && (await printedSource(source, reader))) };
        const log = isLog ? { path, hasSource: source !== undefined } : undefined;
        return new Bisection({ given, launcher, tool, reader, isIree, limitSeconds, log }, evidence).run();
      }),
    );
  },
});
