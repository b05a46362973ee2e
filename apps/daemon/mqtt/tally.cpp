#include "apps/daemon/mqtt/tally.h"

#include <prometheus/registry.h>

#include "apps/daemon/log.h"

namespace pl {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;

template <class Builder>
auto& family(Metrics& metrics, Builder builder, const std::string& name, const std::string& help) {
  return builder.Name("pulseline_mqtt_" + name).Help(help).Register(metrics.registry());
}

prometheus::Gauge& queue(Metrics& metrics, const std::string& direction) {
  return family(metrics, BuildGauge(), "queue_bytes", "Bytes waiting for their streams, or for the broker")
      .Add({{"direction", direction}});
}

prometheus::Counter& messages(Metrics& metrics, const std::string& outcome) {
  return family(metrics, BuildCounter(), "messages_total", "Messages from sensors")
      .Add({{"outcome", outcome}});
}

}  // namespace

Tally::Tally(Metrics& metrics)
    : connected(family(metrics, BuildGauge(), "connected", "1 while subscribed and able to publish").Add({})),
      queued_input(queue(metrics, "in")),
      queued_output(queue(metrics, "out")),
      accepted(messages(metrics, "accepted")),
      duplicates(messages(metrics, "duplicate")),
      retained(messages(metrics, "retained")),
      refused(messages(metrics, "refused")),
      missing_frames(family(metrics, BuildCounter(), "missing_frames_total", "Frames in gaps").Add({})),
      published(family(metrics, BuildCounter(), "published_total", "Messages that the broker took").Add({})),
      metrics_(metrics) {}

void Tally::note(const Reason& reason, const std::string& line) {
  constexpr double kQuietSeconds = 60;
  metrics_.note_error(reason);
  const auto [last, is_first] = last_warnings_.try_emplace(reason.name, now());
  if (!is_first && seconds_between(last->second, now()) < kQuietSeconds) return log_debug(line);
  last->second = now();
  log_warning(line);
}

}  // namespace pl
