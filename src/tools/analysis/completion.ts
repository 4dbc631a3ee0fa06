import type { Context } from "../../ir/context.ts";
import type { Analysis } from "./analysis.ts";
import { spellType } from "./hover.ts";
import { IndexingParser } from "./indexing-parser.ts";
import { opSignature } from "./op-reference.ts";
import { Passage, type Span } from "./passage.ts";
import { check } from "./problems.ts";

export interface Suggestion {
  readonly text: string;
  readonly kind: "op" | "value" | "block" | "symbol" | "alias" | "type" | "attribute";
  /** A type or a signature. */
  readonly detail?: string;
  readonly summary?: string;
}

export interface Completion {
  /** The word that has been begun, which a suggestion replaces. */
  readonly span: Span;
  readonly suggestions: readonly Suggestion[];
}

/** No more of a line is looked at, since one with weights may be very long. */
const LOOK_BACK = 1000;
const BEGUN_WORD = /(?:[%^@#!][\w$.-]{0,200}|[A-Za-z_][\w$.]{0,200})?$/;
const BEFORE_OP = /(?:^\s*|^\s*%[^=]*=\s*)"?$/;
const BEFORE_TYPE = /(?::|->|\bto|\binto)[\s(]*(?:[^=]*[<,]\s*)?$/;
const BEFORE_ATTRIBUTE_NAME = /\{(?:[^{}]*,)?\s*$/;
/** The sizes in `tensor<4x?xf`, which read as part of the word. */
const SIZES = /^(?:x(?:\d+x)*)(?=[a-z]|$)/;
const TYPES = "index i1 i8 i16 i32 i64 f16 bf16 f32 f64 tensor memref vector complex tuple none".split(" ");

function isInCommentOrString(line: string): boolean {
  const code = line.replace(/"(?:\\.|[^"\\])*"/g, "");
  return code.includes("//") || (code.includes('"') && !BEFORE_OP.test(line));
}

/** A parser that has read up to `end`, and so has the scopes open that are open there. */
function parserAt(context: Context, passage: Passage, end: number): IndexingParser {
  const parser = new IndexingParser(context, new Passage(passage.slice({ start: passage.start, end }), passage.start));
  check(parser, { verify: false });
  return parser;
}

function valuesIn(parser: IndexingParser): Suggestion[] {
  return parser.visibleValues().flatMap(({ span, values }) => {
    const name = parser.passage.slice(span);
    return values.map(
      (value, i): Suggestion => ({
        text: values.length > 1 ? `${name}#${i}` : name,
        kind: "value",
        detail: spellType(value),
      }),
    );
  });
}

/** These may be defined after the cursor, where no parser gets while the line is unfinished. */
function namesIn(text: string, pattern: RegExp, kind: Suggestion["kind"]): Suggestion[] {
  return [...new Set(text.match(pattern))].map((name) => ({ text: name, kind }));
}

/** The text of the function around `span`, without the word in `span`. */
function functionAround(parser: IndexingParser, passage: Passage, span: Span): string {
  const start = parser.ops.findLast(({ op, head }) => !op && head?.def.is.isolatedFromAbove)?.start ?? passage.start;
  const indent = /[ \t]*$/.exec(passage.slice({ start: start - LOOK_BACK, end: start }))?.[0] ?? "";
  const [rest] = passage.slice({ start: span.end, end: passage.end }).split(`\n${indent}}`, 1);
  return passage.slice({ start, end: span.start }) + rest;
}

function dialectNames(context: Context, sigil: string): Suggestion[] {
  const kind = sigil === "#" ? "attribute" : "type";
  return context.dialects.flatMap(({ name, attributes, types }) =>
    Object.keys((sigil === "#" ? attributes : types) ?? {}).map(
      (mnemonic): Suggestion => ({ text: `${sigil}${name}.${mnemonic}`, kind }),
    ),
  );
}

function opsOf(context: Context): Suggestion[] {
  return context.dialects.flatMap(({ ops }) =>
    ops.map((def): Suggestion => ({ text: def.name, kind: "op", detail: opSignature(def), summary: def.spec.summary })),
  );
}

function attributesOfOpenOp(parser: IndexingParser): Suggestion[] {
  const attributes = parser.ops.findLast(({ op }) => !op)?.head?.def.spec.attributes ?? {};
  return Object.entries(attributes).map(([text, { summary }]) => ({ text, kind: "attribute", detail: summary }));
}

/** What may be written at `offset`. The editor filters it by the word that has been begun. */
export function completionAt(analysis: Analysis, offset: number): Completion {
  const { context, passage } = analysis.partAt(offset);
  const line =
    passage
      .slice({ start: offset - LOOK_BACK, end: offset })
      .split("\n")
      .at(-1) ?? "";
  const word = BEGUN_WORD.exec(line)?.[0] ?? "";
  const before = line.slice(0, line.length - word.length);
  const sizes = /[\d?*\]]$/.test(before) ? (SIZES.exec(word)?.[0] ?? "") : "";
  const span = { start: offset - word.length + sizes.length, end: offset };
  const parsed = (): IndexingParser => parserAt(context, passage, span.start);
  const elsewhere = (): string =>
    passage.slice({ start: passage.start, end: span.start }) + passage.slice({ start: offset, end: passage.end });
  const suggestions = (): Suggestion[] => {
    if (isInCommentOrString(before)) return [];
    switch (word[0]) {
      case "%":
        return valuesIn(parsed());
      case "^":
        return namesIn(functionAround(parsed(), passage, span), /(?<=^[ \t]*)\^[\w$.-]+/gm, "block");
      case "@":
        return namesIn(elsewhere().replace(/\/\/.*/g, ""), /@(?:[A-Za-z_][\w$.]*|"[^"\n]*")/g, "symbol");
      case "#":
      case "!": {
        const aliases = namesIn(elsewhere(), /^[#!][\w$-]+(?= *=(?! *loc\())/gm, "alias");
        return [...aliases.filter(({ text }) => text[0] === word[0]), ...dialectNames(context, word[0])];
      }
    }
    if (BEFORE_OP.test(before)) return opsOf(context);
    if (BEFORE_ATTRIBUTE_NAME.test(before)) return attributesOfOpenOp(parsed());
    return sizes || BEFORE_TYPE.test(before) ? TYPES.map((text) => ({ text, kind: "type" })) : [];
  };
  return { span, suggestions: suggestions() };
}
