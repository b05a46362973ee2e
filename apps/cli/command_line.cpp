#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "apps/cli/commands.h"
#include "apps/io/pcm.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

constexpr Index kMostFrames = Index{1} << 30;

/// Adds an option that takes a whole number. CLI11's own parser would read 064 as octal.
template <class Target>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, Index least, Index most,
                        const std::string& help) {
  const auto set = [=, &target](const std::string& text) {
    const std::optional<Index> number = parse_all<Index>(text);
    if (!number || *number < least || *number > most) {
      throw Error(flag, fmt::format("'{}' is not allowed", text),
                  fmt::format("give a whole number from {} to {}", least, most));
    }
    target = *number;
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("N");
}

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

Chunking parse_chunking(const std::string& word) {
  if (word == "random") return {.random = true};
  const Frames size = parse_all<Frames>(word).value_or(0);
  if (size < 1 || size > kMostFrames) {
    throw Error("--chunk", fmt::format("'{}' is not allowed", word),
                fmt::format("give 'random', or a whole number from 1 to {}", kMostFrames));
  }
  return {.size = size};
}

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
  add_number(app, "--pulse", options.pulse, 1, kMostFrames, "Plan for N input frames at a time");
  app.add_option_function<std::vector<std::string>>(
         "--rate", [&](const auto& words) { parse_rates(words, options); },
         "The frames a second of an input that states none")
      ->type_name("[NAME=]HZ")
      ->allow_extra_args(false);
  app.add_flag("--resample", options.resample, "Bring an input at another rate to the pipeline's");
  const auto set_limits = [&](const std::vector<std::string>& words) {
    for (const std::string& word : words) at_place("--limit", [&] { options.limits.set(word); });
  };
  app.add_option_function<std::vector<std::string>>("--limit", set_limits,
                                                    "Raise the limit that a refusal names")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  const std::string group = "For a bare .onnx";
  add_number(app, "--axis", options.axis, -32, 32, "The input's time axis")->group(group);
  add_number(app, "--window", options.window, 1, kMostFrames, "Call the model on windows of N frames")
      ->group(group);
  add_number(app, "--hop", options.hop, 1, kMostFrames, "The frames from one window to the next")
      ->group(group);
}

void add_pipeline(CLI::App& app, PipelineChoice& pipeline) {
  app.add_option("PIPELINE", pipeline.path, "A .json pipeline, or a bare .onnx or .nam")
      ->type_name("")
      ->required();
  add_loading(app, pipeline.options);
}

