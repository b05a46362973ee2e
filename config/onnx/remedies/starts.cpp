#include "config/onnx/remedies/starts.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "engine/error.h"

namespace pl::onnx {
namespace {

Shape axes_to_try(const InputRole& role, bool has_state) {
  constexpr std::size_t kMost = 3;
  const std::vector<Dimension>& shape = dimensions_of(*role.input);
  // A model that carries state may take one frame a call.
  for (Index axis = std::ssize(shape) - 1; has_state && role.kind == InputRole::Kind::Fixed && axis > 0;
       --axis) {
    if (shape[axis].size == 1) return {axis};
  }
  Shape axes = role.axes;
  for (Index axis = 0; role.axes.empty() && axis < std::ssize(shape); ++axis) {
    if (shape[axis].size != 1) axes.push_back(axis);
  }
  // With no file to say otherwise, each item of a batch could be a frame.
  if (role.kind == InputRole::Kind::Fixed && !role.is_fed && !role.axes.empty() && !shape[0].size)
    axes.push_back(0);
  axes.resize(std::min(axes.size(), kMost));
  return axes;
}

}  // namespace

std::vector<Proposal> settle_inputs(OnnxFile& file, const Proposal& proposal) {
  const std::vector<InputRole> roles = file.ports_of(proposal.change.variant()).inputs;
  const auto open = std::find_if(roles.begin(), roles.end(), [](const InputRole& role) {
    return role.kind == InputRole::Kind::Ambiguous || role.kind == InputRole::Kind::Fixed;
  });
  if (open == roles.end()) return give_side_inputs(file, proposal, roles);
  if (!proposal.purpose.empty()) return {};
  const std::string name = open->input->name;
  const bool has_state = std::any_of(
      roles.begin(), roles.end(), [&](const InputRole& role) { return seems_state(role, file.expected()); });
  std::vector<Proposal> proposals;
  for (const Index axis : axes_to_try(*open, has_state)) {
    Proposal along{proposal.change, fmt::format("to stream along axis {}", axis)};
    if (axis == 0 && open->kind == InputRole::Kind::Fixed && !dimensions_of(*open->input)[0].size)
      along.purpose = fmt::format("if each frame of your signal is {}",
                                  to_string(frame_shape_of(sizes_of(*open->input))));
    along.change.set("axis", Shape{axis});
    for (const Proposal& settled : settle_inputs(file, along)) {
      if (!settled.change.constants().contains(name)) proposals.push_back(settled);
    }
  }
  return proposals;
}

std::vector<Proposal> give_side_inputs(const OnnxFile& file, const Proposal& proposal,
                                       std::vector<InputRole> roles) {
  std::erase_if(roles, [](const InputRole& role) { return role.kind != InputRole::Kind::Side; });
  std::vector<std::string> lengths;
  for (const InputRole& role : roles) {
    if (may_be_length(*role.input) && !file.expected().tested_for(role.input->name))
      lengths.push_back(role.input->name);
  }
  const auto is_named_so = [](const std::string& name) { return mentions(name, {"len"}); };
  if (std::any_of(lengths.begin(), lengths.end(), is_named_so))
    std::erase_if(lengths, std::not_fn(is_named_so));
  const auto give_others = [&](Proposal given, const std::vector<std::string>& taken) {
    for (const InputRole& role : roles) {
      const std::string& name = role.input->name;
      if (std::count(taken.begin(), taken.end(), name) == 0)
        given.change.add_constant(name, file.expected().tested_for(name).value_or(0));
    }
    return given;
  };
  if (lengths.empty()) return {give_others(proposal, {})};
  Proposal with_lengths = proposal;
  extend(with_lengths, fmt::format("if {} is the clip's length, and so no --constant", quoted_list(lengths)))
      .change.add_names("lengths", lengths);
  return {give_others(with_lengths, lengths), give_others(proposal, {})};
}

bool may_be_length(const InputData& input) {
  return input.element == Element::Integer && input.shape && input.shape->size() <= 1 &&
         element_count(sizes_of(input)) == 1;
}

}  // namespace pl::onnx
