import { keywordOrString, quote } from "../../ir/spelling.ts";
import { type Analysis, analyzePassage, type Part } from "./analysis.ts";
import type { Mention } from "./names.ts";
import { Passage, type Span } from "./passage.ts";

export interface Edit {
  readonly span: Span;
  readonly text: string;
}

/** Why a name cannot be changed as asked. */
export class RenameError extends Error {}

const ALIAS_NAME = /^(?:\d+|[A-Za-z_$-][\w$-]*)$/;
const LOCAL_NAME = /^(?:\d+|[A-Za-z_$.-][\w$.-]*)$/;
const SYMBOL_NAME = /^(?:[A-Za-z_][\w$.]*|"[^"\\\p{Cc}]+")$/u;
const VALID_NAMES = { value: LOCAL_NAME, block: LOCAL_NAME, alias: ALIAS_NAME, symbol: SYMBOL_NAME };

/** The name at `offset`, if all its uses are known. Throws a `RenameError`. */
export function renameTarget(analysis: Analysis, offset: number): Mention {
  if (!analysis.partAt(offset).isParsed)
    throw new RenameError("fix the syntax error first: the uses after it cannot be found");
  const mention = analysis.mentionAt(offset);
  if (!mention) throw new RenameError("there is no value, block, symbol or alias here whose definition is known");
  return mention;
}

function edited(passage: Passage, edits: readonly Edit[]): Passage {
  const ends = [passage.start, ...edits.map(({ span }) => span.end)];
  const pieces = ends.map(
    (start, i) => passage.slice({ start, end: edits[i]?.span.start ?? passage.end }) + (edits[i]?.text ?? ""),
  );
  return new Passage(pieces.join(""));
}

/** For each mention, which mention defines it. A sound renaming leaves this as it is. */
function bindingsOf({ mentions }: Part): string {
  const places = new Map(mentions.map(({ span }, i) => [span.start, i]));
  return mentions.map(({ definition }) => places.get(definition.span.start)).join();
}

/**
 * The edits that give the name at `offset` a new one, which may have its sigil or not. The edited text is analysed
 * again, so that the parser itself decides what clashes. Throws a `RenameError`.
 */
export function rename(analysis: Analysis, offset: number, wanted: string): Edit[] {
  const part = analysis.partAt(offset);
  const { passage } = part;
  const { kind, span } = renameTarget(analysis, offset).definition;
  const sigil = kind === "symbol" ? "@" : passage.slice(span)[0];
  const written = wanted.startsWith(sigil) ? wanted.slice(1) : wanted;
  if (!VALID_NAMES[kind].test(written)) throw new RenameError(`'${wanted}' is not a valid ${kind} name`);
  const name = written.replaceAll('"', "");
  const reference = sigil + (kind === "symbol" ? keywordOrString(name) : name);
  const edits = analysis
    .referencesAt(offset)
    .map((each) => ({ span: each, text: passage.slice(each).startsWith('"') ? quote(name) : reference }));
  const after = analyzePassage(part.context, edited(passage, edits));
  if (!after.isParsed || bindingsOf(after) !== bindingsOf(part))
    throw new RenameError(`'${sigil}${written}' is already in use`);
  return edits;
}
