import { Builder, type Operation, plainError, Refusal, required, symbolIn, type Type, TypeAttr } from "../kit.ts";

/** The symbol table around `user`. */
export const tableAround = (user: Operation): Operation =>
  required(
    user.findParent(({ def }) => def.is.symbolTable),
    "symbol table",
  );

/** A builder at the start of the symbol table around `user`. */
export function atStartOfTable(user: Operation): Builder {
  const table = tableAround(user);
  const { body } = table.regions[0];
  return new Builder(body, body.first, table.location);
}

/** Makes sure that `user` can call a library's function: `declare` adds it, unless the program has it already. */
export function declareFunction(user: Operation, name: string, type: Type, declare: (b: Builder) => unknown): void {
  const existing = symbolIn(tableAround(user), name);
  if (!existing) declare(atStartOfTable(user));
  else if (existing.attribute("function_type") !== TypeAttr.get(type)) {
    const note = { message: "it is defined here", location: existing.location };
    throw new Refusal(plainError(user, `'${user.name}' needs '@${name}' to be a function of type '${type}'`, note));
  }
}
