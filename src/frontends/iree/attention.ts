import { widened } from "../../builder/element-types.ts";
import { lowering, type Site } from "../../builder/lowering.ts";
import type { Indices } from "../../builder/nest.ts";
import { type Attended, attend, masked } from "../../builder/ops/attention.ts";
import { refuse } from "../../builder/refusal.ts";
import type { ScalarExpr } from "../../builder/scalar.ts";
import type { TensorExpr } from "../../builder/tensor.ts";
import * as ext from "../../dialects/iree_linalg_ext/ops.ts";
import { IntegerAttr, type Operation, type Rule, type ViewOf } from "../../dialects/kit.ts";
import * as math from "../../dialects/math/ops.ts";
import { definedAs } from "./defined.ts";
import { type Indexed, Loops } from "./loops.ts";

/** Where the loops of an attention are while its region is applied. */
const positions = new WeakMap<Operation, Indices>();

// Not a rule of its own: it only tells `site.apply` what an index is.
lowering(ext.Index, ({ op, dim }) => {
  const owner = op.findParent((parent) => positions.has(parent));
  return (owner && positions.get(owner)?.[dim]) ?? refuse(`its region asks for the loop ${dim}, which it lacks`);
});

/** An attention with any indexing maps, in the layout of the library's: [...batch, row, column]. */
class Layout {
  readonly loops: Loops;
  readonly query: Indexed;
  readonly key: Indexed;
  readonly value: Indexed;
  readonly outputs: readonly Indexed[];
  readonly batch: readonly number[];
  readonly queries: readonly number[];
  readonly depth: readonly number[];
  readonly keys: readonly number[];
  readonly width: readonly number[];

  constructor(
    private readonly site: Site,
    private readonly view: ViewOf<typeof ext.Attention>,
  ) {
    this.loops = new Loops(site, view);
    [this.query, this.key, this.value] = this.loops.operands;
    this.outputs = this.loops.operands.slice(view.mask ? 5 : 4);
    const [inQuery, inKey, inValue, inOutput] = [this.query, this.key, this.value, this.outputs[0]].map(
      ({ loops }) => new Set(loops),
    );
    const kept = this.outputs[0].loops;
    this.batch = kept.filter((loop) => inKey.has(loop) || (inQuery.has(loop) && inValue.has(loop)));
    this.width = kept.filter((loop) => inValue.has(loop) && !this.batch.includes(loop));
    this.queries = kept.filter((loop) => !inKey.has(loop) && !inValue.has(loop));
    this.depth = this.query.loops.filter((loop) => !inOutput.has(loop));
    this.keys = this.key.loops.filter((loop) => !inOutput.has(loop) && !inQuery.has(loop));
  }

  /** The position of the loops at an index of a tensor whose rows and columns each stand for some of them. */
  positionOf(i: Indices, rows: readonly number[], columns: readonly number[]): Indices {
    const [row, column] = i.slice(-2);
    const spread = (index: ScalarExpr, loops: readonly number[]): Indices =>
      this.site.program.delinearize(index, this.loops.sizesOf(loops));
    const indices = [...i.slice(0, -2), ...spread(row, rows), ...spread(column, columns)];
    return this.loops.position([...this.batch, ...rows, ...columns], indices);
  }

  /** The inverse of `positionOf`, for any number of groups of loops. */
  indexOf(position: Indices, ...groups: (readonly number[])[]): Indices {
    const pick = (loops: readonly number[]): Indices => loops.map((loop) => position[loop]);
    return [
      ...pick(this.batch),
      ...groups.map((loops) => this.site.program.linearize(pick(loops), this.loops.sizesOf(loops))),
    ];
  }

  matrices(operand: Indexed, rows: readonly number[], columns: readonly number[]): TensorExpr {
    const { program } = this.site;
    const [height, length] = [rows, columns].map((loops) => program.product(this.loops.sizesOf(loops)));
    return program.compute([...this.loops.sizesOf(this.batch), height, length], (i) =>
      operand.at(this.positionOf(i, rows, columns)),
    );
  }

  attend(): Attended {
    const { site, view } = this;
    const type = widened(this.outputs[0].tensor.type);
    const scoreType = site.typeOf(view.region.body.arguments[0]);
    const mask = view.mask && this.loops.operands[4];
    const query = this.matrices(this.query, this.queries, this.depth).to(type);
    return attend(
      query,
      this.matrices(this.key, this.keys, this.depth),
      this.matrices(this.value, this.keys, this.width),
      {
        scale: site.scalar(view.scale).to(type),
        adjust: (score, i): ScalarExpr => {
          const position = this.positionOf(i, this.queries, this.keys);
          positions.set(view.op, position);
          const changed = site.apply(view.region, [score.to(scoreType)])[0].to(score.type);
          return mask ? masked(changed, mask.at(position)) : changed;
        },
      },
    );
  }
}

const lowerAttention = definedAs(ext.Attention, (view, site) => {
  const layout = new Layout(site, view);
  const { result } = layout.attend();
  return layout.loops.like(layout.outputs[0], (position) =>
    result.at(layout.indexOf(position, layout.queries, layout.width)),
  );
});

/** IREE keeps the running maximum in units of log 2, unless the op says not to. */
const lowerOnlineAttention = definedAs(ext.OnlineAttention, (view, site) => {
  const { program } = site;
  const layout = new Layout(site, view);
  const { loops, queries, keys, width } = layout;
  const [output, max, sum] = layout.outputs;
  const usesExp2 = view.decomposition_config?.get("use_exp2") !== IntegerAttr.bool(false);
  const power = (x: ScalarExpr): ScalarExpr => (usesExp2 ? x.math(math.Exp2) : x.exp());
  const scores = layout.attend().stages[2].map((score) => score.mul(usesExp2 ? Math.LOG2E : 1));
  const values = layout.matrices(layout.value, keys, width);
  const rows = scores.shape.slice(0, -1);
  const count = scores.shape.slice(-1);
  const before = (operand: Indexed, position: Indices): ScalarExpr => operand.at(position).to(scores.type);

  const largest = program.reduce(rows, count, program.number(-Infinity, scores.type), (sofar, i, r) =>
    sofar.max(scores.at([...i, ...r])),
  );
  const newMax = largest.map((each, i) =>
    each.max(before(max, layout.positionOf([...i, program.int(0)], queries, []))),
  );
  const weights = scores.map((score, i) => power(score.sub(newMax.at(i.slice(0, -1)))));
  const totals = program.sum(rows, count, (i, r) => weights.at([...i, ...r]));
  const products = program.sum([...rows, ...values.shape.slice(-1)], count, (i, r) =>
    weights.at([...i.slice(0, -1), ...r]).mul(values.at([...i.slice(0, -2), ...r, ...i.slice(-1)]).to(scores.type)),
  );
  const rescaled = (operand: Indexed, position: Indices): ScalarExpr =>
    before(operand, position).mul(power(before(max, position).sub(newMax.at(layout.indexOf(position, queries)))));
  return [
    loops.like(output, (at) => rescaled(output, at).add(products.at(layout.indexOf(at, queries, width)))),
    loops.like(max, (at) => newMax.at(layout.indexOf(at, queries))),
    loops.like(sum, (at) => rescaled(sum, at).add(totals.at(layout.indexOf(at, queries)))),
  ];
});

export const attentionRules: readonly Rule[] = [lowerAttention, lowerOnlineAttention];
