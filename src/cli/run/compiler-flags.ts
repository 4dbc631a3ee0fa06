import { choiceFlag, listFlag, switchFlag, textFlag } from "../flags.ts";
import { traceFlags } from "../trace/flags.ts";
import { onnxFlags } from "./onnx-flags.ts";
import { targetFlags } from "./target-flags.ts";

/** The flags of every command that may compile a source file. */
export const compilerFlags = {
  ...targetFlags,
  ...onnxFlags,
  "iree-input-demote-i64-to-i32": switchFlag("Keep i64 inputs and constants as i32, and check that inputs fit"),
  "iree-input-demote-f64-to-f32": switchFlag("Compute in f32 in place of f64; the signatures keep f64"),
  "iree-parameter-import": listFlag(
    "[SCOPE=]FILE",
    "Take the program's named weights from a .safetensors or .irpa file",
  ),
  "iree-opt-import-parameters": listFlag("[SCOPE=]FILE", "The same as --iree-parameter-import"),
  parameters: listFlag("[SCOPE=]FILE", "The same as --iree-parameter-import"),
  "stand-in-weights": switchFlag("Give seeded values to weights that are elided or in no file"),
  "iree-input-type": choiceFlag(
    ["auto", "none", "onnx", "stablehlo", "stablehlo_xla", "tm_tensor", "torch", "tosa"],
    "Accepted for IREE's sake: the file says what it is",
  ),
  "iree-opt-level": choiceFlag(["O0", "O1", "O2", "O3"], "Accepted for IREE's sake, as are its other tuning flags"),
  "iree-opt-data-tiling": switchFlag("Accepted for IREE's sake: weights are always packed"),
  "load-dialect-plugin": listFlag("FILE", "Add the dialects that a TypeScript or JavaScript module exports"),
  "load-pass-plugin": listFlag("FILE", "Add the passes that such a module exports, and run them before compiling"),
  "iree-preprocessing-pass-pipeline": textFlag("PIPELINE", "Run these passes of 'tessera opt' or of plugins instead"),
  flagfile: listFlag("FILE", "Read more flags from a file, one on each line"),
  ...traceFlags,
};
