import type { Region } from "../ir/block.ts";
import type { Operation } from "../ir/operation.ts";
import type { Value } from "../ir/value.ts";
import { syntaxOf } from "./op-syntax.ts";

/** A result's number within its group, as in `%0#2`. All but the first have -1 minus this as their label. */
export function numberInGroup({ label }: Value): number {
  return typeof label === "number" && label < -1 ? -1 - label : 0;
}

interface Counters {
  value: number;
  argument: number;
  conflict: number;
}

const PLAIN_NAME = /^(?!arg\d)[A-Za-z_$.-][\w$.-]*$/;

function sanitize(name: string): string {
  if (PLAIN_NAME.test(name)) return name;
  const escaped = name.replace(/ /g, "_").replace(/[^\w$.-]/g, (char) => char.charCodeAt(0).toString(16).toUpperCase());
  return /^(arg)?\d/.test(escaped) ? `_${escaped}` : escaped;
}

/**
 * Sets the `label` of every value and block, in MLIR's order: a region is numbered whole before the regions inside it,
 * which each go on from where it ended. The generic form uses no names, and never uses a number twice.
 */
class Namer {
  private counters: Counters = { value: 0, argument: 0, conflict: 0 };
  /** Names are never deleted: V8 keeps a deleted key in its chain, and one name in many regions would be quadratic. */
  private readonly isTaken = new Map<string, boolean>();
  private readonly takenOrder: string[] = [];

  constructor(private readonly isGeneric: boolean) {}

  private claim(value: Value, wanted: string): void {
    const base = sanitize(wanted);
    let name = base;
    while (this.isTaken.get(name)) name = `${base}_${this.counters.conflict++}`;
    this.isTaken.set(name, true);
    this.takenOrder.push(name);
    value.label = name;
  }

  nameResults(op: Operation): void {
    const { resultCount, def } = op;
    if (resultCount === 0) return;
    const given = this.isGeneric ? undefined : syntaxOf(def).resultNames;
    const names = typeof given === "function" ? given(def.view(op)) : given;
    for (let i = 0, first = 0; i < resultCount; i++) {
      const name = typeof names === "object" ? names[i] : i === 0 ? names : undefined;
      if (name) {
        this.claim(op.resultAt(i), name);
        first = i;
      } else op.resultAt(i).label = i === 0 ? this.counters.value++ : -1 - (i - first);
    }
  }

  nameRegions(regions: readonly Region[]): void {
    const outer = this.counters;
    const takenBefore = this.takenOrder.length;
    for (let i = regions.length - 1; i >= 0; i--) {
      if (!this.isGeneric) this.counters = { ...outer };
      this.nameRegions(this.nameRegion(regions[i]));
      if (this.takenOrder.length > takenBefore)
        for (const name of this.takenOrder.splice(takenBefore)) this.isTaken.set(name, false);
    }
    this.counters = outer;
  }

  /** Gives the regions directly inside. */
  private nameRegion(region: Region): Region[] {
    const owner = region.parentOp;
    const names =
      this.isGeneric || region.isEmpty ? undefined : owner?.def.spec.argumentNames?.(owner.def.view(owner), region);
    const inner: Region[] = [];
    for (let block = region.entry, number = 0; block; block = block.next) {
      block.label = number++;
      for (const argument of block.arguments) {
        const name = number === 1 ? names?.[argument.index] : undefined;
        if (name) this.claim(argument, name);
        else argument.label = number === 1 ? `arg${this.counters.argument++}` : this.counters.value++;
      }
      for (let op = block.first; op; op = op.next) {
        this.nameResults(op);
        for (let i = 0; i < op.regions.length; i++) inner.push(op.regions[i]);
      }
    }
    return inner;
  }
}

export function nameValues(root: Operation, isGeneric: boolean): void {
  const namer = new Namer(isGeneric);
  namer.nameResults(root);
  namer.nameRegions(root.regions);
}
