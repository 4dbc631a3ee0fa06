import type { Attribute } from "./attributes.ts";
import type { Builder } from "./builder.ts";
import { type AnyOpDef, OpDef } from "./op-definition.ts";
import type { Type } from "./types.ts";
import type { Value } from "./value.ts";

/** A named set of ops. Higher layers add its syntax and its rules by declaration merging. */
export interface Dialect {
  readonly name: string;
  readonly ops: readonly AnyOpDef[];
  /** Whether it defines only some of its ops, types and attributes. The rest count as unregistered. */
  readonly isPartial?: boolean;
  /** What to tell a user whose file has an op that it lacks. */
  readonly adviceOnUnknownOps?: string;
  /** Whether the types and attributes that a partial dialect lacks are always kept as they are written. */
  readonly keepsUnknownSymbols?: boolean;
  /** The dialects whose ops its folds and rules create. */
  readonly requires?: readonly string[];
  /** Whether generic ops of its own that it does not define count as unregistered ops. */
  readonly allowsUnknownOps?: boolean;
  /** Builds the constant that a fold of one of its ops gave, if it can. */
  materializeConstant?(b: Builder, value: Attribute, type: Type): Value | undefined;
}

/** The op definitions that some modules export, for a dialect's `ops`. */
export function opsIn(...modules: object[]): AnyOpDef[] {
  return modules.flatMap((module) => Object.values(module).flat()).filter((value) => value instanceof OpDef);
}

/** The dialects that parsing and passes know. */
export class Context {
  private readonly dialectsByName = new Map<string, Dialect>();
  private readonly opsByName = new Map<string, AnyOpDef>();

  constructor(
    dialects: Iterable<Dialect>,
    /** Whether ops, types and attributes of other dialects are accepted. */
    readonly allowUnregistered = false,
  ) {
    for (const dialect of dialects) this.register(dialect);
  }

  register(dialect: Dialect): void {
    this.dialectsByName.set(dialect.name, dialect);
    for (const def of dialect.ops) this.opsByName.set(def.name, def);
  }

  get dialects(): Dialect[] {
    return [...this.dialectsByName.values()];
  }

  dialect(name: string): Dialect | undefined {
    return this.dialectsByName.get(name);
  }

  op(name: string): AnyOpDef | undefined {
    return this.opsByName.get(name);
  }
}
