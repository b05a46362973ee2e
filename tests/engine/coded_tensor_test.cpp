#include "engine/coded_tensor.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "engine/half.h"
#include "support/signals.h"

namespace pl::test {
namespace {

using namespace std::literals;

TEST_CASE("each format decodes to its numbers") {
  struct Case {
    Format format;
    std::string_view bytes;
    std::vector<double> numbers;
  };
  const Case cases[] = {
      {Format::Float16, "\x00\x38\x00\xC1"sv, {0.5, -2.5}},
      {Format::BFloat16, "\x00\x3F\x20\xC0"sv, {0.5, -2.5}},
      {Format::Int16, "\x00\x80\x02\x01"sv, {-32768, 258}},
      {Format::UInt16, "\x00\x80\x02\x01"sv, {32768, 258}},
      {Format::Int8, "\x80\x7F"sv, {-128, 127}},
      {Format::UInt8, "\x80\xFF"sv, {128, 255}},
      {Format::Int4, "\x78\x0F"sv, {-8, 7, -1}},
      {Format::UInt4, "\x78\x0F"sv, {8, 7, 15}},
  };
  for (const Case& c : cases)
    CHECK(make_deferred(c.format, {std::ssize(c.numbers)}, c.bytes).to_vector() == c.numbers);
}

TEST_CASE("any moves give a deferred tensor the elements that they give a plain one") {
  Random random(1);
  int still_deferred = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes(144, 0);
    for (char& byte : bytes) byte = static_cast<char>(random.between(-128, 127));
    const Tensor codes = make_deferred(Format::Int8, {4, 6, 6}, bytes);
    Tensor deferred = dequantised(codes, Tensor::filled({}, 3), random.tensor({6, 1}), DType::Float64);
    Tensor plain = deferred.copy();
    for (int move = 0; move < 4; ++move) {
      const Index axis = random.between(0, 2);
      Shape shape = plain.shape();
      Shape order{0, 1, 2};
      std::swap(order[axis], order[random.between(0, 2)]);
      const Index begin = random.between(0, shape[axis] / 2);
      const Tensor factors = random.tensor({shape[1], 1});
      const Index kind = random.between(0, 4);
      if (kind == 0) {
        deferred = deferred.transposed(order);
        plain = plain.transposed(order);
      } else if (kind == 1) {
        deferred = deferred.reshaped(permuted(shape, order));
        plain = plain.reshaped(permuted(shape, order));
      } else if (kind == 2) {
        deferred = deferred.sliced(axis, begin, shape[axis]);
        plain = plain.sliced(axis, begin, shape[axis]);
      } else if (kind == 3) {
        deferred = reversed(deferred, axis);
        Shape strides = strides_of(shape);
        strides[axis] = -strides[axis];
        plain = plain.strided(shape, strides, -(shape[axis] - 1) * strides[axis]);
      } else {
        deferred = scaled(deferred, factors);
        for (Index i = 0; i < plain.size(); ++i)
          plain.set(i, plain.at(i) * factors.at(i / shape[2] % shape[1]));
      }
    }
    still_deferred += is_narrow(deferred) ? 1 : 0;
    const Shape matrix{plain.shape()[0], plain.size() / plain.shape()[0]};
    Tensor read(matrix, DType::Float64);
    CodedMatrix(deferred.reshaped(matrix)).read({0, matrix[0], 0, matrix[1]}, read.data<double>(), matrix[1]);
    CHECK(distance(read, plain) <= 1e-15);
    CHECK(distance(deferred, plain) <= 1e-15);
  }
  CHECK(still_deferred > 200);
}

TEST_CASE("a float becomes the nearest half, and a tie the even one") {
  int wrong = 0;
  for (std::uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const float middle = (half_to_float(bits) + half_to_float(bits + 1)) / 2;
    wrong += float_to_half(-half_to_float(bits)) != (bits | 0x8000) ||
             float_to_half(middle) != bits + bits % 2 || float_to_half(std::nextafter(middle, 0.F)) != bits ||
             float_to_half(std::nextafter(middle, 1e9F)) != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(float_to_half(65520) == 0x7C00);
  CHECK(std::isnan(half_to_float(float_to_half(NAN))));
}

}  // namespace
}  // namespace pl::test
