// Col2Im, which is PyTorch's fold: an overlap-add along each axis of an image in turn.

#include <algorithm>

#include "config/lowering/indexing/overlap_add.h"
#include "config/lowering/movement.h"
#include "config/lowering/time.h"
#include "config/onnx/operator.h"

namespace pl::onnx {
namespace {

std::vector<Window> block_windows(const Operands& in) {
  const Shape taps = in[2].integers();
  const std::size_t rank = taps.size();
  const Shape strides = in.integers("strides", Shape(rank, 1));
  const Shape dilations = in.integers("dilations", Shape(rank, 1));
  const Shape pads = in.integers("pads", Shape(2 * rank));
  const auto suits = [](const Shape& values, std::size_t count, Index least) {
    return values.size() == count &&
           std::all_of(values.begin(), values.end(), [&](Index n) { return n >= least && n <= INT32_MAX; });
  };
  require(suits(taps, rank, 1) && suits(strides, rank, 1) && suits(dilations, rank, 1) &&
              suits(pads, 2 * rank, 0),
          "its block, strides, dilations or pads are out of range, or do not suit its image");
  std::vector<Window> windows;
  for (std::size_t i = 0; i < rank; ++i)
    windows.push_back({taps[i], strides[i], dilations[i], pads[i], pads[i + rank]});
  return windows;
}

Results col2im(const Operands& in) {
  const Lengths image = in[1].lengths();
  const std::vector<Window> windows = block_windows(in);
  const Index rank = std::ssize(image);
  require(in[0].rank() == 3 && rank > 0 && std::ssize(windows) == rank, "its inputs have the wrong ranks");
  if (in[0].has_time_on(1)) refuse_streaming("time lies on its channel axis");
  if (in[0].has_time_on(2) && !in[1].is_symbolic())
    refuse_streaming("its image_shape fixes the length of the clip");

  // [batch, channels, taps..., positions...]
  Lengths dimensions{in[0].dimension(0), in[0].dimension(1)};
  for (const Window& window : windows) {
    dimensions[1] = dimensions[1] / static_cast<double>(window.taps);
    dimensions.emplace_back(static_cast<double>(window.taps));
  }
  Length blocks = in[0].dimension(2);
  std::optional<Length> along_time;
  for (Index i = 0; i < rank; ++i) {
    const Length& positions = dimensions.emplace_back(image[i].through(windows[i]));
    if (!positions.constant() && !along_time) {
      along_time = positions;
    } else {
      require(fixed_size(positions) > 0, "its block is larger than its image");
      blocks = blocks / static_cast<double>(fixed_size(positions));
    }
  }
  require(dimensions[1] == dimensions[1].floor() && blocks == along_time.value_or(1),
          "its input does not have the blocks that its image has room for");

  Shape order{0, 1};
  for (Index i = 0; i < rank; ++i) order.insert(order.end(), {2 + rank + i, 2 + i});
  Value x = transpose(reshape(in[0], dimensions), order);
  for (Index i = 0; i < rank; ++i) x = overlap_add(x, 2 + i, windows[i], image[i]);
  return x;
}

}  // namespace

void add_col2im(OperatorTable& table) { table["Col2Im"] = {"an overlap-add", col2im}; }

}  // namespace pl::onnx
