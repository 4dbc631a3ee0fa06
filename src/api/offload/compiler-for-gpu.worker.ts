// Only those who compile for WebGPU download its target.
import { registerOnDemand } from "../../compiler/on-demand/loaders.ts";
import { webgpuTarget } from "../../compiler/targets/webgpu/webgpu.ts";
import { serveCompiler } from "./serve-compiler.ts";

serveCompiler(self, registerOnDemand, async ({ isForGpu }) => (isForGpu ? webgpuTarget : undefined));
