#include "config/onnx/remedies/remedies.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "config/onnx/context.h"
#include "config/onnx/remedies/cut_search.h"
#include "config/onnx/remedies/starts.h"
#include "config/onnx/remedies/window_search.h"

// Remedies are sought in two stages. The first settles the inputs: a time axis where that is open, and a
// value for each input that is no signal. That may give several starting points. From each, the second looks
// for a way round whatever still cannot stream.

namespace pl::onnx {
namespace {

/// An Error reads "place: cause; remedy".
std::pair<std::string, std::string> split_off_remedy(const Error& error) {
  const std::string text = error.what();
  const std::size_t end = text.rfind("; ");
  return {text.substr(0, end), text.substr(end + 2)};
}

/// Whether advice is to add a setting. It is given without knowing the model, so it must be tried.
bool advises_a_setting(std::string_view remedy) {
  const auto has = [&](std::string_view flag) { return remedy.find(flag) != std::string_view::npos; };
  return has("--window") || has("--axis") || has("--constant") || has("--max-frames") || has("--quantize");
}

bool holds_integers(const InputData& input) {
  return input.element == Element::Integer || input.element == Element::Bool;
}

/// Whether a node was refused for holding the length that the model was exported at.
bool holds_length(const Obstacle& obstacle, Frames length) {
  static const std::set<std::string> shaping{"Expand", "Gather", "Reshape", "Resize",
                                             "Slice",  "Split",  "Tile"};
  const auto& node = obstacle.node;
  return shaping.contains(node.type) ||
         std::any_of(node.sizes.begin(), node.sizes.end(), [&](const Length& size) {
           return !size.constant() && node.numbers.contains(size.frames_at(length));
         });
}

class RemedySearch {
 public:
  RemedySearch(OnnxFile& file, const Obstacle& obstacle) : file_(file), obstacle_(obstacle) {}

  Error run() && {
    auto [cause, advice] = split_off_remedy(*obstacle_.error);
    try {
      std::vector<std::pair<Proposal, Obstacle>> starts;
      for (const Proposal& start : settle_inputs(file_, {Change(file_.as_given())}))
        starts.emplace_back(start,
                            start.change.is_empty() ? obstacle_ : Attempt(file_, start.change.variant()));
      const auto fails = [](const auto& start) { return start.second.error.has_value(); };
      if (!std::all_of(starts.begin(), starts.end(), fails)) {
        // On an axis of fixed length, a window may be what was meant.
        std::erase_if(starts, [&](const auto& start) {
          return fails(start) && !fixed_length_of(start.first) && !start.first.change.has("window");
        });
      } else if (!starts.empty() && !starts[0].first.change.is_empty() &&
                 !starts[0].second.node.name.empty()) {
        const auto [next_cause, next_advice] = split_off_remedy(*starts[0].second.error);
        cause += ". Once the inputs are settled: " + next_cause;
        advice = next_advice;
      }
      for (const auto& [start, obstacle] : starts) search_from(start, obstacle);
      // With several axes to choose from, nothing says which length is the clip's.
      if (!starts.empty() && starts.front().first.change.has("axis") && starts.size() > 1) notes_.clear();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // A setting is at fault, such as a misspelt name, or the trials have reached a limit.
    }
    if (cut_) offer(*cut_);
    if (!advises_a_setting(advice) && (offers_.empty() || !obstacle_.says("the model is not valid"))) {
      notes_.push_back(advice);
    } else if (offers_.empty() && notes_.empty()) {
      notes_.push_back(last_resort(advice));
    }
    offers_.insert(offers_.end(), notes_.begin(), notes_.end());
    return {cause, fmt::to_string(fmt::join(offers_, "; or "))};
  }

 private:
  std::optional<Frames> fixed_length_of(const Proposal& proposal) {
    const std::vector<InputRole> roles = file_.ports_of(proposal.change.variant()).inputs;
    return roles.empty() ? std::nullopt : dimensions_of(*roles[0].input)[roles[0].axes.front()].size;
  }

