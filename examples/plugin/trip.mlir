func.func @in_meters(%kilometers: f64) -> f64 {
  %feet = units.convert %kilometers from <km> to <ft> : f64
  %meters = units.convert %feet from <ft> to <m> : f64
  return %meters : f64
}
