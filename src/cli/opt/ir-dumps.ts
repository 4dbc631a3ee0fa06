import type { Operation } from "../../ir/operation.ts";
import { symbolName } from "../../ir/symbols.ts";
import type { Pass } from "../../rewrite/pass.ts";
import type { Instrumentation } from "../../rewrite/pass-manager.ts";
import { printChunks } from "../../syntax/print.ts";
import { writeError } from "../files.ts";
import { type OptFlags, printOptionsOf } from "./flags.ts";
import type { Registry } from "./registry.ts";
import { titleOf } from "./reports.ts";

/** Prints the IR around passes, as the `--mlir-print-ir-*` flags ask. */
export function irDumps(given: OptFlags, registry: Registry): Instrumentation {
  const selection = (lists: readonly string[], all: boolean): ((pass: Pass) => boolean) => {
    const names = lists.flatMap((list) => list.split(","));
    registry.checkPassNames(names);
    return ({ name }) => all || names.includes(name);
  };
  const onlyFailures = given["mlir-print-ir-after-failure"];
  const showsBefore = selection(given["mlir-print-ir-before"], given["mlir-print-ir-before-all"]);
  const showsAfter = selection(given["mlir-print-ir-after"], given["mlir-print-ir-after-all"] || onlyFailures);

  const dump = (when: string, pass: Pass, op: Operation, failed = false): void => {
    const wholeModule = given["mlir-print-ir-module-scope"];
    const symbol = symbolName(op);
    const scope = wholeModule ? ` ('${op.name}' operation${symbol === undefined ? "" : `: @${symbol}`})` : "";
    const shown = (wholeModule && op.findParent((parent) => !parent.parentOp)) || op;
    const options = printOptionsOf(given);
    writeError(
      `// -----// IR Dump ${when} ${titleOf(pass)}${failed ? " Failed" : ""} (${pass.name})${scope} //----- //\n`,
    );
    // A failed pass may leave invalid IR, which only the generic form can show.
    const style = { ...options, generic: options.generic || failed, localScope: options.localScope || !!shown.block };
    for (const chunk of printChunks(shown, style)) writeError(chunk);
    writeError("\n\n");
  };

  return {
    beforePass(pass, op): void {
      if (showsBefore(pass)) dump("Before", pass, op);
    },
    afterPass(pass, op, changed): void {
      if (showsAfter(pass) && !onlyFailures && (changed || !given["mlir-print-ir-after-change"]))
        dump("After", pass, op);
    },
    afterPassFailed(pass, op): void {
      if (showsAfter(pass)) dump("After", pass, op, true);
    },
  };
}
