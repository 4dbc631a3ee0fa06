import type { Interned } from "../../ir/interned.ts";
import type { AnyOpDef } from "../../ir/op-definition.ts";
import type { Value } from "../../ir/value.ts";
import type { Analysis } from "./analysis.ts";
import type { Mention, OpText } from "./names.ts";
import { markdownProse, opSignature } from "./op-reference.ts";
import type { Passage, Span } from "./passage.ts";

export interface Hover {
  readonly span: Span;
  /** Text from the document appears only inside code blocks. */
  readonly markdown: string;
}

const MAX_CODE_LENGTH = 1000;
const MAX_TYPE_PARTS = 200;

function code(text: string, language = "mlir"): string {
  const shown = text.length > MAX_CODE_LENGTH ? `${text.slice(0, MAX_CODE_LENGTH).toWellFormed()}...` : text;
  const longestRun = Math.max(2, ...(shown.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longestRun + 1);
  return `${fence}${language}\n${shown}\n${fence}`;
}

/** Aliases can make a type far longer than the document. */
export function spellType({ type }: Value): string {
  let budget = MAX_TYPE_PARTS;
  const spell = (part: Interned): string => (budget-- > 0 ? part.spell(spell) : "...");
  return spell(type);
}

/** An op's text, up to its first region. */
function heading({ start, end, bodyStart }: OpText, passage: Passage): string {
  return code(bodyStart ? `${passage.slice({ start, end: bodyStart })}{ ... }` : passage.slice({ start, end }));
}

function describeName({ span, definition, selector }: Mention, passage: Passage): string[] {
  const name = passage.slice(span);
  switch (definition.kind) {
    case "value": {
      const { values, owner } = definition;
      // A use without a number means the first, and the definition means all.
      const isDefinition = span.start === definition.span.start;
      const shown = values.filter((_, i) => isDefinition || i === (selector?.number ?? 0));
      const label = (value: Value): string => (values.length > 1 ? `${name}#${value.index - values[0].index}` : name);
      const role = `${values[0].definingOp ? "Result" : "Block argument"}${shown.length > 1 ? "s" : ""}`;
      if (shown.length === 0) return [];
      return [
        code(shown.map((value) => `${label(value)}: ${spellType(value)}`).join("\n")),
        `${role} ${shown.map(({ index }) => index).join(", ")} of`,
        heading(owner, passage),
      ];
    }
    case "block": {
      const { block, owner } = definition;
      const count = new Set(block.predecessors).size;
      return [
        code(block.arguments.length > 0 ? `${name}(${block.arguments.map(spellType).join(", ")})` : name),
        `Block with ${count} predecessor${count === 1 ? "" : "s"} in`,
        heading(owner, passage),
      ];
    }
    case "symbol":
      return [heading(definition.owner, passage)];
    case "alias":
      return [code(passage.slice(definition.extent))];
  }
}

function describeOp(def: AnyOpDef): string[] {
  if (!def.isRegistered) return [code(def.name), "An op that no loaded dialect defines"];
  const { summary, attributes = {}, traits = [] } = def.spec;
  const rows = [
    ...[...def.operandGroups.list, ...def.resultGroups.list].map(({ name, constraint }) => [name, constraint.summary]),
    ...Object.entries(attributes).map(([name, kind]) => [name, kind.summary]),
    ...(traits.length > 0 ? [["traits", traits.join(", ")]] : []),
  ];
  return [
    code(`${def.name} ${opSignature(def)}`),
    markdownProse(summary),
    ...(rows.length > 0 ? [code(rows.map((row) => row.join(": ")).join("\n"), "text")] : []),
  ];
}

/** What there is to say about the name or the op at `offset`. */
export function hoverAt(analysis: Analysis, offset: number): Hover | undefined {
  const { passage, ops } = analysis.partAt(offset);
  const hover = (span: Span, blocks: readonly string[]): Hover | undefined =>
    blocks.length > 0 ? { span, markdown: blocks.join("\n\n") } : undefined;
  const mention = analysis.mentionAt(offset);
  if (mention) {
    const { span, selector } = mention;
    return hover({ start: span.start, end: (selector ?? span).end }, describeName(mention, passage));
  }
  const head = ops.findLast(({ start }) => start <= offset)?.head;
  return head && head.span.start <= offset && offset <= head.span.end
    ? hover(head.span, describeOp(head.def))
    : undefined;
}
