import * as arith from "../../../../dialects/arith/ops.ts";
import { elementBytes, FloatAttr, f32, i1, i64, type NumberAttr, required } from "../../../../dialects/kit.ts";
import { floorDivide } from "../../../../ir/affine-expr.ts";
import type { Access } from "../../../../runtime/webgpu/manifest.ts";
import type { Algebra } from "../../../../terms/algebra.ts";
import { Polynomial, polynomialOf } from "../../../../terms/polynomial.ts";
import {
  type Apply,
  findTerms,
  type Guard,
  isApply,
  type Load,
  type Readable,
  type Reduced,
  staticSize,
  type Term,
} from "../../../../terms/term.ts";
import type { Store } from "../../../dispatch/nest.ts";
import { extendedWord, FOR_WORDS, fromWord, hasType, spellingOf, toWord } from "./operations.ts";
import { asScaling, spellScaling } from "./scaling.ts";
import { Scopes } from "./scopes.ts";

const WORD_LIMIT = 2 ** 31;
const QUAD_BYTES = 16;

/** The low word of each one's result needs only the low words of its operands. */
const WRAPPING = /^arith\.(addi|subi|muli|andi|ori|xori)$/;
/** Each gives the same in 32 bits if its operands fit. Those without a sign also need them not to be negative. */
const NARROWABLE = /^arith\.((div|rem|min|max)[su]i|cmpi|[su]itofp)$/;
const ROUNDING = /^arith\.(add|sub|mul|div)f$/;

const mayTrap = (term: Term): term is Term =>
  isApply(term) && /^arith\.(div|rem)[su]i$/.test(term.sample.name) && !((staticSize(term.operands[1]) ?? 0) > 0);

/** Whether the host can work `term` out for the whole launch. A division may wait for a check in the shader. */
function isOfHost(term: Term): boolean {
  const isFixed = term.kind !== "constant" && term.variables.size === 0 && !term.isData && !term.reduces;
  return isFixed && findTerms([term], mayTrap).length === 0;
}

/** What in `terms` WGSL cannot express, if anything. */
export function inexpressibleIn(terms: readonly Term[]): string | undefined {
  const isForeign = (term: Term): term is Term =>
    !hasType(term.type) || (isApply(term) && !spellingOf(term.sample) && !isOfHost(term));
  const found = findTerms(terms, isForeign, (term) => !isOfHost(term));
  const type = found.find((term) => !hasType(term.type))?.type;
  return type ? String(type) : (found[0] as Apply | undefined)?.sample.name;
}

const wordOf = (bits: bigint): string => `${BigInt.asUintN(32, bits)}u`;

/** A float goes through a word that the shader's compiler cannot see, so that it folds nothing. */
function spellConstant(number: NumberAttr): string {
  if (number instanceof FloatAttr) return `floatOf(${wordOf(number.bits)}) /* ${number.value} */`;
  const { type, value } = number;
  if (type === i64) return `vec2(${wordOf(value)}, ${wordOf(value >> 32n)})`;
  return type === i1 ? String(value !== 0n) : wordOf(BigInt.asUintN(arith.widthOf(number), value));
}

function isContracted({ sample }: Apply): boolean {
  const flags = sample.attribute("fastmath");
  return flags !== undefined && arith.fastmath.read(flags).includes("contract");
}

type Combiner = (a: string, b: string) => string;

/** Writes terms as WGSL. An i64 takes two words, unless it is known to fit one, or only its low word is needed. */
export class ShaderWriter extends Scopes {
  /** What the host passes. */
  readonly numbers: Term[] = [];
  readonly buffers = new Map<Readable, Access>();

  constructor(
    algebra: Algebra,
    /** The buffers that the shader stores to. */
    private readonly outputs: readonly Readable[],
    private readonly numberOf: (guard: Guard) => number,
  ) {
    super(algebra);
  }

  private fromHost(term: Term): string {
    const known = this.numbers.indexOf(term);
    return `launch.n${known >= 0 ? known : this.numbers.push(term) - 1}`;
  }

  /** A call of one of the functions that the runtime declares for a buffer. */
  private access(name: string, buffer: Readable, access: Access, ...args: string[]): string {
    if (access !== "read" || !this.buffers.has(buffer)) this.buffers.set(buffer, access);
    return `${name}${[...this.buffers.keys()].indexOf(buffer)}(${args.join(", ")})`;
  }

  private fits(term: Term, least = 1 - WORD_LIMIT): boolean {
    if (term.kind === "variable" && term.role === "loop") return true;
    const { low, high } = this.algebra.facts.rangeOf(term);
    return low >= least && high < WORD_LIMIT;
  }

