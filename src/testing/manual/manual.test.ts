// Runs the commands and programs of the README and docs/, a page at a time, in a project that has the package installed.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after, describe, test } from "node:test";
import { build } from "esbuild";
import * as library from "../../index.ts";
import { readManual, readPage } from "./pages.ts";
import { standIns } from "./stand-ins.ts";

/** Up to the end of the command, or to another tool's command after `--`. */
const TESSERA_CALL = /(?<![\w-])tessera[ -](?!mlir)([a-z]+)(.*?)(?= -- |[|;&#]|$)/gm;
const NPM_SCRIPT = /npm run (?:-\S+ )*([\w:-]+)/g;

const manual = readManual();
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const project = mkdtempSync(join(tmpdir(), "tessera-manual-"));
after(() => rmSync(project, { recursive: true }));

function write(path, content, mode?) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

const bin = join(project, "node_modules/.bin");
write(join(project, "package.json"), '{ "type": "module" }');
for (const [name, path] of Object.entries(manifest.bin))
  write(join(bin, name), `#!/bin/sh\nexec node '${resolve(path)}' "$@"`, 0o755);
// Other uses of npm would install packages or run these tests again, so only their scripts' names are checked.
write(join(bin, "npm"), `#!/bin/sh\n[ "$*" != "run demo" ] || ${manifest.scripts.demo}`, 0o755);
write(join(bin, "npx"), '#!/bin/sh\nexec "$@"', 0o755);
symlinkSync(resolve("."), join(project, "node_modules", manifest.name));

/** Gives both outputs as a terminal would show them, and whether the script failed. */
function shell(cwd, script, options = "-e") {
  const env = { ...process.env, PATH: [bin, dirname(process.execPath), process.env.PATH].join(delimiter) };
  return new Promise((done) => {
    const finish = (error, stdout, stderr) => done({ failed: Boolean(error), output: stdout + stderr });
    execFile("sh", [options, "-c", `exec 2>&1\n${script}`], { cwd, env }, finish).stdin.end();
  });
}

async function succeed(cwd, script, options?) {
  const { failed, output } = await shell(cwd, script, options);
  assert.ok(!failed, `${script}\n\n${output}`);
  return output;
}

/** Spacing and times may differ, and `...` stands for any text. */
function assertShows(output, expected, whole = false) {
  const tidy = (text) => text.replace(/[\d.]+ ?(s|ms|µs)\b/g, "TIME").replace(/\s+/g, " ");
  const parts = expected.split("...").map((part) => tidy(part).trim().replace(/\W/g, "\\$&"));
  const pattern = whole ? `^${parts.join(".*")}$` : parts.join(".*");
  assert.ok(new RegExp(pattern).test(tidy(output).trim()), `The page shows:\n${expected}\n\nBut got:\n${output}`);
}

/** The commands of a `console` block, each with what it prints. */
function exchanges(text) {
  return [...text.matchAll(/^\$ ((?:.*\\\n)*.*)((?:\n(?!\$ ).*)*)/gm)].map(([, command, shown]) => ({
    command,
    shown,
  }));
}

function commandsOf({ language, text }) {
  if (language === "console") return exchanges(text).map(({ command }) => command);
  return language === "sh" ? [text] : [];
}

/** A block with no import continues the one before it. The first one may use whatever the library exports. */
function programsOf({ snippets }) {
  const programs = [];
  for (const { language, text, marks } of snippets) {
    if (!["js", "ts"].includes(language) || marks.from) continue;
    const imports = /^import /m.test(text);
    if (imports || programs.length === 0) {
      const used = imports ? [] : Object.keys(library).filter((name) => !text.includes(`const ${name} `));
      const source = imports ? "" : `import { ${used} } from "${manifest.name}";\n`;
      programs.push({ name: marks.file ?? `snippet-${programs.length}.${language}`, source, runs: !marks.file });
    }
    programs.at(-1).source += `${text}\n`;
    programs.at(-1).runs &&= !marks.needs;
  }
  return programs;
}

const folderOf = (page) => join(project, page.path.replaceAll("/", "-"));

for (const page of manual.filter(({ snippets }) => snippets.length > 0)) {
  const files = {
    ...(await standIns(page.path)),
    ...Object.fromEntries(page.snippets.flatMap(({ marks, text }) => (marks.file ? [[marks.file, `${text}\n`]] : []))),
    ...Object.fromEntries(programsOf(page).map(({ name, source }) => [name, source])),
  };
  cpSync("examples", join(folderOf(page), "examples"), { recursive: true });
  for (const [name, content] of Object.entries(files)) write(join(folderOf(page), name), content);
}

async function replay(folder, session) {
  let cwd = folder;
  for (const { command, shown } of exchanges(session))
    if (command.startsWith("cd ")) cwd = join(cwd, command.slice(3));
    else assertShows((await shell(cwd, command)).output, shown, true);
}

async function runSnippets(page) {
  const folder = folderOf(page);
  let printed = "";
  for (const snippet of page.snippets) {
    const { language, text, marks } = snippet;
    assert.ok(language, `A block needs a language, or it cannot be tested:\n${text}`);
    if (marks.from) assertShows(readFileSync(marks.from, "utf8"), text);
    else if (marks.needs) await succeed(project, commandsOf(snippet).join("\n"), "-n");
    else if ("output" in marks) assertShows(printed, text);
    else if (language === "sh") printed = await succeed(folder, text);
    else if (language === "console") await replay(folder, text);
    else if (language === "mlir" && !marks.file) {
      write(join(folder, "snippet.mlir"), text);
      await succeed(folder, "tessera opt snippet.mlir --verify-diagnostics --allow-unregistered-dialect");
    }
  }
}

/** A comment after `console.log` gives what it prints. */
async function runPrograms(page) {
  for (const { name, source } of programsOf(page).filter(({ runs }) => runs)) {
    const [entry, outfile] = [name, "program.mjs"].map((each) => join(folderOf(page), each));
    await build({
      entryPoints: [entry],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      tsconfigRaw: {},
    });
    const printed = await succeed(folderOf(page), "node program.mjs");
    for (const [, shown] of source.matchAll(/^\s*console\.log\(.*; \/\/ (.*)/gm)) assertShows(printed, shown);
  }
}

describe("the manual", { concurrency: availableParallelism() }, () => {
  test("its programs type-check", async () => {
    const sourceOf = (types) => resolve(types.replace("dist/types", "src").replace(".d.ts", ".ts"));
    const entries = Object.entries(manifest.exports).filter(([, entry]) => entry.types);
    const paths = Object.fromEntries(
      entries.map(([at, { types }]) => [manifest.name + at.slice(1), [sourceOf(types)]]),
    );
    const typeRoots = [resolve("node_modules/@types")];
    const config = {
      extends: resolve("tsconfig.json"),
      compilerOptions: { allowJs: true, checkJs: true, paths, typeRoots },
      include: manual.flatMap((page) => programsOf(page).map(({ name }) => join(folderOf(page), name))),
    };
    write(join(project, "tsconfig.json"), JSON.stringify(config));
    await succeed(project, `'${resolve("node_modules/.bin/tsc")}'`);
  });

  for (const page of manual.filter(({ snippets }) => snippets.length > 0))
    test(`${page.path} does what it shows`, async () => {
      await runSnippets(page);
      await runPrograms(page);
    });

  test("the commands, flags and npm scripts that it names exist", async () => {
    const flagsIn = (text) => [...text.matchAll(/(?<![^\s[])--?[a-z][\w-]*/g)].map(([flag]) => flag);
    const known = new Map();
    for (const [, name] of (await succeed(project, "tessera --help")).matchAll(/^ {2}(\w+)/gm))
      known.set(name, ["--help", ...flagsIn(await succeed(project, `tessera ${name} --help`))]);
    const unknownInCall = ([, name, rest]) =>
      known.has(name) ? flagsIn(rest.replace(/'.*?'/g, "")).filter((flag) => !known.get(name).includes(flag)) : name;
    const unknown = manual.flatMap(({ path, snippets, spans, flagCells }) => {
      const find = (pattern, blocks) => [
        ...[...blocks.flatMap(commandsOf), ...spans].join("\n").replaceAll("\\\n", "").matchAll(pattern),
      ];
      const notRun = snippets.filter(({ marks }) => marks.needs);
      return [
        ...find(TESSERA_CALL, notRun).flatMap(unknownInCall),
        ...find(NPM_SCRIPT, snippets).flatMap(([, name]) => (name in manifest.scripts ? [] : name)),
        ...flagCells.flatMap(flagsIn).filter((flag) => ![...known.values()].flat().includes(flag)),
      ].map((name) => `${path}: ${name}`);
    });
    assert.deepEqual(unknown, []);
  });

  test("its links, and the source files that it names, exist", () => {
    const broken = manual.flatMap(({ path, targets, spans }) => {
      const leadsNowhere = (target) => {
        const [file, anchor] = target.split("#");
        const linked = file ? join(dirname(path), file) : path;
        return !existsSync(linked) || (anchor !== undefined && !readPage(linked).anchors.includes(anchor));
      };
      return [
        ...targets.filter((target) => !URL.canParse(target) && leadsNowhere(target)),
        ...spans.filter((span) => /^(src|scripts|examples|bench)\/[a-z\d_./-]*$/.test(span) && !existsSync(span)),
      ].map((target) => `${path}: ${target}`);
    });
    assert.deepEqual(broken, []);
  });
});
