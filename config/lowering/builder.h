#pragma once

#include <functional>
#include <map>
#include <set>

#include "config/lowering/value.h"
#include "engine/quantize.h"
#include "engine/weight_trace.h"

namespace pl::lowering {

/// What the importer knows of the clip. Lengths count from T, the frames of the model's fastest input.
struct ClipTerms {
  /// That input, and its length in terms of the pipeline's.
  NodeId fastest_input = 0;
  Length input_length = Length::variable();
  /// T, if the model was exported for one length.
  std::optional<Frames> fixed_length;
  /// The model sees only windows of that length, so its constants may be read as positions in one.
  bool in_window = false;
  /// The most that T can be, if the user has said.
  std::optional<Frames> most_frames;
};

/// Whether a node is a reshape or a cast, and so has its input's elements in the same order.
bool keeps_elements(const Node& node);

class StoredTable;

/// Adds a model's ops to a graph, folding those whose inputs are constant.
class Builder {
 public:
  /// Nodes are named `prefix` and then as in the model. `trace` is given only when loading for training.
  Builder(Graph& graph, DType precision, std::string prefix, ClipTerms clip, Quantize quantize,
          WeightTrace* trace = nullptr)
      : graph_(&graph),
        precision_(precision),
        prefix_(std::move(prefix)),
        clip_(std::move(clip)),
        quantize_(quantize),
        trace_(trace) {}

  Graph& graph() const { return *graph_; }
  const ClipTerms& clip() const { return clip_; }
  Quantize quantize() const { return quantize_; }
  DType storage(Element element) const {
    return element == Element::Double || element == Element::Integer ? DType::Float64 : precision_;
  }
  /// Time rules count from the pipeline's fastest input, and the model's lengths from its own. This converts.
  Length in_pipeline(const Length& length) const { return length.of(clip_.input_length); }

  /// Names the nodes that are added from now on after this node of the model.
  void begin(const std::string& name, std::string_view type);
  /// Gives `result` the very name of that model node, if it was added since `begin`.
  void end(const Value& result);
  /// Notes that the model node's arithmetic on lengths would have another result for some short clip.
  void assume_long_clip() { has_assumed_long_clip_ = true; }
  bool has_assumed_long_clip() const { return has_assumed_long_clip_; }

  NodeId add(OpPtr op, std::vector<NodeId> inputs);
  /// Adds a node's op again with other inputs. The new node takes over its name and its weights.
  NodeId replace(NodeId old, std::vector<NodeId> inputs);
  /// A signal of that length, in which each frame is its own number.
  NodeId counter_of(const Length& length);

  /// The value in a node's elements, which lie in the given order of its axes, by default row-major.
  Value wrap(NodeId node, Element element, Shape shape, std::optional<TimeAxis> time = {}, Shape order = {});
  Value constant(const Tensor& tensor, Element element);
  Value scalar(double value, Element element) { return constant(Tensor::filled({}, value), element); }
  /// The value of a node that depends on live parameters alone, with `literal`'s shape and element.
  Value live(NodeId node, const Literal& literal);
  /// Whether a node changes from frame to frame with the input, unlike a constant or a live parameter.
  bool is_signal(NodeId node) const { return !graph()[node].constant && !live_.contains(node); }
  /// Whether a node is a reduction over all of time, or follows from such.
  bool comes_at_flush(NodeId node) const { return reducers_.contains(node); }
  /// A constant, unless one of `values` depends on T.
  Value from_lengths(Lengths values, const Shape& shape, Element element = Element::Integer);

  /// A node with the value's frames, their axes in `order`, in the storage for `element`.
  NodeId stored(const Value& value, const Shape& order, Element element);
  NodeId stored(const Value& value, const Shape& order) { return stored(value, order, value.element); }
  NodeId stored(const Value& value) { return stored(value, identity_order(value.rank())); }
  /// The node itself if it has that shape or that type, and otherwise a reshape or a cast of it.
  NodeId shaped(NodeId node, const Shape& shape);
  NodeId in_dtype(NodeId node, DType dtype);

  /// A model may take the start of the clip, as in `x - x[:1]`. The node that cuts it out is a signal, of
  /// which only frame 0 is meant. This marks such a node, and any framewise function of it inherits the mark.
  void keep_first_frame(NodeId node) { first_frames_[node] = place_; }
  bool is_first_frame(NodeId node) const { return first_frames_.contains(node); }
  /// Repeats a marked node's frame 0 as a signal that keeps time with `partner`. See FirstFrameParams for
  /// `run`.
  NodeId spread_first_frame(NodeId node, NodeId partner, std::optional<Frames> run = {});
  /// Throws if the node is marked, since it is then not a signal by itself.
  void refuse_first_frame(NodeId node) const;

