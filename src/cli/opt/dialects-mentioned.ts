import { DIALECT_NAMES } from "../../dialects/lazy.ts";
import type { Source } from "../../ir/source.ts";

/** Past this size, loading every dialect costs less than looking for their names. */
const MAX_SEARCHED_BYTES = 1 << 25;

/** The built-in dialects that a source may use. */
export function dialectsMentioned({ bytes }: Source): readonly string[] {
  if (bytes.length > MAX_SEARCHED_BYTES) return DIALECT_NAMES;
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
  let unseen = DIALECT_NAMES;
  // One pass: the search goes on from each find, for the names that are left. In bytecode, a name ends with a zero.
  for (let from = 0; unseen.length > 0; ) {
    const names = unseen.join("|");
    const mention = Object.assign(new RegExp(`(${names})[.\\0]|[#!](${names})<`, "g"), { lastIndex: from }).exec(text);
    if (!mention) break;
    unseen = unseen.filter((name) => name !== (mention[1] ?? mention[2]));
    from = mention.index;
  }
  return DIALECT_NAMES.filter((name) => !unseen.includes(name));
}
