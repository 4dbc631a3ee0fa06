import { Block, Region } from "./block.ts";
import { Operation } from "./operation.ts";
import type { Type } from "./types.ts";
import type { Use, Value } from "./value.ts";

/** Copies IR, and remembers which value or block became which. What it has no entry for stays itself. */
export class Cloner {
  private readonly values = new Map<Value, Value>();
  private readonly blocks = new Map<Block, Block>();
  private depth = 0;
  /** Uses that were copied before their definitions, which a graph region or the block order allows. */
  private unresolved: Use[] = [];

  /** `mapType` gives the type of each copied value. */
  constructor(private readonly mapType: (original: Value) => Type = (original) => original.type) {}

  map(from: readonly Value[], to: readonly Value[]): this {
    for (let i = 0; i < from.length; i++) this.values.set(from[i], to[i]);
    return this;
  }

  has(value: Value): boolean {
    return this.values.has(value);
  }

  lookup(value: Value): Value {
    return this.values.get(value) ?? value;
  }

  /** A copy that is in no block yet. */
  cloneOp(op: Operation): Operation {
    const copy = new Operation(
      op.def,
      op.location,
      op.uses.map((use) => this.lookup(use.value)),
      op.results.map(this.mapType),
      op.properties,
      op.attributes,
      op.regions.map((region) => this.cloneRegion(region)),
      op.successors.map((block) => this.blocks.get(block) ?? block),
    );
    if (this.depth > 0) for (const use of copy.uses) if (use.value === op.operand(use.index)) this.unresolved.push(use);
    this.map(op.results, copy.results);
    return copy;
  }

  cloneRegion(region: Region): Region {
    const pairs = region.blocks.map((block) => {
      const copy = new Block();
      for (const argument of block.arguments)
        this.values.set(argument, copy.addArgument(this.mapType(argument), argument.location));
      this.blocks.set(block, copy);
      return { block, copy };
    });
    const cloned = new Region();
    this.depth++;
    for (const { block, copy } of pairs) {
      cloned.insert(copy);
      for (let op = block.first; op; op = op.next) copy.insert(this.cloneOp(op));
    }
    if (--this.depth === 0) {
      for (const use of this.unresolved) use.set(this.lookup(use.value));
      this.unresolved = [];
    }
    return cloned;
  }
}
