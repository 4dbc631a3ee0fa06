export type { Baseline, ValueOptions } from "./baseline.ts";
export {
  type Agreement,
  type Baselines,
  type Comparison,
  type Counterexample,
  checkModule,
  firstCounterexample,
  recordModule,
  type Untested,
} from "./compare.ts";
export type { Difference } from "./refinement.ts";
export { describeComparison } from "./report.ts";
export { compareModules } from "./search.ts";
