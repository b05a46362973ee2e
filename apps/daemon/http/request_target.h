#pragma once

#include "apps/net/url.h"
#include "engine/shape.h"

namespace pl {

/// A request's path, and its query read as flags are.
class RequestTarget {
 public:
  explicit RequestTarget(std::string_view text);

  /// If not, the path and the query are empty.
  bool is_valid() const { return is_valid_; }
  const std::vector<std::string>& path() const { return resource_.path; }

  /// These throw a Refusal for a key or a value that makes no sense.
  void expect_keys(const std::vector<std::string>& known) const;
  std::vector<std::string> values(const std::string& key) const;
  /// The last value, or empty.
  std::string text(const std::string& key) const;
  bool flag(const std::string& key) const;
  std::optional<Index> number(const std::string& key, Index least, Index most) const;
  std::optional<double> rate() const;

 private:
  Resource resource_;
  bool is_valid_ = false;
};

}  // namespace pl
