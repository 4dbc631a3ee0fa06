import {
  Builder,
  cannotFail,
  type Operation,
  type Rewriter,
  type Rule,
  required,
  typesOf,
  Value,
  VectorType,
} from "../../../../dialects/kit.ts";
import { isMasked } from "../../../../dialects/vector/maskable.ts";
import { laneCount } from "../../../../dialects/vector/shapes.ts";
import { subsetTransferRules } from "../../../../passes/fold-tensor-subset-ops.ts";
import { lower } from "../../../../rewrite/lower.ts";
import { functionsOf } from "../../../functions.ts";
import { retype, viewedAs } from "../../../retyping/retype.ts";
import type { Target } from "../../../target.ts";
import { cannotCompile } from "../../../unsupported.ts";
import { Lanes, type Source } from "./lanes.ts";
import { LANEWISE } from "./lanewise.ts";
import { RegisterFile } from "./pieces.ts";
import type { Recipe } from "./site.ts";
import { sum } from "./sums.ts";
import { splittingWholeAccesses, wholeAccess } from "./transfers.ts";

/** Past these, unrolled code would be too long. */
const MAX_LANES = 4096;
const MAX_LANES_IN_ALL = 200_000;
/** Pieces are asked for recursively, so a longer chain of ops is cut. */
const MAX_DEPTH = 32;

const COOKBOOKS = [wholeAccess, sum, ...LANEWISE];

const isVector = ({ type }: Pick<Value, "type">): boolean => type instanceof VectorType;
const touchesVectors = (op: Operation): boolean => op.operands.some(isVector) || op.results.some(isVector);
const onlyPassesVectors = ({ def }: Operation): boolean => def.dialect === "scf";

function recipeFor(op: Operation): Recipe | undefined {
  if (!touchesVectors(op)) return undefined;
  for (const cookbook of COOKBOOKS) {
    const recipe = cookbook(op);
    if (recipe) return recipe;
  }
  return undefined;
}

/** Whether `module` has vectors, and all of them can be in registers. None can cross a call. */
export function fitsRegisters(module: Operation): boolean {
  let lanes = 0;
  let fits = true;
  module.walk((op) => {
    if (!touchesVectors(op)) return;
    const most = Math.max(...typesOf([...op.operands, ...op.results]).map(laneCount));
    lanes += most;
    fits &&= most <= MAX_LANES && (op.def.dialect === "vector" || onlyPassesVectors(op) || recipeFor(op) !== undefined);
  });
  const takesVectors = (fn: Operation): boolean => fn.regions[0].body.arguments.some(isVector);
  return fits && lanes > 0 && lanes <= MAX_LANES_IN_ALL && !functionsOf(module).some(takesVectors);
}

/** Replaces the vector ops of one function. They stay until the end, to mark where each one's pieces belong. */
class Unroller {
  private readonly lanes = new Map<Value, Lanes>();
  private readonly replaced = new Set<Operation>();

  constructor(private readonly registers: RegisterFile) {}

  private readonly lanesOf = (value: Value): Lanes => {
    let lanes = this.lanes.get(value);
    if (!lanes) {
      lanes = this.cutUp(value);
      this.lanes.set(value, lanes);
    }
    return lanes;
  };

  /** A scalar, or a vector that comes from a loop or a branch. */
  private cutUp(value: Value): Lanes {
    const { definingOp } = value;
    const block = required(value.block, "block");
    const b = definingOp ? Builder.after(definingOp) : new Builder(block, block.first, block.parentOp?.location);
    const values = viewedAs(b, [value], this.registers.typesFor(value.type));
    return Lanes.holding(b, this.registers.piecesOf(value.type), values);
  }

  private define(b: Builder, op: Operation, result: Value, source: Source): void {
    const depth = 1 + Math.max(0, ...op.operands.map((operand) => this.lanes.get(operand)?.depth ?? 0));
    const lanes = new Lanes(b, source, depth);
    const pieces = this.registers.piecesOf(result.type);
    const mayWait = depth <= MAX_DEPTH && (cannotFail(op) || op.def.dialect === "vector");
    if (!isVector(result)) result.replaceUsesWith(lanes.at([0]));
    else
      this.lanes.set(
        result,
        mayWait
          ? lanes
          : Lanes.holding(
              b,
              pieces,
              pieces.map((piece) => lanes.at(piece)),
            ),
      );
  }

  private replace(op: Operation, recipe: Recipe): void {
    const b = Builder.before(op);
    for (const [i, made] of recipe({ b, registers: this.registers, lanesOf: this.lanesOf }).entries())
      if (made instanceof Value) op.results[i].replaceUsesWith(made);
      else this.define(b, op, op.results[i], made);
    this.replaced.add(op);
  }

  /** Gives a loop, a branch or their terminators the pieces of the vectors that were replaced. */
  private passPieces(op: Operation): void {
    for (const use of op.uses) {
      const { type, definingOp } = use.value;
      if (!definingOp || !this.replaced.has(definingOp)) continue;
      const pieces = this.registers.piecesOf(type).map((piece) => this.lanesOf(use.value).at(piece));
      use.set(viewedAs(Builder.before(op), pieces, [type])[0]);
    }
  }

  run(fn: Operation): void {
    const ops: Operation[] = [];
    fn.walk((op) => touchesVectors(op) && !isMasked(op) && ops.push(op));
    for (const op of ops) {
      const recipe = recipeFor(op);
      if (recipe) this.replace(op, recipe);
      else if (onlyPassesVectors(op)) this.passPieces(op);
      else cannotCompile(op);
    }
    for (const op of [...this.replaced].reverse()) op.erase();
  }
}

/** Leaves only vectors that the target has. An op with no recipe goes by `tensorRules`, which compute it on tensors. */
export function vectorsToRegisters(
  module: Operation,
  rewriter: Rewriter,
  target: Target,
  tensorRules: readonly Rule[],
): void {
  const registers = new RegisterFile(target);
  const unlessInRegisters = (rule: Rule): Rule => ({
    ...rule,
    attempt: (op) => (recipeFor(op) ? undefined : rule.attempt(op)),
  });
  lower(module, rewriter, subsetTransferRules);
  lower(module, rewriter, [splittingWholeAccesses()]);
  lower(module, rewriter, tensorRules.map(unlessInRegisters));
  for (const fn of functionsOf(module))
    rewriter.apply("unroll-vectors-into-registers", fn, () => new Unroller(registers).run(fn));
  retype(module, rewriter, { name: "vectors-to-pieces", convert: (type) => registers.typesFor(type) });
}
