import { dataOfTensor, elementsOfData } from "../../interpreter/tensors.ts";
import type { Data } from "../../ir/data.ts";
import { required } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import {
  compatibleShapes,
  elementOf,
  isNumberType,
  RankedType,
  ShapedType,
  TensorType,
  type Type,
} from "../../ir/types.ts";
import { UsageError } from "../../rewrite/pass.ts";
import { suggestion } from "../../rewrite/suggestion.ts";
import { spellTensorType } from "../../runtime/elements.ts";
import { parseTensor } from "../../tools/calls/tensor-text.ts";
import type { ValueOptions } from "../../tools/values/baseline.ts";
import { entryPointsOf, functionsOf } from "../../tools/values/compare.ts";
import { signatureOf } from "../../tools/values/observe.ts";
import { valueHolding } from "../../tools/values/shapes.ts";
import { counted } from "../../tools/values/spell.ts";
import { readBytes } from "../files.ts";
import type { ValueFlags } from "./flags.ts";

/** `.npy` files know neither `index` nor signless integers. */
const storedAs = (element: string): string => element.replace(/^[su]i/, "i").replace("index", "i64");

function readArgument(text: string, type: Type, position: number): Data {
  const element = elementOf(type);
  if (!isNumberType(element)) throw new UsageError(`'--input' cannot give argument #${position}, of type '${type}'`);
  const tensor = parseTensor(text, readBytes, String(element));
  const shape = type instanceof RankedType ? type.shape : type instanceof ShapedType ? tensor.shape : [];
  if (storedAs(tensor.type) !== storedAs(String(element)) || !compatibleShapes(tensor.shape, shape))
    throw new UsageError(`argument #${position} has the type '${type}', but its input is ${spellTensorType(tensor)}`);
  return valueHolding(type, elementsOfData(dataOfTensor(tensor, TensorType.get(tensor.shape, element))));
}

function chosenFunctions(module: Operation, name: string | undefined): [string, Operation][] {
  if (name === undefined) return entryPointsOf(module);
  const functions = functionsOf(module);
  const fn = functions.get(name);
  if (!fn) throw new UsageError(`there is no function '${name}' with a body${suggestion(name, [...functions.keys()])}`);
  return [[name, fn]];
}

function readArguments(texts: readonly string[], functions: readonly [string, Operation][]): Data[] {
  if (functions.length !== 1)
    throw new UsageError(
      `'--input' is for one function, but there are ${functions.length}: name one with '--function'`,
    );
  const [[name, fn]] = functions;
  const { inputs } = required(signatureOf(fn), "function type");
  if (texts.length !== inputs.length)
    throw new UsageError(
      `'${name}' takes ${counted(inputs.length, "argument")}, but '--input' was given ${counted(texts.length, "time")}`,
    );
  return texts.map((text, i) => readArgument(text, inputs[i], i));
}

/** What the flags ask for, checked against `module`. */
export function valueOptionsOf(given: ValueFlags, module: Operation): ValueOptions {
  const { seed, samples, tolerance } = given;
  const name = given.function?.replace(/^@/, "");
  const functions = chosenFunctions(module, name);
  const inputs = given.input.length > 0 ? [readArguments(given.input, functions)] : undefined;
  return { function: name, inputs, seed, samples, tolerance, maxSteps: given["max-steps"] };
}
