#include "engine/coded_tensor.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "engine/half.h"
#include "engine/limits.h"

namespace pl {
namespace {

using Offsets = CodedTensor::Offsets;
using Axes = std::vector<CodedTensor::Axis>;
constexpr auto kCode = CodedTensor::kCode;
constexpr auto kZeroPoint = CodedTensor::kZeroPoint;
constexpr auto kScale = CodedTensor::kScale;

Format format_of(DType dtype) { return dtype == DType::Float32 ? Format::Float32 : Format::Float64; }

/// offsets + count * strides.
Offsets advanced(Offsets offsets, const Offsets& strides, Index count = 1) {
  for (std::size_t part = 0; part < offsets.size(); ++part) offsets[part] += count * strides[part];
  return offsets;
}

/// The same walk in as few axes as can describe it.
Axes coalesced(const Axes& axes) {
  Axes fewer;
  for (const CodedTensor::Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!fewer.empty() && fewer.back().strides == advanced({}, axis.strides, axis.size)) {
      fewer.back() = {fewer.back().size * axis.size, axis.strides};
    } else {
      fewer.push_back(axis);
    }
  }
  return fewer;
}

/// The part of the walk that falls to each axis of `shape`. Nothing if some axis ends in the middle of a
/// step, as when a walk over [2, 3] is read as [3, 2].
std::optional<std::vector<Axes>> split_walk(const Axes& axes, const Shape& shape) {
  if (element_count(shape) == 0) return std::nullopt;
  Axes left = coalesced(axes);
  std::vector<Axes> shares(shape.size());
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    for (Index wanted = shape[axis]; wanted > 1;) {
      CodedTensor::Axis& inner = left.back();
      const Index taken = std::min(wanted, inner.size);
      if (wanted % taken != 0 || inner.size % taken != 0) return std::nullopt;
      shares[axis].insert(shares[axis].begin(), {taken, inner.strides});
      inner = {inner.size / taken, advanced({}, inner.strides, taken)};
      if (inner.size == 1) left.pop_back();
      wanted /= taken;
    }
  }
  return shares;
}

Axes join_walk(const std::vector<Axes>& shares) {
  Axes axes;
  for (const Axes& share : shares) axes.insert(axes.end(), share.begin(), share.end());
  return axes;
}

/// Calls `visit(offsets)` at each step of a walk.
template <class Visit>
void walk(std::span<const CodedTensor::Axis> axes, const Offsets& from, const Visit& visit) {
  if (axes.empty()) return visit(from);
  for (Index i = 0; i < axes.front().size; ++i) {
    const Offsets at = advanced(from, axes.front().strides, i);
    axes.size() == 1 ? visit(at) : walk(axes.subspan(1), at, visit);
  }
}

/// Calls `action(code)`, where `code(i)` is the number that code i stands for.
template <class Action>
void with_codes(const CodedTensor& coded, const Action& action) {
  const auto typed = [&]<class Code>(Code, auto widen) {
    action([codes = coded.codes->template data<Code>(), widen](Index i) { return widen(codes[i]); });
  };
  const auto exactly = [](auto code) { return code; };
  switch (coded.format) {
    case Format::Float64: return typed(double{}, exactly);
    case Format::Float32: return typed(float{}, exactly);
    case Format::Float16: return typed(std::uint16_t{}, [](auto bits) { return half_to_float(bits); });
    case Format::BFloat16: return typed(std::uint16_t{}, [](auto bits) { return bfloat16_to_float(bits); });
    case Format::Int16: return typed(std::int16_t{}, exactly);
    case Format::UInt16: return typed(std::uint16_t{}, exactly);
    case Format::Int8: return typed(std::int8_t{}, exactly);
    case Format::UInt8: return typed(std::uint8_t{}, exactly);
    case Format::Int4:
    case Format::UInt4:
      return action([codes = coded.codes->data(), sign = coded.format == Format::Int4 ? 8 : 0](Index i) {
        return ((std::to_integer<int>(codes[i >> 1] >> (i & 1) * 4) & 15) ^ sign) - sign;
      });
  }
}

double value_at(const CodedTensor& coded, double code, const Offsets& at) {
  if (coded.zero_points) code -= coded.zero_points->at(at[kZeroPoint]);
  return coded.scales ? code * coded.scales->at(at[kScale]) : code;
}

/// A description of any tensor that has elements, and each of its axes' share of the walk.
std::pair<CodedTensor, std::vector<Axes>> describe_by_axis(const Tensor& tensor) {
  if (const CodedTensor* coded = tensor.coded()) {
    if (auto shares = split_walk(coded->axes, tensor.shape())) return {*coded, *std::move(shares)};
  }
  CodedTensor coded = CodedTensor::of_elements(tensor);
  std::vector<Axes> shares = *split_walk(coded.axes, tensor.shape());
  return {std::move(coded), std::move(shares)};
}

