import {
  Builder,
  DenseElementsAttr,
  elementBytes,
  MemRefType,
  type Operation,
  symbolName,
  TensorType,
  type Value,
} from "../../dialects/kit.ts";
import * as memref from "../../dialects/memref/ops.ts";
import { bufferOf, storageOf } from "./storage.ts";

/** The same elements in one dimension, as they lie in memory. */
export function asStored(dense: DenseElementsAttr): DenseElementsAttr {
  const { element, elementCount } = dense.type;
  const type = TensorType.get([elementCount], storageOf(element));
  return elementBytes(type.element) === elementBytes(element)
    ? dense.reshape(type)
    : DenseElementsAttr.get(type, dense.stored);
}

/** Adds symbols to a module, under names that it does not have yet. Equal constants share one global. */
export class Globals {
  private readonly names = new Map<DenseElementsAttr, string>();
  private readonly taken: Set<string | undefined>;
  private readonly counts = new Map<string, number>();

  constructor(readonly module: Operation) {
    this.taken = new Set(module.regions[0].body.ops.map(symbolName));
  }

  freshName(prefix: string): string {
    let count = this.counts.get(prefix) ?? 0;
    while (this.taken.has(`${prefix}_${count}`)) count++;
    this.counts.set(prefix, count + 1);
    return `${prefix}_${count}`;
  }

  /** A buffer that holds `stored`, which has one dimension and a storage type. */
  constant(b: Builder, stored: DenseElementsAttr): Value<MemRefType> {
    const type = MemRefType.get(stored.type.shape, stored.type.element);
    let name = this.names.get(stored);
    if (name === undefined) {
      name = this.freshName("constant");
      this.names.set(stored, name);
      new Builder(this.module.regions[0].body, undefined, b.location).create(memref.Global, {
        sym_name: name,
        sym_visibility: "private",
        type,
        initial_value: stored,
        constant: true,
      });
    }
    return memref.castTo(b, b.create(memref.GetGlobal, { name, result: type }), bufferOf(type.element));
  }
}
