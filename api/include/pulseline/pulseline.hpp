// pulseline for C++17: runs whole-clip signal models live.
//
// These classes are inline wrappers of <pulseline/pulseline.h>, which has the fine print, so a program need
// not share the library's compiler or standard library. What is real-time safe returns a Status and never
// throws. The rest throws Error.

#pragma once

#include <pulseline/pulseline.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace pulseline {

using Status = pulseline_status;
using Info = pulseline_info;
using Port = pulseline_port;
using Parameter = pulseline_parameter;
using Event = pulseline_event;
/// {data, frames}, and {data, capacity}. A push sets `consumed` and `produced`.
using Input = pulseline_input;
using Output = pulseline_output;
using BatchItem = pulseline_item;

/// A bad pipeline, option or saved state, or a failure of the system. It reads "place: cause; remedy".
class Error : public std::runtime_error {
 public:
  explicit Error(Status status) : std::runtime_error(pulseline_status_text(status)), status_(status) {}
  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

/// Throws if the status is an error, and otherwise returns it.
inline Status check(Status status) {
  if (status < 0) throw Error(status);
  return status;
}

/// As pulseline_options. Zero leaves a number to the file.
struct Options {
  std::int64_t pulse = 0;
  double rate = 0;
  bool resample = false;
  std::optional<int> axis = {};
  std::int64_t window = 0;
  std::int64_t hop = 0;
  std::vector<std::string> outputs = {};
  /// A path, and the bytes that stand for that file until the load returns.
  std::vector<std::pair<std::string, std::string_view>> files = {};
  /// Limits to change, as "nodes=1M,file_size=2G".
  std::string limits = {};
  std::int64_t max_frames = 0;
  /// "float16" or "int8" narrows the weights, trading accuracy for speed.
  std::string quantize = {};
  /// For a bare model: any attributes of the `model` op, as JSON, such as {"constants": {"speaker": 3}}.
  std::string model = {};
};

/// A graph that is ready to stream. It never changes: copies share it, and all of it is thread safe.
class Pipeline {
 public:
  /// Loads a pipeline file, or a bare .onnx or .nam. Not real-time safe.
  static Pipeline load(const std::string& path, const Options& options = {}) {
    std::vector<const char*> outputs;
    for (const std::string& name : options.outputs) outputs.push_back(name.c_str());
    std::vector<pulseline_file> files;
    for (const auto& file : options.files)
      files.push_back({file.first.c_str(), file.second.data(), file.second.size()});
    const pulseline_options plain{sizeof(pulseline_options),
                                  options.pulse,
                                  options.rate,
                                  options.resample,
                                  options.axis.value_or(PULSELINE_FIND_AXIS),
                                  options.window,
                                  options.hop,
                                  outputs.data(),
                                  outputs.size(),
                                  files.data(),
                                  files.size(),
                                  options.limits.c_str(),
                                  options.max_frames,
                                  options.quantize.c_str(),
                                  options.model.c_str()};
    pulseline_pipeline* loaded = nullptr;
    check(pulseline_load(path.c_str(), &plain, &loaded));
    return Pipeline(loaded);
  }

  /// The same, from the bytes of a file called `name`, whose ending tells its kind. Not real-time safe.
  static Pipeline load_memory(const std::string& name, std::string_view bytes, Options options = {}) {
    options.files.emplace_back(name, bytes);
    return load(name, options);
  }

  /// The pulse, the precision, the ports, the parameters and a stream's memory. Real-time safe.
  const Info& info() const noexcept { return *pulseline_describe(handle()); }
  /// A port's shape, rate and delay. The index must be below the count in `info`. Real-time safe.
  const Port& input(std::size_t index = 0) const noexcept { return *info().inputs[index]; }
  const Port& output(std::size_t index = 0) const noexcept { return *info().outputs[index]; }
  /// A live parameter's name, first value, range and unit, under the same terms.
  const Parameter& parameter(std::size_t index) const noexcept { return *info().parameters[index]; }

  const pulseline_pipeline* handle() const noexcept { return handle_.get(); }

 private:
  explicit Pipeline(pulseline_pipeline* loaded) : handle_(loaded, pulseline_pipeline_free) {}

