import { Pool } from "../../ir/interned.ts";
import { AffineDim, type AffineExpr, AffineMap } from "../kit.ts";

/** How far a window moves from one output to the next, and how far apart its taps are, along each spatial axis. */
export interface Window {
  readonly strides?: readonly number[];
  readonly dilations?: readonly number[];
}

const known = new Pool<readonly AffineMap[]>();
const lettersOf = (text: string): string[] => text.match(/[a-z]/gi) ?? [];

/**
 * Reads indexing maps written like an einsum, such as `n[wx]c, xcf -> nwf`. Each letter is a loop, `[wx]` is output
 * position `w` plus window tap `x`, and `_` is a scalar operand. Loops are ordered as in the output and then the
 * second input, unless the text ends with an order: `... over nwcx`.
 */
export function mapsOf(notation: string, window: Window = {}): readonly AffineMap[] {
  return known.get(`${notation} ${window.strides} ${window.dilations}`, () => readMaps(notation, window));
}

function readMaps(notation: string, { strides, dilations }: Window): AffineMap[] {
  const [operandText, order] = notation.split(" over ");
  const operands = operandText.split(/, | -> /);
  const loops = [...new Set(lettersOf(order ?? `${operands.at(-1)}${operands[1]}`))];
  const loop = (letter: string): AffineExpr => AffineDim.get(loops.indexOf(letter));
  return operands.map((operand) => {
    let axis = -1;
    const results = (operand.match(/\[..\]|[a-z]/gi) ?? []).map((index) => {
      const [position, tap] = lettersOf(index).map(loop);
      if (!tap) return position;
      axis++;
      return position.mul(strides?.[axis] ?? 1).add(tap.mul(dilations?.[axis] ?? 1));
    });
    return AffineMap.get(loops.length, 0, results);
  });
}