void add_reading(CLI::App& app, ReadOptions& reading) {
  const std::string group = "Input files";
  const auto set_type = [&](const std::string& name) {
    at_place("--format", [&] { pcm_type(name); });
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
  app.add_flag("--strict", reading.strict, "Stop at a NaN, an infinity or an uneven time, rather than warn")
      ->group(group);
}

void add_threads(CLI::App& app, Index& threads) {
  add_number(app, "--threads", threads, 1, 1024, "Spread streams over N threads (default 1)");
}

void add_control(CLI::App& app, RunCommand& command) {
  const std::string group = "Parameters and state";
  app.add_option("--set", command.changes,
                 "Change a live parameter, from an input frame on, over RAMP frames")
      ->type_name("NAME=VALUE[@FRAME[+RAMP]]")
      ->allow_extra_args(false)
      ->group(group);
  app.add_option("--set-file", command.change_file, "The same for each line of a file")
      ->type_name("FILE")
      ->group(group);
  app.add_option("--save-state", command.save_state, "Stop without flushing, and save the stream")
      ->type_name("FILE")
      ->group(group);
  app.add_option("--load-state", command.load_state, "Carry on from a saved stream")
      ->type_name("FILE")
      ->group(group);
}

void describe(CLI::App& app, RunCommand& command) {
  app.description("Stream signals through a pipeline");
  add_pipeline(app, command.pipeline);
  app.add_option("INPUT", command.inputs, "[NAME=]FILE, a folder, or - for standard input")->type_name("");
  app.add_option("-o,--output", command.outputs, "A file, a folder, or - for standard output")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false)
      ->required();
  app.add_option_function<std::string>(
         "--chunk", [&](const std::string& word) { command.chunking = parse_chunking(word); },
         "Feed the stream in other sizes; the output's bits stay the same")
      ->type_name("N|random");
  app.add_flag("--delayed", command.delayed, "Write what a live listener gets, with silence first");
  app.add_flag("--realtime", command.realtime, "Pace the input at its rate");
  add_threads(app, command.threads);
  app.add_option("--remote", command.remote, "Have a daemon run its pipeline of that name")->type_name("URL");
  app.add_option("--token-file", command.token_file, "The daemon's token (default: $PULSELINE_TOKEN)")
      ->type_name("FILE");
  add_control(app, command);
  add_reading(app, command.reading);

  const std::string group = "Output files";
  app.add_option("--output-format", command.output_format,
                 "Where no extension tells: wav, flac, npy, csv, s16le, jsonl, txt (labels), ...")
      ->type_name("FORMAT")
      ->group(group);
  add_number(app, "--bits", command.bits, 16, 32,
             "Write audio as integers of 16, 24 or 32 bits, not as floats")
      ->group(group);
  app.add_option("--plot", command.plot, "Draw the inputs and outputs on one time axis")
      ->type_name("FILE.svg")
      ->group(group);
  app.footer(R"(Examples:
  pulseline run amp.nam guitar.wav -o out.wav
  pulseline run model.onnx speech.wav -o pitch=pitch.csv -o confidence=confidence.npy
  pulseline run filter.json imu.csv --columns x,y,z -o smooth.csv --plot smooth.svg
  pulseline run denoise.json recordings/ -o clean/ --threads 4
  pulseline run denoise talk.wav -o clean.wav --remote http://127.0.0.1:8700
  ffmpeg -i talk.mp4 -ac 1 -ar 16000 -f wav - | pulseline run denoise.json - -o clean.flac)");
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
  add_number(app, "--device-rate", card.rate, 1, kMostFrames,
             "The card's rate (default: the pipeline's, if it can)")
      ->type_name("HZ")
      ->group(group);
}

void describe(CLI::App& app, LiveCommand& command) {
  app.description("Run a pipeline on a sound card, and reload it when it is saved");
  add_pipeline(app, command.pipeline);
  app.get_option("PIPELINE")->required(false);
  app.get_option("--resample")->group("");  // It always does.
  app.add_flag("--list-devices", command.list_devices, "List the sound devices");
  app.add_option("--play", command.play, "The output to play (default: the first that is sound)")
      ->type_name("NAME");
  app.add_option("--print", command.print, "The output to print (default: the first that is events)")
      ->type_name("NAME");
  app.add_option("--output-format", command.output_format, "How to print: jsonl, csv, tsv or txt (labels)")
      ->type_name("FORMAT");
  app.add_option("--set", command.changes, "Give a live parameter a value")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  add_card_input(app, command.card);
  app.add_option("--output-device", command.card.output_device, "Play on another device than --device")
      ->type_name("DEVICE")
      ->group("Sound card");
  add_channels(app, "--output-channels", command.card.output_channels, "The output channels to use, from 1");
  app.footer(R"(Examples:
  pulseline live amp.nam --device Scarlett --channels 2 --buffer 64
  pulseline live speech-segments.json >> speech.jsonl)");
}

void describe(CLI::App& app, InspectCommand& command) {
  app.description("Show each node's shape, rate, lookahead, memory and cost");
  add_pipeline(app, command.pipeline);
  CLI::Option* json = app.add_flag("--json", command.json, "Print JSON");
  app.add_flag("--dot", command.dot, "Print the graph for Graphviz")->excludes(json);
  app.footer("Example:\n  pulseline inspect model.onnx --dot | dot -Tsvg > model.svg");
}

void describe(CLI::App& app, VerifyCommand& command) {
  app.description("Compare streaming with the whole-clip result, node by node");
  add_pipeline(app, command.pipeline);
  app.add_option("INPUT", command.inputs, "[NAME=]FILE; noise if there is none")->type_name("");
  add_reading(app, command.reading);
  app.footer("Example:\n  pulseline verify model.onnx speech.wav --pulse 160");
}

