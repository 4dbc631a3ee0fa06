import {
  Builder,
  i1,
  type Machine,
  type Operation,
  poison,
  type ShapedData,
  UndefinedBehavior,
  type VectorType,
} from "../kit.ts";
import { lanesOf, type Vector } from "./shapes.ts";

declare module "../../ir/op-spec.ts" {
  interface Capabilities {
    /** The mask that `vector.mask` must give an op that it wraps. */
    maskType: VectorType;
  }
}

export const maskTypeOf = (type: VectorType): VectorType => type.withElement(i1);

/** Whether `op` is inside a `vector.mask`, which changes its meaning. */
export const isMasked = (op: Operation): boolean => op.parentOp?.name === "vector.mask";

/** The region of a `vector.mask` holds one op, so what that op needs is built outside. */
export const outsideMask = (op: Operation): Builder => Builder.before((isMasked(op) && op.parentOp) || op);

export const wrappingMask = (op: Operation): Vector | undefined =>
  isMasked(op) ? (op.parentOp?.operand(0) as Vector) : undefined;

/** Whether the lane at a row-major position takes part. */
export type LaneTest = (position: number) => boolean;

/** With no mask, every lane is on. */
export function laneTest(mask: ShapedData | undefined): LaneTest {
  return (position) => {
    const lane = mask?.elements[position];
    if (lane === poison) throw new UndefinedBehavior("a lane of the mask is poison");
    return lane !== 0n;
  };
}

/** The lanes that the `vector.mask` around `op`, if there is one, leaves on. */
export function enabledLanes(op: Operation, machine: Machine): LaneTest {
  const mask = wrappingMask(op);
  const lanes = mask && lanesOf(machine.read(mask));
  const isOn = laneTest(lanes);
  // A mask that is poison as a whole has one lane that stands for all.
  return lanes?.shape.length === 0 ? (): boolean => isOn(0) : isOn;
}
