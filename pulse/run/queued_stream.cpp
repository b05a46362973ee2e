#include "pulse/run/queued_stream.h"

#include <fmt/format.h>

#include <array>

#include "engine/error.h"
#include "pulse/run/flush_to_zero.h"
#include "pulse/run/runner.h"

namespace pl {
namespace {

constexpr std::string_view kQueuedInput = "queued-input/";
constexpr std::string_view kQueuedOutput = "queued-output/";

void save_queues(std::string_view prefix, std::span<const Port> ports, std::span<const FrameQueue> queues,
                 SavedState& saved) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const FrameQueue& queue = queues[i];
    if (queue.size() == 0) continue;
    saved.records[std::string(prefix) + ports[i].name] = {
        .count = queue.size(),
        .frames =
            std::string(reinterpret_cast<const char*>(queue.front()), queue.size() * queue.frame_bytes())};
  }
}

/// Copies of `queues`, no smaller, with the saved frames in them.
std::vector<FrameQueue> restore_queues(std::string_view prefix, std::span<const Port> ports,
                                       std::span<FrameQueue> queues, const SavedState& saved) {
  std::vector<FrameQueue> restored;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    queues[i].compact();
    FrameQueue& queue = restored.emplace_back(queues[i].frame_bytes(), queues[i].size() + queues[i].room());
    const auto found = saved.records.find(std::string(prefix) + ports[i].name);
    if (found == saved.records.end() || queue.frame_bytes() == 0) continue;
    const std::string& frames = found->second.frames;
    if (std::ssize(frames) % queue.frame_bytes() != 0) {
      throw Error(fmt::format("the frames that wait at '{}' are not whole", ports[i].name),
                  "save the state again");
    }
    queue.append(frames.data(), std::ssize(frames) / queue.frame_bytes());
  }
  return restored;
}

}  // namespace

Index pulses_in(const Plan& plan, Index bytes) {
  Index pulse_bytes = 1;
  for (const auto* ports : {&plan.inputs, &plan.outputs}) {
    for (const Port& port : *ports) pulse_bytes = std::max(pulse_bytes, port.most_frames * port.type.bytes());
  }
  return bytes / pulse_bytes;
}

QueuedStream::QueuedStream(const std::shared_ptr<const Plan>& plan, std::optional<Index> block_pulses,
                           Runs runs)
    : state_(plan),
      workspace_(runs == Runs::Alone ? Buffer(plan->scratch_bytes) : Buffer()),
      ended_(plan->inputs.size()),
      offered_(plan->inputs.size()),
      room_(plan->outputs.size()) {
  constexpr Index kBlockBytes = 2048;
  const Index pulses = std::max<Index>(2, block_pulses.value_or(pulses_in(*plan, kBlockBytes)));
  for (const Port& port : plan->inputs) inputs_.emplace_back(port.type.bytes(), pulses * port.most_frames);
  // With a pulse to spare, the outputs never hold back a block of input.
  for (const Port& port : plan->outputs)
    outputs_.emplace_back(port.type.bytes(), (pulses + 1) * port.most_frames);
}

StreamStatus QueuedStream::push(std::span<InputChunk> inputs, std::span<OutputChunk> outputs) noexcept {
  for (InputChunk& chunk : inputs) chunk.consumed = 0;
  for (OutputChunk& chunk : outputs) chunk.produced = 0;
  do {
    fill(inputs);
    advance();
    drain(outputs);
  } while (can_go_on(inputs));
  return status();
}

StreamStatus QueuedStream::flush(std::span<OutputChunk> outputs) noexcept {
  end_inputs();
  return push({}, outputs);
}

void QueuedStream::reset() noexcept {
  state_.reset();
  for (auto* queues : {&inputs_, &outputs_}) {
    for (FrameQueue& queue : *queues) queue.pop(queue.size());
  }
  std::fill(ended_.begin(), ended_.end(), false);
  status_ = StreamStatus::Open;
}

SavedState QueuedStream::save() {
  state_.incidents().throw_if_faulted();
  if (std::find(ended_.begin(), ended_.end(), true) != ended_.end())
    throw Error("the signal has ended, so there is nothing to carry on from",
                "save the state before the flush");
  SavedState saved = state_.save();
  save_queues(kQueuedInput, plan().inputs, inputs_, saved);
  save_queues(kQueuedOutput, plan().outputs, outputs_, saved);
  return saved;
}

void QueuedStream::restore(const SavedState& saved) {
  const bool is_ours = saved.identity == plan().identity;
  // Another pipeline's state is the engine's to refuse, with the true cause.
  if (!is_ours) state_.restore(saved);
  std::vector<FrameQueue> inputs = restore_queues(kQueuedInput, plan().inputs, inputs_, saved);
  std::vector<FrameQueue> outputs = restore_queues(kQueuedOutput, plan().outputs, outputs_, saved);
  const std::vector<FrameQueue> owed = state_.restore(saved);
  for (std::size_t i = 0; i < owed.size(); ++i) outputs[i].append(owed[i].front(), owed[i].size());
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
  std::fill(ended_.begin(), ended_.end(), false);
  status_ = StreamStatus::Open;
}

