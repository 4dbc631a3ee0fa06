#!/usr/bin/env node
import { main } from "./main.ts";

await main(["opt", ...process.argv.slice(2)]);
