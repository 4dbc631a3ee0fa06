import { fileURLToPath } from "node:url";
import { readBytes } from "../files.ts";

/** The build bundles these from src/playground/timeline. */
const asset = (name: string): Uint8Array => readBytes(fileURLToPath(new URL(`report/${name}`, import.meta.url)));

/** The playground's timeline as one file, which loads nothing else. `json` is a `Trace`, in pieces. */
export function* timelineReport(json: Iterable<string>): Generator<string | Uint8Array> {
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Tessera trace</title>
<style>`;
  yield asset("timeline.css");
  yield '</style>\n<body>\n<script type="application/json" id="trace">';
  // With no "<" in it, the trace cannot end its element.
  for (const piece of json) yield piece.replaceAll("<", "\\u003c");
  yield "</script>\n<script>";
  yield asset("report.js");
  yield "</script>\n";
}
