import type { Block } from "../../ir/block.ts";
import type { Operation } from "../../ir/operation.ts";
import type { Value } from "../../ir/value.ts";
import { nameValues, numberInGroup } from "../../syntax/value-names.ts";

const UNNAMED = -1;

/** Sibling regions reuse names, which would clash once a rewrite merges them. `counts` covers one function. */
function tellApart(op: Operation, counts: Map<Value["label"], number>): void {
  const rename = (value: Value): void => {
    const count = (counts.get(value.label) ?? 0) + 1;
    counts.set(value.label, count);
    if (count > 1) value.label = `${value.label}.${count}`;
  };
  for (const { blocks } of op.regions) {
    const ops = blocks.flatMap((block) => block.ops);
    for (const block of blocks) block.arguments.forEach(rename);
    for (const { results } of ops) results.filter((result) => numberInGroup(result) === 0).forEach(rename);
    for (const inner of ops) tellApart(inner, inner.has("isolatedFromAbove") ? new Map() : counts);
  }
}

/** Names for values and blocks that last through one pass, however the printer would number them by then. */
export class Names {
  private readonly blocks = new Map<Block, string>();
  private freshCount = 0;

  constructor(root: Operation) {
    nameValues(root, false);
    tellApart(root, new Map());
    root.walk(({ regions }) => {
      for (const { entry } of regions)
        for (let block = entry?.next; block; block = block.next) this.blocks.set(block, `bb${block.label}`);
    });
  }

  private fresh(): string {
    return `new${++this.freshCount}`;
  }

  /** Labels `value`, with the other results of its op, if it is new. */
  ensure(value: Value): void {
    const group = value.definingOp?.results ?? [value];
    if (group[0].label !== UNNAMED) return;
    for (const [i, member] of group.entries()) member.label = i === 0 ? this.fresh() : UNNAMED - i;
  }

  ofBlock(block: Block): string {
    if (block.isEntry) return "bb0";
    const name = this.blocks.get(block) ?? this.fresh();
    this.blocks.set(block, name);
    return name;
  }
}
