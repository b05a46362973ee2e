#include "api/abi/handles.h"
#include "engine/error.h"

namespace pl::abi {
namespace {

/// It has no destructor, which would keep a plug-in's library from being unloaded, and needs no allocation.
thread_local char last_message[4096];

pulseline_status keep(std::string_view message, pulseline_status status) {
  last_message[message.copy(last_message, sizeof(last_message) - 1)] = '\0';
  return status;
}

}  // namespace

pulseline_status note_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(error.what(), PULSELINE_REFUSED);
  } catch (const std::bad_alloc&) {
    return keep("there is not enough memory; use a smaller pulse, or fewer streams", PULSELINE_FAILED);
  } catch (const std::exception& failure) {
    return keep(failure.what(), PULSELINE_FAILED);
  } catch (...) {
    return keep("an unknown failure", PULSELINE_FAILED);
  }
}

}  // namespace pl::abi

const char* pulseline_status_text(pulseline_status status) {
  switch (status) {
    case PULSELINE_OK: return "ok";
    case PULSELINE_FINISHED: return "the signal has ended, and every frame has been produced";
    case PULSELINE_TOO_SHORT:
      return "the input is too short to pad by reflection, so frames are missing; give a longer one";
    case PULSELINE_BAD_CALL:
      return "an argument is null, negative or not finite, or does not suit the stream; "
             "check the call against pulseline_describe, and process only a paced stream";
    case PULSELINE_UNKNOWN_NAME: return "there is no such parameter; pulseline_describe lists them";
    case PULSELINE_FAULT:
      return "the stream has stopped at a frame that has no result; pulseline_fault_text names it";
    case PULSELINE_REFUSED:
    case PULSELINE_FAILED: return pl::abi::last_message;
  }
  return "an unknown status";
}

const char* pulseline_version() { return PULSELINE_VERSION; }
