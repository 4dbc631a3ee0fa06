import { widthOf } from "../../dialects/arith/widths.ts";
import {
  type Block,
  DominatorTree,
  DYNAMIC,
  definePass,
  dominates,
  integerOption,
  type Operation,
  postOrder,
  product,
  type Region,
  required,
  type Use,
  type Value,
  type ViewOf,
} from "../../dialects/kit.ts";
import { Alloc, Alloca } from "../../dialects/memref/ops.ts";
import { entryOf } from "../bufferize/tensors.ts";
import { opsInside } from "../ops-inside.ts";
import { isBuffer } from "./aliasing.ts";
import { isValidSize, staysLocal } from "./loop-hoisting.ts";

function hasCycle(region: Region): boolean {
  const done = new Set<Block>();
  return postOrder(region).some((block) => block.successors.some((next) => !done.has(next)) || !done.add(block));
}

/** A test of whether each block of a region runs at most once for each run of its op. */
function runsOnceTest(): (region: Region) => boolean {
  const known = new Map<Region, boolean>();
  return (region) =>
    entryOf(known, region, () => {
      const owner = region.parentOp;
      const isPlain = !!owner?.def.spec.callableBody || (!!owner?.def.spec.regionFlow && !owner.ask("loop"));
      return isPlain && !hasCycle(region);
    });
}

/** The values that the buffer of `use` may become. Nothing if its op may free or keep it. */
function becomes(use: Use): readonly Value[] | undefined {
  const { owner, index } = use;
  const edges = [owner, owner.parentOp].flatMap((op) => op?.ask("regionFlow") ?? []);
  const passed = [
    ...edges.flatMap(({ sources, targets }) => targets[sources.indexOf(use)] ?? []),
    ...(owner.ask("successorOperands") ?? []).flatMap(
      ({ start }, i) => owner.successors[i].arguments[index - start] ?? [],
    ),
  ];
  if (passed.length > 0) return passed;
  const effects = owner.ask("effects");
  const isKnown = effects ? effects.every(({ kind }) => kind !== "free") : owner.def.is.noMemoryEffect;
  return isKnown ? owner.results.filter(isBuffer) : undefined;
}

/** Nothing if the buffer may be freed, since that would not happen on every path that then allocates it. */
function aliasesOf(buffer: Value): Set<Value> | undefined {
  const aliases = new Set([buffer]);
  for (const alias of aliases)
    for (const use of alias.uses) {
      const next = becomes(use);
      if (!next) return undefined;
      for (const value of next) aliases.add(value);
    }
  return aliases;
}

/** The place that dominates `op` from one block further up. */
function placeAbove(op: Operation): Operation | undefined {
  const block = required(op.block, "block");
  if (block.isEntry) return block.parentOp?.def.spec.callableBody ? undefined : block.parentOp;
  return DominatorTree.of(required(block.region, "region")).parentOf(block)?.terminator;
}

function dominatesBlock(above: Block, block: Block | undefined): boolean {
  let inner = block;
  while (inner && inner.region !== above.region) inner = inner.parentOp?.block;
  return !!inner && DominatorTree.of(required(above.region, "region")).dominates(above, inner);
}

export const bufferHoisting = definePass({
  name: "buffer-hoisting",
  summary: "Moves an allocation that nothing frees up, until it dominates every value that its buffer becomes",
  run(root, rewriter) {
    const runsOnce = runsOnceTest();
    for (const alloc of opsInside(root)) {
      const aliases = alloc.def === Alloc && alloc.operands.every(isValidSize) && aliasesOf(alloc.result);
      if (!aliases) continue;
      let place = alloc;
      const isHighEnough = (): boolean =>
        [...aliases].every(({ block }) => dominatesBlock(required(place.block, "block"), block));
      while (!isHighEnough() && runsOnce(required(place.block?.region, "region"))) {
        const above = placeAbove(place);
        if (!above || above === root || !alloc.operands.every((size) => dominates(size, above))) break;
        place = above;
      }
      if (place !== alloc) rewriter.apply("hoist-allocation-to-dominator", alloc, () => alloc.moveBefore(place));
    }
  },
});

/** A dynamic size counts as small if it is a rank. */
function isSmall({ memref, dynamicSizes }: ViewOf<typeof Alloc>, maxBytes: number, maxRank: number): boolean {
  const { shape, rank } = memref.type;
  const width = widthOf(memref);
  if (!shape.includes(DYNAMIC)) return width > 0 && product(shape) * Math.ceil(width / 8) <= maxBytes;
  const staticCount = product(shape.filter((size) => size !== DYNAMIC));
  return (
    rank <= maxRank &&
    staticCount <= maxBytes &&
    dynamicSizes.every(({ definingOp }) => definingOp?.name === "memref.rank")
  );
}

export const promoteBuffersToStack = definePass({
  name: "promote-buffers-to-stack",
  summary: "Puts a small buffer on the stack, if it is outside loops and is only read and written",
  options: {
    "max-alloc-size-in-bytes": integerOption(1024, "The size of the largest buffer to move"),
    "max-rank-of-allocated-memref": integerOption(1, "The highest rank of a buffer whose dynamic sizes are ranks"),
  },
  run(root, rewriter, options) {
    const runsOnce = runsOnceTest();
    const isOutsideLoops = ({ block, parentOp }: Operation): boolean =>
      !!block?.region &&
      !!parentOp &&
      runsOnce(block.region) &&
      (!!parentOp.def.spec.callableBody || isOutsideLoops(parentOp));
    for (const op of opsInside(root)) {
      const alloc = Alloc.match(op);
      if (!alloc || !isSmall(alloc, options["max-alloc-size-in-bytes"], options["max-rank-of-allocated-memref"]))
        continue;
      if (!isOutsideLoops(op) || !staysLocal(op.result)) continue;
      const { dynamicSizes, symbolOperands, alignment, memref } = alloc;
      rewriter.apply("allocate-on-stack", op, (b) =>
        op.replaceWith([
          b.create(Alloca, {
            dynamicSizes,
            symbolOperands,
            alignment,
            memref: memref.type,
            discardable: op.attributes,
          }),
        ]),
      );
    }
  },
});
