#include "engine/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "engine/error.h"
#include "engine/memory_meter.h"

namespace pl {
namespace {

constexpr Index kMebi = Index{1} << 20;
constexpr std::string_view kSuffixes = "KMG";

struct Known {
  std::string_view name;
  std::string_view unit;
  Index usual;
  /// Beyond this, sums of sizes could overflow, or recursion could exhaust the stack.
  Index highest = Index{1} << (sizeof(std::size_t) == 4 ? 31 : 36);
};

/// As Limit.
constexpr std::array<Known, 8> kKnown{{{"file_size", "bytes", 512 * kMebi},
                                       {"nesting", "levels", 64, 256},
                                       {"nodes", "nodes", 256 << 10, 64 * kMebi},
                                       {"tensor_size", "bytes", 256 * kMebi},
                                       {"stream_memory", "bytes", 2048 * kMebi},
                                       {"pulse_frames", "frames", 16 * kMebi, 1024 * kMebi},
                                       {"load_memory", "bytes", 2048 * kMebi, Index{1} << 48},
                                       {"load_work", "steps", 256 * kMebi, Index{1} << 48}}};

thread_local LimitScope* current = nullptr;

/// As a user would type it.
std::string with_suffix(Index number) {
  std::size_t power = 0;
  for (; power < kSuffixes.size() && number % 1024 == 0; ++power) number /= 1024;
  return fmt::format("{}{}", number, power == 0 ? "" : kSuffixes.substr(power - 1, 1));
}

Index parse_amount(std::string_view text, const Known& known) {
  Index number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view suffix = text.substr(end - text.data());
  const std::size_t power = suffix.size() == 1 ? kSuffixes.find(suffix) + 1 : 0;
  if (fault == std::errc{} && (suffix.empty() || power > 0) && number >= 1 &&
      number <= known.highest >> (10 * power)) {
    return number << (10 * power);
  }
  throw Error(fmt::format("the limit '{}' cannot be '{}'", known.name, text),
              fmt::format("give a whole number from 1 to {}", with_suffix(known.highest)));
}

}  // namespace

Limits::Limits() {
  std::transform(kKnown.begin(), kKnown.end(), values_.begin(),
                 [](const Known& known) { return known.usual; });
}

void Limits::set(std::string_view settings) {
  std::vector<std::string> names;
  for (const Known& known : kKnown) names.emplace_back(known.name);
  while (!settings.empty()) {
    settings.remove_prefix(std::min(settings.find_first_not_of(' '), settings.size()));
    const std::string_view setting = settings.substr(0, settings.find(','));
    settings.remove_prefix(std::min(setting.size() + 1, settings.size()));
    const std::string_view name = setting.substr(0, setting.find('='));
    const std::size_t which = std::find(names.begin(), names.end(), name) - names.begin();
    if (which == names.size()) throw Error(fmt::format("there is no limit '{}'", name), suggest(name, names));
    values_[which] = parse_amount(setting.substr(std::min(name.size() + 1, setting.size())), kKnown[which]);
  }
}

void Limits::check(Limit limit, double amount, std::string_view what) const {
  if (amount <= static_cast<double>((*this)[limit])) return;
  const Known& known = kKnown[static_cast<std::size_t>(limit)];
  throw Error::over_limit(
      fmt::format("{} needs at least {:.15g} {}, and the limit '{}' is {}", what, std::ceil(amount),
                  known.unit, known.name, with_suffix((*this)[limit])),
      fmt::format("ask for less, or if you trust the file, raise it with --limit {}=N", known.name));
}

LimitScope::LimitScope(const Limits& limits) : limits_(limits), outer_(std::exchange(current, this)) {}

LimitScope::~LimitScope() { current = outer_; }

void check_limit(Limit limit, double amount, std::string_view what) {
  if (current != nullptr) current->limits_.check(limit, amount, what);
}

void spend_memory(double bytes) {
  if (current != nullptr) {
    check_limit(Limit::LoadMemory, current->memory_ + bytes, "loading it");
    current->memory_ += bytes;
  }
  MemoryMeter::note(bytes);
}

void spend_work(double steps) {
  if (current == nullptr) return;
  check_limit(Limit::LoadWork, current->work_ + steps, "loading it");
  current->work_ += steps;
}

void allow_work(double steps) {
  if (current != nullptr) current->work_ -= steps;
}

void check_tensor_size(const Shape& shape, Index element_bytes) {
  auto bytes = static_cast<double>(element_bytes);
  for (const Index size : shape) bytes *= static_cast<double>(std::max<Index>(size, 1));
  // Small tensors are made by the million, so their shapes are not put into words beforehand.
  const bool is_large = bytes > kMebi && current != nullptr;
  check_limit(Limit::TensorSize, bytes, is_large ? "a tensor of " + to_string(shape) : "a tensor");
}

void spend_on_table(double entries, Index entry_bytes) {
  const double bytes = std::max(entries, 0.0) * static_cast<double>(entry_bytes);
  check_limit(Limit::TensorSize, bytes, "a table");
  spend_memory(bytes);
  spend_work(std::max(entries, 0.0) + bytes * cost::kFreshByte);
}

}  // namespace pl
