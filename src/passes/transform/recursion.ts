import { errorAt, type Operation, symbolReferences, type Verdict } from "./kit.ts";
import { NamedSequence, sequenceNamed } from "./ops/sequences.ts";

function calleesOf(sequence: Operation): Operation[] {
  const callees: Operation[] = [];
  sequence.walk((op) => callees.push(...symbolReferences(op).flatMap((name) => sequenceNamed(op, name)?.op ?? [])));
  return callees;
}

/** No named sequence in `table` may reach itself, so that every script ends. */
export function verifyNoRecursion(table: Operation): Verdict {
  const isOpen = new Map<Operation, boolean>();
  const findCycle = (sequence: Operation): Operation | undefined => {
    if (isOpen.has(sequence)) return isOpen.get(sequence) ? sequence : undefined;
    isOpen.set(sequence, true);
    const cycle = calleesOf(sequence).map(findCycle).find(Boolean);
    isOpen.set(sequence, false);
    return cycle;
  };
  const sequences = table.regions[0]?.entry?.ops.filter(({ def }) => def === NamedSequence) ?? [];
  const recursive = sequences.map(findCycle).find(Boolean);
  return recursive && errorAt(recursive.location, "recursion not allowed in named sequences");
}
