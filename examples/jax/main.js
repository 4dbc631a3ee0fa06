import { load } from "tessera-mlir/runtime";

const model = await load("/spectrum.vmfb");
const [sizes, peak] = await model.run([{ shape: [1, 4], data: [1, -1, 1, -1] }]);
document.querySelector("output").textContent = `Bin ${await peak.read()} is the largest of ${await sizes.read()}`;
