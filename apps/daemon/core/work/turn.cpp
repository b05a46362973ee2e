#include "apps/daemon/core/work/turn.h"

#include <fmt/format.h>

#include "engine/error.h"

namespace pl {
namespace {

Refusal unknown_parameter(const std::string& name, const Plan& plan) {
  std::vector<std::string> names;
  for (const GraphParameter& parameter : plan.parameters) names.push_back(parameter.name);
  return {reasons::kBadRequest, fmt::format("there is no parameter '{}'", name),
          names.empty() ? "declare it under \"parameters\" in the pipeline" : suggest(name, names)};
}

}  // namespace

void Turn::begin() {
  first_plan_ = stream->plan();
  had_warnings_ = stream->incidents().has_warnings();
  if (abandons_successor) stream->abandon_successor();
  if (next_plan) {
    saved_for_successor = stream->save();
    stream->expect_successor(next_plan);
  }
  if (successor) stream->adopt(std::move(successor));
  if (cuts_over) stream->cut_over();

  stream->begin_round(allowance);
  const Plan& plan = *stream->plan();
  const Frames start = stream->position();
  for (ParameterChange& change : orders.changes) {
    change.frame = start;
    if (stream->set(change.name, change.value, change.ramp)) {
      messages.emplace_back(change);
    } else {
      messages.emplace_back(Problem{unknown_parameter(change.name, plan), false, start});
    }
  }
  for (const InputBlock& block : orders.blocks) stream->write(block);
  if (orders.flush) stream->flush();
  frames = stream->position() - start;
}

void Turn::finish() {
  if (auto changeover = stream->take_changeover()) messages.emplace_back(Reload{std::move(*changeover)});
  std::vector<ReloadableStream::Output> results = stream->collect();
  for (Index output = 0; output < std::ssize(results); ++output)
    add_output(output, std::move(results[output]));

  const ResumableStream& current = stream->current();
  has_new_plan = stream->plan() != first_plan_;
  const Incidents incidents = stream->incidents();
  if (!had_warnings_) warnings = incidents.warnings();
  if (incidents.fault) {
    const Frames frame = current.origin() + current.state().position();
    messages.emplace_back(Problem{as_refusal(incidents.fault_error()), true, frame});
  } else if (stream->is_finished()) {
    messages.emplace_back(End{stream->position(), stream->collected(), current.non_finite_count(),
                              current.status() == StreamStatus::TooShort, incidents.restarts,
                              incidents.non_finite_outputs});
  } else if (!stream->is_fading() && !stream->is_flushed() && (saves || (saves_new_plan && has_new_plan))) {
    saved = stream->save();
  }
}

void Turn::add_output(Index output, ReloadableStream::Output result) {
  const Port& port = stream->plan()->outputs[output];
  OutputBlock message{output, result.start, result.start + result.frames.size()};
  if (port.events == EventKind::None) {
    message.frames = std::move(result.frames);
  } else {
    for_each_event(port.type, result.frames.data(), message.start, result.frames.size(),
                   [&](Frames t, Index channel, const Event& event) {
                     message.events.push_back({t, event, channel});
                   });
  }
  if (!message.frames.bytes().empty() || !message.events.empty()) messages.emplace_back(std::move(message));
}

}  // namespace pl
