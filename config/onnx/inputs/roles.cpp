#include "config/onnx/inputs/roles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/error.h"

namespace pl::onnx {
namespace {

using Role = InputRole::Kind;

Shape axes_where(const InputData& input, const std::function<bool(Index, const Dimension&)>& holds) {
  Shape axes;
  for (Index axis = 0; const Dimension& dimension : dimensions_of(input)) {
    if (holds(axis, dimension)) axes.push_back(axis);
    ++axis;
  }
  return axes;
}

Shape symbolic_axes(const InputData& input) {
  return axes_where(input, [](Index, const Dimension& axis) { return !axis.size; });
}

/// Whether the frames that it is fed are what is left of its shape without this axis.
bool frames_fit(const InputRole& role, Index time) {
  Shape rest = sizes_of(*role.input);
  rest.erase(rest.begin() + time);
  // A table's row fills a frame of any shape.
  return role.frame && (without_unit_axes(*role.frame) == without_unit_axes(rest) ||
                        role.frame == Shape{element_count(rest)});
}

/// The axis along which a conv or a recurrent layer works.
std::optional<Index> sliding_axis(const InputData& input, const InputEvidence& evidence) {
  const Expectation* expected = evidence.expected.of(input.name);
  const bool applies = expected && expected->is_sure && expected->axes.size() == dimensions_of(input).size();
  return applies ? expected->time() : std::nullopt;
}

/// The fixed axes that could be time, narrowed by each piece of evidence that leaves any.
Shape likely_fixed_axes(const InputRole& role, const InputEvidence& evidence) {
  const std::vector<Dimension>& shape = dimensions_of(*role.input);
  Shape axes = axes_where(*role.input, [&](Index, const Dimension& axis) {
    return axis.size > 1 || (axis.size && axis.size == evidence.window);
  });
  const auto narrow = [&](const auto& fits) {
    if (std::any_of(axes.begin(), axes.end(), fits)) std::erase_if(axes, std::not_fn(fits));
  };
  narrow([&](Index axis) { return shape[axis].size == evidence.window; });
  narrow([&](Index axis) { return frames_fit(role, axis); });
  narrow([&](Index axis) { return sliding_axis(*role.input, evidence) == axis; });
  return axes;
}

void take_fixed_axis(InputRole& role, const InputEvidence& evidence) {
  role.axes = likely_fixed_axes(role, evidence);
  const bool is_inner = std::count(evidence.inner.begin(), evidence.inner.end(), role.input->name) > 0;
  const bool is_settled =
      role.axes.size() == 1 && (dimensions_of(*role.input)[role.axes[0]].size == evidence.window ||
                                (is_inner && sliding_axis(*role.input, evidence) == role.axes[0]));
  role.kind = is_settled ? Role::Signal : Role::Fixed;
}

/// For an input whose only symbolic axis is its first, as in [batch, 30, 9]. Rows of features, as in
/// [batch, 9], are a signal unless something speaks against it.
bool may_be_batch(const InputRole& role, const InputEvidence& evidence) {
  const InputData& input = *role.input;
  const std::optional<Index> sliding = sliding_axis(input, evidence);
  const Shape others = likely_fixed_axes(role, evidence);
  if (others.empty() || sliding == 0 || frames_fit(role, 0) || is_named_like_time(dimensions_of(input)[0]))
    return false;
  constexpr Index kMostFeatures = 4096;
  const Shape item = without_unit_axes(sizes_of(input));
  if (item.empty()) return false;
  return sliding || item.size() > 1 || item[0] > kMostFeatures || frames_fit(role, others[0]) ||
         dimensions_of(input)[others[0]].size == evidence.window;
}

/// Goes by the input alone. `batches` are the names that other inputs give to a batch.
void find_axes(InputRole& role, std::optional<Index> stated, const std::set<std::string>& batches,
               const InputEvidence& evidence) {
  const std::vector<Dimension>& shape = dimensions_of(*role.input);
  const Index rank = std::ssize(shape);
  if (stated) {
    role.axes = *stated >= -rank && *stated < rank ? Shape{(*stated + rank) % rank} : Shape{};
    role.kind = role.axes.empty() ? Role::Fixed : Role::Signal;
    return;
  }
  role.axes = symbolic_axes(*role.input);
  if (role.axes.empty()) return take_fixed_axis(role, evidence);
  if (role.axes.size() > 1 && role.axes[0] == 0) {
    // A recurrent layer takes [time, batch, features], and some models leave their inputs so.
    const std::optional<Index> sliding = sliding_axis(*role.input, evidence);
    const bool is_time_first =
        sliding ? sliding == 0
                : is_named_like_time(shape[0]) &&
                      std::none_of(role.axes.begin() + 1, role.axes.end(),
                                   [&](Index axis) { return is_named_like_time(shape[axis]); });
    role.axes = is_time_first ? Shape{0} : Shape(role.axes.begin() + 1, role.axes.end());
  }
  if (role.axes.size() > 1)
    std::erase_if(role.axes, [&](Index axis) { return batches.contains(shape[axis].name); });
  if (role.axes.empty()) return take_fixed_axis(role, evidence);
  role.kind = role.axes.size() == 1 ? Role::Signal : Role::Ambiguous;
}

bool has_only_leading_axis(const InputRole& role) {
  return role.axes == Shape{0} && symbolic_axes(*role.input) == Shape{0};
}

/// How surely an input is a signal, for comparing it with another.
std::pair<int, Index> standing(const InputRole& role, const InputEvidence& evidence) {
  const Shape sizes = sizes_of(*role.input);
  if (seems_state(role, evidence.expected) || role.axes.empty()) return {0, 0};
  if (role.kind == Role::Fixed) return {1, element_count(sizes)};
  if (dimensions_of(*role.input)[role.axes[0]].size)
    return {2, sizes[role.axes[0]] > 1 ? std::ssize(sizes) : 0};
  if (!has_only_leading_axis(role) || is_named_like_time(dimensions_of(*role.input)[0])) return {4, 0};
  return {3, std::ssize(without_unit_axes(sizes))};
}

bool share_time_axis(const InputRole& a, const InputRole& b) {
  const auto name_of = [](const InputRole& role) { return dimensions_of(*role.input)[role.axes[0]].name; };
  return a.kind == Role::Signal && b.kind == Role::Signal && !name_of(a).empty() && name_of(a) == name_of(b);
}

bool is_side_input(const InputRole& role, const InputRole& main, const InputEvidence& evidence) {
  if (role.axes.empty()) return true;
  // A layer that steps across a frame may start from a signal, if that is fed and has a time axis.
  if (seems_state(role, evidence.expected)) {
    const Dimension& axis = dimensions_of(*role.input)[role.axes[0]];
    const bool is_batch = !axis.name.empty() && axis.name == dimensions_of(*main.input)[0].name;
    const bool is_as_long = !axis.size || axis.size == dimensions_of(*main.input)[main.axes[0]].size;
    return !share_time_axis(role, main) && !(role.is_fed && is_as_long && !is_batch);
  }
  if (main.kind == Role::Fixed || role.kind == Role::Ambiguous) return false;
  if (role.kind == Role::Fixed) return !role.is_fed;
  const std::vector<Dimension>& main_shape = dimensions_of(*main.input);
  const Dimension& time = main_shape[main.axes[0]];
  const Dimension& own = dimensions_of(*role.input)[role.axes[0]];
  if (own.size) {
    if (own.size == time.size || own.size == evidence.window) return false;
    return own.size == 1 || (!role.is_fed && (!time.size || role.input->shape->size() < main_shape.size()));
  }
  if (share_time_axis(role, main)) return false;
  const auto is_own = [&](const Dimension& axis) {
    return !axis.size && !own.name.empty() && axis.name == own.name;
  };
  if (std::any_of(main_shape.begin(), main_shape.end(), is_own))
    return main.kind == Role::Signal || is_own(main_shape[0]);
  if (role.is_fed || is_named_like_time(own)) return false;
  return has_only_leading_axis(role) && main.axes[0] != 0;
}

/// Takes a leading axis for a batch wherever nothing bears out that it is time.
void settle_leading_axes(std::vector<InputRole>& roles, const InputRole& main,
                         const InputEvidence& evidence) {
  if (!has_only_leading_axis(main) || !may_be_batch(main, evidence)) return;
  Shape axes;
  for (const InputRole& role : roles) axes.push_back(role.axes.empty() ? 0 : role.axes[0]);
  if (evidence.works_along && evidence.works_along(axes)) return;
  const std::size_t rank = dimensions_of(*main.input).size();
  for (InputRole& role : roles) {
    if (has_only_leading_axis(role) && dimensions_of(*role.input).size() == rank)
      take_fixed_axis(role, evidence);
  }
}

/// In [a, b, 9], `a` is taken for a batch. It is time after all if the model works along it, and not along
/// `b`.
void settle_time_before_batch(std::vector<InputRole>& roles, const InputRole& main,
                              const InputEvidence& evidence) {
  const std::vector<Dimension>& shape = dimensions_of(*main.input);
  const Dimension& chosen = shape[main.axes[0]];
  const bool is_open = main.kind == Role::Signal && main.axes[0] != 0 && !shape[0].size && !chosen.size &&
                       !mentions(shape[0].name, {"batch"}) && !is_named_like_time(chosen) &&
                       !sliding_axis(*main.input, evidence);
  if (!is_open || !evidence.works_along) return;
  Shape inner;
  Shape leading;
  for (const InputRole& role : roles) {
    inner.push_back(role.axes.empty() ? 0 : role.axes[0]);
    const Shape symbolic = symbolic_axes(*role.input);
    const bool is_alike =
        symbolic.size() > 1 && symbolic[0] == 0 && dimensions_of(*role.input)[0].name == shape[0].name;
    leading.push_back(is_alike ? 0 : inner.back());
  }
  if (!evidence.works_along(leading) || evidence.works_along(inner)) return;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (leading[i] != inner[i]) roles[i].axes = {0};
  }
}

}  // namespace

