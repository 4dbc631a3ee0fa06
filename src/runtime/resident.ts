import type { Memory } from "./backend.ts";
import { arrayClassOf, bytesOf, type ElementArray, numberCount, signExtended, type TensorData } from "./elements.ts";
import type { Part } from "./growth.ts";

/** A tensor in the engine's memory. */
export interface Resident {
  readonly type: string;
  readonly shape: readonly number[];
  readonly address: number;
  /** For a call: the tensor that is meant, if this one is a room for it. */
  readonly part?: Part;
}

/** An input of a call. */
export type Passed = Resident | (TensorData & Pick<Resident, "part">);

export const byteLengthOf = ({ type, shape }: Pick<Resident, "type" | "shape">): number =>
  numberCount({ type, shape }) * arrayClassOf(type).BYTES_PER_ELEMENT;

/** A copy of the elements from `start` up to `end`, in row-major order. */
export function elementsIn(
  memory: Pick<Memory, "view">,
  { type, address }: Resident,
  start: number,
  end: number,
): ElementArray {
  const data = new (arrayClassOf(type))(end - start);
  bytesOf(data).set(memory.view(address + start * data.BYTES_PER_ELEMENT, data.byteLength));
  return signExtended(type, data);
}
