import { childrenOf, type Source, type Term } from "../../terms/term.ts";
import { type Nest, termsOf } from "./nest.ts";

/** Text that is equal for nests that differ only in their buffers and in the names of their variables. */
export interface Fingerprint {
  readonly text: string;
  /** The buffers, in an order that matches between such nests. */
  readonly sources: readonly Source[];
}

/** `describe` says what else about a buffer matters. */
export function fingerprintOf(nests: readonly Nest[], describe: (source: Source) => string): Fingerprint {
  const [sources, lines]: [Source[], string[]] = [[], []];
  const numbers = new Map<Term, number>();
  const sourceText = (source: Source): string =>
    `${sources.includes(source) ? sources.indexOf(source) : sources.push(source) - 1}${describe(source)}`;
  const ownText = (term: Term): string => {
    switch (term.kind) {
      case "variable":
        return `${term.role} ${numberOf(term.size)}`;
      case "sum":
        return term.polynomial.monomials
          .map(({ coefficient, atoms }) => `${coefficient}*${atoms.map(numberOf)}`)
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
  const guardsText = (guards: Nest["guards"]): string =>
    JSON.stringify(guards.map(({ message, location }) => [message, String(location)]));
  const numberOf = (term: Term): number => {
    const number =
      numbers.get(term) ??
      lines.push(`${term.kind} ${term.type.id} ${ownText(term)} (${childrenOf(term).map(numberOf)})`);
    numbers.set(term, number);
    return number;
  };
  for (const nest of nests)
    lines.push(
      `${nest.loops.map(numberOf)} ${sourceText(nest.buffer)} ${termsOf(nest).map(numberOf)} ${guardsText(nest.guards)}`,
    );
  return { text: lines.join("\n"), sources };
}
