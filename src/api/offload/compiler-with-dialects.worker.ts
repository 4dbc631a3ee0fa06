// A worker is one file, so the on-demand dialects have a worker of their own, which only their users download.
import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import { serveCompiler } from "./serve-compiler.ts";

serveCompiler(self, registerOnDemand);
