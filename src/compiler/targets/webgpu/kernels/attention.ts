import * as arith from "../../../../dialects/arith/ops.ts";
import { f32, i1, range } from "../../../../dialects/kit.ts";
import type { Algebra } from "../../../../terms/algebra.ts";
import {
  dependsOn,
  isApply,
  isReduced,
  reductionsIn,
  staticSize,
  type Term,
  type Variable,
} from "../../../../terms/term.ts";
import { type Nest, substituted } from "../../../dispatch/nest.ts";
import { ALL_THREADS, countOf, type Kernel, type Part, type Replacements, THREADS } from "./kernel.ts";
import type { Roles } from "./roles.ts";
import { asSum, type Sum, sumTogether, withSumsInBlocks } from "./sums.ts";

/** The most columns of the values: a thread keeps a total for each of its own, in each row. */
const MAX_COLUMNS = 4 * THREADS;

/** The sum over `key` of exp(score - largest) / divisor * value, where the divisor is a function of `powers`. */
export interface Attention {
  readonly product: Sum;
  readonly key: Variable;
  readonly score: Term;
  readonly value: Term;
  readonly largest: Sum;
  readonly powers: Sum;
  readonly divisor: Term;
  /** Where every score is minus infinity, it subtracts 0, and so gives no NaN. */
  readonly sparesMaskedRows: boolean;
}

const operandsIf = (term: Term | undefined, name: string): readonly Term[] =>
  term && isApply(term, name) ? term.operands : [];

/** The one reduction in `term`, if it is over the same keys, and combines `element` in the way of `kind`. */
function overKeys(algebra: Algebra, term: Term, key: Variable, kind: string, element: Term): Sum | undefined {
  const [reduced, ...others] = reductionsIn([term]);
  const sum = reduced && others.length === 0 && !term.variables.has(key) ? asSum(algebra, reduced) : undefined;
  if (sum?.combining.kind !== kind || sum.loops.length > 1 || sum.loops[0].size !== key.size) return undefined;
  return algebra.substitute(sum.element, [[sum.loops[0], key]]) === element ? sum : undefined;
}

/** `nest` as attention, if a softmax has been inlined into the one product that had `roles`. */
export function asAttention(algebra: Algebra, nest: Nest, { columns }: Roles): Attention | undefined {
  const [reduced, ...others] = reductionsIn([nest.value]);
  const product = reduced?.type === f32 && others.length === 0 ? asSum(algebra, reduced) : undefined;
  const isNarrow = (staticSize(countOf(algebra, columns)) ?? Infinity) <= MAX_COLUMNS;
  if (product?.combining.kind !== "add" || product.loops.length > 1 || !isNarrow) return undefined;
  const [key] = product.loops;
  const factors = operandsIf(product.element, "arith.mulf");
  const value = factors.find((factor) => dependsOn(factor, columns));
  const [power, divisor] = operandsIf(
    factors.find((factor) => !dependsOn(factor, columns)),
    "arith.divf",
  );
  const [score, shift] = operandsIf(operandsIf(power, "math.exp")[0], "arith.subf");
  const largest = shift && overKeys(algebra, shift, key, "maximumf", score);
  const powers = largest && overKeys(algebra, divisor, key, "add", power);
  if (!value || !largest || !powers || value.reduces) return undefined;
  const isMasked = algebra.op(arith.CmpF, [largest.term, algebra.number(f32, -Infinity)], i1, { predicate: "oeq" });
  const sparesMaskedRows = !isReduced(shift);
  if (sparesMaskedRows && shift !== algebra.select(isMasked, algebra.number(f32, 0), largest.term)) return undefined;
  const [start] = powers.term.reduction.inits;
  if (start.kind !== "constant" || start.value.value !== 0) return undefined;
  return { product, key, score, value, largest, powers, divisor, sparesMaskedRows };
}

/** What a thread keeps for one query, as variables of the shader. */
interface Query {
  readonly replacements: Replacements;
  readonly isInside: string;
  readonly largest: string;
  /** The sum of the powers of this thread's keys, and of their products with each of its columns of the values. */
  readonly powers: string;
  readonly totals: readonly string[];
}

const isMinusInfinity = (value: string): string => `bitcast<u32>(${value}) == 0xff800000u`;

/** The score of this thread's key, for each query. The key is read once for them all. */
function scoresOf(kernel: Kernel, { score }: Attention, queries: readonly Query[], atKey: Replacements): string[] {
  const { algebra } = kernel;
  const places = queries.map(({ replacements }) => [...replacements, ...atKey]);
  for (const sum of reductionsIn([score]).flatMap((term) => asSum(algebra, term) ?? []))
    for (const [i, result] of sumTogether(kernel, sum, places).entries()) places[i].push([sum.term, result]);
  return places.map((place) => kernel.value(algebra.substitute(score, place)));
}

