// JavaScript's Stream, which takes all that it is given and returns all that is ready.

#include "config/json/json_values.h"
#include "pulse/run/faint.h"
#include "pulse/run/queued_stream.h"
#include "pulse/run/state_file.h"
#include "web/native/exchange.h"
#include "web/native/results.h"

namespace pl::web {

PULSELINE_EXPORT Result stream_new(const std::shared_ptr<const Plan>* plan) {
  return guarded([&] { return new QueuedStream(*plan); });
}

PULSELINE_EXPORT void stream_free(QueuedStream* stream) { delete stream; }

/// Takes whole frames for an input.
PULSELINE_EXPORT Result stream_offer(QueuedStream* stream, int input) {
  return guarded([&] {
    stream->state().incidents().throw_if_faulted();
    if (stream->has_ended(input))
      throw Error("the stream has been flushed", "call reset() to begin another signal");
    const FrameType& type = stream->plan().inputs[input].type;
    const Frames frames = std::ssize(exchange()) / type.bytes();
    FrameQueue& queue = stream->input(input);
    queue.append(exchange().data(), frames);
    with_type(type.dtype, [&]<class T>(T) {
      flush_faint(reinterpret_cast<T*>(queue.back()) - frames * type.size(), frames * type.size());
    });
  });
}

/// Computes all that it can, and with `is_last` the tail too.
PULSELINE_EXPORT Result stream_advance(QueuedStream* stream, bool is_last) {
  return guarded([&] {
    if (is_last) stream->end_inputs();
    const auto make_room = [&] {
      for (Index i = 0; i < std::ssize(stream->plan().outputs); ++i)
        stream->output(i).reserve(2 * stream->plan().outputs[i].most_frames);
    };
    make_room();
    do {
      stream->advance();
      make_room();
    } while (stream->can_go_on());
    stream->state().incidents().throw_if_faulted();
  });
}

/// Replies with all that waits at an output.
PULSELINE_EXPORT Result stream_take(QueuedStream* stream, int output) {
  return guarded([&] {
    const Port& port = stream->plan().outputs[output];
    FrameQueue& queue = stream->output(output);
    exchange() = encode_frames(port, port.type.dtype, queue.front(), stream->delivered(output), queue.size());
    queue.pop(queue.size());
  });
}

/// Replies with the segments that are going on at an output.
PULSELINE_EXPORT Result stream_active(QueuedStream* stream, int output) {
  return guarded([&] {
    const Port& port = stream->plan().outputs[output];
    exchange().clear();
    for (Index channel = 0; channel < port.channels(); ++channel) {
      if (const auto segment = stream->state().active(output, channel))
        append_event(exchange(), port, channel, *segment);
    }
  });
}

/// Replies with a JSON list of sentences.
PULSELINE_EXPORT Result stream_warnings(QueuedStream* stream) {
  return guarded([&] {
    std::vector<std::string> warnings = stream->state().incidents().warnings();
    if (const std::int64_t count = stream->state().non_finite_count(); count > 0)
      warnings.push_back(std::to_string(count) +
                         " samples of the input were NaN or infinite, and were replaced");
    if (stream->status() == StreamStatus::TooShort)
      warnings.emplace_back("the input is too short to pad by reflection, so frames are missing");
    exchange() = Json(warnings).dump(-1, ' ', false, Json::error_handler_t::replace);
  });
}

PULSELINE_EXPORT void stream_reset(QueuedStream* stream) { stream->reset(); }

PULSELINE_EXPORT double stream_position(QueuedStream* stream) {
  return static_cast<double>(stream->received(0));
}

PULSELINE_EXPORT void stream_set(QueuedStream* stream, int parameter, double value, double ramp) {
  stream->state().set(parameter, value, static_cast<Frames>(ramp));
}

PULSELINE_EXPORT double stream_get(QueuedStream* stream, int parameter) {
  return stream->state().parameter(parameter);
}

PULSELINE_EXPORT Result stream_save(QueuedStream* stream) {
  return guarded([&] { exchange() = encode_state(stream->save()); });
}

PULSELINE_EXPORT Result stream_restore(QueuedStream* stream) {
  return guarded([&] { stream->restore(decode_state(exchange())); });
}

}  // namespace pl::web
