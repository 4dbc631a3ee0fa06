import { type Complex, fft, fromHalfSpectrum, halfSpectrum } from "../../../builder/ops/fft.ts";
import * as hlo from "../../../dialects/stablehlo/ops.ts";
import { type Lowering, lowering } from "../scope.ts";
import { HloTensor } from "../tensor.ts";

const lowerFft = lowering(hlo.Fft, ({ operand, fft_type, fft_length }, scope) => {
  const [real, imaginary] = scope.tensor(operand).parts;
  const last = real.rank - 1;
  const isInverse = fft_type === "IFFT" || fft_type === "IRFFT";
  const alongOthers = <T extends Complex>(x: T): T | Required<Complex> =>
    fft_length.slice(1).reduce<T | Required<Complex>>((sofar, _, k) => fft(sofar, last - 1 - k, { isInverse }), x);
  if (fft_type === "IRFFT")
    return HloTensor.of([fromHalfSpectrum(alongOthers({ real, imaginary }), last, fft_length[fft_length.length - 1])]);
  const bins = alongOthers(
    fft_type === "RFFT" ? halfSpectrum({ real }, last) : fft({ real, imaginary }, last, { isInverse }),
  );
  return HloTensor.of([bins.real, bins.imaginary]);
});

export const FOURIER: readonly Lowering[] = [lowerFft];
