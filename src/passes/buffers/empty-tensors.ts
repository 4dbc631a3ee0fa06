import { MaterializeInDestination, ToTensor } from "../../dialects/bufferization/ops.ts";
import {
  anyMemRef,
  anyTensor,
  Builder,
  definePass,
  dominates,
  haveCompatibleShapes,
  type Operation,
  producer,
  required,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import { destinationOf } from "../../dialects/shared/result-shapes.ts";
import { sliceFields, sliceOf } from "../../dialects/shared/slices.ts";
import * as tensor from "../../dialects/tensor/ops.ts";
import { opsInside } from "../ops-inside.ts";
import { initOfSameShape } from "../scf/canonicalization.ts";

/** An op that puts its first operand into a place that exists already. */
interface Placement {
  /** The op, or else the terminator that holds it. */
  readonly site: Operation;
  readonly needed: readonly Value[];
  /** Builds that place as a tensor. */
  build(b: Builder): Value;
}

function placementOf(op: Operation): Placement | undefined {
  const needed = op.operands.slice(1);
  const insertion = tensor.InsertSlice.match(op) ?? tensor.ParallelInsertSlice.match(op);
  if (insertion) {
    const { source, dest } = insertion;
    const site = op.def === tensor.InsertSlice ? op : required(op.parentOp, "terminator");
    const slice = sliceFields(sliceOf(insertion));
    return {
      site,
      needed,
      build: (b) => b.create(tensor.ExtractSlice, { source: dest, ...slice, result: source.type }),
    };
  }
  const view = MaterializeInDestination.match(op);
  if (!view) return undefined;
  const { source, dest } = view;
  if (!dest.is(anyMemRef)) return { site: op, needed, build: () => dest };
  const build = (b: Builder): Value => {
    // Only one tensor may claim a buffer.
    MaterializeInDestination.update(op, { restrict: false });
    return b.create(ToTensor, { buffer: dest, restrict: true, writable: true, result: source.type });
  };
  return view.restrict ? { site: op, needed, build } : undefined;
}

/** The use of a `tensor.empty` from which `use` is reached by updates that keep the shape, all in the block of `site`. */
function emptyBehind(use: Use, site: Operation): Use | undefined {
  let current = use;
  while (!producer(current.value, tensor.Empty)) {
    const { value } = current;
    const op = value.definingOp;
    if (!op || op.block !== site.block) return undefined;
    const source = producer(value, tensor.Cast)?.source ?? destinationOf(value) ?? initOfSameShape(op, value.index);
    const next = op.uses.findLast((each) => each.value === source);
    if (!next) return undefined;
    current = next;
  }
  return current;
}

/** The first op before which `needed` exist, from the `tensor.empty` up to its `user`. */
function earliestPlace(empty: Operation, user: Operation, needed: readonly Value[]): Operation | undefined {
  const candidates = [empty, ...needed.flatMap(({ definingOp }) => definingOp?.next ?? []), user];
  return candidates.find(
    (op) => op.block === user.block && !user.isBefore(op) && needed.every((value) => dominates(value, op)),
  );
}

export const eliminateEmptyTensors = definePass({
  name: "eliminate-empty-tensors",
  summary: "Replaces a `tensor.empty` by the slice that its updates end up in, so that it needs no buffer",
  requires: ["tensor"],
  run(root, rewriter) {
    for (const op of opsInside(root)) {
      const placement = placementOf(op);
      const use = placement && emptyBehind(op.use(0), placement.site);
      if (!use) continue;
      const { type, definingOp } = use.value.as(anyTensor);
      const user = use.owner === op ? placement.site : use.owner;
      const place = earliestPlace(required(definingOp, "tensor.empty"), user, placement.needed);
      const given = op.operand(0).as(anyTensor).type;
      if (!place || !haveCompatibleShapes(given, type)) continue;
      rewriter.apply("empty-tensor-to-destination", op, () => {
        const b = Builder.before(place);
        use.set(tensor.castTo(b, placement.build(b).as(anyTensor), type));
      });
    }
  },
});
