import { UnrealizedConversionCast } from "../../dialects/builtin/ops.ts";
import {
  type Attribute,
  Block,
  type Builder,
  DenseElementsAttr,
  elementOf,
  FunctionType,
  IntegerAttr,
  IntegerType,
  isIntegerOrIndex,
  Operation,
  RankedType,
  Region,
  type Rewriter,
  type Rule,
  required,
  sameItems,
  TensorType,
  type Type,
  TypeAttr,
  typesOf,
  type Value,
  withElementOf,
} from "../../dialects/kit.ts";
import { applyConversion, type TypeConversion, TypeConverter } from "../../rewrite/conversion/index.ts";
import { cannotCompile } from "../unsupported.ts";

/** A change of types throughout a program. */
export interface Retyping extends Pick<TypeConversion, "name" | "convert"> {
  /** A dialect that has no meaning on the new types, so that any op of it that is left is refused. */
  readonly ends?: string;
  /** A constant of `op` as a `type`. Without this, it keeps its bits. */
  convertConstant?(constant: Attribute, type: Type, op: Operation): Attribute;
  /** Builds what stands for an op that would be invalid with its new operands, result types and regions. */
  rebuild?(
    b: Builder,
    op: Operation,
    operands: readonly Value[],
    types: readonly Type[],
    regions: readonly Region[],
  ): readonly Value[] | undefined;
}

/** `values` under other types. Rules meet through these casts, which vanish when `retype` makes both sides the same. */
export function viewedAs(b: Builder, values: readonly Value[], types: readonly Type[]): readonly Value[] {
  return sameItems(typesOf(values), types)
    ? values
    : b.create(UnrealizedConversionCast, { inputs: values, outputs: types });
}

const CONSTANT_NAMES: readonly string[] = ["value", "initial_value"];

function withSameBits(constant: Attribute, type: Type): Attribute {
  if (constant instanceof DenseElementsAttr && type instanceof RankedType) return constant.reshape(type);
  return constant instanceof IntegerAttr && isIntegerOrIndex(type) ? IntegerAttr.get(type, constant.value) : constant;
}

/** Copies ops of single blocks with their types changed. */
class Retyper {
  private readonly values = new Map<Value, readonly Value[]>();

  constructor(
    private readonly retyping: Retyping,
    private readonly types: TypeConverter,
  ) {}

  private typesFor(types: readonly Type[]): Type[] {
    return required(this.types.typesForAll(types), "new types");
  }

  private bind(old: readonly Value[], fresh: readonly Value[]): void {
    let end = 0;
    for (const value of old) {
      const start = end;
      end += this.typesFor(value.type.alone).length;
      this.values.set(value, fresh.slice(start, end));
    }
  }

  private propertiesOf(op: Operation): Operation["properties"] {
    const { convertConstant = withSameBits } = this.retyping;
    return op.properties.map((attribute, slot) => {
      const name = op.def.attributeNames[slot];
      if (/^(arg|res)_attrs$/.test(name)) return this.keepsArity(op) ? attribute : undefined;
      if (attribute instanceof TypeAttr) {
        const { value } = attribute;
        return TypeAttr.get(
          value instanceof FunctionType
            ? FunctionType.get(this.typesFor(value.inputs), this.typesFor(value.results))
            : this.typesFor([value])[0],
        );
      }
      const type = CONSTANT_NAMES.includes(name) ? attribute?.type : undefined;
      const [fresh] = type ? this.typesFor([type]) : [];
      return attribute && fresh !== type ? convertConstant(attribute, fresh, op) : attribute;
    });
  }

  private keepsArity(op: Operation): boolean {
    const type = op.attribute("function_type");
    const types =
      type instanceof TypeAttr && type.value instanceof FunctionType
        ? [...type.value.inputs, ...type.value.results]
        : [];
    return this.typesFor(types).length === types.length;
  }

  private copyBlock(b: Builder, block: Block): Block {
    const fresh = new Block(this.typesFor(typesOf(block.arguments)), b.location);
    this.bind(block.arguments, fresh.arguments);
    for (let op = block.first; op; op = op.next) this.copy(b.atEnd(fresh).located(op.location), op);
    return fresh;
  }

  copy(b: Builder, op: Operation): void {
    const operands = op.operands.flatMap((value) => required(this.values.get(value), "retyped value"));
    const types = this.typesFor(typesOf(op.results));
    if (op.def.dialect === this.retyping.ends) cannotCompile(op);
    const regions = op.regions.map((region) => new Region(...region.blocks.map((block) => this.copyBlock(b, block))));
    const special =
      op.def === UnrealizedConversionCast
        ? viewedAs(b, operands, types)
        : this.retyping.rebuild?.(b, op, operands, types, regions);
    this.bind(
      op.results,
      special ??
        b.insert(new Operation(op.def, op.location, operands, types, this.propertiesOf(op), op.attributes, regions))
          .results,
    );
  }
}

function typesIn(outer: Operation): Type[] {
  const types = new Set<Type>();
  outer.walk((op) => {
    for (let i = 0; i < op.resultCount; i++) types.add(op.resultAt(i).type);
    for (const { entry } of op.regions) for (const { type } of entry?.arguments ?? []) types.add(type);
    for (const attribute of op.properties)
      if (attribute instanceof TypeAttr && !(attribute.value instanceof FunctionType)) types.add(attribute.value);
  });
  return [...types];
}

/**
 * A conversion in which each function or global of `module` that holds a type which changes is illegal. Its one rule
 * rebuilds a whole function, whose regions must be single blocks, since it knows nothing of how ops pass values on.
 */
export function retype(module: Operation, rewriter: Rewriter, retyping: Retyping): void {
  const types = new TypeConverter(retyping);
  const illegal = new Set(module.regions[0].body.ops.filter((op) => !typesIn(op).every((type) => types.keeps(type))));
  if (illegal.size === 0) return;
  const rebuild: Rule = {
    name: retyping.name,
    roots: () => true,
    attempt: (outer) => (b) => {
      new Retyper(retyping, types).copy(b, outer);
      outer.erase();
    },
  };
  applyConversion(rewriter, module, { target: { isLegal: (op) => !illegal.has(op) }, rules: [rebuild], types });
}

/** Arithmetic is signless, and a tensor's encoding is only a hint. */
export const plainTypes: Retyping = {
  name: "drop-signs-and-encodings",
  convert(type): Type[] {
    const element = elementOf(type);
    const plain = element instanceof IntegerType ? IntegerType.get(element.width) : element;
    return [type instanceof TensorType ? TensorType.get(type.shape, plain) : withElementOf(type, plain)];
  },
};
