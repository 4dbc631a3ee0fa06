import { elementOf, NoSemantics, type Value } from "../kit.ts";

/** For ops that only move elements, but whose verifiers, as upstream's, let the element type change on the way. */
export function requireOneElementType(...values: readonly Value[]): void {
  if (values.some(({ type }) => elementOf(type) !== elementOf(values[0].type)))
    throw new NoSemantics("changes the element type");
}
