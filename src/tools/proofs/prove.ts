import { stridesAndOffset } from "../../dialects/memref/layout.ts";
import { type Data, NoSemantics, poison, type Scalar } from "../../ir/data.ts";
import { everyEffect } from "../../ir/effects.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { DYNAMIC, MemRefType, type NumberType, RankedType, type Type } from "../../ir/types.ts";
import { type Run, recordBaseline, type ValueOptions } from "../values/baseline.ts";
import { type Counterexample, checkFunction } from "../values/compare.ts";
import { findReachable, withCallees } from "../values/functions.ts";
import { mutableGlobalsBeside } from "../values/globals.ts";
import { overlappablePairs, overlapped } from "../values/overlap.ts";
import { looseFlagsOf } from "../values/rounding.ts";
import { dependsOnVscale } from "../values/scalable.ts";
import { numberOfBits } from "../values/scalars.ts";
import { sizeCountOf, valueOfType } from "../values/shapes.ts";
import { bridgesBetween, homesOf, signatureOf } from "../values/signatures.ts";
import { type Formula, TOO_MUCH, Unprovable } from "./formulas.ts";
import { type Placement, placementsOf } from "./placements.ts";
import { Inquiry, type Solver } from "./solver.ts";
import { Unknowns } from "./unknowns.ts";
import { MAX_STEPS, Violations } from "./violations.ts";

export const DEFAULT_PROOF_SECONDS = 10;
const MAX_UNKNOWNS = 16_384;
/** The share of the time that a search may take which cannot end in a proof. */
const SIDE_SHARE = 1 / 4;
export const NO_SOLVER = "there is no solver: 'npm install z3-solver' adds one";

export interface ProofOptions extends ValueOptions {
  readonly solver?: Solver;
  /** How long the solver may take for each function. */
  readonly proofSeconds?: number;
}

export type Proof =
  | { readonly outcome: "proved" }
  | Counterexample
  | {
      readonly outcome: "open";
      /** Completes "not proved, because ...". */
      readonly reason: string;
    };

function hasDynamicLayout(type: Type): boolean {
  const layout = type instanceof MemRefType && type.layout && stridesAndOffset(type);
  return layout ? [...layout.strides, layout.offset].includes(DYNAMIC) : false;
}

function looseFlagsIn(fn: Operation): Set<string> {
  const flags = new Set<string>();
  for (const each of withCallees(fn))
    each.walk((op) => {
      for (const flag of looseFlagsOf(op)) flags.add(flag);
    });
  return flags;
}

/** What a run on unknown numbers leaves out. It can still give a counterexample. */
function gapIn(before: Operation, after: Operation, inputs: readonly Type[]): string | undefined {
  if (inputs.some((type) => sizeCountOf(type) > 0)) return "an argument has a dynamic size";
  if ([...inputs, ...(signatureOf(after)?.inputs ?? [])].some(hasDynamicLayout))
    return "an argument has a dynamic layout";
  if ([before, after].some(dependsOnVscale)) return "the programs depend on vscale";
  if ([before, after].some((fn) => mutableGlobalsBeside(fn).length > 0))
    return "a global can hold anything at the start";
  const allowed = looseFlagsIn(before);
  const added = [...looseFlagsIn(after)].find((flag) => !allowed.has(flag));
  return added && `only the new version has the fastmath flag '${added}', which allows other results`;
}

const mayWrite = (fn: Operation): boolean =>
  findReachable(
    fn,
    (op) => op.regions.length === 0 && !op.has("terminator") && !everyEffect(op, ({ kind }) => kind === "read"),
  ) !== undefined;

/** One attempt at a proof, for arguments with the shapes of an example. */
class Attempt {
  private readonly unknowns = new Unknowns();
  private readonly variables: ReturnType<Unknowns["variable"]>[] = [];
  private readonly inputs: readonly Type[];

  constructor(
    private readonly name: string,
    private readonly before: Operation,
    private readonly after: Operation,
    private readonly options: ProofOptions,
    private readonly example: readonly Data[],
    private readonly seconds: number,
  ) {
    this.inputs = required(signatureOf(before), "function type").inputs;
  }

