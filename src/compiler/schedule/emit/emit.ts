import type { Location } from "../../../dialects/kit.ts";
import { LAUNCH_PARAMETERS } from "../../kernel-functions.ts";
import type { KernelPlan, RowsPlan } from "../plans/plan.ts";
import { rowLengthOf } from "../plans/row-groups.ts";
import { emitContraction } from "./contraction.ts";
import { emitGeneral } from "./general.ts";
import { Kernel } from "./kernel.ts";
import type { Library } from "./library.ts";

function emitRows(kernel: Kernel, library: Library, { units, members, blockRows, plans }: RowsPlan): void {
  const { algebra } = kernel;
  for (const member of members.slice(0, -1))
    kernel.keepInScratch(member.buffer, member.value.type, algebra.mul(rowLengthOf(member), blockRows));
  kernel.forEachUnit(units, () => {
    for (const [i, member] of members.entries()) {
      const length = rowLengthOf(member);
      kernel.branch(algebra.compare("sgt", length, 0), () =>
        algebra.whereNotEmpty([length], () => emitPlan(kernel, library, plans[i])),
      );
    }
  });
}

function emitPlan(kernel: Kernel, library: Library, plan: KernelPlan): void {
  if (plan.kind === "rows") emitRows(kernel, library, plan);
  else if (plan.kind === "contraction") emitContraction(kernel, library, plan);
  else if (plan.kind === "choice")
    kernel.branch(
      plan.condition,
      () => emitPlan(kernel, library, plan.whenTrue),
      () => emitPlan(kernel, library, plan.whenFalse),
    );
  else emitGeneral(kernel, plan);
}

/** The body of a kernel that does what `plan` says. */
export function emitKernel(library: Library, plan: KernelPlan, location: Location): Kernel {
  const kernel = new Kernel(library.algebra, library.target, location, LAUNCH_PARAMETERS);
  emitPlan(kernel, library, plan);
  return kernel;
}
