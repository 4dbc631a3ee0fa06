import type { Algebra } from "../../terms/algebra.ts";
import { integerOf } from "../../terms/term.ts";
import { type Decisions, defineDecision } from "../decisions.ts";
import { type Nest, substituted } from "../dispatch/nest.ts";
import type { Target } from "../target.ts";
import type { WeightPacker } from "./layout/weights.ts";
import { ContractionPlanner, readsWholePanels } from "./plans/contraction.ts";
import { planGeneral } from "./plans/general.ts";
import type { Contraction, NestPlan, RowGroup, RowsPlan } from "./plans/plan.ts";
import { asContraction, productOf, withCoalescedReductions, withLongInnerLoop } from "./plans/roles.ts";

const USE_REGISTER_TILES = defineDecision("use-register-tiles", {
  summary: "Treats a reduction as a batch of matrix products",
  otherwise: "It gets the kernel of any other reduction",
});

/** Picks the plan of each kernel. The kind follows from which loads each loop moves, never from an op's name. */
export class KernelPlanner {
  constructor(
    private readonly algebra: Algebra,
    private readonly target: Target,
    private readonly decisions: Decisions,
    private readonly packer: WeightPacker,
  ) {}

  /** With one row nothing is used twice, so operands that are not packed are read as they lie. */
  private forOneRow({ nest, rows, columns }: Contraction): NestPlan {
    const { algebra, target } = this;
    const loops = nest.loops.filter((loop) => loop !== rows);
    return planGeneral(
      algebra,
      target,
      { ...substituted(algebra, nest, rows ? [[rows, algebra.integer(0)]] : []), loops },
      columns,
    );
  }

  planNest(nest: Nest): NestPlan {
    const { algebra, target, decisions } = this;
    const found = nest.kind === "contraction" && asContraction(algebra, target, nest);
    if (!found || !decisions.take(USE_REGISTER_TILES, nest.location, "each operand is used again along some loop"))
      return planGeneral(algebra, target, nest);
    const contraction = this.packer.packAll(withCoalescedReductions(algebra, withLongInnerLoop(algebra, found)));
    const planner = new ContractionPlanner(algebra, target, decisions, contraction);
    const isPacked = readsWholePanels(productOf(contraction.nest).reduction.steps, contraction.columns);
    const condition = algebra.compare("eq", contraction.rows?.size ?? 1, 1);
    if (isPacked || integerOf(condition) === 0n || !planner.mayHaveFewRows()) return planner.plan();
    const whenTrue = this.forOneRow(contraction);
    return integerOf(condition) ? whenTrue : { kind: "choice", condition, whenTrue, whenFalse: planner.plan() };
  }

  planGroup(group: RowGroup, nests: readonly Nest[]): RowsPlan {
    const { algebra } = this;
    const plans = group.members.map((member) =>
      algebra.whereNotEmpty([member.loops[member.loops.length - 1].size], () => this.planNest(member)),
    );
    return { ...group, kind: "rows", nests, plans };
  }
}