/// For each axis of the walk, its stride in `operand`, which is broadcast to `shape`.
Shape strides_in(const Tensor& operand, const Shape& shape, const std::vector<Axes>& shares) {
  const Shape by_axis = broadcast_strides(operand.shape(), shape);
  Shape strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Index inner = shape[axis];
    for (const CodedTensor::Axis& step : shares[axis]) {
      inner /= step.size;
      strides.push_back(inner * by_axis[axis]);
    }
  }
  return strides;
}

void set_strides(CodedTensor& coded, CodedTensor::Part part, const Shape& strides) {
  coded.start[part] = 0;
  for (std::size_t i = 0; i < strides.size(); ++i) coded.axes[i].strides[part] = strides[i];
}

/// Multiplies the scales by `factors`. The products vary along the axes along which either did.
void multiply_scales(CodedTensor& coded, const Tensor& factors, const Shape& strides) {
  Shape own, varying, all;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    own.push_back(coded.axes[i].strides[kScale]);
    all.push_back(coded.axes[i].size);
    varying.push_back(own[i] != 0 || strides[i] != 0 ? all[i] : 1);
  }
  const Tensor before = coded.scales->strided(varying, own, coded.start[kScale]);
  Tensor products = factors.cast(DType::Float64).strided(varying, strides);
  for (Index i = 0; i < products.size(); ++i) products.set(i, products.at(i) * before.at(i));
  coded.scales = products;
  set_strides(coded, kScale, broadcast_strides(varying, all));
}

}  // namespace

std::optional<CodedTensor> CodedTensor::transposed(const Shape& shape, const Shape& order) const {
  const auto shares = split_walk(axes, shape);
  if (!shares) return std::nullopt;
  std::vector<Axes> moved;
  for (const Index axis : order) moved.push_back((*shares)[axis]);
  CodedTensor result = *this;
  result.axes = join_walk(moved);
  return result;
}

std::optional<CodedTensor> CodedTensor::sliced(const Shape& shape, Index axis, Index begin, Index end) const {
  auto shares = split_walk(axes, shape);
  if (!shares || (*shares)[axis].empty() || begin == end) return std::nullopt;
  Axis& outermost = (*shares)[axis].front();
  const Index step = shape[axis] / outermost.size;
  if (begin % step != 0 || end % step != 0) return std::nullopt;
  CodedTensor result = *this;
  result.start = advanced(start, outermost.strides, begin / step);
  outermost.size = (end - begin) / step;
  result.axes = join_walk(*shares);
  return result;
}

CodedTensor CodedTensor::of_elements(const Tensor& tensor) {
  return {format_of(tensor.dtype()), tensor.cast(tensor.dtype()).elements_, {{tensor.size(), {1}}}};
}

std::shared_ptr<Buffer> CodedTensor::decode(Index size, DType dtype) const {
  const Axes fewest = coalesced(axes);
  const bool is_in_order = start[kCode] == 0 && fewest.size() == 1 && fewest[0].strides[kCode] == 1;
  if (is_in_order && format == format_of(dtype) && !zero_points && !scales) return codes;
  Tensor plain({size}, dtype);
  with_codes(*this, [&](const auto& code) {
    Index next = 0;
    walk(fewest, start, [&](const Offsets& at) { plain.set(next++, value_at(*this, code(at[kCode]), at)); });
  });
  return plain.elements_;
}

Tensor make_deferred(Format format, const Shape& shape, std::string_view bytes, DType dtype) {
  spend_work(cost::kObject + static_cast<double>(bytes.size()) * (cost::kByte + cost::kFreshByte));
  const auto owner = std::make_shared<Buffer>(std::ssize(bytes));
  bytes.copy(owner->data<char>(), bytes.size());
  return {CodedTensor{format, owner, {{element_count(shape), {1}}}}, shape, dtype};
}

Tensor as_half_bytes(const Tensor& tensor) {
  CodedTensor coded = *tensor.coded();
  coded.format = Format::UInt4;
  coded.start[kCode] *= 2;
  for (CodedTensor::Axis& axis : coded.axes) axis.strides[kCode] *= 2;
  coded.axes.push_back({2, {1}});
  Shape shape = tensor.shape();
  shape.back() *= 2;
  return {std::move(coded), shape, tensor.dtype()};
}

