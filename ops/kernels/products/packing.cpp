#include "ops/kernels/products/gemm.h"

namespace pl {

template <class T>
void fill_panels(PackedWeights<T>& packed, const Tensor& weights, const Tensor& bias) {
  const Index width = packed.row_width;
  const Index padded_columns = round_up(packed.columns, width);
  packed.weights = Buffer(packed.depth * padded_columns * sizeof(T));
  // Zeros follow the bias, for the other diagonals to start from.
  packed.bias = Buffer(padded_columns * packed.group * sizeof(T));
  for (Index column = 0; column < packed.columns; ++column) {
    packed.bias.template data<T>()[column] = static_cast<T>(bias.at(column));
    T* const panel = packed.weights.template data<T>() + column / width * width * packed.depth;
    for (Index k = 0, lane = column % width; k < packed.depth; ++k) {
      // In a group, a weight moves along its diagonal to a lane that gets its input.
      const Index mask = k < packed.grouped_depth ? packed.group - 1 : 0;
      const Index diagonal = (k ^ lane) & mask;
      panel[((k & ~mask) + diagonal) * width + (lane ^ diagonal)] =
          static_cast<T>(weights.at(k * packed.columns + column));
    }
  }
}

template <class T>
PackedWeights<T> pack_matrix(const Tensor& weights, const Tensor& bias, Epilogue epilogue,
                             ProductHints hints) {
  PackedWeights<T> packed{.depth = weights.shape()[0],
                          .columns = weights.shape()[1],
                          .is_square = hints.is_square,
                          .epilogue = epilogue};
  choose_small_kernel(packed, hints);
  if (packed.kernel == nullptr) choose_tiled_kernel(packed, hints);
  fill_panels(packed, weights, bias);
  return packed;
}

template void fill_panels(PackedWeights<float>&, const Tensor&, const Tensor&);
template PackedWeights<float> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);
template PackedWeights<double> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);

}  // namespace pl
