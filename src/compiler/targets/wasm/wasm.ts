import compile from "watr/compile";
import { platform } from "#platform";
import * as func from "../../../dialects/func/ops.ts";
import { type Operation, range } from "../../../dialects/kit.ts";
import { WASM_TARGET } from "../../../runtime/wasm-backend.ts";
import { QUADS_DOT, RELAXED_SIMD, SIGNED_QUADS_DOT, WIDE_SIMD, wasmFeatures } from "../../../runtime/wasm-features.ts";
import { WASM_MAX_PAGES } from "../../../runtime/wasm-memory.ts";
import { isKernel, isRoutine, LAUNCH_PARAMETERS } from "../../kernel-functions.ts";
import type { ByteDots, MicroKernel, Target } from "../../target.ts";
import { cannotCompile } from "../../unsupported.ts";
import type { Code, Linker } from "../linker.ts";
import { FunctionWriter } from "./function-writer.ts";
import { hasVectorInstruction, hasVectorsOf } from "./instructions.ts";
import { loadFromSlots, MAX_PASSED, SLOT_BYTES, storeInSlots, withLocals } from "./limits.ts";
import { load } from "./memory.ts";
import { writeOp } from "./ops.ts";
import { LANES } from "./vectors.ts";

/** Sizes cross to JavaScript as f64, which holds any of them and needs no BigInt. */
const IMPORTS = `(import "host" "memory" (memory 1 ${WASM_MAX_PAGES} shared))
(import "host" "allocate" (func $allocate (param i32 f64) (result i32)))
(import "host" "release" (func $release (param i32 f64)))
(import "host" "launch" (func $launch (param i32 i32 f64 f64 f64 f64)))
(import "host" "fail" (func $fail (param i32 i64 i64)))
(import "host" "poll" (func $poll))
(global $calls (mut i32) (i32.const 0))
(global $slots (mut i32) (i32.const 0))`;

/** Runs the one of `cases` that the first parameter picks. */
function selecting(cases: readonly string[]): string {
  const labels = range(cases.length + 1).join(" ");
  return `${"block ".repeat(cases.length + 1)}local.get 0 br_table ${labels}\n${cases.map((code) => `end ${code} return\n`).join("")}end unreachable`;
}

function functionText(w: FunctionWriter, fn: Operation, name: string): string {
  const { body } = fn.regions[0];
  const parameters = body.arguments.slice(0, MAX_PASSED).map((argument) => {
    w.names.set(argument, `$p${argument.index}`);
    return `(param $p${argument.index} ${w.typeOf(argument.type)})`;
  });
  const firstSlot = MAX_PASSED - (isKernel(fn) ? LAUNCH_PARAMETERS.length : 0);
  loadFromSlots(w, body.arguments.slice(MAX_PASSED), firstSlot);
  const returned = w.block(body);
  storeInSlots(w, returned.slice(MAX_PASSED), MAX_PASSED);
  const results = returned.slice(0, MAX_PASSED);
  w.line(...results.map(w.get));
  const signature = [
    ...parameters,
    isKernel(fn) ? "(param $scratch i32)" : "",
    ...results.map(({ type }) => `(result ${w.typeOf(type)})`),
  ];
  const code = w.lines.join("\n");
  // V8 unrolls a loop by how deeply it is nested. One more level makes a register tile up to 15% faster.
  return withLocals(fn, name, signature.join(" "), w.locals, isRoutine(fn) ? `loop ${code} end` : code);
}

