import { Refusal, refuse } from "../../builder/refusal.ts";
import * as builtin from "../../dialects/builtin/ops.ts";
import { Block, DiagnosticError, errorAt, FileLocation, type Operation, Region } from "../../dialects/kit.ts";
import { verify } from "../../ir/verifier.ts";
import { checkCalls } from "./calls.ts";
import { type DeclaredSize, decodeModel, type GraphProto, graphsIn } from "./format/model.ts";
import { type ExternalDataReader, readExternalFiles } from "./format/weights.ts";
import { buildMain } from "./main-function.ts";
import { functionKey, listUnsupported } from "./operators.ts";

export interface ImportOptions {
  /** The model's name in diagnostics. */
  readonly fileName?: string;
  /** For a model that keeps weights in other files. It is asked only for paths that stay inside the model's folder. */
  readonly externalData?: ExternalDataReader;
  /** Static sizes for some of the symbols in the inputs' shapes. */
  readonly sizes?: Readonly<Record<string, number>>;
}

function withSizes(graph: GraphProto, given: ImportOptions["sizes"] = {}): GraphProto {
  const sizes = new Map<DeclaredSize, number>(Object.entries(given));
  for (const [symbol, size] of sizes)
    if (!Number.isInteger(size) || size < 0) refuse(`the size of '${symbol}' must be a whole number, not ${size}`);
  const inputs = graph.inputs.map((input) => ({
    ...input,
    shape: input.shape?.map((size) => sizes.get(size) ?? size),
  }));
  return { ...graph, inputs };
}

/**
 * Turns an ONNX model into a module of linalg on tensors, with one function, `main`. The module's constants are views
 * of `bytes`, which must not change afterwards. Throws a `DiagnosticError`.
 */
export async function importOnnx(bytes: Uint8Array, options: ImportOptions = {}): Promise<Operation> {
  const location = new FileLocation({ file: options.fileName ?? "<input>", line: 0, column: 0 });
  try {
    const model = decodeModel(bytes);
    const functions = new Map(model.functions.map((fn) => [functionKey(fn), fn]));
    const graphs = [{ body: model.graph, opsets: model.opsets }, ...model.functions].flatMap(({ body, opsets }) =>
      graphsIn(body).map((graph) => ({ graph, opsets: new Map([...model.opsets, ...opsets]) })),
    );
    const unsupported = listUnsupported(graphs, functions);
    if (unsupported.length > 0) refuse(["unsupported operators:", ...unsupported].join("\n  "));
    checkCalls(model.graph, functions);
    const files = await readExternalFiles(
      graphs.map(({ graph }) => graph),
      options.externalData,
    );

    const body = new Block();
    buildMain(body, location, withSizes(model.graph, options.sizes), { files, functions, opsets: model.opsets });
    const module = builtin.Module.instantiate({ bodyRegion: new Region(body) }, location);
    verify(module);
    return module;
  } catch (error) {
    throw error instanceof Refusal ? new DiagnosticError(errorAt(location, error.message)) : error;
  }
}
