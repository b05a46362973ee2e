#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace pl {

/// A size, a position or a distance, in elements.
using Index = std::int64_t;

/// The size of each axis, outermost first. Elements are always stored in row-major order.
using Shape = std::vector<Index>;

/// a * b. Throws if the product is too large to be a size.
Index checked_product(Index a, Index b);

Index element_count(std::span<const Index> shape);

/// The elements in axes [begin, end) of a shape.
Index element_count(const Shape& shape, Index begin, Index end);

Shape strides_of(const Shape& shape);
Shape without_unit_axes(const Shape& shape);
Shape concatenated(Shape front, std::span<const Index> back);

/// Axis i of the result is axis `order[i]` of `shape`.
Shape permuted(const Shape& shape, std::span<const Index> order);
Shape identity_order(Index rank);
Shape inverse_order(std::span<const Index> order);

/// The shape that NumPy would broadcast both to. Throws if there is none.
Shape broadcast(const Shape& a, const Shape& b);

/// Strides that read `shape` as though it had the shape `target`: 0 along repeated axes.
Shape broadcast_strides(const Shape& shape, const Shape& target);

/// Steps `position` to the next one within `shape`. False once it has wrapped round to the first.
bool next_position(std::span<Index> position, std::span<const Index> shape);

/// Calls `visit(offset)` for each position of `shape` in order, where offset = position . strides.
template <class Visit>
void for_each_offset(const Shape& shape, const Shape& strides, Visit&& visit) {
  if (element_count(shape) == 0) return;
  if (shape.empty()) return void(visit(Index{0}));
  const std::size_t last = shape.size() - 1;
  Shape position(last);
  do {
    Index offset = 0;
    for (std::size_t axis = 0; axis < last; ++axis) offset += position[axis] * strides[axis];
    for (Index i = 0; i < shape[last]; ++i) visit(offset + i * strides[last]);
  } while (next_position(position, std::span(shape).first(last)));
}

/// "[2, 3]"
std::string to_string(const Shape& shape);

constexpr Index floor_div(Index a, Index b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }
constexpr Index ceil_div(Index a, Index b) { return -floor_div(-a, b); }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace pl
