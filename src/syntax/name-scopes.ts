import { Block } from "../ir/block.ts";
import { required } from "../ir/lists.ts";
import type { Location } from "../ir/location.ts";
import type { Type } from "../ir/types.ts";
import { Value } from "../ir/value.ts";
import type { Scanner, Word } from "./scanner.ts";

/** `%name` or `%name#2`, before its type is known. */
export interface OperandRef {
  readonly word: Word;
  readonly number: number;
  readonly offset: number;
}

interface ForwardValue {
  readonly placeholder: Value;
  readonly ref: OperandRef;
}

interface NamedBlock {
  readonly block: Block;
  readonly offset: number;
  isDefined: boolean;
}

/** What the names of values and blocks mean in the regions that are open. */
export class NameScopes {
  private readonly defined: Word[] = [];
  private readonly scopes: { readonly definedBefore: number; blocks?: Map<Word, NamedBlock> }[] = [
    { definedBefore: 0 },
  ];
  private readonly forward = new Map<Word, ForwardValue[]>();

  constructor(private readonly p: Scanner) {}

  open(): void {
    this.scopes.push({ definedBefore: this.defined.length });
  }

  close(): void {
    const { definedBefore, blocks } = required(this.scopes.pop(), "scope");
    while (this.defined.length > definedBefore) required(this.defined.pop(), "name").value = undefined;
    if (!blocks) return;
    for (const { isDefined, offset } of blocks.values())
      if (!isDefined) this.p.fail("reference to an undefined block", offset);
  }

  /** Closes the file's own scope. */
  finish(): void {
    for (const [{ ref }] of this.forward.values()) this.p.fail("use of undeclared SSA value name", ref.offset);
    this.close();
  }

  /** Where the name has already been defined, or used ahead of its definition. */
  earlierMention({ word }: OperandRef): Location | undefined {
    const use = this.forward.get(word)?.[0];
    return word.value?.location ?? (use && this.p.locationAt(use.ref.offset));
  }

  resolve(ref: OperandRef, type: Type): Value {
    const { word, number } = ref;
    if (word.value && number >= word.valueCount) this.p.fail("reference to invalid result number", ref.offset);
    const known = number === 0 ? word.value : word.value?.definingOp?.results[word.value.index + number];
    return known?.type === type ? known : this.resolveUnusual(ref, type, known);
  }

  /** For a value that is not defined yet, or has another type. */
  private resolveUnusual(ref: OperandRef, type: Type, known: Value | undefined): Value {
    const { word, number } = ref;
    const pending = this.forward.get(word) ?? [];
    const earlier = pending.find((each) => each.ref.number === number);
    const value = known ?? earlier?.placeholder;
    if (!value) {
      const placeholder = new Value(type, undefined, 0);
      this.forward.set(word, [...pending, { placeholder, ref }]);
      return placeholder;
    }
    if (value.type === type) return value;
    const location = known ? known.location : this.p.locationAt(earlier?.ref.offset);
    const message = `use of value '${this.p.textOf(word)}' expects different type than prior uses: '${type}' vs '${value.type}'`;
    return this.p.fail(message, ref.offset, { message: "prior use here", location });
  }

  /** Binds `ref` to `first` and the `count - 1` results after it. */
  define({ word, offset }: OperandRef, first: Value, count = 1): void {
    if (word.value) {
      const note = { message: "previously defined here", location: word.value.location };
      this.p.fail(`redefinition of SSA value '${this.p.textOf(word)}'`, offset, note);
    }
    word.value = first;
    word.valueCount = count;
    this.defined.push(word);
    if (this.forward.size === 0) return;
    for (const { placeholder, ref } of this.forward.get(word) ?? []) {
      if (ref.number >= count) this.p.fail("use of undeclared SSA value name", ref.offset);
      const value = first.definingOp?.results[first.index + ref.number] ?? first;
      if (value.type !== placeholder.type) {
        const note = {
          message: `previously used here with type '${placeholder.type}'`,
          location: this.p.locationAt(ref.offset),
        };
        this.p.fail(
          `definition of SSA value '${this.p.textOf(word)}#${ref.number}' has type '${value.type}'`,
          offset,
          note,
        );
      }
      placeholder.replaceUsesWith(value);
    }
    this.forward.delete(word);
  }

  private namedBlock(word: Word, offset: number): NamedBlock {
    const scope = this.scopes[this.scopes.length - 1];
    scope.blocks ??= new Map();
    const named = scope.blocks.get(word) ?? { block: new Block(), offset, isDefined: false };
    scope.blocks.set(word, named);
    return named;
  }

  useBlock(word: Word, offset: number): Block {
    return this.namedBlock(word, offset).block;
  }

  defineBlock(word: Word, offset: number): Block {
    const named = this.namedBlock(word, offset);
    if (named.isDefined) this.p.fail(`redefinition of block '${this.p.textOf(word)}'`, offset);
    named.isDefined = true;
    return named.block;
  }
}
