import { type Builder, Operation, typesOf, type Use, type Value } from "../../../dialects/kit.ts";
import type { Replacement } from "../model.ts";
import { always, type Bufferizable } from "../model.ts";
import type { Site } from "../site.ts";
import { isTensor } from "../tensors.ts";

/** The same op on buffers, without its tensor results. */
function onBuffers(b: Builder, op: Operation, operands: readonly Value[]): Operation {
  const types = typesOf(op.results.filter((result) => !isTensor(result)));
  return b.insert(new Operation(op.def, op.location, operands, types, op.properties, op.attributes, op.regions));
}

/** An op that only reads its tensors, and takes buffers as well. */
export function reading(op: Operation): Bufferizable {
  return { reads: always, rewrite: (b, site: Site) => onBuffers(b, op, site.operandsOf(op)).results };
}

/** An op whose results are its operands from `first` on, updated, and that takes buffers as well. */
export function updating(op: Operation, first: number): Bufferizable {
  const resultOf = ({ index }: Use): readonly Value[] =>
    index >= first && index < first + op.resultCount ? [op.resultAt(index - first)] : [];
  return {
    reads: always,
    writes: (use) => resultOf(use).length > 0,
    aliases: resultOf,
    rewrite(b, site): Replacement {
      const operands = site.operandsOf(op);
      onBuffers(b, op, operands);
      return operands.slice(first, first + op.resultCount);
    },
  };
}

/** For an op whose one result is a view of its first operand. */
export const viewOfFirst = ({ owner, index }: Use): readonly Value[] => (index === 0 ? owner.results : []);
