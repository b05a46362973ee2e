#include "web/native/audio_node.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/sound_graph.h"
#include "pulse/plan/timing.h"
#include "pulse/run/faint.h"
#include "web/native/exchange.h"
#include "web/native/results.h"

namespace pl::web {
namespace {

/// What every browser allows a node.
constexpr Index kMostChannels = 32;
constexpr const char* kUseAStream = "push its frames to a stream() instead";

void check_channels(Index channels, std::string_view verb) {
  if (channels <= kMostChannels) return;
  throw Error(fmt::format("it {} {} channels, and Web Audio has {} at most", verb, channels, kMostChannels),
              kUseAStream);
}

void check_inputs_are_sound(const SoundGraph& sound, const Timing& timing) {
  for (const GraphInput& input : sound.graph.inputs()) {
    const FrameType& type = sound.graph[input.node].type;
    if (is_sound(sound.graph, timing, input.node) && type.size() <= kMostChannels) continue;
    const bool is_slow = input.rate.value_or(0) < kLowestSoundRate;
    throw Error(
        fmt::format("input '{}'", input.name),
        is_slow ? fmt::format("it has {} frames a second, which is not sound", input.rate.value_or(0))
                : fmt::format("its frames are {}, which is not sound", to_string(type.shape)),
        "compute its frames from sound in a pipeline file, as with `stft`, or push them to a stream()");
  }
  check_channels(sound.input_channels(), "takes");
}

/// Puts the outputs that are sound first, and counts them.
Index sort_outputs(Graph& graph, const Timing& timing) {
  std::vector<GraphOutput> outputs = graph.outputs();
  const auto others = std::stable_partition(outputs.begin(), outputs.end(), [&](const GraphOutput& output) {
    return is_sound(graph, timing, output.node);
  });
  graph.clear_outputs();
  for (const GraphOutput& output : outputs) graph.add_output(output.name, output.node);
  return others - outputs.begin();
}

}  // namespace

AudioNode::Planned AudioNode::plan_for(const Request& request, double rate, Frames block) {
  return at_place(request.name.string(), [&] {
    std::vector<std::filesystem::path> files;
    SoundGraph sound = read_sound_graph(request.name, request.options, rate, files);
    const Timing timing(sound.graph);
    check_inputs_are_sound(sound, timing);
    const Index played = sort_outputs(sound.graph, timing);
    const auto plan = plan_for_host(sound, played, rate, block);
    if (played > 0) check_channels(plan->outputs.front().type.size(), "gives");
    for (const Port& port : plan->outputs) {
      if (port.lookahead) continue;
      throw Error(
          fmt::format("output '{}' waits for the end of the signal, which a node never reaches", port.name),
          "run the model on a sliding `window`, or choose other `outputs`");
    }
    return Planned(plan, played > 0);
  });
}

AudioNode::AudioNode(const Request& request, double rate, Frames block, double backlog_seconds)
    : AudioNode(plan_for(request, rate, block), rate, block, backlog_seconds) {}

AudioNode::AudioNode(const Planned& planned, double rate, Frames block, double backlog_seconds)
    : stream_(planned.first, block), plays_(planned.second), block_(block), counts_(plan().outputs.size()) {
  for (const Port& port : plan().inputs) {
    blocks_.emplace_back(block * port.type.size());
    input_.resize(input_.size() + blocks_.back().size());
  }
  for (const Port& port : plan().outputs) {
    const Frames share = port.ratio.ceil_of(block);
    blocks_.emplace_back(share * port.type.size());
    const bool is_played = plays_ && backlogs_.empty();
    if (is_played) output_.resize(blocks_.back().size());
    const Frames backlog = is_played ? 0 : share + port.ratio.ceil_of(std::llround(backlog_seconds * rate));
    backlogs_.emplace_back(port.type.size() * Index{sizeof(float)}, backlog);
  }
  for (std::vector<float>& each : blocks_) block_pointers_.push_back(each.data());
}

void AudioNode::interleave_inputs() noexcept {
  flush_faint(input_.data(), std::ssize(input_));
  const float* channel = input_.data();
  for (Index port = 0; port < std::ssize(plan().inputs); ++port) {
    const Index channels = std::ssize(blocks_[port]) / block_;
    for (Index c = 0; c < channels; ++c, channel += block_) {
      for (Frames t = 0; t < block_; ++t) blocks_[port][t * channels + c] = channel[t];
    }
  }
}

void AudioNode::process() noexcept {
  interleave_inputs();
  const Index outputs = std::ssize(counts_);
  for (Index i = 0; i < outputs; ++i) counts_[i] = {stream_.share(i, block_), stream_.queues().delivered(i)};
  float* const* const results = block_pointers_.data() + plan().inputs.size();
  stream_.process(block_pointers_.data(), results, block_);

  const Index channels = std::ssize(output_) / block_;
  for (Index c = 0; c < channels; ++c) {
    for (Frames t = 0; t < block_; ++t) output_[c * block_ + t] = results[0][t * channels + c];
  }
  silence_non_finite(output_);
  for (Index i = plays_ ? 1 : 0; i < outputs; ++i)
    keep(i, counts_[i].first, stream_.queues().delivered(i) - counts_[i].second);
}

/// Of an output's `share` of the block, the last `real` frames are past the silence of its delay.
void AudioNode::keep(Index output, Frames share, Frames real) noexcept {
  if (state().incidents().fault) return;
  FrameQueue& backlog = backlogs_[output];
  if (backlog.room() < real) backlog.pop(backlog.size());
  const auto* frames = reinterpret_cast<const std::byte*>(block_pointers_[plan().inputs.size() + output]);
  std::copy_n(frames + (share - real) * backlog.frame_bytes(), real * backlog.frame_bytes(), backlog.back());
  backlog.push(real);
}

void AudioNode::reset() noexcept {
  stream_.reset();
  for (FrameQueue& backlog : backlogs_) backlog.pop(backlog.size());
}

Frames AudioNode::backlog_start(Index output) const {
  return stream_.queues().delivered(output) - backlogs_[output].size();
}

std::string AudioNode::take(Index output) {
  FrameQueue& backlog = backlogs_[output];
  std::string bytes = encode_frames(plan().outputs[output], DType::Float32, backlog.front(),
                                    backlog_start(output), backlog.size());
  backlog.pop(backlog.size());
  return bytes;
}

/// Takes a Request, and replies with the plan's description. The node lasts as long as the instance.
PULSELINE_EXPORT Result node_new(double rate, int block, double backlog_seconds) {
  return guarded([&] {
    auto node = std::make_unique<AudioNode>(parse_request(exchange()), rate, block, backlog_seconds);
    exchange() = describe(node->plan());
    return node.release();
  });
}

PULSELINE_EXPORT bool node_plays(const AudioNode* node) { return node->plays(); }
PULSELINE_EXPORT double node_delay(const AudioNode* node) { return static_cast<double>(node->delay()); }
PULSELINE_EXPORT float* node_input(AudioNode* node) { return node->input(); }
PULSELINE_EXPORT const float* node_output(const AudioNode* node) { return node->output(); }
PULSELINE_EXPORT void node_reset(AudioNode* node) { node->reset(); }

/// False after a fault.
PULSELINE_EXPORT bool node_process(AudioNode* node) {
  node->process();
  return !node->state().incidents().fault;
}

/// Fails with the fault, if there has been one.
PULSELINE_EXPORT Result node_check(AudioNode* node) {
  return guarded([&] { node->state().incidents().throw_if_faulted(); });
}

PULSELINE_EXPORT void node_set(AudioNode* node, int parameter, double value, double ramp) {
  node->state().set(parameter, value, static_cast<Frames>(ramp));
}

PULSELINE_EXPORT double node_backlog_start(const AudioNode* node, int output) {
  return static_cast<double>(node->backlog_start(output));
}

PULSELINE_EXPORT Result node_take(AudioNode* node, int output) {
  return guarded([&] { exchange() = node->take(output); });
}

}  // namespace pl::web
