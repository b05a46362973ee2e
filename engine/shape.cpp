#include "engine/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {

Index checked_product(Index a, Index b) {
  // Far beyond any memory, yet sums of such sizes in bytes cannot overflow.
  constexpr Index kLargest = Index{1} << 48;
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kLargest || product < -kLargest) {
    throw Error(fmt::format("a size of {} x {} is too large", a, b),
                "use smaller shapes, strides or dilations");
  }
  return product;
}

Index element_count(std::span<const Index> shape) {
  // Much that is done with axes takes quadratic time.
  constexpr std::size_t kMostAxes = 256;
  if (shape.size() > kMostAxes) {
    throw Error(fmt::format("a tensor has {} axes", shape.size()), fmt::format("use at most {}", kMostAxes));
  }
  // An empty axis must not hide others whose product would overflow.
  Index count = 1;
  bool is_empty = false;
  for (const Index size : shape) {
    is_empty = is_empty || size == 0;
    if (size != 0) count = checked_product(count, size);
  }
  return is_empty ? 0 : count;
}

Index element_count(const Shape& shape, Index begin, Index end) {
  return element_count(std::span(shape).subspan(begin, end - begin));
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (Index axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = checked_product(strides[axis], shape[axis]);
  }
  return strides;
}

Shape without_unit_axes(const Shape& shape) {
  Shape kept = shape;
  std::erase(kept, 1);
  return kept;
}

Shape concatenated(Shape front, std::span<const Index> back) {
  for (const Index size : back) front.push_back(size);
  return front;
}

Shape permuted(const Shape& shape, std::span<const Index> order) {
  Shape result;
  for (const Index axis : order) result.push_back(shape[axis]);
  return result;
}

Shape identity_order(Index rank) {
  check_tensor_size({rank}, sizeof(Index));
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape inverse_order(std::span<const Index> order) {
  Shape inverse(order.size());
  for (Index axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t back = 1; back <= shorter.size(); ++back) {
    Index& size = result[result.size() - back];
    const Index other = shorter[shorter.size() - back];
    if (size != other && size != 1 && other != 1) {
      throw Error(fmt::format("the shapes {} and {} do not match", to_string(a), to_string(b)),
                  "give both the same channels and other axes, or a size of 1 where one should repeat");
    }
    if (size == 1) size = other;
  }
  return result;
}

Shape broadcast_strides(const Shape& shape, const Shape& target) {
  const Shape own = strides_of(shape);
  Shape strides(target.size(), 0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) strides[target.size() - shape.size() + axis] = own[axis];
  }
  return strides;
}

bool next_position(std::span<Index> position, std::span<const Index> shape) {
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace pl
