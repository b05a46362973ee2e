#pragma once

#include <cassert>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/buffer.h"
#include "engine/shape.h"

namespace pl {

/// How numbers are stored. A model's integers are held in float64, which is exact up to 2^53, and its
/// booleans as 0 and 1, so every kernel exists just twice.
enum class DType { Float32, Float64 };

template <class T>
constexpr DType kDTypeOf = std::is_same_v<T, float> ? DType::Float32 : DType::Float64;

constexpr Index size_of(DType dtype) { return dtype == DType::Float32 ? 4 : 8; }
constexpr std::string_view to_string(DType dtype) { return dtype == DType::Float32 ? "float32" : "float64"; }

/// Calls `action(float{})` or `action(double{})`, for a lambda of the form `[]<class T>(T) {...}`.
template <class Action>
decltype(auto) with_type(DType dtype, Action&& action) {
  if (dtype == DType::Float32) return action(float{});
  return action(double{});
}

struct CodedTensor;

/// A dense array. Copies share their elements, so write only to a tensor that you have just made.
///
/// A model's weights are deferred: they stay as the file stored them until their elements are first read,
/// which allocates. So a step that reads a tensor while it runs must hold the result of `cast`. See
/// coded_tensor.h.
class Tensor {
 public:
  Tensor() : Tensor({0}, DType::Float32) {}
  /// All zeros.
  Tensor(Shape shape, DType dtype);
  Tensor(Shape shape, std::span<const double> values, DType dtype = DType::Float64);
  /// Deferred.
  Tensor(CodedTensor coded, Shape shape, DType dtype);
  static Tensor filled(Shape shape, double value, DType dtype = DType::Float64);

  const Shape& shape() const { return shape_; }
  Index rank() const { return std::ssize(shape_); }
  Index size() const { return size_; }
  DType dtype() const { return dtype_; }

  /// Null unless the tensor is deferred.
  const CodedTensor* coded() const;

  const std::byte* bytes() const { return buffer().data(); }
  std::byte* bytes() { return buffer().data(); }

  template <class T>
  const T* data() const {
    assert(dtype_ == kDTypeOf<T>);
    return buffer().data<T>();
  }
  template <class T>
  T* data() {
    assert(dtype_ == kDTypeOf<T>);
    return buffer().data<T>();
  }

  /// Element `i` in row-major order, whatever the precision.
  double at(Index i) const { return dtype_ == DType::Float32 ? data<float>()[i] : data<double>()[i]; }
  void set(Index i, double value) {
    with_type(dtype_, [&]<class T>(T) { data<T>()[i] = static_cast<T>(value); });
  }
  std::vector<double> to_vector() const;

  /// A tensor with elements of its own, to write to.
  Tensor copy() const { return strided(shape_, strides_of(shape_)); }
  /// The result is never deferred.
  Tensor cast(DType dtype) const;
  /// A deferred tensor stays so, as it does where it can in the next four.
  Tensor cast_lazily(DType dtype) const;
  /// The same elements in another shape. Throws if the counts differ.
  Tensor reshaped(Shape shape) const;
  /// Axis i of the result is axis `order[i]` of this tensor.
  Tensor transposed(const Shape& order) const;
  /// Positions [begin, end) along `axis`.
  Tensor sliced(Index axis, Index begin, Index end) const;
  Tensor broadcast_to(const Shape& shape) const;
  /// A tensor of `shape` whose element at a position is element `start + position . strides` of this one.
  Tensor strided(const Shape& shape, const Shape& strides, Index start = 0) const;

 private:
  friend struct CodedTensor;
  struct Deferred;

  const Buffer& buffer() const { return elements_ ? *elements_ : *decoded(); }
  const std::shared_ptr<Buffer>& decoded() const;

  Shape shape_;
  Index size_;
  DType dtype_;
  /// Just one of the two is set.
  std::shared_ptr<Buffer> elements_;
  std::shared_ptr<Deferred> deferred_;
};

}  // namespace pl
