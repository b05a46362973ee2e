#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>

#include "apps/daemon/core/message.h"
#include "apps/daemon/core/metrics.h"

namespace pl {

namespace reasons {
constexpr Reason kGap{"gap"};
constexpr Reason kDuplicate{"duplicate"};
constexpr Reason kRate{"rate"};
constexpr Reason kUnpublished{"unpublished"};
}  // namespace reasons

/// What the metrics and the log show of MQTT.
class Tally {
 public:
  explicit Tally(Metrics& metrics);

  /// Counts it. A thousand sensors may share a fault, so each reason is a warning only now and then.
  void note(const Reason& reason, const std::string& line);

  prometheus::Gauge& connected;
  prometheus::Gauge& queued_input;
  prometheus::Gauge& queued_output;
  prometheus::Counter& accepted;
  prometheus::Counter& duplicates;
  prometheus::Counter& retained;
  prometheus::Counter& refused;
  prometheus::Counter& missing_frames;
  prometheus::Counter& published;

 private:
  Metrics& metrics_;
  std::map<std::string_view, Moment> last_warnings_;
};

}  // namespace pl
