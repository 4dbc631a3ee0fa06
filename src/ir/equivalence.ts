import type { Block, Region } from "./block.ts";
import { sameItems } from "./lists.ts";
import type { Operation } from "./operation.ts";
import type { Value } from "./value.ts";

const mix = (hash: number, part: number): number => (Math.imul(hash, 0x01000193) + part) & 0x3fffffff;

/** Hashes ops so that equivalent ones agree. Region bodies count, or many loops over one range would all collide. */
export class OpHasher {
  private readonly ids = new Map<object, number>();

  private idOf(thing: object): number {
    let id = this.ids.get(thing);
    if (id === undefined) {
      id = Math.imul(this.ids.size + 1, 0x2c1b3c6d) >>> 2;
      this.ids.set(thing, id);
    }
    return id;
  }

  hash(root: Operation): number {
    let hash = 0;
    root.walk((op) => {
      hash = mix(mix(hash, this.idOf(op.def)), op.attributes.id);
      for (const property of op.properties) if (property) hash = mix(hash, property.id);
      for (const result of op.results) hash = mix(hash, result.type.id);
      const isCommutative = op.def.is.commutative;
      let operands = 0;
      for (const { value } of op.uses) {
        const part = op !== root && root.contains(value.block?.parentOp) ? value.index : this.idOf(value);
        operands = isCommutative ? operands + part : mix(operands, part);
      }
      hash = mix(hash, operands);
    });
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
