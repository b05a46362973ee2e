#include "apps/daemon/http/request_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "apps/daemon/core/refusal.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {

RequestTarget::RequestTarget(std::string_view text) {
  if (std::optional<Resource> parsed = parse_resource(text)) {
    resource_ = std::move(*parsed);
    is_valid_ = true;
  }
}

void RequestTarget::expect_keys(const std::vector<std::string>& known) const {
  for (const auto& [key, value] : resource_.query) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    throw Refusal(reasons::kBadRequest, fmt::format("this route takes no '{}'", key),
                  known.empty() ? "leave it out" : suggest(key, known));
  }
}

std::vector<std::string> RequestTarget::values(const std::string& key) const {
  std::vector<std::string> all;
  for (auto [at, end] = resource_.query.equal_range(key); at != end; ++at) all.push_back(at->second);
  return all;
}

std::string RequestTarget::text(const std::string& key) const {
  const std::vector<std::string> all = values(key);
  return all.empty() ? "" : all.back();
}

bool RequestTarget::flag(const std::string& key) const {
  const std::string value = lower_case(text(key));
  if (!resource_.query.contains(key) || value == "false" || value == "0") return false;
  if (value.empty() || value == "true" || value == "1") return true;
  throw Refusal(reasons::kBadRequest, fmt::format("{}: '{}' is not allowed", key, value),
                "give true or false");
}

std::optional<Index> RequestTarget::number(const std::string& key, Index least, Index most) const {
  if (!resource_.query.contains(key)) return std::nullopt;
  const std::optional<Index> value = parse_all<Index>(text(key));
  if (value && *value >= least && *value <= most) return value;
  throw Refusal(reasons::kBadRequest, fmt::format("{}: '{}' is not allowed", key, text(key)),
                fmt::format("give a whole number from {} to {}", least, most));
}

std::optional<double> RequestTarget::rate() const {
  if (!resource_.query.contains("rate")) return std::nullopt;
  const double rate = parse_all<double>(text("rate")).value_or(0);
  if (rate >= 1e-6 && rate <= 1e9) return rate;
  throw Refusal(reasons::kBadRequest, fmt::format("rate: '{}' is not a rate", text("rate")),
                "give the frames a second, as in rate=16000");
}

}  // namespace pl
