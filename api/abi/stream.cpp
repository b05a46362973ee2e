#include "api/abi/handles.h"

namespace pl::abi {
namespace {

template <class Make>
pulseline_status make_stream(const pulseline_pipeline* pipeline, pulseline_stream** stream,
                             const Make& make) {
  if (stream) *stream = nullptr;
  if (!pipeline || !stream) return PULSELINE_BAD_CALL;
  return guarded([&] { *stream = new pulseline_stream(make()); });
}

enum class Layout { Interleaved, Planar };

/// Whether there is a buffer for each port or channel. One that will get no frames may be null.
bool has_buffers(const float* const* buffers, std::size_t count, std::span<const Port> ports, Layout layout) {
  std::size_t next = 0;
  for (const Port& port : ports) {
    for (Index left = layout == Layout::Planar ? port.type.size() : 1; left > 0; --left, ++next) {
      if (!buffers || next >= count || (!buffers[next] && port.ratio.up != 0)) return false;
    }
  }
  return next == count;
}

pulseline_status process(pulseline_stream* stream, const float* const* inputs, std::size_t input_count,
                         float* const* outputs, std::size_t output_count, Frames frames, Layout layout) {
  auto* paced = stream ? std::get_if<PacedStream>(&stream->stream) : nullptr;
  if (!paced || frames < 0) return PULSELINE_BAD_CALL;
  // Some hosts call with no frames and no buffers.
  if (frames == 0) return PULSELINE_OK;
  if (!has_buffers(inputs, input_count, paced->plan().inputs, layout) ||
      !has_buffers(outputs, output_count, paced->plan().outputs, layout))
    return PULSELINE_BAD_CALL;
  if (layout == Layout::Planar) {
    paced->process_planar(inputs, outputs, frames);
  } else {
    paced->process(inputs, outputs, frames);
  }
  return paced->state().incidents().fault ? PULSELINE_FAULT : PULSELINE_OK;
}

const PacedStream* paced_with_output(const pulseline_stream* stream, std::size_t output) {
  return stream && output < stream->outputs.size() ? std::get_if<PacedStream>(&stream->stream) : nullptr;
}

}  // namespace
}  // namespace pl::abi

bool pulseline_stream::accept(const pulseline_input* given, std::size_t count) noexcept {
  if (!given || count != inputs.size()) return false;
  for (std::size_t i = 0; i < count; ++i) {
    if (given[i].frames < 0 || (given[i].frames > 0 && !given[i].data)) return false;
    inputs[i] = {given[i].data, given[i].frames, given[i].last != 0};
  }
  return true;
}

bool pulseline_stream::accept(const pulseline_output* given, std::size_t count) noexcept {
  if (!given || count != outputs.size()) return false;
  for (std::size_t i = 0; i < count; ++i) {
    if (given[i].capacity < 0 || (given[i].capacity > 0 && !given[i].data)) return false;
    outputs[i] = {given[i].data, given[i].capacity};
  }
  return true;
}

pulseline_status pulseline_stream::report(pl::StreamStatus status, pulseline_input* to_inputs,
                                          pulseline_output* to_outputs) const noexcept {
  for (std::size_t i = 0; to_inputs && i < inputs.size(); ++i) to_inputs[i].consumed = inputs[i].consumed;
  for (std::size_t i = 0; i < outputs.size(); ++i) to_outputs[i].produced = outputs[i].produced;
  if (status == pl::StreamStatus::Open) return PULSELINE_OK;
  if (status == pl::StreamStatus::Faulted) return PULSELINE_FAULT;
  return status == pl::StreamStatus::Finished ? PULSELINE_FINISHED : PULSELINE_TOO_SHORT;
}

pulseline_status pulseline_stream_new(const pulseline_pipeline* pipeline, pulseline_stream** stream) {
  return pl::abi::make_stream(pipeline, stream, [&] { return pl::QueuedStream(pipeline->plan); });
}

