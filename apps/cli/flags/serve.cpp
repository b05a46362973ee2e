#include "apps/cli/flags/common.h"
#include "apps/cli/flags/describe.h"

namespace pl {
namespace {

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
  add("--max-memory", options.memory_mib, "MiB for streams, posted files and all else that clients cause");
  add("--max-message", options.message_mib, "MiB in a WebSocket message or a PUT");
  add("--max-upload", options.upload_mib, "MiB in a file sent to be run");
  add("--max-pulse-work", options.pulse_work_millions,
      "Millions of operations in one pulse of a pipeline that is PUT");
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
  add_number(app, "--mqtt-max-packet", options.most_packet_bytes, 64, 1 << 28,
             "The broker's limit in bytes, if it announces none (default: cut results at 128 KiB)")
      ->needs(broker)
      ->group(group);
  add("--mqtt-prefix", options.prefix, "TOPIC", "The start of every topic (default pulseline)");
  add("--mqtt-channels", options.channels, "[NAME=]A,B", "The members of an object that are its channels");
  add_gaps(app, options.gaps, group);
  for (const char* flag : {"--gap", "--max-gap"}) app.get_option(flag)->needs(broker);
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

}  // namespace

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

}  // namespace pl
