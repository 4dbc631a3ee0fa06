import { statSync } from "node:fs";
import { UsageError } from "../../rewrite/pass.ts";
import { accessing } from "../files.ts";

/** Whether `output` is a file that can be written again and again. Refuses one that is the input. */
export function isRewritable(output: string, input: string): boolean {
  const [to, from] = [output, input].map((path) =>
    path === "-" ? undefined : accessing("open", path, () => statSync(path, { bigint: true, throwIfNoEntry: false })),
  );
  if (to?.isFile() && to.dev === from?.dev && to.ino === from.ino)
    throw new UsageError(`'${output}' is the input file, which is never changed: name another with -o`);
  if (to?.isDirectory()) throw new UsageError(`cannot write '${output}': it is a folder`);
  return output !== "-" && (to?.isFile() ?? true);
}
