#include <utility>

#include "engine/limits.h"
#include "ops/kernels/gemm.h"

namespace pl {

template <class T>
PackedWeights<T> pack_matrix(const Tensor& weights, const Tensor& bias, Epilogue epilogue,
                             ProductHints hints) {
  PackedWeights<T> packed{.depth = weights.shape()[0],
                          .columns = weights.shape()[1],
                          .is_square = hints.is_square,
                          .epilogue = epilogue};
  choose_small_kernel(packed, hints);
  if (packed.kernel == nullptr) choose_tiled_kernel(packed, hints);

  const Index width = packed.row_width;
  const Index padded_columns = round_up(packed.columns, width);
  spend_memory(static_cast<double>((packed.depth + 1) * padded_columns * sizeof(T) + 512));
  packed.weights = Buffer(packed.depth * padded_columns * sizeof(T));
  packed.bias = Buffer(padded_columns * sizeof(T));
  T* const all = packed.weights.template data<T>();
  for (Index column = 0; column < packed.columns; ++column) {
    packed.bias.template data<T>()[column] = static_cast<T>(bias.at(column));
    T* target = all + column / width * width * packed.depth + column % width;
    for (Index k = 0; k < packed.depth; ++k)
      target[k * width] = static_cast<T>(weights.at(k * packed.columns + column));
  }
  // Two rows [a b] and [c d] of two columns become their diagonals, [a d] and [b c].
  for (Index k = 0; k < packed.paired_depth; k += 2) {
    for (T* top = all + k * width; top < all + (k + 1) * width; top += 2) {
      top[1] = std::exchange(top[width + 1], std::exchange(top[width], top[1]));
    }
  }
  return packed;
}

template PackedWeights<float> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);
template PackedWeights<double> pack_matrix(const Tensor&, const Tensor&, Epilogue, ProductHints);

}  // namespace pl
