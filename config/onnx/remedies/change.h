#pragma once

#include "config/onnx/onnx_file.h"

namespace pl::onnx {

/// Settings that a user could add. Each is kept both as a variant to try and as the words that ask for it, so
/// that what is offered is what was tried.
class Change {
 public:
  explicit Change(Variant given) : variant_(std::move(given)) {}

  const Variant& variant() const { return variant_; }
  bool is_empty() const { return flags_.empty(); }
  bool has(std::string_view attribute) const { return variant_.attributes.contains(attribute); }

  Change& set(const std::string& attribute, Index number);
  Change& set(const std::string& attribute, const Shape& numbers);
  /// These two add to what the attribute has.
  Change& add_names(const std::string& attribute, const std::vector<std::string>& names);
  Change& add_constant(const std::string& input, Index value);
  Change& quantize();
  /// For a trial that needs only some of the outputs. It adds no words.
  Change& ask_for(std::vector<std::string> outputs);
  /// Each input gets an output of the call before, in place of the constant that `add_constant` gave it.
  Change& feed_back(const std::map<std::string, std::string>& outputs);

  /// The inputs that `add_constant` gave a value.
  const std::map<std::string, Index>& constants() const { return constants_; }

  /// add --window 64 --hop 64 ("window": 64, "hop": 64 in a pipeline)
  std::string words() const;

 private:
  void say_constants();
  void say(const std::string& attribute, const std::vector<std::string>& values, const std::string& json);

  Variant variant_;
  /// By attribute, in the order in which they were set: its flags, and its entry in a pipeline file.
  std::vector<std::pair<std::string, std::pair<std::string, std::string>>> flags_;
  std::map<std::string, Index> constants_;
};

/// A change, and what it is for: "to stream along axis 2".
struct Proposal {
  Change change;
  std::string purpose;
};

/// Adds to a proposal's purpose.
inline Proposal& extend(Proposal& proposal, const std::string& purpose) {
  proposal.purpose = proposal.purpose.empty() ? purpose : proposal.purpose + ", " + purpose;
  return proposal;
}

}  // namespace pl::onnx