void find_roles(std::vector<InputRole>& roles, const InputEvidence& evidence) {
  const Shape& stated = evidence.axes;
  if (stated.size() > 1 && stated.size() != roles.size()) {
    throw Error(fmt::format("'axis' has {} entries for {} inputs", stated.size(), roles.size()),
                "give one for all, or one for each input that has no other value");
  }
  std::set<std::string> batches;
  for (const InputRole& role : roles) {
    const Shape symbolic =
        at_place(fmt::format("input '{}'", role.input->name), [&] { return symbolic_axes(*role.input); });
    if (symbolic.size() == 2 && symbolic[0] == 0 && !is_named_like_time(role.input->shape->front()))
      batches.insert(role.input->shape->front().name);
  }
  batches.erase("");
  for (std::size_t i = 0; i < roles.size(); ++i)
    find_axes(roles[i], stated.empty() ? std::nullopt : std::optional(stated[i % stated.size()]), batches,
              evidence);
  if (roles.empty() || stated.size() > 1) return;

  const InputRole& main = *std::max_element(roles.begin(), roles.end(), [&](const auto& a, const auto& b) {
    return standing(a, evidence) < standing(b, evidence);
  });
  if (main.axes.empty()) return;
  if (stated.empty()) {
    settle_leading_axes(roles, main, evidence);
    if (!main.axes.empty()) settle_time_before_batch(roles, main, evidence);
  }
  for (InputRole& role : roles) {
    if (&role != &main && is_side_input(role, main, evidence)) role.kind = Role::Side;
  }
}

