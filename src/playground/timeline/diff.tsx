import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../tools/values/spell.ts";
import { tokensOf } from "../tokens.ts";
import type { DiffLine } from "./diff-lines.ts";

const LINES_AT_A_TIME = 150;
const MAX_LINE_LENGTH = 2000;
const KINDS: Readonly<Record<string, string>> = { "+": "added", "-": "removed", "~": "moved", "=": "replaced" };

function Line({ mark, text }: DiffLine): VNode {
  if (mark === "@") return <div class="hunk">{text}</div>;
  const shown = text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text;
  return (
    <div class={`line ${KINDS[mark] ?? ""}`} data-mark={mark}>
      {Array.from(tokensOf(shown), (token) =>
        token.kind === "plain" ? token.text : <span class={`token-${token.kind}`}>{token.text}</span>,
      )}
    </div>
  );
}

export function Diff({ lines }: { lines: readonly DiffLine[] }): VNode {
  const [limit, setLimit] = useState(LINES_AT_A_TIME);
  return (
    <div class="diff">
      {lines.slice(0, limit).map(Line)}
      {lines.length > limit && (
        <button type="button" onClick={(): void => setLimit(2 * limit)}>
          Show more of the remaining {counted(lines.length - limit, "line")}
        </button>
      )}
    </div>
  );
}
