import {
  type AnyOpDef,
  type Block,
  type Context,
  isEffectFree,
  isNumberType,
  ShapedType,
  type Type,
  type Value,
} from "../../dialects/kit.ts";
import type { Dice } from "./dice.ts";
import { Draft, giveUp } from "./draft.ts";
import type { Palette } from "./palette.ts";

/** One way to add ops to a program. */
export interface Move {
  readonly def: AnyOpDef;
  write(w: Writer): unknown;
}

/** The moves on offer. One that is listed twice is twice as likely. */
export interface Repertoire {
  readonly context: Context;
  /** A list for each dialect that was asked for. */
  readonly byDialect: readonly (readonly Move[])[];
  /** Ops that need only one value and perhaps indices, such as a query or a cast. They make good last links of a chain. */
  readonly probes: readonly Move[];
  /** What the body of a structured op is made of. */
  readonly scalar: readonly Move[];
  /** The types that definitions name outright, such as a dialect's own. */
  readonly knownTypes: readonly Type[];
}

const MAX_DEPTH = 2;
const MAX_MOVES = 14;
const TRIES_PER_OP = 3;

const accepts = ({ def }: Move, { type }: Value): boolean =>
  def.operandGroups.list.some(({ constraint }) => constraint.test(type));

/** Chooses the ops of a draft. It keeps to a few dialects and repeats itself, since rules match neighbours of a kind. */
export class Writer extends Draft {
  /** Whether ops may take and give only numbers, as in the body of a structured op. */
  isScalar = false;
  /** The induction variables of the affine loops that have been opened. */
  readonly affineLoops: Set<Value> = new Set();
  private readonly favourites: readonly (readonly Move[])[];
  private readonly played: Move[] = [];
  /** Nested regions would multiply the size of a program, and small ones are as telling and far quicker. */
  private movesLeft = MAX_MOVES;

  constructor(
    random: Dice,
    palette: Palette,
    entry: Block,
    private readonly repertoire: Repertoire,
  ) {
    super(random, palette, entry);
    this.favourites = random.several(1, 3, () => random.pick(repertoire.byDialect));
  }

  get context(): Context {
    return this.repertoire.context;
  }

  get knownTypes(): readonly Type[] {
    return this.repertoire.knownTypes;
  }

  private nextMove(): Move {
    const { random, repertoire, played } = this;
    if (this.isScalar) return random.pick(repertoire.scalar);
    if (played.length > 0 && random.chance(0.2)) return random.pick(played);
    const latest = this.values.at(-1);
    const isProbing = latest?.type instanceof ShapedType && repertoire.probes.length > 0 && random.chance(0.2);
    const draw = (): Move =>
      random.pick(
        isProbing ? repertoire.probes : random.pick(random.chance(0.8) ? this.favourites : repertoire.byDialect),
      );
    let move = draw();
    for (let tries = 0; latest && tries < 4 && !accepts(move, latest); tries++) move = draw();
    return move;
  }

  /** A twin of an earlier op, for common subexpressions. */
  private repeat(): void {
    const op = this.find(({ definingOp }) => definingOp !== undefined && isEffectFree(definingOp))?.definingOp;
    if (op) this.b.clone(op);
  }

  /** Adds about `count` ops, apart from the constants that they need. */
  grow(count: number): void {
    for (let tries = 2 * count, left = count; left > 0 && tries > 0 && this.movesLeft > 0; tries--) {
      if (!this.isScalar && this.random.chance(0.03)) this.attempt(() => this.repeat());
      const move = this.nextMove();
      if (this.depth >= MAX_DEPTH && move.def.regionSlots.length > 0) continue;
      const { isScalar } = this;
      if (!isScalar) this.movesLeft--;
      let isDone = false;
      for (let i = 0; i < TRIES_PER_OP && !isDone; i++) {
        isDone = this.attempt(() => move.write(this));
        this.isScalar = isScalar;
      }
      if (isDone) left--;
      if (isDone && !isScalar && this.depth === 0) this.played.push(move);
    }
  }

  admits(type: Type): boolean {
    return this.isScalar ? isNumberType(type) : this.palette.admits(type);
  }

  /** Runs `write` with numbers as the only values. */
  scalar<T>(write: () => T): T {
    const { isScalar } = this;
    this.isScalar = true;
    const result = write();
    this.isScalar = isScalar;
    return result;
  }

  /** Runs `write`, which may not touch memory, as in a loop whose iterations have no order. */
  pure(write: () => void): void {
    write();
    if (!this.b.block.ops.every(isEffectFree)) giveUp();
  }

  /** Ends the current block with `terminator`, whose operands are one list. */
  end(terminator: AnyOpDef, values: readonly Value[]): void {
    const [{ name }] = terminator.operandGroups.list;
    this.b.insert(terminator.instantiate({ [name]: values }, this.b.location));
  }

  /** Fills the current block with a few ops, and yields values like `models`. */
  finish(terminator: AnyOpDef, models: readonly Value[]): void {
    this.grow(this.random.below(4));
    this.end(
      terminator,
      models.map((model) => this.like(model)),
    );
  }
}
