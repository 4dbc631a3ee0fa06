import type { Source } from "../ir/source.ts";

/** Past this size, loading every dialect costs less than looking for their names. */
const MAX_SEARCHED_BYTES = 1 << 25;
/** Only this much is a string at a time, with enough of what follows to hold a whole name. */
const WINDOW = 1 << 16;
const OVERLAP = 32;

/** Those of `names` that `text` does not mention. */
function absentFrom(text: string, names: readonly string[]): readonly string[] {
  let unseen = names;
  // One pass: the search goes on from each find, for the names that are left. In bytecode, a name ends with a zero.
  for (let from = 0; unseen.length > 0; ) {
    const either = unseen.join("|");
    // The complex type is builtin, but takes the dialect of that name to compute with.
    const complexType = unseen.includes("complex") ? "|(complex)<" : "";
    const pattern = new RegExp(`(${either})[.\\0]|[#!](${either})<${complexType}`, "g");
    pattern.lastIndex = from;
    const mention = pattern.exec(text);
    if (!mention) break;
    unseen = unseen.filter((name) => name !== (mention[1] ?? mention[2] ?? mention[3]));
    from = mention.index;
  }
  return unseen;
}

/** Those of the dialects `names` that a source may use. */
export function dialectsMentioned({ bytes }: Source, names: readonly string[]): readonly string[] {
  if (bytes.length > MAX_SEARCHED_BYTES) return names;
  const decoder = new TextDecoder();
  let unseen = names;
  for (let at = 0; at < bytes.length && unseen.length > 0; at += WINDOW)
    unseen = absentFrom(decoder.decode(bytes.subarray(at, at + WINDOW + OVERLAP)), unseen);
  return names.filter((name) => !unseen.includes(name));
}
