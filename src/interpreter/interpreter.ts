import type { Block, Region } from "../ir/block.ts";
import { type Data, Jump, type Machine, MemRefData, NoSemantics, ShapedData, UndefinedBehavior } from "../ir/data.ts";
import { DiagnosticError, opError } from "../ir/diagnostics.ts";
import { type Evaluator, evaluatorOf } from "../ir/evaluation.ts";
import type { Operation } from "../ir/operation.ts";
import { compatibleShapes, RankedType, type Type } from "../ir/types.ts";
import type { Value } from "../ir/value.ts";
import { type LibraryFunction, libraryFunction } from "./library/library.ts";

export type StopReason = "undefined-behavior" | "no-semantics" | "out-of-steps";

/** The interpreter could not go on. */
export class InterpreterError extends DiagnosticError {
  override readonly name: string = "InterpreterError";

  constructor(
    readonly reason: StopReason,
    op: Operation,
    message: string,
  ) {
    super(opError(op, message));
  }
}

export interface InterpreterOptions {
  /** How many ops may run. */
  readonly maxSteps?: number;
  /** Gets the text that the program prints, which is dropped otherwise. */
  readonly print?: (text: string) => void;
}

const MAX_CALL_DEPTH = 200;

/** An op, with its operands and results as slots of the frame. */
interface Step {
  readonly op: Operation;
  readonly evaluate: Evaluator;
  readonly operands: readonly number[];
  readonly results: readonly number[];
}

interface Plan {
  readonly arguments: readonly number[];
  readonly steps: readonly Step[];
}

function checkShape(data: Data, type: Type): void {
  if (
    (data instanceof ShapedData || data instanceof MemRefData) &&
    type instanceof RankedType &&
    !compatibleShapes(data.shape, type.shape)
  )
    throw new UndefinedBehavior(`gives a value of shape [${data.shape.join(", ")}] for the type '${type}'`);
}

/** Runs any IR through its ops' `evaluate`. The IR must not change while one interpreter is in use. */
export class Interpreter implements Machine {
  state: Map<Operation, Data> = new Map();
  iteration: readonly number[] = [];
  readonly print: InterpreterOptions["print"];
  private readonly plans = new Map<Block, Plan>();
  private readonly slots = new Map<Value, number>();
  private readonly provided = new Map<Region, LibraryFunction | undefined>();
  private frame: Data[] = [];
  private depth = 0;
  /** How many more ops may run. */
  stepsLeft: number;

  constructor(options: InterpreterOptions = {}) {
    this.print = options.print;
    this.stepsLeft = options.maxSteps ?? Number.POSITIVE_INFINITY;
  }

  private readonly slotOf = (value: Value): number => {
    const slot = this.slots.get(value) ?? this.slots.size;
    this.slots.set(value, slot);
    return slot;
  };

  private readonly stepOf = (op: Operation): Step => ({
    op,
    evaluate: this.evaluatorOf(op),
    operands: op.operands.map(this.slotOf),
    results: op.results.map(this.slotOf),
  });

  protected evaluatorOf(op: Operation): Evaluator {
    return evaluatorOf(op, this);
  }

  private planOf(block: Block): Plan {
    let plan = this.plans.get(block);
    if (!plan) {
      const args = block.arguments.map(this.slotOf);
      plan = { arguments: args, steps: block.ops.map(this.stepOf) };
      this.plans.set(block, plan);
    }
    return plan;
  }

  read(value: Value): Data {
    return this.frame[this.slotOf(value)];
  }

  assign(value: Value, data: Data): void {
    this.frame[this.slotOf(value)] = data;
  }

  /** Runs one op on the current values of its operands and captures. `read` then gives its results. */
  execute(op: Operation): void {
    this.runSteps([this.stepOf(op)]);
  }

  /** What stands in for the empty body of a declaration. */
  protected libraryFunctionFor(body: Region): LibraryFunction | undefined {
    if (!this.provided.has(body)) this.provided.set(body, body.parentOp && libraryFunction(body.parentOp));
    return this.provided.get(body);
  }

  call(region: Region, args: readonly Data[]): Data[] {
    if (region.isEmpty) {
      const provided = this.libraryFunctionFor(region);
      if (!provided) throw new NoSemantics("calls a function that has no body");
      return provided(args, this);
    }
    if (this.depth >= MAX_CALL_DEPTH) throw new NoSemantics(`calls are nested more than ${MAX_CALL_DEPTH} deep`);
    const outer = this.frame;
    this.frame = [];
    this.depth++;
    try {
      return this.run(region, args);
    } finally {
      this.frame = outer;
      this.depth--;
    }
  }

  run(region: Region, args: readonly Data[]): Data[] {
    let [block, values] = [region.body, args];
    for (;;) {
      const outcome = this.runBlock(block, values);
      if (!(outcome instanceof Jump)) return [...outcome];
      [block, values] = [block.successors[outcome.successor], outcome.values];
    }
  }

  private runBlock(block: Block, args: readonly Data[]): readonly Data[] | Jump {
    const plan = this.planOf(block);
    for (let i = 0; i < args.length; i++) this.frame[plan.arguments[i]] = args[i];
    return this.runSteps(plan.steps);
  }

  private runSteps(steps: readonly Step[]): readonly Data[] | Jump {
    const { frame } = this;
    for (const { op, evaluate, operands, results } of steps) {
      if (--this.stepsLeft < 0)
        throw new InterpreterError("out-of-steps", op, "was reached when the interpreter ran out of steps");
      try {
        const values = new Array<Data>(operands.length);
        for (let i = 0; i < values.length; i++) values[i] = frame[operands[i]];
        const outcome = evaluate(values, this);
        if (outcome instanceof Jump || (!op.next && op.def.is.terminator)) return outcome;
        for (let i = 0; i < results.length; i++) {
          if (typeof outcome[i] === "object") checkShape(outcome[i], op.resultAt(i).type);
          frame[results[i]] = outcome[i];
        }
      } catch (error) {
        if (error instanceof UndefinedBehavior) throw new InterpreterError("undefined-behavior", op, error.message);
        if (error instanceof NoSemantics) throw new InterpreterError("no-semantics", op, error.message);
        throw error;
      }
    }
    return [];
  }
}

/** Runs a function on `args`. Throws an `InterpreterError` at undefined behaviour or an op without semantics. */
export function interpret(fn: Operation, args: readonly Data[], options: InterpreterOptions = {}): Data[] {
  const body = fn.ask("callableBody");
  if (!body || body.isEmpty) throw new InterpreterError("no-semantics", fn, "has no body to run");
  const { length } = body.body.arguments;
  if (args.length !== length)
    throw new InterpreterError("undefined-behavior", fn, `takes ${length} arguments, but got ${args.length}`);
  return new Interpreter(options).call(body, args);
}
