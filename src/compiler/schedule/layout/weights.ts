import * as arith from "../../../dialects/arith/ops.ts";
import {
  allDefined,
  Block,
  Builder,
  DenseElementsAttr,
  DictionaryAttr,
  elementBytes,
  i8,
  i32,
  product,
  sameItems,
  TensorType,
  type Type,
  UnitAttr,
} from "../../../dialects/kit.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import {
  findTerms,
  integerOf,
  isApply,
  isLoad,
  type Load,
  sizesOf,
  staticSize,
  type Term,
  type Variable,
} from "../../../terms/term.ts";
import { type Decisions, defineDecision } from "../../decisions.ts";
import { bufferOf } from "../../plan/storage.ts";
import type { Target } from "../../target.ts";
import { constantOf, PACKED } from "../buffers.ts";
import type { Contraction } from "../plans/plan.ts";
import { productOf, withReduction } from "../plans/roles.ts";
import { type Grid, gridOf } from "./grid.ts";
import { type PanelLayout, Panels, type Places, placesOf } from "./panels.ts";

const PACK_WEIGHT = defineDecision("pack-weight", {
  summary: "Lays a constant out in the order in which its kernel reads it",
  otherwise: "It stays as it is, and each panel is gathered when it is needed",
});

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

function holdsNibbles({ bytes, type }: DenseElementsAttr): boolean {
  if (type.element !== i8) return false;
  for (let i = 0; i < bytes.length; i++) if (bytes[i] > 15) return false;
  return true;
}

/** A constant as it has been packed. */
interface Packing {
  readonly places: Places;
  readonly layout: string;
  readonly packed: DenseElementsAttr;
}

const isSameGrid = (a: Grid, b: Grid): boolean => sameItems(a.columns, b.columns) && sameItems(a.steps, b.steps);

/** Lays the constants on the column side of a contraction out in panels. The bytes are only moved as they are written out. */
export class WeightPacker {
  /** Where the packed constants go. */
  builder: Builder = new Builder(new Block());
  /** So that a weight which several products read alike is stored once. */
  private readonly packings = new Map<DenseElementsAttr, Packing[]>();

  constructor(
    private readonly algebra: Algebra,
    private readonly target: Target,
    private readonly decisions: Decisions,
  ) {}

  private packedValue(
    constant: tessera.ConstantView,
    places: Places,
    layout: PanelLayout,
    element: Type,
  ): DenseElementsAttr {
    const known = this.packings.get(constant.value) ?? [];
    const text = JSON.stringify(layout);
    const alike = known.find(
      (each) =>
        each.layout === text &&
        isSameGrid(each.places.bytes, places.bytes) &&
        isSameGrid(each.places.bits, places.bits),
    );
    if (alike) return alike.packed;
    const layers = tessera.layersOf(constant).map((layer) => {
      const panels = new Panels(tessera.allBytesOf(layer), places, layout);
      return DenseElementsAttr.deferred(TensorType.get([panels.length / elementBytes(element)], element), panels);
    });
    const packed = constant.layer ? tessera.stacked(layers) : layers[0];
    this.packings.set(constant.value, [...known, { places, layout: text, packed }]);
    return packed;
  }

  private layoutFor(constant: tessera.ConstantView, { load, field }: Read, vectors: number): PanelLayout {
    const { lanes } = this.target;
    if (!field)
      return { lanes, vectors, bits: 8 * elementBytes(load.type), mask: 2 ** (8 * elementBytes(load.type)) - 1 };
    const fitsNibble = field.mask <= 15 || tessera.layersOf(constant).every(holdsNibbles);
    return fitsNibble && vectors % 2 === 0
      ? { lanes, vectors, bits: 4, mask: field.mask & 15 }
      : { lanes, vectors, bits: 8, mask: field.mask };
  }

  /** The value that `read` gives, once it is at `position` of a constant whose elements `load` reads. */
  private unpacked(
    read: Read,
    { lanes, bits }: PanelLayout,
    load: (address: Term) => Term,
    position: Term,
    column: Variable,
  ): Term {
    const { algebra } = this;
    if (!read.field) return load(position);
    const byteAt = (address: Term): Term => algebra.op(arith.ExtUI, [load(address)], i32);
    if (bits === 8) return byteAt(position);
    const pair = byteAt(algebra.add(algebra.mul(algebra.div(position, 2 * lanes), lanes), algebra.mod(column, lanes)));
    const shift = algebra.op(arith.TruncI, [algebra.mul(algebra.mod(algebra.div(column, lanes), 2), 4)], i32);
    return algebra.op(arith.AndI, [algebra.op(arith.ShRUI, [pair, shift]), algebra.number(i32, 15)]);
  }

  /** What `term` becomes once its constant is packed. `loops` are those besides `column` that it may depend on. */
  private pack(term: Term, column: Variable, loops: readonly Variable[], vectors: number): Term | undefined {
    const { algebra, builder } = this;
    const read = readOf(term);
    const constant = read && constantOf(read.load.source);
    const steps = loops.filter((loop) => term.variables.has(loop));
    const shape = allDefined(sizesOf([column, ...steps]).map(staticSize));
    if (!constant || !shape) return undefined;
    const { load, field } = read;
    const size = elementBytes(load.type);
    const count = tessera.layersOf(constant)[0].type.elementCount;
    // Packing a constant that is read through overlapping windows would grow it.
    if (size > 4 || product(shape) > count * (field ? 2 * size : 1)) return undefined;
    const addresses = gridOf(algebra, load.indices[0], column, steps);
    const shifts = gridOf(algebra, field?.shift ?? algebra.integer(0), column, steps);
    const layout = this.layoutFor(constant, read, vectors);
    const places = addresses && shifts && placesOf(addresses, shifts, { size, count }, layout.mask);
    const width = layout.lanes * vectors;
    if (
      !places ||
      !this.decisions.take(PACK_WEIGHT, constant.op.location, `in panels of ${width} columns of ${layout.bits} bits`)
    )
      return undefined;

    const element = field ? i8 : load.type;
    const buffer = builder.create(tessera.Constant, {
      value: this.packedValue(constant, places, layout, element),
      layer: constant.layer,
      result: bufferOf(element),
      discardable: DictionaryAttr.get([[PACKED, UnitAttr.instance]]),
    });
    const step = algebra.linearize([algebra.div(column, width), ...steps], sizesOf([column, ...steps]));
    const position = algebra.add(algebra.mul(step, width), algebra.mod(column, width));
    return this.unpacked(read, layout, (address) => algebra.load(buffer, [address], element), position, column);
  }

  packAll(contraction: Contraction): Contraction {
    const { nest, columns } = contraction;
    const { type, reduction } = productOf(nest);
    const { vectors } = this.target.microKernelFor(type);
    const others = [...nest.loops.filter((loop) => loop !== columns), ...reduction.loops];
    const reads = findTerms(
      reduction.steps,
      (term): term is Term => term.variables.has(columns) && readOf(term) !== undefined,
    );
    const replacements = reads.map((term) => [term, this.pack(term, columns, others, vectors) ?? term] as const);
    return withReduction(this.algebra, contraction, {
      ...reduction,
      steps: reduction.steps.map((step) => this.algebra.substitute(step, replacements)),
    });
  }
}
