import compile from "watr/compile";
import { platform } from "#platform";
import * as func from "../../../dialects/func/ops.ts";
import { type Operation, range } from "../../../dialects/kit.ts";
import { RELAXED_SIMD, WASM_TARGET, WIDE_SIMD, wasmBackend } from "../../../runtime/wasm-backend.ts";
import { WASM_MAX_PAGES } from "../../../runtime/wasm-memory.ts";
import { LAUNCH_PARAMETERS } from "../../schedule/kernel.ts";
import type { Code, Target } from "../../target.ts";
import { cannotCompile } from "../../unsupported.ts";
import type { Linker } from "../linker.ts";
import { FunctionWriter } from "./function-writer.ts";
import { hasVectorInstruction, hasVectorsOf } from "./instructions.ts";
import { MAX_PASSED, SLOT_BYTES } from "./limits.ts";
import { load } from "./memory.ts";
import { stackTiles } from "./tall-tiles.ts";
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

/** The module as WebAssembly text. It exports `call` and `kernel`, which take their arguments from the slots. */
function wasmText(linker: Linker, hasFusedMultiplyAdd: boolean): string {
  const writers = new Map(linker.functions.map((fn) => [fn, new FunctionWriter(linker, fn, hasFusedMultiplyAdd)]));
  const nameOf = (fn: Operation): string => `$f${linker.functions.indexOf(fn)}`;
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
    `(module\n${IMPORTS}`,
    `(func (export "call") (param i32 i32) (local i64)\nlocal.get 1 global.set $slots\n${selecting(calls)})`,
    `(func (export "kernel") (param i32 i32 i32 i32 i32)\nlocal.get 1 global.set $slots\n${selecting(launches)})`,
    ...[...writers].map(([fn, w]) => w.text(nameOf(fn), w.isKernel ? "(param $scratch i32)" : "")),
    ")\n",
  ].join("\n");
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

/** Where pairs of vectors share a register, this many tiles fill the registers. */
const WIDE_TILES = 3;

function variant(text: string, ...features: string[]): Code {
  return { target: WASM_TARGET, features, bytes: compile(text) };
}

/** It changes the kernels, so it is made last. */
function wideVariant(linker: Linker): Code | undefined {
  return stackTiles(linker.kernels, WIDE_TILES) ? variant(wasmText(linker, true), RELAXED_SIMD, WIDE_SIMD) : undefined;
}

function allVariants(linker: Linker): Code[] {
  const [relaxed, plain] = [wasmText(linker, true), wasmText(linker, false)];
  if (relaxed === plain) return [variant(plain)];
  return [wideVariant(linker) ?? [], variant(relaxed, RELAXED_SIMD), variant(plain)].flat();
}

function bestVariantHere(linker: Linker): Code {
  const { supports } = wasmBackend(platform.widensVectors);
  if (!supports([RELAXED_SIMD])) return variant(wasmText(linker, false));
  return (supports([WIDE_SIMD]) ? wideVariant(linker) : undefined) ?? variant(wasmText(linker, true), RELAXED_SIMD);
}

/** WebAssembly with 128-bit SIMD and threads. Of the 16 registers that x64 gives it, a tile takes 8. */
export const wasmTarget: Target = {
  lanes: LANES,
  tile: { rows: 4, vectors: 2 },
  hasPrefetch: false,
  hasVectorsOf,
  vectorizes: hasVectorInstruction,
  async emit(linker, runsHere): Promise<Code[]> {
    const variants = runsHere ? [bestVariantHere(linker)] : allVariants(linker);
    // The last variant is one that this engine can read.
    await refuseIfOverLimits(linker, variants[variants.length - 1]);
    return variants;
  },
};
