#pragma once

#include <map>
#include <memory>
#include <string>

#include "apps/daemon/core/refusal.h"
#include "engine/op.h"

namespace prometheus {
class Registry;
}

namespace pl {

/// What one pipeline's streams hold at the moment.
struct Levels {
  Index streams = 0;
  Index input_bytes = 0;
  Index output_bytes = 0;
};

/// What `/metrics` shows. For the event loop only.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void note_stream(const std::string& pipeline);
  /// `latency` runs from the arrival of the oldest of these frames until their results are ready to send.
  void note_input(const std::string& pipeline, Frames frames, double latency);
  void note_output(const std::string& pipeline, Frames frames);
  void note_reload(const std::string& pipeline);
  void note_batch(Index streams, double seconds);
  void set_reserved_bytes(Index bytes);
  void note_error(const Reason& reason);
  /// The series of any pipeline that is not among these are removed.
  void set_levels(const std::map<std::string, Levels>& pipelines);

  /// For a transport's own series.
  prometheus::Registry& registry();
  /// In Prometheus's text format.
  std::string text() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace pl
