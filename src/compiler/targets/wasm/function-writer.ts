import * as arith from "../../../dialects/arith/ops.ts";
import { ancestorIn, type Block, type Operation, type Value } from "../../../dialects/kit.ts";
import { isKernel, isRoutine } from "../../kernel-functions.ts";
import type { Linker } from "../linker.ts";
import { FunctionCode } from "./code.ts";
import { KernelAddresses } from "./kernel-addresses.ts";

/** A counter that goes up by this comes back to 0 every 4,096 steps, which takes one instruction to see. */
const POLLING_STEP = 2 ** 20;

/** Code that counts a step in `counter`, and now and then calls `poll`. */
export function pollingBy(kind: "local" | "global", counter: string): string {
  const count = `${kind}.get ${counter} i32.const ${POLLING_STEP} i32.add ${kind}.set ${counter}`;
  return `${count} ${kind}.get ${counter} i32.eqz if call $poll end`;
}

/** For each op of `block`, the block's results that are dead after it. A check also reads what its condition compares. */
function expiryIn(block: Block): Map<Operation, Value[]> {
  const expiring = new Map<Operation, Value[]>();
  const lastReader = (value: Value, earliest: Operation, looksFurther = true): Operation => {
    let last = earliest;
    for (let use = value.firstUse; use; use = use.nextUse) {
      const reader = ancestorIn(block.region, use.owner);
      if (reader && last.isBefore(reader)) last = reader;
      if (looksFurther && use.owner.def === arith.CmpI) last = lastReader(use.owner.result, last, false);
    }
    return last;
  };
  for (let op = block.first; op; op = op.next)
    for (const result of op.results) {
      const last = lastReader(result, op);
      if (!expiring.get(last)?.push(result)) expiring.set(last, [result]);
    }
  return expiring;
}

function hasVectors(fn: Operation): boolean {
  let found = false;
  fn.walk(({ def }) => {
    found ||= def.dialect === "vector";
  });
  return found;
}

/** Writes the blocks of one function as WebAssembly text. */
export class FunctionWriter extends FunctionCode {
  readonly addresses: KernelAddresses | undefined;
  /** An instruction on vectors may stand for several ops, and so read a value after its last user. */
  private readonly reusesLocals: boolean;
  /** The local that counts the trips of all its loops. */
  private trips: string | undefined;

  constructor(
    readonly linker: Linker,
    fn: Operation,
    /** Those of the variant that is being written. */
    readonly features: readonly string[],
    private readonly writeOp: (w: FunctionWriter, op: Operation) => void,
  ) {
    super(isKernel(fn) || isRoutine(fn));
    this.reusesLocals = !this.isKernel && !hasVectors(fn);
    this.addresses = this.isKernel ? new KernelAddresses(this) : undefined;
  }

  /** Code that now and then lets the runtime cancel the call. The host runs it in each trip of a loop. */
  polling(): string {
    this.trips ??= this.freshLocal("i32");
    return pollingBy("local", this.trips);
  }

  /** Writes the ops of `block` but for its terminator, whose operands it gives. */
  block(block: Block): Value[] {
    const expiring = this.reusesLocals ? expiryIn(block) : undefined;
    this.addresses?.open(block);
    for (let op = block.first; op?.next; op = op.next) {
      this.addresses?.beginOp();
      this.writeOp(this, op);
      for (const value of expiring?.get(op) ?? []) this.release(value);
    }
    this.addresses?.close();
    return block.terminator.operands;
  }
}
