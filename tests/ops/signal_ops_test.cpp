// The promises, and the refusals. tests/ops/test_*.py hold the values against SciPy.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "ops/kernels/targets.h"
#include "support/signals.h"

namespace pl::test {
namespace {

std::string pipeline_of(std::string_view nodes, Index channels, std::string_view dtype = "float32") {
  return fmt::format(
      R"({{"dtype": "{}", "inputs": {{"x": {{"channels": {}, "rate": 1000}}}},
           "parameters": {{"hertz": 50}}, "nodes": [{}]}})",
      dtype, channels, nodes);
}

TEST_CASE("each signal op keeps the promises, at any pulse and on clips of any length") {
  struct Case {
    std::string_view nodes;
    std::vector<Index> channels = {1, 3};
  };
  const Case cases[] = {
      {R"({"op": "fir", "size": 31, "frequency": 100})"},
      {R"({"op": "fir", "size": 301, "type": "bandstop", "frequency": [100, 200]})"},
      {R"({"op": "fir", "taps": [[1, 2], [3, 4], [5, 6]]})", {1, 2}},
      {R"({"op": "iir", "type": "bandpass", "order": 3, "frequency": [5, 40], "initial": "steady"})"},
      {R"({"op": "resample", "rate": 3000})"},
      {R"({"op": "resample", "rate": 250})"},
      {R"({"op": "resample", "rate": 441})"},
      {R"({"op": "resample", "rate": 1000.1, "attenuation": 60})"},
      {R"({"op": "resample", "rate": 441, "edges": "hold"})"},
      {R"({"op": "resample", "rate": 3000, "edges": "hold"})", {1}},
      {R"({"op": "stft", "size": 64})"},
      {R"({"op": "stft", "size": 25, "hop": 40, "center": false}, {"op": "magnitude", "power": 3})"},
      {R"({"op": "stft", "size": 64, "hop": 32}, {"op": "istft", "size": 64, "hop": 32})"},
      {R"({"op": "stft", "size": 21, "hop": 8, "window": "hamming", "center": false},
          {"op": "istft", "size": 21, "hop": 8, "window": "hamming", "center": false})"},
      {R"({"op": "stft", "size": 256, "center": false}, {"op": "istft", "size": 256, "center": false})"},
      {R"({"op": "stft", "size": 8, "hop": 8, "window": "rectangular"},
          {"op": "istft", "size": 8, "hop": 8, "window": "rectangular"})"},
      {R"({"op": "stft", "size": 64}, {"op": "magnitude"}, {"op": "mel", "bins": 8}, {"op": "decibels"})"},
      {R"({"op": "fbank", "bins": 6})"},
      {R"({"op": "mfcc", "bins": 6, "coefficients": 4})"},
      {R"({"op": "delay", "frames": 0})"},
      {R"({"op": "delay", "seconds": 0.1}, {"op": "difference", "lag": 2})"},
      {R"({"op": "select", "channels": [0, -1]}, {"op": "mix", "matrix": [[1, 2], [3, 4]]}, {"op": "norm"})"},
      {R"({"op": "envelope"})"},
      {R"({"op": "moving_mean", "size": 1}, {"op": "moving_rms", "size": 50, "center": true})"},
      {R"({"op": "moving_min", "size": 5, "center": true}, {"op": "moving_max", "size": 12})"},
      {R"({"op": "moving_median", "size": 10, "center": true})"},
      {R"({"op": "welch", "size": 20, "averages": 3, "detrend": "linear"}, {"op": "band_power", "bands": [[0, 200]]})"},
      {R"({"op": "welch", "size": 16, "window": "flattop"})", {2}},
      {R"({"op": "analytic", "size": 21}, {"op": "integrate", "leak": 2})"},
      {R"({"op": "moving_std", "size": 9, "center": true}, {"op": "crest_factor", "size": 4})", {2}},
      {R"({"op": "pad", "padding": [1, 0], "value": 3}, {"op": "moving_kurtosis", "size": 9}, {"op": "crop", "start": 1})",
       {2}},
      {R"({"name": "c", "op": "greater", "value": 0}, {"op": "where", "inputs": ["c", "x"], "value": 2},
          {"op": "atan2", "value": 0.5}, {"op": "softmax"}, {"op": "argmax"})",
       {3}},
      {R"({"op": "peaks", "height": 0.5}, {"op": "event_rate"})", {2}},
      {R"({"op": "compressor", "knee": 6}, {"op": "limiter", "threshold": -12})"},
      {R"({"op": "equalizer", "filters": ["Preamp: -2 dB", "Channel: L", "Filter: ON HP Fc 50 Hz"]})", {2}},
      {R"({"op": "resample", "rate": 8000}, {"op": "loudness", "window": "integrated"})", {1}},
      {R"({"op": "iir", "design": "peaking", "frequency": "$hertz", "gain": 6}, {"op": "compressor", "ratio": "$hertz"})",
       {2}},
      {R"({"op": "peaks"})", {1}},
      {R"({"op": "peaks", "height": [0, 0.5]})", {2}},
      {R"({"op": "segments", "on": -0.5, "min_gap": 0.002, "max_duration": 0.005})", {3}},
      {R"({"op": "crop", "start": 1, "end": 2}, {"op": "peaks", "threshold": 0.8, "refractory": 0.02})", {1}},
      {R"({"op": "segments", "on": 0.5, "off": -0.5, "min_gap": 0.003, "min_duration": 0.004})", {1}},
  };
  Random random(1);
  for (const Case& c : cases) {
    for (const Index channels : c.channels) {
      for (const std::string_view dtype : {"float32", "float64"}) {
        const std::string pipeline = pipeline_of(c.nodes, channels, dtype);
        CAPTURE(pipeline);
        const Graph graph = graph_of(pipeline);
        for (const Frames pulse : {1, 7, 128}) {
          for (const Frames length : {0, 1, 2, 33, 500}) {
            CAPTURE(pulse);
            CAPTURE(length);
            check_promises(graph, {random.tensor({length, channels})}, pulse);
          }
        }
      }
    }
  }
}

