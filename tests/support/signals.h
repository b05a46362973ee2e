#pragma once

#include <random>

#include "api/pipeline.h"

namespace pl::test {

/// Seeded, and the same on every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : generator_(seed) {}

  Index between(Index least, Index most) {
    return least + static_cast<Index>(generator_() % (most - least + 1));
  }
  bool one_in(Index n) { return between(1, n) == 1; }
  double number() { return static_cast<double>(between(-1024, 1024)) / 1024; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  /// Noise in [-scale, scale].
  Tensor tensor(const Shape& shape, DType dtype = DType::Float64, double scale = 1);

 private:
  std::mt19937 generator_;
};

/// The largest difference as a fraction of the larger of `wanted`'s peak and 1; infinite if the sizes differ.
double distance(const Tensor& found, const Tensor& wanted);
bool same_bits(const Tensor& a, const Tensor& b);

/// The graph of a pipeline file's text.
Graph graph_of(std::string_view json);
/// The message of the Error that planning it throws, or "".
std::string refusal_of(std::string_view json);

/// Each signal is [time, frame...].
std::vector<Tensor> whole_clip(const Graph& graph, const std::vector<Tensor>& inputs);
std::vector<Tensor> streamed(const Pipeline& pipeline, const std::vector<Tensor>& inputs);

/// Checks the promises on one graph: streaming gives the whole-clip result; random chunks, a reset, a
/// batch and saved state change no bit; and nothing allocates from the first push to the reset.
void check_promises(const Graph& graph, const std::vector<Tensor>& inputs, Frames pulse,
                    double tolerance = 0);

/// Calls to operator new, or to malloc where that can be seen, on this thread so far.
std::int64_t allocation_count();

}  // namespace pl::test
