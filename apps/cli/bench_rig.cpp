#include "apps/cli/bench_rig.h"

#include <algorithm>
#include <bit>
#include <random>

namespace pl {
namespace {

Tensor make_noise(const Port& port, Index pulses) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> sample(-0.5, 0.5);
  Tensor noise({pulses * port.most_frames, port.type.size()}, port.type.dtype);
  for (Index i = 0; i < noise.size(); ++i) noise.set(i, sample(random));
  return noise;
}

/// A power of two: long enough that no branch is learnt, and short enough to leave the cache to the plan.
Index noise_loop_pulses(const Plan& plan) {
  const Index pulse_bytes = plan.pulse * plan.inputs.front().type.bytes();
  return static_cast<Index>(std::bit_ceil<std::uint64_t>(ceil_div(Index{1} << 15, pulse_bytes) + 1));
}

}  // namespace

BenchRig::BenchRig(const std::shared_ptr<const Plan>& plan, Index streams, Index threads)
    : plan_(plan), noise_pulses_(noise_loop_pulses(*plan)), pool_(std::min(threads, streams)) {
  for (const Port& port : plan->inputs) {
    noise_.push_back(make_noise(port, noise_pulses_));
    frame_bytes_.push_back(port.type.bytes());
  }
  for (Index thread = 0; thread < pool_.size(); ++thread) {
    Share& share = shares_.emplace_back(Share{Batch(plan)});
    for (Index number = thread; number < streams; number += pool_.size()) {
      NoisyStream stream{StreamState(plan), std::vector<InputChunk>(plan->inputs.size())};
      for (const Port& port : plan->outputs) {
        stream.results.emplace_back(port.most_frames * port.type.bytes());
        stream.outputs.push_back({stream.results.back().data(), port.most_frames});
      }
      share.streams.push_back(std::move(stream));
    }
    for (NoisyStream& stream : share.streams)
      share.items.push_back({&stream.state, stream.inputs, stream.outputs});
  }
}

void BenchRig::step_share(Share& share) const {
  for (std::size_t input = 0; input < noise_.size(); ++input) {
    const Port& port = plan_->inputs[input];
    const Frames frames =
        port.ratio.ceil_of((pulses_ + 1) * plan_->pulse) - port.ratio.ceil_of(pulses_ * plan_->pulse);
    Index place = pulses_;
    for (NoisyStream& stream : share.streams) {
      const Frames start = (place++ & (noise_pulses_ - 1)) * port.most_frames;
      InputChunk& chunk = stream.inputs[input];
      const Frames surplus = chunk.frames - chunk.consumed;
      chunk = {noise_[input].bytes() + start * frame_bytes_[input],
               std::min(surplus + frames, port.most_frames)};
    }
  }
  share.batch.push(share.items, share.stage_seconds);
  // A stream that has reached `max_frames` has stopped, and would take no time at all.
  for (const BatchItem& item : share.items) {
    if (item.status == StreamStatus::Faulted) item.state->reset();
  }
}

void BenchRig::start_profile() {
  for (Share& share : shares_) share.stage_seconds.assign(plan_->stages.size(), 0);
}

std::vector<double> BenchRig::stage_seconds() const {
  std::vector<double> total(plan_->stages.size());
  for (const Share& share : shares_) {
    for (std::size_t stage = 0; stage < share.stage_seconds.size(); ++stage)
      total[stage] += share.stage_seconds[stage];
  }
  return total;
}

}  // namespace pl
