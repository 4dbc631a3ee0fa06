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
  range,
  required,
  sameItems,
  TensorType,
  type Type,
  UnitAttr,
} from "../../../dialects/kit.ts";
import * as tessera from "../../../dialects/tessera/ops.ts";
import type { Algebra } from "../../../terms/algebra.ts";
import { sizesOf, staticSize, type Term, type Variable } from "../../../terms/term.ts";
import { type Decisions, defineDecision } from "../../decisions.ts";
import { bufferOf } from "../../plan/storage.ts";
import type { Target } from "../../target.ts";
import { PACKED } from "../buffers.ts";
import type { Contraction } from "../plans/plan.ts";
import { productOf, stepsOf, withReduction } from "../plans/roles.ts";
import { type Grid, gridOf, inWords } from "./grid.ts";
import { type PanelLayout, Panels, type Places, placesOf } from "./panels.ts";
import { type Read, readsOf, weightsIn } from "./reads.ts";

const PACK_WEIGHT = defineDecision("pack-weight", {
  summary: "Lays a constant out in the order in which its kernel reads it",
  otherwise: "It stays as it is, and each panel is gathered when it is needed",
});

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
    if (!field) return { lanes, vectors, bits: 8 * elementBytes(load.type) };
    const fitsNibble = field.flip <= 15 && (field.mask <= 15 || tessera.layersOf(constant).every(holdsNibbles));
    return fitsNibble
      ? { lanes, vectors, bits: 4, field: { ...field, mask: field.mask & 15 } }
      : { lanes, vectors, bits: 8, field };
  }

  /** What the word's `parts` had at its step number `step`, each in its share of a word. */
  private fieldsIn(word: Term, step: Term, bits: number, parts: number): Term {
    const { algebra } = this;
    const shift = algebra.op(arith.TruncI, [algebra.mul(step, bits)], i32);
    const mask = range(parts).reduce(
      (sum, part) => sum + (2 ** bits - 1) * 2 ** ((part * tessera.WORD_BITS) / parts),
      0,
    );
    return algebra.op(arith.AndI, [algebra.op(arith.ShRUI, [word, shift]), algebra.number(i32, mask)]);
  }

  /** What `term` becomes once its constant is packed. `loops` are those besides `column` that it may depend on. */
  private pack(term: Term, column: Variable, loops: readonly Variable[], vectors: number): Term | undefined {
    const { algebra, builder } = this;
    const reads = required(readsOf(term), "read of a weight");
    const [{ load, field }] = reads;
    const constant = tessera.constantOf(load.source);
    const steps = loops.filter((loop) => term.variables.has(loop));
    const shape = allDefined(sizesOf([column, ...steps]).map(staticSize));
    if (!constant || !shape) return undefined;
    const size = elementBytes(load.type);
    const count = tessera.layersOf(constant)[0].type.elementCount;
    // Packing a constant that is read through overlapping windows would grow it.
    if (size > 4 || product(shape) * reads.length > count * (field ? 2 * size : 1)) return undefined;
    const layout = this.layoutFor(constant, reads[0], vectors);
    const wordSteps = field ? tessera.WORD_BITS / layout.bits / reads.length : 1;
    const gridFor = (termOf: (read: Read) => Term): Grid | undefined => {
      const parts = allDefined(reads.map((read) => gridOf(algebra, termOf(read), column, steps)));
      return parts && inWords(parts, wordSteps);
    };
    const addresses = gridFor((read) => read.load.indices[0]);
    const shifts = gridFor((read) => read.shift ?? algebra.integer(0));
    const places = addresses && shifts && placesOf(addresses, shifts, { size, count }, layout.field?.mask ?? 0);
    const width = layout.lanes * vectors;
    if (
      !places ||
      !this.decisions.take(PACK_WEIGHT, constant.op.location, `in panels of ${width} columns of ${layout.bits} bits`)
    )
      return undefined;

    const element = field ? i32 : load.type;
    const buffer = builder.create(tessera.Constant, {
      value: this.packedValue(constant, places, layout, element),
      layer: constant.layer,
      result: bufferOf(element),
      discardable: DictionaryAttr.get([[PACKED, UnitAttr.instance]]),
    });
    const step = algebra.linearize(steps, sizesOf(steps));
    const panelStart = algebra.mul(algebra.div(column, width), Math.ceil(product(shape.slice(1)) / wordSteps));
    const row = algebra.add(panelStart, algebra.div(step, wordSteps));
    const packed = algebra.load(buffer, [algebra.add(algebra.mul(row, width), algebra.mod(column, width))], element);
    return field ? this.fieldsIn(packed, algebra.mod(step, wordSteps), layout.bits, reads.length) : packed;
  }

  packAll(contraction: Contraction): Contraction {
    const { nest, columns } = contraction;
    const { type, reduction } = productOf(nest);
    const { vectors } = this.target.microKernelFor(type);
    const others = [...nest.loops.filter((loop) => loop !== columns), ...stepsOf(reduction)];
    const replacements = weightsIn(reduction.steps, columns).map(
      (term) => [term, this.pack(term, columns, others, vectors) ?? term] as const,
    );
    return withReduction(this.algebra, contraction, {
      ...reduction,
      steps: reduction.steps.map((step) => this.algebra.substitute(step, replacements)),
    });
  }
}