  /** An op on i64 in 32 bits, if that gives the same. */
  private narrowed({ sample, operands }: Apply): string | undefined {
    if (operands[0].type !== i64 || !NARROWABLE.test(sample.name)) return undefined;
    const least = /ui/.test(sample.name) ? 0 : undefined;
    if (!operands.every((operand) => this.fits(operand, least))) return undefined;
    return FOR_WORDS[sample.name]?.(operands.map(this.low), sample);
  }

  /** What varies least is added up first, so that it leaves the loop, and what never varies is left to the host. */
  private polynomial(term: Term, spell: (term: Term) => string, add: Combiner, multiply: Combiner): string {
    const { algebra } = this;
    const polynomial = polynomialOf(term);
    const { constantPart, atoms } = polynomial;
    if (constantPart !== 0n)
      return add(spell(algebra.sum(polynomial.add(-constantPart))), spell(algebra.integer(constantPart)));
    const depthOf = (atom: Term): number => (isOfHost(atom) ? -1 : this.levelOf(atom));
    const atom = atoms.reduce((a, b) => (depthOf(b) >= depthOf(a) ? b : a));
    const { quotient, rest } = polynomial.around(atom);
    if (rest.isZero) return multiply(spell(atom), spell(algebra.sum(quotient)));
    return add(spell(algebra.sum(rest)), spell(algebra.sum(polynomial.sub(rest))));
  }

  private spellLow(term: Term): string {
    if (term.kind === "constant") return wordOf(BigInt(term.value.value));
    if (isOfHost(term)) return `${this.fromHost(term)}.x`;
    if (term.kind === "sum")
      return this.polynomial(
        term,
        this.low,
        (a, b) => `${a} + ${b}`,
        (a, b) => `${a} * ${b}`,
      );
    if (!isApply(term)) return `${this.value(term)}.x`;
    const { sample, operands } = term;
    const [first, ...others] = operands;
    if (sample.def === arith.ExtSI || sample.def === arith.ExtUI) return extendedWord(this.value(first), sample);
    if (sample.def === arith.Select) return spell(sample, [this.value(first), ...others.map(this.low)]);
    const wrapped = WRAPPING.test(sample.name) ? FOR_WORDS[sample.name]?.(operands.map(this.low), sample) : undefined;
    return wrapped ?? this.narrowed(term) ?? `${this.value(term)}.x`;
  }

  /** The low word of an i64. */
  readonly low = (term: Term): string => this.once("low", term, () => this.spellLow(term));

  /** The steps of a loop of this size, as a word. */
  steps(size: Term): string {
    return this.fits(size, 0) ? this.low(size) : this.once("steps", size, () => `countOf(${this.value(size)})`);
  }

  /** `address` as a number of chunks of `size` elements, and a place in the last, if that is known while compiling. */
  private inChunks(address: Term, size: number): { chunks: Term; place: number } | undefined {
    const polynomial = polynomialOf(address);
    const whole = floorDivide(polynomial.constantPart, BigInt(size));
    const place = polynomial.constantPart - whole * BigInt(size);
    const chunks = polynomial.add(-place).exactQuotient(Polynomial.constant(BigInt(size)));
    return chunks && { chunks: this.algebra.sum(chunks), place: Number(place) };
  }

  /** Neighbouring elements that a thread reads come from one load of 16 bytes, or of a word. */
  private load({ source, indices: [address], type }: Load): string {
    const bytes = elementBytes(type);
    const word = (at: string): string => this.access("load", source, "read", at);
    if (type === i64) return `vec2(${word(`2u * ${this.low(address)}`)}, ${word(`2u * ${this.low(address)} + 1u`)})`;
    const perWord = 4 / bytes;
    const inQuads =
      !this.outputs.includes(source) && address.variables.size > 0 && this.inChunks(address, QUAD_BYTES / bytes);
    const chunked = inQuads || (bytes < 4 && this.inChunks(address, perWord));
    if (!chunked) {
      const at = this.low(address);
      return fromWord(bytes === 4 ? word(at) : `(${word(`${at} / ${perWord}u`)} >> (${at} * ${8 * bytes}u))`, type);
    }
    const { chunks, place } = chunked;
    const chunk = this.once(inQuads ? "quad" : "word", this.algebra.load(source, [chunks], type), () =>
      inQuads ? this.access("quad", source, "quads", this.low(chunks)) : word(this.low(chunks)),
    );
    const own = inQuads ? `${chunk}[${Math.floor(place / perWord)}]` : chunk;
    return fromWord(bytes === 4 ? own : `(${own} >> ${8 * bytes * (place % perWord)}u)`, type);
  }

