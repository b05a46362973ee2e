#include "ops/kernels/elementwise.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/finite.h"
#include "ops/kernels/recurrences/gates.h"
#include "ops/kernels/targets.h"
#include "support/signals.h"

namespace pl::test {
namespace {

/// Relative where the wanted value is large, and absolute where it is small.
double error_of(double found, double wanted) {
  if (found == wanted || (std::isnan(found) && std::isnan(wanted))) return 0;
  return std::isfinite(found - wanted) ? std::abs(found - wanted) / std::max(1.0, std::abs(wanted))
                                       : INFINITY;
}

template <class T>
std::vector<T> extremes() {
  using Range = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T size :
       {Range::quiet_NaN(), Range::infinity(), Range::max(), T{1e20}, T{89}, T{1}, Range::min(), T{0}})
    values.insert(values.end(), {size, -size});
  return values;
}

template <class T>
void check_unary(double tolerance) {
  std::vector<double> values{0,  1e-30, -1e-30, 1e-6, 0.5, 1.5,  2.5,  -2.5,
                             50, -50,   87,     -87,  200, -200, 1e10, -1e10};
  for (const double x : extremes<T>()) values.push_back(x);
  for (int i = -12000; i <= 12000; ++i) values.push_back(i * 0.001);
  const Tensor x({std::ssize(values)}, values, kDTypeOf<T>);
  for (int kind = 0; kind <= static_cast<int>(Unary::Kind::Threshold); ++kind) {
    CAPTURE(kind);
    const Unary function{static_cast<Unary::Kind>(kind), 0.25, 1.5};
    Tensor y = Tensor::filled({x.size() + 1}, 7, kDTypeOf<T>);
    unary_kernel<T>(function.kind)(function, x.data<T>(), y.data<T>(), x.size());
    double worst = 0;
    for (Index i = 0; i < x.size(); ++i)
      worst = std::max(worst, error_of(y.at(i), static_cast<T>(function(x.at(i)))));
    CHECK(worst <= tolerance);
    CHECK(y.at(x.size()) == 7);
  }
}

TEST_CASE("every function of one number is accurate, and writes only its output") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    check_unary<float>(6e-7);
    check_unary<double>(1e-15);
  });
}

TEST_CASE("tanh is within 3e-7, and never beyond 1") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    Tensor x({200'000}, DType::Float32);
    for (Index i = 0; i < x.size(); ++i) x.set(i, static_cast<double>(i) * 5e-5);
    Tensor y = x.copy();
    unary_kernel<float>(Unary::Kind::Tanh)({Unary::Kind::Tanh}, x.data<float>(), y.data<float>(), x.size());
    double worst = 0;
    for (Index i = 0; i < x.size(); ++i) worst = std::max(worst, std::abs(y.at(i) - std::tanh(x.at(i))));
    CHECK(worst <= 3e-7);
    CHECK(*std::max_element(y.data<float>(), y.data<float>() + y.size()) <= 1);
  });
}

TEST_CASE("erf reaches 1 exactly, so a GELU that is spelt out gives 0 far below zero") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    Tensor x({4}, std::vector{4.2, 1e3, -4.2, -1e3}, DType::Float32);
    unary_kernel<float>(Unary::Kind::Erf)({Unary::Kind::Erf}, x.data<float>(), x.data<float>(), x.size());
    CHECK(x.to_vector() == std::vector<double>{1, 1, -1, -1});
  });
}

TEST_CASE("small sigmoids keep their relative accuracy") {
  const Tensor x = Tensor::filled({1}, -40, DType::Float32);
  float y = 0;
  unary_kernel<float>(Unary::Kind::Sigmoid)({Unary::Kind::Sigmoid}, x.data<float>(), &y, 1);
  CHECK(y / std::exp(-40.0) == doctest::Approx(1).epsilon(1e-6));
}

