import { integerOption, type PassOption } from "../../dialects/kit.ts";

const isPositive = (value: number | undefined): boolean => Number.isSafeInteger(value) && Number(value) > 0;

export function positiveOption(defaultValue: number, summary: string): PassOption<number> {
  const { parse } = integerOption(defaultValue, summary);
  return { summary, defaultValue, parse: (text) => (isPositive(parse(text)) ? parse(text) : undefined) };
}

export function positiveListOption(summary: string): PassOption<readonly number[]> {
  const parse = (text: string): number[] | undefined => {
    const items = text.split(",").filter(Boolean).map(Number);
    return items.every(isPositive) ? items : undefined;
  };
  return { summary, defaultValue: [], parse };
}
