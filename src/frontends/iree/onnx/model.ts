import { refuse } from "../../../builder/refusal.ts";
import * as func from "../../../dialects/func/ops.ts";
import {
  type Block,
  DictionaryAttr,
  describeLocation,
  IntegerAttr,
  lookupSymbol,
  type Operation,
  type Value,
} from "../../../dialects/kit.ts";
import * as torch from "../../../dialects/torch/ops.ts";
import type {
  AttributeProto,
  FunctionProto,
  GraphProto,
  ModelProto,
  NodeProto,
  Opsets,
  ValueInfo,
} from "../../onnx/format/model.ts";
import { OPERATORS } from "../../onnx/operators.ts";
import { attributeOf, NO_VALUE, valueInfoOf } from "./protos.ts";

const OPERATOR_PREFIX = "onnx.";
const ATTRIBUTE_PREFIX = "torch.onnx.";
/** The domain of the functions that the file defines. */
const LOCAL = "local";

export const opsetOf = (fn: Operation): IntegerAttr | undefined => {
  const version = fn.attribute("torch.onnx_meta.opset_version");
  return version instanceof IntegerAttr ? version : undefined;
};

function opsetsOf(fn: Operation): Opsets {
  const others = fn.attribute("torch.onnx_meta.opset_versions");
  const entries = [["", opsetOf(fn)] as const, ...(others instanceof DictionaryAttr ? others.entries : [])];
  return new Map(
    entries.flatMap(([domain, version]) => (version instanceof IntegerAttr ? [[domain, Number(version.value)]] : [])),
  );
}

/** Reads a function of `torch.operator`s, and those that it calls, back into an ONNX model. */
export class ModelReader {
  private readonly names = new Map<Value, string>();
  private readonly functions = new Map<string, FunctionProto | undefined>();
  /** The ops that bring in weights from outside. Each is one more input, after the function's own. */
  readonly weights: Operation[] = [];

  constructor(private readonly main: Operation) {}

  private readonly nameOf = (value: Value): string => {
    if (torch.isNone(value)) return "";
    const name = this.names.get(value) ?? `%${this.names.size}`;
    this.names.set(value, name);
    return name;
  };

  private readonly infoOf = (value: Value): ValueInfo => valueInfoOf(this.nameOf(value), value.type);

  /** The graphs are in the order of their attributes' names. */
  private graphsOf(opType: string, blocks: readonly Block[], opsets: Opsets): [string, AttributeProto][] {
    const names = opType === "If" ? ["else_branch", "then_branch"] : ["body"];
    if (blocks.length > names.length) refuse(`its operator ${opType} has too many graphs`);
    return blocks.map((block, i) => [names[i], { ...NO_VALUE, graph: this.graphOf(block, opsets) }]);
  }

  private operatorOf(op: Operation, opsets: Opsets): Pick<NodeProto, "domain" | "opType" | "attributes"> {
    const { name, graphs } = torch.Operator.view(op);
    if (!name.startsWith(OPERATOR_PREFIX)) refuse(`the operator '${name}' is not one of ONNX`);
    const opType = name.slice(OPERATOR_PREFIX.length);
    // The file does not say which domain an operator is of.
    const domain = [...opsets.keys()].find((each) => OPERATORS.has(each ? `${each}.${opType}` : opType)) ?? "";
    const given = op.attributes.entries.filter(([key]) => key.startsWith(ATTRIBUTE_PREFIX));
    const attributes = new Map([
      ...given.map(([key, value]) => [key.slice(ATTRIBUTE_PREFIX.length), attributeOf(value)] as const),
      ...this.graphsOf(
        opType,
        graphs.map(({ body }) => body),
        opsets,
      ),
    ]);
    return { domain, opType, attributes };
  }

  private calleeOf(op: Operation, name: string): Pick<NodeProto, "domain" | "opType" | "attributes"> {
    const called = { domain: LOCAL, opType: name, attributes: new Map() };
    if (this.functions.has(name)) return called;
    this.functions.set(name, undefined);
    const fn = lookupSymbol(op, name);
    if (!fn?.regions[0].hasOneBlock) return refuse(`it calls @${name}, whose body is not one block`);
    const opsets = opsetsOf(fn);
    this.functions.set(name, {
      ...called,
      overload: "",
      body: this.graphOf(fn.regions[0].body, opsets),
      defaults: new Map(),
      opsets,
    });
    return called;
  }

  private nodesOf(op: Operation, opsets: Opsets): NodeProto[] {
    if (op.def === torch.FromBuiltinTensor) this.weights.push(op);
    if (op.def === torch.FromBuiltinTensor || op.def === torch.None || op.def.spec.globalAccess) return [];
    const callee = func.Call.match(op)?.callee;
    if (callee === undefined && op.def !== torch.Operator) refuse(`it holds '${op.name}', which is no ONNX operator`);
    const called = callee === undefined ? this.operatorOf(op, opsets) : this.calleeOf(op, callee);
    const inputs = op.operands.map(this.nameOf);
    const outputs = op.results.map(this.nameOf);
    return [{ ...called, name: describeLocation(op.location) ?? "", overload: "", inputs, outputs }];
  }

  private graphOf(block: Block, opsets: Opsets): GraphProto {
    const inputs = block.arguments.map(this.infoOf);
    const nodes = block.ops.slice(0, -1).flatMap((op) => this.nodesOf(op, opsets));
    return { nodes, initializers: [], inputs, outputs: block.terminator.operands.map(this.infoOf), others: [] };
  }

  read(): ModelProto {
    const opsets = opsetsOf(this.main);
    const graph = this.graphOf(this.main.regions[0].body, opsets);
    const inputs = [...graph.inputs, ...this.weights.map(({ result }) => this.infoOf(result))];
    return {
      graph: { ...graph, inputs },
      opsets,
      functions: [...this.functions.values()].filter((fn) => fn !== undefined),
    };
  }
}
