#pragma once

#include <vector>

#include "engine/tensor.h"

namespace pl {

/// Adam's memory for one tensor.
class Adam {
 public:
  explicit Adam(Index size) : mean_(size), mean_square_(size) {}

  /// Takes `gradient` times `factor`, and moves each weight by up to about `rate`. A tensor whose root mean
  /// square is above 1 moves that many times as far, so that weights in any unit are within reach.
  void step(Tensor& weights, const Tensor& gradient, double factor, double rate);

 private:
  std::vector<double> mean_;
  std::vector<double> mean_square_;
  Index steps_ = 0;
};

}  // namespace pl
