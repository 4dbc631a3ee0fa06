import type { Operation } from "../../ir/operation.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { bytecodeChunks } from "../../syntax/bytecode/write.ts";
import type { PrintOptions } from "../../syntax/op-printer.ts";
import { printChunks } from "../../syntax/print.ts";
import { type Progress, reduce, withoutWeights } from "../../tools/reduce/reduce.ts";
import type { InputWriter } from "../external/launcher.ts";
import type { ForeignInput, Reader } from "../external/reader.ts";
import { type Output, writeOutput } from "../files.ts";
import type { Fault, Trial } from "./fault.ts";

type Form = (module: Operation) => Output;

/** The ways to write a module, the most readable first. A fault may need the generic form, locations or bytecode. */
function formsWith(options: PrintOptions): Form[] {
  const styles = [{}, { generic: true }, { debugInfo: true }, { generic: true, debugInfo: true }];
  const texts = styles.map(
    (style): Form =>
      (module): Output =>
        printChunks(module, { ...options, ...style }),
  );
  return [...texts, (module): Output => bytecodeChunks(module)];
}

/** A reduction that can be watched. */
export interface Shrinking {
  readonly best: Operation;
  readonly tried: number;
  /** `best`, as it is to be saved. */
  readonly output: Output;
  /** Says whether the result fails every time. */
  run(onProgress: (step: string, isBetter: boolean) => void): Promise<boolean>;
}

/** One reduction against a command: the smallest module so far, and the form in which it shows the fault. */
export class Session implements Shrinking {
  tried = 0;
  /** The result, once the command's own tool has printed it. */
  private customForm: string | undefined;

  /** Finds a form in which `module` still fails. Weights go first, so that they are written only if they matter. */
  static async begin(
    trial: Trial,
    fault: Fault,
    { module, isConverted }: ForeignInput,
    reader: Reader,
  ): Promise<Session> {
    const light = withoutWeights(module);
    for (const form of formsWith(reader.printOptions))
      for (const start of light ? [light, module] : [module]) {
        const session = new Session(trial, fault, form, start, isConverted ? reader : undefined);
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
    /** Knows the custom syntax of the ops that Tessera does not. */
    private readonly printer: Reader | undefined,
  ) {}

  get output(): Output {
    return this.customForm === undefined ? this.form(this.best) : [this.customForm];
  }

  private writerOf(module: Operation): InputWriter {
    return (path): void => writeOutput(path, this.form(module));
  }

  private async restoreCustomForm(): Promise<void> {
    const text = await this.printer?.customForm(this.writerOf(this.best));
    if (text && (await this.fault.isShownBy((path) => writeOutput(path, [text]), this.trial.interrupted)))
      this.customForm = text;
  }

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
    if (await fault.isAlwaysShownBy(this.writerOf(this.best))) {
      await this.restoreCustomForm();
      return true;
    }
    if (!fault.isHang || !fault.isImpatient) return false;
    // A candidate that was only slow passed for a hang.
    fault.isImpatient = false;
    this.best = start;
    onProgress("starting again with the whole time limit", true);
    return this.run(onProgress);
  }
}