  std::shared_ptr<pulseline_pipeline> handle_;
};

/// The event, if any, in frame number `index` of an output of events. Real-time safe, thread safe.
template <class Sample>
std::optional<Event> read_event(const Port& output, const Sample* frame, std::int64_t index) noexcept {
  static_assert(std::is_same_v<Sample, float> || std::is_same_v<Sample, double>);
  const pulseline_dtype dtype = std::is_same_v<Sample, float> ? PULSELINE_FLOAT32 : PULSELINE_FLOAT64;
  Event event{};
  return pulseline_read_event(&output, dtype, frame, index, &event) ? std::optional(event) : std::nullopt;
}

/// The same for one channel of a detector that watches several.
template <class Sample>
std::optional<Event> read_event(const Port& output, const Sample* frame, std::int64_t index,
                                std::int64_t channel) noexcept {
  if (!frame || channel < 0 || channel >= output.channels) return std::nullopt;
  return read_event(output, frame + channel * output.frame_size / output.channels, index);
}

/// What a Stream and a PacedStream have in common. One thread at a time may use one, except where noted.
class StreamBase {
 public:
  /// Ends the signal, and produces the rest. Call it again while it returns PULSELINE_OK. Real-time safe.
  Status flush(Output* outputs, std::size_t count) noexcept {
    return pulseline_flush(handle(), outputs, count);
  }
  Status flush(Output& output) noexcept { return flush(&output, 1); }

  /// Goes back to the start of a signal. Parameters keep their values. Real-time safe.
  void reset() noexcept { pulseline_reset(handle()); }

  /// The frames so far of the first input, and of an output less any delay's silence. Real-time safe.
  std::int64_t position() const noexcept { return pulseline_position(handle()); }
  std::int64_t produced(std::size_t output = 0) const noexcept {
    return pulseline_produced(handle(), output);
  }
  /// How many NaNs and infinities the inputs have held. Each was replaced. Real-time safe.
  std::int64_t non_finite_count() const noexcept { return pulseline_non_finite_count(handle()); }
  /// The segment that is going on in a channel of an output, with its end and maximum so far. Real-time safe.
  std::optional<Event> active(std::size_t output = 0, std::int64_t channel = 0) const noexcept {
    Event segment{};
    return pulseline_active(handle(), output, channel, &segment) ? std::optional(segment) : std::nullopt;
  }
  /// How often recurrent state has turned NaN or infinite and started again, and how many numbers of the
  /// outputs were NaN or infinite. Real-time safe.
  std::int64_t restart_count() const noexcept { return pulseline_restart_count(handle()); }
  std::int64_t non_finite_output_count() const noexcept {
    return pulseline_non_finite_output_count(handle());
  }
  /// After PULSELINE_FAULT, its node, frame and cause, and otherwise null. Not real-time safe.
  const char* fault_text() const noexcept { return pulseline_fault_text(handle()); }

  /// Changes a live parameter from the next push on, over `ramp` frames. Real-time safe. It may be called
  /// while another thread pushes, by one thread at a time for each parameter.
  Status set(const char* name, double value, std::int64_t ramp = 0) noexcept {
    return pulseline_set(handle(), name, value, ramp);
  }
  /// The value that it was last set to, if there is such a parameter. Real-time safe, thread safe.
  std::optional<double> get(const char* name) const noexcept {
    double value = 0;
    return pulseline_get(handle(), name, &value) == PULSELINE_OK ? std::optional(value) : std::nullopt;
  }
  /// The frame at which its last change began. Nothing while that waits for a push. Real-time safe, thread
  /// safe.
  std::optional<std::int64_t> changed_at(const char* name) const noexcept {
    std::int64_t frame = -1;
    pulseline_changed_at(handle(), name, &frame);
    return frame < 0 ? std::nullopt : std::optional(frame);
  }

  /// State from which any stream of this pipeline can carry on. A file is replaced atomically. Not real-time
  /// safe.
  std::string save() {
    const void* data = nullptr;
    std::size_t size = 0;
    check(pulseline_save(handle(), &data, &size));
    return {static_cast<const char*>(data), size};
  }
  void save_file(const std::string& path) { check(pulseline_save_file(handle(), path.c_str())); }

