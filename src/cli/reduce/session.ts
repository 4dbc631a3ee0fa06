import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { bytecodeChunks } from "../../syntax/bytecode/write.ts";
import { printChunks } from "../../syntax/print.ts";
import { type Progress, reduce, withoutWeights } from "../../tools/reduce/reduce.ts";
import { type Output, writeOutput } from "../files.ts";
import type { Fault, Trial } from "./fault.ts";
import type { InputWriter } from "./test-command.ts";

type Form = (module: Operation) => Output;

/** The ways to write a module, the most readable first. A fault may need the generic form, locations or bytecode. */
const FORMS: readonly Form[] = [
  (module): Output => printChunks(module),
  (module): Output => printChunks(module, { generic: true }),
  (module): Output => printChunks(module, { debugInfo: true }),
  (module): Output => printChunks(module, { generic: true, debugInfo: true }),
  (module): Output => bytecodeChunks(module),
];

/** One reduction against a command: the smallest module so far, and the form in which it shows the fault. */
export class Session {
  tried = 0;

  /** Finds a form in which `module` still fails. Weights go first, so that they are written only if they matter. */
  static async begin(trial: Trial, fault: Fault, module: Operation): Promise<Session> {
    const light = withoutWeights(module);
    for (const form of FORMS)
      for (const start of light ? [light, module] : [module]) {
        const session = new Session(trial, fault, form, start);
        if (await fault.isShownBy(session.writerOf(start), trial.interrupted)) return session;
        trial.interrupted.throwIfAborted();
      }
    throw new UsageError(
      "the command fails on the original, but not once Tessera has printed it again: " +
        "it fails only sometimes, or the fault depends on names, comments or layout",
    );
  }

  private constructor(
    private readonly trial: Trial,
    private readonly fault: Fault,
    private readonly form: Form,
    public best: Operation,
  ) {}

  get output(): Output {
    return this.form(this.best);
  }

  private writerOf(module: Operation): InputWriter {
    return (path): void => writeOutput(path, this.form(module));
  }

  /** Says whether the result fails every time. */
  async run(onProgress: (step: string, isBetter: boolean) => void): Promise<boolean> {
    const { fault, trial, best: start } = this;
    const record = ({ best, step }: Progress): void => {
      const isBetter = best !== this.best;
      this.best = best;
      this.tried++;
      onProgress(step, isBetter);
    };
    await reduce(start, (candidate, cancelled) => fault.isShownBy(this.writerOf(candidate), cancelled), {
      jobs: trial.jobs,
      signal: trial.interrupted,
      onProgress: record,
    });
    trial.interrupted.throwIfAborted();
    if (await fault.isAlwaysShownBy(this.writerOf(this.best))) return true;
    if (!fault.isHang || !fault.isImpatient) return false;
    // A candidate that was only slow passed for a hang.
    fault.isImpatient = false;
    this.best = start;
    onProgress("starting again with the whole time limit", true);
    return this.run(onProgress);
  }
}
