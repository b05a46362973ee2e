#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "config/nam/network.h"

namespace pl::nam {
namespace {

const Json& section(const Json& config, const std::string& key) {
  static const Json empty = Json::object();
  return is_set(config, key) && config[key].is_object() ? config[key] : empty;
}

/// A setting that is one for all of an array's layers, or a list with one for each.
const Json& of_layer(const Json& config, const std::string& key, std::size_t layer) {
  return read_key(config, key, [&](const Json& value) -> const Json& {
    if (value.is_array() && layer >= value.size()) throw wrong_value(value, "one entry for each layer");
    return value.is_array() ? value[layer] : value;
  });
}

Width channels_of(const Json& array, double size) {
  const Index channels = count_at(array, "channels");
  const Json& slimmable = section(array, "slimmable");
  if (!is_set(slimmable, "method")) return channels;
  if (slimmable["method"] != "slice_channels_uniform") {
    throw Error(fmt::format("the way of slimming {} is not supported", slimmable["method"].dump()),
                "export the model at one size");
  }
  const Json& settings = section(slimmable, "kwargs");
  const Shape allowed =
      is_set(settings, "allowed_channels") ? counts_at(settings, "allowed_channels") : Shape{};
  const Index choices = allowed.empty() ? channels : std::ssize(allowed);
  const Index choice = std::min(static_cast<Index>(size * static_cast<double>(choices)), choices - 1);
  return {channels, allowed.empty() ? choice + 1 : allowed[choice]};
}

/// A stack of residual layers with one width. Each adds to the signal that goes on, and to the head.
class LayerArray {
 public:
  LayerArray(Network& network, std::size_t number, const Json& config, Weights& weights, Signal condition)
      : network_(network),
        name_(fmt::format("layers.{}.", number)),
        config_(config),
        weights_(weights),
        condition_(std::move(condition)),
        channels_(channels_of(config, network.size())),
        bottleneck_(count_at(config, "bottleneck", channels_.stored)),
        head_channels_(0) {
    bottleneck_.used = std::max<Index>(bottleneck_.stored * channels_.used / channels_.stored, 1);
    has_head_1x1_ = flag_at(section(config, "head1x1"), "active", false);
    head_channels_ = has_head_1x1_ ? Width(count_at(config["head1x1"], "out_channels")) : bottleneck_;
  }

  /// `head_used` is how many of the head's outputs the next array keeps, if there is one.
  void run(Signal& x, std::optional<Signal>& head, std::optional<Index> head_used) {
    x = network_.conv(
        x, weights_.take_filter(name_ + "rechannel", {count_at(config_, "input_size"), x.channels()},
                                channels_, 1, false));
    const Shape dilations = counts_at(config_, "dilations");
    for (std::size_t layer = 0; layer < dilations.size(); ++layer) {
      const Signal to_head =
          at_place(fmt::format("layer {}", layer + 1), [&] { return run_layer(x, layer, dilations[layer]); });
      head = head ? network_.apply(Binary::Add, *head, to_head) : to_head;
    }
    const Json& settings = section(config_, "head");
    const Index outputs =
        settings.empty() ? count_at(config_, "head_size") : count_at(settings, "out_channels");
    const bool has_bias =
        settings.empty() ? flag_at(config_, "head_bias", false) : flag_at(settings, "bias", false);
    const Filter filter =
        weights_.take_filter(name_ + "head", head_channels_, {outputs, head_used.value_or(outputs)},
                             count_at(settings, "kernel_size", 1), has_bias);
    head = network_.conv(*head, filter, count_at(settings, "head_dilation", 1));
  }

 private:
  /// Feature-wise linear modulation: the condition sets a scale, and perhaps a shift, for each channel.
  struct Film {
    std::optional<Filter> filter;
    bool shifts = false;
  };

  Film take_film(const std::string& layer, const std::string& key, Width channels) {
    const Json& settings = section(config_, key);
    if (!is_set(config_, key) || config_[key] == false || !flag_at(settings, "active", true)) return {};
    const bool shifts = flag_at(settings, "shift", true);
    return {weights_.take_filter(layer + key, condition_.channels(), channels * (shifts ? 2 : 1), 1, true,
                                 count_at(settings, "groups", 1)),
            shifts};
  }

  Signal modulate(const Film& film, const Signal& x) {
    if (!film.filter) return x;
    const Signal factors = network_.conv(condition_, *film.filter);
    if (!film.shifts) return network_.apply(Binary::Mul, x, factors);
    const Signal scaled = network_.apply(Binary::Mul, x, network_.half(factors, 0));
    return network_.apply(Binary::Add, scaled, network_.half(factors, 1));
  }

  std::string gating_of(std::size_t layer) const {
    if (!is_set(config_, "gating_mode")) return flag_at(config_, "gated", false) ? "gated" : "none";
    const Json& mode = of_layer(config_, "gating_mode", layer);
    if (mode != "none" && mode != "gated" && mode != "blended")
      throw wrong_value(mode, R"(a gating_mode of "none", "gated" or "blended")");
    return mode.get<std::string>();
  }

