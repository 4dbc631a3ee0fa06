import * as arith from "../../dialects/arith/ops.ts";
import {
  allDefined,
  DenseElementsAttr,
  elementBytes,
  forEachIndex,
  IntegerType,
  i8,
  i32,
  product,
  sameItems,
  TensorType,
} from "../../dialects/kit.ts";
import { materialized } from "../../runtime/deferred-bytes.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { polynomialOf } from "../../terms/polynomial.ts";
import {
  findTerms,
  integerOf,
  isApply,
  isLoad,
  type Load,
  type Source,
  staticSize,
  type Term,
  type Variable,
} from "../../terms/term.ts";
import type { Target } from "../target.ts";
import { type Grid, holdsNibbles, intoNibbles, Panels } from "./panels.ts";
import { type Contraction, productOf, withReduction } from "./roles.ts";

/** The module's constants, as the buffers that the host passes to kernels. */
export interface Constants {
  contentsOf(source: Source): DenseElementsAttr | undefined;
  bufferOf(contents: DenseElementsAttr): Source;
}

export const panelWidth = ({ lanes, tile }: Target): number => lanes * tile.vectors;

/** How a term reads a weight: as a whole element, or as some bits of one. */
interface Read {
  readonly load: Load;
  readonly field?: { readonly shift: Term | undefined; readonly mask: number };
}

const isUnsignedExtension = (term: Term): boolean => isApply(term, "arith.extui") && term.type === i32;

/** Every way of packing quantized weights comes down to `(word >> shift) & mask`, with the shift perhaps left out. */
function readOf(term: Term): Read | undefined {
  if (isLoad(term)) return { load: term };
  if (!isApply(term) || term.type !== i32) return undefined;
  const [value, other] = term.operands;
  if (isUnsignedExtension(term))
    return isLoad(value) && value.type === i8 ? { load: value, field: { shift: undefined, mask: 0xff } } : undefined;
  const mask = isApply(term, "arith.andi") ? Number(integerOf(other)) : Number.NaN;
  const [shifted, shift] = isApply(value, "arith.shrui") ? value.operands : [value];
  const word = isApply(shifted) && isUnsignedExtension(shifted) ? shifted.operands[0] : shifted;
  return mask >= 0 && mask <= 0xff && isLoad(word) ? { load: word, field: { shift, mask } } : undefined;
}

const ofBytes = (bytes: Uint8Array): DenseElementsAttr =>
  DenseElementsAttr.fromBytes(TensorType.get([bytes.length], i8), bytes);

/** So that a weight which several products read alike is stored once. */
const packings = new WeakMap<DenseElementsAttr, (Grid & { width: number; packed: DenseElementsAttr })[]>();

function inPanels(contents: DenseElementsAttr, addresses: Grid, width: number): DenseElementsAttr {
  const known = packings.get(contents) ?? [];
  const alike = known.find(
    (each) =>
      each.width === width && sameItems(each.columns, addresses.columns) && sameItems(each.steps, addresses.steps),
  );
  if (alike) return alike.packed;
  const [{ element }, panels] = [contents.type, new Panels(contents, addresses, width)];
  const packed = DenseElementsAttr.deferred(TensorType.get([panels.length / elementBytes(element)], element), panels);
  packings.set(contents, [...known, { ...addresses, width, packed }]);
  return packed;
}

/** Lays the constants on the column side of a contraction out in the order in which its kernel reads them. */
export class WeightPacker {
  constructor(
    private readonly algebra: Algebra,
    private readonly target: Target,
    private readonly constants: Constants,
  ) {}

  /** The value of an integer term that needs only `values` and constants, and NaN for any other. */
  private evaluate(term: Term, values: ReadonlyMap<Term, number>): number {
    if (term.kind === "sum") {
      let total = 0;
      for (const { coefficient, atoms } of term.polynomial.monomials)
        total += atoms.reduce((part, atom) => part * this.evaluate(atom, values), Number(coefficient));
      return total;
    }
    const operands = (isApply(term) ? term.operands : isLoad(term) ? term.indices : []).map((operand) =>
      this.evaluate(operand, values),
    );
    if (operands.some(Number.isNaN) || !(term.type instanceof IntegerType)) return Number.NaN;
    if (isApply(term, "arith.divui")) return Math.floor(operands[0] / operands[1]);
    if (isLoad(term)) return Number(this.constants.contentsOf(term.source)?.at(operands[0])?.value);
    const known = isApply(term)
      ? this.algebra.apply(
          term.sample,
          term.operands.map((operand, i) => this.algebra.like(operand, operands[i])),
          term.result,
        )
      : term;
    return staticSize(known) ?? values.get(term) ?? Number.NaN;
  }

