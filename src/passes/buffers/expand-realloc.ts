import { indexValue } from "../../dialects/arith/constant.ts";
import { CmpI } from "../../dialects/arith/ops.ts";
import { type Builder, bool, booleanOption, DYNAMIC, definePass, type Value, type ViewOf } from "../../dialects/kit.ts";
import { Alloc, Copy, Dealloc, Dim, Realloc, ReinterpretCast, subview } from "../../dialects/memref/ops.ts";
import { buildIf } from "../../dialects/scf/ops.ts";
import { leadingSlice, sliceFields } from "../../dialects/shared/slices.ts";

/** realloc(old, n) -> if old is smaller, a new buffer that starts with its contents, and otherwise a view of it */
function expand(b: Builder, view: ViewOf<typeof Realloc>, frees: boolean): readonly Value[] {
  const { source, dynamicResultSize, alignment, result } = view;
  const [known] = source.type.shape;
  const oldSize = known === DYNAMIC ? b.create(Dim, { source, index: indexValue(b, 0) }) : known;
  const newSize = dynamicResultSize ?? result.type.shape[0];
  const grows = b.create(CmpI, { predicate: "ult", lhs: indexValue(b, oldSize), rhs: indexValue(b, newSize) });
  const moved = (inner: Builder): Value[] => {
    const dynamicSizes = dynamicResultSize ? [dynamicResultSize] : [];
    const fresh = inner.create(Alloc, { dynamicSizes, alignment, memref: result.type });
    inner.create(Copy, { source, target: subview(inner, fresh, leadingSlice([oldSize])) });
    if (frees) inner.create(Dealloc, { memref: source });
    return [fresh];
  };
  const shrunk = (inner: Builder): Value[] => [
    inner.create(ReinterpretCast, { source, ...sliceFields(leadingSlice([newSize])), result: result.type }),
  ];
  // A static slice that is larger than its buffer would not verify.
  const neverGrows = typeof oldSize === "number" && typeof newSize === "number" && oldSize > newSize;
  return neverGrows ? shrunk(b) : buildIf(b, grows.as(bool), moved, shrunk);
}

export const expandRealloc = definePass({
  name: "expand-realloc",
  summary: "Replaces `memref.realloc` by an allocation and a copy where the buffer grows, and by a view where not",
  options: { "emit-deallocs": booleanOption(true, "Frees the old buffer. Without it, a later pass must") },
  requires: ["arith", "scf"],
  run(root, rewriter, options) {
    root.walkPostOrder((op) => {
      const view = Realloc.match(op);
      if (view) rewriter.apply("expand-realloc", op, (b) => op.replaceWith(expand(b, view, options["emit-deallocs"])));
    });
  },
});
