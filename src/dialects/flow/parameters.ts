import { Pool } from "../../ir/interned.ts";
import { quote } from "../../ir/spelling.ts";
import { Attribute, type Dialect, DictionaryAttr, type Type } from "../kit.ts";

interface Parameter {
  /** The dialect that it is spelled with: `flow` or `stream`. */
  readonly dialect: string;
  readonly scope: string | undefined;
  readonly key: string;
  readonly config: DictionaryAttr;
  readonly type: Type;
}

/** `#flow.parameter.named<"scope"::"key">`: a weight that is kept in a file of its own. */
export class ParameterAttr extends Attribute {
  private static readonly pool = new Pool<ParameterAttr>();

  static get(parameter: Parameter): ParameterAttr {
    const { dialect, scope, key, config, type } = parameter;
    const id = JSON.stringify([dialect, scope, key, config.id, type.id]);
    return ParameterAttr.pool.get(id, () => new ParameterAttr(dialect, scope, key, config, type));
  }

  private constructor(
    readonly dialect: string,
    readonly scope: string | undefined,
    readonly key: string,
    readonly config: DictionaryAttr,
    override readonly type: Type,
  ) {
    super();
  }

  spellValue(): string {
    const scope = this.scope === undefined ? "" : `${quote(this.scope)}::`;
    const config = this.config === DictionaryAttr.empty ? "" : `, ${this.config}`;
    return `#${this.dialect}.parameter.named<${scope}${quote(this.key)}${config}>`;
  }
}

export function parameterSyntax(dialect: string): Dialect["attributes"] {
  return {
    "parameter.named"(p): ParameterAttr {
      p.expect("<");
      const first = p.string();
      const [scope, key] = p.eat("::") ? [first, p.string()] : [undefined, first];
      const config = p.eat(",") ? p.dictionary() : DictionaryAttr.empty;
      p.expect(">");
      return ParameterAttr.get({ dialect, scope, key, config, type: p.colonType() });
    },
  };
}
