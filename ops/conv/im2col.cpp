#include "ops/conv/im2col.h"

#include <Eigen/Core>
#include <algorithm>

#include "ops/conv/geometry.h"

namespace pl {
namespace {

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
void convolve_clip(const Geometry& geometry, const T* input, const Tensor& matrix, const Tensor& bias,
                   Index groups, Index channels, T* output) {
  const Index depth = matrix.shape()[0];
  const Index columns = matrix.shape()[1];
  const Index group_inputs = channels / groups;
  const Index group_outputs = columns / groups;
  const Eigen::Map<const Matrix<T>> weights(matrix.data<T>(), depth, columns);
  const Eigen::Map<const Eigen::RowVectorX<T>> shift(bias.data<T>(), columns);
  // Patches are made a block of rows at a time, so they stay in cache however long the clip is.
  const Index block = std::clamp<Index>((1 << 17) / (depth + 1), 8, 512);
  Matrix<T> patches;
  for (const Strip& strip : geometry.strips()) {
    for (Index row = 0; row < strip.rows; row += block) {
      const Index rows = std::min(block, strip.rows - row);
      Eigen::Map<Matrix<T>, 0, Eigen::OuterStride<>> result(
          output + (strip.output + row * strip.output_step) * columns, rows, columns,
          strip.output_step * columns);
      result.rowwise() = shift;
      patches.setZero(rows, depth);
      for (Index group = 0; group < groups; ++group) {
        for (Index r = 0; r < rows; ++r) {
          const Index origin = strip.input + (row + r) * strip.input_step;
          for (const Tap& tap : geometry.zones()[strip.zone]) {
            std::copy_n(input + (origin + tap.offset) * channels + group * group_inputs, group_inputs,
                        patches.data() + r * depth + tap.index * group_inputs);
          }
        }
        result.middleCols(group * group_outputs, group_outputs).noalias() +=
            patches * weights.middleCols(group * group_outputs, group_outputs);
      }
    }
  }
}

}  // namespace

Tensor weight_matrix(const Tensor& weights) {
  Shape order = identity_order(weights.rank());
  std::rotate(order.begin(), order.begin() + 2, order.end());
  std::swap(order.back(), order[order.size() - 2]);
  return weights.transposed(order).reshaped(
      {element_count(weights.shape(), 1, weights.rank()), weights.shape()[0]});
}

Tensor convolve(const Tensor& input, const Tensor& weights, const Tensor& bias, std::span<const Window> axes,
                Index groups) {
  const Index batch = input.shape().front();
  const Geometry geometry({input.shape().begin() + 1, input.shape().end() - 1}, axes);
  Shape shape = concatenated({batch}, geometry.output());
  shape.push_back(weights.shape()[0]);
  Tensor output(shape, input.dtype());
  const Tensor matrix = weight_matrix(weights).cast(input.dtype());
  with_type(input.dtype(), [&]<class T>(T) {
    for (Index clip = 0; clip < batch; ++clip) {
      convolve_clip(geometry, input.data<T>() + clip * (input.size() / batch), matrix,
                    bias.cast(input.dtype()), groups, input.shape().back(),
                    output.data<T>() + clip * (output.size() / batch));
    }
  });
  return output;
}

}  // namespace pl
