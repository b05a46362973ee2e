// The commands that run a pipeline on this machine, or report on one.

#include "apps/cli/flags/common.h"
#include "apps/cli/flags/describe.h"

namespace pl {
namespace {

Chunking parse_chunking(const std::string& word) {
  if (word == "random") return {.random = true};
  const Frames size = parse_all<Frames>(word).value_or(0);
  if (size < 1 || size > kMostFlagFrames) {
    throw Error("--chunk", fmt::format("'{}' is not allowed", word),
                fmt::format("give 'random', or a whole number from 1 to {}", kMostFlagFrames));
  }
  return {.size = size};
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

}  // namespace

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
  app.add_flag("--time-column", command.time_column, "Write each frame's time into a table")->group(group);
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

void describe(CLI::App& app, PluginCommand& command) {
  app.description("Make an LV2 plug-in of a pipeline, or a virtual microphone");
  add_pipeline(app, command.pipeline);
  app.get_option("--resample")->group("");  // It always does.
  app.get_option("--rate")->description(
      "The rate to run at, if the pipeline states none (default: the host's)");
  app.get_option("--limit")->each([&](const std::string& word) { command.limits.push_back(word); });
  app.add_option("-o,--output", command.output, "The bundle, a folder. Its URI is urn:pulseline:NAME")
      ->type_name("NAME.lv2")
      ->required();
  app.add_option("--play", command.pipeline.options.outputs,
                 "An output to play; repeat it for more (default: the first that is sound)")
      ->type_name("NAME")
      ->allow_extra_args(false);
  add_number(app, "--channels", command.channels, 1, 64, "Run a mono pipeline once for each of N channels");
  app.add_flag("--pipewire", command.pipewire,
               "Also write pipewire.conf in the bundle, for a virtual microphone");
  app.footer(R"(Examples:
  pulseline plugin amp.nam -o ~/.lv2/amp.lv2
  pulseline plugin denoise.json -o ~/.lv2/denoise.lv2 --pipewire)");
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

void describe(CLI::App& app, OpsCommand& command) {
  app.description("List the ops that a pipeline file can use, or describe one");
  CLI::Option* op = app.add_option("OP", command.op, "The op to describe")->type_name("");
  app.add_flag("--schema", command.schema, "Print the JSON Schema of pipeline files")->excludes(op);
  app.footer("Example:\n  pulseline ops conv");
}

}  // namespace pl