void require_signal(const InputRole& role, const InputEvidence& evidence) {
  constexpr std::string_view kChooseAxis = R"(name the time axis with --axis ("axis" in a pipeline))";
  const std::vector<Dimension>& shape = dimensions_of(*role.input);
  switch (role.kind) {
    case Role::Signal: return;
    case Role::Side:
      throw Error(
          evidence.expected.starts_recurrence(role.input->name)
              ? "it is not a signal, since a recurrent layer only starts from it"
              : fmt::format("it is not a signal, since its shape {} has no axis for time", describe(shape)),
          R"(give it a number, a list or a file with --constant ("constants" in a pipeline))");
    case Role::Ambiguous: {
      std::vector<std::string> candidates;
      for (const Index axis : role.axes)
        candidates.push_back(fmt::format("{} ('{}')", axis, shape[axis].name));
      throw Error(fmt::format("its shape is {}, and time could be axis {}", describe(shape),
                              fmt::join(candidates, " or ")),
                  kChooseAxis);
    }
    case Role::Fixed: break;
  }
  if (!evidence.axes.empty())
    throw Error(fmt::format("its shape {} has no such axis", describe(shape)), kChooseAxis);
  throw Error(
      fmt::format(
          fmt::runtime(symbolic_axes(*role.input).empty()
                           ? "its shape {} has no symbolic axis to take for time"
                           : "in its shape {}, nothing shows that the first axis is time and not a batch"),
          describe(shape)),
      kChooseAxis);
}

bool seems_state(const InputRole& role, const Expectations& expected) {
  const std::vector<Dimension>& shape = dimensions_of(*role.input);
  const auto is_time = [](const Dimension& axis) { return !axis.size && is_named_like_time(axis); };
  return expected.starts_recurrence(role.input->name) ||
         (!role.is_fed && mentions(role.input->name, {"state", "cache"}) &&
          std::none_of(shape.begin(), shape.end(), is_time));
}

}  // namespace pl::onnx
