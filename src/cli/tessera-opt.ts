#!/usr/bin/env node
import { launch } from "./launch.ts";

await launch(["opt", ...process.argv.slice(2)]);
