#include "apps/offline/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/io/text.h"
#include "apps/io/text_file.h"
#include "config/file_contents.h"
#include "ops/time/parameter.h"

namespace pl {
namespace {

/// Takes from `text` what follows `mark`, if it is there.
std::optional<std::string_view> split_off(std::string_view& text, char mark) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

double parse_value(std::string_view text) {
  std::string_view number = trimmed(text);
  if (number.starts_with('+') && !number.starts_with("+-")) number.remove_prefix(1);
  const double value = parse_all<double>(number).value_or(NAN);
  if (std::isfinite(value)) return value;
  throw Error(fmt::format("'{}' is not a number", text), "give a finite one, such as 0.5");
}

Frames parse_frame_count(std::string_view text) {
  const Frames frames = parse_all<Frames>(trimmed(text)).value_or(-1);
  if (frames >= 0) return frames;
  throw Error(fmt::format("'{}' is not a number of frames", text), "give a whole number, 0 or more");
}

/// A parameter's own name may begin with the mark.
bool is_comment(std::string_view line, const Plan& plan) {
  const std::string_view name = trimmed(line.substr(0, line.rfind('=')));
  return line.starts_with('#') &&
         std::none_of(plan.parameters.begin(), plan.parameters.end(),
                      [&](const GraphParameter& known) { return known.name == name; });
}

void read_change_file(const std::string& path, const Plan& plan, std::vector<Change>& changes) {
  for (const TextLine& line : text_lines(read_file(path))) {
    if (is_comment(line.text, plan)) continue;
    changes.push_back(
        at_place(fmt::format("line {}", line.number), [&] { return parse_change(line.text, plan); }));
  }
}

}  // namespace

Change parse_change(std::string_view text, const Plan& plan) {
  std::string_view name = text;
  std::optional<std::string_view> value = split_off(name, '=');
  if (!value) throw Error(fmt::format("'{}' has no value", text), "write NAME=VALUE, or NAME=VALUE@FRAME");
  std::optional<std::string_view> frame = split_off(*value, '@');
  Change change{find_parameter(plan.parameters, trimmed(name)), parse_value(*value)};
  if (!frame) return change;
  if (const auto ramp = split_off(*frame, '+')) change.ramp = parse_frame_count(*ramp);
  change.frame = parse_frame_count(*frame);
  return change;
}

std::vector<Change> read_changes(const JobOptions& options, const Plan& plan) {
  std::vector<Change> changes;
  if (!options.change_file.empty())
    at_place(options.change_file, [&] { read_change_file(options.change_file, plan, changes); });
  for (const std::string& word : options.changes) {
    at_place("--set", [&] {
      const Change& change = changes.emplace_back(parse_change(word, plan));
      plan.parameters[change.parameter].check(change.value);
    });
  }
  std::stable_sort(changes.begin(), changes.end(), [](auto& a, auto& b) { return a.frame < b.frame; });
  return changes;
}

}  // namespace pl
