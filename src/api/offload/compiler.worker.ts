// For programs that use no on-demand dialect, as no ONNX model does.
import { serveCompiler } from "./serve-compiler.ts";

serveCompiler(self, async () => undefined);
