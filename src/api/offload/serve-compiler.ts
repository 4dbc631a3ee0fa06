import type { Target } from "../../compiler/target.ts";
import { chunkSource, readUpTo } from "../../runtime/byte-source.ts";
import type { ModuleImage } from "../../runtime/module-image.ts";
import { giveAway, link, type Port } from "../../runtime/worker-link.ts";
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
  const imageOf = async (job: Job): Promise<ModuleImage> => {
    const input = (await asker.read()) as Uint8Array;
    const declared = job.wantsDeclared && (await declaredBy(input));
    if (declared) await asker.onDeclared(declared);
    const options = {
      ...job.options,
      externalData: job.hasExternalData ? asker.read : undefined,
      target: await targetFor?.(job),
      onProgress: asker.onProgress.asEvent,
    };
    return compileHere(input, options, job.destination, loadDialects);
  };
  let data = chunkSource([].values());
  let lastFill: Promise<unknown> = Promise.resolve();
  const service: CompilerService = {
    compile: async (job) => giveAway((await imageOf(job)).toBytes()),
    async compileForLoading(job): ReturnType<CompilerService["compileForLoading"]> {
      const image = await imageOf(job);
      data = chunkSource(image.dataChunks());
      return { header: image.header, code: image.code };
    },
    async nextData(window): Promise<void> {
      lastFill = lastFill.then(() => readUpTo(data, window));
      await lastFill;
    },
  };
  const asker = link<AskerService, CompilerService>(port, service, compilerErrors());
}
