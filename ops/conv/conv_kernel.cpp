#include "ops/conv/conv_kernel.h"

#include "ops/conv/im2col.h"
#include "ops/shape/rearrange.h"

namespace pl {
namespace {

void prefetch_taps(const Call& call, const Window& time) {
  constexpr Index kMostBytes = 16 << 10;
  const Index frame_bytes = call.lines[call.operands[0].line].frame_bytes;
  if (frame_bytes < kAlignment || time.taps * frame_bytes > kMostBytes) return;
  for (Frames tap = 0; tap + 1 < time.taps; ++tap) {
    const auto* frame = call.in<std::byte>(0, time.start(call.first) + tap * time.dilation);
    for (Index byte = 0; byte < frame_bytes; byte += kAlignment) __builtin_prefetch(frame + byte, 0, 2);
    asm volatile("");  // To GCC a loop of prefetches has no effect, and it would drop it.
  }
}

}  // namespace

bool is_depthwise(const ConvParams& params) {
  return params.groups == params.in_channels() && params.groups == params.out_channels() &&
         !params.side_weights;
}

Index side_channels(const ConvParams& params) {
  return params.side_weights ? params.side_weights->shape()[1] : 0;
}

Tensor conv_matrix(const ConvParams& params) {
  const Tensor taps = weight_matrix(params.weights);
  return params.side_weights ? concatenate({taps, weight_matrix(*params.side_weights)}, 0) : taps;
}

Epilogue take_epilogue(ConvParams& params) {
  Epilogue epilogue{.residual_first = params.residual == ConvParams::Residual::First};
  if (params.activations.empty()) return epilogue;
  const Unary first = params.activations.front();
  if (first.kind != Unary::Kind::Relu && first.kind != Unary::Kind::LeakyRelu) return epilogue;
  epilogue.activation =
      first.kind == Unary::Kind::Relu ? Epilogue::Activation::Relu : Epilogue::Activation::LeakyRelu;
  epilogue.slope = first.a;
  params.activations.erase(params.activations.begin());
  return epilogue;
}

template <class T>
std::vector<PackedWeights<T>> pack_conv(const ConvParams& params, const Epilogue& epilogue,
                                        ProductHints hints) {
  std::vector<PackedWeights<T>> groups;
  const Tensor matrix = conv_matrix(params);
  if (is_depthwise(params)) {
    groups.push_back(pack_depthwise<T>(matrix, params.bias, epilogue));
    return groups;
  }
  hints.taps_depth = matrix.shape()[0] - side_channels(params);
  hints.quantize = params.quantize;
  hints.channels = params.weights.shape()[1];
  const Index width = params.out_channels() / params.groups;
  for (Index first = 0; first < params.out_channels(); first += width) {
    groups.push_back(pack_matrix<T>(matrix.sliced(1, first, first + width),
                                    params.bias.sliced(0, first, first + width), epilogue, hints));
  }
  return groups;
}

template std::vector<PackedWeights<float>> pack_conv(const ConvParams&, const Epilogue&, ProductHints);
template std::vector<PackedWeights<double>> pack_conv(const ConvParams&, const Epilogue&, ProductHints);

void run_prefetching(const Step& step, std::span<const Call> calls, const Window& time) {
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (i + 1 < calls.size()) prefetch_taps(calls[i + 1], time);
    step.run(calls[i]);
  }
}

}  // namespace pl
