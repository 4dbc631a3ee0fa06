import type { Type } from "../../../../dialects/kit.ts";
import type { Algebra } from "../../../../terms/algebra.ts";
import { dependsOn, type Term, type Variable } from "../../../../terms/term.ts";

/** A block that is being filled. */
interface Scope {
  readonly lines: string[];
  /** What has been computed here, by its form and its term. */
  readonly names: Map<string, string>;
  readonly bound: Variable[];
  /** Nothing moves out of a barrier. */
  readonly isBarrier: boolean;
}

const newScope = (isBarrier: boolean): Scope => ({ lines: [], names: new Map(), bound: [], isBarrier });

/** The statements of a shader. Each term is computed once, in the outermost block where its variables are known. */
export class Scopes {
  private scopes: Scope[] = [newScope(true)];
  private nameCount = 0;

  constructor(readonly algebra: Algebra) {}

  private get innermost(): Scope {
    return this.scopes[this.scopes.length - 1];
  }

  /** All that has been written. */
  get lines(): readonly string[] {
    return this.scopes[0].lines;
  }

  line(...lines: string[]): void {
    this.innermost.lines.push(...lines);
  }

  freshName(): string {
    return `v${this.nameCount++}`;
  }

  /** Declares a name for `code`. WGSL then no longer takes it for a constant, of which it refuses some uses. */
  let(code: string): string {
    if (/^v\d+$/.test(code)) return code;
    const name = this.freshName();
    this.line(`let ${name} = ${code};`);
    return name;
  }

  /** Declares a variable that starts as `code`. */
  var(code: string): string {
    const name = `total${this.nameCount++}`;
    this.line(`var ${name} = ${code};`);
    return name;
  }

  /** Writes `head { ... }`. */
  block(head: string, fill: () => void, isBarrier = true): void {
    const scope = newScope(isBarrier);
    this.scopes.push(scope);
    fill();
    this.scopes.pop();
    const { lines } = this.innermost;
    lines.push(`${head} {`);
    for (const line of scope.lines) lines.push(line.startsWith("//") ? line : `  ${line}`);
    lines.push("}");
  }

  /** A loop over words. What does not vary in it is computed before it. */
  loop(start: string, end: string, step: number, fill: (counter: string) => void): void {
    const i = this.freshName();
    this.block(`for (var ${i} = ${start}; ${i} < ${end}; ${i} += ${step}u)`, () => fill(i), false);
  }

  /** Gives a variable its value in this block: a word for a loop's, and a value of its type for any other. */
  bind(variable: Variable, code: string): void {
    this.innermost.bound.push(variable);
    this.innermost.names.set(`${variable.role === "loop" ? "low" : "value"}${variable.id}`, this.let(code));
  }

  /** A term for the present value of `code`. */
  named(type: Type, code: string): Term {
    const variable = this.algebra.accumulator(type);
    this.bind(variable, code);
    return variable;
  }

  protected levelOf(term: Term): number {
    const { scopes } = this;
    let level = scopes.length - 1;
    while (!scopes[level].isBarrier && !dependsOn(term, scopes[level].bound)) level--;
    return level;
  }

  protected known(form: string, { id }: Term): string | undefined {
    const key = `${form}${id}`;
    for (let level = this.scopes.length - 1; level >= 0; level--) {
      const name = this.scopes[level].names.get(key);
      if (name) return name;
    }
    return undefined;
  }

  /** The name of `term` in one form, which `spell` computes at the term's own level if it is not known yet. */
  protected once(form: string, term: Term, spell: () => string): string {
    const known = this.known(form, term);
    if (known) return known;
    const { scopes } = this;
    this.scopes = scopes.slice(0, this.levelOf(term) + 1);
    const name = this.let(spell());
    this.innermost.names.set(`${form}${term.id}`, name);
    this.scopes = scopes;
    return name;
  }
}
