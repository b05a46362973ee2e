#include <algorithm>
#include <type_traits>
#include <utility>

#include "engine/coded_tensor.h"
#include "ops/kernels/products/along_time.h"
#include "ops/kernels/products/gemm.h"
#include "ops/kernels/products/narrow.h"
#include "pulse/run/faint.h"

namespace pl {
namespace {

/// In a group, each weight moves along its diagonal to a lane that gets its input; see groups-inl.h.
template <class T>
void move_to_diagonals(T* panel, Index width, Index grouped_depth, Index group) {
  const Index mask = group - 1;
  for (Index first = 0; first < grouped_depth; first += group) {
    T* const rows = panel + first * width;
    const std::vector<T> plain(rows, rows + group * width);
    for (Index k = 0; k < group; ++k) {
      for (Index lane = 0; lane < width; ++lane) {
        const Index diagonal = (k ^ lane) & mask;
        rows[diagonal * width + (lane ^ diagonal)] = plain[k * width + lane];
      }
    }
  }
}

}  // namespace

template <class T>
void fill_panels(PackedWeights<T>& packed, const Tensor& weights, const Tensor& bias) {
  const Index width = packed.row_width;
  const Index padded_columns = round_up(packed.columns, width);
  packed.allocate_weights(packed.depth * padded_columns * Index{sizeof(T)});
  // Zeros follow the bias, for the other diagonals to start from.
  packed.bias = Buffer(padded_columns * packed.group * sizeof(T));
  for (Index column = 0; column < packed.columns; ++column)
    packed.bias.template data<T>()[column] = static_cast<T>(bias.at(column));
  const CodedMatrix matrix(weights);
  for (Index first = 0; first < packed.columns; first += width) {
    T* const panel = packed.weights.template data<T>() + first * packed.depth;
    for (Index row = 0; row < packed.depth; row += kRowsReadAtOnce) {
      matrix.read({row, std::min(kRowsReadAtOnce, packed.depth - row), first,
                   std::min(width, packed.columns - first)},
                  panel + row * width, width);
    }
    flush_faint(panel, packed.depth * width);
    if (packed.group > 1) move_to_diagonals(panel, width, packed.grouped_depth, packed.group);
  }
}

template <class T>
PackedWeights<T> pack_matrix(const Tensor& weights, const Tensor& bias, Epilogue epilogue,
                             ProductHints hints) {
  PackedWeights<T> packed{.depth = weights.shape()[0],
                          .columns = weights.shape()[1],
                          .is_square = hints.is_square,
                          .epilogue = epilogue};
  if constexpr (std::is_same_v<T, float>) {
    if (pack_narrow(packed, weights, bias, hints) || pack_along_time(packed, weights, bias, hints))
      return packed;
  }
  choose_small_kernel(packed, hints);
  if (packed.kernel == nullptr) choose_tiled_kernel(packed, hints);
  fill_panels(packed, weights, bias);
  return packed;
}

template void fill_panels(PackedWeights<float>&, const Tensor&, const Tensor&);
template PackedWeights<float> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);
template PackedWeights<double> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);

}  // namespace pl
