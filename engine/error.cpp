#include "engine/error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace pl {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  // Names tend to differ at their ends, and the cost is the product of the lengths.
  constexpr std::size_t kLongest = 64;
  for (std::string_view* name : {&a, &b})
    name->remove_prefix(name->size() - std::min(name->size(), kLongest));
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace = diagonal + (same_letter(letter, b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replace, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

/// A name from a file may hold a NUL, at which what() would end before the remedy.
std::string with_visible_nuls(std::string text) {
  for (std::size_t at = 0; (at = text.find('\0', at)) != std::string::npos;) text.replace(at, 1, "\\0");
  return text;
}

}  // namespace

Error::Error(std::string_view cause, std::string_view remedy)
    : Error(with_visible_nuls(fmt::format("{}; {}", cause, remedy))) {}

Error::Error(std::string_view place, std::string_view cause, std::string_view remedy)
    : Error(with_visible_nuls(fmt::format("{}: {}; {}", place, cause, remedy))) {}

Error Error::within(std::string_view place) const {
  Error placed(with_visible_nuls(fmt::format("{}: {}", place, what())));
  placed.kind_ = kind_;
  return placed;
}

Error Error::of_stream(std::string_view cause, std::string_view remedy) {
  Error error(cause, remedy);
  error.kind_ = Kind::OfStream;
  return error;
}

Error Error::over_limit(std::string_view cause, std::string_view remedy) {
  Error error(cause, remedy);
  error.kind_ = Kind::OverLimit;
  return error;
}

std::string quoted_list(std::span<const std::string> names) {
  return fmt::format("'{}'", fmt::join(names, "', '"));
}

std::string suggest(std::string_view unknown, std::span<const std::string> known) {
  constexpr std::size_t kMostListed = 16;
  if (known.empty()) return "remove it, since there are none to choose from";
  std::vector<std::size_t> distances;
  for (const std::string& name : known) distances.push_back(edit_distance(unknown, name));
  const auto least = std::min_element(distances.begin(), distances.end());
  const std::string& nearest = known[least - distances.begin()];
  const bool near = *least <= std::max<std::size_t>(2, unknown.size() / 2);
  if (known.size() > kMostListed) {
    return fmt::format(fmt::runtime(near ? "did you mean '{}'?" : "the nearest name is '{}'"), nearest);
  }
  if (!near) return fmt::format("choose from {}", quoted_list(known));
  if (known.size() == 1) return fmt::format("did you mean '{}'?", nearest);
  return fmt::format("did you mean '{}'? The choices are {}", nearest, quoted_list(known));
}

}  // namespace pl
