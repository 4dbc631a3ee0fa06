import { constantInt, type Rule, rule, type Target, type ViewOf, wrapInteger } from "../kit.ts";
import { Switch, type SwitchCase, switchCases, switchFields } from "./switch-op.ts";
import { jumpTo, sameTarget, soleBranchTo } from "./targets.ts";

type SwitchView = ViewOf<typeof Switch>;

const fallbackOf = (view: SwitchView): Target => ({ block: view.defaultDestination, args: view.defaultOperands });

function targetFor(view: SwitchView, flag: bigint): Target {
  return switchCases(view).find(({ value }) => value === wrapInteger(view.flag.type, flag)) ?? fallbackOf(view);
}

/** The switch on the same flag that is the only way to this one. */
function earlierSwitch({ op, flag }: SwitchView): SwitchView | undefined {
  const earlier = Switch.match(soleBranchTo(op.block));
  return earlier?.flag === flag ? earlier : undefined;
}

/** A rule that drops the cases for some values. All of a value's cases go, or a later one would take over. */
function dropCases(name: string, valuesToDrop: (view: SwitchView) => readonly SwitchCase[]): Rule {
  return rule(name, Switch, {
    match(view) {
      const dropped = new Set(valuesToDrop(view).map(({ value }) => value));
      const kept = switchCases(view).filter(({ value }) => !dropped.has(value));
      return kept.length < view.caseDestinations.length && kept;
    },
    build: (kept, b, view) => b.create(Switch, switchFields(view.flag, fallbackOf(view), kept)),
  });
}

/** switch [default: ^a] -> br ^a */
const takeOnlyDefault = rule("take-only-default", Switch, {
  match: (view) => view.caseDestinations.length === 0 && fallbackOf(view),
  build: jumpTo,
});

/** switch [default: ^a, 1: ^a] -> switch [default: ^a] */
const dropCasesLikeDefault = dropCases("drop-cases-like-default", (view) => {
  const fallback = fallbackOf(view);
  const firstCases = new Map(
    switchCases(view)
      .reverse()
      .map((each) => [each.value, each]),
  );
  return [...firstCases.values()].filter((each) => sameTarget(each, fallback));
});

/** switch 1 [1: ^a, ...] -> br ^a */
const takeKnownCase = rule("take-known-case", Switch, {
  match(view) {
    const flag = constantInt(view.flag);
    return flag !== undefined && targetFor(view, flag);
  },
  build: jumpTo,
});

/** switch x [1: ^a, ...], where ^a: switch x [1: ^b, ...] -> ... ^a: br ^b */
const repeatEarlierCase = rule("repeat-earlier-case", Switch, {
  match(view) {
    const earlier = earlierSwitch(view);
    const taken = earlier && switchCases(earlier).find(({ block }) => block === view.op.block);
    return taken && targetFor(view, taken.value);
  },
  build: jumpTo,
});

/** switch x [default: ^a, 1: ^z], where ^a: switch x [1: ^b, ...] -> ... ^a: switch x [...] */
const dropExcludedCases = dropCases("drop-excluded-cases", (view) => {
  const earlier = earlierSwitch(view);
  return earlier && earlier.defaultDestination === view.op.block ? switchCases(earlier) : [];
});

export const switchRules: readonly Rule[] = [
  takeOnlyDefault,
  dropCasesLikeDefault,
  takeKnownCase,
  repeatEarlierCase,
  dropExcludedCases,
];