TEST_CASE("resampling and long filters keep the promises on every instruction set") {
  Random random(2);
  const Graph graph = graph_of(
      pipeline_of(R"({"op": "resample", "rate": 700}, {"op": "fir", "size": 401, "frequency": 200})", 2));
  for_each_simd_target([&] { check_promises(graph, {random.tensor({900, 2})}, 50); });
}

TEST_CASE("an infinity made inside the graph does not stay in a filter") {
  Tensor signal = Tensor::filled({200, 1}, 2);
  signal.set(3, 0);
  for (const std::string_view node :
       {R"({"op": "iir", "frequency": 100})", R"({"op": "envelope", "release": 0.005})",
        R"({"op": "moving_mean", "size": 9})", R"({"op": "moving_median", "size": 2})"}) {
    CAPTURE(node);
    const Graph graph = graph_of(pipeline_of(fmt::format(R"({{"op": "log"}}, {})", node), 1));
    CHECK(streamed(plan_pipeline(graph, 16), {signal})[0].at(199) == doctest::Approx(std::log(2)));
  }
}

TEST_CASE("an event's frame is exact in float32, however long ago it began") {
  constexpr Frames kNow = (Frames{1} << 40) + 3;
  for (const Frames age : {Frames{1}, kLongAgo - 1, kLongAgo, 1000 * kLongAgo + 1}) {
    float frame[kEventFrameSize];
    write_event(Event{kNow - age, kNow - 1, 0.5}, kNow, frame);
    const Event event = read_event(frame, kNow).value_or(Event{});
    CHECK(event.start == kNow - age);
    CHECK(event.end == kNow - 1);
  }
}

