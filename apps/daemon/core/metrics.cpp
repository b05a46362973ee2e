#include "apps/daemon/core/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace pl {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

struct Metrics::Parts {
  struct Series {
    Gauge& streams;
    Gauge& input_bytes;
    Gauge& output_bytes;
    Counter& opened;
    Counter& frames_in;
    Counter& frames_out;
    Counter& reloads;
    Histogram& latency;
  };

  template <class Builder>
  auto& family(Builder builder, const std::string& name, const std::string& help) {
    return builder.Name("pulseline_" + name).Help(help).Register(registry);
  }
  Family<Gauge>& gauges(const std::string& name, const std::string& help) {
    return family(prometheus::BuildGauge(), name, help);
  }
  Family<Counter>& counters(const std::string& name, const std::string& help) {
    return family(prometheus::BuildCounter(), name, help);
  }
  Family<Histogram>& histograms(const std::string& name, const std::string& help) {
    return family(prometheus::BuildHistogram(), name, help);
  }

  Series& of(const std::string& pipeline) {
    if (const auto found = series.find(pipeline); found != series.end()) return found->second;
    const prometheus::Labels named{{"pipeline", pipeline}};
    const prometheus::Labels in{{"pipeline", pipeline}, {"direction", "in"}};
    const prometheus::Labels out{{"pipeline", pipeline}, {"direction", "out"}};
    const Histogram::BucketBoundaries seconds{1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01,
                                              0.02, 0.05, 0.1,  0.2,  0.5,  1,    5};
    const Series added{streams.Add(named), queues.Add(in),  queues.Add(out),    opened.Add(named),
                       frames.Add(in),     frames.Add(out), reloads.Add(named), latency.Add(named, seconds)};
    return series.emplace(pipeline, added).first->second;
  }

  void remove(const Series& old) {
    streams.Remove(&old.streams);
    queues.Remove(&old.input_bytes);
    queues.Remove(&old.output_bytes);
    opened.Remove(&old.opened);
    frames.Remove(&old.frames_in);
    frames.Remove(&old.frames_out);
    reloads.Remove(&old.reloads);
    latency.Remove(&old.latency);
  }

  prometheus::Registry registry;
  Family<Gauge>& streams = gauges("streams", "Streams in memory");
  Family<Gauge>& queues = gauges("queue_bytes", "Bytes waiting in the streams' queues");
  Family<Counter>& opened = counters("streams_opened_total", "Streams made or restored");
  Family<Counter>& frames =
      counters("frames_total", "Frames of the first input processed, and frames and events produced");
  Family<Counter>& reloads = counters("reloads_total", "Times that a pipeline was replaced");
  Family<Counter>& errors = counters("errors_total", "Refusals, dismissed clients and failures");
  Family<Histogram>& latency =
      histograms("pulse_latency_seconds", "From the arrival of input until its results are ready to send");
  Gauge& reserved = gauges("reserved_bytes", "Memory that counts against --max-memory").Add({});
  Counter& busy = counters("worker_seconds_total", "Time that the workers have been busy").Add({});
  Histogram& batches = histograms("batch_size", "Streams that a worker stepped together")
                           .Add({}, Histogram::BucketBoundaries{1, 2, 4, 8, 16, 24});
  std::map<std::string, Series> series;
};

Metrics::Metrics() : parts_(std::make_unique<Parts>()) {
  // Alerts need a series to exist before its first rise.
  for (const Reason& reason : {reasons::kLimit, reasons::kStalled, reasons::kReload, reasons::kCheckpoint,
                               reasons::kRecording, reasons::kInternal}) {
    parts_->errors.Add({{"reason", std::string(reason.name)}});
  }
}

Metrics::~Metrics() = default;

void Metrics::note_stream(const std::string& pipeline) { parts_->of(pipeline).opened.Increment(); }

void Metrics::note_input(const std::string& pipeline, Frames frames, double latency) {
  const Parts::Series& series = parts_->of(pipeline);
  series.frames_in.Increment(static_cast<double>(frames));
  series.latency.Observe(latency);
}

void Metrics::note_output(const std::string& pipeline, Frames frames) {
  parts_->of(pipeline).frames_out.Increment(static_cast<double>(frames));
}

void Metrics::note_reload(const std::string& pipeline) { parts_->of(pipeline).reloads.Increment(); }

void Metrics::note_batch(Index streams, double seconds) {
  parts_->batches.Observe(static_cast<double>(streams));
  parts_->busy.Increment(seconds);
}

void Metrics::set_reserved_bytes(Index bytes) { parts_->reserved.Set(static_cast<double>(bytes)); }

void Metrics::note_error(const Reason& reason) {
  parts_->errors.Add({{"reason", std::string(reason.name)}}).Increment();
}

void Metrics::set_levels(const std::map<std::string, Levels>& pipelines) {
  std::erase_if(parts_->series, [&](const auto& entry) {
    if (!pipelines.contains(entry.first)) parts_->remove(entry.second);
    return !pipelines.contains(entry.first);
  });
  for (const auto& [name, levels] : pipelines) {
    const Parts::Series& series = parts_->of(name);
    series.streams.Set(static_cast<double>(levels.streams));
    series.input_bytes.Set(static_cast<double>(levels.input_bytes));
    series.output_bytes.Set(static_cast<double>(levels.output_bytes));
  }
}

prometheus::Registry& Metrics::registry() { return parts_->registry; }

std::string Metrics::text() const {
  return prometheus::TextSerializer().Serialize(parts_->registry.Collect());
}

}  // namespace pl
