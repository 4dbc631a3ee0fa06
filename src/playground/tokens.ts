/** MLIR's tokens, as far as colours need them. The first that matches wins. */
const PATTERNS = {
  comment: /\/\/.*/,
  string: /"(?:[^"\\]|\\.)*"?/,
  value: /%[\w$.#-]+/,
  symbol: /[@^#][\w$.-]+/,
  type: /(?:![\w$.]+|(?:[su]?i\d+|[bt]?f\d+\w*|index|none|tensor|memref|vector|complex|tuple)\b(?!\.))/,
  shape: /(?!0x[\dA-F])(?:(?:\d+|[?*])x)+/,
  number: /-?(?:0x[\da-fA-F]+|\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)|(?:true|false)\b/,
  op: /\w+(?:\.\w+)+|(?:module|return|call)\b/,
  plain: /\w+|\s+|./,
};

export type TokenKind = keyof typeof PATTERNS;
export const TOKEN_KINDS = Object.keys(PATTERNS) as TokenKind[];

const TOKEN = new RegExp(TOKEN_KINDS.map((kind) => `(${PATTERNS[kind].source})`).join("|"), "y");

export interface Token {
  readonly kind: TokenKind;
  readonly text: string;
}

/** The token that starts at `position`, which must be inside `line`. */
export function tokenAt(line: string, position: number): Token {
  TOKEN.lastIndex = position;
  const [text = line[position], ...groups] = TOKEN.exec(line) ?? [];
  return { text, kind: TOKEN_KINDS[groups.findIndex(Boolean)] ?? "plain" };
}

export function* tokensOf(line: string): Generator<Token> {
  for (let position = 0; position < line.length; ) {
    const token = tokenAt(line, position);
    position += token.text.length;
    yield token;
  }
}
