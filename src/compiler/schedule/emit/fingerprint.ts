import { polynomialOf } from "../../../terms/polynomial.ts";
import { childrenOf, type Guard, type Readable, type Term } from "../../../terms/term.ts";
import { termsOf } from "../../dispatch/nest.ts";
import { originOf } from "../buffers.ts";
import { describePlan, type KernelPlan } from "../plans/plan.ts";

/** Text that is equal for plans that differ only in their buffers and in the names of their variables. */
export interface Fingerprint {
  readonly text: string;
  /** In an order that matches between such plans. */
  readonly buffers: readonly Readable[];
}

export function fingerprintOf(plan: KernelPlan): Fingerprint {
  const buffers: Readable[] = [];
  const lines = [describePlan(plan)];
  const numbers = new Map<Term, number>();
  const sourceText = (buffer: Readable): string =>
    `${buffers.includes(buffer) ? buffers.indexOf(buffer) : buffers.push(buffer) - 1}${originOf(buffer)}`;
  const ownText = (term: Term): string => {
    switch (term.kind) {
      case "variable":
        return `${term.role} ${numberOf(term.size)}`;
      case "sum":
        return polynomialOf(term)
          .monomials.map(({ coefficient, atoms }) => `${coefficient}*${atoms.map(numberOf)}`)
          .join("+");
      case "load":
        return sourceText(term.source);
      case "apply":
        return `${term.sample.name} ${term.sample.properties.map((each) => each?.id)} ${term.result}`;
      case "reduced": {
        const { loops, accumulators, guards } = term.reduction;
        return `${term.result} ${loops.map(numberOf)} ${accumulators.map(numberOf)} ${guardsText(guards)}`;
      }
      default:
        return String(term.id);
    }
  };
  const guardsText = (guards: readonly Guard[]): string =>
    JSON.stringify(guards.map(({ message, location }) => [message, String(location)]));
  const numberOf = (term: Term): number => {
    const number =
      numbers.get(term) ??
      lines.push(`${term.kind} ${term.type.id} ${ownText(term)} (${childrenOf(term).map(numberOf)})`);
    numbers.set(term, number);
    return number;
  };
  const add = (part: KernelPlan): void => {
    if (part.kind === "rows") part.plans.forEach(add);
    else if (part.kind === "choice") [part.whenTrue, part.whenFalse].forEach(add);
    else {
      const { nest } = part;
      const roles = part.kind === "contraction" ? [part.columns, part.rows].map((loop) => loop && numberOf(loop)) : [];
      lines.push(
        `${nest.loops.map(numberOf)} ${roles} ${sourceText(nest.buffer)} ${termsOf(nest).map(numberOf)} ${guardsText(nest.guards)}`,
      );
    }
  };
  add(plan);
  if (plan.kind === "rows") lines.push(`${plan.units.map(numberOf)}`);
  return { text: lines.join("\n"), buffers };
}
