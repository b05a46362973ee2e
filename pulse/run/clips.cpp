#include "pulse/run/clips.h"

#include <algorithm>

namespace pl {

std::vector<Tensor> stream_clips(Stream& stream, std::span<const Tensor> inputs,
                                 const std::function<Frames()>& next_chunk) {
  const Plan& plan = stream.plan();
  std::vector<Tensor> signals;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    signals.push_back(inputs[i].cast(plan.inputs[i].type.dtype));
  std::vector<Frames> taken(inputs.size());
  std::vector<InputChunk> offers(inputs.size());
  std::vector<std::vector<std::byte>> results(plan.outputs.size());
  std::vector<Frames> produced(plan.outputs.size());
  std::vector<OutputChunk> rooms(plan.outputs.size());

  for (StreamStatus status = StreamStatus::Open; status == StreamStatus::Open;) {
    const Frames chunk = next_chunk ? next_chunk() : INT32_MAX;
    for (std::size_t i = 0; i < offers.size(); ++i) {
      const Port& port = plan.inputs[i];
      const Frames left = signals[i].shape()[0] - taken[i];
      const Frames frames = std::min(left, port.ratio.ceil_of(chunk));
      offers[i] = {signals[i].bytes() + taken[i] * port.type.bytes(), frames, left == 0};
    }
    for (std::size_t i = 0; i < rooms.size(); ++i) {
      const Port& port = plan.outputs[i];
      results[i].resize((produced[i] + port.most_frames) * port.type.bytes());
      rooms[i] = {results[i].data() + produced[i] * port.type.bytes(), port.most_frames};
    }
    status = stream.push(offers, rooms);
    for (std::size_t i = 0; i < offers.size(); ++i) taken[i] += offers[i].consumed;
    for (std::size_t i = 0; i < rooms.size(); ++i) produced[i] += rooms[i].produced;
  }

  std::vector<Tensor> outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const FrameType& type = plan.outputs[i].type;
    Tensor& output = outputs.emplace_back(concatenated({produced[i]}, type.shape), type.dtype);
    std::copy_n(results[i].begin(), produced[i] * type.bytes(), output.bytes());
    results[i] = {};
  }
  return outputs;
}

}  // namespace pl
