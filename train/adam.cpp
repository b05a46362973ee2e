#include "train/adam.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pl {

void Adam::step(Tensor& weights, const Tensor& gradient, double factor, double rate) {
  constexpr double kBeta1 = 0.9;
  constexpr double kBeta2 = 0.999;
  constexpr double kEpsilon = 1e-12;
  ++steps_;
  const double mean_scale = 1 / (1 - std::pow(kBeta1, steps_));
  const double square_scale = 1 / (1 - std::pow(kBeta2, steps_));
  const Index size = weights.size();
  with_type(weights.dtype(), [&]<class T>(T) {
    T* w = weights.data<T>();
    const T* g = gradient.data<T>();
    rate *= std::sqrt(std::max(std::inner_product(w, w + size, w, 0.0) / static_cast<double>(size), 1.0));
    for (Index i = 0; i < size; ++i) {
      const double slope = factor * g[i];
      mean_[i] += (1 - kBeta1) * (slope - mean_[i]);
      mean_square_[i] += (1 - kBeta2) * (slope * slope - mean_square_[i]);
      w[i] -= static_cast<T>(rate * mean_[i] * mean_scale /
                             (std::sqrt(mean_square_[i] * square_scale) + kEpsilon));
    }
  });
}

}  // namespace pl
