import type { Context } from "../../ir/context.ts";
import { IndexingParser } from "./indexing-parser.ts";
import type { Mention, OpText } from "./names.ts";
import { type Passage, type Span, splitAtMarkers } from "./passage.ts";
import { type Checked, check, type Problem } from "./problems.ts";

/** What is known of one passage. After a syntax error, that is what came before it. */
export interface Part extends Checked {
  readonly context: Context;
  readonly passage: Passage;
  readonly ops: readonly OpText[];
  readonly mentions: readonly Mention[];
}

export function analyzePassage(context: Context, passage: Passage): Part {
  const parser = new IndexingParser(context, passage);
  return { ...check(parser), context, passage, ops: parser.ops, mentions: parser.mentions() };
}

/** The problems and the names of a document, whose parts between `// -----` lines are separate programs. */
export class Analysis {
  readonly parts: readonly Part[];

  constructor(context: Context, text: string) {
    this.parts = splitAtMarkers(text).map((passage) => analyzePassage(context, passage));
  }

  get problems(): Problem[] {
    return this.parts.flatMap(({ problems }) => problems);
  }

  partAt(offset: number): Part {
    return this.parts.findLast(({ passage }) => passage.start <= offset) ?? this.parts[0];
  }

  /** The name that the cursor is in, or just after. */
  mentionAt(offset: number): Mention | undefined {
    const mention = this.partAt(offset).mentions.findLast(({ span }) => span.start <= offset);
    return mention && offset <= (mention.selector ?? mention.span).end ? mention : undefined;
  }

  definitionAt(offset: number): Span | undefined {
    return this.mentionAt(offset)?.definition.span;
  }

  /** Every mention of the name at `offset`, in order. */
  referencesAt(offset: number, withDefinition = true): Span[] {
    const wanted = this.mentionAt(offset)?.definition;
    return this.partAt(offset)
      .mentions.filter(({ definition }) => definition === wanted)
      .map(({ span }) => span)
      .filter(({ start }) => withDefinition || start !== wanted?.span.start);
  }
}
