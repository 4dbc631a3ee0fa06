import * as arith from "../../../../dialects/arith/ops.ts";
import { i64, range, required } from "../../../../dialects/kit.ts";
import { combiningOp } from "../../../../dialects/vector/combining.ts";
import type { Algebra } from "../../../../terms/algebra.ts";
import { isApply, sizesOf, type Term, type Variable } from "../../../../terms/term.ts";
import type { Combining } from "../../../schedule/plans/combining.ts";
import { functionsFor } from "../wgsl/library.ts";
import { fromWord, toWord } from "../wgsl/operations.ts";
import { ShaderWriter, spell } from "../wgsl/writer.ts";

/** The threads of a workgroup, in every kernel but a tiled product. No subgroup has more. */
export const THREADS = 128;
/** Without subgroups, threads meet in workgroup memory this many at a time. */
const RADIX = 8;

export type Replacements = readonly (readonly [Term, Term])[];

/** The work of some of a launch's workgroups. */
export interface Part {
  readonly kind: string;
  /** How it is done, in words. */
  readonly plan: string;
  readonly threads: number;
  /** The loops that it runs in parallel. If one is empty, it has no workgroups. */
  readonly loops: readonly Variable[];
  readonly groups: Term;
  /** Writes what workgroup number `group` does. Its threads are numbered by `thread`. */
  write(kernel: Kernel, group: string): void;
}

/** The threads whose numbers differ only in the bits from `first` up to `end`, both powers of two. */
export interface Lanes {
  readonly first: number;
  readonly end: number;
}

export const ALL_THREADS: Lanes = { first: 1, end: THREADS };

export const countOf = (algebra: Algebra, loops: readonly Variable[]): Term => algebra.mul(...sizesOf(loops));

/** A shader whose threads work together. */
export class Kernel extends ShaderWriter {
  private scratchWords = 0;
  private usesSubgroups = false;

  /** A word of workgroup memory, of which the kernel then has at least `words`. */
  scratch(at: string, words: number): string {
    this.scratchWords = Math.max(this.scratchWords, words);
    return `scratch[${at}]`;
  }

  barrier(): void {
    this.line("workgroupBarrier();");
  }

  /** The iterations of `loops` together, as a word. */
  count(loops: readonly Variable[]): string {
    return this.let(loops.map(({ size }) => this.steps(size)).join(" * ") || "1u");
  }

  /** Gives `loops` the indices of their iteration number `position`. */
  bindAll(loops: readonly Variable[], position: string): void {
    let rest = this.let(position);
    for (const loop of loops.slice(1).reverse()) {
      const size = this.steps(loop.size);
      const above = this.let(`${rest} / ${size}`);
      this.bind(loop, `${rest} - ${above} * ${size}`);
      rest = above;
    }
    if (loops.length > 0) this.bind(loops[0], rest);
  }

  /**
   * What to put for `loops` in a term, to have it at their iteration number `position`. Past the end that is the last,
   * so that every thread can go the same way, and only its stores need a condition.
   */
  at(loops: readonly Variable[], position: string): { replacements: Replacements; isInside: string } {
    const fresh = loops.map(({ size }) => this.algebra.loop(size));
    const count = this.count(loops);
    const name = this.let(position);
    this.bindAll(fresh, `min(${name}, ${count} - 1u)`);
    return { replacements: loops.map((loop, i) => [loop, fresh[i]]), isInside: `${name} < ${count}` };
  }

  combined({ kind, identity: { type } }: Combining, a: string, b: string): string {
    const def = required(combiningOp(kind, type), "combining op");
    return spell(this.algebra.sample(def, def.defaultProperties, [type, type], [type]), [a, b]);
  }

  /** Takes `element` into the variable `total`. A product may be fused with the sum. */
  accumulate(combining: Combining, total: string, element: Term): void {
    const isProduct = combining.kind === "add" && isApply(element) && element.sample.def === arith.MulF;
    const value = isProduct ? element.operands.map(this.value).join(" * ") : this.value(element);
    this.line(`${total} = ${this.combined(combining, total, value)};`);
  }

  /** Leaves in each of the variables `totals` its values in all of `lanes` combined. Every thread must come here. */
  across(combining: Combining, totals: readonly string[], { first, end }: Lanes): void {
    if (first === end) return;
    const { type } = combining.identity;
    const wordsOf = (total: string): string[] => (type === i64 ? [`${total}.x`, `${total}.y`] : [toWord(total, type)]);
    const joined = (words: readonly string[]): string => (type === i64 ? `vec2(${words})` : fromWord(words[0], type));
    const take = (total: string, words: readonly string[]): void =>
      this.line(`${total} = ${this.combined(combining, total, this.let(joined(words)))};`);
    const width = type === i64 ? 2 : 1;
    const places = (i: number, thread: string): string[] =>
      range(width).map((word) =>
        this.scratch(`${(i * width + word) * THREADS}u + ${thread}`, totals.length * width * THREADS),
      );
    const bit = this.var(`${first}u`);
    this.usesSubgroups = true;
    this.line("// if subgroups");
    this.block(`for (; ${bit} < min(${end}u, subgroupSize); ${bit} *= 2u)`, () => {
      for (const total of totals)
        take(
          total,
          wordsOf(total).map((word) => `subgroupShuffleXor(${word}, ${bit})`),
        );
    });
    this.line("// end");
    this.block(`for (; ${bit} < ${end}u; ${bit} *= ${RADIX}u)`, () => {
      for (const [i, total] of totals.entries())
        this.line(...wordsOf(total).map((word, at) => `${places(i, "thread")[at]} = ${word};`));
      this.barrier();
      const span = this.let(`min(${bit} * ${RADIX}u, ${end}u)`);
      const leader = this.let(`thread & ~(${span} - ${bit})`);
      this.line(...totals.map((total, i) => `${total} = ${joined(places(i, leader))};`));
      this.block(`for (var other = ${leader} + ${bit}; other < ${leader} + ${span}; other += ${bit})`, () => {
        for (const [i, total] of totals.entries()) take(total, places(i, "other"));
      });
      this.barrier();
    });
  }

  /** The shader, once its statements have been written. They may use `group` and `thread`. */
  text(threads: number): string {
    const body = this.lines.map((line) => (line.startsWith("//") ? line : `  ${line}`)).join("\n");
    const ifSubgroups = (withThem: string[], without: string[] = []): string[] =>
      this.usesSubgroups ? ["// if subgroups", ...withThem, "// else", ...without, "// end"] : without;
    return [
      ...ifSubgroups(["enable subgroups;"]),
      ...(this.scratchWords > 0 ? [`var<workgroup> scratch: array<u32, ${this.scratchWords}>;`] : []),
      `@compute @workgroup_size(${threads})`,
      "fn main(@builtin(workgroup_id) place: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>,",
      ...ifSubgroups(
        [
          "  @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) subgroupSize: u32,",
          "  @builtin(subgroup_invocation_id) member: u32) {",
          "  let thread = subgroup * subgroupSize + member;",
        ],
        ["  @builtin(local_invocation_index) thread: u32) {"],
      ),
      "  let group = place.y * grid.x + place.x;",
      "  if group >= launch.groups { return; }",
      body,
      "}",
      ...functionsFor(body),
      "",
    ].join("\n");
  }
}
