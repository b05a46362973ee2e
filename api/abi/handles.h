#pragma once

#include <pulseline/pulseline.h>

#include <variant>

#include "pulse/run/paced_stream.h"

// What stands behind the C interface's opaque handles.

struct pulseline_pipeline {
  explicit pulseline_pipeline(std::shared_ptr<const pl::Plan> loaded);
  pulseline_pipeline(const pulseline_pipeline&) = delete;

  std::shared_ptr<const pl::Plan> plan;
  pulseline_info info;
  /// What `info` points to.
  std::vector<pulseline_port> ports;
  std::vector<std::vector<const char*>> labels;
  std::vector<const pulseline_port*> port_pointers;
  std::vector<pulseline_parameter> parameters;
  std::vector<const pulseline_parameter*> parameter_pointers;
};

struct pulseline_stream {
  template <class Kind>
  explicit pulseline_stream(Kind made)
      : stream(std::move(made)), inputs(plan().inputs.size()), outputs(plan().outputs.size()) {}

  const pl::QueuedStream& queues() const {
    const auto* paced = std::get_if<pl::PacedStream>(&stream);
    return paced ? paced->queues() : *std::get_if<pl::QueuedStream>(&stream);
  }
  const pl::Plan& plan() const { return queues().plan(); }

  /// Copies a call's arguments into `inputs` and `outputs`. False if they do not suit the plan.
  bool accept(const pulseline_input* given, std::size_t count) noexcept;
  bool accept(const pulseline_output* given, std::size_t count) noexcept;
  /// Copies the results back. `to_inputs` is null for a flush.
  pulseline_status report(pl::StreamStatus status, pulseline_input* to_inputs,
                          pulseline_output* to_outputs) const noexcept;

  std::variant<pl::QueuedStream, pl::PacedStream> stream;
  std::vector<pl::InputChunk> inputs;
  std::vector<pl::OutputChunk> outputs;
  /// The last result of pulseline_save.
  std::string saved;
  /// Whether the batch that is being checked has named this stream already.
  bool is_listed = false;
};

namespace pl::abi {

/// Keeps the message of the exception that is being handled, for pulseline_status_text.
pulseline_status note_exception() noexcept;

/// Calls `action`, and turns whatever it throws into a status.
template <class Action>
pulseline_status guarded(const Action& action) noexcept {
  try {
    action();
    return PULSELINE_OK;
  } catch (...) {
    return note_exception();
  }
}

}  // namespace pl::abi