  /// After an Error the stream is as it was. No other call may be running on it. Not real-time safe.
  void restore(std::string_view state) { check(pulseline_restore(handle(), state.data(), state.size())); }
  void restore_file(const std::string& path) { check(pulseline_restore_file(handle(), path.c_str())); }

  pulseline_stream* handle() const noexcept { return handle_.get(); }

 protected:
  explicit StreamBase(pulseline_stream* made) : handle_(made, pulseline_stream_free) {}

 private:
  std::unique_ptr<pulseline_stream, void (*)(pulseline_stream*)> handle_;
};

/// One signal going through a pipeline. Its result is aligned with the input, and each frame leaves when
/// ready.
class Stream : public StreamBase {
 public:
  /// Thread safe, not real-time safe.
  explicit Stream(const Pipeline& pipeline) : StreamBase(make(pipeline)) {}

  /// Takes any number of frames, in the pipeline's precision. It stops early if an output is full, or one
  /// input is far ahead of another: offer what was not consumed again. Real-time safe.
  Status push(Input* inputs, std::size_t input_count, Output* outputs, std::size_t output_count) noexcept {
    return pulseline_push(handle(), inputs, input_count, outputs, output_count);
  }
  Status push(Input& input, Output& output) noexcept { return push(&input, 1, &output, 1); }

 private:
  static pulseline_stream* make(const Pipeline& pipeline) {
    pulseline_stream* made = nullptr;
    check(pulseline_stream_new(pipeline.handle(), &made));
    return made;
  }
};

/// A stream for an audio callback. Each block in gives its share of frames out: `delay` frames of silence,
/// and then the result.
class PacedStream : public StreamBase {
 public:
  /// The delay is the least that serves blocks whose sizes are multiples of `block`; 1 allows any size.
  /// Thread safe, not real-time safe.
  PacedStream(const Pipeline& pipeline, std::int64_t block) : StreamBase(make(pipeline, block)) {}

  /// With an interleaved buffer for each port. Real-time safe.
  Status process(const float* const* inputs, std::size_t input_count, float* const* outputs,
                 std::size_t output_count, std::int64_t frames) noexcept {
    return pulseline_process(handle(), inputs, input_count, outputs, output_count, frames);
  }
  Status process(const float* input, float* output, std::int64_t frames) noexcept {
    return process(&input, 1, &output, 1, frames);
  }
  /// With a buffer for each channel. Real-time safe.
  Status process_planar(const float* const* inputs, std::size_t input_count, float* const* outputs,
                        std::size_t output_count, std::int64_t frames) noexcept {
    return pulseline_process_planar(handle(), inputs, input_count, outputs, output_count, frames);
  }

  /// The frames that an output will get, if `frames` are processed next. Real-time safe.
  std::int64_t share(std::size_t output, std::int64_t frames) const noexcept {
    return pulseline_share(handle(), output, frames);
  }
  /// The latency to report to a host, in the output's frames. Real-time safe.
  std::int64_t delay(std::size_t output = 0) const noexcept { return pulseline_delay(handle(), output); }

 private:
  static pulseline_stream* make(const Pipeline& pipeline, std::int64_t block) {
    pulseline_stream* made = nullptr;
    check(pulseline_paced_stream_new(pipeline.handle(), block, &made));
    return made;
  }
};

/// Steps many Streams of one pipeline together, so that weights are read once for several. One thread at a
/// time may use it.
class Batch {
 public:
  /// Thread safe, not real-time safe.
  explicit Batch(const Pipeline& pipeline) : handle_(nullptr, pulseline_batch_free) {
    pulseline_batch* made = nullptr;
    check(pulseline_batch_new(pipeline.handle(), &made));
    handle_.reset(made);
  }

  /// Stream::push for each item, which names its stream by `handle()`. Real-time safe.
  Status push(BatchItem* items, std::size_t count) noexcept {
    return pulseline_batch_push(handle_.get(), items, count);
  }

 private:
  std::unique_ptr<pulseline_batch, void (*)(pulseline_batch*)> handle_;
};

}  // namespace pulseline
