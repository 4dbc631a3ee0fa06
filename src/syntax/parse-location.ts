import {
  CallSiteLocation,
  FileLocation,
  fuseLocations,
  type Location,
  LocationAttr,
  NameLocation,
  unknownLocation,
} from "../ir/location.ts";
import type { AttributeParser } from "./attribute-parser.ts";

function parseFileLocation(p: AttributeParser, file: string): Location {
  const number = (what: string): number =>
    p.optionalInteger() ?? p.failExpected(`integer ${what} number in FileLineColRange`);
  const line = number("line");
  const position = {
    file,
    line,
    column: p.eat(":") ? number("column") : 0,
    source: file === p.source.name ? p.source : undefined,
  };
  if (!p.eat("to")) return new FileLocation(position);
  const endLine = p.optionalInteger() ?? line;
  p.expect(":", " post `to` in FileLineColRange");
  return new FileLocation(position, { line: endLine, column: number("column") });
}

function parseInstance(p: AttributeParser): Location {
  const inner = (): Location => p.nested(() => parseInstance(p));
  if (p.at("#")) {
    const start = p.offset;
    const attribute = p.attribute();
    return attribute instanceof LocationAttr
      ? attribute.location
      : p.fail(`expected location attribute, but got${attribute}`, start);
  }
  const name = p.optionalString();
  if (name !== undefined) {
    if (p.eat(":")) return parseFileLocation(p, name);
    if (!p.eat("(")) return new NameLocation(name);
    const child = inner();
    p.expect(")", " after child location of NameLoc");
    return new NameLocation(name, child);
  }
  if (p.eat("callsite")) {
    p.expect("(", " in callsite location");
    const callee = inner();
    if (!p.eat("at")) p.failExpected("'at' in callsite location");
    const caller = inner();
    p.expect(")", " in callsite location");
    return new CallSiteLocation(callee, caller);
  }
  if (p.eat("fused")) {
    const [metadata] = p.optionalList("<", () => p.attribute());
    return fuseLocations(p.list("[", inner, " in fused location"), metadata);
  }
  return p.eat("unknown") ? unknownLocation : p.failExpected("location instance");
}

/** What follows `loc`. */
export function parseLocation(p: AttributeParser): Location {
  p.expect("(", " in location");
  const location = parseInstance(p);
  p.expect(")", " in location");
  return location;
}
