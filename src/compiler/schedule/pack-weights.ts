import * as arith from "../../dialects/arith/ops.ts";
import {
  aligned,
  allDefined,
  DenseElementsAttr,
  elementBytes,
  forEachIndex,
  i8,
  i32,
  product,
  TensorType,
} from "../../dialects/kit.ts";
import type { Target } from "../target.ts";
import type { Algebra } from "../terms/algebra.ts";
import { polynomialOf } from "../terms/polynomial.ts";
import {
  childrenOf,
  everywhere,
  findTerms,
  isApply,
  isLoad,
  type Load,
  type Source,
  staticSize,
  type Term,
  type Variable,
} from "../terms/term.ts";
import { type Contraction, productOf } from "./roles.ts";

/** The module's constants, as the buffers that the host passes to kernels. */
export interface Constants {
  contentsOf(source: Source): DenseElementsAttr | undefined;
  bufferOf(contents: DenseElementsAttr): Source;
}

export const panelWidth = ({ lanes, tile }: Target): number => lanes * tile.vectors;

/** The value of an address that is made of sums, products and quotients of `values`. NaN if it needs anything else. */
function evaluate(term: Term, values: ReadonlyMap<Term, number>): number {
  if (term.kind === "sum") {
    let total = 0;
    for (const { coefficient, atoms } of term.polynomial.monomials)
      total += atoms.reduce((part, atom) => part * evaluate(atom, values), Number(coefficient));
    return total;
  }
  if (isApply(term, "arith.divui"))
    return Math.floor(evaluate(term.operands[0], values) / evaluate(term.operands[1], values));
  return staticSize(term) ?? values.get(term) ?? Number.NaN;
}

function tabulate(address: Term, loops: readonly Variable[], shape: readonly number[]): Float64Array {
  const [table, values] = [new Float64Array(product(shape)), new Map<Term, number>()];
  forEachIndex(shape, (at, position) => {
    for (const [i, loop] of loops.entries()) values.set(loop, at[i]);
    table[position] = evaluate(address, values);
  });
  return table;
}

const WORD_ARRAYS = { 1: Int8Array, 2: Int16Array, 4: Int32Array, 8: BigInt64Array };
type Words = { [position: number]: number | bigint };
/** Steps of the reduction that are copied together, so that both sides stay in the cache. */
const STEP_BLOCK = 64;

function copyBlock(
  from: Words,
  to: Words,
  start: number,
  columns: Float64Array,
  steps: Float64Array,
  width: number,
): void {
  for (let step = 0; step < steps.length; step++)
    for (let column = 0, row = steps[step], at = start + step * width; column < columns.length; column++)
      to[at + column] = from[row + columns[column]];
}

/** Panels of `width` columns, each with all its steps in a row. Columns past the end are zero. */
function intoPanels(
  contents: DenseElementsAttr,
  columns: Float64Array,
  steps: Float64Array,
  width: number,
): Uint8Array {
  const size = elementBytes(contents.type.element) as keyof typeof WORD_ARRAYS;
  const { buffer, byteOffset, length } = aligned(contents.bytes, size);
  const from = new WORD_ARRAYS[size](buffer as ArrayBuffer, byteOffset, length / size);
  const to = new WORD_ARRAYS[size](Math.ceil(columns.length / width) * steps.length * width);
  for (let step = 0; step < steps.length; step += STEP_BLOCK)
    for (let column = 0; column < columns.length; column += width)
      copyBlock(
        from,
        to,
        column * steps.length + step * width,
        columns.subarray(column, column + width),
        steps.subarray(step, step + STEP_BLOCK),
        width,
      );
  return new Uint8Array(to.buffer);
}

/** Each pair of vectors becomes one, with the first in the low four bits. */
function intoNibbles(bytes: Uint8Array, lanes: number): Uint8Array {
  const packed = new Uint8Array(bytes.length / 2);
  for (let at = 0; at < packed.length; at += lanes)
    for (let lane = 0; lane < lanes; lane++)
      packed[at + lane] = bytes[2 * at + lane] | (bytes[2 * at + lanes + lane] << 4);
  return packed;
}