/** The module as WebAssembly text. It exports `call` and `kernel`, which take their arguments from the slots. */
export function moduleText(linker: Linker, writers: ReadonlyMap<Operation, FunctionWriter>, otherImports = ""): string {
  const nameOf = (fn: Operation): string => `$f${linker.positionOf(func.Func.view(fn).sym_name)}`;
  const fromSlots = (fn: Operation, skipped: number): string => {
    const w = writers.get(fn) as FunctionWriter;
    const { inputs } = func.Func.view(fn).function_type;
    return inputs
      .slice(skipped, MAX_PASSED)
      .map((type, slot) => load(w, type, { base: "local.get 1", offset: slot * SLOT_BYTES }))
      .join(" ");
  };
  const toSlots = (fn: Operation): string =>
    func.Func.view(fn)
      .function_type.results.slice(0, MAX_PASSED)
      .map(
        (type, slot) =>
          `${writers.get(fn)?.typeOf(type) === "i32" ? "i64.extend_i32_u " : ""}local.set 2 local.get 1 local.get 2 i64.store offset=${slot * SLOT_BYTES}`,
      )
      .reverse()
      .join(" ");
  const calls = linker.exported.map((fn) => `${fromSlots(fn, 0)} call ${nameOf(fn)} ${toSlots(fn)}`);
  const launches = linker.kernels.map(
    (fn) =>
      `local.get 2 local.get 3 f64.const 0 f64.const 0 i64.const 0 ${fromSlots(fn, LAUNCH_PARAMETERS.length)} local.get 4 call ${nameOf(fn)}`,
  );
  return [
    `(module\n${otherImports}${IMPORTS}`,
    `(func (export "call") (param i32 i32) (local i64)\nlocal.get 1 global.set $slots\n${selecting(calls)})`,
    `(func (export "kernel") (param i32 i32 i32 i32 i32)\nlocal.get 1 global.set $slots\n${selecting(launches)})`,
    ...[...writers].map(([fn, w], position) => functionText(w, fn, `$f${position}`)),
    ")\n",
  ].join("\n");
}

function wasmText(linker: Linker, features: readonly string[], functions = linker.functions): string {
  const writerOf = (fn: Operation): FunctionWriter => new FunctionWriter(linker, fn, features, writeOp);
  return moduleText(linker, new Map(functions.map((fn) => [fn, writerOf(fn)])));
}

/** Code that is shorter than this is within all of an engine's limits, such as on the size and number of functions. */
const SAFE_BYTES = 100_000;

async function refuseIfOverLimits(linker: Linker, { bytes }: Code): Promise<void> {
  const code = new Uint8Array(bytes);
  if (code.length < SAFE_BYTES || WebAssembly.validate(code)) return;
  await WebAssembly.compile(code).catch(({ message }: Error) =>
    cannotCompile(linker.module, `it is over a limit of Wasm (the native target has none): ${message}`),
  );
}

/** Of the 16 registers that x64 gives Wasm, a tile takes 8. A shorter one waits for its own sums. */
const HEIGHTS = [4, 3, 2, 1];
/** Where the engine joins pairs of vectors into one register, three times the rows fill the registers. */
const WIDE_HEIGHTS = [12, ...HEIGHTS];

function variant(text: string, features: readonly string[]): Code {
  return { target: WASM_TARGET, features, bytes: compile(text) };
}

function allVariants(linker: Linker): Code[] {
  const relaxed = wasmText(linker, [RELAXED_SIMD]);
  const plain = wasmText(linker, []);
  if (relaxed === plain) return [variant(plain, [])];
  const wide = linker.functionsIn(WIDE_SIMD);
  const forWide = wide ? [variant(wasmText(linker, [RELAXED_SIMD], wide), [RELAXED_SIMD, WIDE_SIMD])] : [];
  return [...forWide, variant(relaxed, [RELAXED_SIMD]), variant(plain, [])];
}

/** By the feature that each needs, best first. */
const BYTE_DOTS: readonly [string, ByteDots][] = [
  [QUADS_DOT, "quads"],
  [SIGNED_QUADS_DOT, "signed-quads"],
  [RELAXED_SIMD, "nibble-pairs"],
];

function targetWith(
  microKernel: MicroKernel,
  byteDots: ByteDots | undefined,
  variantsOf: (linker: Linker) => Code[],
): Target {
  return {
    lanes: LANES,
    hasPrefetch: false,
    growsInPlace: true,
    byteDots,
    microKernelFor: () => microKernel,
    hasVectorsOf,
    vectorizes: hasVectorInstruction,
    async emit(linker): Promise<Code[]> {
      const variants = variantsOf(linker);
      // The last variant is one that this engine can read.
      await refuseIfOverLimits(linker, variants[variants.length - 1]);
      return variants;
    },
  };
}

/** WebAssembly with 128-bit SIMD and threads. */
export const wasmTarget: Target = {
  ...targetWith({ vectors: 2, heights: HEIGHTS, variants: { [WIDE_SIMD]: WIDE_HEIGHTS } }, "nibble-pairs", allVariants),
  forThisProcess(): Target {
    const features = wasmFeatures(platform.widensVectors);
    const byteDots = BYTE_DOTS.find(([feature]) => features.includes(feature))?.[1];
    const heights = features.includes(WIDE_SIMD) ? WIDE_HEIGHTS : HEIGHTS;
    return targetWith({ vectors: 2, heights }, byteDots, (linker) => [variant(wasmText(linker, features), features)]);
  },
};
