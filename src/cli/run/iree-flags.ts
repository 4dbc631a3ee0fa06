// IREE's flags that are in no command's table. Those that only tune IREE are accepted, and the rest refused by name.
import { closestMatch } from "leven";
import { UsageError } from "../../rewrite/pass.ts";
import { type CommandLine, type Flags, unknownFlag } from "../flags.ts";

/** Each is tested on `name=value`, and goes before the tuning flags. */
const REFUSED: readonly (readonly [flags: RegExp, reason: string])[] = [
  [
    /^iree-input-(de|pro)mote-|^iree-global-opt-demote-/,
    "would compute in another precision, which Tessera does not do",
  ],
  [
    /^iree-(opt-(export|splat)-parameters|parameter-(export|splat|encoder))/,
    "asks for a file of weights, but a module holds its own",
  ],
  [
    /^iree-execution-model=(?!async-internal|inline-)|^iree-t(flite-bindings|orch-externalize)/,
    "would change how functions are called",
  ],
  [
    /^iree-flow-(break|export-benchmark|zero-fill)|^iree-util-zero-fill|^iree-hal-(substitute|preprocess|benchmark)|^iree-preprocessing-/,
    "would change what the program does",
  ],
  [
    /^iree-llvmcpu-target-(cpu-features=(?!host$)|abi|float-abi|data-layout)/,
    "would choose other machine code: name the processor with '--iree-llvmcpu-target-cpu'",
  ],
  [
    /^iree-.*(dump|trace|static-library)|^dump-compilation-phases-to/,
    "asks for output that only IREE has: see '--compile-to' and '--trace'",
  ],
];

const TUNING: readonly RegExp[] = [
  /^iree-(opt|global-opt|global-optimization|dispatch-creation|flow|stream|scheduling|codegen|consteval|llvmcpu|vm|vmvx|torch)-/,
  /^iree-hal-(executable-debug-level|indirect-command-buffers|link-executables|memoization|local-host-device-backends)=/,
  /^iree-(execution-model|native-bindings-support|parameter-import-(keys|maximum-size)|plugin)=/,
  /^(compile-from|mlir-disable-threading|mlir-print-op-on-diagnostic|verify)=|^output-format=vm-bytecode$/,
  /^(task_\w+|module_mode|parameter_mode|device_allocator|print_statistics|benchmark_(repetitions|min_time))=/,
];

const MAX_TYPOS = 2;

function problemWith(name: string, value: string, known: Flags): string | undefined {
  const flag = `${name}=${value}`;
  const refused = REFUSED.find(([flags]) => flags.test(flag));
  // Switched off, it asks for nothing.
  if (refused) return /^(false|0)$/.test(value) ? undefined : `IREE's flag '--${name}' ${refused[1]}`;
  const isMistyped = closestMatch(name, Object.keys(known), { maxDistance: MAX_TYPOS }) !== undefined;
  if (TUNING.some((flags) => flags.test(flag)) && !isMistyped) return undefined;
  return name.startsWith("iree-") && !isMistyped
    ? `IREE's flag '--${name}' has no meaning for Tessera: leave it out`
    : unknownFlag(name, Object.keys(known)).message;
}

export function refuseOtherFlags({ others }: CommandLine<Flags>, known: Flags): void {
  for (const { name, value = "" } of others) {
    const problem = problemWith(name, value, known);
    if (problem) throw new UsageError(problem);
  }
}
