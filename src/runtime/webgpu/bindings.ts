// Fits a launch's buffers to WebGPU's rules, and completes the shader's text to match.
import { type Access, isWritten, type Shader, type ShaderFeature } from "./manifest.ts";

/** One buffer of the device. A tensor that is larger than a binding may be takes several. */
export interface Page {
  readonly id: number;
  readonly bytes: number;
}

/** A page that a launch binds. It is bound once, since a buffer that is written may have no second binding. */
export interface Binding<P extends Page = Page> {
  readonly page: P;
  readonly accesses: Set<Access>;
  isUniform: boolean;
}

export interface BindingLimits {
  readonly pageBytes: number;
  readonly storageBuffers: number;
  readonly uniformBuffers: number;
  readonly uniformBytes: number;
}

/** The launch's numbers, and the record of a failed check, come before the pages. */
export const FIRST_PAGE_BINDING = 2;
/** Whether a check has failed, the launch, the check, a spare word, and the two values that it compared. */
export const FAILURE_WORDS = 8;

export const hasChecks = ({ text }: Shader): boolean => text.includes("fail(");
export const isReadOnly = ({ accesses }: Binding): boolean => ![...accesses].some(isWritten);

/** The bindings for the `pages` of each of the shader's buffers, unless they are too many. */
export function bindingsFor<P extends Page>(
  shader: Shader,
  pages: readonly (readonly P[])[],
  limits: BindingLimits,
): Binding<P>[] | undefined {
  const byPage = new Map<P, Binding<P>>();
  for (const [buffer, access] of shader.buffers.entries())
    for (const page of pages[buffer]) {
      const binding = byPage.get(page) ?? { page, accesses: new Set(), isUniform: false };
      binding.accesses.add(access);
      byPage.set(page, binding);
    }
  const bindings = [...byPage.values()];
  const excess = bindings.length + Number(hasChecks(shader)) - limits.storageBuffers;
  if (excess <= 0) return bindings;
  // Uniform buffers have a limit of their own, of which the launch's numbers take one.
  const small = bindings.filter((binding) => isReadOnly(binding) && binding.page.bytes <= limits.uniformBytes);
  if (excess > Math.min(small.length, limits.uniformBuffers - 1)) return undefined;
  for (const binding of small.sort((a, b) => a.page.bytes - b.page.bytes).slice(0, excess)) binding.isUniform = true;
  return bindings;
}

/** How one page is declared, and how the word or the quad at `at` is reached in it. */
interface PageCode {
  readonly declaration: string;
  readonly load: string;
  readonly quad: string;
  readonly store: string;
  readonly merge: string;
}

function codeOf(binding: Binding, position: number): PageCode {
  const { accesses, isUniform, page } = binding;
  const name = `page${position}`;
  const isAtomic = accesses.has("merge");
  const isInQuads = isUniform || (isReadOnly(binding) && accesses.has("quads"));
  const space = isUniform ? "uniform" : `storage, ${isReadOnly(binding) ? "read" : "read_write"}`;
  const element = isAtomic ? "atomic<u32>" : isInQuads ? "vec4<u32>" : "u32";
  const length = isUniform ? `, ${page.bytes / 16}` : "";
  const word = (at: string): string => (isAtomic ? `atomicLoad(&${name}[${at}])` : `${name}[${at}]`);
  return {
    declaration: `@group(0) @binding(${FIRST_PAGE_BINDING + position}) var<${space}> ${name}: array<${element}${length}>;`,
    load: `return ${isInQuads ? `${name}[at >> 2u][at & 3u]` : word("at")};`,
    quad: `return ${isInQuads ? `${name}[at >> 2u]` : `vec4(${[0, 1, 2, 3].map((i) => word(`at + ${i}u`))})`};`,
    store: isAtomic ? `atomicStore(&${name}[at], bits);` : `${name}[at] = bits;`,
    // Neighbouring threads store the other parts of the word.
    merge: `atomicAnd(&${name}[at], ~mask); atomicOr(&${name}[at], bits);`,
  };
}

function accessorsOf(buffer: number, access: Access, pages: readonly PageCode[], pageWords: number): string[] {
  const accessor = (name: Exclude<keyof PageCode, "declaration">, signature: string, word: string): string => {
    const start = `launch.start${buffer} + ${word}`;
    const cases = pages.map((page, i) => `${i < pages.length - 1 ? `case ${i}u` : "default"} { ${page[name]} }`);
    const body =
      pages.length === 1
        ? `let at = ${start}; ${pages[0][name]}`
        : `let far = ${start}; let at = far % ${pageWords}u; switch far / ${pageWords}u { ${cases.join(" ")} }`;
    return `fn ${name}${buffer}${signature} { ${body} }`;
  };
  const own = {
    read: [],
    quads: [accessor("quad", "(quad: u32) -> vec4<u32>", "quad * 4u")],
    write: [accessor("store", "(word: u32, bits: u32)", "word")],
    merge: [accessor("merge", "(word: u32, mask: u32, bits: u32)", "word")],
  };
  return [accessor("load", "(word: u32) -> u32", "word"), ...own[access]];
}

const FAIL = `@group(0) @binding(1) var<storage, read_write> failure: array<atomic<u32>, ${FAILURE_WORDS}>;
fn fail(check: u32, first: vec2<u32>, second: vec2<u32>) {
  if atomicExchange(&failure[0], 1u) != 0u { return; }
  var words = array(1u, launch.number, check, 0u, first.x, first.y, second.x, second.y);
  for (var i = 1; i < ${FAILURE_WORDS}; i++) { atomicStore(&failure[i], words[i]); }
}`;

/** The words of `Launch` between the numbers and the starts of the buffers. */
export const LAUNCH_WORDS = ["zero", "groups", "number"] as const;

export const launchWordsOf = ({ numbers, buffers }: Shader): number =>
  2 * numbers + LAUNCH_WORDS.length + buffers.length;

function forFeatures(text: string, features: ReadonlySet<ShaderFeature>): string {
  return text.replace(
    /\/\/ if (\S+)\n(.*?)(?:\/\/ else\n(.*?))?\/\/ end\n/gs,
    (_, feature: ShaderFeature, withIt: string, without = "") => (features.has(feature) ? withIt : without),
  );
}

/** The whole text of `shader`. `uses` has, for each of its buffers, the positions of its pages in `bindings`. */
export function completed(
  shader: Shader,
  bindings: readonly Binding[],
  uses: readonly (readonly number[])[],
  { pageBytes }: BindingLimits,
  features: ReadonlySet<ShaderFeature>,
): string {
  const pages = bindings.map(codeOf);
  const members = [
    ...Array.from({ length: shader.numbers }, (_, i) => `n${i}: vec2<u32>`),
    ...[...LAUNCH_WORDS, ...shader.buffers.map((_, i) => `start${i}`)].map((name) => `${name}: u32`),
  ];
  const accessors = shader.buffers.flatMap((access, buffer) =>
    accessorsOf(
      buffer,
      access,
      uses[buffer].map((position) => pages[position]),
      pageBytes / 4,
    ),
  );
  return [
    forFeatures(shader.text, features),
    `struct Launch { ${members.join(", ")} }`,
    "@group(0) @binding(0) var<uniform> launch: Launch;",
    hasChecks(shader) ? FAIL : "",
    ...pages.map(({ declaration }) => declaration),
    ...accessors,
  ].join("\n");
}
