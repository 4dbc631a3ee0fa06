import * as func from "../../../../dialects/func/ops.ts";
import type { Block, Operation } from "../../../../dialects/kit.ts";
import * as tessera from "../../../../dialects/tessera/ops.ts";
import { isKernel } from "../../../kernel-functions.ts";
import type { Linker } from "../../linker.ts";
import { FunctionWriter } from "../../wasm/function-writer.ts";
import type { ValueType } from "../../wasm/instructions.ts";
import { MAX_PASSED, storeInSlots } from "../../wasm/limits.ts";
import { writeOp } from "../../wasm/ops.ts";

/** src/runtime/webgpu/host-code.ts is the other side. */
export const DEVICE_IMPORTS = `(import "device" "enqueue" (func $enqueue (param i32 f64 f64 f64) (result i32)))
(import "device" "fetch" (func $fetch (param f64 i32) (result i32)))
(import "device" "save" (func $save (param i64)))
(import "device" "restore" (func $restore (result i64)))
(import "device" "isPaused" (global $isPaused (mut i32)))`;

/** A local as the 64 bits that are saved, and back. */
const AS_BITS: Readonly<Record<string, readonly [to: string, from: string]>> = {
  i32: ["i64.extend_i32_u", "i32.wrap_i64"],
  i64: ["", ""],
  f32: ["i32.reinterpret_f32 i64.extend_i32_u", "i32.wrap_i64 f32.reinterpret_i32"],
  f64: ["i64.reinterpret_f64", "f64.reinterpret_i64"],
};

/** Wasm has no instruction for it. The bytes are summed as two pairs of halves. */
function dotQuads([a, b]: readonly string[]): string {
  const halves = `${a} i32x4.splat i16x8.extend_low_i8x16_u ${b} i32x4.splat i16x8.extend_low_i8x16_s i32x4.dot_i16x8_s`;
  return `${halves} i32x4.extract_lane 0 ${halves} i32x4.extract_lane 1 i32.add`;
}

/**
 * Writes a function that can wait for the GPU. Its points of pause are numbered in order, and `point` holds the number
 * from when it pauses until it is back there. Each block on the way skips to its op that holds the point.
 */
export class PausingWriter extends FunctionWriter {
  /** For each op that is or holds a point, the number of its last. */
  private readonly lastPoints = new Map<Operation, number>();
  private readonly point = this.freshLocal("i32");

  constructor(
    linker: Linker,
    private readonly fn: Operation,
    /** Gives a launch's position in the manifest. */
    private readonly positionOf: (launch: Operation) => number,
  ) {
    super(linker, fn, [], (_, op) => this.write(op));
    if (!this.isKernel) this.numberPoints(fn, 0);
  }

  private isPoint(op: Operation): boolean {
    const { linker } = this;
    if (op.def !== func.Call) return op.def === tessera.Launch || op.def === tessera.Fetch;
    return !isKernel(linker.functions[linker.positionOf(func.Call.view(op).callee)]);
  }

  /** Gives the number of the last point so far. */
  private numberPoints(op: Operation, before: number): number {
    let last = before;
    if (this.isPoint(op)) last++;
    else for (const inner of op.regions.flatMap(({ entry }) => entry?.ops ?? [])) last = this.numberPoints(inner, last);
    if (last > before) this.lastPoints.set(op, last);
    return last;
  }

  private writePoint(op: Operation): void {
    const { point, get } = this;
    const launch = tessera.Launch.match(op);
    const fetch = tessera.Fetch.match(op);
    // A callee takes the mark off once it is back at its own point.
    this.line(`i32.const 0 local.set ${point}`, launch || fetch ? "i32.const 0 global.set $isPaused" : "");
    if (launch) {
      storeInSlots(this, [...launch.numbers, ...launch.buffers], 0);
      this.line(`i32.const ${this.positionOf(op)}`, get(launch.groups), "f64.convert_i64_u", ...launch.work.map(get));
      this.line("call $enqueue i32.eqz");
    } else if (fetch)
      this.line(get(fetch.buffer), `f64.convert_i32_u i32.const ${Number(fetch.written)} call $fetch i32.eqz`);
    else {
      writeOp(this, op);
      this.line("global.get $isPaused");
    }
    this.line(`if i32.const ${this.lastPoints.get(op)} local.set ${point} br $pause end`);
  }

  private write(op: Operation): void {
    if (this.lastPoints.has(op)) this.line("end");
    if (this.lastPoints.has(op) && this.isPoint(op)) this.writePoint(op);
    else if (op.def === tessera.DotQuads) this.line(dotQuads(op.operands.map(this.get)), this.set(op.results));
    else writeOp(this, op);
  }

  /** On the way back, the start of a loop sets its arguments anew, so each trip keeps a copy of them. */
  private keepArguments({ arguments: args }: Block): void {
    const locals = args.map(this.localOf);
    const copies = args.map(({ type }) => this.freshLocal(this.typeOf(type)));
    const copy = (from: readonly string[], to: readonly string[]): string[] =>
      from.map((local, i) => `local.get ${local} local.set ${to[i]}`);
    if (args.length > 0)
      this.line(`local.get ${this.point} if`, ...copy(copies, locals), "else", ...copy(locals, copies), "end");
  }

  /** A point that is after the block, in the next region of a loop, skips all of it. */
  private skipping(block: Block): ReturnType<FunctionWriter["block"]> {
    const { point, lastPoints } = this;
    const holders = block.ops.filter((op) => lastPoints.has(op));
    const jumps = holders.map(
      (op, depth) => `local.get ${point} i32.const ${lastPoints.get(op)} i32.le_u br_if ${depth + 1}`,
    );
    this.line(
      "block ".repeat(holders.length + 1),
      `local.get ${point} if`,
      jumps.join(" "),
      `br ${holders.length + 1} end`,
    );
    const results = super.block(block);
    this.line("end");
    return results;
  }

  private functionBody(body: Block): ReturnType<FunctionWriter["block"]> {
    const restoring = this.reserveLine();
    this.line("block $done block $pause");
    const results = this.skipping(body);
    for (const result of results) this.get(result);
    const parameters = body.arguments
      .slice(0, MAX_PASSED)
      .map((each): [string, ValueType] => [this.localOf(each), this.typeOf(each.type)]);
    const locals = [...parameters, ...this.locals.map((type, i): [string, ValueType] => [`$v${i}`, type])];
    const saves = locals.map(([name, type]) => `local.get ${name} ${AS_BITS[type][0]} call $save`);
    const restores = locals.map(([name, type]) => `call $restore ${AS_BITS[type][1]} local.set ${name}`);
    this.line("br $done end", saves.join("\n"), "i32.const 1 global.set $isPaused end");
    this.addToLine(restoring, `global.get $isPaused if ${restores.reverse().join("\n")} end`);
    return results;
  }

  override block(block: Block): ReturnType<FunctionWriter["block"]> {
    const { parentOp } = block;
    if (!parentOp || !this.lastPoints.has(parentOp)) return super.block(block);
    if (parentOp === this.fn) return this.functionBody(block);
    this.keepArguments(block);
    return this.skipping(block);
  }
}
