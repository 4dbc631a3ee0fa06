import type { NumberAttr } from "./attributes.ts";
import { DenseElementsAttr, ElementsAttr, elementBytes, numberFromBits, spellNested } from "./elements.ts";
import { Pool } from "./interned.ts";
import { quote } from "./spelling.ts";
import { isNumberType, type RankedType } from "./types.ts";

/** `dense<["a", "b"]>`: the elements of a type that is no number. */
export class StringElementsAttr extends ElementsAttr {
  private static readonly pool = new Pool<StringElementsAttr>();

  /** From every element in row-major order, or just one. */
  static get(type: RankedType, values: readonly string[]): StringElementsAttr {
    const stored = values.every((value) => value === values[0]) ? values.slice(0, 1) : [...values];
    const key = `${type.id} ${JSON.stringify(stored)}`;
    return StringElementsAttr.pool.get(key, () => new StringElementsAttr(type, stored));
  }

  private constructor(
    type: RankedType,
    readonly values: readonly string[],
  ) {
    super(type);
  }

  get isSplat(): boolean {
    return this.values.length === 1;
  }

  /** What stands between the angle brackets. */
  spellElements(): string {
    if (this.values.length <= 1) return this.values.map(quote).join();
    return spellNested(this.type.shape, (position) => quote(this.values[position]));
  }

  spellValue(): string {
    return `dense<${this.spellElements()}>`;
  }
}

export type ListedElements = DenseElementsAttr | StringElementsAttr;

/** `sparse<[[0, 1]], [2.0]>`: the elements at `indices`, and zero elsewhere. */
export class SparseElementsAttr extends ElementsAttr {
  private static readonly pool = new Pool<SparseElementsAttr>();

  /** The parts must pass `problemWith`. */
  static get(type: RankedType, indices: DenseElementsAttr, values: ListedElements): SparseElementsAttr {
    const key = `${type.id} ${indices.id} ${values.id}`;
    return SparseElementsAttr.pool.get(key, () => new SparseElementsAttr(type, indices, values));
  }

  static problemWith(type: RankedType, indices: DenseElementsAttr, values: ListedElements): string | undefined {
    if (values.type.rank !== 1) return "expected 1-d tensor for sparse element values";
    const [count, width = 1] = indices.type.shape;
    const listed = (sizes: readonly unknown[]): string => `[${sizes.join(", ")}]`;
    if (indices.type.rank > 2 || width !== type.rank || count !== values.type.shape[0])
      return `expected shape (${listed(type.shape)}); inferred shape of indices literal (${listed(indices.type.shape)}); inferred shape of values literal (${listed(values.type.shape)})`;
    const { stored, isSplat } = indices;
    for (let i = 0; i < (isSplat ? 1 : count) && stored.length > 0; i++) {
      const index = type.shape.map((_, axis) => stored[isSplat ? 0 : i * width + axis]);
      if (index.some((at, axis) => at < 0 || at >= type.shape[axis]))
        return `sparse index #${i} is not contained within the value shape, with index=${listed(index)}, and type='${type}'`;
    }
    return undefined;
  }

  private constructor(
    type: RankedType,
    readonly indices: DenseElementsAttr,
    readonly values: ListedElements,
  ) {
    super(type);
  }

  /** The row-major position of each listed value. */
  private positions(): number[] {
    const { shape, rank } = this.type;
    const { stored, isSplat } = this.indices;
    return Array.from({ length: this.values.type.elementCount }, (_, i) =>
      shape.reduce((outer, extent, axis) => outer * extent + Number(stored[isSplat ? 0 : i * rank + axis]), 0),
    );
  }

  /** The element at a row-major position, if it is a number. */
  at(position: number): NumberAttr | undefined {
    const { type, values } = this;
    if (!(values instanceof DenseElementsAttr && isNumberType(type.element))) return undefined;
    const entry = this.positions().indexOf(position);
    return entry < 0 ? numberFromBits(type.element, 0n) : values.at(entry);
  }

  /** The same elements as a `dense` attribute, if they are numbers. It takes memory for every one. */
  toDense(): DenseElementsAttr | undefined {
    const { type, values } = this;
    if (!(values instanceof DenseElementsAttr)) return undefined;
    const size = elementBytes(type.element);
    const bytes = new Uint8Array(size * type.elementCount);
    const positions = this.positions();
    // Backwards, since the first of two entries with one index counts.
    for (let i = positions.length - 1; i >= 0; i--) {
      const from = values.isSplat ? 0 : i * size;
      bytes.set(values.bytes.subarray(from, from + size), positions[i] * size);
    }
    return DenseElementsAttr.fromBytes(type, bytes);
  }

  spellValue(): string {
    if (this.values.type.elementCount === 0) return "sparse<>";
    return `sparse<${this.indices.spellElements(Number.POSITIVE_INFINITY)}, ${this.values.spellElements()}>`;
  }
}
