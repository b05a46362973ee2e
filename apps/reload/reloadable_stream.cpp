#include "apps/reload/reloadable_stream.h"

#include <algorithm>

#include "apps/reload/reload_rules.h"

namespace pl {
namespace {

/// Where frame `t` of an output lies in its queue.
const std::byte* queued_frame(const ResumableStream& stream, Index output, Frames t) {
  const FrameQueue& queue = stream.output(output);
  return queue.front() + (t - (stream.output_end(output) - queue.size())) * queue.frame_bytes();
}

FrameBlock copy_output(const ResumableStream& stream, Index output, Frames from, Frames to) {
  if (to <= from) return {};
  return FrameBlock::copy_of(queued_frame(stream, output, from), stream.output(output).frame_bytes(),
                             to - from);
}

}  // namespace

ReloadableStream::ReloadableStream(const std::shared_ptr<const Plan>& plan)
    : current_(std::make_unique<ResumableStream>(plan)), collected_(plan->outputs.size()) {}

ReloadableStream::ReloadableStream(const std::shared_ptr<const Plan>& plan, SavedState saved)
    : current_(std::make_unique<ResumableStream>(plan, std::move(saved))),
      collected_(current_->resumed_outputs()) {}

bool ReloadableStream::warm_up(double seconds) {
  if (!current_->needs_warm_up()) return true;
  if (!current_->warm_up(seconds)) return false;
  untold_ = changeover_over(current_->warm_at() - position());
  return true;
}

Incidents ReloadableStream::incidents() const {
  Incidents all = earlier_incidents_;
  all.add(current_->state().incidents());
  const Incidents* next = fade_ ? &successor_->state().incidents() : nullptr;
  if (next != nullptr && next->fault) all.add(*next);
  return all;
}

void ReloadableStream::begin_round(Frames frames) {
  flush_frames_ = frames;
  catch_up_frames_ = 2 * round_up(frames, input_group(*plan()));
}

bool ReloadableStream::set(const std::string& name, double value, Frames ramp) {
  if (!has_parameter(*plan(), name) && !(next_plan_ && has_parameter(*next_plan_, name))) return false;
  current_->set(name, value, ramp);
  if (next_plan_) backlog_.emplace_back(Change{name, value, ramp});
  return true;
}

void ReloadableStream::write(const InputBlock& block) {
  if (!fade_ && is_successor_ready()) {
    successor_->copy_detectors_from(*current_);
    untold_ = fade_ = changeover_over(fade_length(*next_plan_));
  }
  current_->write(block);
  if (!next_plan_) return;
  backlog_.emplace_back(block);
  backlog_frames_ += block.size();
}

void ReloadableStream::flush() {
  is_flushed_ = true;
  if (!fade_) abandon_successor();
}

void ReloadableStream::list_due(std::vector<QueuedStream*>& due) {
  if (successor_) feed_successor();
  const bool has_input = current_->has_input() || (successor_ && successor_->has_input());
  const bool flushes = is_flushed_ && flush_frames_ > 0 && !has_input;
  add_if_due(*current_, flushes, due);
  if (successor_) add_if_due(*successor_, flushes, due);
  if (flushes) flush_frames_ = 0;
}

/// A change is made only once all the frames before it have been processed, so it lands where it first did.
void ReloadableStream::feed_successor() {
  while (!backlog_.empty()) {
    if (const auto* change = std::get_if<Change>(&backlog_.front())) {
      if (successor_->has_input()) return;
      successor_->set(change->name, change->value, change->ramp);
    } else {
      auto& block = std::get<InputBlock>(backlog_.front());
      const Frames frames = std::min(block.size(), catch_up_frames_);
      if (frames == 0) return;
      successor_->write(block.take_front(frames));
      catch_up_frames_ -= frames;
      backlog_frames_ -= frames;
      if (block.size() > 0) return;
    }
    backlog_.pop_front();
  }
}

void ReloadableStream::add_if_due(ResumableStream& stream, bool flushes,
                                  std::vector<QueuedStream*>& due) const {
  if (stream.is_finished() || !(flushes || stream.has_input())) return;
  if (flushes) {
    stream.end_inputs();
    stream.set_quota({.flush_pulses = ceil_div(flush_frames_, stream.plan().pulse)});
  }
  stream.make_room(flushes ? flush_frames_ : 0);
  due.push_back(&stream);
}

Changeover ReloadableStream::changeover_over(Frames length) const {
  Changeover changeover{position()};
  for (std::size_t i = 0; i < collected_.size(); ++i) {
    const Port& port = plan()->outputs[i];
    const Frames frames = port.events == EventKind::None ? port.ratio.ceil_of(length) : 0;
    changeover.outputs.push_back({collected_[i], collected_[i] + frames});
  }
  return changeover;
}

std::vector<ReloadableStream::Output> ReloadableStream::collect() {
  std::vector<Output> outputs;
  bool is_fade_over = fade_.has_value();
  for (Index i = 0; i < std::ssize(collected_); ++i) {
    outputs.push_back(fade_ ? collect_fading(i, fade_->outputs[i]) : collect_plain(i));
    collected_[i] += outputs.back().frames.size();
    current_->drop_before(i, collected_[i]);
    if (successor_) successor_->drop_before(i, collected_[i]);
    if (!fade_ || collected_[i] >= fade_->outputs[i].end) continue;
    // The signal may end before the fade does.
    const bool is_used_up = current_->output(i).size() == 0 || successor_->is_finished();
    is_fade_over = is_fade_over && current_->is_finished() && is_used_up;
  }
  if (is_fade_over && !current_->state().incidents().fault) promote_successor();
  return outputs;
}

ReloadableStream::Output ReloadableStream::collect_plain(Index output) const {
  return {collected_[output],
          copy_output(*current_, output, collected_[output], current_->output_end(output))};
}

ReloadableStream::Output ReloadableStream::collect_fading(Index output, const Crossfade& fade) const {
  const Frames from = collected_[output];
  const Frames old_end = current_->output_end(output);
  // Plans with one lookahead may still differ in which of them has a given frame first.
  const bool waits_for_old = old_end < fade.end && !current_->is_finished();
  const Frames to = std::min(successor_->output_end(output), waits_for_old ? old_end : INT64_MAX);
  Output result{from, copy_output(*successor_, output, from, to)};

  const FrameType& type = plan()->outputs[output].type;
  const Index size = type.size();
  with_type(type.dtype, [&]<class T>(T) {
    auto* after = reinterpret_cast<T*>(result.frames.data());
    for (Frames t = from; t < std::min({to, fade.end, old_end}); ++t, after += size) {
      const auto* before = reinterpret_cast<const T*>(queued_frame(*current_, output, t));
      for (Index i = 0; i < size; ++i) after[i] = fade.blend(t, before[i], after[i]);
    }
  });
  return result;
}

void ReloadableStream::expect_successor(std::shared_ptr<const Plan> plan) {
  abandon_successor();
  next_plan_ = std::move(plan);
}

void ReloadableStream::abandon_successor() {
  next_plan_.reset();
  successor_.reset();
  backlog_.clear();
  backlog_frames_ = 0;
}

bool ReloadableStream::is_successor_ready() const {
  return successor_ && backlog_frames_ == 0 && position() >= successor_->warm_at();
}

void ReloadableStream::cut_over() {
  if (!successor_) return;
  if (!fade_) {
    successor_->copy_detectors_from(*current_);
    untold_ = changeover_over(std::max<Frames>(successor_->warm_at() - position(), 0));
  }
  promote_successor();
}

void ReloadableStream::promote_successor() {
  feed_successor();  // Only changes can be left.
  earlier_incidents_.restarts += current_->state().incidents().restarts;
  earlier_incidents_.non_finite_outputs += current_->state().incidents().non_finite_outputs;
  current_ = std::move(successor_);
  fade_.reset();
  abandon_successor();
}

}  // namespace pl
