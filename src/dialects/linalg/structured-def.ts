import { InvalidChange } from "../../ir/observer.ts";
import {
  type AffineMap,
  Block,
  Builder,
  type Data,
  type DictionaryAttr,
  DYNAMIC,
  type Effect,
  type Location,
  type OpBehavior,
  OpDef,
  type Operation,
  type OpParts,
  reads,
  type Slots,
  typesOf,
  type Value,
  type View,
  writes,
} from "../kit.ts";
import type { IteratorType } from "./attributes.ts";
import { Yield } from "./body-ops.ts";
import { evaluateStructured } from "./evaluate-structured.ts";
import { resultSizes } from "./sizes.ts";
import {
  isBuffer,
  isTensor,
  type LoopNest,
  operandsOf,
  rankOf,
  type Structured,
  scalarTypeOf,
  shapeOf,
} from "./structured.ts";
import { verifyStructured } from "./verify-structured.ts";

/** The element types do not suit the computation that a named op implies. */
export class UnfitOperands extends Error {
  override readonly name: string = "UnfitOperands";
}

/** What sets one structured op apart. All else follows from it. */
export interface StructuredSpec<S extends Slots> {
  /** The operands after the inputs. */
  destinations(op: View<S>): readonly Value[];
  /** Must cope with operands of any number and rank, since the verifier calls it. */
  loops(op: View<S>): { readonly indexingMaps: readonly AffineMap[]; readonly iteratorTypes: readonly IteratorType[] };
  /** The number of inputs of a named op, given the attributes as they were written. */
  arity?(attributes: DictionaryAttr): number;
  /** The body that goes without saying. It is built with the op, unless one is given. */
  impliedBody?(b: Builder, args: readonly Value[], op: View<S>): Value;
}

function effectsOf(nest: Structured): Effect[] {
  const readInits = nest.inits.filter((_, i) => nest.body.arguments[nest.inputs.length + i].isUsed);
  return [...[...nest.inputs, ...readInits].filter(isBuffer).map(reads), ...nest.inits.filter(isBuffer).map(writes)];
}

/** Sizes that disagree are undefined behaviour. */
function sizesMustAgree(nest: LoopNest): boolean {
  const operands = operandsOf(nest);
  if (!operands.some((operand) => shapeOf(operand).includes(DYNAMIC))) return true;
  const indexed = nest.indexingMaps.filter((_, i) => rankOf(operands[i]) > 0);
  return indexed.length === 1 && indexed[0].isPermutation;
}

function sharedBehavior<S extends Slots>(spec: StructuredSpec<S>): Partial<OpBehavior<S>> {
  const nestOf = (view: View<S>): Structured => {
    const { op } = view;
    const inits = spec.destinations(view);
    const inputs = op.operands.slice(0, op.operandCount - inits.length);
    const { indexingMaps, iteratorTypes } = spec.loops(view);
    return { op, inputs, inits, indexingMaps, iteratorTypes, body: op.regions[0].body };
  };
  return {
    implicitTerminator: Yield.name,
    structured: (view) => (view.op.regions[0]?.entry ? nestOf(view) : undefined),
    inferResults: (view) => typesOf(spec.destinations(view).filter(isTensor)),
    effects: (view) => (view.op.uses.some((use) => isBuffer(use.value)) ? effectsOf(nestOf(view)) : []),
    speculatable: (view) => view.op.results.length > 0 && sizesMustAgree(nestOf(view)),
    resultShapes: (view) => (b) => resultSizes(b, nestOf(view)).slice(0, view.op.results.length),
    evaluate: (args, view, machine) => evaluateStructured(nestOf(view), Object.values(args).flat() as Data[], machine),
  };
}

/** The definition of a structured op. Building one infers its results, and its body if that is implied. */
export class StructuredOpDef<S extends Slots> extends OpDef<S> {
  constructor(
    mnemonic: string,
    readonly own: Partial<S> & OpBehavior<S> & StructuredSpec<S>,
  ) {
    super(`linalg.${mnemonic}`, {
      ...sharedBehavior(own),
      ...own,
      traits: ["recursiveEffects", ...(own.traits ?? [])],
      verifyRegions: (view: View<S>) => verifyStructured(view.op) || own.verifyRegions?.(view),
    });
  }

  override assemble(parts: OpParts, location: Location): Operation {
    const op = super.assemble(parts, location);
    if (!this.own.impliedBody || !op.regions[0].isEmpty) return op;
    const body = new Block(op.operands.map(scalarTypeOf), location);
    op.regions[0].insert(body);
    const b = new Builder(body, undefined, location);
    try {
      b.create(Yield, { values: [this.own.impliedBody(b, body.arguments, this.view(op))] });
    } catch (error) {
      throw error instanceof UnfitOperands ? new InvalidChange(`custom op '${this.name}' ${error.message}`) : error;
    }
    return op;
  }
}

type SlotsOf<O, A, R, G> = { operands: O; attributes: A; results: R; regions: G; successors: Record<never, never> };

export function defineStructuredOp<
  O extends Slots["operands"],
  R extends Slots["results"],
  const G extends Slots["regions"],
  A extends Slots["attributes"] = Record<never, never>,
>(
  mnemonic: string,
  spec: { operands: O; attributes?: A; results: R; regions: G } & NoInfer<
    OpBehavior<SlotsOf<O, A, R, G>> & StructuredSpec<SlotsOf<O, A, R, G>>
  >,
): OpDef<SlotsOf<O, A, R, G>> {
  return new StructuredOpDef<SlotsOf<O, A, R, G>>(mnemonic, spec);
}