  void search_from(const Proposal& start, const Obstacle& obstacle) {
    const Ports ports = file_.ports_of(start.change.variant());
    if (ports.inputs.empty()) return;
    const std::optional<Frames> fixed_length = fixed_length_of(start);
    if (start.change.has("window")) offer_feed_back(start);
    if (!obstacle.error) {
      // A model of a fixed length was most likely trained on windows of it.
      if (fixed_length && !start.change.has("window")) offer_window(start, fixed_length);
      return offer(start);
    }
    if (!obstacle.has_unknown_ops && !offer_flags(start, obstacle)) offer_padding(start, ports);
    if (offers_.empty() && obstacle.says("weights or settings")) offer_constants(start, ports);
    if (obstacle.node.name.empty() && !obstacle.says("--window")) return;
    if (start.change.has("window") && !offers_.empty()) return;
    offer_other_outputs(start, obstacle, ports.outputs);
    // The trials share one budget, so the cheap way to a cut comes before the windows, and the dear one
    // after.
    const bool seeks_cut = !start.change.has("window") && !std::exchange(has_sought_cut_, true);
    if (seeks_cut) cut_ = search_cuts(file_, start.change.variant(), obstacle, /*may_measure=*/false);
    const WindowSearch window = obstacle.has_unknown_ops ? WindowSearch() : offer_window(start, fixed_length);
    if (window.is_baked_in ||
        (fixed_length && !start.change.has("window") && holds_length(obstacle, *fixed_length))) {
      note_baked_length(fmt::format("since the export has baked in a length of {} frames",
                                    fixed_length.value_or(window.length)));
    } else if (!fixed_length &&
               (obstacle.says("only the first frames") || obstacle.says("its scale along time depends"))) {
      // A slice or a resize to a stored size suits a window of any length, so no trial shows where that came
      // from.
      note_baked_length("if the export has baked in its example's length there, as from istft's `length`");
    }
    if (seeks_cut && !cut_) cut_ = search_cuts(file_, start.change.variant(), obstacle, /*may_measure=*/true);
    if (window.change && !start.change.has("window")) offer_context(start, window);
  }

  /// Some refusals name the flag that lifts them, and one model may need several.
  bool offer_flags(Proposal proposal, Obstacle obstacle) {
    constexpr Frames kSomeFrames = 4096;
    while (obstacle.error) {
      if (obstacle.says("--max-frames") && !proposal.change.has("max_frames")) {
        extend(proposal, "with the length of your longest stream").change.set("max_frames", kSomeFrames);
      } else if (obstacle.says("--quantize") && proposal.change.variant().quantize != Quantize::Int8) {
        extend(proposal, "to take scales frame by frame").change.quantize();
      } else {
        return false;
      }
      obstacle = Attempt(file_, proposal.change.variant());
    }
    offer(proposal);
    return true;
  }

  /// An input that is fed as a signal may be read as weights or settings.
  void offer_constants(const Proposal& start, const Ports& ports) {
    constexpr std::size_t kMostInputs = 8;
    for (std::size_t i = 1; i < std::min(ports.inputs.size(), kMostInputs); ++i) {
      Proposal proposal = start;
      proposal.change.add_constant(ports.inputs[i].input->name, 1);
      if (Attempt(file_, proposal.change.variant()).works()) offer(proposal);
    }
  }

  /// A padding mask has a time axis, so it is taken for a signal. So is a length that is fed like one.
  void offer_padding(Proposal proposal, const Ports& ports) {
    const std::string before = proposal.purpose;
    for (const InputRole& role : std::span(ports.inputs).subspan(1)) {
      const InputData& input = *role.input;
      if (may_be_length(input)) {
        extend(proposal, fmt::format("if '{}' is the clip's length", input.name))
            .change.add_names("lengths", {input.name});
      } else if (holds_integers(input) || input.name.find("mask") != std::string::npos) {
        extend(proposal, fmt::format("if '{}' is a mask that is 1 where there is no padding", input.name))
            .change.add_constant(input.name, 1);
      }
    }
    if (proposal.purpose != before) offer_flags(proposal, Attempt(file_, proposal.change.variant()));
  }

  void offer_other_outputs(Proposal proposal, Obstacle obstacle, std::vector<std::string> outputs) {
    Variant variant = proposal.change.variant();
    const bool has_chosen = !variant.wanted_outputs.empty() || proposal.change.has("outputs");
    // A cache of the last frames is refused only once it is an output, so each trial finds one of those.
    const auto is_refused = [&](const std::string& name) {
      return obstacle.missing.contains(name) || obstacle.says(fmt::format("output '{}': ", name));
    };
    while (obstacle.error) {
      if (std::erase_if(outputs, is_refused) == 0 || outputs.empty()) return;
      variant.wanted_outputs = outputs;
      obstacle = Attempt(file_, variant);
    }
    if (!has_chosen) {
      extend(proposal, "to keep the outputs that do not need it").change.add_names("outputs", outputs);
      offer(proposal);
    } else if (proposal.change.is_empty()) {
      offers_.push_back(fmt::format("ask only for {}", quoted_list(outputs)));
    }
  }

