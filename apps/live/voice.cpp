#include "apps/live/voice.h"

#include <algorithm>
#include <cmath>

namespace pl {
namespace {

/// The most frames that an output gives at once.
Frames run_length(const Port& port, Frames block) { return std::max<Frames>(1, port.ratio.ceil_of(block)); }

FrameRing make_printed_ring(const LivePlan& live, Frames block) {
  if (!live.prints) return {0, 1};
  constexpr double kMostSamples = 1 << 22;
  const Port& port = live.plan->outputs.back();
  const Index channels = live.copies * port.type.size();
  const double frames = std::min(kRingSeconds * port.rate.value_or(0), kMostSamples / channels);
  // A flush must fit too.
  return {channels, static_cast<Frames>(frames) + 2 * (port.delay.value_or(0) + run_length(port, block))};
}

}  // namespace

Voice::Voice(LivePlan live, const CardFormat& card, Frames origin)
    : live_(std::move(live)),
      block_(card.block),
      position_(origin),
      input_runs_(card.inputs * card.block),
      printed_(make_printed_ring(live_, card.block)) {
  const Index copies = live_.copies;
  for (Index copy = 0; copy < copies; ++copy) streams_.emplace_back(live_.plan, block_);

  for (const Port& port : plan().inputs) {
    for (Index i = 0; i < copies * port.type.size(); ++i)
      inputs_.push_back(input_runs_.data() + std::ssize(inputs_) % card.inputs * block_);
  }

  const Index played = live_.plays ? plan().outputs.front().type.size() : 0;
  const Index printed = live_.prints ? plan().outputs.back().type.size() : 0;
  const Frames printed_length = live_.prints ? run_length(plan().outputs.back(), block_) : 0;
  output_runs_.resize(copies * (played * block_ + printed * printed_length));
  float* next = output_runs_.data();
  for (Index copy = 0; copy < copies; ++copy) {
    for (Index i = 0; i < played; ++i, next += block_) {
      speakers_.push_back(std::ssize(outputs_));
      outputs_.push_back(next);
    }
    for (Index i = 0; i < printed; ++i, next += printed_length) {
      printed_channels_.push_back(next);
      outputs_.push_back(next);
    }
  }
  speakers_.resize(card.outputs, 0);  // Mono goes to them all.

  delay_ = live_.plays ? streams_.front().delay(0) : plan().outputs.front().lookahead.value_or(0);
  if (live_.prints) {
    first_printed_ = plan().outputs.back().ratio.floor_of(origin);
    ring_origin_ = first_printed_ - streams_.front().delay(std::ssize(plan().outputs) - 1);
  }
}

void Voice::set(Index parameter, double value) {
  for (PacedStream& stream : streams_) stream.state().set(parameter, value);
}

void Voice::advance(const FrameRing& input) noexcept {
  input.read_planar(position_, block_, input_runs_.data());
  position_ += block_;
  const Frames printed = streams_.front().share(std::ssize(plan().outputs) - 1, block_);
  for (std::size_t copy = 0; copy < streams_.size(); ++copy) {
    streams_[copy].process_planar(&inputs_[copy * inputs_.size() / streams_.size()],
                                  &outputs_[copy * outputs_.size() / streams_.size()], block_);
  }
  if (live_.prints) record_printed(printed);
  // A filter that has blown up must not poison whatever the card feeds.
  const auto is_not_finite = [](float sample) { return !std::isfinite(sample); };
  for (const Index speaker : speakers_)
    std::replace_if(outputs_[speaker], outputs_[speaker] + block_, is_not_finite, 0.0F);
}

void Voice::flush() {
  if (!live_.prints) return;
  const Port& printed = plan().outputs.back();
  std::vector<Buffer> buffers;
  std::vector<OutputChunk> chunks;
  for (const Port& port : plan().outputs) {
    const Frames room = run_length(port, block_);
    chunks.push_back({buffers.emplace_back(room * port.type.bytes()).data(), room});
  }
  const Index size = printed.type.size();
  for (StreamStatus status = StreamStatus::Open; status == StreamStatus::Open;) {
    for (Index copy = 0; copy < live_.copies; ++copy) {
      status = streams_[copy].flush(chunks);
      with_type(printed.type.dtype, [&]<class T>(T) {
        const T* samples = buffers.back().data<T>();
        for (Index i = 0; i < chunks.back().produced * size; ++i)
          printed_channels_[copy * size + i % size][i / size] = static_cast<float>(samples[i]);
      });
    }
    record_printed(chunks.back().produced);
  }
}

Printout Voice::printout(Frames first) const {
  Printout out{plan().outputs.back(), live_.copies, std::max(first, first_printed_)};
  while (true) {
    const Frames end = ring_origin_ + printed_.end();
    out.count = std::max<Frames>(end - out.first, 0);
    if (out.count <= printed_.capacity()) {
      out.samples.resize(out.count * printed_.channels());
      if (printed_.read(out.first - ring_origin_, out.count, out.samples.data())) return out;
    }
    out.first = std::max(out.first, end - printed_.capacity() / 2);
    out.follows_gap = true;
  }
}

}  // namespace pl
