import * as func from "../../dialects/func/ops.ts";
import { type Builder, isNumberType, type Value } from "../../dialects/kit.ts";
import type { Algebra } from "../../terms/algebra.ts";
import { Emitter } from "../../terms/emitter.ts";
import type { Term } from "../../terms/term.ts";
import type { Nest } from "../dispatch/nest.ts";
import { emitKernel } from "./emit/emit.ts";
import { fingerprintOf } from "./emit/fingerprint.ts";
import type { Library } from "./emit/library.ts";
import { workOf } from "./emit/work.ts";
import { type Choice, describePlan, type KernelPlan } from "./plans/plan.ts";

/** How to launch a kernel again. */
interface BuiltKernel {
  readonly name: string;
  readonly units: Term;
  /** The rest of the launch parameters. */
  readonly estimates: readonly Term[];
  /** Each is a number of the host's, or the position of a buffer in the nests' fingerprint. */
  readonly parameters: readonly (Term | number)[];
}

/** Emits the launches of one block of the host's code. They share the sizes that they compute. */
export class Launcher {
  private readonly host: Emitter;
  /** Nests that differ only in their buffers have one kernel. */
  private readonly built = new Map<string, BuiltKernel>();

  constructor(
    private readonly algebra: Algebra,
    private readonly library: Library,
    start: Builder,
  ) {
    this.host = new Emitter(algebra, start);
  }

  private build(plan: Exclude<KernelPlan, Choice>, nests: readonly Nest[], buffers: readonly object[]): BuiltKernel {
    const { algebra, library } = this;
    const kernel = emitKernel(library, plan, nests[0].location);
    const { operations, bytes } = workOf(algebra, nests);
    return {
      name: library.addKernel(kernel, plan.kind, describePlan(plan)),
      units: kernel.units,
      estimates: [operations, bytes, kernel.scratchBytes],
      parameters: [...kernel.captured.keys()].map((value) =>
        isNumberType(value.type) ? algebra.outer(value) : buffers.indexOf(value),
      ),
    };
  }

  private launch(plan: KernelPlan, facts: string): void {
    const { host, algebra } = this;
    if (plan.kind === "choice") {
      host.branch(
        plan.condition,
        () => this.launch(plan.whenTrue, facts),
        () => this.launch(plan.whenFalse, facts),
        false,
      );
      return;
    }
    const nests = plan.kind === "rows" ? plan.nests : [plan.nest];
    const { text, buffers } = fingerprintOf(plan);
    const key = `${facts}\n${text}`;
    const built = this.built.get(key) ?? this.build(plan, nests, buffers);
    this.built.set(key, built);
    const args = [
      ...[algebra.integer(0), built.units].map(host.index),
      ...built.estimates.map(host.scalar),
      ...built.parameters.map((each) => (typeof each === "number" ? (buffers[each] as Value) : host.scalar(each))),
    ];
    host.builder.located(nests[0].location).create(func.Call, { callee: built.name, args, results: [] });
  }

  /** Launches `plan`, which was made under `facts`, if `isFilled`. `b` must not come before an earlier launch. */
  launchIf(b: Builder, isFilled: Term, plan: KernelPlan, facts: string): void {
    this.host.builder = b;
    this.host.branch(isFilled, () => this.launch(plan, facts), undefined, false);
  }
}