  /// Notes a node that gives the last of its input's `length` frames, at the flush. If that is a run of the
  /// model's frames, it may only be written back at the end of a signal. See indexing/last_frames.h.
  void keep_last_frame(NodeId node, const Length& length, bool is_run);
  const Length* length_before_last_frame(NodeId node) const;
  /// Throws if the node comes from such a run.
  void refuse_last_frames(NodeId node) const;

  /// The same value in a node that is a signal.
  Value signal(const Value& value);

  /// While a branch is imported whose condition depends on the signal: a boolean that is true where the
  /// branch is taken. Both branches always run, but only one that is taken can stop the stream.
  std::optional<Value> condition;

  /// What random ops draw from.
  struct Draws {
    Index seed = 0;
    /// In a window or a loop, a signal that numbers the calls or the steps, each of which draws anew.
    std::optional<NodeId> call_number;
    /// How often each name has drawn. Names need not differ, and a loop that is written out repeats them.
    std::map<std::string, Index> counts;
  } draws;

  /// The formulas that a node computes from frame numbers, if `signal` made it of them.
  const Formulas* formulas_in(NodeId node) const;
  /// Whether a node is such a one, or a framewise function of such nodes and constants.
  bool follows_positions(NodeId node) const { return positional_.contains(node); }
  /// Throws if such a node depends on the clip's length. It can then be a table of relative positions, of
  /// which attention takes a few rows while loading, but it cannot stream.
  void refuse_unknown_length(NodeId node) const;

  /// A signal whose frame t is row t of a constant. See positions/stored_tables.h.
  NodeId add_stored_table(const Tensor& rows, const FrameType& type, const Length& length);

  /// A model may count its frames by summing ones. That is a result at the flush like any other sum, but it
  /// is also known in terms of T. This notes that of a node with one number, and arithmetic on it keeps the
  /// knowledge.
  void note_value(NodeId node, Formula value) { known_values_.insert_or_assign(node, std::move(value)); }
  const Formula* known_value(NodeId node) const;

  bool is_tracing() const { return trace_ != nullptr; }
  /// Traces that a node's op holds `arrange(constant.tensor())` at this place among its weights.
  void note_held(NodeId node, Index place, const Value& constant,
                 const std::function<Tensor(const Tensor&)>& arrange = std::identity()) const;

 private:
  /// If `inputs` mix first frames with signals, replaces each first frame by a signal that repeats it. If
  /// they have first frames and no signal, the result is a first frame too: returns the model's node that cut
  /// it.
  const std::string* spread_among_signals(bool is_framewise, std::vector<NodeId>& inputs);
  [[noreturn]] void refuse_waiting_for(const std::string& reducer) const;
  /// Passes each input that would wait for the others through a `saved` node. Returns the result's entry in
  /// `waits_`.
  Index save_waiting_inputs(const Op& op, std::vector<NodeId>& inputs);
  NodeId add_formulas(const Value& value);
  /// These carry what is known of a new node's inputs over to it.
  void follow_positions(NodeId node);
  void follow_known_values(NodeId node);
  std::string unique(const std::string& name);

  Graph* graph_;
  DType precision_;
  std::string prefix_;
  ClipTerms clip_;
  Quantize quantize_;
  WeightTrace* trace_;
  std::string name_;
  std::string place_;
  NodeId first_new_ = 0;
  bool has_assumed_long_clip_ = false;
  std::set<std::string> names_;
  std::set<NodeId> live_;
  /// For each node that waits for the end of the signal, the model's node that makes it wait.
  std::map<NodeId, std::string> reducers_;
  /// For each node of which only frame 0 is meant, the model's node that cut it out.
  std::map<NodeId, std::string> first_frames_;
  std::map<NodeId, Length> last_frames_;
  /// The model's nodes that cut out a run of last frames.
  std::set<std::string> cutters_of_last_frames_;

  /// The nodes that `add_formulas` made, each with the value that it is.
  std::map<NodeId, Value> formula_nodes_;
  /// For each node that follows positions, whether it also depends on the clip's length.
  std::map<NodeId, bool> positional_;
  std::map<NodeId, Formula> known_values_;
  std::map<NodeId, std::shared_ptr<StoredTable>> stored_tables_;
  /// For each node that comes after attention that looks ahead, the most such layers on any path to it.
  std::map<NodeId, Index> waits_;
};

}  // namespace pl::lowering
