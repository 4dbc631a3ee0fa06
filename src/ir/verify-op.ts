import { type Attribute, DenseArrayAttr } from "./attributes.ts";
import { type Diagnostic, opError, plainError, toDiagnostic, type Verdict } from "./diagnostics.ts";
import { sameItems } from "./lists.ts";
import { type AnyOpDef, type Groups, SEGMENT_SIZES } from "./op-definition.ts";
import type { Operation } from "./operation.ts";
import { perDefinition } from "./per-definition.ts";
import { PassedSignatures } from "./signatures.ts";
import { STRUCTURAL_CHECKS, TRAIT_CHECKS, TYPE_CHECKS } from "./traits.ts";
import { type TypeSlot, typeSlotNamed } from "./type-inference.ts";
import { i32, type Type } from "./types.ts";
import { typesOf } from "./value.ts";

type Check = (op: Operation) => Verdict;

const signatureChecks = new WeakSet<Check>();

/** Marks a check that reads only the op's properties and the types of its operands and results. */
function ofSignature(check: Check): Check {
  signatureChecks.add(check);
  return check;
}

/** How upstream words a wrong count of each part: for none, for one, and for several. */
const COUNT_WORDING = {
  regions: ["requires zero regions", "requires one region", "expected N regions"],
  results: ["requires zero results", "requires one result", "expected N results"],
  successors: [
    "requires 0 successors but found F",
    "requires 1 successor but found F",
    "requires N successors but found F",
  ],
  operands: ["requires zero operands", "requires a single operand", "expected N operands, but found F"],
};
const AT_LEAST_WORDING = {
  regions: "expected N or more regions",
  results: "expected N or more results",
  successors: "requires at least N successors but found F",
  operands: "expected N or more operands, but found F",
};

function countCheck(
  part: keyof typeof COUNT_WORDING,
  total: number,
  flexible: number,
  count: (op: Operation) => number,
): Check {
  const fixed = total - flexible;
  const wording = flexible > 0 ? AT_LEAST_WORDING[part] : COUNT_WORDING[part][Math.min(fixed, 2)];
  return (op) => {
    const found = count(op);
    return (
      (flexible > 0 ? found < fixed : found !== fixed) && wording.replace("N", `${fixed}`).replace("F", `${found}`)
    );
  };
}

function checkParent(op: Operation): Verdict {
  const names = op.def.spec.parents ?? [];
  if (names.includes(op.parentOp?.name ?? "")) return undefined;
  return `expects parent op ${names.length > 1 ? "to be one of " : ""}'${names.join(", ")}'`;
}

function checkSegments(op: Operation): Verdict {
  const sizes = op.properties[op.def.segmentSlot];
  if (!(sizes instanceof DenseArrayAttr) || sizes.element !== i32)
    return `requires dense i32 array attribute '${SEGMENT_SIZES}'`;
  const groups = op.def.operandGroups.list;
  if (sizes.numbers.length !== groups.length)
    return `'${SEGMENT_SIZES}' attribute for specifying operand segments must have ${groups.length} elements, but got ${sizes.numbers.length}`;
  if (sizes.numbers.some((size) => size < 0)) return `'${SEGMENT_SIZES}' attribute cannot have negative elements`;
  const total = sizes.numbers.reduce((sum, size) => sum + size, 0);
  if (total !== op.operandCount)
    return `operand count (${op.operandCount}) does not match with the total size (${total}) specified in attribute '${SEGMENT_SIZES}'`;
  const wrong = groups.find((group, i) => group.arity === "single" && sizes.numbers[i] !== 1);
  return wrong && `requires exactly one '${wrong.name}' operand`;
}

function checkAttributes(op: Operation): Verdict {
  const { attributeKinds: kinds, attributeNames: names, sortedAttributeSlots: slots } = op.def;
  for (let i = 0; i < slots.length; i++)
    if (!op.properties[slots[i]] && kinds[slots[i]].presence !== "optional")
      return `requires attribute '${names[slots[i]]}'`;
  for (let slot = 0; slot < kinds.length; slot++) {
    const complaint = checkAttribute(op.def, slot, op.properties[slot]);
    if (complaint) return complaint;
  }
  return undefined;
}

