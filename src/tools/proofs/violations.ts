import { elementsOfData } from "../../interpreter/tensors.ts";
import { type Data, poison, type Scalar, ShapedData } from "../../ir/data.ts";
import { required, sameItems } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { elementOf, FloatType, isNumberType, type NumberType } from "../../ir/types.ts";
import type { Behavior, Observed } from "../values/observe.ts";
import { counterpartsOf } from "../values/refinement.ts";
import { looseFlagsOf } from "../values/rounding.ts";
import type { Bridge } from "../values/signatures.ts";
import { BOOL, FALSE, type Formula, TOO_MUCH, TRUE, Unprovable } from "./formulas.ts";
import type { Outcome } from "./paths.ts";
import { SymbolicObserver } from "./symbolic-observer.ts";
import type { Unknowns } from "./unknowns.ts";

/** For each version, over all its paths and all the placements of its buffers. */
export const MAX_STEPS = 100_000;

/** States how a new version could fail to refine the original, as formulas over their unknown arguments. */
export class Violations {
  private readonly observers: readonly SymbolicObserver[];
  private readonly stepsLeft = [MAX_STEPS, MAX_STEPS];

  constructor(
    private readonly unknowns: Unknowns,
    private readonly before: Operation,
    after: Operation,
    private readonly bridge: Bridge,
  ) {
    this.observers = [before, after].map((fn) => new SymbolicObserver(fn, unknowns));
  }

  private behaviorOf(version: 0 | 1, args: readonly Data[]): Outcome<Behavior> {
    const { unknowns } = this;
    const run = (): Behavior => {
      const behavior = this.observers[version].observe(args, 0, this.stepsLeft[version]);
      const { stop, steps, effects } = behavior;
      this.stepsLeft[version] -= steps;
      if (stop?.reason === "undefined-behavior") throw stop;
      if (stop) throw new Unprovable(stop.reason === "out-of-steps" ? TOO_MUCH : stop.message);
      if (effects.length > 0) throw new Unprovable("the programs print, or call a function without a body");
      if (behavior.values.some(({ value }) => typeof value === "string"))
        throw new Unprovable("a result holds no numbers");
      return behavior;
    };
    return unknowns.paths.explore(run, (condition, yes, no) => {
      const joined = (each: Observed, i: number): Observed => {
        const value = unknowns.join(each.type, condition, each.value as Data, no.values[i].value as Data);
        return { ...each, value: value as Observed["value"] };
      };
      return { ...yes, values: yes.values.map(joined) };
    });
  }

  private laneViolation(type: NumberType, before: Scalar, after: Scalar, ignoresSignOfZero: boolean): Formula {
    if (before === poison || Object.is(before, after)) return FALSE;
    const { unknowns } = this;
    const { formulas } = unknowns;
    const both: Scalar[] = [before, after];
    const terms = both.map((each) => unknowns.termOf(each, type));
    const isEqual = ignoresSignOfZero && type instanceof FloatType ? formulas.apply(BOOL, "fp.eq", ...terms) : FALSE;
    const differs = formulas.not(formulas.or(formulas.same(terms[0], terms[1]), isEqual));
    const [was, is] = both.map((each) => unknowns.partsOf(each, type).poisonWhen);
    return formulas.and(formulas.not(was), formulas.or(is, differs));
  }

  /** Whether the original's result at `position` comes straight from an op with the flag `nsz`. */
  private hasSignlessZero(position: number): boolean {
    const [only, other] = this.before.regions[0].blocks;
    const producer = other ? undefined : only.terminator.operands[position]?.definingOp;
    return producer !== undefined && looseFlagsOf(producer).includes("nsz");
  }

  /** The new version refines the original on `args` unless one of these can hold. */
  on(args: readonly Data[]): Formula[] {
    const { formulas } = this.unknowns;
    const before = this.behaviorOf(0, args);
    if (!before.result) return [];
    const after = this.behaviorOf(1, this.bridge.arguments(args, before.result, 0));
    const counterparts = after.result ? counterpartsOf(before.result, this.bridge.behavior(after.result)) : [];
    const ofValue = ({ type, value }: Observed, i: number): Formula[] => {
      const element = elementOf(elementOf(type));
      if (!isNumberType(element)) throw new Unprovable(`the solver has no model of '${type}'`);
      if (value === poison || !after.result) return [];
      const expected = elementsOfData(value as Data);
      const counterpart = required(counterparts[i], "value of the new version") as Data;
      const actual = counterpart === poison ? ShapedData.filled(expected.shape, poison) : elementsOfData(counterpart);
      if (!sameItems(expected.shape, actual.shape)) return [TRUE];
      const isSignless = this.hasSignlessZero(i);
      return Array.from(expected.elements, (lane, at) =>
        this.laneViolation(element, lane, actual.elements[at], isSignless),
      );
    };
    const all = [after.undefinedWhen, ...before.result.values.flatMap(ofValue)];
    return all.map((each) => formulas.and(formulas.not(before.undefinedWhen), each)).filter((each) => each !== FALSE);
  }
}
