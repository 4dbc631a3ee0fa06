import compile from "watr/compile";
import { range } from "../../../dialects/kit.ts";

// Moves weights into their packed order with Wasm's SIMD, for any target: four columns a vector, a step at a time.

/** A panel has `vectors` of `lanes` columns. Weights of 4 bits pair two vectors, with the first in the low bits. */
export interface PanelLayout {
  readonly lanes: number;
  readonly vectors: number;
  /** What a weight takes: 4, 8, 16 or 32. */
  readonly bits: number;
  /** The bits of it that are kept. */
  readonly mask: number;
}

const LANES = 4;
const WORD_BYTES = 4;
const PAGE_BYTES = 1 << 16;
/** Wasm shifts all lanes by one amount. So each is first multiplied, which leaves it this far from its place. */
const MAX_COLUMN_SHIFT = 7;

/** The fields of four columns, whose addresses are in the locals from `$c${first}` on. */
function fieldsText(first: number, { bits, mask }: PanelLayout): string {
  const address = (lane: number): string => `(i32.add (local.get $c${first + lane}) (local.get $step))`;
  const words = [1, 2, 3].reduce(
    (code, lane) => `(v128.load32_lane ${lane} ${address(lane)} ${code})`,
    `(v128.load32_zero ${address(0)})`,
  );
  if (bits > 8) return words;
  const shifted = `(i32x4.shr_u (i32x4.mul ${words} (local.get $m${first})) (local.get $shift))`;
  return `(v128.and ${shifted} (i32x4.splat (i32.const ${mask})))`;
}

function storeText(layout: PanelLayout): string {
  const { bits } = layout;
  const low = fieldsText(0, layout);
  if (bits === 32) return `(v128.store (local.get $out) ${low})`;
  const fields = bits === 4 ? `(v128.or ${low} (i32x4.shl ${fieldsText(LANES, layout)} (i32.const 4)))` : low;
  const kept = range(16).map((i) => (bits === 16 ? 2 * (i & 6) + (i & 1) : 4 * (i & 3)));
  const narrowed = `(i8x16.swizzle ${fields} (v128.const i8x16 ${kept.join(" ")}))`;
  return `(v128.store${bits === 16 ? 64 : 32}_lane 0 (local.get $out) ${narrowed})`;
}

/** A module whose `gather` does every step of four columns, and for 4 bits, also of the four that pair with them. */
function moduleText(layout: PanelLayout): string {
  const { lanes, vectors, bits } = layout;
  const groups = bits === 4 ? [0, LANES] : [0];
  const setUp = groups.map((first) => {
    const offset = (first / LANES) * lanes * WORD_BYTES;
    const addresses = range(LANES).map(
      (lane) =>
        `(local.set $c${first + lane} (i32.add (local.get $input) (i32.load offset=${offset + lane * WORD_BYTES} (local.get $columns))))`,
    );
    return `${addresses.join("")} (local.set $m${first} (v128.load offset=${offset} (local.get $factors)))`;
  });
  const parameters = ["out", "columns", "factors", "steps", "shifts", "input"].map((name) => `(param $${name} i32)`);
  const locals = [...range(2 * LANES).map((i) => `c${i}`), "step", "shift", "end"].map(
    (name) => `(local $${name} i32)`,
  );
  const advance = (name: string, by: number): string =>
    `(local.set $${name} (i32.add (local.get $${name}) (i32.const ${by})))`;
  return `(module (import "host" "memory" (memory 1))
    (func (export "gather") ${parameters.join("")} ${locals.join("")} (local $m0 v128) (local $m${LANES} v128)
      ${setUp.join("")} (local.set $end (local.get $shifts))
      (loop $next
        (local.set $step (i32.load (local.get $steps)))
        (local.set $shift (i32.add (i32.load (local.get $shifts)) (i32.const ${MAX_COLUMN_SHIFT})))
        ${storeText(layout)}
        ${advance("out", (lanes * vectors * bits) / 8)} ${advance("steps", WORD_BYTES)} ${advance("shifts", WORD_BYTES)}
        (br_if $next (i32.ne (local.get $steps) (local.get $end))))))`;
}

type Gather = (...addresses: number[]) => void;

/** A memory, and the code that works in it. */
class Workspace {
  readonly memory = new WebAssembly.Memory({ initial: 1 });
  private readonly gathers = new Map<string, Gather>();

  gatherFor(layout: PanelLayout): Gather {
    const key = JSON.stringify(layout);
    let gather = this.gathers.get(key);
    if (!gather) {
      const module = new WebAssembly.Module(new Uint8Array(compile(moduleText(layout))));
      gather = new WebAssembly.Instance(module, { host: { memory: this.memory } }).exports.gather as Gather;
      this.gathers.set(key, gather);
    }
    return gather;
  }
}

/** Held weakly, since its memory never shrinks. */
let lastWorkspace: WeakRef<Workspace> | undefined;

/** Fill in the input, and where each weight lies in it, and then run it. */
export interface Gatherer {
  readonly input: Uint8Array;
  readonly stepOffsets: Int32Array;
  readonly stepShifts: Int32Array;
  readonly columnOffsets: Int32Array;
  readonly columnShifts: Int32Array;
  /** Gives the panels, which last until the next gatherer is made. */
  run(): Uint8Array;
}

/** For whole panels of `columnCount` columns in all. */
export function gathererFor(layout: PanelLayout, columnCount: number, stepCount: number, inputBytes: number): Gatherer {
  const { lanes, vectors, bits } = layout;
  const workspace = lastWorkspace?.deref() ?? new Workspace();
  lastWorkspace = new WeakRef(workspace);
  const { memory } = workspace;
  const stepShiftsAt = stepCount * WORD_BYTES;
  const columnsAt = 2 * stepShiftsAt;
  const factorsAt = columnsAt + columnCount * WORD_BYTES;
  const outputAt = factorsAt + columnCount * WORD_BYTES;
  const inputAt = outputAt + (columnCount * stepCount * bits) / 8;
  const missing = inputAt + inputBytes - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
  const { buffer } = memory;
  const columnShifts = new Int32Array(buffer, factorsAt, columnCount);
  const run = (): Uint8Array => {
    const gather = workspace.gatherFor(layout);
    const width = lanes * vectors;
    for (let i = 0; i < columnCount; i++) columnShifts[i] = 1 << (MAX_COLUMN_SHIFT - columnShifts[i]);
    for (let column = 0; column < columnCount; column += LANES) {
      const inPanel = column % width;
      if (bits === 4 && inPanel % (2 * lanes) >= lanes) continue;
      const inStep = bits === 4 ? (inPanel + (inPanel % lanes)) / 2 : (inPanel * bits) / 8;
      const out = outputAt + ((column - inPanel) * stepCount * bits) / 8 + inStep;
      gather(out, columnsAt + column * WORD_BYTES, factorsAt + column * WORD_BYTES, 0, stepShiftsAt, inputAt);
    }
    return new Uint8Array(buffer, outputAt, inputAt - outputAt);
  };
  return {
    input: new Uint8Array(buffer, inputAt, inputBytes),
    stepOffsets: new Int32Array(buffer, 0, stepCount),
    stepShifts: new Int32Array(buffer, stepShiftsAt, stepCount),
    columnOffsets: new Int32Array(buffer, columnsAt, columnCount),
    columnShifts,
    run,
  };
}
