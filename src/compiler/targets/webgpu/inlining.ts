import type { Algebra } from "../../../terms/algebra.ts";
import { polynomialOf } from "../../../terms/polynomial.ts";
import { allLoadsIn, isLoad, type Load, type Readable, sizesOf, type Term } from "../../../terms/term.ts";
import { type Nest, substituted, termsOf } from "../../dispatch/nest.ts";

export const loadsOf = (nest: Nest, buffer: Readable): Load[] =>
  allLoadsIn(termsOf(nest)).filter(({ source }) => source === buffer);

/** Whether `nest` fills its buffer in the order of its loops, so that an address tells which iteration stored it. */
export function isInvertible(algebra: Algebra, nest: Nest): boolean {
  return nest.address === algebra.linearize(nest.loops, sizesOf(nest.loops)) && loadsOf(nest, nest.buffer).length === 0;
}

/** position / size. A reader's addresses are sums of strides, so there is seldom anything to divide at run time. */
function quotientOf(algebra: Algebra, position: Term, size: Term): Term {
  const { facts } = algebra;
  for (const monomial of polynomialOf(size).monomials) {
    const quotient = algebra.sum(polynomialOf(position).split(monomial).quotient);
    const rest = algebra.sub(position, algebra.mul(quotient, size));
    if (facts.isNonNegative(rest) && facts.isAtMost(rest, size, 1n)) return quotient;
  }
  return algebra.div(position, size);
}

/** The element that `producer` stores at `address`. */
function elementAt(algebra: Algebra, { loops, value }: Nest, address: Term): Term {
  let rest = address;
  const indices = loops.toReversed().map((loop): [Term, Term] => {
    const position = rest;
    if (loop === loops[0]) return [loop, position];
    rest = quotientOf(algebra, position, loop.size);
    return [loop, algebra.sub(position, algebra.mul(rest, loop.size))];
  });
  return algebra.substitute(value, indices);
}

/** `reader`, computing each element of the invertible `producer` where it had loaded it, without the producer's checks. */
export function inlined(algebra: Algebra, reader: Nest, producer: Nest): Nest {
  return substituted(algebra, reader, [], (term) =>
    isLoad(term) && term.source === producer.buffer ? elementAt(algebra, producer, term.indices[0]) : undefined,
  );
}