  WindowSearch offer_window(const Proposal& start, std::optional<Frames> fixed_length) {
    WindowSearch found = search_windows(file_, start.change, fixed_length);
    Proposal proposal{start.change, start.purpose.starts_with("to stream along") ? "" : start.purpose};
    if (!start.change.constants().empty()) {
      // An output that follows from state alone, such as a count, is no signal until it is fed back.
      const bool has_such =
          found.error && std::string_view(found.error->what()).find("does not depend on any input") !=
                             std::string_view::npos;
      const WindowSearch first =
          has_such ? search_windows(file_, Change(start.change).ask_for({""}), fixed_length) : found;
      if (first.change) offer_feed_back({*first.change, proposal.purpose});
    }
    window_error_ = found.error;
    if (!found.change) return found;
    proposal.change = *found.change;
    offer(extend(proposal, fixed_length || found.is_baked_in
                               ? "to call it on windows of the length that it was exported for"
                               : "to call it on sliding windows, of this length for example"));
    return found;
  }

  void offer_context(const Proposal& start, const WindowSearch& window) {
    if (start.change.has("hop") || start.change.has("context") || window.length < 4) return;
    const Frames quarter = window.length / 4;
    Proposal proposal{start.change, "to join the results of such windows into one signal"};
    proposal.change.set("window", window.length).set("context", Shape{quarter, quarter});
    const Attempt joined(file_, proposal.change.variant());
    if (joined.works()) {
      // A result that has no time in it would only come more often.
      if (joined.rate() != window.rate * Ratio::of(window.length, window.length - 2 * quarter))
        offer(proposal);
    } else if (const std::optional<Shape> fitting = advised_context(*joined.error)) {
      if (Attempt(file_, proposal.change.set("context", *fitting).variant()).works()) offer(proposal);
    }
  }

  void note_baked_length(const std::string& reason) {
    notes_ = {
        reason +
        ", export it again for any length, if the model takes any: make time a dynamic axis (dynamic_axes or "
        "dynamic_shapes in torch.onnx.export), and turn no size into a Python number"};
  }

  /// For when no setting was found to work.
  std::string last_resort(const std::string& advice) const {
    constexpr std::string_view kChangeIt = "change that part of the model";
    if (!window_error_) return advice.find("--window") == std::string::npos ? advice : std::string(kChangeIt);
    const auto [cause, remedy] = split_off_remedy(*window_error_);
    if (window_error_->is_over_limit())
      return fmt::format("a window could not be tried, since {}; {}", cause, remedy);
    return fmt::format("{}, since it also fails on the windows that were tried{}", kChangeIt,
                       obstacle_.says(cause) ? "" : ": " + cause);
  }

  /// In a window, an input that is no signal may be state, if a further output has its shape.
  void offer_feed_back(Proposal proposal) {
    if (proposal.change.constants().empty()) return;
    const Variant every_output = proposal.change.ask_for({}).variant();
    const Attempt attempt(file_, every_output);
    if (attempt.graph.outputs().empty()) return;
    proposal.change.ask_for(file_.as_given().wanted_outputs);
    std::vector<GraphOutput> spare(attempt.graph.outputs().begin() + 1, attempt.graph.outputs().end());
    std::map<std::string, std::string> states;
    for (const InputData& input : file_.graph_of(every_output).inputs) {
      if (!proposal.change.constants().contains(input.name) || !input.shape) continue;
      const auto output = std::find_if(spare.begin(), spare.end(), [&](const GraphOutput& one) {
        return attempt.graph[one.node].type.shape == frame_shape_of(sizes_of(input));
      });
      if (output == spare.end()) continue;
      states[input.name] = output->name;
      spare.erase(output);
    }
    if (states.empty() || !Attempt(file_, proposal.change.feed_back(states).variant()).works()) return;
    offer(extend(proposal, "to carry state from call to call"));
  }

  void offer(Proposal proposal) {
    std::vector<std::string> unknown;
    for (const auto& [input, value] : proposal.change.constants()) {
      if (proposal.purpose.find(fmt::format("'{}'", input)) == std::string::npos) unknown.push_back(input);
    }
    if (!unknown.empty())
      extend(proposal, fmt::format("with your own number, list or file for {}", quoted_list(unknown)));
    offers_.push_back(proposal.purpose + ", " + proposal.change.words());
  }

  OnnxFile& file_;
  const Obstacle& obstacle_;
  std::vector<std::string> offers_;
  /// Advice that cannot be tried, since it is to change the model.
  std::vector<std::string> notes_;
  std::optional<Error> window_error_;
  std::optional<Proposal> cut_;
  bool has_sought_cut_ = false;
};

}  // namespace

Error with_remedies(OnnxFile& file, const Obstacle& obstacle) {
  return obstacle.error->is_over_limit() ? *obstacle.error : RemedySearch(file, obstacle).run();
}

}  // namespace pl::onnx
