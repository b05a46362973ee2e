#include "apps/reload/carry_over.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "apps/reload/reload_rules.h"
#include "engine/error.h"
#include "pulse/run/replay.h"
#include "pulse/run/warm_start.h"

namespace pl {
namespace {

using Record = SavedState::Record;

/// Each of these is followed by the name of a node's record, and has a digest for its count.
const std::string kFingerprintPrefix = "reload/fingerprint/";
const std::string kDetectorPrefix = "reload/detector/";
/// These are followed by the name of an input or a parameter, and have its position for their count.
const std::string kInputPositionPrefix = "reload/input-position/";
const std::string kParameterPositionPrefix = "reload/parameter-position/";

/// The counts of the records whose names begin with `prefix`, under the rest of their names.
std::map<std::string, Frames> counts_under(const SavedState& saved, const std::string& prefix) {
  std::map<std::string, Frames> counts;
  for (auto at = saved.records.lower_bound(prefix);
       at != saved.records.end() && at->first.starts_with(prefix); ++at)
    counts[at->first.substr(prefix.size())] = at->second.count;
  return counts;
}

struct CarriedParameter {
  Ramp ramp;
  /// Where it stands among the old plan's parameters, if its past values still hold.
  std::optional<Index> old_position;
  /// Whether the old plan had it, and the stream's value now changes.
  bool is_edited = false;
};

std::vector<CarriedParameter> carry_parameters(const Plan& plan, const SavedState& saved,
                                               const Settings& settings) {
  const std::map<std::string, Frames> positions = counts_under(saved, kParameterPositionPrefix);
  std::vector<CarriedParameter> carried;
  for (const GraphParameter& parameter : plan.parameters) {
    const auto setting = settings.find(parameter.name);
    const double value = setting != settings.end() ? setting->second : parameter.value;
    CarriedParameter& next = carried.emplace_back(CarriedParameter{{.from = value, .to = value}});
    const auto record = saved.records.find("parameter/" + parameter.name);
    if (record == saved.records.end()) continue;
    const std::optional<Ramp> ramp = read_ramp(record->second, record->second.count);
    next.is_edited = !ramp || (setting == settings.end() && ramp->to != value);
    if (!ramp || next.is_edited) continue;
    next.ramp = *ramp;
    if (const auto found = positions.find(parameter.name); found != positions.end())
      next.old_position = found->second;
  }
  return carried;
}

/// A record of the old parameters' past values, as one of the new parameters'.
Record rearranged(const Record& old, Index old_count, std::span<const CarriedParameter> parameters) {
  Record record{old.count};
  const Index frame_bytes = old_count * Index{sizeof(double)};
  for (Index at = 0; at + frame_bytes <= std::ssize(old.frames); at += frame_bytes) {
    for (const CarriedParameter& parameter : parameters) {
      const Index position = parameter.old_position.value_or(-1);
      const char* value = position >= 0 && position < old_count
                              ? &old.frames[at + position * sizeof(double)]
                              : reinterpret_cast<const char*>(&parameter.ramp.to);
      record.frames.append(value, sizeof(double));
    }
  }
  return record;
}

void carry_parameter_history(const Plan& plan, const SavedState& old,
                             std::span<const CarriedParameter> parameters, SavedState& next) {
  const Index old_count = std::ssize(counts_under(old, kParameterPositionPrefix));
  for (const auto& [name, input] : counts_under(old, kInputPositionPrefix)) {
    const auto record = old.records.find("node/" + name + "/parameters");
    if (record == old.records.end() || old_count == 0 || input < 0 || input >= std::ssize(plan.inputs))
      continue;
    next.records["node/" + plan.inputs[input].name + "/parameters"] =
        rearranged(record->second, old_count, parameters);
  }
}

/// For each record of the new plan that can be carried, the old plan's record of that node.
std::map<std::string, std::string> match_nodes(const Plan& plan, const SavedState& saved,
                                               std::uint64_t edited_parameters) {
  std::map<std::string, std::string> matches;
  std::set<std::string> taken;
  const auto match_by = [&](const std::string& prefix, std::uint64_t Fingerprint::*digest,
                            bool needs_same_name) {
    std::multimap<Frames, std::string> candidates;
    for (const auto& [name, count] : counts_under(saved, prefix)) {
      if (!taken.contains(name) && saved.records.contains(name)) candidates.emplace(count, name);
    }
    for (const auto& [name, fingerprint] : plan.fingerprints) {
      if (matches.contains(name) || (fingerprint.parameters & edited_parameters) != 0) continue;
      auto [at, end] = candidates.equal_range(std::bit_cast<Frames>(fingerprint.*digest));
      while (at != end && needs_same_name && at->second != name) ++at;
      if (at == end) continue;
      taken.insert(matches[name] = at->second);
      // Any number of identical nodes can share one state.
      if (digest != &Fingerprint::digest) candidates.erase(at);
    }
  };
  match_by(kFingerprintPrefix, &Fingerprint::digest, /*needs_same_name=*/false);
  // Two detectors that watch one signal are told apart by their names, if they can be.
  match_by(kDetectorPrefix, &Fingerprint::detector, /*needs_same_name=*/true);
  match_by(kDetectorPrefix, &Fingerprint::detector, /*needs_same_name=*/false);
  return matches;
}

/// The same ramp, for a stream whose frame 0 is `frame`.
Ramp renumbered(const Ramp& ramp, Frames frame) {
  if (ramp.start >= frame) return {ramp.start - frame, ramp.frames, ramp.from, ramp.to};
  return {0, std::max(ramp.frames, frame - ramp.start) - (frame - ramp.start), ramp.at(frame - 1), ramp.to};
}

std::span<std::byte> node_state(StreamState& state, const std::string& record) noexcept {
  for (const Stage& stage : state.plan().program->stages) {
    if (stage.record != record) continue;
    return {state.begin_push() + stage.state_offset, static_cast<std::size_t>(stage.step->saved_bytes())};
  }
  return {};
}

}  // namespace

void copy_detectors(std::span<const CarriedDetector> detectors, StreamState& from, StreamState& to) noexcept {
  for (const CarriedDetector& detector : detectors) {
    const std::span<std::byte> source = node_state(from, detector.old_record);
    const std::span<std::byte> target = node_state(to, detector.new_record);
    if (source.size() == target.size()) std::copy(source.begin(), source.end(), target.begin());
  }
}

void describe_plan(const Plan& plan, SavedState& saved) {
  for (const auto& [name, fingerprint] : plan.fingerprints) {
    saved.records[kFingerprintPrefix + name] = {std::bit_cast<Frames>(fingerprint.digest)};
    if (fingerprint.detector != 0)
      saved.records[kDetectorPrefix + name] = {std::bit_cast<Frames>(fingerprint.detector)};
  }
  for (Index i = 0; i < std::ssize(plan.inputs); ++i)
    saved.records[kInputPositionPrefix + plan.inputs[i].name] = {i};
  for (Index i = 0; i < std::ssize(plan.parameters); ++i)
    saved.records[kParameterPositionPrefix + plan.parameters[i].name] = {i};
}

bool resumes_unchanged(const Plan& plan, const SavedState& saved, const Settings& settings) {
  const std::vector<CarriedParameter> parameters = carry_parameters(plan, saved, settings);
  if (saved.identity != plan.identity || counts_under(saved, "parameter/").size() != parameters.size())
    return false;
  for (Index i = 0; i < std::ssize(parameters); ++i) {
    const bool is_saved = saved.records.contains("parameter/" + plan.parameters[i].name);
    if (!is_saved || parameters[i].is_edited || parameters[i].old_position.value_or(i) != i) return false;
  }
  return true;
}

CarryOver::CarryOver(StreamState& state, Past past) : plan_(state.plan()) {
  SavedState& old = past.saved;
  const Program& program = *plan_.program;
  const std::vector<Count> counts = read_saved_clocks(program, old);
  // An older checkpoint does not describe its plan, but if only parameters were edited, this plan will do.
  if (old.identity == plan_.identity && counts_under(old, kInputPositionPrefix).empty())
    describe_plan(plan_, old);

  const std::vector<CarriedParameter> parameters = carry_parameters(plan_, old, past.settings);
  std::uint64_t edited_parameters = 0;
  for (Index i = 0; i < std::ssize(parameters); ++i) {
    if (parameters[i].is_edited) edited_parameters |= parameter_bit(i);
  }
  std::map<std::string, std::string> matches = match_nodes(plan_, old, edited_parameters);

  const Frames position = counts.front().due;
  const Frames recent = std::min(
      position, std::ssize(past.inputs.front()) / std::max<Index>(plan_.inputs.front().type.bytes(), 1));
  const auto needs_restart = [&](const auto& entry) {
    return entry.second.needs_first_frame && !matches.contains(entry.first);
  };
  if (std::any_of(plan_.fingerprints.begin(), plan_.fingerprints.end(), needs_restart)) {
    // Every stride must be in the phase that it would have had from the start.
    const Frames step = std::lcm(std::lcm(plan_.period, input_group(plan_)), past.block);
    restarted_at_ = std::min(round_up(position - recent, step), position / step * step);
  }
  if (restarted_at_ > 0) matches.clear();
  if (recent < position) warmed_for_ = std::min(recent, position - restarted_at_);

  SavedState next = {.tick = old.tick - program.clocks.front().rate.inverse().floor_of(restarted_at_),
                     .non_finite = old.non_finite};
  for (std::size_t i = 0; i < plan_.inputs.size(); ++i) {
    const Port& port = plan_.inputs[i];
    next.records["input/" + port.name] = {counts[i].due - port.ratio.floor_of(restarted_at_),
                                          std::move(past.inputs[i])};
  }
  for (std::size_t i = 0; i < plan_.outputs.size(); ++i) {
    const Port& port = plan_.outputs[i];
    const Frames wanted = past.next_outputs.empty() ? INT64_MAX : past.next_outputs[i];
    next.records["output/" + port.name] = {std::max<Frames>(wanted - port.ratio.floor_of(restarted_at_), 0)};
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Ramp ramp = renumbered(parameters[i].ramp, restarted_at_);
    next.records["parameter/" + plan_.parameters[i].name].state.assign(reinterpret_cast<const char*>(&ramp),
                                                                       sizeof ramp);
  }
  if (restarted_at_ == 0) carry_parameter_history(plan_, old, parameters, next);

  std::map<std::string, Index> uses;
  for (const auto& match : matches) ++uses[match.second];
  for (const auto& [new_name, old_name] : matches) {
    // The state of a long moving window is megabytes, so its last user takes it without a copy.
    Record& record = old.records.at(old_name);
    next.records[new_name] = --uses[old_name] == 0 ? std::move(record) : Record(record);
    if (plan_.fingerprints.at(new_name).detector != 0) detectors_.push_back({old_name, new_name});
  }
  warm_start_ = std::make_unique<WarmStart>(state, std::move(next));
}

CarryOver::~CarryOver() = default;

bool CarryOver::advance(Index pulses) { return warm_start_->advance(pulses); }

FrameQueue& CarryOver::output(Index port) { return warm_start_->output(port); }

Frames CarryOver::frames_until_warm() const {
  const Frames missing = warm_start_->missing_history();
  if (!warmed_for_ || !warm_start_->warms_nodes()) return missing;
  return std::max(missing,
                  warm_up_frames(plan_) - (warm_start_->warmed_on_poor_estimate() ? 0 : *warmed_for_));
}

}  // namespace pl
