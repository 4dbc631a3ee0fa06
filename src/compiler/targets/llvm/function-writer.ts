import { type Block, constantNumber, type Operation, required, type Value } from "../../../dialects/kit.ts";
import { isKernel, isRoutine } from "../../kernel-functions.ts";
import type { Linker } from "../linker.ts";
import type { Machine } from "./machines.ts";
import { Operand, spellNumber } from "./writer/spelling.ts";
import { IrWriter } from "./writer/writer.ts";

/** Writes one function of a scheduled module. */
export class FunctionWriter extends IrWriter {
  /** Or a routine. */
  readonly isKernel: boolean;
  /** In a kernel, where its next scratch buffer begins. */
  scratch = "%scratch";
  /** The address of the place that a buffer has on the stack, if it has one. */
  readonly stackPlaces: Map<Value, string> = new Map();
  private readonly operands = new Map<Value, Operand>();

  constructor(
    readonly linker: Linker,
    readonly machine: Machine,
    fn: Operation,
    declarations: Set<string>,
    private readonly writeOp: (w: FunctionWriter, op: Operation) => void,
  ) {
    super(declarations);
    this.isKernel = isKernel(fn) || isRoutine(fn);
  }

  readonly get = (value: Value): Operand =>
    this.operands.get(value) ?? new Operand(value.type, spellNumber(required(constantNumber(value), "constant")));

  bind(values: readonly Value[], operands: readonly Operand[]): void {
    for (const [i, value] of values.entries()) this.operands.set(value, operands[i]);
  }

  /** Goes on only if `condition` holds. If not, returns the status that `fail` gives. */
  require(condition: string, fail: () => string | number): void {
    const [passed, failed] = [this.freshLabel(), this.freshLabel()];
    this.end(`br i1 ${condition}, label %${passed}, label %${failed}`, failed);
    this.end(`ret i32 ${fail()}`, passed);
  }

  /** Writes the ops of `block` but for its terminator, whose operands it gives. */
  block(block: Block, args: readonly Operand[]): Operand[] {
    this.bind(block.arguments, args);
    for (let op = block.first; op?.next; op = op.next) this.writeOp(this, op);
    return block.terminator.operands.map(this.get);
  }
}
