#include "apps/live/card_stream.h"

#include <algorithm>

#include "apps/reload/reload_rules.h"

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

Error too_slow_for_card() {
  return {"it is too slow to catch up with the sound", "compare its speed with 'pulseline bench'"};
}

CardStream::CardStream(LivePlan live, const CardFormat& card, const Settings& settings)
    : live_(std::move(live)),
      block_(card.block),
      settings_(settings),
      input_runs_(card.inputs * card.block),
      printed_(make_printed_ring(live_, card.block)) {
  const Index copies = live_.copies;
  for (Index copy = 0; copy < copies; ++copy) {
    StreamState& state = streams_.emplace_back(live_.plan, block_).state();
    for (Index i = 0; i < std::ssize(plan().parameters); ++i) {
      if (const auto found = settings.find(plan().parameters[i].name); found != settings.end())
        state.set(i, found->second);
    }
  }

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
  if (live_.prints && plan().outputs.back().events == EventKind::Spans)
    open_since_ = std::vector<std::atomic<Frames>>(copies * plan().outputs.back().channels());
  speakers_.resize(card.outputs, 0);  // Mono goes to them all.

  delay_ = live_.plays ? streams_.front().delay(0) : plan().outputs.front().lookahead.value_or(0);
  for (Index i = 0; i < std::ssize(plan().outputs); ++i)
    longest_delay_ =
        std::max(longest_delay_, plan().outputs[i].ratio.inverse().ceil_of(streams_.front().delay(i)));
  number_printed_frames();
}

void CardStream::number_printed_frames() {
  const Index output = std::ssize(plan().outputs) - 1;
  const Ratio ratio = plan().outputs[output].ratio;
  first_printed_ = ratio.floor_of(origin_) + streams_.front().queues().delivered(output);
  ring_origin_ = ratio.floor_of(position_) - streams_.front().delay(output);
}

std::unique_ptr<CardStream::Handover> CardStream::prepare_handover() const {
  auto handover = std::make_unique<Handover>();
  for (Index copy = 0; copy < live_.copies; ++copy) handover->copies.emplace_back(plan()).prefault();
  return handover;
}

void CardStream::hand_over(Handover& handover) noexcept {
  for (Index copy = 0; copy < live_.copies; ++copy)
    handover.copies[copy].take(streams_[copy].state().begin_push());
  handover.position = position_;
}

void CardStream::take_over(const CardStream& old, Handover& handover, const FrameRing& input) {
  std::vector<SavedState> states;
  for (Snapshot& snapshot : handover.copies)
    describe_plan(old.plan(), states.emplace_back(std::move(snapshot).release()));
  // The rest of the ring is for the input that comes while this stream is warmed and catches up.
  const Frames recent =
      std::min({history_frames(plan()), input.capacity() / 2, handover.position - old.origin_});
  position_ = handover.position;
  for (Index copy = 0; copy < live_.copies; ++copy) {
    CarryOver carry_over(streams_[copy].state(),
                         {.saved = states[std::min<Index>(copy, std::ssize(states) - 1)],
                          .inputs = recent_input(input, copy, recent),
                          .settings = settings_,
                          .block = block_});
    carry_over.advance(INT64_MAX);
    streams_[copy].resume();
    origin_ = old.origin_ + carry_over.restarted_at();
    warm_at_ = std::max(warm_at_, position_ + carry_over.frames_until_warm());
    detectors_ = carry_over.detectors();
  }
  number_printed_frames();

  // Results that were waiting in a queue at the handover are not carried over, so their time has to pass.
  Frames ahead = 0;
  for (Index i = 0; i < std::ssize(plan().outputs); ++i) {
    const Ratio ratio = plan().outputs[i].ratio;
    const Frames early = streams_.front().state().produced(i) - ratio.floor_of(position_ - origin_);
    ahead = std::max(ahead, ratio.inverse().ceil_of(early));
  }
  warm_at_ += ahead + std::max(longest_delay_, old.longest_delay_);
}

/// The last `frames` of each input of one copy of the plan.
std::vector<std::string> CardStream::recent_input(const FrameRing& input, Index copy, Frames frames) const {
  std::vector<float> samples(frames * input.channels());
  if (!input.read(position_ - frames, frames, samples.data())) throw too_slow_for_card();
  std::vector<std::string> recent;
  Index first_channel = copy * std::ssize(inputs_) / live_.copies;
  for (const Port& port : plan().inputs) {
    const Index size = port.type.size();
    with_type(port.type.dtype, [&]<class T>(T) {
      auto* next = reinterpret_cast<T*>(recent.emplace_back(frames * port.type.bytes(), '\0').data());
      for (Frames t = 0; t < frames; ++t) {
        for (Index i = 0; i < size; ++i)
          *next++ = samples[t * input.channels() + (first_channel + i) % input.channels()];
      }
    });
    first_channel += size;
  }
  return recent;
}

void CardStream::copy_detectors_from(CardStream& old) noexcept {
  for (Index copy = 0; copy < std::min(live_.copies, old.live_.copies); ++copy)
    copy_detectors(detectors_, old.streams_[copy].state(), streams_[copy].state());
}

void CardStream::advance(const FrameRing& input) noexcept {
  input.read_planar(position_, block_, input_runs_.data());
  position_ += block_;
  const Frames printed = streams_.front().share(std::ssize(plan().outputs) - 1, block_);
  for (std::size_t copy = 0; copy < streams_.size(); ++copy) {
    streams_[copy].process_planar(&inputs_[copy * inputs_.size() / streams_.size()],
                                  &outputs_[copy * outputs_.size() / streams_.size()], block_);
    const Incidents& incidents = streams_[copy].state().incidents();
    if (incidents.fault) faulted_.store(&incidents, std::memory_order_release);
  }
  if (live_.prints) record_printed(printed);
  note_open_segments();
  for (const Index speaker : speakers_) silence_non_finite(std::span(outputs_[speaker], block_));
}

void CardStream::throw_if_faulted() const {
  if (const Incidents* incidents = faulted_.load(std::memory_order_acquire)) incidents->throw_if_faulted();
}

Incidents CardStream::incidents() const {
  Incidents all;
  for (const PacedStream& stream : streams_) all.add(stream.queues().state().incidents());
  return all;
}

void CardStream::note_open_segments() noexcept {
  const Index output = std::ssize(plan().outputs) - 1;
  const Port& port = plan().outputs[output];
  for (Index i = 0; i < std::ssize(open_since_); ++i) {
    const std::optional<Event> segment =
        streams_[i / port.channels()].state().active(output, i % port.channels());
    open_since_[i].store(segment ? 1 + port.ratio.floor_of(origin_) + segment->start : 0,
                         std::memory_order_release);
  }
}

void CardStream::flush() {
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

Printout CardStream::printout(Frames first) const {
  Printout out{plan().outputs.back(), live_.copies, std::max(first, first_printed_)};
  for (Index channel = 0; channel < std::ssize(open_since_); ++channel) {
    if (const Frames since = open_since_[channel].load(std::memory_order_acquire); since > 0)
      out.open[{0, channel}] = since - 1;
  }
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
