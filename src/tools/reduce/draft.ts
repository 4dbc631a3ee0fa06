import { Constant } from "../../dialects/arith/ops.ts";
import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import type { Block } from "../../ir/block.ts";
import { Builder } from "../../ir/builder.ts";
import { numberAttribute } from "../../ir/constants.ts";
import { dominates } from "../../ir/dominance.ts";
import { isDead } from "../../ir/effects.ts";
import { append } from "../../ir/groups.ts";
import { Operation } from "../../ir/operation.ts";
import { lookupSymbol, symbolReferences } from "../../ir/symbols.ts";
import { elementOf, IntegerType, isNumberType, MemRefType, type Type, VectorType } from "../../ir/types.ts";
import { typesOf, type Value } from "../../ir/value.ts";
import { deriveSignature, returnsOf, signatureOf, without } from "./functions.ts";

/**
 * What takes the place of a value that goes. A new parameter hides the most from the program under test. The other two
 * leave signatures alone: a value that is at hand, or else a constant.
 */
export type StandIn = "parameter" | "neighbour" | "constant";

/** A constant, or the cast of nothing that stands in for a value of a type that has no constants. */
export function isLeaf(op: Operation): boolean {
  return op.has("constant") || (op.def === UnrealizedConversionCast && op.uses.length === 0);
}

function hasConstants(type: Type): boolean {
  const element = elementOf(type);
  const isSignless = !(element instanceof IntegerType) || element.signedness === "signless";
  return (
    isNumberType(element) &&
    isSignless &&
    !(type instanceof MemRefType || (type instanceof VectorType && type.isScalable))
  );
}

function constantBefore(anchor: Operation, type: Type): Value {
  const value = hasConstants(type) && numberAttribute(type, 0);
  const b = Builder.before(anchor);
  return value ? b.create(Constant, { value }) : b.create(UnrealizedConversionCast, { outputs: [type] })[0];
}

function neighbourOf(anchor: Operation, type: Type, isKept: (value: Value) => boolean): Value | undefined {
  const fits = (value: Value): boolean => value.type === type && value.definingOp !== anchor && isKept(value);
  let found = anchor.operands.find(fits);
  for (let op: Operation | undefined = anchor; op && !found; op = op.parentOp) {
    found = op.block?.region?.entry?.arguments.find(fits);
    if (op.parentOp?.has("isolatedFromAbove")) break;
  }
  return found;
}

/** A copy of a module that is being cut down, with the repairs that keep it valid. */
export class Draft {
  private readonly changedFunctions = new Set<Operation>();
  private readonly released = new Set<Value>();
  private knownReferences: Map<Operation, Operation[]> | undefined;

  constructor(readonly module: Operation) {}

  /** The ops that name `symbol`. The first call must come before any symbol is erased. */
  referencesTo(symbol: Operation): Operation[] {
    this.knownReferences ??= indexReferences(this.module);
    return this.knownReferences.get(symbol)?.filter((user) => !user.isErased) ?? [];
  }

  /** The function whose parameters `op` sees, if nothing else depends on its signature. */
  private openFunction(op: Operation): Operation | undefined {
    const func = op.findParent((parent) => parent.has("isolatedFromAbove"));
    return func && signatureOf(func) && this.referencesTo(func).length === 0 ? func : undefined;
  }

  /** A value of `type` that `anchor` may use, and that is none of `leaving`. */
  standIn(anchor: Operation, type: Type, kind: StandIn, leaving?: ReadonlySet<Value>): Value {
    const func = kind === "parameter" && this.openFunction(anchor);
    if (func) {
      this.changedFunctions.add(func);
      return func.regions[0].body.addArgument(type, anchor.location);
    }
    const neighbour = kind === "neighbour" && neighbourOf(anchor, type, (value) => !leaving?.has(value));
    return neighbour || constantBefore(anchor, type);
  }

  /** Leaves `values` unused. */
  retire(values: Iterable<Value>, kind: StandIn): void {
    const leaving = new Set(values);
    for (const value of leaving) {
      const anchor = value.isUsed && (value.definingOp ?? value.block?.first);
      if (anchor) value.replaceUsesWith(this.standIn(anchor, value.type, kind, leaving));
    }
  }

  /** Notes that `values` lose a use. */
  release(values: readonly Value[]): void {
    for (const value of values) this.released.add(value);
  }

  /** Erases `op`, and the ops that name it. */
  erase(op: Operation, kind: StandIn): void {
    const doomed = new Set([op]);
    for (const each of doomed) for (const user of this.referencesTo(each)) doomed.add(user);
    for (const each of doomed) {
      if (each.isErased) continue;
      this.retire(each.results, kind);
      each.walk((inner) => this.release(inner.operands));
      each.erase();
    }
  }

  /** Erases blocks that no other block branches to. */
  eraseBlocks(blocks: readonly Block[]): void {
    const values = blocks.flatMap((block) => [...block.arguments, ...block.ops.flatMap((op) => op.results)]);
    for (const block of blocks) block.walk((op) => this.release(op.operands));
    for (const block of blocks) block.erase();
    for (const value of values) for (const use of value.uses) use.set(this.standIn(use.owner, value.type, "parameter"));
  }

  /** Puts an op without the results at `positions` in the place of `op`. */
  dropResults(op: Operation, positions: ReadonlySet<number>): void {
    this.retire(
      op.results.filter(({ index }) => positions.has(index)),
      "parameter",
    );
    const kept = without(op.results, positions);
    const { def, location, operands, properties, attributes, regions, successors } = op;
    const copy = new Operation(def, location, operands, typesOf(kept), properties, attributes, regions, successors);
    Builder.before(op).insert(copy);
    for (const [i, result] of kept.entries()) result.replaceUsesWith(copy.results[i]);
    op.erase();
  }

  /** Returns the values that lost their last use, or the program under test would discard them unseen. */
  returnOrphans(): void {
    const orphans = new Map<Operation, Value[]>();
    for (const value of this.released) {
      const op = value.definingOp;
      const func = op && !op.isErased && !op.isUsed && !isLeaf(op) && this.openFunction(op);
      if (func && func === op.parentOp) append(orphans, func, value);
    }
    for (const [func, values] of orphans) {
      const exits = returnsOf(func);
      const reaching = values.filter((value) => exits.some((exit) => dominates(value, exit)));
      for (const exit of exits) {
        const added = reaching.map((value) =>
          dominates(value, exit) ? value : this.standIn(exit, value.type, "parameter"),
        );
        exit.setOperands([...exit.operands, ...added]);
      }
      this.changedFunctions.add(func);
    }
  }

  /** Erases the ops that `where` accepts among those that lost their last use, and so on up their operands. */
  eraseOrphans(where: (op: Operation) => boolean = isDead): void {
    const pending = [...this.released];
    for (let value = pending.pop(); value; value = pending.pop()) {
      const op = value.definingOp;
      if (!op || op.isErased || op.isUsed || !where(op)) continue;
      op.walk(({ uses }) => {
        for (const use of uses) pending.push(use.value);
      });
      op.erase();
    }
  }

  finish(): void {
    for (const func of this.changedFunctions) if (!func.isErased && !func.regions[0].isEmpty) deriveSignature(func);
  }
}

function indexReferences(module: Operation): Map<Operation, Operation[]> {
  const references = new Map<Operation, Operation[]>();
  module.walk((user) => {
    for (const reference of symbolReferences(user)) {
      const symbol = lookupSymbol(user, reference);
      if (symbol) append(references, symbol, user);
    }
  });
  return references;
}
