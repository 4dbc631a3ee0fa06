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

export function idsOf(parts: readonly Interned[]): string {
  let key = "";
  for (const part of parts) key += `${part.id},`;
  return key;
}