void describe(CLI::App& app, BenchCommand& command) {
  app.description("Time a pipeline, pulse by pulse");
  add_pipeline(app, command.pipeline);
  add_number(app, "--streams", command.streams, 1, 1'000'000, "Step N streams together (default 1)");
  add_threads(app, command.threads);
  add_seconds(app, "--seconds", command.seconds, "Measure for this long");
  app.add_flag("--profile", command.profile, "Also time each step of the plan");
  app.add_flag("--json", command.json, "Print JSON");
  app.footer("Example:\n  pulseline bench amp.nam --pulse 64 --profile");
}

void add_training(CLI::App& app, FitOptions& options) {
  const std::string group = "Training";
  const auto add_names = [&](const std::string& flag, std::vector<std::string>& names,
                             const std::string& help) {
    app.add_option(flag, names, help)
        ->type_name("NAME,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group(group);
  };
  const auto add_real = [&](const std::string& flag, double& target, const std::string& help) {
    const auto set = [flag, &target](const std::string& text) {
      const std::optional<double> number = parse_all<double>(text);
      if (!number) throw Error(flag, fmt::format("'{}' is not a number", text), "give one such as 0.01");
      target = *number;
    };
    app.add_option_function<std::string>(flag, set, fmt::format("{} (default {})", help, target))
        ->type_name("X")
        ->group(group);
  };
  const auto add_count = [&](const std::string& flag, Index& target, Index least, Index most,
                             const std::string& help) {
    add_number(app, flag, target, least, most, fmt::format("{} (default {})", help, target))->group(group);
  };
  add_names("--train", options.train, "Train only these nodes or tensors; * stands for any text");
  add_names("--freeze", options.freeze, "Leave these as they are");
  app.add_option_function<std::string>(
         "--loss", [&](const std::string& name) { options.loss = loss_named(name); },
         "The mean square (the default), or the error-to-signal ratio")
      ->type_name("mse|esr")
      ->group(group);
  add_real("--pre-emphasis", options.pre_emphasis, "Measure the loss on y[t] - X y[t - 1]");
  add_real("--learning-rate", options.learning_rate, "Adam's greatest step");
  add_count("--steps", options.steps, 0, INT32_MAX, "The most steps to take");
  add_count("--batch", options.batch, 1, 4096, "The segments in each step");
  add_number(app, "--segment", options.segment, 1, kMostFrames,
             "The output frames in each (default: the receptive field, or 256)")
      ->group(group);
  add_real("--held-out", options.held_out, "The share, from the end, that judges the weights");
  add_count("--patience", options.patience, 1, INT32_MAX, "Stop after N checks without progress");
  add_count("--seed", options.seed, 0, UINT32_MAX, "For the first weights and the segments");
  add_number(app, "--threads", options.threads, 1, 1024,
             "The result is the same for any (default: all cores)")
      ->group(group);
}

void describe(CLI::App& app, FitCommand& command) {
  app.description("Train a pipeline's weights on recordings of a device's input and output");
  add_pipeline(app, command.pipeline);
  app.add_option("--input", command.inputs, "What went into the device")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false)
      ->required();
  app.add_option("--target", command.target, "What came out, for the first output or the named one")
      ->type_name("[NAME=]FILE")
      ->required();
  app.add_option("-o,--output", command.output, "The trained pipeline; its weights go beside it")
      ->type_name("FILE.json")
      ->required();
  app.add_flag("--align", command.options.align, "Measure by how much the target lags");
  add_number(app, "--latency", command.options.latency, -kMostFrames, kMostFrames,
             "The target lags by N frames");
  app.add_option("--plot", command.plot, "Draw the loss against the step")->type_name("FILE.svg");
  add_training(app, command.options);
  add_reading(app, command.reading);
  app.add_option("--target-columns", command.target_columns, "As --columns, for the target")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group("Input files");
  app.footer(R"(Examples:
  pulseline fit wavenet.json --input dry.wav --target amp.wav --align --loss esr -o amp.json
  pulseline fit model.onnx --input in.npy --target out.npy --train head -o tuned.json)");
}

void describe(CLI::App& app, OpsCommand& command) {
  app.description("List the ops that a pipeline file can use, or describe one");
  CLI::Option* op = app.add_option("OP", command.op, "The op to describe")->type_name("");
  app.add_flag("--schema", command.schema, "Print the JSON Schema of pipeline files")->excludes(op);
  app.footer("Example:\n  pulseline ops conv");
}