/** What is wrong with `attribute` as the inherent attribute in `slot`. */
export function checkAttribute(def: AnyOpDef, slot: number, attribute: Attribute | undefined): string | undefined {
  const kind = def.attributeKinds[slot];
  if (!attribute || kind.test(attribute)) return undefined;
  return `attribute '${def.attributeNames[slot]}' failed to satisfy constraint: ${kind.summary}`;
}

function typeCheck(role: "operand" | "result", groups: Groups): Check {
  return (op) => {
    const total = role === "operand" ? op.operandCount : op.resultCount;
    const segments = role === "operand" ? op.def.segmentSizes(op) : undefined;
    let at = 0;
    for (let group = 0; group < groups.list.length; group++) {
      const { constraint, arity } = groups.list[group];
      const size = groups.size(group, total, segments);
      if (arity === "optional" && size > 1)
        return `${role} group starting at #${at} requires 0 or 1 element, but found ${size}`;
      for (const end = at + size; at < end; at++) {
        const { type } = role === "operand" ? op.operand(at) : op.resultAt(at);
        if (!constraint.test(type))
          return `${role} #${at} must be ${arity === "variadic" ? "variadic of " : ""}${constraint.summary}, but got '${type}'`;
      }
    }
    return at !== total && `requires its variadic ${role} groups to have one size`;
  };
}

function typesAt(op: Operation, { part, index }: TypeSlot): readonly Type[] {
  if (part === "results")
    return op.def.resultGroups.flexibleCount === 0
      ? op.resultAt(index).type.alone
      : typesOf(op.def.resultsOf(op, index));
  if (part === "operands")
    return op.def.operandGroups.flexibleCount === 0
      ? op.operand(index).type.alone
      : typesOf(op.def.operandsOf(op, index));
  const type = op.properties[index]?.type;
  return type?.alone ?? [];
}

function relationChecks(def: AnyOpDef): Check[] {
  const equalities = (def.spec.sameTypes ?? []).map((names): Check => {
    const slots = names.map((name) => typeSlotNamed(def, name));
    return (op) => {
      let first: Type | undefined;
      for (const slot of slots)
        for (const type of typesAt(op, slot)) {
          first ??= type;
          if (type !== first) return `failed to verify that all of {${names.join(", ")}} have same type`;
        }
      return undefined;
    };
  });
  const derivations = Object.entries(def.spec.derivedTypes ?? {}).flatMap(([name, derived]): Check[] => {
    if (!derived) return [];
    const [source, target] = [typeSlotNamed(def, derived.from), typeSlotNamed(def, name)];
    const mayBeAbsent = target.part === "operands" && def.operandGroups.list[target.index].arity === "optional";
    const check: Check = (op) => {
      const from = typesAt(op, source).at(0);
      const actual = typesAt(op, target);
      if (!from || (mayBeAbsent && actual.length === 0)) return undefined;
      const expected = derived.derive(from);
      const holds = Array.isArray(expected) ? sameItems(expected, actual) : actual.every((type) => type === expected);
      return !holds && `failed to verify that ${derived.summary}`;
    };
    return [check];
  });
  return [...equalities, ...derivations];
}

function checkRegionSizes(op: Operation): Verdict {
  const slots = op.def.regionSlots;
  for (const [i, region] of op.regions.entries()) {
    const [name, kind] = slots[Math.min(i, slots.length - 1)];
    const mayBeEmpty = kind.startsWith("optionalBlock");
    if (!kind.startsWith("any") && !region.hasOneBlock && !(mayBeEmpty && region.isEmpty))
      return `region #${i} ('${name}') failed to verify constraint: region with ${mayBeEmpty ? "at most " : ""}1 blocks`;
  }
  return undefined;
}

function checkBranchOperands(op: Operation): Verdict {
  // If the op has too few successors or too many, its own verifier says so.
  const ranges = op.ask("successorOperands")?.slice(0, op.successors.length) ?? [];
  for (const [i, { start, count }] of ranges.entries()) {
    const parameters = op.successors[i].arguments;
    if (count !== parameters.length)
      return plainError(
        op,
        `branch has ${count} operands for successor #${i}, but target block has ${parameters.length}`,
      );
    const wrong = parameters.findIndex(({ type }, at) => type !== op.operand(start + at).type);
    if (wrong >= 0) return plainError(op, `type mismatch for bb argument #${wrong} of successor #${i}`);
  }
  return undefined;
}

