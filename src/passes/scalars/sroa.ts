import {
  allDefined,
  type Builder,
  constantInt,
  DYNAMIC,
  definePass,
  MemRefType,
  type Operation,
  product,
  type Use,
  type Value,
} from "../../dialects/kit.ts";
import { hasIdentityLayout } from "../../dialects/memref/layout.ts";
import { Alloca } from "../../dialects/memref/ops.ts";
import { accessThrough } from "./slots.ts";

const MAX_ELEMENTS = 16;

/** The element that `use` loads or stores, as text, if that is constant and within the buffer. */
function elementAt(use: Use): string | undefined {
  const access = accessThrough(use);
  const indices = access && allDefined(access.indices.map(constantInt));
  return indices?.every((at, i) => at >= 0n && at < (access?.memref.type.shape[i] ?? 0)) ? indices.join() : undefined;
}

/** The uses of each element, if a small `memref.alloca` has no others. */
function usesByElement(op: Operation): Use[][] | undefined {
  const buffer = Alloca.match(op)?.memref;
  if (!buffer || !hasIdentityLayout(buffer.type) || buffer.type.shape.includes(DYNAMIC)) return undefined;
  const count = product(buffer.type.shape);
  if (count <= 1 || count > MAX_ELEMENTS) return undefined;
  const groups = new Map<string, Use[]>();
  for (const use of buffer.uses) {
    const element = elementAt(use);
    if (element === undefined) return undefined;
    if (!groups.get(element)?.push(use)) groups.set(element, [use]);
  }
  return [...groups.values()];
}

/** alloca of several elements -> an alloca for each that is used */
function split(b: Builder, op: Operation, groups: readonly Use[][]): void {
  const { element, memorySpace } = Alloca.view(op).memref.type;
  for (const uses of groups) {
    const memref: Value = b.create(Alloca, { memref: MemRefType.get([], element, undefined, memorySpace) });
    for (const { owner } of uses) owner.def.update(owner, { memref, indices: [] });
  }
  op.erase();
}

export const sroa = definePass({
  name: "sroa",
  summary: "Splits a small stack buffer that is only accessed at constant indices into one for each element",
  run(root, rewriter) {
    root.walk((op) => {
      const groups = usesByElement(op);
      if (groups) rewriter.apply("split-stack-buffer", op, (b) => split(b, op, groups));
    });
  },
});
