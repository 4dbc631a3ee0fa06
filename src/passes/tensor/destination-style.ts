import { indexValue } from "../../dialects/arith/ops.ts";
import { AllocTensor } from "../../dialects/bufferization/ops.ts";
import {
  AffineMap,
  type Builder,
  DYNAMIC,
  forEachIndex,
  type Operation,
  type Region,
  range,
  required,
  type ViewOf,
} from "../../dialects/kit.ts";
import { Copy, fill, generic, Index } from "../../dialects/linalg/ops.ts";
import { constantOfMixed, joinMixed, type Mixed, splitMixed } from "../../dialects/shared/mixed.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import type { Plan } from "../linalg/plan.ts";
import { insertSource, paddingValueAt } from "./padding.ts";

function emptyFor(b: Builder, { type }: tensor.Ranked, sizes: readonly Mixed[]): tensor.Ranked {
  const stated = sizes.map((size, dim) => (type.shape[dim] === DYNAMIC ? indexValue(b, size) : size));
  return tensor.empty(b, stated, type.element, type.encoding);
}

/** `init` with each element set to what `formula` yields for its indices. */
function tabulate(b: Builder, formula: Region, init: tensor.Ranked): tensor.Ranked {
  const { rank } = init.type;
  return generic(b, { inputs: [], inits: [init], indexingMaps: [AffineMap.identity(rank)] }, (inner) =>
    inner.cloneBody(
      formula.body,
      range(rank).map((dim) => inner.create(Index, { dim })),
    ),
  )[0];
}

function insertEach(b: Builder, { elements, result }: ViewOf<typeof tensor.FromElements>): tensor.Ranked {
  const { shape } = result.type;
  let dest = emptyFor(b, result, shape);
  const positions = range(Math.max(0, ...shape)).map((position) => indexValue(b, position));
  let next = 0;
  forEachIndex(shape, (at) => {
    dest = b.create(tensor.Insert, {
      scalar: elements[next++],
      dest,
      indices: at.map((position) => positions[position]),
    });
  });
  return dest;
}

function fillAndInsert(b: Builder, pad: ViewOf<typeof tensor.Pad>): tensor.Ranked {
  const { op, source, result, nofold, region } = pad;
  const [sizes] = required(op.ask("resultShapes"), "sizes of a pad")(b);
  const { low, high } = tensor.paddingOf(pad);
  // Such a pad asks for a copy, and an insertion that covers its destination would fold away.
  if (nofold && [...low, ...high].every((amount) => constantOfMixed(amount) === 0)) {
    const fresh = b.create(AllocTensor, { dynamic_sizes: splitMixed(sizes).dynamics, result: result.type });
    return b.create(Copy, { inputs: [source], outputs: [fresh] })[0];
  }
  const init = emptyFor(b, result, sizes);
  return insertSource(
    b,
    pad,
    tensor.paddingValueOf(pad) ? fill(b, paddingValueAt(b, pad), init) : tabulate(b, region, init),
  );
}

function planResult(op: Operation): Plan<tensor.Ranked> {
  const elements = tensor.FromElements.match(op);
  if (elements) return (b) => insertEach(b, elements);
  const generate = tensor.Generate.match(op);
  if (generate) {
    const { body, result, dynamicExtents } = generate;
    return (b) => tabulate(b, body, emptyFor(b, result, joinMixed(result.type.shape, dynamicExtents)));
  }
  const pad = tensor.Pad.match(op);
  if (!pad) return `'${op.name}' is no 'tensor.from_elements', 'tensor.generate' or 'tensor.pad'`;
  return (b) => fillAndInsert(b, pad);
}

/** Replaces an op that makes a tensor from nothing by ops that write into a `tensor.empty`. Gives the last of those. */
export function planDestinationStyle(op: Operation): Plan<Operation> {
  const plan = planResult(op);
  if (typeof plan === "string") return plan;
  return (b) => {
    const result = plan(b);
    op.replaceWith([result]);
    return required(result.definingOp, "new op");
  };
}
