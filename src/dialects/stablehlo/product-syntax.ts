// The custom forms of products and convolutions.

import {
  type Attribute,
  type DenseArrayAttr,
  type Directive,
  i1ArrayAttr,
  i64ArrayAttr,
  type OpParser,
} from "../kit.ts";
import { type Dimensions, parseIntegers, spellIntegers } from "./attribute-forms.ts";
import { dotAlgorithm, dotDimensions, paddingAttr, precision, precisions } from "./attributes.ts";
import { convolutionDimensions, parseLayouts, spellLayouts } from "./convolution-dimensions.ts";
import type { Parsed } from "./syntax.ts";

/** `= [0] x [1]` */
function parsePairing(p: OpParser): Dimensions[] {
  p.expect("=");
  const left = parseIntegers(p);
  p.expect("x");
  return [left, parseIntegers(p)];
}

/** `batching_dims = [0] x [0], contracting_dims = [2] x [1]` */
export const DotDimensions: Directive = {
  parse(p): Parsed {
    const hasBatching = p.eat("batching_dims");
    const [lhs_batching_dimensions, rhs_batching_dimensions] = hasBatching ? parsePairing(p) : [[], []];
    if (hasBatching) p.expect(",");
    p.expect("contracting_dims");
    const [lhs_contracting_dimensions, rhs_contracting_dimensions] = parsePairing(p);
    const batching = { lhs_batching_dimensions, rhs_batching_dimensions };
    return [dotDimensions.write({ ...batching, lhs_contracting_dimensions, rhs_contracting_dimensions })];
  },
  print(p, attribute: Attribute): void {
    const dims = dotDimensions.read(attribute);
    if (dims.lhs_batching_dimensions.length > 0)
      p.print`batching_dims = [${dims.lhs_batching_dimensions}] x [${dims.rhs_batching_dimensions}], `;
    p.print`contracting_dims = [${dims.lhs_contracting_dimensions}] x [${dims.rhs_contracting_dimensions}]`;
  },
};

function parsePrecisions(p: OpParser): Attribute | undefined {
  p.expect("=");
  return precisions.write(p.list("[", () => precision.read(precision.parseBody(p))));
}

/** `, precision = [DEFAULT, DEFAULT], algorithm = <...>`, where either may be left out. */
export const Accuracy: Directive = {
  parse(p): Parsed {
    if (!p.eat(",")) return [undefined, undefined];
    const config = p.eat("precision") ? parsePrecisions(p) : undefined;
    if (config && !p.eat(",")) return [config, undefined];
    p.expect("algorithm");
    p.expect("=");
    return [config, dotAlgorithm.parseBody(p)];
  },
  print(p, config: Attribute | undefined, algorithm: Attribute | undefined): void {
    if (config) p.print`, precision = [${precisions.read(config)}]`;
    if (algorithm) p.print`, algorithm = ${dotAlgorithm.read(algorithm)}`;
  },
};

/** `Accuracy`, for an op that has no algorithm. */
export const Precision: Directive = {
  parse(p): Parsed {
    const [config, algorithm] = Accuracy.parse(p);
    return algorithm ? p.failOp("takes no algorithm") : [config];
  },
  print: Accuracy.print,
};

export const Layouts: Directive = {
  parse: (p) => [convolutionDimensions.write(parseLayouts(p))],
  print: (p, attribute: Attribute) => p.write(spellLayouts(convolutionDimensions.read(attribute))),
};

interface WindowField {
  parse(p: OpParser): Attribute | undefined;
  spell(attribute: Attribute): string;
}

const integers: WindowField = {
  parse: (p) => i64ArrayAttr.write(parseIntegers(p)),
  spell: (array: DenseArrayAttr) => `[${array.spellItems()}]`,
};

function parsePadding(p: OpParser): [number, number] {
  const start = p.offset;
  const [low, high, ...rest] = parseIntegers(p);
  return high === undefined || rest.length > 0 ? p.failOp("expected a pair of amounts", start) : [low, high];
}

const parseFlag = (p: OpParser): number => (p.eat("true") ? 1 : p.eat("false") ? 0 : p.integer());

const WINDOW_FIELDS: Record<string, WindowField> = {
  stride: integers,
  pad: {
    parse: (p) => paddingAttr.write(p.list("[", () => parsePadding(p))),
    spell: (pairs) => spellIntegers(paddingAttr.read(pairs).map(spellIntegers)),
  },
  lhs_dilate: integers,
  rhs_dilate: integers,
  reverse: { ...integers, parse: (p) => i1ArrayAttr.write(p.list("[", () => parseFlag(p))) },
};
const WINDOW_NAMES = Object.keys(WINDOW_FIELDS);

/** `{stride = [2, 2], pad = [[0, 1], [0, 1]]}` */
export const Window: Directive = {
  parse(p): Parsed {
    const given = p.list("{", () => {
      const name = p.optionalKeyword(WINDOW_NAMES) ?? p.failExpected(`one of: ${WINDOW_NAMES.join(", ")}`);
      p.expect("=");
      return [name, WINDOW_FIELDS[name].parse(p)] as const;
    });
    return WINDOW_NAMES.map((name) => new Map(given).get(name));
  },
  print(p, ...attributes: (Attribute | undefined)[]): void {
    const fields = attributes.flatMap((attribute, i) =>
      attribute ? `${WINDOW_NAMES[i]} = ${WINDOW_FIELDS[WINDOW_NAMES[i]].spell(attribute)}` : [],
    );
    p.print`{${fields}}`;
  },
};
