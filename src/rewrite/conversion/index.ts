export * from "./driver.ts";
export * from "./rule.ts";
export type * from "./site.ts";
export type { ConversionTarget } from "./target.ts";
export * from "./type-converter.ts";
