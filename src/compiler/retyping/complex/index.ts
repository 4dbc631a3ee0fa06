export { dialect } from "../../../dialects/complex/index.ts";
