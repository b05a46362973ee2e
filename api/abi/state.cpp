// Live parameters and saved state.

#include "api/abi/handles.h"
#include "api/os/atomic_file.h"
#include "config/file_contents.h"
#include "engine/error.h"
#include "pulse/run/state_file.h"

namespace pl::abi {
namespace {

/// Calls `action` with the number of the named parameter.
template <class Action>
pulseline_status with_parameter(const pulseline_stream* stream, const char* name, const Action& action) {
  if (!stream || !name) return PULSELINE_BAD_CALL;
  const std::vector<GraphParameter>& parameters = stream->plan().parameters;
  const auto found = std::find_if(parameters.begin(), parameters.end(),
                                  [&](const GraphParameter& each) { return each.name == name; });
  if (found == parameters.end()) return PULSELINE_UNKNOWN_NAME;
  return action(found - parameters.begin()) ? PULSELINE_OK : PULSELINE_BAD_CALL;
}

std::string save(pulseline_stream& stream) {
  return encode_state(std::visit([](auto& kind) { return kind.save(); }, stream.stream));
}

void restore(pulseline_stream& stream, std::string_view bytes) {
  std::visit([&](auto& kind) { kind.restore(decode_state(bytes)); }, stream.stream);
}

}  // namespace
}  // namespace pl::abi

pulseline_status pulseline_set(pulseline_stream* stream, const char* name, double value, int64_t ramp) {
  return pl::abi::with_parameter(stream, name, [&](pl::Index parameter) {
    return std::visit([&](auto& kind) { return kind.state().set(parameter, value, ramp); }, stream->stream);
  });
}

pulseline_status pulseline_get(const pulseline_stream* stream, const char* name, double* value) {
  return pl::abi::with_parameter(stream, name, [&](pl::Index parameter) {
    if (value) *value = stream->queues().state().parameter(parameter);
    return value != nullptr;
  });
}

pulseline_status pulseline_changed_at(const pulseline_stream* stream, const char* name, int64_t* frame) {
  return pl::abi::with_parameter(stream, name, [&](pl::Index parameter) {
    if (frame) *frame = stream->queues().state().changed_at(parameter).value_or(-1);
    return frame != nullptr;
  });
}

pulseline_status pulseline_save(pulseline_stream* stream, const void** data, size_t* size) {
  if (!stream || !data || !size) return PULSELINE_BAD_CALL;
  return pl::abi::guarded([&] {
    stream->saved = pl::abi::save(*stream);
    *data = stream->saved.data();
    *size = stream->saved.size();
  });
}

pulseline_status pulseline_save_file(pulseline_stream* stream, const char* path) {
  if (!stream || !path) return PULSELINE_BAD_CALL;
  return pl::abi::guarded([&] { pl::replace_file(path, pl::abi::save(*stream)); });
}

pulseline_status pulseline_restore(pulseline_stream* stream, const void* data, size_t size) {
  if (!stream || (!data && size > 0)) return PULSELINE_BAD_CALL;
  return pl::abi::guarded([&] { pl::abi::restore(*stream, {static_cast<const char*>(data), size}); });
}

pulseline_status pulseline_restore_file(pulseline_stream* stream, const char* path) {
  if (!stream || !path) return PULSELINE_BAD_CALL;
  return pl::abi::guarded([&] {
    pl::at_place(path, [&] { pl::abi::restore(*stream, pl::read_file(path, stream->plan().limits)); });
  });
}
