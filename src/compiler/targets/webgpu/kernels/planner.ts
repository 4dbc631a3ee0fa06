import type { Algebra } from "../../../../terms/algebra.ts";
import { dependsOn, staticSize, type Term } from "../../../../terms/term.ts";
import { type Decisions, defineDecision } from "../../../decisions.ts";
import type { Nest } from "../../../dispatch/nest.ts";
import { asAttention, attentionPart } from "./attention.ts";
import { countOf, type Part } from "./kernel.ts";
import { columnsPart, rowsPart } from "./lanes.ts";
import { mapPart } from "./map.ts";
import { type Roles, rolesOf, sharedSumsOf } from "./roles.ts";
import { canTile, tilesPart } from "./tiles.ts";

const SHARE_SUMS = defineDecision("share-sums", {
  summary: "On a GPU, has the threads of a workgroup share the sums of a dispatch, by the plan that is its reason",
  otherwise: "Each thread computes one element alone",
});

/** With up to this many rows, a product streams its other side for each. */
const FEW_ROWS = 4;
/** The queries that a workgroup takes, if there are more than a few. */
const QUERIES = 8;
/** A product with fewer columns would leave most of a tile empty. */
const MIN_TILED_COLUMNS = 8;

/** A nest to be run. A product has the `roles` that it had before anything was inlined into it. */
export interface Work {
  readonly nest: Nest;
  readonly roles?: Roles;
  readonly isAttention?: boolean;
}

/** Picks the kernel of each nest. The kind follows from which loads each loop moves, never from an op's name. */
export class GpuPlanner {
  constructor(
    private readonly algebra: Algebra,
    private readonly decisions: Decisions,
  ) {}

  workOf(nest: Nest): Work {
    const roles = nest.value.reduces ? rolesOf(this.algebra, nest) : undefined;
    const columns = roles && staticSize(countOf(this.algebra, roles.columns));
    return { nest, roles: (columns ?? Infinity) < MIN_TILED_COLUMNS ? undefined : roles };
  }

  /** The condition under which a product is planned for few rows. Heads that share their keys count as one row. */
  hasFewRows({ rows }: Roles, isAttention = false): Term {
    const { algebra } = this;
    return algebra.compare("sle", countOf(algebra, isAttention ? rows.slice(-1) : rows), FEW_ROWS);
  }

  private shared({ nest, roles, isAttention }: Work, hasFewRows: boolean): Part | undefined {
    const { algebra } = this;
    const attention = roles && isAttention && asAttention(algebra, nest, roles);
    if (attention) return attentionPart(algebra, nest, roles, attention, hasFewRows ? 1 : QUERIES);
    if (roles && !hasFewRows && canTile(roles)) return tilesPart(algebra, nest, roles);
    const sums = sharedSumsOf(algebra, nest);
    if (sums.length === 0) return undefined;
    const isMovedBy = (loops: Nest["loops"]): boolean => sums.some(({ term }) => dependsOn(term, loops));
    if (roles && isMovedBy(roles.columns)) return columnsPart(algebra, nest, sums, roles.columns, "matvec");
    if (!isMovedBy(nest.loops.slice(-1))) return rowsPart(algebra, nest, sums);
    return columnsPart(algebra, nest, sums, nest.loops, "reduce");
  }

  plan(work: Work, hasFewRows: boolean): Part {
    const part = work.nest.value.reduces ? this.shared(work, hasFewRows) : undefined;
    const isShared = part && this.decisions.take(SHARE_SUMS, work.nest.location, part.plan);
    return isShared ? part : mapPart(this.algebra, work.nest);
  }
}
