#include "apps/reload/reloadable_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/error.h"

namespace pl {
namespace {

constexpr std::string_view kChoice = "reload/choice/";

const SavedState::Record& record_of(const SavedState& saved, const std::string& name) {
  const auto found = saved.records.find("reload/" + name);
  if (found != saved.records.end()) return found->second;
  throw Error("the state is not that of a served stream", "start a new stream");
}

bool set_by_name(Leg& leg, const std::string& name, double value, Frames ramp) {
  const std::vector<GraphParameter>& all = leg.plan()->parameters;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const auto& known) { return known.name == name; });
  return leg.state().set(found - all.begin(), value, ramp);
}

Frames origin_step(const Plan& plan) { return std::lcm(plan.period, input_group(plan)); }

}  // namespace

ReloadableStream::ReloadableStream(const std::shared_ptr<const Plan>& plan)
    : current_(std::make_unique<Leg>(plan, 0)),
      recent_(*plan, 0),
      frames_to_keep_(input_to_keep(*plan)),
      collected_(plan->outputs.size()) {}

ReloadableStream::ReloadableStream(const std::shared_ptr<const Plan>& plan, const SavedState& saved)
    : recent_(*plan, record_of(saved, "input/0").count), frames_to_keep_(input_to_keep(*plan)) {
  const SavedState::Record& leg = record_of(saved, "leg");
  const bool is_same = saved.identity == plan->identity;
  if (leg.state != port_signature(*plan) || !(is_same || can_join_late(*plan))) {
    throw Error("the pipeline's shapes, rates or lookahead have changed since the state was saved",
                "start a new stream");
  }
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i < plan->inputs.size(); ++i)
    inputs.push_back(record_of(saved, fmt::format("input/{}", i)).frames);
  recent_.append(inputs);
  for (std::size_t i = 0; i < plan->outputs.size(); ++i)
    collected_.push_back(record_of(saved, fmt::format("output/{}", i)).count);
  for (const auto& [name, record] : saved.records) {
    if (name.starts_with(kChoice))
      choices_[name.substr(kChoice.size())] = std::bit_cast<double>(record.count);
  }

  if (is_same) {
    current_ = std::make_unique<Leg>(plan, leg.count);
    current_->state().restore(saved);
    return;
  }
  recent_.pad_back_to(recent_.start() - recent_.start() % origin_step(*plan));
  Warmup warmup = make_warmup(plan, recent_.start());
  warmup.run();
  current_ = std::move(warmup.leg);
  news_ = {position()};
  for (const Frames frame : collected_) news_->outputs.push_back({frame, frame});
}

SavedState ReloadableStream::save() {
  SavedState saved = current_->state().save();
  saved.records["reload/leg"] = {.count = current_->origin(), .state = port_signature(*current_->plan())};
  for (Index i = 0; i < std::ssize(current_->plan()->inputs); ++i) {
    saved.records[fmt::format("reload/input/{}", i)] = {
        recent_.start(), std::string(recent_.bytes(i, recent_.start(), position()))};
  }
  for (std::size_t i = 0; i < collected_.size(); ++i)
    saved.records[fmt::format("reload/output/{}", i)] = {collected_[i]};
  for (const auto& [name, value] : choices_)
    saved.records[std::string(kChoice) + name] = {std::bit_cast<Frames>(value)};
  return saved;
}

bool ReloadableStream::set(const std::string& name, double value, Frames ramp) {
  const bool in_current = set_by_name(*current_, name, value, ramp);
  const bool in_successor = successor_ && set_by_name(*successor_, name, value, ramp);
  if (in_current || in_successor) choices_[name] = value;
  return in_current || in_successor;
}

void ReloadableStream::apply_choices(Leg& leg) const {
  for (const auto& [name, value] : choices_) set_by_name(leg, name, value, 0);
}

