import type { Variable } from "../../../terms/term.ts";
import { type Store, substituted } from "../../dispatch/nest.ts";
import { widthOf } from "../plans/plan.ts";
import { byWords, wordStepsOf } from "../plans/words.ts";
import type { Kernel } from "./kernel.ts";
import type { Library, Routine } from "./library.ts";
import { RowWriter } from "./rows.ts";

/** Computes `panel`, a store for each of `steps` and each `column`, from packed constants. */
export function widenRoutine(
  library: Library,
  panel: Store,
  steps: readonly Variable[],
  column: Variable,
  vectors: number,
): Routine {
  const { algebra } = library;
  const parameters = library.newParameters();
  const inner = steps.at(-1);
  const wordSteps = wordStepsOf([panel.value], inner);
  const split = inner && byWords(algebra, inner, wordSteps);
  const ownSteps = (split ? steps.with(-1, split.words) : []).map((loop, i) => parameters.loop(loop, i === 0));
  const ownColumn = parameters.loop(column);
  const inWord = split?.positions.map((position) => substituted(algebra, panel, inner ? [[inner, position]] : []));
  const stores = (inWord ?? [panel]).map(({ buffer, address, value }) => ({
    buffer: parameters.buffer(buffer),
    address: parameters.term(address),
    value: parameters.term(value),
    guards: [],
  }));
  const emit = (code: Kernel): void => {
    const tile = { vectors };
    const width = widthOf(tile, code.target.lanes);
    code.forEach(ownSteps, () =>
      code.repeat(algebra.div(ownColumn.size, width), (index) => {
        const positions = new RowWriter(code).positions(algebra.mul(index, width), tile);
        code.storeAll(stores.flatMap((store) => positions.map((at) => substituted(algebra, store, [[ownColumn, at]]))));
      }),
    );
  };
  return { name: "widen", parameters, settings: [vectors], emit };
}