TEST_CASE("every function of two numbers equals its definition, with either operand repeated") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    Random random(2);
    for (int kind = 0; kind <= static_cast<int>(Binary::BitXor); ++kind) {
      for (const Index columns : {1, 3, 8, 21}) {
        CAPTURE(kind);
        const auto function = static_cast<Binary>(kind);
        const Tensor x = random.tensor({3, columns}, DType::Float32, 9);
        const Tensor y = random.tensor({3, columns}, DType::Float32, 9);
        const bool x_repeats = random.one_in(3);
        const bool y_repeats = random.one_in(3);
        Tensor found({3, columns + 1}, DType::Float32);
        Tensor wanted = found.copy();
        binary_kernel<float>(function)({x.data<float>(), columns, x_repeats}, {y.data<float>(), 0, y_repeats},
                                       found.data<float>(), columns + 1, 3, columns);
        for (Index i = 0; i < x.size(); ++i) {
          const Index column = i % columns;
          wanted.set(i + i / columns,
                     apply(function, x.at(x_repeats ? i - column : i), y.at(y_repeats ? 0 : column)));
        }
        CHECK(distance(found, wanted) == 0);
      }
    }
  });
}

template <class T>
void check_pairs_of_extremes() {
  const std::vector<T> values = extremes<T>();
  const Index count = std::ssize(values);
  for (int kind = 0; kind <= static_cast<int>(Binary::BitXor); ++kind) {
    CAPTURE(kind);
    const auto function = static_cast<Binary>(kind);
    std::vector<T> found(count * count);
    binary_kernel<T>(function)({values.data(), 1, true}, {values.data(), 0, false}, found.data(), count,
                               count, count);
    double worst = 0;
    for (Index i = 0; i < count * count; ++i)
      worst = std::max(
          worst, error_of(found[i], static_cast<T>(apply(function, values[i / count], values[i % count]))));
    CHECK(worst == 0);
  }
}

TEST_CASE("every function of two numbers equals its definition on NaN, infinities and extremes") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    check_pairs_of_extremes<float>();
    check_pairs_of_extremes<double>();
  });
  for (const Binary function : {Binary::Min, Binary::Max}) {
    CHECK(std::isnan(apply(function, 1, NAN)));
    CHECK(std::isnan(apply(function, NAN, 1)));
  }
}

TEST_CASE("a recurrent cell's gates equal their definition on NaN, infinities and extremes") {
  for_each_simd_target([] {
    CAPTURE(simd_target());
    const Unary sigmoid{Unary::Kind::Sigmoid};
    double worst = 0;
    for (const float extreme : extremes<float>()) {
      for (Index gate = 0; gate < 4; ++gate) {
        Tensor gates = Tensor::filled({4}, 0.3, DType::Float32);
        gates.set(gate, extreme);
        const std::vector<double> g = gates.to_vector();
        const Tensor ones = Tensor::filled({3}, 1, DType::Float32);
        Tensor hidden = Tensor::filled({1}, 0.5, DType::Float32);
        Tensor cell = hidden.copy();
        gate_kernels<float>().gru(gates.data<float>(), 3, ones.data<float>(), hidden.data<float>(), 1, 1);
        const double update = sigmoid(g[0] + 1);
        worst = std::max(
            worst, error_of(hidden.at(0), (1 - update) * std::tanh(g[2] + sigmoid(g[1] + 1)) + update / 2));
        gate_kernels<float>().lstm(gates.data<float>(), hidden.data<float>(), cell.data<float>(), 1, 1);
        const double kept = sigmoid(g[2]) / 2 + sigmoid(g[0]) * std::tanh(g[3]);
        worst = std::max(
            {worst, error_of(cell.at(0), kept), error_of(hidden.at(0), sigmoid(g[1]) * std::tanh(kept))});
      }
    }
    CHECK(worst <= 6e-7);
  });
}

TEST_CASE_TEMPLATE("the test for finite numbers sees each place of an array", T, float, double) {
  for (const T extreme : extremes<T>()) {
    for (Index at = 0; at < 6; ++at) {
      std::vector<T> numbers(6, -1);
      numbers[at] = extreme;
      CHECK(all_finite(numbers.data(), 5) == (at == 5 || std::isfinite(extreme)));
    }
  }
}

}  // namespace
}  // namespace pl::test
