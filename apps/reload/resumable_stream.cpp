#include "apps/reload/resumable_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

#include "apps/reload/reload_rules.h"
#include "engine/error.h"

namespace pl {
namespace {

// The names of records in users' checkpoints.

/// Its count is the origin, and its state the port signature.
const std::string kPortsRecord = "reload/leg";
const std::string kSettingPrefix = "reload/choice/";
std::string history_record(std::size_t input) { return fmt::format("reload/input/{}", input); }
std::string next_output_record(std::size_t output) { return fmt::format("reload/output/{}", output); }

/// The fewest that a QueuedStream takes.
constexpr Index kQueuePulses = 2;

SavedState::Record& required_record(SavedState& saved, const std::string& name) {
  constexpr Frames kMostFrames = Frames{1} << 60;
  const auto found = saved.records.find(name);
  if (found == saved.records.end() || found->second.count < 0 || found->second.count > kMostFrames)
    throw Error("the state is not that of a served stream", "start a new stream");
  return found->second;
}

/// Replaces the NaNs in a queue's newest `frames`, and returns how many it replaced. The engine would do the
/// same, but a dropout may outlast the history, which would then lack the value that was held.
Index hold_last_finite(FrameQueue& queue, const FrameType& type, Frames frames) {
  const Index channels = type.size();
  const bool has_earlier = queue.history() + queue.size() > frames;
  return with_type(type.dtype, [&]<class T>(T) {
    T* const samples = reinterpret_cast<T*>(queue.back()) - frames * channels;
    Index replaced = 0;
    for (Index i = 0; i < frames * channels; ++i) {
      if (std::isfinite(samples[i])) continue;
      samples[i] = has_earlier || i >= channels ? samples[i - channels] : T{0};
      replaced += std::isfinite(samples[i]) ? 1 : 0;
    }
    return replaced;
  });
}

/// In a port signature, each lookahead is a word that begins with '+'.
std::string without_lookaheads(std::string signature) {
  for (std::size_t at = 0; (at = signature.find(" +", at)) != std::string::npos;)
    signature.erase(at, signature.find(' ', at + 1) - at);
  return signature;
}

}  // namespace

ResumableStream::ResumableStream(const std::shared_ptr<const Plan>& plan)
    : QueuedStream(plan, kQueuePulses, Runs::InBatches), resumed_outputs_(plan->outputs.size()) {
  const Frames history = history_frames(*plan);
  for (Index i = 0; i < std::ssize(plan->inputs); ++i)
    input(i).keep_history(plan->inputs[i].ratio.floor_of(history));
}

ResumableStream::ResumableStream(const std::shared_ptr<const Plan>& plan, SavedState saved)
    : ResumableStream(plan) {
  for (const auto& [name, record] : saved.records) {
    if (name.starts_with(kSettingPrefix))
      settings_[name.substr(kSettingPrefix.size())] = std::bit_cast<double>(record.count);
  }
  const SavedState::Record& ports = required_record(saved, kPortsRecord);
  // The version that saved this very pipeline may have given it more lookahead.
  const bool fits = saved.identity == plan->identity
                        ? without_lookaheads(ports.state) == without_lookaheads(port_signature(*plan))
                        : ports.state == port_signature(*plan) && can_join_late(*plan);
  if (!fits) {
    throw Error("the pipeline's shapes, rates or lookahead have changed since the state was saved",
                "start a new stream");
  }
  origin_ = ports.count;
  for (std::size_t i = 0; i < plan->outputs.size(); ++i)
    resumed_outputs_[i] = required_record(saved, next_output_record(i)).count;
  std::vector<std::string> history = restore_history(saved);

  // A plan that sums up the whole signal cannot be warmed, so it goes on with the parameters that it had.
  if (resumes_unchanged(*plan, saved, settings_) || !can_join_late(*plan)) {
    const std::vector<FrameQueue> owed = state().restore(saved);
    for (Index i = 0; i < std::ssize(owed); ++i) output(i).append(owed[i].front(), owed[i].size());
    return;
  }
  std::vector<Frames> next_outputs;
  for (std::size_t i = 0; i < plan->outputs.size(); ++i)
    next_outputs.push_back(resumed_outputs_[i] - plan->outputs[i].ratio.floor_of(origin_));
  carry_over_.emplace(
      state(), CarryOver::Past{std::move(saved), std::move(history), settings_, std::move(next_outputs)});
}

std::vector<std::string> ResumableStream::restore_history(SavedState& saved) {
  std::vector<std::string> history;
  for (Index i = 0; i < std::ssize(plan().inputs); ++i) {
    SavedState::Record& record = required_record(saved, history_record(i));
    const Frames frames = std::ssize(record.frames) / std::max<Index>(input(i).frame_bytes(), 1);
    if (i == 0) position_ = record.count + frames;
    input(i).append(record.frames.data(), frames);
    input(i).pop(frames);
    history.push_back(std::move(record.frames));
  }
  return history;
}

bool ResumableStream::warm_up(double seconds) {
  if (!carry_over_) return true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!carry_over_->advance(1)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  origin_ += carry_over_->restarted_at();
  warm_at_ = position_ + carry_over_->frames_until_warm();
  detectors_ = carry_over_->detectors();
  for (Index i = 0; i < std::ssize(plan().outputs); ++i)
    output(i).append(carry_over_->output(i).front(), carry_over_->output(i).size());
  carry_over_.reset();
  return true;
}

void ResumableStream::copy_detectors_from(ResumableStream& old) {
  copy_detectors(std::exchange(detectors_, {}), old.state(), state());
}

void ResumableStream::set(const std::string& name, double value, Frames ramp) {
  const std::vector<GraphParameter>& all = plan().parameters;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const auto& known) { return known.name == name; });
  state().set(found - all.begin(), value, ramp);
  settings_[name] = value;
}

