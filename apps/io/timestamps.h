#pragma once

// Times as people and loggers write them.

#include <optional>
#include <string>
#include <string_view>

namespace pl {

/// A reading of a clock, in seconds.
struct Timestamp {
  enum class Kind {
    Elapsed,    ///< From any start.
    TimeOfDay,  ///< From midnight.
    Local,      ///< From 1970 in a zone that is not stated.
    Utc,        ///< From 1970.
  };

  double seconds = 0;
  Kind kind = Kind::Elapsed;

  /// Whether it is a wall clock's.
  bool has_date() const { return kind == Kind::Local || kind == Kind::Utc; }
  Timestamp after(double more) const { return {seconds + more, kind}; }
};

/// "12:30:05.25", "2024-03-01T12:30:05.25+01:00", "01.03.2024 12:30:05,25" or "2024-03-01".
std::optional<Timestamp> parse_timestamp(std::string_view text);

/// In ISO 8601, to the microsecond. It must have a date.
std::string format_timestamp(const Timestamp& time);

}  // namespace pl
