import { defining } from "../../builder/meaning.ts";

/** A lowering that is also the op's meaning in the interpreter. */
export const definedAs: ReturnType<typeof defining> = defining((type) => type);
