import {
  type Diagnostic,
  DiagnosticError,
  errorAt,
  type Location,
  type Note,
  type Operation,
  Refusal,
} from "../../dialects/kit.ts";

/** An op or a value. */
interface Located {
  readonly location: Location;
}

export function noteAt({ location }: Located, message: string): Note {
  return { message, location };
}

/** To throw where a step does not apply and has changed nothing. A script may go on after it. */
export function silenceable(at: Operation, message: string, ...notes: Note[]): Refusal {
  return new Refusal(errorAt(at.location, message, ...notes));
}

/** To throw where a script must stop. */
export function definite(at: Located, message: string, ...notes: Note[]): DiagnosticError {
  return new DiagnosticError(errorAt(at.location, message, ...notes));
}

/** A step did not apply to several of its targets. */
export class Refusals extends Refusal {
  readonly earlier: readonly Diagnostic[];

  constructor(all: readonly Refusal[]) {
    super(all[all.length - 1].diagnostic);
    this.earlier = all.slice(0, -1).map(({ diagnostic }) => diagnostic);
  }
}

/** Runs `action`, and gives its silenceable failure if it has one. */
export function refusalOf(action: () => void): Refusal | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
