import type { Target } from "../../compiler/target.ts";
import { readUpTo } from "../../runtime/byte-source.ts";
import { borrow, giveAway, link, type Port } from "../../runtime/worker-link.ts";
import { compileHere, type DialectLoader } from "../compile-here.ts";
import { compilerErrors } from "./errors.ts";
import type { AskerService, CompilerService, Declared, Job } from "./service.ts";

/** Nothing if the bytes are not a model, which the importer then puts into words. */
async function declaredBy(bytes: Uint8Array): Promise<Declared | undefined> {
  const { decodeModel } = await import("../../frontends/onnx/format/model.ts");
  const { ELEMENT_TYPES } = await import("../../frontends/onnx/format/element-types.ts");
  try {
    const { graph } = decodeModel(bytes);
    const [inputs, outputs] = [graph.inputs, graph.outputs].map((values) =>
      values.map((value) => ({ ...value, typeName: ELEMENT_TYPES.get(value.typeCode)?.name ?? "" })),
    );
    return { inputs, outputs };
  } catch {
    return undefined;
  }
}

/** Makes this worker compile for the thread behind `port`. */
export function serveCompiler(
  port: Port,
  loadDialects: DialectLoader,
  targetFor?: (job: Job) => Promise<Target | undefined>,
): void {
  const read = async (path?: string): Promise<Uint8Array | undefined> => {
    const size = await asker.open(path);
    if (size === undefined) return undefined;
    const bytes = new Uint8Array(size);
    await readUpTo(borrow(asker), bytes);
    return bytes;
  };
  const compile: CompilerService["compile"] = async (job) => {
    const input = (await read()) as Uint8Array;
    const declared = job.wantsDeclared && (await declaredBy(input));
    if (declared) await asker.onDeclared(declared);
    const options = {
      ...job.options,
      externalData: job.hasExternalData ? read : undefined,
      target: await targetFor?.(job),
      onProgress: asker.onProgress.asEvent,
    };
    return giveAway((await compileHere(input, options, job.destination, loadDialects)).toBytes());
  };
  const asker = link<AskerService, CompilerService>(port, { compile }, compilerErrors());
}
