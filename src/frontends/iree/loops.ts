import type { Site } from "../../builder/lowering.ts";
import type { Indices } from "../../builder/nest.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import { requireShape } from "../../builder/views.ts";
import { AffineDim, type AffineMap, type Operation, range } from "../../dialects/kit.ts";

/** An operand, and the loop that each of its dimensions follows. */
export class Indexed {
  constructor(
    readonly tensor: TensorExpr,
    readonly loops: readonly number[],
  ) {}

  /** Its element where the loops are at `position`. */
  at(position: Indices): ScalarExpr {
    return this.tensor.at(this.loops.map((loop) => position[loop]));
  }
}

interface Mapped {
  readonly op: Operation;
  readonly indexing_maps: readonly AffineMap[];
}

/** The loops of an op with indexing maps. Its operands are checked to agree on their sizes. */
export class Loops {
  readonly operands: readonly Indexed[];
  readonly sizes: Indices;

  constructor(
    private readonly site: Site,
    { op, indexing_maps: maps }: Mapped,
  ) {
    const loopsOf = ({ results }: AffineMap): number[] =>
      results.filter((each) => each instanceof AffineDim).map(({ position }) => position);
    this.operands = op.operands.map((operand, i) => new Indexed(site.tensor(operand), loopsOf(maps[i])));
    this.sizes = range(maps[0].dimCount).map((loop) => {
      const owner = this.operands.find(({ loops }) => loops.includes(loop));
      return owner?.tensor.shape[owner.loops.indexOf(loop)] ?? site.program.int(1);
    });
    for (const { tensor, loops } of this.operands) requireShape(tensor, this.sizesOf(loops));
  }

  sizesOf(loops: readonly number[]): ScalarExpr[] {
    return loops.map((loop) => this.sizes[loop]);
  }

  /** The position at which `loops` have these indices, and the others are at 0. */
  position(loops: readonly number[], indices: Indices): Indices {
    return this.sizes.map((_, loop) => indices[loops.indexOf(loop)] ?? this.site.program.int(0));
  }

  /** A tensor like `output`, with an element from `body` at each position. */
  like({ loops }: Indexed, body: (position: Indices) => ScalarExpr): TensorExpr {
    return this.site.program.compute(this.sizesOf(loops), (i) => body(this.position(loops, i)));
  }
}

/** The result of an op whose last operand is its output, given its element from those of the others. */
export function mapped(site: Site, op: Mapped, body: (elements: readonly ScalarExpr[]) => ScalarExpr): TensorExpr {
  const loops = new Loops(site, op);
  const inputs = loops.operands.slice(0, -1);
  return loops.like(loops.operands[inputs.length], (position) => body(inputs.map((input) => input.at(position))));
}
