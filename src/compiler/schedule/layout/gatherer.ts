import compile from "watr/compile";
import { range } from "../../../dialects/kit.ts";
import { WORD_BITS } from "../../../dialects/tessera/ops.ts";

// Moves weights into their packed order with Wasm's SIMD, for any target: four columns a vector, a step at a time.

/** A panel has `vectors` of `lanes` columns. */
export interface PanelLayout {
  readonly lanes: number;
  readonly vectors: number;
  /** What a weight takes: 4, 8, 16 or 32. */
  readonly bits: number;
  /**
   * For weights that are a few bits of their constant's elements: those that are kept, and those that are then inverted.
   * A column has them in words of 32 bits, from the low bits up.
   */
  readonly field?: { readonly mask: number; readonly flip: number };
}

const LANES = 4;
const WORD_BYTES = 4;
const PAGE_BYTES = 1 << 16;
/** Wasm shifts all lanes by one amount. So each is first multiplied, which leaves it this far from its place. */
const MAX_COLUMN_SHIFT = 7;

/** Of one element of a panel. */
const elementBytesOf = ({ bits, field }: PanelLayout): number => (field ? WORD_BYTES : bits / 8);

const advance = (name: string, by: number): string =>
  `(local.set $${name} (i32.add (local.get $${name}) (i32.const ${by})))`;

/** The weights of four columns at the next step, each in the low bits of a lane. */
function weightsText({ field }: PanelLayout): string {
  const address = (lane: number): string => `(i32.add (local.get $c${lane}) (local.get $step))`;
  const words = [1, 2, 3].reduce(
    (code, lane) => `(v128.load32_lane ${lane} ${address(lane)} ${code})`,
    `(v128.load32_zero ${address(0)})`,
  );
  if (!field) return words;
  const shift = `(i32.add (i32.load (local.get $shifts)) (i32.const ${MAX_COLUMN_SHIFT}))`;
  const shifted = `(i32x4.shr_u (i32x4.mul ${words} (local.get $multipliers)) ${shift})`;
  const [mask, flip] = [field.mask, field.flip].map((each) => `(v128.const i32x4 ${`${each} `.repeat(LANES)})`);
  return `(v128.xor (v128.and ${shifted} ${mask}) ${flip})`;
}

/** Stores the next element of four columns. */
function storeText(layout: PanelLayout): string {
  const { bits, field } = layout;
  const step = (use: string): string =>
    `(local.set $step (i32.load (local.get $steps))) ${use} ${advance("steps", WORD_BYTES)} ${advance("shifts", WORD_BYTES)}`;
  const weights = weightsText(layout);
  if (field) {
    const earlier = `(i32x4.shr_u (local.get $word) (i32.const ${bits}))`;
    const added = `(local.set $word (v128.or ${earlier} (i32x4.shl ${weights} (i32.const ${WORD_BITS - bits}))))`;
    return `(local.set $left (i32.const ${WORD_BITS / bits}))
      (loop $field ${step(added)} ${advance("left", -1)} (br_if $field (local.get $left)))
      (v128.store (local.get $out) (local.get $word))`;
  }
  if (bits === WORD_BITS) return step(`(v128.store (local.get $out) ${weights})`);
  const kept = range(16).map((i) => (bits === 16 ? 2 * (i & 6) + (i & 1) : 4 * (i & 3)));
  const narrowed = `(i8x16.swizzle ${weights} (v128.const i8x16 ${kept.join(" ")}))`;
  return step(`(v128.store${bits * LANES}_lane 0 (local.get $out) ${narrowed})`);
}

/** A module whose `gather` does every step of four columns. */
function moduleText(layout: PanelLayout): string {
  const addresses = range(LANES).map(
    (lane) =>
      `(local.set $c${lane} (i32.add (local.get $input) (i32.load offset=${lane * WORD_BYTES} (local.get $columns))))`,
  );
  const parameters = ["out", "columns", "factors", "steps", "shifts", "input"].map((name) => `(param $${name} i32)`);
  const locals = [...range(LANES).map((i) => `c${i}`), "step", "left", "end"].map((name) => `(local $${name} i32)`);
  return `(module (import "host" "memory" (memory 1))
    (func (export "gather") ${parameters.join("")} ${locals.join("")} (local $multipliers v128) (local $word v128)
      ${addresses.join("")} (local.set $multipliers (v128.load (local.get $factors))) (local.set $end (local.get $shifts))
      (loop $next
        ${storeText(layout)} ${advance("out", layout.lanes * layout.vectors * elementBytesOf(layout))}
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
      const out = outputAt + ((column - inPanel) * stepCount * bits) / 8 + inPanel * elementBytesOf(layout);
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
