import { readdirSync, readFileSync } from "node:fs";
import { marked, type Token } from "marked";

/**
 * A fenced block. A comment just before it, such as `<!-- needs: clang -->`, says how to test it:
 * - `needs: WHAT`: it cannot run in `npm test`, so it is only parsed or type-checked, and its flags are looked up
 * - `file: NAME`: the page's commands know it by this name
 * - `from: PATH`: it is an excerpt of this file
 * - `output`: the commands before it print it
 */
export interface Snippet {
  readonly language: string;
  readonly text: string;
  readonly marks: Readonly<Partial<Record<"needs" | "file" | "from" | "output", string>>>;
}

export interface Page {
  readonly path: string;
  readonly snippets: readonly Snippet[];
  /** The text of each `code span`. */
  readonly spans: readonly string[];
  /** The code spans in the first column of each table of flags. */
  readonly flagCells: readonly string[];
  /** Where the links and images point. */
  readonly targets: readonly string[];
  /** The headings, as GitHub spells them after `#`. */
  readonly anchors: readonly string[];
}

function marksOf(token: Token | undefined): Snippet["marks"] {
  const [, name, value = ""] = /^<!-- (needs|file|from|output)(?:: (.+))? -->/.exec(token?.raw ?? "") ?? [];
  return name ? { [name]: value } : {};
}

function flatten(tokens: readonly Token[]): Token[] {
  const all: Token[] = [];
  marked.walkTokens([...tokens], (token) => void (token.type !== "space" && all.push(token)));
  return all;
}

function spansIn(tokens: readonly Token[]): string[] {
  return tokens.flatMap((token) => (token.type === "codespan" ? [token.text] : []));
}

function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");
}

export function readPage(path: string): Page {
  const tokens = flatten(marked.lexer(readFileSync(path, "utf8")));
  return {
    path,
    snippets: tokens.flatMap((token, i) =>
      token.type === "code" ? [{ language: token.lang ?? "", text: token.text, marks: marksOf(tokens[i - 1]) }] : [],
    ),
    spans: spansIn(tokens),
    flagCells: tokens.flatMap((token) =>
      token.type === "table" && token.header[0].text === "Flag"
        ? token.rows.flatMap(([first]: { tokens: Token[] }[]) => spansIn(first.tokens))
        : [],
    ),
    targets: tokens.flatMap((token) => (token.type === "link" || token.type === "image" ? [token.href] : [])),
    anchors: tokens.flatMap((token) => (token.type === "heading" ? [anchorOf(token.text)] : [])),
  };
}

export function readManual(): Page[] {
  const pages = readdirSync("docs").filter((name) => name.endsWith(".md"));
  return ["README.md", "CHANGELOG.md", "export/README.md", ...pages.map((name) => `docs/${name}`)].map(readPage);
}