  /**
   * WGSL may reorder and fuse float arithmetic, which undoes the formulas that count on each rounding. So a rounded
   * result is hidden from the next op, unless it is a product and that op may be fused with it.
   */
  private operandOf(user: Apply, operand: Term): string {
    const isRounded = isApply(operand) && ROUNDING.test(operand.sample.name) && !isOfHost(operand);
    if (!isRounded || !ROUNDING.test(user.sample.name) || (operand.sample.def === arith.MulF && isContracted(user)))
      return this.value(operand);
    return this.once("opaque", operand, () => `opaque(${this.value(operand)})`);
  }

  private apply(term: Apply): string {
    const { sample, operands, type } = term;
    if (sample.def === arith.TruncI && operands[0].type === i64) return fromWord(this.low(operands[0]), type);
    const scaling = asScaling(term);
    if (scaling) return spellScaling(this.operandOf(term, scaling.scaled), scaling.exponent);
    const narrow = this.narrowed(term);
    if (narrow) return type === i64 ? `extended(${this.low(term)})` : narrow;
    return spell(
      sample,
      operands.map((operand) => this.operandOf(term, operand)),
    );
  }

  /** One thread takes all of its steps. */
  private reduce({ reduction, result }: Reduced): string {
    const { loops, accumulators, inits, steps, guards } = reduction;
    const totals = inits.map((init) => this.var(this.value(init)));
    const step = (): void => {
      for (const [i, accumulator] of accumulators.entries()) this.bind(accumulator, totals[i]);
      for (const guard of guards) this.check(guard);
      this.line(...steps.map(this.value).map((value, i) => `${totals[i]} = ${value};`));
    };
    const nest = (depth: number): void => {
      if (depth === loops.length) {
        if (guards.length > 0) this.block("", step);
        else step();
      } else
        this.loop("0u", this.steps(loops[depth].size), 1, (counter) => {
          this.bind(loops[depth], counter);
          nest(depth + 1);
        });
    };
    nest(0);
    return totals[result];
  }

  private spellValue(term: Term): string {
    const { type } = term;
    if (term.kind === "constant") return spellConstant(term.value);
    if (isOfHost(term)) return type === i64 ? this.fromHost(term) : fromWord(`${this.fromHost(term)}.x`, type);
    if (term.kind === "load") return this.load(term);
    if (term.kind === "apply") return this.apply(term);
    if (term.kind === "reduced") return this.reduce(term);
    if (term.kind !== "sum") return `vec2(${required(this.known("low", term), "value of a variable")}, 0u)`;
    if (this.fits(term)) return `extended(${this.low(term)})`;
    return this.polynomial(
      term,
      this.value,
      (a, b) => `add64(${a}, ${b})`,
      (a, b) => `mul64(${a}, ${b})`,
    );
  }

  readonly value = (term: Term): string => this.once("value", term, () => this.spellValue(term));

  /** Reports `guard` if it fails, and gives its condition. The thread goes on: no read of WGSL leaves its buffer. */
  check(guard: Guard): string {
    const { condition } = guard;
    const holds = this.value(condition);
    const compared = isApply(condition, "arith.cmpi") && condition.operands[0].type !== i1 ? condition.operands : [];
    this.block(`if !${holds}`, () => {
      const values = compared.map((side) => (side.type === i64 ? this.value(side) : `extended(${this.value(side)})`));
      this.line(`fail(${this.numberOf(guard)}u, ${values.join(", ") || "vec2(0u), vec2(0u)"});`);
    });
    return holds;
  }

  /** Checks the guards of `store`, and does it if they and `conditions` hold. */
  store({ buffer, address, value, guards }: Store, conditions: readonly string[] = []): void {
    const all = [...conditions, ...guards.map((guard) => this.check(guard))];
    const { type } = value;
    const at = this.low(address);
    const bits = type === f32 ? toWord(this.value(value), type) : this.value(value);
    const width = 8 * elementBytes(type);
    const store = (word: string, part: string): string => `${this.access("store", buffer, "write", word, part)};`;
    const shift = `(${at} * ${width}u)`;
    const merge = (): string =>
      `${this.access("merge", buffer, "merge", `${at} / ${32 / width}u`, `${2 ** width - 1}u << ${shift}`, `${bits} << ${shift}`)};`;
    const lines =
      type === i64
        ? [store(`2u * ${at}`, `${bits}.x`), store(`2u * ${at} + 1u`, `${bits}.y`)]
        : [width === 32 ? store(at, bits) : merge()];
    if (all.length === 0) this.line(...lines);
    else this.block(`if ${all.map((condition) => `(${condition})`).join(" & ")}`, () => this.line(...lines));
  }
}

export function spell(sample: Apply["sample"], operands: readonly string[]): string {
  return required(spellingOf(sample), `WGSL for '${sample.name}'`)(operands, sample);
}