Tensor dequantised(const Tensor& codes, const Tensor& zero_points, const Tensor& scales, DType dtype) {
  if (codes.size() == 0) return codes.cast(dtype);
  const bool is_plain = codes.coded() == nullptr || !(codes.coded()->zero_points || codes.coded()->scales);
  auto [coded, shares] = describe_by_axis(is_plain ? codes : codes.cast(codes.dtype()));
  coded.axes = join_walk(shares);
  coded.zero_points = zero_points.cast(zero_points.dtype());
  coded.scales = scales.cast(scales.dtype());
  set_strides(coded, kZeroPoint, strides_in(zero_points, codes.shape(), shares));
  set_strides(coded, kScale, strides_in(scales, codes.shape(), shares));
  return {std::move(coded), codes.shape(), dtype};
}

Tensor scaled(const Tensor& tensor, const Tensor& factors) {
  if (tensor.size() == 0) return tensor.cast(DType::Float64);
  auto [coded, shares] = describe_by_axis(tensor);
  coded.axes = join_walk(shares);
  if (!coded.scales) coded.scales = Tensor::filled({}, 1);
  multiply_scales(coded, factors, strides_in(factors, tensor.shape(), shares));
  return {std::move(coded), tensor.shape(), DType::Float64};
}

Tensor reversed(const Tensor& tensor, Index axis) {
  if (tensor.size() == 0) return tensor;
  auto [coded, shares] = describe_by_axis(tensor);
  for (CodedTensor::Axis& step : shares[axis]) {
    coded.start = advanced(coded.start, step.strides, step.size - 1);
    step.strides = advanced({}, step.strides, -1);
  }
  coded.axes = join_walk(shares);
  return {std::move(coded), tensor.shape(), tensor.dtype()};
}

CodedMatrix::CodedMatrix(const Tensor& matrix) : coded_{Format::Float32} {
  if (matrix.size() == 0) return;
  spend_work(static_cast<double>(matrix.size()));
  auto [coded, shares] = describe_by_axis(matrix);
  coded_ = std::move(coded);
  rows_.reserve(matrix.shape()[0]);
  columns_.reserve(matrix.shape()[1]);
  walk(shares[0], coded_.start, [&](const Offsets& at) { rows_.push_back(at); });
  walk(shares[1], {}, [&](const Offsets& at) { columns_.push_back(at); });
}

Index CodedMatrix::block() const {
  Index block = std::ssize(rows_);
  for (Index row = 1; row < std::ssize(rows_); ++row) {
    const Offsets step = advanced(rows_[row], rows_[row - 1], -1);
    if (step[kZeroPoint] != 0 || step[kScale] != 0) block = std::gcd(block, row);
  }
  return block;
}

double CodedMatrix::zero_point(Index row, Index column) const {
  return coded_.zero_points ? coded_.zero_points->at(advanced(rows_[row], columns_[column])[kZeroPoint]) : 0;
}

double CodedMatrix::scale(Index row, Index column) const {
  return coded_.scales ? coded_.scales->at(advanced(rows_[row], columns_[column])[kScale]) : 1;
}

template <class T, class Value>
void CodedMatrix::read_with(const Part& part, T* to, Index stride, const Value& value) const {
  if (part.rows == 0 || part.columns == 0) return;
  std::span outer = std::span(rows_).subspan(part.row, part.rows);
  std::span inner = std::span(columns_).subspan(part.column, part.columns);
  Index inner_stride = 1;
  // The inner loop follows the codes through memory, since the part that it writes is in the cache.
  if (inner.size() == 1 || inner[1][kCode] - inner[0][kCode] != 1) {
    std::swap(outer, inner);
    std::swap(stride, inner_stride);
  }
  with_codes(coded_, [&](const auto& code) {
    for (const Offsets& first : outer) {
      T* next = std::exchange(to, to + stride);
      for (const Offsets& second : inner) {
        *next = static_cast<T>(value(code(first[kCode] + second[kCode]), first, second));
        next += inner_stride;
      }
    }
  });
}

template <class T>
void CodedMatrix::read(const Part& part, T* to, Index stride) const {
  if constexpr (std::is_same_v<T, float>) {
    if (!coded_.zero_points && !coded_.scales) return read_codes(part, to, stride);
  }
  read_with(part, to, stride, [&](double code, const Offsets& first, const Offsets& second) {
    return value_at(coded_, code, advanced(first, second));
  });
}

template void CodedMatrix::read(const Part&, float*, Index) const;
template void CodedMatrix::read(const Part&, double*, Index) const;

void CodedMatrix::read_codes(const Part& part, float* to, Index stride) const {
  read_with(part, to, stride, [](auto code, const Offsets&, const Offsets&) { return code; });
}

}  // namespace pl