pulseline_status pulseline_paced_stream_new(const pulseline_pipeline* pipeline, int64_t block,
                                            pulseline_stream** stream) {
  return pl::abi::make_stream(pipeline, stream, [&] { return pl::PacedStream(pipeline->plan, block); });
}

void pulseline_stream_free(pulseline_stream* stream) { delete stream; }

pulseline_status pulseline_push(pulseline_stream* stream, pulseline_input* inputs, size_t input_count,
                                pulseline_output* outputs, size_t output_count) {
  auto* queued = stream ? std::get_if<pl::QueuedStream>(&stream->stream) : nullptr;
  if (!queued || !stream->accept(inputs, input_count) || !stream->accept(outputs, output_count))
    return PULSELINE_BAD_CALL;
  return stream->report(queued->push(stream->inputs, stream->outputs), inputs, outputs);
}

pulseline_status pulseline_flush(pulseline_stream* stream, pulseline_output* outputs, size_t output_count) {
  if (!stream || !stream->accept(outputs, output_count)) return PULSELINE_BAD_CALL;
  const auto flush = [&](auto& kind) { return kind.flush(stream->outputs); };
  return stream->report(std::visit(flush, stream->stream), nullptr, outputs);
}

void pulseline_reset(pulseline_stream* stream) {
  if (stream) std::visit([](auto& kind) { kind.reset(); }, stream->stream);
}

int64_t pulseline_position(const pulseline_stream* stream) {
  return stream ? stream->queues().received(0) : -1;
}

int64_t pulseline_produced(const pulseline_stream* stream, size_t output) {
  return stream && output < stream->outputs.size() ? stream->queues().delivered(output) : -1;
}

int64_t pulseline_non_finite_count(const pulseline_stream* stream) {
  return stream ? stream->queues().state().non_finite_count() : -1;
}

int pulseline_active(const pulseline_stream* stream, size_t output, int64_t channel,
                     pulseline_event* segment) {
  if (!stream || output >= stream->outputs.size()) return 0;
  const pl::Port& port = stream->plan().outputs[output];
  if (channel < 0 || channel >= port.channels()) return 0;
  const std::optional<pl::Event> found =
      stream->queues().state().active(static_cast<pl::Index>(output), channel);
  if (!found) return 0;
  const pl::Ratio to_input = port.ratio.inverse();
  if (segment) *segment = {to_input.floor_of(found->start), to_input.floor_of(found->end), found->value};
  return 1;
}

int64_t pulseline_restart_count(const pulseline_stream* stream) {
  return stream ? stream->queues().state().incidents().restarts : -1;
}

int64_t pulseline_non_finite_output_count(const pulseline_stream* stream) {
  return stream ? stream->queues().state().incidents().non_finite_outputs : -1;
}

const char* pulseline_fault_text(const pulseline_stream* stream) {
  if (!stream) return nullptr;
  const pulseline_status status =
      pl::abi::guarded([&] { stream->queues().state().incidents().throw_if_faulted(); });
  return status == PULSELINE_OK ? nullptr : pulseline_status_text(status);
}

pulseline_status pulseline_process(pulseline_stream* stream, const float* const* inputs, size_t input_count,
                                   float* const* outputs, size_t output_count, int64_t frames) {
  return pl::abi::process(stream, inputs, input_count, outputs, output_count, frames,
                          pl::abi::Layout::Interleaved);
}

pulseline_status pulseline_process_planar(pulseline_stream* stream, const float* const* inputs,
                                          size_t input_count, float* const* outputs, size_t output_count,
                                          int64_t frames) {
  return pl::abi::process(stream, inputs, input_count, outputs, output_count, frames,
                          pl::abi::Layout::Planar);
}

int64_t pulseline_share(const pulseline_stream* stream, size_t output, int64_t frames) {
  const pl::PacedStream* paced = pl::abi::paced_with_output(stream, output);
  return paced && frames >= 0 ? paced->share(output, frames) : -1;
}

int64_t pulseline_delay(const pulseline_stream* stream, size_t output) {
  const pl::PacedStream* paced = pl::abi::paced_with_output(stream, output);
  return paced ? paced->delay(output) : -1;
}
