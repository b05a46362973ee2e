#include "pulse/run/clips.h"

#include <algorithm>

namespace pl {

std::vector<Tensor> stream_clips(QueuedStream& stream, std::span<const Tensor> inputs,
                                 const std::function<Frames()>& next_chunk) {
  const Plan& plan = stream.plan();
  std::vector<Tensor> signals;
  std::vector<InputChunk> chunks;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& signal = signals.emplace_back(inputs[i].cast(plan.inputs[i].type.dtype));
    chunks.push_back({signal.bytes(), signal.shape()[0], /*last=*/true});
  }
  while (!stream.is_finished()) {
    for (Index i = 0; i < std::ssize(plan.outputs); ++i)
      stream.output(i).reserve(plan.outputs[i].most_frames);
    if (next_chunk) stream.set_quota({.frames = next_chunk()});
    stream.fill(chunks);
    stream.advance();
  }
  stream.set_quota({});

  stream.state().incidents().throw_if_faulted();

  std::vector<Tensor> outputs;
  for (Index i = 0; i < std::ssize(plan.outputs); ++i) {
    const FrameType& type = plan.outputs[i].type;
    FrameQueue& queue = stream.output(i);
    Tensor& output = outputs.emplace_back(concatenated({queue.size()}, type.shape), type.dtype);
    std::copy_n(queue.front(), queue.size() * type.bytes(), output.bytes());
    queue.pop(queue.size());
  }
  return outputs;
}

}  // namespace pl
