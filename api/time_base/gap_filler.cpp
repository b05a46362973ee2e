#include "api/time_base/gap_filler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"

namespace pl {
namespace {

bool is_finite(double value) { return std::isfinite(value); }

double share_of(Frames part, Frames whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

const std::vector<std::string>& gap_policy_names() {
  static const std::vector<std::string> names = {"bridge", "zeros", "hold", "reset"};
  return names;
}

GapPolicy find_gap_policy(std::string_view name) {
  const std::vector<std::string>& names = gap_policy_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    throw Error(fmt::format("there is no gap policy '{}'", name), suggest(name, names));
  return static_cast<GapPolicy>(found - names.begin());
}

Frames GapRule::longest_at(std::optional<double> rate) const {
  constexpr double kSeconds = 10;
  constexpr double kRateIfUnknown = 1000;
  constexpr double kMostFrames = 1e6;
  return longest.value_or(
      static_cast<Frames>(std::ceil(std::min(kSeconds * rate.value_or(kRateIfUnknown), kMostFrames))));
}

GapFiller::GapFiller(Index width, GapPolicy policy, Frames longest_gap)
    : width_(width), policy_(policy), longest_gap_(longest_gap), anchors_(width), anchor_numbers_(width) {}

void GapFiller::add(Frames number, std::span<const double> frame) {
  const Index finite = std::count_if(frame.begin(), frame.end(), is_finite);
  non_finite_ += width_ - finite;
  if (is_open_ && finite > 0 && number - known_end_ > longest_gap_) {
    note_gap(known_end_, number, /*resets=*/true);
  } else if (is_open_ && number > end_) {
    note_gap(end_, number, policy_ == GapPolicy::Reset || number - end_ > longest_gap_);
  }
  if (!is_open_) open_part(number);
  end_ = number + 1;
  if (finite == 0) return;
  known_end_ = end_;

  const bool waits = finite < width_ || !waiting_.empty();
  if (waits) waiting_.push_back({number, {frame.begin(), frame.end()}});
  for (Index c = 0; c < width_; ++c) {
    if (is_finite(frame[c])) {
      if (waits) fill_channel(c, number, frame[c]);
      anchors_[c] = frame[c];
      anchor_numbers_[c] = number;
      continue;
    }
    const bool needs_next =
        policy_ == GapPolicy::Bridge || (policy_ != GapPolicy::Zeros && !is_finite(anchors_[c]));
    if (!needs_next || number - anchor_numbers_[c] > longest_gap_) fill_channel(c, end_, anchors_[c]);
  }
  waits ? release_whole_rows() : release(number, frame);
}

void GapFiller::add_run(Frames number, std::span<const double> frames) {
  const bool is_clean = std::all_of(frames.begin(), frames.end(), is_finite);
  const Frames count = std::ssize(frames) / width_;
  for (Frames i = 0; i < count; ++i) {
    add(number + i, frames.subspan(i * width_, width_));
    if (!is_clean || i > 0 || count < 3) continue;
    // Nothing waits after a finite frame, so all between the first and the last need only be copied.
    ready_.back().values.insert(ready_.back().values.end(), frames.begin() + width_, frames.end() - width_);
    i = count - 2;
    released_.number = number + i;
    end_ = known_end_ = number + i + 1;
  }
}

void GapFiller::note_gap(Frames from, Frames to, bool resets) {
  gaps_.push_back({from, to - from, resets ? GapPolicy::Reset : policy_});
  if (!resets) return;
  end_ = from;
  end_part();
}

void GapFiller::open_part(Frames number) {
  is_open_ = true;
  first_ = known_end_ = number;
  std::fill(anchors_.begin(), anchors_.end(), NAN);
  std::fill(anchor_numbers_.begin(), anchor_numbers_.end(), number - 1);
  released_ = {};
}

void GapFiller::end_part() {
  if (!std::exchange(is_open_, false)) return;
  // Frames of nothing but NaNs still count towards the length, unless they are a long gap of their own.
  const bool has_known = known_end_ > first_;
  if (end_ > known_end_ && (end_ - known_end_ <= longest_gap_ || !has_known))
    waiting_.push_back({end_ - 1, std::vector<double>(width_, NAN)});
  for (Index c = 0; c < width_; ++c) fill_channel(c, end_, anchors_[c]);
  release_whole_rows();
}

/// Either neighbour may be a NaN, if there is none on that side.
double GapFiller::stand_in(double before, double after, double share) const {
  if (policy_ == GapPolicy::Zeros) return 0;
  if (!is_finite(before)) return is_finite(after) ? after : 0;
  return policy_ == GapPolicy::Bridge ? std::lerp(before, after, share) : before;
}

/// Fills the channel in the rows that wait before frame `number`, which has this value.
void GapFiller::fill_channel(Index channel, Frames number, double value) {
  const Frames anchor = anchor_numbers_[channel];
  for (auto row = waiting_.rbegin(); row != waiting_.rend(); ++row) {
    if (row->number == number) continue;
    if (is_finite(row->values[channel])) break;
    row->values[channel] =
        stand_in(anchors_[channel], value, share_of(row->number - anchor, number - anchor));
  }
}

void GapFiller::release_whole_rows() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Row& row = waiting_.front();
    if (!std::all_of(row.values.begin(), row.values.end(), is_finite)) return;
    release(row.number, row.values);
  }
}

void GapFiller::release(Frames number, std::span<const double> frame) {
  const bool begins = released_.values.empty();
  const Frames missing = number - (begins ? first_ : released_.number + 1);
  if (begins || missing > 0 || ready_.empty()) {
    ready_.push_back({.start = number, .begins_part = begins, .missing = missing});
    if (missing > 0) ready_.back().before = begins ? std::vector<double>(width_, NAN) : released_.values;
  }
  ready_.back().values.insert(ready_.back().values.end(), frame.begin(), frame.end());
  released_.number = number;
  released_.values.assign(frame.begin(), frame.end());
}

std::optional<Frames> GapFiller::ready() const {
  if (ready_.empty()) return std::nullopt;
  return ready_.front().start - ready_.front().missing + ready_.front().taken;
}

Frames GapFiller::take(std::vector<double>& values, Frames most) {
  Frames count = 0;
  while (count < most && !ready_.empty() && (count == 0 || !begins_part())) {
    Run& run = ready_.front();
    run.begins_part = false;
    for (; count < most && run.taken < run.missing; ++count) {
      const double share = share_of(++run.taken, run.missing + 1);
      for (Index c = 0; c < width_; ++c) values.push_back(stand_in(run.before[c], run.values[c], share));
    }
    if (count == most) break;
    const auto from = run.values.begin() + (run.taken - run.missing) * width_;
    const Frames frames = std::min(most - count, (run.values.end() - from) / width_);
    values.insert(values.end(), from, from + frames * width_);
    count += frames;
    run.taken += frames;
    if (from + frames * width_ == run.values.end()) ready_.pop_front();
  }
  return count;
}

void GapFiller::exchange(Archive& archive) {
  archive.numbers(is_open_, first_, end_, known_end_, released_.number);
  for (Index c = 0; c < width_; ++c) archive.numbers(anchors_[c], anchor_numbers_[c]);
  archive.frames(released_.values, width_, 0, 1);
  waiting_.resize(archive.count(waiting_.size()));
  for (Row& row : waiting_) {
    archive.numbers(row.number);
    archive.frames(row.values, width_, 1, 1);
  }
}

}  // namespace pl
