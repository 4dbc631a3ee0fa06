import { type ElementType, INT64 } from "../../builder/element-types.ts";
import { refuse, refuseDynamic } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorProgram } from "../../builder/tensor.ts";
import { TensorExpr } from "../../builder/tensor.ts";
import { concat, grouped, narrow, reshape } from "../../builder/views.ts";
import { range } from "../../dialects/kit.ts";

/** What a name in a graph stands for. */
export type GraphValue = TensorExpr | Sequence;

export const asTensor = (value: GraphValue): TensorExpr =>
  value instanceof TensorExpr ? value : refuse("it needs a tensor, not a sequence or an optional");

/** What is static about a packed sequence. The items of an empty one have no rank yet. */
export interface SequenceKind {
  readonly rank?: number;
  readonly isOptional?: boolean;
}

/** Tensors of one element type. An optional tensor is a sequence of at most one. */
export abstract class Sequence {
  abstract readonly length: ScalarExpr;
  /** Its form that a loop or a branch can carry. */
  abstract packed(): PackedSequence;
  /** The positions that these three take have been checked. */
  protected abstract itemAt(position: ScalarExpr): TensorExpr;
  protected abstract withItem(position: ScalarExpr, item: TensorExpr): Sequence;
  protected abstract withoutItem(position: ScalarExpr): Sequence;

  constructor(
    readonly program: TensorProgram,
    readonly type: ElementType,
    readonly isOptional: boolean,
  ) {}

  /** A negative position counts from the end. */
  private checked(given: ScalarExpr, spare: number): ScalarExpr {
    const position = given.wrapped(this.length);
    this.program.require(position.isBelow(this.length.add(spare)), "its position is outside the sequence");
    return position;
  }

  at(position: ScalarExpr): TensorExpr {
    return this.itemAt(this.checked(position, 0));
  }

  inserted(position: ScalarExpr, item: TensorExpr): Sequence {
    if (item.type !== this.type) refuse(`it mixes the types ${this.type.name} and ${item.type.name}`);
    return this.withItem(this.checked(position, 1), item);
  }

  erased(position: ScalarExpr): Sequence {
    return this.withoutItem(this.checked(position, 0));
  }
}

function commonRank(ranks: readonly (number | undefined)[]): number | undefined {
  const distinct = [...new Set(ranks)].filter((rank) => rank !== undefined);
  if (distinct.length > 1) refuseDynamic("a sequence that is known only at run time mixes ranks");
  return distinct.at(0);
}

export const commonKind = (a: SequenceKind, b: SequenceKind): SequenceKind => ({
  rank: commonRank([a.rank, b.rank]),
  isOptional: a.isOptional,
});

/** A sequence whose items are known while importing. It costs nothing at run time. */
export class ListedSequence extends Sequence {
  readonly length: ScalarExpr;

  constructor(
    program: TensorProgram,
    type: ElementType,
    readonly items: readonly TensorExpr[],
    isOptional = false,
  ) {
    super(program, type, isOptional);
    this.length = program.int(items.length);
  }

  packed(): PackedSequence {
    const { program: g, type, items } = this;
    let offset = g.int(0);
    const rows = items.flatMap(({ count, shape }) => {
      offset = offset.add(count);
      return [offset.sub(count), ...shape];
    });
    const elements = concat([g.empty([0], type), ...items.map((item) => grouped(item))], 0);
    return new PackedSequence(
      elements,
      g.listed(rows, INT64),
      commonRank(items.map(({ rank }) => rank)),
      this.isOptional,
    );
  }

  protected itemAt(position: ScalarExpr): TensorExpr {
    return position.known === undefined ? this.packed().at(position) : this.items[position.known];
  }

  protected withItem(position: ScalarExpr, item: TensorExpr): Sequence {
    if (position.known === undefined) return this.packed().inserted(position, item);
    return new ListedSequence(this.program, this.type, this.items.toSpliced(position.known, 0, item));
  }

  protected withoutItem(position: ScalarExpr): Sequence {
    if (position.known === undefined) return this.packed().erased(position);
    return new ListedSequence(this.program, this.type, this.items.toSpliced(position.known, 1));
  }
}

/** A sequence that is known only at run time, as two tensors of rank 1. */
export class PackedSequence extends Sequence implements SequenceKind {
  readonly length: ScalarExpr;
  private readonly rowLength: number;

  constructor(
    /** Those of all the items, one item after another. */
    readonly elements: TensorExpr,
    /** A row for each item: where it starts in `elements`, and then its sizes. */
    readonly table: TensorExpr,
    readonly rank: number | undefined,
    isOptional = false,
  ) {
    super(elements.program, elements.type, isOptional);
    this.rowLength = 1 + (rank ?? 0);
    this.length = table.count.div(this.rowLength);
  }

  packed(): PackedSequence {
    return this;
  }

  /** One size of an item. */
  sizeOf(position: ScalarExpr, dim: number): ScalarExpr {
    return this.table.at([position.mul(this.rowLength).add(1 + dim)]);
  }

  protected itemAt(position: ScalarExpr): TensorExpr {
    const rank = this.rank ?? refuseDynamic("it reads a sequence before anything is known to be in it");
    const shape = this.program.sizes(range(rank).map((dim) => this.sizeOf(position, dim)));
    const start = this.table.at([position.mul(this.rowLength)]);
    return reshape(narrow(this.elements, 0, start, this.program.product(shape)), shape);
  }

  /** The table with `row` in place of `removed` rows. */
  private spliced(position: ScalarExpr, removed: number, row: readonly ScalarExpr[]): TensorExpr {
    const { table, rowLength } = this;
    const end = position.add(removed).mul(rowLength);
    const before = narrow(table, 0, 0, position.mul(rowLength));
    return concat([before, this.program.listed(row, INT64), narrow(table, 0, end, table.count.sub(end))], 0);
  }

  protected withItem(position: ScalarExpr, item: TensorExpr): Sequence {
    const { elements } = this;
    const ranked = new PackedSequence(elements, this.table, commonRank([this.rank, item.rank]));
    const table = ranked.spliced(position, 0, [elements.count, ...item.shape]);
    return new PackedSequence(concat([elements, grouped(item)], 0), table, ranked.rank);
  }

  protected withoutItem(position: ScalarExpr): Sequence {
    return new PackedSequence(this.elements, this.spliced(position, 1, []), this.rank);
  }
}