  /** `term` at every column and step, if it is a sum of a part for each. */
  private gridOf(term: Term, column: Variable, steps: readonly Variable[]): Grid | undefined {
    const tabulate = (part: Term, loops: readonly Variable[]): Float64Array => {
      const shape = loops.map(({ size }) => Number(staticSize(size)));
      const [table, values] = [new Float64Array(product(shape)), new Map<Term, number>()];
      forEachIndex(shape, (at, position) => {
        for (const [i, loop] of loops.entries()) values.set(loop, at[i]);
        table[position] = this.evaluate(part, values);
      });
      return table;
    };
    const whole = polynomialOf(term);
    const ofColumn = whole.filter(({ atoms }) => atoms.some(({ variables }) => variables.has(column)));
    const tables = [
      tabulate(this.algebra.sum(ofColumn), [column]),
      tabulate(this.algebra.sum(whole.sub(ofColumn)), steps),
    ];
    if (!tables.every((table) => table.every((value) => (value | 0) === value))) return undefined;
    return { columns: new Int32Array(tables[0]), steps: new Int32Array(tables[1]) };
  }

  private loadFrom(packed: DenseElementsAttr, address: Term): Term {
    return this.algebra.load(this.constants.bufferOf(packed), [address], packed.type.element);
  }

  /** An i32 that is the byte at `position` in `bytes`. Values that fit in four bits are stored in four. */
  private fieldFrom(bytes: Uint8Array, mask: number, position: Term, column: Variable): Term {
    const { algebra, target } = this;
    const { lanes, tile } = target;
    const widened = (byte: Term): Term => algebra.op(arith.ExtUI, [byte], i32);
    if (tile.vectors % 2 !== 0 || (mask > 15 && !holdsNibbles(bytes)))
      return widened(this.loadFrom(ofBytes(bytes), position));
    const pair = this.loadFrom(
      ofBytes(intoNibbles(bytes, lanes)),
      algebra.add(algebra.mul(algebra.div(position, 2 * lanes), lanes), algebra.mod(column, lanes)),
    );
    const shift = algebra.op(arith.TruncI, [algebra.mul(algebra.mod(algebra.div(column, lanes), 2), 4)], i32);
    return algebra.op(arith.AndI, [algebra.op(arith.ShRUI, [widened(pair), shift]), algebra.number(i32, 15)]);
  }

  /** What `term` becomes once its constant is packed. `loops` are those besides `column` that it may depend on. */
  private pack(term: Term, column: Variable, loops: readonly Variable[]): Term | undefined {
    const { algebra } = this;
    const read = readOf(term);
    const contents = read && this.constants.contentsOf(read.load.source);
    const steps = loops.filter((loop) => term.variables.has(loop));
    const shape = allDefined([column, ...steps].map(({ size }) => staticSize(size)));
    if (!contents || contents.isSplat || !shape) return undefined;
    const { load, field } = read;
    // Packing a constant that is read through overlapping windows would grow it.
    if (product(shape) > contents.type.elementCount * (field ? 2 * elementBytes(load.type) : 1)) return undefined;
    const [addresses, shifts] = [load.indices[0], field?.shift ?? algebra.integer(0)].map((each) =>
      this.gridOf(each, column, steps),
    );
    if (!addresses || !shifts) return undefined;

    const width = panelWidth(this.target);
    const step = algebra.linearize(
      [algebra.div(column, width), ...steps],
      [column, ...steps].map(({ size }) => size),
    );
    const position = algebra.add(algebra.mul(step, width), algebra.mod(column, width));
    if (!field) return this.loadFrom(inPanels(contents, addresses, width), position);
    const bytes = materialized(new Panels(contents, addresses, width, { shifts, mask: field.mask }));
    return this.fieldFrom(bytes, field.mask, position, column);
  }

  packAll(contraction: Contraction): Contraction {
    const { nest, columns } = contraction;
    const { reduction } = productOf(nest);
    const others = [...nest.loops.filter((loop) => loop !== columns), ...reduction.loops];
    const reads = findTerms(
      reduction.steps,
      (term): term is Term => term.variables.has(columns) && readOf(term) !== undefined,
    );
    const replacements = reads.map((term) => [term, this.pack(term, columns, others) ?? term] as const);
    return withReduction(this.algebra, contraction, {
      ...reduction,
      steps: reduction.steps.map((step) => this.algebra.substitute(step, replacements)),
    });
  }
}
