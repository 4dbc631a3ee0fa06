import { InterpreterError } from "../../interpreter/interpreter.ts";
import { UndefinedBehavior } from "../../ir/data.ts";
import { FALSE, type Formula, type Formulas, TRUE, Unprovable } from "./formulas.ts";

const MAX_DECISIONS = 300;
const MAX_PATHS = 1000;

/** The paths through a piece of code, taken together. */
export interface Outcome<T> {
  /** What it gives wherever it is defined. Nothing if it is nowhere. */
  readonly result?: T;
  readonly undefinedWhen: Formula;
  readonly error?: Error;
}

/** One value that is `yes` where the condition holds, and `no` elsewhere. */
export type Join<T> = (condition: Formula, yes: T, no: T) => T;

interface Path {
  /** The answers that lead here. Later questions are answered with yes. */
  readonly answers: readonly boolean[];
  readonly questions: Formula[];
  undefinedWhen: Formula;
}

const isUndefinedBehavior = (error: unknown): error is Error =>
  error instanceof UndefinedBehavior || (error instanceof InterpreterError && error.reason === "undefined-behavior");

/** Lets ordinary code branch on unknown conditions, by running it again for each way that they can come out. */
export class Paths {
  private path: Path = { answers: [], questions: [], undefinedWhen: FALSE };
  private readonly assumed = new Map<Formula, boolean>();

  constructor(private readonly formulas: Formulas) {}

  /** Whether `condition` holds on the present path. */
  decide(condition: Formula): boolean {
    if (condition === TRUE || condition === FALSE) return condition === TRUE;
    if (condition.operator === "not") return !this.decide(condition.operands[0]);
    const { answers, questions } = this.path;
    let answer = this.assumed.get(condition);
    if (answer === undefined) {
      if (questions.length >= MAX_DECISIONS) throw new Unprovable("how often a loop runs depends on the input");
      answer = answers[questions.length] ?? true;
      questions.push(condition);
      this.assumed.set(condition, answer);
    }
    return answer;
  }

  private follow<T>(path: Path, run: () => T): Outcome<T> {
    const outer = this.path;
    this.path = path;
    try {
      const result = run();
      return { result, undefinedWhen: path.undefinedWhen };
    } catch (error) {
      if (isUndefinedBehavior(error)) return { undefinedWhen: TRUE, error };
      throw error;
    } finally {
      this.path = outer;
      for (const question of path.questions) this.assumed.delete(question);
    }
  }

  /** Runs `run` along every path. It must change nothing that a later run could see. */
  explore<T>(run: () => T, join: Join<T>): Outcome<T> {
    let count = 0;
    const beyond = (answers: readonly boolean[]): Outcome<T> => {
      if (++count > MAX_PATHS) throw new Unprovable(`a program has more than ${MAX_PATHS} paths`);
      const questions: Formula[] = [];
      let yes = this.follow({ answers, questions, undefinedWhen: FALSE }, run);
      for (let at = questions.length - 1; at >= answers.length; at--) {
        const no = beyond([...questions.slice(0, at).map((_, i) => answers[i] ?? true), false]);
        const isBoth = yes.result !== undefined && no.result !== undefined;
        yes = {
          result: isBoth ? join(questions[at], yes.result as T, no.result as T) : (yes.result ?? no.result),
          undefinedWhen: this.formulas.choose(questions[at], yes.undefinedWhen, no.undefinedWhen),
          error: yes.error ?? no.error,
        };
      }
      return yes;
    };
    return beyond([]);
  }

  /** As `explore`, for a part of the present path, which goes on as one. */
  merge<T>(run: () => T, join: Join<T>): T {
    const { result, undefinedWhen, error } = this.explore(run, join);
    if (result === undefined) throw error;
    this.path.undefinedWhen = this.formulas.or(this.path.undefinedWhen, undefinedWhen);
    return result;
  }
}
