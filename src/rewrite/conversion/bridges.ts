import { Builder } from "../../ir/builder.ts";
import { required, sameItems } from "../../ir/lists.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import { Operation } from "../../ir/operation.ts";
import { type Type, UnrankedMemRefType } from "../../ir/types.ts";
import { typesOf, Value } from "../../ir/value.ts";
import type { Rewriter } from "../rewriter.ts";
import { CAST_NAME, reconcileCasts } from "./reconcile.ts";
import type { TypeConversion } from "./type-converter.ts";

/** Where a cast of `values` goes: right after the last of their definitions. */
function placeAfter(values: readonly Value[]): Builder {
  const latest = values.reduce((last, value) =>
    value.definingOp && (!last.definingOp || (value.block === last.block && last.definingOp.isBefore(value.definingOp)))
      ? value
      : last,
  );
  const block = required(latest.block, "block");
  return new Builder(block, latest.definingOp ? latest.definingOp.next : block.first, latest.location);
}

const shareBlock = (values: readonly Value[]): boolean =>
  values.length > 0 && values.every(({ block }) => block === values[0].block);

/**
 * The casts between converted and unconverted code, which keep the program valid after every rewrite. A source cast
 * gives converted values their original type, and a target cast gives an unconverted value its new types.
 */
export class Bridges {
  private readonly castDef: AnyOpDef;
  private readonly sourceCasts = new Set<Operation>();
  /** Each with the original type that it stands for. */
  private readonly targetCasts = new Map<Operation, Type>();
  private readonly targetCastOf = new Map<Value, Operation>();
  /** Target casts, by when the ops that need them come up in the program. */
  private readonly targetOrder = new Set<Operation>();

  constructor(
    private readonly rewriter: Rewriter,
    private readonly conversion: TypeConversion,
  ) {
    this.castDef = required(rewriter.context.op(CAST_NAME), "builtin dialect");
  }

  has(op: Operation): boolean {
    return op.def === this.castDef && (this.sourceCasts.has(op) || this.targetCasts.has(op));
  }

  private cast(b: Builder, inputs: readonly Value[], types: readonly Type[]): Operation {
    return b.insert(new Operation(this.castDef, b.location, inputs, types));
  }

  private liveTargetCastOf(value: Value): Operation | undefined {
    const cast = this.targetCastOf.get(value);
    return cast?.isErased ? undefined : cast;
  }

  /** The values that `value` was replaced by, or else itself. */
  replacementsOf(value: Value): readonly Value[] {
    const cast = value.definingOp;
    return cast && this.sourceCasts.has(cast) ? cast.operands : [value];
  }

  /** `value` as values of `types`. */
  convert(value: Value, types: readonly Type[]): readonly Value[] {
    if (types.length === 0) return [];
    if (types.length === 1 && types[0] === value.type) return [value];
    const inputs = this.replacementsOf(value);
    if (sameItems(typesOf(inputs), types)) return inputs;
    const known = this.liveTargetCastOf(value);
    if (known && sameItems(typesOf(known.results), types)) return known.results;
    const cast = this.cast(placeAfter(shareBlock(inputs) ? inputs : [value]), inputs, types);
    this.targetCasts.set(cast, value.type);
    this.targetCastOf.set(value, cast);
    return cast.results;
  }

  /** Makes the users of `original` use `replacements`, through a cast that is built at `b` if their types differ. */
  replace(b: Builder, original: Value, replacements: readonly Value[]): void {
    if (!original.isUsed) return;
    if (replacements.length === 1 && replacements[0].type === original.type) {
      original.replaceUsesWith(replacements[0]);
      return;
    }
    const source = this.cast(b, replacements, original.type.alone);
    this.sourceCasts.add(source);
    const target = this.liveTargetCastOf(original);
    if (target && sameItems(typesOf(target.results), typesOf(replacements))) target.replaceWith(replacements);
    else if (target) {
      target.setOperands(replacements);
      this.targetCastOf.set(source.result, target);
    }
    original.replaceUsesWith(source.result);
  }

  /** Records that the conversion has come to `op`, which may have been converted earlier together with another. */
  noteOperandsOf(op: Operation): void {
    for (let i = 0; i < op.operandCount; i++) {
      const operand = op.operand(i);
      const cast = this.targetCastOf.get(operand) ?? operand.definingOp;
      if (cast && this.targetCasts.has(cast)) this.targetOrder.add(cast);
    }
  }

  /** Erases the casts that are not needed, and puts the others where MLIR has them. */
  private tidy(): void {
    for (const source of this.sourceCasts) {
      const target = source.isUsed ? this.liveTargetCastOf(source.result) : undefined;
      if (!target?.isUsed || !shareBlock(target.operands)) continue;
      source.moveAfter(target);
      source.setOperands(target.results);
    }
    const casts = new Set([...this.targetOrder, ...this.targetCasts.keys(), ...this.sourceCasts]);
    for (const cast of casts) if (cast.isErased) casts.delete(cast);
    reconcileCasts(casts);
    // The descriptor of an unranked memref lies in memory, which may be filled in after its address is known.
    const mayMove = (cast: Operation): boolean =>
      shareBlock(cast.operands) && !cast.results.some(({ type }) => type instanceof UnrankedMemRefType);
    for (const cast of casts) if (!cast.isErased && mayMove(cast)) placeAfter(cast.operands).insert(cast);
  }

  private materialize(cast: Operation, original: Type, side: "materializeSource" | "materializeTarget"): void {
    const build = cast.isErased ? undefined : this.conversion[side]?.(cast.operands, typesOf(cast.results), original);
    if (!build) return;
    const name = `${this.conversion.name}-materialize-${side === "materializeSource" ? "source" : "target"}`;
    this.rewriter.apply(name, cast, (b) => {
      const values = build(b);
      cast.replaceWith(values instanceof Value ? [values] : values);
    });
  }

  /** Ends the conversion of what is inside `root`. */
  finish(root: Operation): void {
    if (this.sourceCasts.size + this.targetCasts.size === 0) return;
    if (!this.rewriter.apply("tidy-conversion-casts", root, () => this.tidy())) return;
    for (const [cast, original] of this.targetCasts) this.materialize(cast, original, "materializeTarget");
    for (const cast of this.sourceCasts) this.materialize(cast, cast.result.type, "materializeSource");
  }
}
