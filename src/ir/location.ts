import { Attribute } from "./attributes.ts";
import { Pool, type Speller } from "./interned.ts";
import type { Source } from "./source.ts";
import { quote } from "./spelling.ts";

export interface FilePosition {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The file's text, where it is at hand. */
  readonly source?: Source;
}

export type LocationSpeller = (nested: Location) => string;

/** Where an op came from. Every op has one, so locations are not interned. */
export abstract class Location {
  /** What stands inside `loc(...)`. */
  abstract spell(nested: LocationSpeller, part: Speller): string;

  /** The first place in a file that this names. */
  abstract get position(): FilePosition | undefined;

  toString(): string {
    const nested: LocationSpeller = (location) => location.spell(nested, String);
    return `loc(${nested(this)})`;
  }
}

class UnknownLocation extends Location {
  spell(): string {
    return "unknown";
  }

  get position(): undefined {
    return undefined;
  }
}

export const unknownLocation: Location = new UnknownLocation();

/** A byte offset in parsed text. */
export class SourceLocation extends Location {
  constructor(
    readonly source: Source,
    readonly offset: number,
  ) {
    super();
  }

  spell(): string {
    const { file, line, column } = this.position;
    return `${quote(file)}:${line}:${column}`;
  }

  get position(): FilePosition {
    return { file: this.source.name, source: this.source, ...this.source.position(this.offset) };
  }
}

/** `"file":line:column`, possibly `to line:column`. */
export class FileLocation extends Location {
  constructor(
    readonly position: FilePosition,
    readonly end?: { readonly line: number; readonly column: number },
  ) {
    super();
  }

  spell(): string {
    const { file, line, column } = this.position;
    const start = `${quote(file)}:${line}:${column}`;
    if (!this.end || (this.end.line === line && this.end.column === column)) return start;
    return `${start} to ${this.end.line === line ? "" : this.end.line}:${this.end.column}`;
  }
}

export class NameLocation extends Location {
  constructor(
    readonly name: string,
    readonly child: Location = unknownLocation,
  ) {
    super();
  }

  spell(nested: LocationSpeller): string {
    return quote(this.name) + (this.child === unknownLocation ? "" : `(${nested(this.child)})`);
  }

  get position(): FilePosition | undefined {
    return this.child.position;
  }
}

export class CallSiteLocation extends Location {
  constructor(
    readonly callee: Location,
    readonly caller: Location,
  ) {
    super();
  }

  spell(nested: LocationSpeller): string {
    return `callsite(${nested(this.callee)} at ${nested(this.caller)})`;
  }

  get position(): FilePosition | undefined {
    return this.callee.position ?? this.caller.position;
  }
}

export class FusedLocation extends Location {
  constructor(
    readonly parts: readonly Location[],
    readonly metadata?: Attribute,
  ) {
    super();
  }

  spell(nested: LocationSpeller, part: Speller): string {
    return `fused${this.metadata ? `<${part(this.metadata)}>` : ""}[${this.parts.map((each) => nested(each)).join(", ")}]`;
  }

  get position(): FilePosition | undefined {
    for (const { position } of this.parts) if (position) return position;
    return undefined;
  }
}

/** One location for `locations`, without repeats, unknown parts or needless nesting. */
export function fuseLocations(locations: readonly Location[], metadata?: Attribute): Location {
  const flat = locations.flatMap((each) =>
    each instanceof FusedLocation && each.metadata === metadata ? each.parts : each,
  );
  const distinct = new Set(flat.filter((each) => each !== unknownLocation).map(LocationAttr.get));
  const parts = Array.from(distinct, ({ location }) => location);
  if (parts.length === 0) return metadata ? new FusedLocation([unknownLocation], metadata) : unknownLocation;
  return parts.length === 1 && !metadata ? parts[0] : new FusedLocation(parts, metadata);
}

/** A location used as an attribute. */
export class LocationAttr extends Attribute {
  private static readonly pool = new Pool<LocationAttr>();
  private static readonly byLocation = new WeakMap<Location, LocationAttr>();

  static get(location: Location): LocationAttr {
    let attribute = LocationAttr.byLocation.get(location);
    if (!attribute) {
      const key = location.spell(
        (nested) => `#${LocationAttr.get(nested).id}`,
        ({ id }) => `#${id}`,
      );
      attribute = LocationAttr.pool.get(key, () => new LocationAttr(location));
      LocationAttr.byLocation.set(location, attribute);
    }
    return attribute;
  }

  private constructor(readonly location: Location) {
    super();
  }

  spellValue(): string {
    return String(this.location);
  }
}

/** `file:line:column`, or else the name that an exporter gave the op. */
export function describeLocation(location: Location): string | undefined {
  if (location instanceof CallSiteLocation)
    return describeLocation(location.callee) ?? describeLocation(location.caller);
  const at = location.position;
  if (at) return `${at.file}:${at.line}:${at.column}`;
  if (location instanceof FusedLocation) return location.parts.map(describeLocation).find(Boolean);
  return location instanceof NameLocation ? location.name : undefined;
}
