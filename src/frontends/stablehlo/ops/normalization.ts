import type { Indices } from "../../../builder/nest.ts";
import type { ScalarExpr } from "../../../builder/scalar.ts";
import type { TensorExpr } from "../../../builder/tensor.ts";
import { requireShape } from "../../../builder/views.ts";
import type { Value } from "../../../dialects/kit.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { type Lowering, lowering, type Scope } from "../scope.ts";
import { HloTensor } from "../tensor.ts";

type Formula = (i: Indices) => ScalarExpr;

/** A batch, whose statistics are taken for each feature along one dimension. All is computed in float32 at least. */
class Batch {
  private readonly x: TensorExpr;
  private readonly axis: number;
  private readonly epsilon: number;

  constructor(
    private readonly scope: Scope,
    view: { operand: Value; feature_index: number; epsilon: number },
  ) {
    this.x = scope.tensor(view.operand).real;
    this.axis = view.feature_index;
    this.epsilon = view.epsilon;
  }

  readonly at: Formula = (i) => this.x.at(i).widened();

  /** Reads a list of one number a feature at the indices of the batch. */
  readonly spread = (list: TensorExpr): Formula => {
    requireShape(list, [this.x.shape[this.axis]]);
    return (i): ScalarExpr => list.at([i[this.axis]]).widened();
  };

  readonly given = (value: Value): Formula => this.spread(this.scope.tensor(value).real);

  get count(): ScalarExpr {
    return this.x.program.product(this.x.shape.toSpliced(this.axis, 1));
  }

  sum(term: Formula): TensorExpr {
    const { x, axis } = this;
    return x.program.sum([x.shape[axis]], x.shape.toSpliced(axis, 1), ([feature], r) =>
      term(r.toSpliced(axis, 0, feature)),
    );
  }

  mean(term: Formula): TensorExpr {
    return this.sum(term).map((sum) => sum.div(this.count.to(sum.type)));
  }

  deviation(variance: Formula): Formula {
    return (i): ScalarExpr => variance(i).add(this.epsilon).sqrt();
  }

  normalized(mean: Formula, variance: Formula): Formula {
    return (i): ScalarExpr => this.at(i).sub(mean(i)).div(this.deviation(variance)(i));
  }

  readonly result = (wide: TensorExpr): HloTensor => HloTensor.of([wide.to(this.x.type)]);

  compute(formula: Formula): HloTensor {
    return HloTensor.compute(this.x.program, this.x.shape, (i) => [formula(i).to(this.x.type)]);
  }

  scaled(normalized: Formula, view: { scale: Value; offset: Value }): HloTensor {
    const [scale, offset] = [view.scale, view.offset].map(this.given);
    return this.compute((i) => normalized(i).mul(scale(i)).add(offset(i)));
  }
}

export const NORMALIZATION: readonly Lowering[] = [
  lowering(hlo.BatchNormInference, (view, scope) => {
    const batch = new Batch(scope, view);
    return batch.scaled(batch.normalized(batch.given(view.mean), batch.given(view.variance)), view);
  }),
  lowering(hlo.BatchNormTraining, (view, scope) => {
    const batch = new Batch(scope, view);
    const means = batch.mean(batch.at);
    const mean = batch.spread(means);
    const variances = batch.mean((i) => batch.at(i).sub(mean(i)).square());
    return [
      batch.scaled(batch.normalized(mean, batch.spread(variances)), view),
      batch.result(means),
      batch.result(variances),
    ];
  }),
  lowering(hlo.BatchNormGrad, (view, scope) => {
    const batch = new Batch(scope, view);
    const [scale, mean, variance] = [view.scale, view.mean, view.variance].map(batch.given);
    const normalized = batch.normalized(mean, variance);
    const outputs = scope.tensor(view.grad_output);
    const gradient: Formula = (i) => outputs.at(i)[0].widened();
    const sums = [batch.sum((i) => gradient(i).mul(normalized(i))), batch.sum(gradient)];
    const [ofScale, ofOffset] = sums.map(batch.spread);
    const ofOperand = batch.compute((i) => {
      const shared = normalized(i).mul(ofScale(i)).add(ofOffset(i));
      return gradient(i)
        .sub(shared.div(batch.count.to(shared.type)))
        .mul(scale(i))
        .div(batch.deviation(variance)(i));
    });
    return [ofOperand, ...sums.map(batch.result)];
  }),
];