TEST_CASE("a signal op that is set up wrongly says what to change") {
  struct Case {
    std::string_view nodes;
    std::string_view words;
  };
  const Case cases[] = {
      {R"({"op": "fir"})", "give 'taps', or a design's"},
      {R"({"op": "fir", "taps": [1], "size": 3})", "'size' does not go with 'taps'"},
      {R"({"op": "fir", "taps": [[1, 2, 3], [1, 2, 3]]})", "for 3 channels, but its input has 2"},
      {R"({"op": "fir", "type": "highpass", "size": 4, "frequency": 9})", "use an odd 'size'"},
      {R"({"op": "iir", "frequency": 500})", "below 500 Hz"},
      {R"({"op": "iir", "type": "bandpass", "frequency": [40, 5]})", "[low, high]"},
      {R"({"op": "iir", "frequency": [5, 40]})", "\"bandpass\""},
      {R"({"op": "iir", "frequency": 5, "gain": 3})", "does not go with the design \"butterworth\""},
      {R"({"op": "iir", "design": "peaking", "frequency": 5})", "'gain' is missing"},
      {R"({"op": "iir", "sos": [1, 0, 0, 1, -1.1, 0]})", "unstable"},
      {R"({"op": "iir", "sos": [1, 0, 0, 1, -1, 0], "initial": "steady"})", "no steady state"},
      {R"({"op": "resample", "rate": 0})", "above zero"},
      {R"({"op": "resample", "rate": 0.001})", "two steps"},
      {R"({"op": "stft", "size": 16}, {"op": "istft", "size": 32})", "the size of the 'stft'"},
      {R"({"op": "stft", "size": 16}, {"op": "istft", "size": 16, "hop": 16})", "smaller 'hop'"},
      {R"({"op": "stft", "size": 16}, {"op": "mel", "bins": 4})", "'magnitude'"},
      {R"({"op": "select", "channels": [0, 0, 0, 0]}, {"op": "mel", "bins": 2})", "'rate' is missing"},
      {R"({"op": "fbank", "bins": 4, "high": 600})", "at most 500 Hz"},
      {R"({"op": "mix", "matrix": [1, 2, 3]})", "a row of 2 weights"},
      {R"({"op": "select", "channels": 2})", "from 0 to 1"},
      {R"({"op": "welch"}, {"op": "band_power", "bands": {"thin": [9, 10]}})", "no bin lies from 9"},
      {R"({"op": "welch"}, {"op": "band_power", "bands": [[13, 8]]})", "[low, high]"},
      {R"({"op": "analytic", "size": 64})", "use 65"},
      {R"({"op": "interval"})", "after 'peaks' or 'segments'"},
      {R"({"op": "loudness"})", "'resample' it"},
      {R"({"op": "compressor", "ratio": "4:1"})", "\"inf\""},
      {R"({"op": "iir", "design": "linkwitz_riley", "order": 3, "frequency": 5})", "an even one"},
      {R"({"op": "iir", "order": "$hertz", "frequency": 5})", "a live parameter cannot stand here"},
      {R"({"op": "equalizer", "filters": "GraphicEQ: 20 -1; 21 -1"})", "ParametricEQ.txt"},
      {R"({"op": "equalizer", "filters": ["# Mine", "Filter: ON PK Fc 90 Hz Q 1"]})",
       "line 2: the filter has no 'Gain'"},
      {R"({"op": "equalizer", "filters": "Filter: ON LP Fc 900 Hz"})", "below half the rate"},
      {R"({"op": "equalizer", "filters": "frequency,raw"})", "no 'Filter' or 'Preamp' line"},
      {R"({"op": "moving_max"})", "'size' is missing"},
      {R"({"op": "delay", "seconds": 1e9})", "the limit is"},
      {R"({"op": "mix"}, {"op": "segments", "on": 1, "off": 2})", "swap them"},
  };
  for (const Case& c : cases) {
    const std::string message = refusal_of(pipeline_of(c.nodes, 2));
    CAPTURE(message);
    CAPTURE(c.words);
    CHECK(message.find(c.words) != std::string::npos);
  }
}

}  // namespace
}  // namespace pl::test