  Signal activate(const Signal& z, std::size_t layer, const std::string& gating) {
    const Json& activation = of_layer(config_, "activation", layer);
    if (gating == "none") return network_.activate(activation, z);
    const bool names_gate = is_set(config_, "gating_mode") && is_set(config_, "secondary_activation");
    const Signal gate = network_.activate(
        names_gate ? of_layer(config_, "secondary_activation", layer) : Json("Sigmoid"), network_.half(z, 1));
    const Signal plain = network_.half(z, 0);
    const Signal active = network_.activate(activation, plain);
    if (gating == "gated") return network_.apply(Binary::Mul, active, gate);
    return network_.apply(Binary::Add, plain,
                          network_.apply(Binary::Mul, gate, network_.apply(Binary::Sub, active, plain)));
  }

  /// Moves `x` on, and returns the layer's share of the head.
  Signal run_layer(Signal& x, std::size_t layer, Index dilation) {
    const std::string gating = gating_of(layer);
    const Width inner = bottleneck_ * (gating == "none" ? 1 : 2);
    const Index taps = as_integer(
        of_layer(config_, is_set(config_, "kernel_sizes") ? "kernel_sizes" : "kernel_size", layer), 1);
    const std::string name = fmt::format("{}{}.", name_, layer);
    // In the order of the file's weights.
    const Filter conv = weights_.take_filter(name + "conv", channels_, inner, taps, true,
                                             count_at(config_, "groups_input", 1));
    const Filter mixin = weights_.take_filter(name + "input_mixin", count_at(config_, "condition_size"),
                                              inner, 1, false, count_at(config_, "groups_input_mixin", 1));
    std::optional<Filter> to_next;
    std::optional<Filter> to_head;
    if (const Json& settings = section(config_, "layer1x1"); flag_at(settings, "active", true)) {
      to_next = weights_.take_filter(name + "layer1x1", bottleneck_, channels_, 1, true,
                                     count_at(settings, "groups", 1));
    }
    if (has_head_1x1_)
      to_head = weights_.take_filter(name + "head1x1", bottleneck_, head_channels_, 1, true,
                                     count_at(config_["head1x1"], "groups", 1));
    const Film before_conv = take_film(name, "conv_pre_film", channels_);
    const Film after_conv = take_film(name, "conv_post_film", inner);
    const Film before_mixin = take_film(name, "input_mixin_pre_film", condition_.channels());
    const Film after_mixin = take_film(name, "input_mixin_post_film", inner);
    const Film before_activation = take_film(name, "activation_pre_film", inner);
    const Film after_activation = take_film(name, "activation_post_film", bottleneck_);
    const Film after_next = take_film(name, "layer1x1_post_film", channels_);
    const Film after_head = take_film(name, "head1x1_post_film", head_channels_);

    const Signal convolved = modulate(after_conv, network_.conv(modulate(before_conv, x), conv, dilation));
    const Signal mixed = modulate(after_mixin, network_.conv(modulate(before_mixin, condition_), mixin));
    const Signal sum = modulate(before_activation, network_.apply(Binary::Add, convolved, mixed));
    Signal z = modulate(after_activation, activate(sum, layer, gating));
    if (to_next) x = network_.apply(Binary::Add, x, modulate(after_next, network_.conv(z, *to_next)));
    return to_head ? modulate(after_head, network_.conv(z, *to_head)) : z;
  }

  Network& network_;
  std::string name_;
  const Json& config_;
  Weights& weights_;
  Signal condition_;
  Width channels_;
  Width bottleneck_;
  Width head_channels_;
  bool has_head_1x1_;
};

}  // namespace

Signal build_wavenet(Network& network, const Json& config, Weights& weights, const Signal& input) {
  const Signal condition =
      is_set(config, "condition_dsp")
          ? read_key(config, "condition_dsp",
                     [&](const Json& model) {
                       return network.build(model, input, weights.prefix() + "condition_dsp.");
                     })
          : input;
  const Json& arrays = read_key(config, "layers", as_list);
  if (arrays.empty()) throw Error("'layers' is empty", "export the model again");
  Signal x = input;
  std::optional<Signal> head;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    at_place(fmt::format("layer array {}", i + 1), [&] {
      const Width next = i + 1 < arrays.size() ? channels_of(arrays[i + 1], network.size()) : Width(0);
      LayerArray(network, i, as_object(arrays[i]), weights, condition)
          .run(x, head, next.used < next.stored ? std::optional(next.used) : std::nullopt);
    });
  }

  const Json& last = section(config, "head");
  std::vector<Filter> filters;
  const Shape kernels = last.empty() ? Shape{} : counts_at(last, "kernel_sizes");
  for (Index channels = head->channels(); const Index taps : kernels) {
    const Index outputs = count_at(last, filters.size() + 1 == kernels.size() ? "out_channels" : "channels");
    filters.push_back(weights.take_filter(fmt::format("head.{}", filters.size()),
                                          std::exchange(channels, outputs), outputs, taps, true));
  }
  // The scale that counts is the last weight, not the configuration's.
  Signal output = network.apply(
      Binary::Mul, *head, network.constant(weights.take("head_scale", {1}, /*trained_by_default=*/false)));
  for (const Filter& filter : filters)
    output = network.conv(network.activate(of_layer(last, "activation", 0), output), filter);
  return output;
}

}  // namespace pl::nam
