import { sameItems } from "./lists.ts";

/** Gives the text of a nested type or attribute. The printer passes one that substitutes aliases. */
export type Speller = (part: Interned) => string;

let nextId = 0;

/** A type or attribute. Equal ones are the same object, so compare them with `===`. */
export abstract class Interned {
  readonly id: number = nextId++;
  private text: string | undefined;

  /** The MLIR text, with nested types and attributes spelled by `part`. */
  abstract spell(part: Speller): string;

  toString(): string {
    this.text ??= this.spell(String);
    return this.text;
  }
}

/** The one instance of each distinct value of a class. */
export class Pool<T, Key = string> {
  private readonly instances = new Map<Key, T>();

  get(key: Key, make: () => T): T {
    let instance = this.instances.get(key);
    if (instance === undefined) {
      instance = make();
      this.instances.set(key, instance);
    }
    return instance;
  }
}

interface Listed<T> {
  readonly key: readonly number[];
  readonly instance: T;
  readonly next: Listed<T> | undefined;
}

/** A pool whose keys are lists of integers, such as ids and sizes. Making a string of them would cost far more. */
export class ListPool<T> {
  private readonly byHash = new Map<number, Listed<T>>();

  /** Keeps `key`, which must not change. */
  get(key: readonly number[], make: () => T): T {
    let hash = key.length;
    for (let i = 0; i < key.length; i++) hash = mixHash(hash, key[i]);
    for (let listed = this.byHash.get(hash); listed; listed = listed.next)
      if (sameItems(listed.key, key)) return listed.instance;
    const instance = make();
    this.byHash.set(hash, { key, instance, next: this.byHash.get(hash) });
    return instance;
  }
}

/** Keeps a hash to 30 bits, which V8 stores unboxed. */
export const HASH_MASK = 0x3fffffff;

export function mixHash(hash: number, part: number): number {
  return (Math.imul(hash, 0x01000193) + (part | 0)) & HASH_MASK;
}

export function idsOf(parts: readonly Interned[]): number[] {
  return parts.map((part) => part.id);
}