  private argumentsOf(number: (type: NumberType, index: number) => Scalar): Data[] {
    let count = 0;
    return this.inputs.map((type, at) => {
      const data = this.example[at];
      const shape = typeof data === "object" && "shape" in data ? data.shape : [];
      const sizes =
        type instanceof RankedType ? shape.filter((_, dim) => type.shape[dim] === DYNAMIC) : [shape.length, ...shape];
      return valueOfType(type, {
        size: () => sizes.shift() ?? 1,
        padding: () => 0,
        number: (each) => number(each, count++),
      });
    });
  }

  /** The solver's counterexample, if the interpreter finds it to be one. */
  private confirm(model: ReadonlyMap<Formula, bigint>, placement: Placement | undefined): Counterexample | undefined {
    for (const keepsPoison of [false, true]) {
      const args = this.argumentsOf((type, index) => {
        const { bits, isPoison } = this.variables[index];
        return keepsPoison && model.get(isPoison) ? poison : numberOfBits(type, model.get(bits) ?? 0n);
      });
      const baseline = recordBaseline(this.before, {
        ...this.options,
        inputs: [placement ? overlapped(args, placement) : args],
      });
      const comparison = checkFunction(this.name, baseline, this.after);
      if (comparison.outcome === "counterexample") return comparison;
    }
    return undefined;
  }

  run(): Proof {
    const { unknowns, before, after, options } = this;
    const args = this.argumentsOf((type, index) => {
      if (index >= MAX_UNKNOWNS) throw new Unprovable(`the arguments have more than ${MAX_UNKNOWNS} elements`);
      this.variables.push(unknowns.variable(type, `argument ${index}`, options.poison !== false));
      return this.variables[index].scalar;
    });
    const [bridge] = bridgesBetween(
      required(signatureOf(before), "function type"),
      required(signatureOf(after), "function type"),
      homesOf(before),
    );
    if (!bridge) throw new Unprovable("the signatures differ");
    const violations = new Violations(unknowns, before, after, bridge);
    const inquiry = options.solver && new Inquiry(options.solver, this.seconds);
    let doubt: string | undefined;
    const check = (placement?: Placement): Counterexample | undefined => {
      for (const violation of violations.on(placement ? overlapped(args, placement) : args)) {
        if (!inquiry) throw new Unprovable(NO_SOLVER);
        const answer = inquiry.about(violation);
        if (answer === "never") continue;
        if ("failure" in answer)
          throw new Unprovable(
            doubt ??
              (answer.failure === "time"
                ? `the solver took more than ${this.seconds} s`
                : `the solver gave up (${answer.output})`),
          );
        const found = this.confirm(answer, placement);
        if (found) return found;
        doubt =
          looseFlagsIn(before).size > 0
            ? "the results may differ by what fastmath flags allow"
            : "the solver cannot rule out a difference in rounding, in the bits of a NaN, or in a function such as 'exp'";
      }
      return undefined;
    };
    let found = check();
    if (!found && !doubt && options.overlap !== false && [before, after].some(mayWrite))
      for (const placement of placementsOf(args, overlappablePairs(before, after))) found ??= check(placement);
    return found ?? (doubt ? { outcome: "open", reason: doubt } : { outcome: "proved" });
  }
}

/**
 * Proves that `after` refines `before` on every input, or finds an input on which the interpreter shows that it does
 * not. `example` is a run whose dynamic sizes suit `before`.
 */
export function proveFunction(
  name: string,
  before: Operation,
  after: Operation,
  options: ProofOptions,
  example?: Run,
): Proof {
  const gap = gapIn(before, after, required(signatureOf(before), "function type").inputs);
  const seconds = (options.proofSeconds ?? DEFAULT_PROOF_SECONDS) * (gap ? SIDE_SHARE : 1);
  if (example && example.behavior.steps > MAX_STEPS) return { outcome: "open", reason: gap ?? TOO_MUCH };
  try {
    const proof = new Attempt(name, before, after, options, example?.args ?? [], seconds).run();
    return gap && proof.outcome !== "counterexample" ? { outcome: "open", reason: gap } : proof;
  } catch (error) {
    if (error instanceof Unprovable || error instanceof NoSemantics)
      return { outcome: "open", reason: gap ?? error.message };
    throw error;
  }
}
