// The script of the file that `--trace=report.html` writes.
import { render } from "preact";
import { Timeline } from "./timeline.tsx";

const trace = JSON.parse(document.getElementById("trace")?.textContent ?? "");
render(<Timeline trace={trace} />, document.body.appendChild(document.createElement("main")));
