import { Resource } from "../../ir/elements.ts";
import type { ResourceGroups, ResourceValue } from "../file-metadata.ts";
import type { Decoder } from "./decoder.ts";
import { Encoder } from "./encoder.ts";
import { ResourceKind } from "./encoding.ts";
import type { Numbering } from "./write-entries.ts";

/** A resource that is only declared has no value. */
type Group = readonly (readonly [key: string, value: ResourceValue | undefined])[];

function readValue(d: Decoder, kind: number, strings: readonly string[]): ResourceValue | undefined {
  if (d.atEnd) return undefined;
  if (kind === ResourceKind.boolean) return d.byte() !== 0;
  if (kind === ResourceKind.string) return d.pick(strings, "string");
  if (kind !== ResourceKind.blob) d.fail(`unknown kind of resource: ${kind}`);
  const [alignment, size] = [d.number(), d.number()];
  d.align(alignment);
  return { alignment, bytes: d.bytes(size) };
}

/** The blobs stay where they are in the source. */
export function readResources(
  offsets: Decoder,
  data: Decoder,
  strings: readonly string[],
  dialects: readonly string[],
): { resources: Resource[]; external: ResourceGroups } {
  const readGroup = (): Group =>
    offsets.list(() => [
      offsets.pick(strings, "string"),
      readValue(data.part(offsets.number()), offsets.byte(), strings),
    ]);
  const external: ResourceGroups = new Map();
  for (const [name, group] of offsets.list(() => [offsets.pick(strings, "string"), readGroup()] as const))
    external.set(name, new Map(group.flatMap(([key, value]) => (value === undefined ? [] : [[key, value]]))));
  const resources: Resource[] = [];
  while (!offsets.atEnd) {
    const dialect = offsets.pick(dialects, "dialect");
    for (const [key, value] of readGroup()) {
      if (dialect !== "builtin" || (value !== undefined && typeof value !== "object"))
        offsets.fail(`unexpected resource '${key}' of dialect '${dialect}'`);
      resources.push(new Resource(key, value?.bytes, value?.alignment));
    }
  }
  return { resources, external };
}

/** Readers find a resource by its name, so no two may share one. */
export function builtinGroup(resources: readonly Resource[], withData: boolean): Group {
  const taken = new Set<string>();
  return resources.map(({ name, bytes, alignment }) => {
    let key = name;
    for (let copy = 1; taken.has(key); copy++) key = `${name}_${copy}`;
    taken.add(key);
    return [key, bytes && withData ? { bytes, alignment } : undefined];
  });
}

export function writeResources(
  builtin: { dialect: number; group: Group },
  external: ResourceGroups,
  strings: Numbering<string>,
): { offsets: Encoder; data: Encoder } {
  const [offsets, data] = [new Encoder(), new Encoder()];
  const writeValue = (value: ResourceValue | undefined): number => {
    if (typeof value === "boolean") {
      data.byte(Number(value));
      return ResourceKind.boolean;
    }
    if (typeof value === "string") {
      data.number(strings.indexOf(value));
      return ResourceKind.string;
    }
    if (value) {
      data.number(value.alignment);
      data.number(value.bytes.length);
      data.align(value.alignment);
      data.bytes(value.bytes);
    }
    return ResourceKind.blob;
  };
  const writeGroup = (owner: number, group: Group): void => {
    offsets.number(owner);
    offsets.list(group, ([key, value]) => {
      const start = data.size;
      const kind = writeValue(value);
      offsets.number(strings.indexOf(key));
      offsets.number(data.size - start);
      offsets.byte(kind);
    });
  };
  offsets.list([...external], ([name, group]) => writeGroup(strings.indexOf(name), [...group]));
  if (builtin.group.length > 0) writeGroup(builtin.dialect, builtin.group);
  return { offsets, data };
}