void ResumableStream::write(const InputBlock& block) {
  for (Index i = 0; i < std::ssize(block.inputs); ++i) {
    const FrameBlock& frames = block.inputs[i];
    input(i).append(frames.data(), frames.size());
    const Port& port = plan().inputs[i];
    if (port.holds_last_finite()) held_samples_ += hold_last_finite(input(i), port.type, frames.size());
  }
  position_ += block.size();
}

bool ResumableStream::has_input() const {
  for (Index i = 0; i < std::ssize(plan().inputs); ++i) {
    if (input(i).size() > 0) return true;
  }
  return false;
}

void ResumableStream::make_room(Frames more) {
  for (Index i = 0; i < std::ssize(plan().outputs); ++i) {
    const Port& port = plan().outputs[i];
    output(i).reserve(port.ratio.ceil_of(input(0).size() + more) + port.most_frames);
  }
}

Frames ResumableStream::output_end(Index output) const {
  return plan().outputs[output].ratio.floor_of(origin_) + state().produced(output);
}

void ResumableStream::drop_before(Index port, Frames frame) {
  FrameQueue& queue = output(port);
  queue.pop(std::clamp<Frames>(frame - (output_end(port) - queue.size()), 0, queue.size()));
}

SavedState ResumableStream::save_resumable(std::span<const Frames> next_outputs) {
  SavedState saved = state().save();
  saved.non_finite = non_finite_count();
  describe_plan(plan(), saved);
  saved.records[kPortsRecord] = {.count = origin_, .state = port_signature(plan())};
  for (Index i = 0; i < std::ssize(plan().inputs); ++i) {
    const FrameQueue& queue = input(i);
    const auto* end = reinterpret_cast<const char*>(queue.front());
    saved.records[history_record(i)] = {position_ - input(0).history(),
                                        {end - queue.history() * queue.frame_bytes(), end}};
  }
  for (std::size_t i = 0; i < next_outputs.size(); ++i)
    saved.records[next_output_record(i)] = {next_outputs[i]};
  for (const auto& [name, value] : settings_)
    saved.records[kSettingPrefix + name] = {std::bit_cast<Frames>(value)};
  return saved;
}

Index resumable_stream_bytes(const Plan& plan, Frames frames) {
  Index bytes = plan.stream_bytes;
  // A queue grows to twice what it holds. While it does, the old memory is there too, but only in one stream
  // a thread.
  for (const Port& port : plan.inputs) {
    const Frames held = port.ratio.ceil_of(history_frames(plan) + frames);
    bytes += std::max(2 * held, kQueuePulses * port.most_frames) * port.type.bytes();
  }
  for (const Port& port : plan.outputs)
    bytes += (port.ratio.ceil_of(frames) + (kQueuePulses + 1) * port.most_frames) * port.type.bytes();
  return bytes;
}

}  // namespace pl
