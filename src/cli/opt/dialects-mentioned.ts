import { DIALECT_NAMES } from "../../dialects/lazy.ts";
import type { Source } from "../../ir/source.ts";

/** Past this size, loading every dialect costs less than looking for their names. */
const MAX_SEARCHED_BYTES = 1 << 25;
/** Only this much is a string at a time, with enough of what follows to hold a whole name. */
const [WINDOW, OVERLAP] = [1 << 16, 32];

/** Those of `names` that `text` does not mention. */
function absentFrom(text: string, names: readonly string[]): readonly string[] {
  let unseen = names;
  // One pass: the search goes on from each find, for the names that are left. In bytecode, a name ends with a zero.
  for (let from = 0; unseen.length > 0; ) {
    const either = unseen.join("|");
    const mention = Object.assign(new RegExp(`(${either})[.\\0]|[#!](${either})<`, "g"), { lastIndex: from }).exec(
      text,
    );
    if (!mention) break;
    unseen = unseen.filter((name) => name !== (mention[1] ?? mention[2]));
    from = mention.index;
  }
  return unseen;
}

/** The built-in dialects that a source may use. */
export function dialectsMentioned({ bytes }: Source): readonly string[] {
  if (bytes.length > MAX_SEARCHED_BYTES) return DIALECT_NAMES;
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let unseen = DIALECT_NAMES;
  for (let at = 0; at < buffer.length; at += WINDOW)
    unseen = absentFrom(buffer.toString("latin1", at, at + WINDOW + OVERLAP), unseen);
  return DIALECT_NAMES.filter((name) => !unseen.includes(name));
}
