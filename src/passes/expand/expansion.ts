import {
  type Builder,
  type OpDef,
  type Operation,
  RankedType,
  type Rule,
  rule,
  ShapedType,
  type Slots,
  type Type,
  type Value,
  type View,
} from "../../dialects/kit.ts";
import type { Formula } from "../../dialects/math/formula.ts";

/** Whether there are constants of this type. */
export const hasConstants = (type: Type): boolean =>
  !(type instanceof ShapedType) || (type instanceof RankedType && type.isStatic);

/** A rule, named after its op, that replaces it by a formula. By default it applies wherever that can have constants. */
export function expansion<S extends Slots>(
  def: OpDef<S>,
  formula: (op: View<S>, b: Builder) => Formula,
  applies: (op: View<S> & { readonly op: Operation }) => boolean = ({ op }): boolean => hasConstants(op.result.type),
  name = `expand-${def.name.slice(def.dialect.length + 1)}`,
): Rule {
  return rule(name, def, {
    match: applies,
    rewrite(_, b, view) {
      const result: Value = formula(view, b).value;
      view.op.replaceWith([result]);
    },
  });
}