std::vector<Leg*> ReloadableStream::offer(std::span<const std::string> inputs, bool last) {
  const Frames before = position();
  recent_.append(inputs);
  if (successor_ && !fade_) {
    const Plan& next = *successor_->plan();
    const bool is_warm = successor_->origin() == 0 || before - successor_->origin() >= lead_in(next);
    if (is_warm && successor_->position() == before && position() > before) begin_fade(fade_length(next));
  }
  if (last && !fade_) abandon_successor();

  current_->offer(recent_, position(), last);
  if (!successor_) return {current_.get()};
  // A successor that is behind catches up by degrees, so that no round takes long.
  const Frames stride =
      2 * (position() - before) + round_up(current_->plan()->pulse, input_group(*current_->plan()));
  successor_->offer(recent_, std::min(position(), successor_->position() + stride), last);
  return {current_.get(), successor_.get()};
}

void ReloadableStream::begin_fade(Frames length) {
  Changeover changeover{current_->position()};
  for (std::size_t i = 0; i < collected_.size(); ++i) {
    const Port& port = current_->plan()->outputs[i];
    changeover.outputs.push_back(
        {collected_[i], collected_[i] + (port.events == EventKind::None ? port.ratio.ceil_of(length) : 0)});
  }
  news_ = fade_ = changeover;
}

std::vector<ReloadableStream::Block> ReloadableStream::collect() {
  std::vector<Block> blocks;
  bool is_fade_over = fade_.has_value();
  for (Index i = 0; i < std::ssize(collected_); ++i) {
    const Frames from = collected_[i];
    const Frames to = std::max(from, current_->produced(i));
    blocks.push_back(fade_ ? collect_fading(i) : Block{from, to - from, current_->take(i, from, to)});
    collected_[i] += blocks.back().count;
    current_->drop_before(i, collected_[i]);
    if (successor_) successor_->drop_before(i, collected_[i]);
    if (fade_ && collected_[i] < fade_->outputs[i].end && current_->status() == StreamStatus::Open)
      is_fade_over = false;
  }
  if (is_fade_over) cut_fade();
  const Frames needed = successor_ ? successor_->position() : pinned_.value_or(position());
  recent_.forget_before(std::min(needed, position() - frames_to_keep_));
  return blocks;
}

ReloadableStream::Block ReloadableStream::collect_fading(Index output) {
  const Changeover::Fade fade = fade_.value_or(Changeover{}).outputs[output];
  const Frames from = collected_[output];
  // Plans with one lookahead may still differ in which of them has a given frame first.
  const bool waits_for_old =
      current_->produced(output) < fade.end && current_->status() == StreamStatus::Open;
  const Frames to = std::max(
      from, std::min(successor_->produced(output), waits_for_old ? current_->produced(output) : INT64_MAX));
  Block block{from, to - from, successor_->take(output, from, to)};
  if (const Frames shared = std::min({to, fade.end, current_->produced(output)}); shared > from) {
    crossfade(current_->plan()->outputs[output].type, current_->take(output, from, shared), block.bytes,
              from - fade.start, fade.end - fade.start);
  }
  return block;
}

void ReloadableStream::cut_fade() {
  if (!fade_) return;
  fade_.reset();
  current_ = std::move(successor_);
  frames_to_keep_ = input_to_keep(*current_->plan());
}

Warmup ReloadableStream::make_warmup(const std::shared_ptr<const Plan>& plan, Frames origin) const {
  Warmup warmup{std::make_unique<Leg>(plan, origin), recent_, collected_};
  apply_choices(*warmup.leg);
  return warmup;
}

Warmup ReloadableStream::prepare(const std::shared_ptr<const Plan>& plan) {
  successor_.reset();
  pinned_ = position();
  return make_warmup(plan, round_up(recent_.start(), origin_step(*plan)));
}

void ReloadableStream::adopt(std::unique_ptr<Leg> successor) {
  pinned_.reset();
  successor_ = std::move(successor);
  apply_choices(*successor_);
  if (position() > 0) return;
  begin_fade(0);
  cut_fade();
}

void ReloadableStream::abandon_successor() {
  pinned_.reset();
  successor_.reset();
}

}  // namespace pl
