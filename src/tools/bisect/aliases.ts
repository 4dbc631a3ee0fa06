const DEFINITION = /^([#!][\w$-]+) = (?!loc\()(.*)$/;
const STRING_OR_NAME = /"(?:\\.|[^"\\])*"|[#!][\w$.-]+<?/g;
/** The end of an attribute that has a line for each of its items. */
const LIST_OVER_LINES = /\[\n(?:[ \t]+[^\s\]].*\n)*[ \t]*\]>/g;
/** Each alias of a chain can double the text. */
const MAX_GROWTH = 2 ** 24;

/**
 * `text` with its aliases spelled out, as they are in the dump of a nested op. Otherwise a pass that did nothing would
 * seem to have changed every line that uses one. Locations keep theirs.
 */
export function withoutAliases(text: string): string {
  const aliases = new Map<string, string>();
  let growth = 0;
  const spellOut = (word: string): string => {
    const value = growth > MAX_GROWTH ? word : (aliases.get(word) ?? word);
    growth += value.length - word.length;
    return value;
  };
  const joined = text.replace(LIST_OVER_LINES, (list) => list.replace(/\n\s*/g, ""));
  const lines = joined.split("\n").flatMap((line) => {
    const [, name, value] = DEFINITION.exec(line) ?? [];
    if (name === undefined) return aliases.size > 0 ? line.replace(STRING_OR_NAME, spellOut) : line;
    aliases.set(name, value.replace(STRING_OR_NAME, spellOut));
    return [];
  });
  return growth > MAX_GROWTH ? joined : lines.join("\n");
}