StreamStatus QueuedStream::status() const noexcept {
  if (status_ == StreamStatus::Open) return status_;
  const bool is_drained = std::all_of(outputs_.begin(), outputs_.end(),
                                      [](const FrameQueue& queue) { return queue.size() == 0; });
  return is_drained ? status_ : StreamStatus::Open;
}

void QueuedStream::fill(std::span<InputChunk> inputs) noexcept {
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    if (ended_[port]) continue;
    InputChunk& chunk = inputs[port];
    FrameQueue& queue = inputs_[port];
    const Frames frames = std::min(chunk.frames - chunk.consumed, queue.room());
    queue.append(static_cast<const std::byte*>(chunk.data) + chunk.consumed * queue.frame_bytes(), frames);
    chunk.consumed += frames;
    if (chunk.last && chunk.consumed == chunk.frames) ended_[port] = true;
  }
}

void QueuedStream::drain(std::span<OutputChunk> outputs) noexcept {
  for (std::size_t port = 0; port < outputs.size(); ++port) {
    OutputChunk& chunk = outputs[port];
    FrameQueue& queue = outputs_[port];
    const Frames frames = std::min(chunk.capacity - chunk.produced, queue.size());
    std::copy_n(queue.front(), frames * queue.frame_bytes(),
                static_cast<std::byte*>(chunk.data) + chunk.produced * queue.frame_bytes());
    chunk.produced += frames;
    queue.pop(frames);
  }
}

void QueuedStream::advance() noexcept {
  const FlushToZero flush_to_zero;
  const BatchItem item = begin_advance();
  Lane lane{state_.begin_push(), item.inputs, item.outputs, item.status, item.flush_pulses};
  pl::push(*plan().program, {&lane, 1}, workspace_.data());
  end_advance(lane.status);
}

void QueuedStream::advance_together(Batch& batch, std::span<QueuedStream* const> streams) noexcept {
  std::array<BatchItem, kMostLanes> items;
  while (!streams.empty()) {
    const std::span<BatchItem> group =
        std::span(items).first(std::min<Index>(batch.lanes(), std::ssize(streams)));
    for (std::size_t i = 0; i < group.size(); ++i) group[i] = streams[i]->begin_advance();
    batch.push(group);
    for (std::size_t i = 0; i < group.size(); ++i) streams[i]->end_advance(group[i].status);
    streams = streams.subspan(group.size());
  }
}

bool QueuedStream::has_consumed() const noexcept {
  return std::any_of(offered_.begin(), offered_.end(),
                     [](const InputChunk& chunk) { return chunk.consumed > 0; });
}

BatchItem QueuedStream::begin_advance() noexcept {
  for (std::size_t port = 0; port < inputs_.size(); ++port) {
    InputChunk& chunk = offered_[port];
    chunk = {inputs_[port].front(), inputs_[port].size(), ended_[port] && quota_.flush_pulses > 0};
    if (quota_.frames == INT64_MAX) continue;
    // No queue is this long, and a larger number could overflow at another input's rate.
    const Frames allowed = plan().inputs[port].ratio.ceil_of(std::min<Frames>(quota_.frames, INT32_MAX));
    if (chunk.frames >= allowed) chunk = {chunk.data, allowed, /*last=*/false};
  }
  for (std::size_t port = 0; port < outputs_.size(); ++port)
    room_[port] = {outputs_[port].back(), outputs_[port].room()};
  return {&state_, offered_, room_, status_, quota_.flush_pulses};
}

void QueuedStream::end_advance(StreamStatus status) noexcept {
  status_ = status;
  for (std::size_t port = 0; port < inputs_.size(); ++port) inputs_[port].pop(offered_[port].consumed);
  for (std::size_t port = 0; port < outputs_.size(); ++port) outputs_[port].push(room_[port].produced);
  if (status == StreamStatus::Faulted) end_inputs();
  was_full_ = !has_room();
}

bool QueuedStream::can_go_on(std::span<const InputChunk> inputs) const noexcept {
  if (status_ != StreamStatus::Open || !has_room()) return false;
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    if (!ended_[port] && inputs[port].consumed < inputs[port].frames && inputs_[port].room() > 0) return true;
  }
  return was_full_;
}

bool QueuedStream::has_room() const noexcept {
  for (std::size_t port = 0; port < outputs_.size(); ++port) {
    if (outputs_[port].room() < plan().outputs[port].most_frames) return false;
  }
  return true;
}

}  // namespace pl
