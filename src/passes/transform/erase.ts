import { definePass, type Pass } from "../../dialects/kit.ts";

const eraseSchedule = definePass({
  name: "test-transform-dialect-erase-schedule",
  summary: "Erases every transform script, so that the rest can be lowered and translated",
  run(root, rewriter) {
    root.walk((op) => {
      if (op !== root && op.def.dialect === "transform") rewriter.apply("erase-script", op, () => op.erase());
    });
  },
});

export const passes: readonly Pass[] = [eraseSchedule];
