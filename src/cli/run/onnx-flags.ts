import type { Specialization } from "../../frontends/onnx/specialize.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { type FlagValues, listFlag, switchFlag } from "../flags.ts";

/** The flags that settle what an ONNX model leaves open. */
export const onnxFlags = {
  "input-shape": listFlag("NAME=SIZES", "An ONNX input's shape, as x=1,3,?,width; this makes an initializer an input"),
  "input-value": listFlag("NAME=VALUES", "Compile for these elements of a small ONNX input, as axes=0,2"),
  "quantize-activations": switchFlag("Round what an ONNX model multiplies by block-quantized weights to 8 bits"),
  "no-size-hints": switchFlag("Let an ONNX model's sizes differ even where they share a symbol"),
};

/** A name may itself hold an equals sign. */
function parseLists<T>(
  flag: string,
  texts: readonly string[],
  parse: (word: string) => T | undefined,
): Record<string, T[]> {
  return Object.fromEntries(
    texts.map((text) => {
      const [, name, list] = /^(.+)=([^=]*)$/s.exec(text) ?? [];
      const items = list?.split(",").filter(Boolean).map(parse);
      if (!items?.every((item) => item !== undefined))
        throw new UsageError(`'--${flag}' takes a name, '=' and a list with commas, not '${text}'`);
      return [name, items];
    }),
  );
}

const parseValue = (word: string): number | undefined => (Number.isFinite(Number(word)) ? Number(word) : undefined);

function parseSize(word: string): number | string | null | undefined {
  if (word === "?") return null;
  return /^[\d?-]/.test(word) ? parseValue(word) : word;
}

/** For a file that is MLIR, or compiled already. */
export function refuseOnnxFlags(flags: FlagValues<typeof onnxFlags>): void {
  if (
    flags["input-shape"].length + flags["input-value"].length > 0 ||
    flags["no-size-hints"] ||
    flags["quantize-activations"]
  )
    throw new UsageError(
      `${Object.keys(onnxFlags)
        .map((name) => `--${name}`)
        .join(", ")} apply only to an ONNX file`,
    );
}

export function specializationOf(flags: FlagValues<typeof onnxFlags>): Specialization {
  return {
    inputShapes: parseLists("input-shape", flags["input-shape"], parseSize),
    inputValues: parseLists("input-value", flags["input-value"], parseValue),
    quantizeActivations: flags["quantize-activations"],
    sizeHints: !flags["no-size-hints"],
  };
}
