import {
  type Block,
  booleanOption,
  choiceOption,
  definePass,
  integerOption,
  type PassOption,
} from "../../../dialects/kit.ts";
import { Aliasing } from "../dependences/aliasing.ts";
import { findOps, isFor } from "../loops.ts";
import { Fuser } from "./fuser.ts";

const MODES = ["greedy", "producer", "sibling"] as const;

function fuseIn(block: Block, fuser: Fuser, mode: (typeof MODES)[number]): void {
  // A producer with one user goes first, and from the end of a chain, since that leaves nothing to recompute.
  if (mode !== "sibling") for (const nest of block.ops.reverse()) fuser.fuseProducersInto(nest, 1);
  if (mode !== "producer") for (const nest of block.ops.reverse()) fuser.fuseSiblingsInto(nest);
  if (mode !== "sibling") for (const nest of block.ops) fuser.fuseProducersInto(nest, Infinity);
  fuser.finish();
}

const toleranceOption: PassOption<number> = {
  summary: "The fraction by which a fusion may add work",
  defaultValue: 0.3,
  parse: (text) => (text.trim() !== "" && Number(text) >= 0 ? Number(text) : undefined),
};

export const affineLoopFusion = definePass({
  name: "affine-loop-fusion",
  summary: "Moves affine loop nests into the nests that use their results or share their inputs",
  requires: ["arith", "memref"],
  options: {
    "compute-tolerance": toleranceOption,
    "fast-mem-space": integerOption(-1, "The memory space for small private buffers, or -1 for that of the old buffer"),
    "local-buf-threshold": integerOption(0, "The size in KiB up to which a private buffer goes into that space"),
    maximal: booleanOption(false, "Fuse as deep as is legal, whatever work it adds"),
    mode: choiceOption(MODES, "Fuse producers into consumers, nests that share an input, or both"),
  },
  run(root, rewriter, options) {
    const { "compute-tolerance": tolerance, "fast-mem-space": space, maximal: isMaximal, mode } = options;
    const fastMemory = space < 0 ? undefined : { space, maxBytes: options["local-buf-threshold"] * 1024 };
    const aliasing = new Aliasing("apart");
    const blocks = findOps(root, ({ regions }) => regions.length > 0).flatMap(({ regions }) =>
      regions.flatMap((region) => region.blocks),
    );
    for (const block of blocks.filter(({ ops }) => ops.filter(isFor).length > 1))
      fuseIn(block, new Fuser(rewriter, block, aliasing, { tolerance, isMaximal, fastMemory }), mode);
  },
});
