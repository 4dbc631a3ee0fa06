import { Pool, type Speller } from "../../ir/interned.ts";
import {
  type AttributeParser,
  type Data,
  DialectData,
  instanceOf,
  rankedTensor,
  type ShapedData,
  type TensorType,
  Type,
  type TypeConstraint,
} from "../kit.ts";

const ACCESSES = ["readonly", "writeonly", "readwrite"];

/** `!iree_tensor_ext.dispatch.tensor<readonly:tensor<4xf32>>`: a tensor as the body of a dispatch sees it. */
export class BindingType extends Type {
  private static readonly pool = new Pool<BindingType>();

  static get(access: string, tensor: TensorType): BindingType {
    return BindingType.pool.get(`${access} ${tensor.id}`, () => new BindingType(access, tensor));
  }

  static parse(p: AttributeParser): BindingType {
    p.expect("<");
    const access = p.optionalKeyword(ACCESSES) ?? p.failExpected(ACCESSES.join(" or "));
    p.expect(":");
    const tensor = p.typeOfKind(rankedTensor);
    p.expect(">");
    return BindingType.get(access, tensor);
  }

  private constructor(
    readonly access: string,
    readonly tensor: TensorType,
  ) {
    super();
  }

  spell(part: Speller): string {
    return `!iree_tensor_ext.dispatch.tensor<${this.access}:${part(this.tensor)}>`;
  }
}

export const binding: TypeConstraint<BindingType> = instanceOf(BindingType, "dispatch.tensor");

/** What a binding is in the interpreter: a store replaces its tensor. */
export interface Cell {
  tensor: ShapedData;
}

export const cellOf = (data: Data): Cell => (data as DialectData<Cell>).content;
export const bound = (tensor: ShapedData): DialectData<Cell> => new DialectData({ tensor });
