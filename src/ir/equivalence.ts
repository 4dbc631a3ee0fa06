import type { Block, Region } from "./block.ts";
import { HASH_MASK, mixHash } from "./interned.ts";
import { sameItems } from "./lists.ts";
import type { Operation } from "./operation.ts";
import type { Value } from "./value.ts";

/**
 * Hashes ops so that equivalent ones agree, for as long as no op is inserted. Region bodies count, or many loops over
 * one range would all collide.
 */
export class OpHasher {
  private readonly blockIds = new Map<Block | undefined, number>();

  /** By where it is defined, so that only blocks need a table. */
  private idOf({ block, definingOp, index }: Value): number {
    let id = this.blockIds.get(block);
    if (id === undefined) {
      id = this.blockIds.size;
      this.blockIds.set(block, id);
    }
    const scattered = Math.imul(mixHash(mixHash(id, definingOp?.position ?? -1), index), 0x2c1b3c6d);
    return (scattered ^ (scattered >>> 15)) & HASH_MASK;
  }

  hash(op: Operation, root: Operation = op): number {
    const { def, properties, regions } = op;
    let hash = mixHash(def.id, op.attributes.id);
    for (let i = 0; i < properties.length; i++) hash = mixHash(hash, properties[i]?.id ?? 0);
    for (let i = 0; i < op.resultCount; i++) hash = mixHash(hash, op.resultAt(i).type.id);
    let operands = 0;
    for (let i = 0; i < op.operandCount; i++) {
      const value = op.operand(i);
      const part = op !== root && root.contains(value.block?.parentOp) ? value.index : this.idOf(value);
      operands = def.is.commutative ? operands + part : mixHash(operands, part);
    }
    hash = mixHash(hash, operands);
    for (let i = 0; i < regions.length; i++)
      for (let block = regions[i].entry; block; block = block.next)
        for (let inner = block.first; inner; inner = inner.next) hash = mixHash(hash, this.hash(inner, root));
    return hash;
  }
}

/** Compares ops and regions, pairing up the values and blocks that they define. Locations do not count. */
export class Equivalence {
  private readonly pairs = new Map<Value | Block, Value | Block>();

  private same(a: Value | Block, b: Value | Block): boolean {
    return (this.pairs.get(a) ?? a) === b;
  }

  private pair(a: readonly Value[], b: readonly Value[]): boolean {
    for (let i = 0; i < a.length; i++) this.pairs.set(a[i], b[i]);
    return a.length === b.length && a.every((value, i) => value.type === b[i].type);
  }

  private sameOperands(a: Operation, b: Operation): boolean {
    if (a.operandCount !== b.operandCount) return false;
    if (a.uses.every(({ value }, i) => this.same(value, b.operand(i)))) return true;
    const unmatched = b.operands;
    const takeMatch = (value: Value): boolean => {
      const at = unmatched.findIndex((other) => this.same(value, other));
      return at >= 0 && unmatched.splice(at, 1).length > 0;
    };
    return a.def.is.commutative && a.operands.every(takeMatch);
  }

  ops(a: Operation, b: Operation): boolean {
    return (
      a.def === b.def &&
      a.attributes === b.attributes &&
      sameItems(a.properties, b.properties) &&
      this.sameOperands(a, b) &&
      this.pair(a.results, b.results) &&
      a.successors.length === b.successors.length &&
      a.successors.every((block, i) => this.same(block, b.successors[i])) &&
      a.regions.length === b.regions.length &&
      a.regions.every((region, i) => this.regions(region, b.regions[i]))
    );
  }

  regions(a: Region, b: Region): boolean {
    const [left, right] = [a.blocks, b.blocks];
    if (left.length !== right.length) return false;
    for (const [i, block] of left.entries()) this.pairs.set(block, right[i]);
    return left.every((block, i) => {
      const [ops, others] = [block.ops, right[i].ops];
      return (
        this.pair(block.arguments, right[i].arguments) &&
        ops.length === others.length &&
        ops.every((op, at) => this.ops(op, others[at]))
      );
    });
  }
}
