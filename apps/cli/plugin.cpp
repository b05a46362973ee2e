#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "apps/cli/commands.h"
#include "apps/io/text.h"
#include "config/model_op.h"
#include "plugin/effect.h"
#include "plugin/make/make_bundle.h"

namespace pl {
namespace {

/// It lies beside the command in a build or a wheel, and in lib/pulseline once installed.
std::filesystem::path find_plugin_library() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::canonical("/proc/self/exe", ignored).parent_path();
  for (const std::filesystem::path& folder : {own, own.parent_path() / "lib/pulseline"}) {
    if (std::filesystem::path library = folder / "pulseline-lv2.so";
        std::filesystem::exists(library, ignored))
      return library;
  }
  throw Error(
      "the plug-ins' library, pulseline-lv2.so, is neither beside the command nor in ../lib/pulseline",
      "copy it there, or build pulseline on Linux with -DPULSELINE_PLUGINS=ON");
}

/// Whether hosts look for bundles in this folder.
bool is_on_lv2_path(const std::filesystem::path& folder) {
  const char* stated = std::getenv("LV2_PATH");
  const char* home = std::getenv("HOME");
  std::istringstream entries(stated ? stated : "~/.lv2:/usr/lib/lv2:/usr/local/lib/lv2");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (entry.starts_with("~/") && home) entry.replace(0, 1, home);
    if (std::error_code ignored; std::filesystem::equivalent(entry, folder, ignored)) return true;
  }
  return false;
}

/// As one word of a shell's command.
std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string{letter};
  return word + "'";
}

void announce_microphone(plugin::MicrophoneOutcome outcome) {
  using plugin::MicrophoneOutcome;
  if (outcome == MicrophoneOutcome::Kept) {
    report(fmt::format("kept {} with your edits", plugin::kPipewireFile));
  } else if (outcome == MicrophoneOutcome::KeptBesideNew) {
    report(fmt::format(
        "kept {0} with your edits, but it is out of date; move them to {1}, and rename that to {0}",
        plugin::kPipewireFile, plugin::kNewPipewireFile));
  } else if (outcome == MicrophoneOutcome::Unfit) {
    report(fmt::format("with several inputs it is no longer a microphone; {} stays only if you had edited it",
                       plugin::kPipewireFile));
  }
}

void announce_bundle(const PluginCommand& command, const plugin::BundleSummary& made) {
  report(fmt::format("made {}: {} in, {} out, {}; latency {} ({:.1f} ms) at {}", made.uri,
                     count_of(std::ssize(made.ports.inputs), "channel"), made.ports.outputs.size(),
                     count_of(std::ssize(made.ports.controls), "control"), count_of(made.latency, "frame"),
                     1000 * static_cast<double>(made.latency) / plugin::kUsualRate,
                     format_rate(plugin::kUsualRate)));
  const auto& [path, options] = command.pipeline;
  if (is_model_file(path) && !is_nam_file(path) && options.rates.empty())
    report("the model will run at the host's rate; if it was trained at one rate, give that with --rate");
  if (!made.unplayed.empty())
    report(fmt::format("left out: {}; to play several outputs, name each with --play",
                       quoted_list(made.unplayed)));
  announce_microphone(made.microphone);

  const std::filesystem::path index = std::filesystem::absolute(command.output) / plugin::kIndexFile;
  const std::filesystem::path bundle = index.lexically_normal().parent_path();
  const std::string setting = is_on_lv2_path(bundle.parent_path())
                                  ? ""
                                  : "LV2_PATH=" + shell_word(bundle.parent_path().string()) + " ";
  if (command.pipewire) {
    report(fmt::format("start the microphone with: {}pipewire -c {}", setting,
                       shell_word((bundle / plugin::kPipewireFile).string())));
  } else if (!setting.empty()) {
    report(fmt::format("hosts find it with {}or once it is moved to ~/.lv2", setting));
  }
}

}  // namespace

ExitStatus execute(const PluginCommand& command) {
  const plugin::BundleRequest request{.pipeline = command.pipeline.path,
                                      .options = command.pipeline.options,
                                      .limits = command.limits,
                                      .folder = command.output,
                                      .channels = command.channels,
                                      .pipewire = command.pipewire};
  announce_bundle(command, plugin::make_bundle(request, find_plugin_library()));
  return ExitStatus::Success;
}

}  // namespace pl
