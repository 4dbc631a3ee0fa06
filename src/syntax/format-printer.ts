import { isFlagKind } from "../ir/attribute-kinds.ts";
import type { Region } from "../ir/block.ts";
import type { Operation } from "../ir/operation.ts";
import type { Type } from "../ir/types.ts";
import { typesOf, type Value } from "../ir/value.ts";
import { printClauses } from "./clauses.ts";
import { type Element, formatOf, type Variable } from "./format.ts";
import { newerFormOf } from "./llvm-24.ts";
import type { OpPrinter } from "./op-printer.ts";
import type { DirectiveArgument } from "./op-syntax.ts";
import { printProperties } from "./property-list.ts";

function valuesOf(op: Operation, { kind, index }: Variable): readonly Value[] {
  if (kind === "operand") return index < 0 ? op.operands : op.def.operandsOf(op, index);
  return index < 0 ? op.results : op.def.resultsOf(op, index);
}

const typesFor = (op: Operation, variable: Variable): readonly Type[] => typesOf(valuesOf(op, variable));

function listed<T>(items: readonly T[], slots: readonly (readonly [string, string])[], index: number): readonly T[] {
  return index < 0 ? items : items.slice(index, slots[index][1].endsWith("[]") ? undefined : index + 1);
}

function argumentFor(op: Operation, variable: Variable): DirectiveArgument<Value> {
  const { kind, index, isType } = variable;
  if (kind === "attribute") return op.properties[index];
  if (kind !== "region") return isType ? typesFor(op, variable) : valuesOf(op, variable);
  return index < 0 || op.def.regionSlots[index][1].endsWith("[]")
    ? op.regions.slice(Math.max(index, 0))
    : op.regions[index];
}

const argumentsFor = (op: Operation, variables: readonly Variable[]): DirectiveArgument<Value>[] =>
  variables.map((variable) => argumentFor(op, variable));

function isPresent(op: Operation, variable: Variable): boolean {
  const { kind, index } = variable;
  if (kind === "attribute")
    return op.properties[index] !== undefined && op.properties[index] !== op.def.attributeKinds[index].defaultValue;
  if (kind === "region") return listed(op.regions, op.def.regionSlots, index).some((region) => !region.isEmpty);
  return (
    (kind === "successor" ? listed(op.successors, op.def.successorSlots, index) : valuesOf(op, variable)).length > 0
  );
}

function printRegion(p: OpPrinter, op: Operation, region: Region): void {
  const last = region.entry?.last;
  const isImplied = op.def.spec.implicitTerminator && last?.uses.length === 0 && last.allAttributes.length === 0;
  p.region(region, { terminators: !isImplied });
}

/** Prints operands, or the types of operands or results, without making a list of them. */
function printValues(p: OpPrinter, op: Operation, { kind, index, isType }: Variable): void {
  const isOperand = kind === "operand";
  const groups = isOperand ? op.def.operandGroups : op.def.resultGroups;
  const total = isOperand ? op.operandCount : op.resultCount;
  const segments = isOperand ? op.def.segmentSizes(op) : undefined;
  const start = index < 0 ? 0 : groups.start(index, total, segments);
  const end = index < 0 ? total : start + groups.size(index, total, segments);
  for (let i = start; i < end; i++) {
    const value = isOperand ? op.operand(i) : op.resultAt(i);
    if (i > start) p.write(", ");
    if (isType) p.type(value.type);
    else p.operand(value);
  }
}

function anyPresent(op: Operation, anchors: readonly Variable[]): boolean {
  for (let i = 0; i < anchors.length; i++) if (isPresent(op, anchors[i])) return true;
  return false;
}

function printVariable(p: OpPrinter, op: Operation, variable: Variable, space: boolean): void {
  const { kind, index } = variable;
  if (kind === "attribute") {
    const attribute = op.properties[index];
    const attributeKind = op.def.attributeKinds[index];
    if (!attribute || isFlagKind(attributeKind)) return;
    if (space) p.write(" ");
    if (attributeKind.syntax && !variable.isQualified) p.write(attributeKind.syntax.spell(attribute));
    else if (attributeKind.valueType) p.attributeWithoutType(attribute);
    else p.attribute(attribute);
    return;
  }
  if (space) p.write(" ");
  if (kind === "operand" || kind === "result") printValues(p, op, variable);
  else printBlocks(p, op, variable);
}

function printBlocks(p: OpPrinter, op: Operation, { kind, index }: Variable): void {
  if (kind === "region")
    p.separated(listed(op.regions, op.def.regionSlots, index), (region) => printRegion(p, op, region));
  else p.separated(listed(op.successors, op.def.successorSlots, index), (block) => p.successor(block));
}

function printAttributes(p: OpPrinter, op: Operation, withKeyword: boolean): void {
  const spelled = formatOf(op.def).spelledAttributes;
  const inClauses = newerFormOf(op.def).clauses.length > 0 ? printClauses(p, op) : undefined;
  p.attrDict(op, inClauses?.length ? [...spelled, ...inClauses] : spelled, withKeyword);
}

function printElements(p: OpPrinter, op: Operation, elements: readonly Element[]): void {
  for (let i = 0; i < elements.length; i++) {
    const element = elements[i];
    switch (element.tag) {
      case "literal":
        p.write(element.printed);
        break;
      case "whitespace":
        if (element.text === "\n") p.newline();
        else p.write(element.text);
        break;
      case "variable":
        printVariable(p, op, element.variable, element.space);
        break;
      case "attributes":
        if (element.withProperties) {
          printProperties(p, op, op.def.attributeNames);
          p.attrDict(op, op.def.attributeNames);
        } else printAttributes(p, op, element.withKeyword);
        break;
      case "function":
        if (element.space) p.write(" ");
        p.functionType(typesFor(op, element.inputs), typesFor(op, element.results));
        break;
      case "custom":
        if (element.space) p.write(" ");
        element.directive.print(p, ...argumentsFor(op, element.args));
        break;
      case "group":
        printElements(p, op, anyPresent(op, element.anchors) ? element.present : element.absent);
        break;
      case "clauses":
        for (const clause of element.clauses) if (anyPresent(op, clause.anchors)) printElements(p, op, clause.elements);
    }
  }
}

export function printWithFormat(p: OpPrinter, op: Operation): void {
  printElements(p, op, formatOf(op.def).elements);
}
