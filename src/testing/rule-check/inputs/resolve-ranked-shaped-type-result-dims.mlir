// dim-of-shared-output
func.func @f(%t: tensor<?xi8>, %x: tensor<1xi8>) -> tensor<?xi8> {
  %zero = arith.constant 0 : index
  %l = scf.forall (%i) in (2) shared_outs(%o = %t) -> tensor<?xi8> {
    %n = tensor.dim %o, %zero : tensor<?xi8>
    "test.use"(%n) : (index) -> ()
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[%i] [1] [1] : tensor<1xi8> into tensor<?xi8>
    }
  }
  return %l : tensor<?xi8>
}
