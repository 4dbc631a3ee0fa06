/** A module that cannot be loaded, inputs that do not fit, or a check that failed while the program ran. */
export class RuntimeError extends Error {
  override readonly name: string = "RuntimeError";

  constructor(
    readonly reason: string,
    /** The place in the program's source, as `file:line:column` or a name, where there is one. */
    readonly location?: string,
  ) {
    super(location ? `${location}: ${reason}` : reason);
  }
}
