import { UsageError } from "../../rewrite/pass.ts";
import { type CommandLine, type Flags, listFlag, switchFlag, unknownFlag } from "../flags.ts";
import { traceFlags } from "../trace/flags.ts";
import { onnxFlags } from "./onnx-flags.ts";
import { targetFlags } from "./target-flags.ts";

/** The flags of every command that may compile a source file. */
export const compilerFlags = {
  ...targetFlags,
  ...onnxFlags,
  "iree-input-demote-i64-to-i32": switchFlag("Keep i64 inputs and constants as i32, and check that inputs fit"),
  "iree-input-demote-f64-to-f32": switchFlag("Compute in f32 in place of f64; the signatures keep f64"),
  "iree-opt-import-parameters": listFlag(
    "[SCOPE=]FILE",
    "Take the program's named weights from a .safetensors or .irpa file",
  ),
  parameters: listFlag("[SCOPE=]FILE", "The same as --iree-opt-import-parameters"),
  "stand-in-weights": switchFlag("Give seeded values to weights that are elided or in no file"),
  ...traceFlags,
};

/** A flag that is IREE's but has no meaning here is refused as such, not as a typing mistake. */
export function refuseOtherFlags({ others }: CommandLine<Flags>, known: Flags): void {
  const [first] = others;
  if (!first) return;
  const unknown = unknownFlag(first.name, Object.keys(known));
  throw first.name.startsWith("iree-") && !unknown.message.includes("did you mean")
    ? new UsageError(`IREE's flag '--${first.name}' has no meaning for Tessera: leave it out`)
    : unknown;
}