void add_access(CLI::App& app, ServeOptions& options) {
  const auto add = [&](const std::string& flag, auto& target, const std::string& type,
                       const std::string& help) {
    app.add_option(flag, target, help)->type_name(type)->allow_extra_args(false)->group("Access");
  };
  add("--listen", options.listen, "HOST:PORT",
      fmt::format("Port 0 takes a free one (default {})", options.listen));
  add("--token-file", options.token_file, "FILE",
      "The token that clients must give (default: $PULSELINE_TOKEN)");
  add("--allow-host", options.allowed_hosts, "NAME", "Also answer to this name, such as a proxy's");
  add("--allow-origin", options.allowed_origins, "URL", "Let pages from this origin use the daemon");
  add("--models", options.models, "DIR", "The files that a pipeline sent by PUT may read");
}

void add_limits(CLI::App& app, ServeOptions& options) {
  const std::string group = "Limits";
  const auto add = [&](const std::string& flag, Index& target, const std::string& help) {
    add_number(app, flag, target, 1, 1 << 24, fmt::format("{} (default {})", help, target))->group(group);
  };
  add("--max-streams", options.most_streams, "Streams in memory");
  add("--max-memory", options.memory_mib, "MiB for all streams and their queues");
  add("--max-message", options.message_mib, "MiB in a WebSocket message or a PUT");
  add("--max-upload", options.upload_mib, "MiB in a file sent to be run");
  add_seconds(app, "--idle-timeout", options.idle_seconds, "Close a stream that gets no input")->group(group);
  add_seconds(app, "--stall-timeout", options.stall_seconds, "Close a client that does not read")
      ->group(group);
  add_seconds(app, "--drain-timeout", options.drain_seconds, "Wait for clients when shutting down")
      ->group(group);
}

