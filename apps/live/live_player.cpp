#include "apps/live/live_player.h"

#include <algorithm>
#include <cmath>

#include "apps/reload/crossfade.h"
#include "engine/error.h"

namespace pl {
namespace {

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
      current_(std::make_unique<CardStream>(std::move(live), card, settings)),
      fade_length_(fade_length(current_->plan())),
      playing_(current_.get()) {}

void LivePlayer::process(const float* const* inputs, float* const* outputs) noexcept {
  input_.write(inputs, card_.block);
  raise_peak(input_peak_, inputs, card_.inputs, card_.block);
  playing_->advance(input_);
  if (CardStream::Handover* handover = wanted_.load(std::memory_order_acquire)) {
    playing_->hand_over(*handover);
    wanted_.store(nullptr, std::memory_order_release);
  }

  // A successor that was handed over late gains a block in each call.
  CardStream* next = offered_.load(std::memory_order_acquire);
  const auto is_behind = [&] { return next->position() < playing_->position(); };
  for (int blocks = 0; next != nullptr && blocks < 2 && is_behind(); ++blocks) next->advance(input_);

  if (next == nullptr || is_behind() || next->position() - card_.block < next->warm_at()) {
    for (Index channel = 0; channel < card_.outputs; ++channel)
      std::copy_n(playing_->played(channel), card_.block, outputs[channel]);
  } else {
    fade(*playing_, *next, outputs);
    faded_ += card_.block;
    if (faded_ >= (next->delay() == playing_->delay() ? 1 : 2) * fade_length_) {
      next->copy_detectors_from(*playing_);
      playing_ = next;
      faded_ = 0;
      offered_.store(nullptr, std::memory_order_release);
    }
  }
  raise_peak(output_peak_, outputs, card_.outputs, card_.block);
}

void LivePlayer::fade(const CardStream& from, const CardStream& to, float* const* outputs) const noexcept {
  // Two copies of a sound that are out of step would comb-filter, so those never overlap.
  const bool overlaps = from.delay() == to.delay();
  // Between a fade out and a fade in lies one frame of silence.
  const Crossfade first{0, overlaps ? fade_length_ : fade_length_ - 1};
  const Crossfade second{fade_length_, 2 * fade_length_};
  for (Index channel = 0; channel < card_.outputs; ++channel) {
    const float* before = from.played(channel);
    const float* after = to.played(channel);
    for (Frames t = 0; t < card_.block; ++t) {
      const Frames at = faded_ + t;
      outputs[channel][t] = overlaps ? first.blend(at, before[t], after[t])
                                     : second.blend(at, first.blend(at, before[t], 0.0F), after[t]);
    }
  }
}

void LivePlayer::replace(LivePlan live, const Settings& settings) {
  handover_ = current_->prepare_handover();
  successor_ = std::make_unique<CardStream>(std::move(live), card_, settings);
  wanted_.store(handover_.get(), std::memory_order_release);
}

void LivePlayer::continue_reload() {
  if (!handover_ || wanted_.load(std::memory_order_acquire) != nullptr) return;
  const std::unique_ptr<CardStream::Handover> handover = std::move(handover_);
  std::unique_ptr<CardStream> next = std::move(successor_);
  next->take_over(*current_, *handover, input_);
  while (next->position() + card_.block < input_.end()) {
    if (input_.end() - handover->position > input_.capacity() / 2) throw too_slow_for_card();
    next->advance(input_);
  }
  next->throw_if_faulted();
  successor_ = std::move(next);
  offered_.store(successor_.get(), std::memory_order_release);
}

void LivePlayer::collect_printed(std::vector<Printout>& printouts) {
  if (!current_->prints()) return;
  Printout printout = current_->printout(next_printed_);
  next_printed_ = printout.first + printout.count;
  printouts.push_back(std::move(printout));
}

void LivePlayer::keep_warnings() {
  for (std::string& warning : current_->incidents().warnings()) warnings_.push_back(std::move(warning));
}

std::vector<Printout> LivePlayer::collect() {
  const bool has_changed = successor_ && !handover_ && offered_.load(std::memory_order_acquire) == nullptr;
  std::vector<Printout> printouts;
  collect_printed(printouts);
  if (has_changed) {
    const Ratio before = current_->plan().outputs.back().ratio;
    const Ratio after = successor_->plan().outputs.back().ratio;
    if (!current_->prints() || before != after) next_printed_ = after.floor_of(current_->position());
    keep_warnings();
    current_ = std::move(successor_);
    collect_printed(printouts);
  }
  return printouts;
}

std::vector<Printout> LivePlayer::finish() {
  std::vector<Printout> printouts = collect();
  current_->flush();
  keep_warnings();
  collect_printed(printouts);
  return printouts;
}

}  // namespace pl
