#include "apps/live/live_player.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "apps/reload/succession.h"
#include "engine/error.h"

namespace pl {
namespace {

std::unique_ptr<Voice> make_voice(LivePlan live, const CardFormat& card, Frames origin,
                                  const LivePlayer::Settings& settings) {
  auto voice = std::make_unique<Voice>(std::move(live), card, origin);
  for (const auto& [parameter, value] : settings) voice->set(parameter, value);
  return voice;
}

void raise_peak(std::atomic<float>& peak, const float* const* channels, Index count, Frames frames) noexcept {
  float most = 0;
  for (Index channel = 0; channel < count; ++channel) {
    for (Frames t = 0; t < frames; ++t) most = std::max(most, std::abs(channels[channel][t]));
  }
  if (most > peak.load(std::memory_order_relaxed)) peak.store(most, std::memory_order_relaxed);
}

}  // namespace

LivePlayer::LivePlayer(LivePlan live, const CardFormat& card, const Settings& settings)
    : card_(card),
      input_(card.inputs, card.ring_frames()),
      voice_(make_voice(std::move(live), card, 0, settings)),
      fade_length_(fade_length(voice_->plan())),
      playing_(voice_.get()) {}

void LivePlayer::process(const float* const* inputs, float* const* outputs) noexcept {
  input_.write(inputs, card_.block);
  raise_peak(input_peak_, inputs, card_.inputs, card_.block);
  playing_->advance(input_);

  // A successor that was handed over late gains a block in each call.
  Voice* next = offered_.load(std::memory_order_acquire);
  const auto is_behind = [&] { return next->position() < playing_->position(); };
  for (int blocks = 0; next != nullptr && blocks < 2 && is_behind(); ++blocks) next->advance(input_);

  if (next == nullptr || is_behind()) {
    for (Index channel = 0; channel < card_.outputs; ++channel)
      std::copy_n(playing_->played(channel), card_.block, outputs[channel]);
  } else {
    fade(*playing_, *next, outputs);
    faded_ += card_.block;
    if (faded_ >= (next->delay() == playing_->delay() ? 1 : 2) * fade_length_) {
      playing_ = next;
      faded_ = 0;
      offered_.store(nullptr, std::memory_order_release);
    }
  }
  raise_peak(output_peak_, outputs, card_.outputs, card_.block);
}

void LivePlayer::fade(const Voice& from, const Voice& to, float* const* outputs) const noexcept {
  // Two copies of a sound that are out of step would comb-filter, so those never overlap.
  const bool overlaps = from.delay() == to.delay();
  for (Index channel = 0; channel < card_.outputs; ++channel) {
    const float* before = from.played(channel);
    const float* after = to.played(channel);
    for (Frames t = 0; t < card_.block; ++t) {
      const float done = static_cast<float>(faded_ + t + 1) / static_cast<float>(fade_length_);
      float& sample = outputs[channel][t];
      if (overlaps) {
        sample = done < 1 ? before[t] + (after[t] - before[t]) * done : after[t];
      } else {
        sample = done < 1 ? before[t] * (1 - done) : after[t] * std::min(done - 1, 1.0F);
      }
    }
  }
}

void LivePlayer::replace(LivePlan live, const Settings& settings) {
  // A third of the ring each is for the lead-in, for reaching back to a whole period, and for catching up.
  const Frames third = input_.capacity() / 3;
  const Frames now = input_.end();
  // Printing passes over where the old plan has got to, which is up to its own lead-in ago.
  const Frames lead = std::min(lead_in(*live.plan) + (voice_->prints() ? lead_in(voice_->plan()) : 0), third);
  // With every stride in the phase that it would have had from the start, the bits are those of a fresh run.
  const Frames period = std::lcm(std::min(live.plan->period, third + 1), card_.block);
  const Frames unit = period <= third ? period : card_.block;
  auto voice = make_voice(std::move(live), card_, std::max<Frames>(now - lead, 0) / unit * unit, settings);

  while (voice->position() + card_.block < input_.end()) {
    if (input_.end() - now > third)
      throw Error("it is too slow to catch up with the sound", "compare its speed with 'pulseline bench'");
    voice->advance(input_);
  }
  successor_ = std::move(voice);
  offered_.store(successor_.get(), std::memory_order_release);
}

void LivePlayer::collect_printed(std::vector<Printout>& printouts) {
  if (!voice_->prints()) return;
  Printout printout = voice_->printout(next_printed_);
  next_printed_ = printout.first + printout.count;
  printouts.push_back(std::move(printout));
}

std::vector<Printout> LivePlayer::collect() {
  const bool has_changed = successor_ && offered_.load(std::memory_order_acquire) == nullptr;
  std::vector<Printout> printouts;
  collect_printed(printouts);
  if (has_changed) {
    const Ratio before = voice_->plan().outputs.back().ratio;
    const Ratio after = successor_->plan().outputs.back().ratio;
    if (!voice_->prints() || before != after) next_printed_ = after.floor_of(voice_->position());
    voice_ = std::move(successor_);
    collect_printed(printouts);
  }
  return printouts;
}

std::vector<Printout> LivePlayer::finish() {
  std::vector<Printout> printouts = collect();
  voice_->flush();
  collect_printed(printouts);
  return printouts;
}

}  // namespace pl