void add_mqtt(CLI::App& app, MqttOptions& options) {
  const std::string group = "MQTT";
  CLI::Option* broker = app.add_option_function<std::string>(
      "--mqtt", [&](const std::string& text) { options.broker = text; }, "Serve sensors through this broker");
  broker->type_name("HOST:PORT")->group(group);
  const auto add = [&](const std::string& flag, auto& target, const char* type, const std::string& help) {
    return app.add_option(flag, target, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->needs(broker)
        ->group(group);
  };
  const auto add_policy = [&](const std::string& flag, std::string& target,
                              const std::vector<std::string>& choices, const std::string& help) {
    add(flag, target, "POLICY", help)->each([=](const std::string& word) {
      if (std::find(choices.begin(), choices.end(), word) != choices.end()) return;
      throw Error(flag, fmt::format("there is no policy '{}'", word), suggest(word, choices));
    });
  };
  CLI::Option* user = add("--mqtt-user", options.user, "NAME", "Log in, with $PULSELINE_MQTT_PASSWORD");
  add("--mqtt-password-file", options.password_file, "FILE", "Read the password from here")->needs(user);
  app.add_flag("--mqtt-tls", options.tls, "Use TLS, and trust the system's authorities")
      ->needs(broker)
      ->group(group);
  add("--mqtt-ca", options.ca_file, "FILE", "Use TLS, and trust only these");
  CLI::Option* certificate =
      add("--mqtt-cert", options.certificate_file, "FILE", "Use TLS, and show this certificate");
  certificate->needs(add("--mqtt-key", options.key_file, "FILE", "Its private key")->needs(certificate));
  add("--mqtt-id", options.id, "ID", "Connect as IDin and IDout, and resume the session after a restart");
  add("--mqtt-prefix", options.prefix, "TOPIC", "The start of every topic (default pulseline)");
  add("--mqtt-channels", options.channels, "[NAME=]A,B", "The members of an object that are its channels");
  add_policy("--gap", options.gap, {"zeros", "hold", "reset"},
             "For missing frames: zeros (default), hold or reset");
  add_number(app, "--max-gap", options.longest_gap, 0, kMostFrames,
             "A gap of more frames always resets (default: 10 seconds of them)")
      ->needs(broker)
      ->group(group);
  add_policy("--idle", options.idle, {"save", "flush"}, "After --idle-timeout: save (default) or flush");
}

void add_capture(CLI::App& app, ServeOptions& options) {
  CLI::Option* capture =
      app.add_option("--capture", options.captures, "Feed a sound card to this pipeline (default key: card)")
          ->type_name("NAME[/KEY]")
          ->allow_extra_args(false)
          ->group("Sound card");
  add_card_input(app, options.card);
  for (CLI::Option* option : app.get_options()) {
    if (option != capture && option->get_group() == capture->get_group()) option->needs(capture);
  }
}

void describe(CLI::App& app, ServeOptions& options) {
  app.description("Serve pipelines to live streams over the network");
  app.add_option("PIPELINE", options.pipelines, "Pipelines or bare models; the examples if there are none")
      ->type_name("");
  add_loading(app, options.loading);
  add_threads(app, options.threads);
  app.add_option("--state", options.state, "Keep streams that have a key here, across restarts")
      ->type_name("DIR");
  add_seconds(app, "--checkpoint-interval", options.checkpoint_seconds, "Save them this often");
  app.add_option("--record", options.record, "Keep each stream's input here, for 'pulseline run'")
      ->type_name("DIR");
  app.add_flag("--verbose", options.verbose, "Also log each stream and each refusal");
  add_access(app, options);
  add_limits(app, options);
  add_mqtt(app, options.mqtt);
  add_capture(app, options);
  app.footer(R"(Examples:
  pulseline serve
  pulseline serve denoise.json amp.nam --state state/ --listen 0.0.0.0:8700 --token-file token)");
}

template <class Command>
void add_command(CLI::App& program, const std::string& name, ExitStatus& status) {
  const auto command = std::make_shared<Command>();
  CLI::App& app = *program.add_subcommand(name)->group("Commands");
  describe(app, *command);
  app.callback([command, &status] { status = execute(*command); });
}

/// Throws an Error that suggests the nearest name, if a command or a flag is unknown.
void check_spelling(const CLI::App& program) {
  const bool has_command = !program.get_subcommands().empty();
  const CLI::App& app = has_command ? *program.get_subcommands().front() : program;
  for (const std::string& word : app.remaining()) {
    const bool is_flag = word.starts_with('-') && word != "-" && word != "--";
    if (!is_flag && has_command) continue;
    std::vector<std::string> known;
    if (is_flag) {
      for (const CLI::Option* option : app.get_options()) {
        for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
      }
    } else {
      for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
    }
    throw Error(fmt::format("there is no {} '{}'", is_flag ? "flag" : "command", word),
                suggest(word.substr(0, word.find('=')), known));
  }
}

}  // namespace

ExitStatus execute_command_line(int argc, char** argv) {
  CLI::App program("Streams convolutional models and filters pulse by pulse, with their whole-clip result.",
                   "pulseline");
  program.set_version_flag("--version", "pulseline " PULSELINE_VERSION);
  program.require_subcommand(1);
  program.get_formatter()->column_width(32);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.get_formatter()->label("Positionals", "Arguments");

  ExitStatus status = ExitStatus::Success;
  add_command<RunCommand>(program, "run", status);
  add_command<LiveCommand>(program, "live", status);
  add_command<InspectCommand>(program, "inspect", status);
  add_command<VerifyCommand>(program, "verify", status);
  add_command<BenchCommand>(program, "bench", status);
  add_command<FitCommand>(program, "fit", status);
  add_command<OpsCommand>(program, "ops", status);
  add_command<ServeOptions>(program, "serve", status);
  program.footer(R"(See 'pulseline COMMAND --help' for each one's flags.
Exit status: 0; 1 for a failure while running, or a mismatch; 2 for a bad call, pipeline or input.)");

  if (argc < 2) {
    fmt::print(stderr, "{}", program.help());
    return ExitStatus::BadInput;
  }
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    program.exit(help_or_version);
  } catch (const CLI::ParseError& fault) {
    check_spelling(program);
    const auto commands = program.get_subcommands();
    throw Error(fault.what(), fmt::format("see 'pulseline {}--help'",
                                          commands.empty() ? "" : commands[0]->get_name() + " "));
  }
  return status;
}

}  // namespace pl