/** Takes a score for each thread into the softmax so far, and leaves their powers in workgroup memory. */
function weigh(kernel: Kernel, attention: Attention, queries: readonly Query[], firstKey: string): void {
  const { replacements, isInside } = kernel.at([attention.key], `${firstKey} + thread`);
  const scores = scoresOf(kernel, attention, queries, replacements);
  const highest = scores.map((score, i) => kernel.var(`maximum(${score}, ${queries[i].largest})`));
  kernel.across(attention.largest.combining, highest, ALL_THREADS);
  for (const [i, { largest, powers, totals }] of queries.entries()) {
    const shift = kernel.let(`select(${highest[i]}, 0.0, ${isMinusInfinity(highest[i])})`);
    const fading = kernel.let(`exponential(${largest} - ${shift})`);
    const power = kernel.let(`select(0.0, exponential(${scores[i]} - ${shift}), ${isInside})`);
    kernel.line(
      `${largest} = ${highest[i]};`,
      `${powers} = ${powers} * ${fading} + ${power};`,
      ...totals.map((total) => `${total} *= ${fading};`),
      `${kernel.scratch(`${i * THREADS}u + thread`, queries.length * THREADS)} = bitcast<u32>(${power});`,
    );
  }
}

/**
 * A workgroup takes `height` queries through the keys, a key a thread, and never stores their scores. It keeps the
 * largest score so far, and scales its totals down whenever that grows.
 */
export function attentionPart(algebra: Algebra, nest: Nest, roles: Roles, attention: Attention, height: number): Part {
  const { batch, rows, columns } = roles;
  const { product, key, value, divisor } = attention;
  const columnCount = staticSize(countOf(algebra, columns)) ?? MAX_COLUMNS;
  // Threads beyond the columns take a share of the keys.
  const side = Math.min(2 ** Math.ceil(Math.log2(columnCount)), THREADS);
  const blocks = algebra.ceilDiv(countOf(algebra, rows), height);
  return {
    kind: "attention",
    plan: `attention, in blocks of ${height} x ${THREADS} scores`,
    threads: THREADS,
    loops: nest.loops,
    groups: algebra.mul(countOf(algebra, batch), blocks),
    write(kernel, group): void {
      kernel.bindAll(batch, `${group} / ${kernel.low(blocks)}`);
      const own = range(Math.ceil(columnCount / side)).map((i) =>
        kernel.at(columns, `thread % ${side}u + ${i * side}u`),
      );
      const queries = range(height).map((i): Query => {
        const place = kernel.at(rows, `${group} % ${kernel.low(blocks)} * ${height}u + ${i}u`);
        const start = algebra.substitute(attention.largest.term.reduction.inits[0], place.replacements);
        const zero = (): string => kernel.var("0.0f");
        return { ...place, largest: kernel.var(kernel.value(start)), powers: zero(), totals: own.map(zero) };
      });
      const keys = kernel.count([key]);
      kernel.loop("0u", keys, THREADS, (first) => {
        weigh(kernel, attention, queries, first);
        kernel.barrier();
        kernel.loop(`thread / ${side}u`, kernel.let(`min(${THREADS}u, ${keys} - ${first})`), THREADS / side, (step) => {
          kernel.bind(key, `${first} + ${step}`);
          for (const [i, { totals, replacements }] of queries.entries()) {
            const power = kernel.let(`bitcast<f32>(${kernel.scratch(`${i * THREADS}u + ${step}`, 0)})`);
            const values = own.map((column) => algebra.substitute(value, [...replacements, ...column.replacements]));
            kernel.line(...values.map(kernel.value).map((each, at) => `${totals[at]} += ${power} * ${each};`));
          }
        });
        kernel.barrier();
      });
      const totals = queries.flatMap((query) => query.totals);
      kernel.across(product.combining, totals, { first: side, end: THREADS });
      kernel.across(
        product.combining,
        queries.map(({ powers }) => powers),
        ALL_THREADS,
      );
      for (const query of queries)
        for (const [i, column] of own.entries())
          kernel.block(`if (${query.isInside}) & (${column.isInside}) & (thread < ${side}u)`, () => {
            const place = [...query.replacements, ...column.replacements];
            const by = algebra.substitute(divisor, [
              [attention.powers.term, kernel.named(f32, query.powers)],
              ...place,
            ]);
            const quotient = `${query.totals[i]} / ${kernel.value(by)}`;
            const sum = attention.sparesMaskedRows
              ? quotient
              : `select(${quotient}, floatOf(0x7fc00000u), ${isMinusInfinity(query.largest)})`;
            const init = kernel.value(algebra.substitute(product.term.reduction.inits[0], place));
            const result = kernel.named(f32, `select(${init} + ${sum}, ${init}, ${keys} == 0u)`);
            kernel.store(withSumsInBlocks(algebra, substituted(algebra, nest, [[product.term, result], ...place])));
          });
    },
  };
}
