#include "apps/daemon/core/turn.h"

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

std::vector<Leg*> Turn::begin() {
  first_plan_ = stream->leg().plan();
  had_warnings_ = stream->leg().state().incidents().has_warnings();
  if (cuts_fade) stream->cut_fade();
  if (abandons_successor) stream->abandon_successor();
  if (successor) stream->adopt(std::move(successor));
  if (prepare_for) warmup = stream->prepare(prepare_for);

  const Plan& plan = *stream->leg().plan();
  const Frames start = stream->position();
  for (ParameterChange& change : orders.changes) {
    change.frame = start;
    if (stream->set(change.name, change.value, change.ramp)) {
      messages.emplace_back(change);
    } else {
      messages.emplace_back(Problem{unknown_parameter(change.name, plan), false, start});
    }
  }
  inputs = decode_samples(plan, orders.samples);
  std::vector<Leg*> legs = stream->offer(inputs, orders.flush);
  frames = stream->position() - start;
  return legs;
}

void Turn::finish() {
  if (auto changeover = stream->take_changeover()) messages.emplace_back(Reload{std::move(*changeover)});
  std::vector<ReloadableStream::Block> blocks = stream->collect();
  for (Index output = 0; output < std::ssize(blocks); ++output) add_output(output, std::move(blocks[output]));

  Leg& leg = stream->leg();
  has_new_leg = leg.plan() != first_plan_;
  const Incidents& incidents = leg.state().incidents();
  if (!had_warnings_) warnings = incidents.warnings();
  if (incidents.fault) {
    messages.emplace_back(Problem{as_refusal(incidents.fault_error()), true, leg.position()});
  } else if (leg.status() != StreamStatus::Open) {
    messages.emplace_back(End{stream->position(), stream->collected(), leg.state().non_finite_count(),
                              leg.status() == StreamStatus::TooShort, incidents.restarts,
                              incidents.non_finite_outputs});
  } else if (!stream->is_fading() && (saves || (saves_new_leg && has_new_leg))) {
    saved = stream->save();
  }
}

void Turn::add_output(Index output, ReloadableStream::Block block) {
  const Port& port = stream->leg().plan()->outputs[output];
  OutputBlock message{output, block.start, block.start + block.count};
  if (port.events == EventKind::None) {
    message.bytes = std::move(block.bytes);
  } else {
    with_type(port.type.dtype, [&]<class T>(T) {
      const auto* frame = reinterpret_cast<const T*>(block.bytes.data());
      for (Frames t = message.start; t < message.end; ++t, frame += kEventFrameSize) {
        if (const std::optional<Event> event = read_event(frame, t)) message.events.push_back({t, *event});
      }
    });
  }
  if (!message.bytes.empty() || !message.events.empty()) messages.emplace_back(std::move(message));
}

}  // namespace pl
