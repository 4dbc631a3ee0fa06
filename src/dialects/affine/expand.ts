import * as arith from "../arith/ops.ts";
import {
  AffineBinary,
  AffineConstant,
  AffineDim,
  type AffineExpr,
  type AffineMap,
  AffineSymbol,
  type Builder,
  bool,
  constantInt,
  index,
  required,
  type Value,
} from "../kit.ts";
import * as scf from "../scf/loop-ops.ts";
import type { Index } from "./applied-map.ts";
import { constantBound, For } from "./control-ops.ts";

/** A size, or the counter of a loop that starts at a natural number. */
function isNeverNegative({ definingOp, block, index: position }: Value): boolean {
  if (definingOp) return Boolean(definingOp.ask("measuresOperand"));
  const owner = position === 0 ? block?.parentOp : undefined;
  const [counted, affine] = [scf.For.match(owner), For.match(owner)];
  const start = affine
    ? constantBound(affine.lowerBoundMap)
    : counted && !counted.unsignedCmp && constantInt(counted.lowerBound);
  return typeof start === "bigint" && start >= 0n;
}

/** Arithmetic on index values, at one place. */
export class IndexArithmetic {
  constructor(private readonly b: Builder) {}

  constant(value: number | bigint): Index {
    return arith.indexValue(this.b, value);
  }

  add(lhs: Index, rhs: Index, overflowFlags: arith.OverflowFlags = []): Index {
    return this.b.create(arith.AddI, { lhs, rhs, overflowFlags }).as(index);
  }

  sub(lhs: Index, rhs: Index): Index {
    return this.b.create(arith.SubI, { lhs, rhs }).as(index);
  }

  mul(lhs: Index, rhs: Index, overflowFlags: arith.OverflowFlags = ["nsw"]): Index {
    return this.b.create(arith.MulI, { lhs, rhs, overflowFlags }).as(index);
  }

  /** Rounds towards zero. */
  div(lhs: Index, rhs: Index): Index {
    return this.b.create(arith.DivSI, { lhs, rhs }).as(index);
  }

  compare(predicate: arith.IntegerPredicate, lhs: Index, rhs: Index): Value {
    return this.b.create(arith.CmpI, { predicate, lhs, rhs });
  }

  select(condition: Value, true_value: Index, false_value: Index): Index {
    return this.b.create(arith.Select, { condition: condition.as(bool), true_value, false_value }).as(index);
  }

  // The three divisions below take a positive divisor, and need only a division that rounds towards zero.

  mod(lhs: Index, rhs: Index, zero?: Index, overflowFlags?: arith.OverflowFlags): Index {
    const remainder = this.b.create(arith.RemSI, { lhs, rhs }).as(index);
    const isNegative = this.compare("slt", remainder, zero ?? this.constant(0));
    return this.select(isNegative, this.add(remainder, rhs, overflowFlags), remainder);
  }

  /** a < 0 ? -1 - (-1 - a) / b : a / b */
  floorDiv(lhs: Index, rhs: Index): Index {
    const [zero, minusOne] = [this.constant(0), this.constant(-1)];
    const isNegative = this.compare("slt", lhs, zero);
    const quotient = this.div(this.select(isNegative, this.sub(minusOne, lhs), lhs), rhs);
    return this.select(isNegative, this.sub(minusOne, quotient), quotient);
  }

  /** a <= 0 ? -(-a / b) : (a - 1) / b + 1, as in MLIR. The negations cancel, and are left out where `-a` could overflow. */
  ceilDiv(lhs: Index, rhs: Index): Index {
    const [zero, one] = [this.constant(0), this.constant(1)];
    const isNotPositive = this.compare("sle", lhs, zero);
    const signed = (value: Index): Index => (isNeverNegative(lhs) ? this.sub(zero, value) : value);
    const quotient = this.div(this.select(isNotPositive, signed(lhs), this.sub(lhs, one)), rhs);
    return this.select(isNotPositive, signed(quotient), this.add(quotient, one));
  }
}

const METHODS = { "+": "add", "*": "mul", mod: "mod", floordiv: "floorDiv", ceildiv: "ceilDiv" } as const;

/** Computes `expr` with arith ops. */
export function expandExpr(
  b: Builder,
  expr: AffineExpr,
  dims: readonly Index[],
  symbols: readonly Index[] = [],
): Index {
  const arithmetic = new IndexArithmetic(b);
  const expand = (part: AffineExpr): Index => {
    if (part instanceof AffineBinary) return arithmetic[METHODS[part.operator]](expand(part.lhs), expand(part.rhs));
    if (part instanceof AffineConstant) return arithmetic.constant(part.value);
    const operand =
      part instanceof AffineDim ? dims[part.position] : part instanceof AffineSymbol && symbols[part.position];
    return required(operand || undefined, `operand for '${part}'`);
  };
  return expand(expr);
}

/** Computes each result of `map` with arith ops. `operands` are the dimensions and then the symbols. */
export function expandMap(b: Builder, map: AffineMap, operands: readonly Index[]): Index[] {
  const symbols = operands.slice(map.dimCount);
  return map.results.map((result) => expandExpr(b, result, operands, symbols));
}
