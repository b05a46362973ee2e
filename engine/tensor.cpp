#include "engine/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "engine/coded_tensor.h"
#include "engine/error.h"
#include "engine/limits.h"

namespace pl {

/// Graphs are shared among threads, and any of them may be the first to read the elements.
struct Tensor::Deferred {
  explicit Deferred(CodedTensor description) : coded(std::move(description)) {}

  CodedTensor coded;
  std::mutex decoding;
  std::atomic<bool> is_decoded = false;
  std::shared_ptr<Buffer> elements;
};

Tensor::Tensor(Shape shape, DType dtype) : shape_(std::move(shape)), dtype_(dtype) {
  check_tensor_size(shape_, size_of(dtype));
  size_ = element_count(shape_);
  if (std::any_of(shape_.begin(), shape_.end(), [](Index size) { return size < 0; })) {
    throw Error(fmt::format("the shape {} has a negative size", to_string(shape_)), "use sizes of 0 or more");
  }
  spend_work(cost::kObject +
             static_cast<double>(size_) * (1 + static_cast<double>(size_of(dtype)) * cost::kFreshByte));
  elements_ = std::make_shared<Buffer>(size_ * size_of(dtype));
}

Tensor::Tensor(Shape shape, std::span<const double> values, DType dtype) : Tensor(std::move(shape), dtype) {
  assert(std::ssize(values) == size_);
  for (Index i = 0; i < size_; ++i) set(i, values[i]);
}

Tensor::Tensor(CodedTensor coded, Shape shape, DType dtype)
    : shape_(std::move(shape)),
      size_(element_count(shape_)),
      dtype_(dtype),
      deferred_(std::make_shared<Deferred>(std::move(coded))) {
  spend_work(2 * cost::kObject);
}

const CodedTensor* Tensor::coded() const { return deferred_ ? &deferred_->coded : nullptr; }

const std::shared_ptr<Buffer>& Tensor::decoded() const {
  if (deferred_->is_decoded) return deferred_->elements;
  const std::scoped_lock lock(deferred_->decoding);
  if (!deferred_->is_decoded) {
    deferred_->elements = deferred_->coded.decode(size_, dtype_);
    deferred_->is_decoded = true;
  }
  return deferred_->elements;
}

Tensor Tensor::filled(Shape shape, double value, DType dtype) {
  Tensor result(std::move(shape), dtype);
  for (Index i = 0; i < result.size(); ++i) result.set(i, value);
  return result;
}

std::vector<double> Tensor::to_vector() const {
  std::vector<double> values(size_);
  for (Index i = 0; i < size_; ++i) values[i] = at(i);
  return values;
}

Tensor Tensor::cast(DType dtype) const {
  if (deferred_) {
    Tensor result = cast_lazily(dtype);
    result.elements_ = result.decoded();
    result.deferred_.reset();
    return result;
  }
  if (dtype == dtype_) return *this;
  Tensor result(shape_, dtype);
  for (Index i = 0; i < size_; ++i) result.set(i, at(i));
  return result;
}

Tensor Tensor::cast_lazily(DType dtype) const {
  if (dtype == dtype_) return *this;
  return deferred_ ? Tensor(deferred_->coded, shape_, dtype) : cast(dtype);
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) {
    throw Error(fmt::format("{} values do not fill the shape {}", size_, to_string(shape)),
                fmt::format("give {} values", element_count(shape)));
  }
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Tensor Tensor::transposed(const Shape& order) const {
  if (std::is_sorted(order.begin(), order.end())) return *this;
  if (auto moved = deferred_ ? coded()->transposed(shape_, order) : std::nullopt)
    return {*std::move(moved), permuted(shape_, order), dtype_};
  return strided(permuted(shape_, order), permuted(strides_of(shape_), order));
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
  if (element_count(shape) == size_) return reshaped(shape);
  return strided(shape, broadcast_strides(shape_, shape));
}

Tensor Tensor::sliced(Index axis, Index begin, Index end) const {
  if (begin == 0 && end == shape_[axis]) return *this;
  Shape shape = shape_;
  shape[axis] = end - begin;
  if (auto part = deferred_ ? coded()->sliced(shape_, axis, begin, end) : std::nullopt)
    return {*std::move(part), shape, dtype_};
  const Shape strides = strides_of(shape_);
  return strided(shape, strides, begin * strides[axis]);
}

Tensor Tensor::strided(const Shape& shape, const Shape& strides, Index start) const {
  Tensor result(shape, dtype_);
  with_type(dtype_, [&]<class T>(T) {
    const T* source = data<T>();
    T* target = result.data<T>();
    for_each_offset(shape, strides, [&](Index offset) { *target++ = source[start + offset]; });
  });
  return result;
}

}  // namespace pl
