import { Refusal, refuse } from "../../builder/refusal.ts";
import * as builtin from "../../dialects/builtin/ops.ts";
import {
  Block,
  DiagnosticError,
  errorAt,
  FileLocation,
  type Location,
  type Operation,
  Region,
} from "../../dialects/kit.ts";
import { verify } from "../../ir/verifier.ts";
import { checkCalls } from "./calls.ts";
import { decodeModel, type FunctionProto, type GraphProto, graphsIn, type ModelProto } from "./format/model.ts";
import { type ExternalDataReader, type ExternalFiles, readExternalFiles } from "./format/weights.ts";
import { buildMain } from "./main-function.ts";
import { functionKey, listUnsupported } from "./operators.ts";
import { needsSpecializing, type Specialization } from "./specialize.ts";

export interface ImportOptions extends Specialization {
  /** The model's name in diagnostics. */
  readonly fileName?: string;
  /** For a model that keeps weights in other files. It is asked only for paths that stay inside the model's folder. */
  readonly externalData?: ExternalDataReader;
}

function checkOptions(
  { inputs }: GraphProto,
  { sizes = {}, inputShapes = {}, inputValues = {} }: Specialization,
): void {
  const checkSize = (name: string, size: number): void => {
    if (!Number.isInteger(size) || size < 0) refuse(`the size of '${name}' must be a whole number, not ${size}`);
  };
  for (const [symbol, size] of Object.entries(sizes)) checkSize(symbol, size);
  for (const [name, shape] of Object.entries(inputShapes))
    for (const size of shape) if (typeof size === "number") checkSize(name, size);
  const names = inputs.map(({ name }) => name);
  for (const name of [...Object.keys(inputShapes), ...Object.keys(inputValues)])
    if (!names.includes(name)) refuse(`the model has no input named '${name}': its inputs are ${names.join(", ")}`);
}

/** A wrong hint, such as one symbol for a cache and for a longer mask, can make a sound model look unsound. */
function withHintsIfPossible(build: (options: Specialization) => Block, options: Specialization): Block {
  try {
    return build(options);
  } catch (error) {
    if (!(error instanceof Refusal) || needsSpecializing(error) || options.sizeHints === false) throw error;
    return build({ ...options, sizeHints: false });
  }
}

/**
 * For the compiler, each run of equal layers becomes one function, which holds ops that only Tessera reads.
 * For a GPU, some operators also take a form that needs fewer kernels.
 */
export type Purpose = "print" | "compile" | "gpu";

/** A weight that differs between layers is not known while importing, which an operator may need it to be. */
function withLayersIfPossible(build: (sharesLayers: boolean) => Block): Block {
  try {
    return build(true);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return build(false);
  }
}

const functionsOf = (model: ModelProto): Map<string, FunctionProto> =>
  new Map(model.functions.map((fn) => [functionKey(fn), fn]));

/** Every graph of `model`, once its operators are known to be supported. */
export function checkedGraphs(model: ModelProto, options: Specialization): GraphProto[] {
  const functions = functionsOf(model);
  const graphs = [{ body: model.graph, opsets: model.opsets }, ...model.functions].flatMap(({ body, opsets }) =>
    graphsIn(body).map((graph) => ({ graph, opsets: new Map([...model.opsets, ...opsets]) })),
  );
  const unsupported = listUnsupported(graphs, functions);
  if (unsupported.length > 0) refuse(["unsupported operators:", ...unsupported].join("\n  "));
  checkOptions(model.graph, options);
  checkCalls(model.graph, functions);
  return graphs.map(({ graph }) => graph);
}

/** The body of a module for a model that has been checked. */
export function buildModel(
  model: ModelProto,
  files: ExternalFiles,
  location: Location,
  options: Specialization,
  purpose: Purpose = "print",
): Block {
  const frame = { files, functions: functionsOf(model), opsets: model.opsets, isForGpu: purpose === "gpu" };
  const build = (specialization: Specialization, sharesLayers = false): Block => {
    const block = new Block();
    buildMain(block, location, model.graph, frame, specialization, sharesLayers);
    return block;
  };
  return withHintsIfPossible(
    (each) => (purpose !== "print" ? withLayersIfPossible((shares) => build(each, shares)) : build(each)),
    options,
  );
}

/**
 * Turns an ONNX model into a module of linalg on tensors, with one function, `main`. The module's constants are views
 * of `bytes`, which must not change afterwards. Throws a `DiagnosticError`.
 */
export async function importOnnx(
  bytes: Uint8Array,
  options: ImportOptions = {},
  purpose: Purpose = "print",
): Promise<Operation> {
  const location = new FileLocation({ file: options.fileName ?? "<input>", line: 0, column: 0 });
  try {
    const model = decodeModel(bytes);
    const files = await readExternalFiles(checkedGraphs(model, options), options.externalData);
    const body = buildModel(model, files, location, options, purpose);
    const module = builtin.Module.instantiate({ bodyRegion: new Region(body) }, location);
    verify(module);
    return module;
  } catch (error) {
    throw error instanceof Refusal ? new DiagnosticError(errorAt(location, error.message)) : error;
  }
}
