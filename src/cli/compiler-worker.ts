import { launchCompiler } from "./launch.ts";

await launchCompiler();
