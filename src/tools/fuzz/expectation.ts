import {
  type Data,
  elementOf,
  indexType,
  isNumberType,
  type Operation,
  type Scalar,
  ShapedData,
  symbolName,
  type Type,
  wrapInteger,
} from "../../dialects/kit.ts";
import { elementsOfData } from "../../interpreter/tensors.ts";
import { required } from "../../ir/lists.ts";
import { type Baseline, recordBaseline } from "../values/baseline.ts";
import { type Counterexample, checkFunction, runnerOf } from "../values/compare.ts";
import { signatureOf } from "../values/observe.ts";
import { Random } from "../values/random.ts";
import { describeCounterexample } from "../values/report.ts";
import { differenceBeyondRounding } from "../values/rounding.ts";
import { Scalars, type Style } from "../values/scalars.ts";
import { valueHolding } from "../values/shapes.ts";
import { mainOf, type Program } from "./program.ts";
import { type Failure, inputFlag } from "./subject.ts";

const MAX_STEPS = 20_000;
const STYLES = ["mixed", "corners"] as const;

/** `inputs` with other numbers. Shapes stay and indices hardly move, so that the program is likely to stay defined. */
function varied(inputs: readonly Data[], types: readonly Type[], random: Random, style: Style): Data[] {
  const scalars = new Scalars(random, [], false);
  return inputs.map((input, i) => {
    const element = elementOf(types[i]);
    if (!isNumberType(element)) return input;
    const { shape, elements } = elementsOfData(input);
    const redrawn = (old: Scalar): Scalar =>
      element === indexType && typeof old === "bigint"
        ? wrapInteger(indexType, old + random.pick([0n, 0n, 0n, 0n, 1n, -1n]))
        : scalars.draw(element, style);
    return valueHolding(types[i], new ShapedData(shape, Array.from(elements, redrawn)));
  });
}

/** What a program does, on its own inputs and a few like them, to judge rewritten forms of it by. */
export class Expectation {
  private readonly baseline: Baseline | undefined;

  constructor(private readonly program: Program) {
    const { number, module, inputs } = program;
    const fn = mainOf(module);
    const types = (fn && signatureOf(fn))?.inputs;
    if (!fn || !types || !inputs) return;
    const random = new Random(number);
    const others = types.length > 0 ? STYLES.map((style) => varied(inputs, types, random, style)) : [];
    this.baseline = recordBaseline(fn, { inputs: [inputs, ...others], maxSteps: MAX_STEPS });
  }

  private isExcused({ difference, run }: Counterexample, fn: Operation): boolean {
    const { args, behavior } = run;
    if (difference.kind !== "value") return false;
    const actual = this.baseline && runnerOf(this.baseline, fn)?.(run, Infinity).values.map(({ value }) => value);
    if (!actual) return false;
    return !differenceBeyondRounding(required(mainOf(this.program.module), "function"), args, behavior.values, actual);
  }

  /** Whether the values agree, if they could be compared at all. */
  check(module: Operation): Counterexample | "compared" | "verified" {
    const fn = mainOf(module);
    const comparison = this.baseline && checkFunction(`${fn && symbolName(fn)}`, this.baseline, fn);
    if (fn && comparison?.outcome === "counterexample") return this.isExcused(comparison, fn) ? "compared" : comparison;
    return comparison?.outcome === "agree" ? "compared" : "verified";
  }
}

export function failureOfValues(found: Counterexample, rule: string | undefined, command: string): Failure {
  const { kind } = found.difference;
  const change =
    kind === "poison" ? "adds poison" : kind === "undefined-behavior" ? "adds undefined behaviour" : "changes a value";
  return {
    kind: "wrong-value",
    cause: `${rule ? `rule '${rule}'` : "the tool"} ${change}`,
    isNamed: rule !== undefined,
    detail: describeCounterexample(found),
    inputs: found.run.args,
    command: command + found.args.map(inputFlag).join(""),
  };
}
