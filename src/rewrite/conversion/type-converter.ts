import type { Builder } from "../../ir/builder.ts";
import { allDefined, sameItems } from "../../ir/lists.ts";
import type { Operation } from "../../ir/operation.ts";
import { Type } from "../../ir/types.ts";
import { typesOf, type Value } from "../../ir/value.ts";

/**
 * Builds values of `types` from `inputs`, at a place where converted and unconverted code meet. `original` is the type
 * on the unconverted side. Giving nothing leaves a `builtin.unrealized_conversion_cast`.
 */
export type Materializer = (
  inputs: readonly Value[],
  types: readonly Type[],
  original: Type,
) => ((b: Builder) => Value | readonly Value[]) | undefined;

export interface TypeConversion {
  /** Names its materializations in traces and blame. */
  readonly name: string;
  /** The type, or any number of types, that stand for `type`. Nothing means that it cannot be converted. */
  convert(type: Type): Type | readonly Type[] | undefined;
  /** From converted values back to the original type, for an op that was not converted. */
  readonly materializeSource?: Materializer;
  /** To the converted types, from a value whose definition was not converted. */
  readonly materializeTarget?: Materializer;
}

/** Says what each type becomes, and remembers it. */
export class TypeConverter {
  private readonly known = new Map<Type, readonly Type[] | undefined>();

  constructor(readonly conversion: TypeConversion) {}

  typesFor(type: Type): readonly Type[] | undefined {
    const known = this.known.get(type);
    if (known || this.known.has(type)) return known;
    const converted = this.conversion.convert(type);
    const types = converted instanceof Type ? converted.alone : converted;
    this.known.set(type, types);
    return types;
  }

  /** What `type` becomes, if that is exactly one type. */
  typeFor(type: Type): Type | undefined {
    const types = this.typesFor(type);
    return types?.length === 1 ? types[0] : undefined;
  }

  /** What `types` become, in one list. */
  typesForAll(types: readonly Type[]): Type[] | undefined {
    return allDefined(types.map((type) => this.typesFor(type)))?.flat();
  }

  /** Whether `type` stays as it is. */
  keeps(type: Type): boolean {
    return sameItems(this.typesFor(type) ?? [], type.alone);
  }

  /** Whether all the types of `op` stay: those of its operands, its results and its regions' arguments. */
  keepsTypesOf(op: Operation): boolean {
    const blockArguments = op.regions.flatMap(({ blocks }) => blocks.flatMap((block) => block.arguments));
    return typesOf([...op.operands, ...op.results, ...blockArguments]).every((type) => this.keeps(type));
  }
}

/** For a conversion that changes ops and no types. */
export const sameTypes: TypeConverter = new TypeConverter({ name: "same-types", convert: (type) => type });
