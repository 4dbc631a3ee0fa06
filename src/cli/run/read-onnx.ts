import { publicType } from "../../builder/element-types.ts";
import { folderOf } from "../../frontends/onnx/folder.node.ts";
import { elementTypeOf } from "../../frontends/onnx/format/element-types.ts";
import { decodeModel } from "../../frontends/onnx/format/model.ts";
import { importOnnx, type Purpose } from "../../frontends/onnx/import.ts";
import { argumentsOf, type Specialization, specializations } from "../../frontends/onnx/specialize.ts";
import type { Operation } from "../../ir/operation.ts";
import { parseTensors } from "../../tools/calls/tensor-text.ts";
import { accessing, readBytes, readSource } from "../files.ts";

/** Imports the ONNX model at `path`, unless its `bytes` are given, with the external data beside it. */
export function readOnnx(
  path: string,
  specialization: Specialization,
  purpose: Purpose,
  given?: Uint8Array,
): Promise<Operation> {
  const { name, bytes } = readSource(path, given);
  const read = folderOf(path, readBytes);
  return importOnnx(
    bytes,
    {
      ...specialization,
      fileName: name,
      externalData: (file) => accessing("read", file, () => read(file)),
    },
    purpose,
  );
}

/** The ways to compile a model for the inputs that `texts` spell, beyond what is `given`. The most general is first. */
export function specializationsFor(
  bytes: Uint8Array,
  texts: readonly string[],
  given: Specialization,
): Specialization[] {
  const inputs = argumentsOf(decodeModel(bytes).graph.inputs, given);
  const types = inputs.map(({ typeCode }) => String(publicType(elementTypeOf(typeCode))));
  const feeds = parseTensors(texts, readBytes, types)
    .slice(0, inputs.length)
    .flatMap((value, i) => (value ? [[inputs[i].name, value] as const] : []));
  return specializations(inputs, Object.fromEntries(feeds))
    .filter((options) => Object.keys(options).length > 0)
    .map((options) => ({
      ...given,
      ...options,
      inputShapes: { ...given.inputShapes, ...options.inputShapes },
      inputValues: { ...options.inputValues, ...given.inputValues },
    }));
}
