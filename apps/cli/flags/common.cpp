#include "apps/cli/flags/common.h"

#include <cmath>

#include "apps/io/formats/pcm.h"
#include "config/model_settings.h"

namespace pl {
namespace {

void parse_rates(const std::vector<std::string>& words, LoadOptions& options) {
  for (const std::string& word : words) {
    const std::size_t equals = word.rfind('=');
    const bool is_named = equals != std::string::npos;
    const double rate = parse_all<double>(is_named ? word.substr(equals + 1) : word).value_or(0);
    if (!std::isnormal(rate) || rate < 0) {
      throw Error("--rate", fmt::format("'{}' is not a rate", word),
                  "give the frames a second, as in --rate 16000 or --rate NAME=100");
    }
    options.rates[is_named ? word.substr(0, equals) : ""] = rate;
  }
}

}  // namespace

CLI::Option* add_seconds(CLI::App& app, const std::string& flag, double& target, const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    target = parse_all<double>(text).value_or(0);
    if (std::isnormal(target) && target > 0 && target <= 1e9) return;
    throw Error(flag, fmt::format("'{}' is not a duration", text), "give a number above 0");
  };
  return app.add_option_function<std::string>(flag, set, fmt::format("{} (default {})", help, target))
      ->type_name("S");
}

void add_loading(CLI::App& app, LoadOptions& options) {
  add_number(app, "--pulse", options.pulse, 1, kMostFlagFrames, "Plan for N input frames at a time");
  app.add_option_function<std::vector<std::string>>(
         "--rate", [&](const auto& words) { parse_rates(words, options); },
         "The frames a second of an input that states none")
      ->type_name("[NAME=]HZ")
      ->allow_extra_args(false);
  app.add_flag("--resample", options.resample, "Bring an input at another rate to the pipeline's");
  const auto set_quantize = [&](const std::string& name) {
    options.quantize = at_place("--quantize", [&] { return parse_quantize(name); });
  };
  app.add_option_function<std::string>("--quantize", set_quantize,
                                       "Narrow the weights, trading accuracy for speed")
      ->type_name("float16|int8");
  const auto set_limits = [&](const std::vector<std::string>& words) {
    for (const std::string& word : words) at_place("--limit", [&] { options.limits.set(word); });
  };
  app.add_option_function<std::vector<std::string>>("--limit", set_limits,
                                                    "Raise the limit that a refusal names")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  for (const ModelFlag& flag : model_flags()) {
    const auto set = [&](const std::vector<std::string>& words) {
      for (const std::string& word : words)
        at_place(flag.name(), [&] { add_flag_value(options.model, flag, word); });
    };
    app.add_option_function<std::vector<std::string>>(flag.name(), set, std::string(flag.help))
        ->type_name(std::string(flag.value))
        ->allow_extra_args(false)
        ->group("For a bare model");
  }
}

void add_pipeline(CLI::App& app, PipelineChoice& pipeline) {
  app.add_option("PIPELINE", pipeline.path, "A .json pipeline, or a bare .onnx or .nam")
      ->type_name("")
      ->required();
  add_loading(app, pipeline.options);
}

void add_gaps(CLI::App& app, GapRule& gaps, const std::string& group) {
  const auto set_policy = [&](const std::string& name) {
    gaps.policy = at_place("--gap", [&] { return find_gap_policy(name); });
  };
  app.add_option_function<std::string>("--gap", set_policy,
                                       "For missing data: bridge (default), zeros, hold or reset")
      ->type_name("POLICY")
      ->group(group);
  add_number(app, "--max-gap", gaps.longest, 0, kMostFlagFrames,
             "A gap of more frames always resets (default: 10 seconds of them)")
      ->group(group);
}

void add_reading(CLI::App& app, ReadOptions& reading) {
  const std::string group = "Input files";
  const auto set_type = [&](const std::string& name) {
    at_place("--format", [&] { raw_sample_type(name); });
    reading.pcm_type = name;
  };
  app.add_option_function<std::string>("--format", set_type,
                                       "Read raw samples: s16le, s24le, s32le, f32le, u8, ...")
      ->type_name("TYPE")
      ->group(group);
  app.add_option("--columns", reading.columns, "A table's channels, by heading or by number from 1")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group(group);
  app.add_option("--clock", reading.clock,
                 "A table's column of times, or none (default: its steadiest clock)")
      ->type_name("COLUMN")
      ->group(group);
  app.add_option("--encoding", reading.encoding,
                 "A table's encoding, such as utf-16 or windows-1252 (default: UTF-8)")
      ->type_name("NAME")
      ->group(group);
  add_gaps(app, reading.gaps, group);
  app.add_flag("--strict", reading.strict,
               "Stop at a NaN, an infinity, a gap or a torn line, rather than warn")
      ->group(group);
}

void add_threads(CLI::App& app, Index& threads) {
  add_number(app, "--threads", threads, 1, 1024, "Spread streams over N threads (default 1)");
}

void add_channels(CLI::App& app, const std::string& flag, std::vector<Index>& channels,
                  const std::string& help) {
  const auto set = [flag, &channels](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      if (channels.emplace_back(parse_all<Index>(word).value_or(0)) < 1)
        throw Error(flag, fmt::format("'{}' is not a channel", word), "give numbers from 1, as in 1,2");
    }
  };
  app.add_option_function<std::vector<std::string>>(flag, set, help)
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group("Sound card");
}

void add_card_input(CLI::App& app, CardChoice& card) {
  const std::string group = "Sound card";
  app.add_option("--backend", card.backend, "jack, pulse or alsa (default: the first with a device)")
      ->type_name("NAME")
      ->group(group);
  app.add_option("--device", card.device, "A name, a part of one, or a number from 'live --list-devices'")
      ->type_name("DEVICE")
      ->group(group);
  add_channels(app, "--channels", card.channels, "The input channels to use, from 1");
  add_number(app, "--buffer", card.buffer, 16, 16384, "The frames in a block (default 256; JACK has its own)")
      ->group(group);
  add_number(app, "--device-rate", card.rate, 1, kMostFlagFrames,
             "The card's rate (default: the pipeline's, if it can)")
      ->type_name("HZ")
      ->group(group);
}

}  // namespace pl