/** The trait lets shapes differ where they are dynamic, but the result's type is still inferred from an operand. */
function checkInferredFromOperand({ uses, results }: Operation): Verdict {
  if (uses.length === 0 || results.length !== 1 || uses[0].value.type === results[0].type) return undefined;
  return `inferred type(s) '${uses[0].value.type}' are incompatible with return type(s) of operation '${results[0].type}'`;
}

/** The checks that apply to `def`, in upstream's order, so that the first error is the same. */
function collectChecks(def: AnyOpDef): Check[] {
  if (!def.isRegistered) return [];
  const { operandGroups, resultGroups, regionSlots, successorSlots, spec } = def;
  const lists = (slots: readonly (readonly [string, string])[]): number =>
    slots.filter(([, kind]) => kind.endsWith("[]")).length;
  const traits = [...def.traits];
  const checks: (Check | undefined | false)[] = [
    countCheck("regions", regionSlots.length, lists(regionSlots), (op) => op.regions.length),
    ofSignature(countCheck("results", resultGroups.list.length, resultGroups.flexibleCount, (op) => op.resultCount)),
    countCheck("successors", successorSlots.length, lists(successorSlots), (op) => op.successors.length),
    ofSignature(
      countCheck("operands", operandGroups.list.length, operandGroups.flexibleCount, (op) => op.operandCount),
    ),
    def.segmentSlot >= 0 && ofSignature(checkSegments),
    spec.parents && checkParent,
    ...traits.map((trait) => STRUCTURAL_CHECKS[trait]),
    def.attributeNames.length > 0 && ofSignature(checkAttributes),
    operandGroups.list.length > 0 && ofSignature(typeCheck("operand", operandGroups)),
    resultGroups.list.length > 0 && ofSignature(typeCheck("result", resultGroups)),
    ...relationChecks(def).map(ofSignature),
    spec.verifyTypes && ofSignature((op): Verdict => spec.verifyTypes?.(def.view(op))),
    regionSlots.length > 0 && checkRegionSizes,
    ...traits.map((trait) => TRAIT_CHECKS[trait] ?? (TYPE_CHECKS[trait] && ofSignature(TYPE_CHECKS[trait]))),
    spec.successorOperands && checkBranchOperands,
    spec.verify && ((op): Verdict => spec.verify?.(def.view(op))),
    def.traits.has("sameOperandsAndResultType") && ofSignature(checkInferredFromOperand),
  ];
  return checks.filter((check) => typeof check === "function");
}

/** The checks of one definition. Those that depend on a signature alone are skipped once it has passed them. */
class Checks {
  private readonly all: readonly Check[];
  private readonly beyondSignature: readonly Check[];
  private readonly passed = new PassedSignatures();

  constructor(def: AnyOpDef) {
    this.all = collectChecks(def);
    this.beyondSignature = this.all.filter((check) => !signatureChecks.has(check));
  }

  run(op: Operation): Diagnostic | undefined {
    const isKnown = this.passed.has(op);
    const checks = isKnown ? this.beyondSignature : this.all;
    for (let i = 0; i < checks.length; i++) {
      const verdict = checks[i](op);
      if (verdict) return toDiagnostic(op, verdict);
    }
    if (!isKnown) this.passed.add(op);
    return undefined;
  }
}

const checksOf = perDefinition((def) => new Checks(def));

/** Checks `op` against its definition, without looking at the ops inside it. */
export function verifyOwnParts(op: Operation): Diagnostic | undefined {
  return checksOf(op.def).run(op);
}

/** The checks that may assume that the ops inside `op` are valid. */
export function verifyAgainstRegions(op: Operation): Diagnostic | undefined {
  const { implicitTerminator, verifyRegions } = op.def.spec;
  if (implicitTerminator)
    for (const region of op.regions) {
      const last = region.entry?.last;
      if (last && last.name !== implicitTerminator) {
        const message = `in custom textual format, the absence of terminator implies '${implicitTerminator}'`;
        return opError(op, `expects regions to end with '${implicitTerminator}', found '${last.name}'`, { message });
      }
    }
  return verifyRegions && toDiagnostic(op, verifyRegions(op.def.view(op)));
}
