// The bundler gives a file of MLIR as its text.
declare module "*.mlir" {
  const text: string;
  export default text;
}
