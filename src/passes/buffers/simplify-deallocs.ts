import { Dealloc } from "../../dialects/bufferization/ops.ts";
import { type Builder, definePass, range, type Value, type ViewOf } from "../../dialects/kit.ts";
import { lazyBool } from "../../dialects/shared/conditions.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { AliasClasses, underlying } from "./aliasing.ts";

type DeallocView = ViewOf<typeof Dealloc>;

/** The positions of the freed and the retained buffers that may alias each other. */
interface Part {
  readonly freed: number[];
  readonly kept: number[];
}

function partsOf({ memrefs, retained }: DeallocView, classes: AliasClasses): Part[] {
  if ([...memrefs, ...retained].some((buffer) => !classes.classOf(buffer)))
    return [{ freed: range(memrefs.length), kept: range(retained.length) }];
  const parts = new Map<unknown, Part>();
  const partOf = (buffer: Value): Part => entryOf(parts, classes.classOf(buffer), () => ({ freed: [], kept: [] }));
  for (const [i, buffer] of memrefs.entries()) partOf(buffer).freed.push(i);
  for (const [i, buffer] of retained.entries()) partOf(buffer).kept.push(i);
  return [...parts.values()];
}

/** Whether the part's one buffer is certainly retained, so that its ownership only moves. */
function isHandedOn({ memrefs, retained }: DeallocView, { freed, kept }: Part): boolean {
  return (
    freed.length === 1 &&
    kept.length > 0 &&
    kept.every((i) => underlying(retained[i]) === underlying(memrefs[freed[0]]))
  );
}

function split(b: Builder, view: DeallocView, parts: readonly Part[]): void {
  const flags = new Array<Value>(view.retained.length);
  const no = lazyBool(b, false);
  for (const part of parts) {
    const memrefs = part.freed.map((i) => view.memrefs[i]);
    const conditions = part.freed.map((i) => view.conditions[i]);
    const retained = part.kept.map((i) => view.retained[i]);
    const isKnown = memrefs.length === 0 || isHandedOn(view, part);
    const results = isKnown
      ? retained.map(() => conditions[0] ?? no())
      : b.create(Dealloc, { memrefs, conditions, retained });
    for (const [at, i] of part.kept.entries()) flags[i] = results[at];
  }
  view.op.replaceWith(flags);
}

export const simplifyDeallocations = definePass({
  name: "buffer-deallocation-simplification",
  summary: "Splits each `bufferization.dealloc` by what may alias, so that fewer addresses are compared at run time",
  requires: ["arith"],
  run(root, rewriter) {
    const classes = new AliasClasses(root);
    root.walkPostOrder((op) => {
      const view = Dealloc.match(op);
      const parts = view ? partsOf(view, classes) : [];
      if (view && (parts.length !== 1 || parts[0].freed.length === 0 || isHandedOn(view, parts[0])))
        rewriter.apply("split-dealloc", op, (b) => split(b, view, parts));
    });
  },
});