function holdsNibbles(bytes: Uint8Array): boolean {
  for (let i = 0; i < bytes.length; i++) if (bytes[i] > 15) return false;
  return true;
}

/** Lays the constants on the column side of a contraction out in the order in which its kernel reads them. */
export class WeightPacker {
  /** The buffers that are padded to whole panels. */
  readonly packed: Set<Source> = new Set();

  constructor(
    private readonly algebra: Algebra,
    private readonly target: Target,
    private readonly constants: Constants,
  ) {}

  private loadFrom(bytes: Uint8Array, { type }: Load, address: Term): Term {
    const buffer = this.constants.bufferOf(
      DenseElementsAttr.fromBytes(TensorType.get([bytes.length / elementBytes(type)], type), bytes),
    );
    this.packed.add(buffer);
    return this.algebra.load(buffer, [address], type);
  }

  /** What replaces `load`, or its `users`, once its constant is packed. `loops` are the others that it may depend on. */
  private pack(load: Load, users: readonly Term[], column: Variable, loops: readonly Variable[]): [Term, Term][] {
    const { algebra, target } = this;
    const contents = this.constants.contentsOf(load.source);
    const stepLoops = loops.filter((loop) => load.variables.has(loop));
    const [count, ...shape] = allDefined([column, ...stepLoops].map(({ size }) => staticSize(size))) ?? [];
    // Packing a constant that is read through overlapping windows would grow it.
    if (!contents || contents.isSplat || count === undefined || count * product(shape) > contents.type.elementCount)
      return [];
    const address = polynomialOf(load.indices[0]);
    const ofColumn = address.filter(({ atoms }) => atoms.some(({ variables }) => variables.has(column)));
    const [columns, steps] = [
      tabulate(algebra.sum(ofColumn), [column], [count]),
      tabulate(algebra.sum(address.sub(ofColumn)), stepLoops, shape),
    ];
    if (columns.some(Number.isNaN) || steps.some(Number.isNaN)) return [];

    const width = panelWidth(target);
    const bytes = intoPanels(contents, columns, steps, width);
    const step = algebra.linearize(
      [algebra.div(column, width), ...stepLoops],
      [column.size, ...stepLoops.map(({ size }) => size)],
    );
    const position = algebra.add(algebra.mul(step, width), algebra.mod(column, width));
    const isWidened = (user: Term): boolean =>
      user.type === i32 && (isApply(user, "arith.extui") || isApply(user, "arith.extsi"));
    if (load.type !== i8 || target.tile.vectors % 2 !== 0 || !users.every(isWidened) || !holdsNibbles(bytes))
      return [[load, this.loadFrom(bytes, load, position)]];

    const { lanes } = target;
    const pair = this.loadFrom(
      intoNibbles(bytes, lanes),
      load,
      algebra.add(algebra.mul(algebra.div(position, 2 * lanes), lanes), algebra.mod(column, lanes)),
    );
    const shift = algebra.op(arith.TruncI, [algebra.mul(algebra.mod(algebra.div(column, lanes), 2), 4)], i32);
    const nibble = algebra.op(arith.AndI, [
      algebra.op(arith.ShRUI, [algebra.op(arith.ExtUI, [pair], i32), shift]),
      algebra.number(i32, 15),
    ]);
    return users.map((user) => [user, nibble]);
  }

  packAll(contraction: Contraction): Contraction {
    const { nest, columns } = contraction;
    const term = productOf(nest);
    const { steps, loops } = term.reduction;
    const terms = findTerms(steps, (each): each is Term => each.variables.has(columns), everywhere);
    const others = [...nest.loops.filter((loop) => loop !== columns), ...loops];
    const replacements = terms.filter(isLoad).flatMap((load) =>
      this.pack(
        load,
        terms.filter((user) => childrenOf(user).includes(load)),
        columns,
        others,
      ),
    );
    const packed = this.algebra.reduced({
      ...term.reduction,
      steps: steps.map((step) => this.algebra.substitute(step, replacements)),
    });
    return { ...contraction, nest: { ...nest, value: this.algebra.substitute(nest.value, [[term, packed]]) } };
  }
}
